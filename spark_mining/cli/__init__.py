"""The `spark-mining` command."""

import signal
from collections.abc import Sequence

import click

from spark_mining.cli import messages
from spark_mining.cli.commands import group


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    # A scheduler's SIGTERM must unwind the stack as Ctrl-C does, to stop workers and drop staged files.
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return group.main(arguments, prog_name="spark-mining", standalone_mode=False) or 0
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
