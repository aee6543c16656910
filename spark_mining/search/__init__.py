"""Planning, rounds, workers and the choice of a count, for any miner and any runner."""
