"""The errors that users are expected to meet.

A message is a sentence or two with the cause and the remedy. It names options by their Python keyword
in backticks, as in `min_count`, and the command line respells those as --min-count.
"""


class MiningError(Exception):
    """The base of every error that spark-mining raises on purpose."""

    exit_code = 1


class OptionError(MiningError, ValueError):
    """An option, or a job file, is wrong."""

    exit_code = 2


class InputError(MiningError, ValueError):
    """The data cannot be read, or could be read in more than one way."""

    exit_code = 3


class LimitError(MiningError):
    """The result or the search would pass a limit."""

    exit_code = 4


class IncompleteResultWarning(UserWarning):
    """`time_limit` ended the search, so the rows are only those found so far."""
