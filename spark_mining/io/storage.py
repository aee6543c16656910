"""The part of a backend that reads and writes."""

from abc import ABC


class Storage(ABC):  # noqa: B024
    pass


class LocalStorage(Storage):
    pass
