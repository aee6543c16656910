"""Plain values that every layer shares: queries, encoded baskets, patterns, reports and errors."""
