"""The two example tables of the DOFIA paper (Tang, Zhang, Luo and Wang, CIKM 2012)."""

from fractions import Fraction

TABLE_1 = [
    [1, 2, 4, 7, 8, 9, 10, 14, 15, 16, 20, 21],
    [2, 5, 7, 9, 12, 14, 15, 20],
    [2, 7, 13, 14, 20],
    [1, 2, 4, 5, 7, 8, 14, 15, 18, 20, 21],
    [2, 3, 7, 11, 14, 21],
    [1, 2, 5, 6, 7, 9, 12, 14, 15, 17, 19, 21],
    [2, 7, 14, 20],
    [2, 7, 14, 20],
    [2, 7, 14, 20],
    [2, 14, 20],
]
TABLE_2 = [list(basket) for basket in ("bc", "ab", "abc", "abd", "abcd")]

TABLE_2_OPTIONS = {"min_support": 0.4, "min_occupancy": 0.3, "occupancy_weight": 1}
TABLE_2_RANKING = [
    ("ab", Fraction(22, 15)),
    ("b", Fraction(19, 14)),
    ("bc", Fraction(19, 15)),
    ("abc", Fraction(44, 35)),
    ("abd", Fraction(44, 35)),
    ("a", Fraction(17, 15)),
    ("ac", Fraction(34, 35)),
    ("ad", Fraction(34, 35)),
    ("bd", Fraction(34, 35)),
    ("c", Fraction(14, 15)),
]

# MINI under the paper's model, at a count of 2 with no significance test.
# The items, and log10 p at first and when picked.
TABLE_1_PICKS = [
    ([2, 5, 7, 14, 15], -1.072476, -1.072476),
    ([1, 2, 4, 7, 8, 14, 15, 20, 21], -0.835583, -0.835583),
    ([2, 5, 7, 9, 12, 14, 15], -0.814023, -0.459103),
    ([2, 7, 9, 14, 15, 20], -0.524712, -0.378367),
]
