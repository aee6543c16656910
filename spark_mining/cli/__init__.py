"""The `spark-mining` command."""

import signal
from collections.abc import Sequence

import click

from spark_mining.cli import startup


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, by default this process's own, and return its exit code."""
    if owns_process := arguments is None:
        startup.collect_garbage_less()
    from spark_mining.cli import commands, messages, running
    from spark_mining.cli.job import Job

    # A scheduler's SIGTERM must unwind the stack as Ctrl-C does, to stop workers and drop staged files.
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        job = commands.group.main(arguments, "spark-mining", standalone_mode=False)
        # Outside click, which would take a dying JVM's broken socket for a closed pipe and say nothing.
        if isinstance(job, Job):
            if owns_process and not job.spark.wanted:
                startup.keep_pandas_from_arrow()
            running.run(job)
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
