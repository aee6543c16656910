"""Using a result on baskets: which patterns each holds, and what to add to it."""
