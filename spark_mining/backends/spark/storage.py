"""Reading and writing through a Spark session."""

from pyspark.sql import SparkSession

from spark_mining.io.storage import Storage


class SparkStorage(Storage):
    def __init__(self, session: SparkSession) -> None:
        self.session = session
