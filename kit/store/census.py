"""Which documents an answer may leave out, worked out ahead by a writer, so that counting them places no file.

It is one value, and optional: a question places the files that it does not cover.
"""

from typing import Literal

from msgspec import Struct

Mark = Literal["not_current", "older", "unverified", "vex"]
Marks = tuple[tuple[Mark, ...], ...]
"""Of a document: those that it has under each of its names, in order and without repeats."""


class Census(Struct, frozen=True):
    last_verdict: int = 0
    marked: list[tuple[Marks, list[int]]] = []
    """The documents that have the same marks. Those that have none are not listed."""
