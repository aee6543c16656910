"""The compiled search and its helpers. No other package imports Numba."""
