"""Finds packages by a hash, a licence or a CPE, at a small part of an index's cost to an ingest.

A row has one kind of value for a run of ids: a line of JSON in lower case for each package. A search reads all rows of
its kind, which are far shorter than the packages.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Literal
from zlib import crc32

from kit.model.names import digests_of
from kit.model.record import Component
from kit.parsing import jsonio
from kit.store.table import Table, damaged

Kind = Literal["cpe", "hash", "license"]
_TELLING_DIGITS = 6
"""The end of a digest rules out nearly all other packages."""


def _ends_of_digests(packages: Sequence[Component]) -> list[str]:
    return [
        "".join([one[-_TELLING_DIGITS:] for one in digests]) if digests else "" for digests in map(digests_of, packages)
    ]


_VALUES: dict[Kind, Callable[[Sequence[Component]], Sequence[object]]] = {
    "cpe": lambda packages: [package.cpes for package in packages],
    "hash": _ends_of_digests,
    "license": lambda packages: [package.licenses for package in packages],
}
KINDS = tuple(_VALUES)


def of_cpe_word(word: str) -> bytes:
    """Of ASCII letters and digits. Any CPE holds the empty one."""
    return word.encode() or b'"'


def of_digest(digest: str) -> bytes:
    return digest[-_TELLING_DIGITS:].encode()


def of_license(text: str) -> bytes:
    return jsonio.encode(text)


def rows_of(ids: range, packages: Sequence[Component]) -> list[tuple[Kind, int, int, int, bytes]]:
    by_kind = {kind: jsonio.encode_lines(values(packages)).lower() for kind, values in _VALUES.items()}
    return [(kind, ids.start, ids.stop, crc32(lines), lines) for kind, lines in by_kind.items()]


def in_order(ids: range, packages: Mapping[int, Component]) -> list[Component]:
    """With a blank one for each id that a removal has freed."""
    blank = Component(name="", version=None, purl=None)
    return [packages.get(number, blank) for number in ids]


class Marks(Table):
    def save(self, ids: range, packages: Sequence[Component]) -> None:
        self._insert_all("marks", rows_of(ids, packages))

    def search(self, kind: Kind, marks: Collection[bytes], start: int, most: int) -> tuple[set[int], int]:
        """The packages that bear one of the marks, among about `most` from `start` on, and the id to go on from."""
        found: set[int] = set()
        query = "SELECT start, stop, crc, lines FROM marks WHERE kind = ? AND start >= ? AND start < ? ORDER BY start"
        reached = start
        for first, stop, crc, lines in self._db.execute(query, (kind, start, start + most)):
            if first != reached or not isinstance(lines, bytes) or crc != crc32(lines):
                raise damaged()
            found.update(first + line for mark in marks for line in _lines_with(mark.lower(), lines))
            reached = stop
        if not isinstance(reached, int) or reached <= start:
            raise damaged()
        return found, reached


def _lines_with(mark: bytes, lines: bytes) -> Iterator[int]:
    number, start = 0, 0
    while (at := lines.find(mark, start)) >= 0:
        yield (number := number + lines.count(b"\n", start, at))
        start = lines.index(b"\n", at)
