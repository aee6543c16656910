"""Planning, rounds, merging and MINI re-ranking, over any runner. Nothing here imports Spark."""
