"""Carrying out a job: check where it writes, read, mine, write, report."""

import dataclasses
import os
import time
import warnings
from typing import Any

import spark_mining
from spark_mining.cli import messages, output
from spark_mining.cli.job import Job
from spark_mining.data.errors import IncompleteResultWarning, LimitError
from spark_mining.data.execution import Progress
from spark_mining.data.results import Report
from spark_mining.io.storage import Storage
from spark_mining.io.writers import guards
from spark_mining.io.writers.local_files import LocalFiles, RunReport
from spark_mining.io.writers.writer import Writer
from spark_mining.report import wording


def run(job: Job) -> None:
    {"describe": _describe, "generate": _generate}.get(job.name, _mine)(job)


def _describe(job: Job) -> None:
    assert job.source is not None
    with job.spark.started(job.uses_catalog) as (spark, _), messages.watching() as progress:
        progress("read", None)
        description = spark_mining.describe(job.source.read(spark, job.reading), **job.keywords)
    output.print_description(description, str(job.destination.format))


def _generate(job: Job) -> None:
    with job.spark.started(job.uses_catalog) as (spark, storage):
        with messages.watching() as progress:
            writer = _prepared_writer(job, storage)
            if spark is None:
                rows = spark_mining.generate_batches(**job.keywords)
            else:
                rows = spark_mining.generate(spark=spark, **job.keywords)
            if writer is not None:
                progress("generate", None)
                writer.write(rows, job.keywords.get("baskets"))
        if writer is None:
            output.print_rows(storage.stream(rows), str(job.destination.format))
        else:
            messages.say(f"Wrote {writer.name}.")


def _mine(job: Job) -> None:
    started, timings = time.perf_counter(), dict[str, float]()
    report = Report(miner=job.name, complete=False, stop_reason="error")
    file = None if job.destination.run_report is None else RunReport(job.destination, _inputs(job))

    def record(error: BaseException | None) -> None:
        if file is not None:
            file.write(_run_facts(job, report, timings | {"total": time.perf_counter() - started}, error))

    try:
        with job.spark.started(job.uses_catalog) as (spark, storage):
            with messages.watching() as progress:
                writer = _prepared_writer(job, storage)
                result = _result(job, spark, writer, progress)
            with result:
                report = result.report
                _summarise(report)
                mined_at = time.perf_counter()
                _deliver(job, result, writer, storage)
                timings["write"] = time.perf_counter() - mined_at
    except BaseException as error:
        record(error)  # Or the last success would speak for this run.
        raise
    record(None)


def _run_facts(job: Job, report: Report, timings: dict[str, float], error: BaseException | None) -> dict:
    """What `run_report` says."""
    return dataclasses.asdict(report) | {
        "options": job.given | report.options,
        "timings": {name: seconds for name, seconds in report.timings.items() if name != "total"} | timings,
        "notes": [messages.respell(note) for note in report.notes],
        "exit_code": 0 if error is None else messages.exit_code(error),
        "error": error and messages.respell(messages.explain(error) or repr(error)),
    }


def _inputs(job: Job) -> list[str]:
    others = [path for path in (job.file, job.reading.get("stop_words")) if path and os.path.isfile(path)]
    return [*(job.source.paths() if job.source else ()), *others]


def _prepared_writer(job: Job, storage: Storage) -> Writer | None:
    if job.destination.is_printed:
        return None
    writer = storage.writer_for(job.destination, _inputs(job), job.given.get("input_table"))
    if writer.schema is not None and job.name != "recommend":  # Its queries bring columns of their own.
        guards.refuse_other_columns(writer.table, writer.schema.names, job.columns())
    return writer


def _reading_options(job: Job, writer: Writer | None) -> dict[str, Any]:
    """A day on which every item happens to be a number must not change a table of text."""
    pinned = job.reading.get("item_type", "auto")
    if writer is not None and pinned != "auto":
        guards.refuse_other_items(writer.table, writer.item_kind, pinned)
    elif writer is not None and writer.item_kind == "text":
        messages.say(f"{writer.table} holds text items, so this run's are read as text.")
        return job.reading | {"item_type": "text"}
    return job.reading


def _result(job: Job, spark: Any, writer: Writer | None, progress: Progress) -> Any:
    assert job.source is not None
    reading = _reading_options(job, writer)
    progress("read", None)
    data = [job.source.read(spark, reading)]
    if job.source.queries is not None:
        data.append(spark_mining.read(job.source.queries, spark=spark, **reading))
    with warnings.catch_warnings(action="ignore", category=IncompleteResultWarning):
        return getattr(spark_mining, job.name)(*data, **reading, **job.keywords, progress=progress)


def _summarise(report: Report) -> None:
    scope = "" if report.groups is None else "the largest of any group: "
    sizes = f"{wording.counted(report.items, 'item')}, minimum count {report.min_count:,}"
    messages.say(f"{wording.headline(report)} ({scope}{sizes}).")
    if dropped := wording.dropped(report.dropped):
        messages.say(f"Dropped: {dropped}.")
    for note in report.notes:
        messages.say(note, "note")


def _deliver(job: Job, result: Any, writer: Writer | None, storage: Storage) -> None:
    """An incomplete result is shown but never stored, as whoever reads it next could not tell."""
    destination, complete = job.destination, result.report.complete
    if writer is None and destination.format == "table":
        output.print_table(result.mined, destination.max_rows)
    elif writer is None:
        output.print_rows(storage.stream(result.mined.rows), str(destination.format))
    elif complete:
        with messages.watching() as progress:
            progress("write", None)
            if isinstance(writer, LocalFiles) and destination.format == "html":
                writer.write_page(result)
            else:
                writer.write(result.mined.rows, result.report.patterns)
        messages.say(f"Wrote {writer.name}.")
    if not complete:
        outcome = f"{writer.name} was not written" if writer else "these rows are only those found so far"
        raise LimitError(
            f"The search stopped at `time_limit` and is incomplete, so {outcome}. "
            "Raise `time_limit` or `min_count`."
        )
