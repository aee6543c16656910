"""A Spark DataFrame as a Feed."""

import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException, ParseException, PySparkException
from pyspark.sql import DataFrame, functions

from spark_mining.backends.spark.executors import Batches, map_batches
from spark_mining.backends.spark.failures import is_from_spark
from spark_mining.backends.spark.frames import arrow_schema, quoted
from spark_mining.backends.spark.jobs import working
from spark_mining.data.dataset import ITEMS, Rows
from spark_mining.data.errors import InputError, OptionError
from spark_mining.io.columns import plain_schema, plain_table, texts
from spark_mining.io.feed import Facts, Feed, Look, Step, empty_output, renaming, scan
from spark_mining.io.items import distinct, family

_SURVEY_ROWS = pa.schema(dict.fromkeys(("column", "family", "item"), pa.string()) | {"finding": pa.binary()})
_MOST_PIECES_HELD = 16


@dataclass
class Finding:
    """What one task found. A refusal comes back as a value, as Spark would retry and log one raised."""

    facts: Facts
    refusal: InputError | None


class FeedOnSpark(Feed):
    """What the feeds whose rows are DataFrames have in common."""

    gathers_pieces = True

    def select_and_look(
        self, sources: Mapping[str, str], watched: Sequence[str], look: Look
    ) -> tuple[Rows, Facts]:
        rows, facts = self.select(sources)
        if watched:
            columns, rename = renaming({name: sources[name] for name in watched})
            facts = scan(self, columns, lambda table, facts: look(rename(table, facts), facts))
        return rows, facts

    def with_null_for(self, rows: DataFrame, markers: list[str]) -> DataFrame:
        items = functions.transform(ITEMS, lambda item: functions.when(~item.isin(markers), item))
        return rows.withColumn(ITEMS, items)

    def with_integer_items(self, rows: DataFrame) -> DataFrame:
        return rows.withColumn(ITEMS, rows[ITEMS].cast("array<bigint>"))

    def gathered(self, rows: DataFrame, keys: list[str], kept: list[str]) -> DataFrame:
        firsts = [functions.first(quoted(name)).alias(name) for name in kept if name not in keys]
        items = functions.flatten(functions.collect_list(ITEMS)).alias(ITEMS)
        baskets = rows.groupBy([quoted(key) for key in keys]).agg(items, *firsts)
        return baskets.select([quoted(name) for name in (*kept, ITEMS)])


class SparkFeed(FeedOnSpark):
    select_is_cheap = True

    def __init__(self, frame: DataFrame, source: Feed | None = None, earlier: Facts | None = None) -> None:
        """If `frame` was read from another feed, that is `source`, and `earlier` is what reading it saw."""
        if frame.isStreaming:
            raise InputError("A streaming DataFrame has no end. Mine each batch inside `foreachBatch`.")
        self.names = list(frame.columns)
        # By position, as Spark confuses names that differ only in case, and mapInArrow fails on a dot.
        self.aliases = {name: f"column_{place}" for place, name in enumerate(self.names)}
        self.frame = frame.toDF(*(f"column_{place}" for place in range(len(self.names))))
        self.from_text = source is not None and source.from_text
        self.read_as = {} if source is None else source.read_as
        self.earlier = earlier or Facts()

    def schema(self, columns: Sequence[str]) -> pa.Schema:
        return plain_schema(pa.schema(zip(columns, arrow_schema(self._only(columns)).types, strict=True)))

    def select(self, sources: Mapping[str, str]) -> tuple[DataFrame, Facts]:
        named = [self.frame[self.aliases[source]].alias(name) for name, source in sources.items()]
        return self.frame.select(named), self.earlier

    def apply(self, columns: Sequence[str], step: Step) -> tuple[DataFrame, Facts]:
        frame, schema = self._only(columns), self.schema(columns)

        def output(batch: pa.RecordBatch, facts: Facts) -> pa.Table:
            return step(plain_table(pa.table(batch.columns, names=list(columns))).cast(schema), facts)

        def look(batches: Batches) -> Iterator[Finding]:
            facts = Facts()
            yield Finding(facts, refusal_of((output(batch, facts) for batch in batches), facts))

        facts = total(*survey(frame, look))
        facts.add(self.earlier)
        made = empty_output(schema, step).schema
        seen = facts.seen
        rows = mapped(frame, lambda batches: (output(batch, Facts(surveyed=seen)) for batch in batches), made)
        return rows, facts

    def _only(self, columns: Sequence[str]) -> DataFrame:
        return self.frame.select([self.aliases[name] for name in columns])


