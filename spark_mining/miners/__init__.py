"""A folder for each miner."""
