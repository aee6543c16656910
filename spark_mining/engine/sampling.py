"""A sample of the baskets that depends on their contents alone: the distinct rows of lowest hash."""

import numpy as np

from spark_mining.engine.encoding import hashes_of, take
from spark_mining.model.baskets import Baskets


def below(baskets: Baskets, share: float) -> Baskets:
    """The rows whose hash is in the lowest `share` of its range. Copies are all in or all out."""
    return take(baskets, np.flatnonzero(_places(baskets) <= share))


def cut_to(merged: Baskets, cells: int) -> tuple[Baskets, float]:
    """The largest sample of at most this many cells, and its share.

    `merged` is all the baskets, or a sample of them that is still too large. Both give the same.
    """
    if len(merged.items) <= cells:
        return merged, 1.0
    places = _places(merged)
    order = np.argsort(places)
    share = places[order[np.searchsorted(np.cumsum(np.diff(merged.offsets)[order]), cells, side="right")]]
    return take(merged, np.flatnonzero(places < share)), float(share)


def _places(baskets: Baskets) -> np.ndarray:
    return hashes_of(baskets).view(np.uint64) / 2.0**64
