"""Files as Feeds. The same parsers read a file in this process and each split of it on Spark."""
