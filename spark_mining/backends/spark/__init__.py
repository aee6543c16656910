"""The Spark runner, and the plumbing that works alike on PySpark 3.5, 4.x and Spark Connect."""
