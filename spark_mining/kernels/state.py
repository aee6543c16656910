"""Everything that the walker knows, in flat arrays, so that it can stop and resume at any node.

A node of the search is a frame. Its baskets are a bitmap over the rows of a matrix, which has one
column of bits for each item that still matters. A node shares its parent's matrix until the rows have
thinned enough to repay a new one. All rows in one word of a matrix have the same weight and, if the score
needs it, the same length, with the words running from the shortest baskets to the longest.

A node's columns are contiguous: first the barred items, which belong to other subtrees and serve only
to judge closedness, then the tail, the items that its descendants may add, rarest first.
"""

from typing import NamedTuple

import numpy as np

from spark_mining.kernels.arrays import IndexedBaskets

# Which itemsets the walker visits.
ALL, CLOSED, MAXIMAL = range(3)
# What it scores them by. MINI has an objective for each null model.
UNRANKED, DOFIA, MINI_PAPER, MINI_MARGINS = range(4)
# DOFIA's quality functions, in the order of `model.query.QUALITIES`.
SUM, F1, PRODUCT, OCCUPANCY = range(4)
# Why it returned.
DONE, BUDGET_SPENT, OUTPUT_FULL, NEEDS_ROOM = range(4)
# What came of opening a node.
OPENED, REJECTED, NO_ROOM = range(3)

# A bound's scratch lies above its node on the stack, in regions as wide as the node's bitmaps. These are
# their places, in bitmaps. The bit planes of each row's number of tail items come first.
PLANES, FULL_ROWS, OTHER_ROWS, SPARE_ROWS, HOPEFUL_ROWS = 0, 40, 41, 42, 43
SCRATCH_BITMAPS = HOPEFUL_ROWS + 1
"""Beside one for each tail item, as the last region holds a bitmap for each size of a descendant."""

WEIGHT_LEVELS = 1 << 12
ROUNDING = 1e-12
"""A relative error that no score computed in floats reaches."""


def _record(integers: str, floats: str = "") -> np.dtype:
    fields = [(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()]
    return np.dtype(fields, align=True)


FRAME = _record(
    # The itemset, at an offset into `stack`: 2·code, plus 1 if the item is optional, ascending.
    "itemset size optional "
    # Its baskets: a bitmap in `stack`, their number, and the least count still worth a descendant.
    "rows count min_count "
    # Its matrix: words a column, then offsets into `stack` of each word's shift and basket length and
    # of each bit's row (-1 once rows were merged), and the mean number of items in those rows.
    "words shifts lengths slots row_size "
    # Its columns, as indices into the `column_` arrays, and whether the barred ones have bitmaps.
    "barred tail end has_barred_bits "
    # The children still to open, as positions in the tail.
    "next stop "
    # Where the free part of `stack` starts, and what `place` adds to positions in this tail.
    "top stamp "
    # The count of work when the node was opened or last folded.
    "unfolded_since"
)

SETTINGS = _record(
    "target objective min_size max_size max_optional baskets distinct_items longest shallow weightings "
    # Whether each word of a matrix has one basket length. If not, only outsized rows are kept apart.
    "by_length longest_ordinary "
    # DOFIA. `interval` is 1 for F′, the paper's interval length for F̂, huge for F and 0 for no bound.
    "arithmetic quality interval peels "
    # The k-th best so far, for pruning ties. Its occupancy is a fraction, with denominator 0 if unknown.
    "cutoff_count cutoff_size cutoff_numerator cutoff_denominator",
    "threshold min_occupancy occupancy_weight",
)

PROGRESS = _record(
    "depth nodes work budget stamps stamped "
    "emitted emit_limit items_capacity lengths_capacity stack_capacity column_capacity"
)


class Output(NamedTuple):
    offsets: np.ndarray
    items: np.ndarray
    counts: np.ndarray
    scores: np.ndarray
    length_offsets: np.ndarray
    lengths: np.ndarray


class Weightings(NamedTuple):
    """Several ways for MINI's bounds to weigh the items: see `margins` and `surprise.discounted`."""

    bases: np.ndarray
    """By weighting, what the empty itemset weighs."""
    starts: np.ndarray
    """By item, where its row of `values` starts, or -1 if it has none."""
    values: np.ndarray


class State(NamedTuple):
    data: IndexedBaskets
    output: Output
    settings: np.ndarray
    progress: np.ndarray
    frames: np.ndarray
    stack: np.ndarray
    column_items: np.ndarray
    column_bits: np.ndarray
    column_counts: np.ndarray

    # By item code.
    required: np.ndarray
    surprisal: np.ndarray
    """MINI's weight, −ln f."""
    root_place: np.ndarray
    place: np.ndarray
    """Rises along the tail of the branch's own node, and of the last deeper node that needed it."""
    tally: np.ndarray
    """Scratch, all zero between uses."""
    touched: np.ndarray

    # By row.
    in_branch: np.ndarray
    gathered: np.ndarray

    cutoff_items: np.ndarray

    # MINI.
    weights: Weightings
    sums: np.ndarray
    """Scratch, by weighting."""
    cutoffs: np.ndarray
    """By size, the score that is significant or, under the margins model, the correction."""
    counts_by_weight: np.ndarray
    counts_by_size: np.ndarray
    """Memos of the count that it takes to reach the threshold; 0 where unknown.

    The margins model uses the first as scratch, all zero between uses.
    """
