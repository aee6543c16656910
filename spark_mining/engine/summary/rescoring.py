"""What MINI's picks do to other candidates' p-values."""

from collections.abc import Callable

import numpy as np

from spark_mining.engine.summary.cover import Cover
from spark_mining.engine.summary.profiles import Profiles
from spark_mining.kernels.penalties import Classes, Members, penalise
from spark_mining.model.patterns import Patterns

ITEMS_MODEL, BASKETS_MODEL = range(2)


def rescore(
    candidates: Patterns,
    cover: Cover,
    since: np.ndarray,
    floors: np.ndarray,
    profiles_of: Callable[[np.ndarray], Profiles],
) -> tuple[np.ndarray, int]:
    """Each candidate's lowest score from `since` picks on, or any below its floor, and the work it took.

    The items' model needs no baskets, so `profiles_of` is asked only for the candidates that survive it.
    """
    worst = np.full((len(candidates), 1), -np.inf)
    work = _by_items(candidates, cover, since, floors, worst)
    alive = np.flatnonzero(worst[:, 0] <= -floors)
    if len(alive):
        profiles, of_alive, sizes = profiles_of(alive), worst[alive], candidates.items.sizes[alive]
        work += _by_baskets(profiles, sizes, cover, since[alive], floors[alive], of_alive)
        work += 3 * int(candidates.counts[alive].sum()) + int(sizes.sum() * (cover.baskets.entered[0] // 128))
        worst[alive] = of_alive
    return -worst[:, 0], work


def history_of(pick: Patterns, profile: Profiles, cover: Cover) -> np.ndarray:
    """One pattern's ln p by [model, picks made], with −inf where a pick changed nothing."""
    history = np.full((2, 1, len(cover) + 1), -np.inf)
    since, floors = np.zeros(1, np.int64), np.full(1, -np.inf)
    _by_items(pick, cover, since, floors, history[ITEMS_MODEL])
    _by_baskets(profile, pick.items.sizes, cover, since, floors, history[BASKETS_MODEL])
    return history[:, 0]


def _by_items(candidates: Patterns, cover: Cover, *limits_and_history: np.ndarray) -> int:
    offsets, codes = candidates.items
    classes, cells = cover.item_classes[codes], cover.item_counts[codes]
    members = Members(offsets, classes, cells, np.ones(len(codes), np.int64), candidates.counts)
    return _penalise(cover.baskets, cover.items, members, *limits_and_history)


def _by_baskets(profiles: Profiles, sizes: np.ndarray, cover: Cover, *limits_and_history: np.ndarray) -> int:
    lengths, classes, copies = profiles.entries.T.copy()
    members = Members(profiles.offsets.copy(), classes, lengths, copies, sizes)
    return _penalise(cover.items, cover.baskets, members, *limits_and_history)


def _penalise(
    groups: Classes,
    own: Classes,
    members: Members,
    since: np.ndarray,
    floors: np.ndarray,
    history: np.ndarray,
) -> int:
    room = len(members.classes)
    scratch = (np.empty(len(groups.parents), np.int64), np.empty(room, np.int64), np.empty(room))
    return penalise(groups, own, members, since, -floors, scratch, history)
