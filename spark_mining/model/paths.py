"""Telling a URI, which Spark must open, from a path on this machine."""

import re

# A scheme has two letters or more, so that C:/data is a path.
_URI = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+:/")


def is_uri(path: str) -> bool:
    return _URI.match(path) is not None
