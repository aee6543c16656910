"""The part of a backend that works on tables of rows."""

from abc import ABC


class Tables(ABC):  # noqa: B024
    pass


class LocalTables(Tables):
    pass
