"""Reading any source and layout into a Dataset, and writing results."""
