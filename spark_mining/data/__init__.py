"""Baskets, questions and results as plain values, and the cleaning and encoding of baskets."""

__version__ = "0.1.0"
