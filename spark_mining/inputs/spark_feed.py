"""A Spark DataFrame as a Feed."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, functions

from spark_mining.inputs.arrays import plain_schema, plain_table
from spark_mining.inputs.feed import Facts, Step, empty_output
from spark_mining.model.dataset import ITEMS
from spark_mining.model.errors import InputError, OptionError
from spark_mining.spark.failures import own_errors
from spark_mining.spark.frames import arrow_schema, quoted
from spark_mining.spark.remote import map_batches

Batches = Iterable[pa.RecordBatch]


class SparkFeed:
    def __init__(self, frame: DataFrame, from_text: bool = False, earlier: Facts | None = None) -> None:
        """`earlier` is what the pass that made `frame` saw."""
        if frame.isStreaming:
            raise InputError("A streaming DataFrame has no end. Mine each batch inside `foreachBatch`.")
        self.frame = frame
        self.names = list(frame.columns)
        self.from_text = from_text
        self.earlier = earlier or Facts()

    def schema(self, columns: Sequence[str]) -> pa.Schema:
        return plain_schema(arrow_schema(self._only(columns)))

    def select(self, sources: Mapping[str, str]) -> tuple[DataFrame, Facts]:
        named = [self.frame[quoted(source)].alias(name) for name, source in sources.items()]
        return self.frame.select(named), total([self.earlier])

    def apply(self, columns: Sequence[str], step: Step) -> tuple[DataFrame, Facts]:
        frame, schema = self._only(columns), self.schema(columns)

        def outputs(batches: Batches, facts: Facts) -> Iterator[pa.Table]:
            for batch in batches:
                yield step(plain_table(pa.Table.from_batches([batch])).cast(schema), facts)

        def survey(batches: Batches) -> Iterator[Facts | InputError]:
            facts = Facts()
            yield refusal_of(outputs(batches, facts)) or facts

        facts = total([self.earlier, *collect(frame, survey)])
        return mapped(
            frame, lambda batches: outputs(batches, Facts()), empty_output(schema, step).schema
        ), facts

    def _only(self, columns: Sequence[str]) -> DataFrame:
        return self.frame.select([quoted(name) for name in columns])


def refusal_of(work: Iterable[Any]) -> InputError | None:
    """Do the work. A refusal goes back as a value, as Spark would retry and log a task that raised it."""
    try:
        for _ in work:
            pass
    except InputError as refusal:
        return refusal
    return None


def total(findings: Iterable[Facts | InputError]) -> Facts:
    facts = Facts()
    for finding in findings:
        if isinstance(finding, InputError):
            raise finding
        facts.add(finding)
    return facts


def collect(frame: DataFrame, function: Callable[[Batches], Iterable[Any]]) -> list[Any]:
    """The small values that `function` yields from each partition."""

    def pickled(batches: Batches) -> Iterator[pa.Table]:
        values = [pickle.dumps(value) for value in function(batches)]
        yield pa.table({"value": pa.array(values, pa.binary())})

    with own_errors():
        rows = mapped(frame, pickled, pa.schema({"value": pa.binary()})).collect()
    return [pickle.loads(row[0]) for row in rows]


def mapped(
    frame: DataFrame, function: Callable[[Batches], Iterable[pa.Table]], schema: pa.Schema
) -> DataFrame:
    def batches_of(batches: Batches) -> Iterator[pa.RecordBatch]:
        return (batch for table in function(batches) for batch in table.to_batches() if batch.num_rows)

    return map_batches(frame, batches_of, schema)


def gather(frame: DataFrame, keys: list[str], kept: list[str]) -> DataFrame:
    """One row a basket of a long table."""
    firsts = [functions.first(quoted(name)).alias(name) for name in kept if name not in keys]
    baskets = frame.groupBy([quoted(key) for key in keys]).agg(
        functions.collect_list(ITEMS).alias(ITEMS), *firsts
    )
    return baskets.select([quoted(name) for name in (*kept, ITEMS)])


def filtered(frame: DataFrame, condition: str | None) -> DataFrame:
    if condition is None:
        return frame
    try:
        rows = frame.where(condition)
        _ = rows.schema  # Spark Connect analyses nothing until it is asked.
    except (AnalysisException, ParseException) as error:
        raise OptionError(f"`where` is not a condition that Spark can apply: {first_line(error)}") from None
    return rows


def first_line(error: Exception) -> str:
    """Spark's own words, without its query plan and without backticks, which here mark options."""
    return str(error).strip().partition("\n")[0].partition(" SQLSTATE")[0].replace("`", "'")
