"""The `spark-mining` command."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence

import click


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, by default this process's own, and return its exit code."""
    if owns_process := arguments is None:
        collect_garbage_less()
    from spark_mining.cli import commands, messages
    from spark_mining.cli.job import Job

    # A scheduler's SIGTERM must unwind the stack as Ctrl-C does, to stop workers and drop staged files.
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        job = commands.group.main(arguments, "spark-mining", standalone_mode=False)
        # Outside click, which would take a dying JVM's broken socket for a closed pipe and say nothing.
        if isinstance(job, Job):
            if owns_process and not job.spark.wanted:
                keep_pandas_from_arrow()
            from spark_mining.cli.run import run  # Only now, so that --help loads no kernels.

            run(job)
        return 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (Exception, KeyboardInterrupt) as error:
        if (sentence := messages.explain(error)) is None:
            raise
        messages.say(sentence, "error")
        return messages.exit_code(error)
    finally:
        signal.signal(signal.SIGTERM, handler)


def collect_garbage_less() -> None:
    """Importing Numba makes a great many objects that stay, and Python would search them over and over."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def keep_pandas_from_arrow() -> None:
    """Arrow imports pandas when it first meets a Python value, only to ask whether it is one of pandas'.

    If that fails it does not ask again, though `to_pandas` would still import it.
    """
    import pyarrow as pa

    class NoPandas:
        def find_spec(self, name: str, *_: object, **__: object) -> None:
            if name == "pandas":
                raise ImportError(name)

    sys.meta_path.insert(0, finder := NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
