"""The public functions. Each picks a runner from the type of its data."""
