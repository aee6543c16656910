"""MINI after its search: the cover of its picks, re-ranking, and refilling the pool."""