def refusal_of(work: Iterable[Any], facts: Facts) -> InputError | None:
    """Do the work, which fills `facts`."""
    try:
        for _ in work:
            for spellings in facts.spellings.values():
                if len(spellings) > _MOST_PIECES_HELD:
                    spellings[:] = [distinct(spellings)]
    except InputError as refusal:
        return refusal
    return None


def total(findings: Sequence[Finding], facts: Facts) -> Facts:
    for finding in findings:
        if finding.refusal is not None:
            raise finding.refusal
        facts.add(finding.facts)
    return facts


def survey(frame: DataFrame, look: Callable[[Batches], Iterable[Finding]]) -> tuple[list[Any], Facts]:
    """The findings of `look` in every partition, and the values that look like another.

    One job brings both. The spellings meet in a shuffle, so that all the others stay off the driver.
    """

    def rows(batches: Batches) -> Iterator[pa.Table]:
        for finding in look(batches):
            spellings, finding.facts.spellings = finding.facts.spellings, {}
            for name, pieces in spellings.items():
                items = distinct(pieces)
                names, nothing = pa.repeat(name, len(items)), pa.nulls(len(items), pa.binary())
                yield pa.table([names, family(items), items, nothing], schema=_SURVEY_ROWS)
            yield pa.table([[None], [None], [None], [pickle.dumps(finding)]], schema=_SURVEY_ROWS)

    lists = functions.collect_set("item").alias("items"), functions.collect_list("finding")
    families = mapped(frame, rows, _SURVEY_ROWS).groupBy("column", "family").agg(*lists)
    with working(frame.sparkSession, "survey the input"):
        found = families.where("family is null or size(items) > 1").collect()
    variants = Facts()
    for name, _, items, _ in found:
        if items:
            variants.spellings.setdefault(name, []).append(texts(items))
    return [pickle.loads(each) for *_, pickles in found for each in pickles], variants


def mapped(
    frame: DataFrame, function: Callable[[Batches], Iterable[pa.Table]], schema: pa.Schema
) -> DataFrame:
    def batches_of(batches: Batches) -> Iterator[pa.RecordBatch]:
        return (batch for table in function(batches) for batch in table.to_batches() if batch.num_rows)

    return map_batches(frame, batches_of, schema)


def filtered(frame: DataFrame, condition: str | None) -> DataFrame:
    if condition is None:
        return frame
    try:
        with _without_query_log():
            return analysed(frame.where(condition))
    except (AnalysisException, ParseException) as error:
        raise OptionError(f"`where` is not a condition that Spark can apply: {first_line(error)}") from None


def analysed(frame: DataFrame) -> DataFrame:
    """Spark Connect looks up no name until it is asked for a schema that it cannot work out itself."""
    _ = frame.select("*").schema
    return frame


@contextmanager
def _without_query_log() -> Iterator[None]:
    """PySpark 4 also logs an analysis error as JSON, even one that is caught. Other threads keep theirs."""
    if not hasattr(PySparkException, "getQueryContext"):
        yield
        return
    from pyspark.logger import PySparkLogger

    logger, thread = PySparkLogger.getLogger("SQLQueryContextLogger"), threading.get_ident()
    logger.addFilter(of_others := lambda record: record.thread != thread)
    try:
        yield
    finally:
        logger.removeFilter(of_others)


@contextmanager
def spark_errors(name: str) -> Iterator[None]:
    """Spark's refusal to open something, as ours. Its exceptions differ by version and under Connect."""
    try:
        yield
    except Exception as error:
        if not is_from_spark(error):
            raise
        raise InputError(f"Spark cannot read {name}: {first_line(error)}") from error


def first_line(error: Exception) -> str:
    """Spark's own words, without its query plan and without backticks, which here mark options."""
    java = getattr(error, "java_exception", None)  # Py4J's own first line names only the call.
    words = (java and java.getMessage()) or str(error)
    return words.strip().partition("\n")[0].partition(" SQLSTATE")[0].replace("`", "'")
