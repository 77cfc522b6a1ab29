"""The distinct packages of all documents, the names that they go by, and each document's list of them."""

import io
import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import compress, count, islice
from operator import itemgetter
from typing import NamedTuple
from zlib import crc32

from kit.model.names import indexed_names
from kit.model.record import Component
from kit.store.marks import Marks
from kit.store.rows import Rows
from kit.store.table import Table, as_list, damaged, decoded

_REMEMBERED = 100_000
_MOST_UNKNOWN = 10_000
_DECODED_AT_ONCE = 256
"""So few stay in the CPU's cache."""


class Contents(NamedTuple):
    """A document's packages by position, as `rows.py` lays them out."""

    present: int
    packages: "array[int]"
    parents: "array[int]"


class Packages(Table):
    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(connection)
        self._forget()

    def _forget(self) -> None:
        self._places: defaultdict[bytes, int] = defaultdict(count().__next__)
        """Numbers the packages that were seen lately, by their line of JSON. Most of a delivery's are among them."""
        self._ids: list[int] = []
        """At each of those places, the package's id."""

    def get(self, ids: Collection[int]) -> dict[int, Component]:
        found = self._select("id IN (SELECT value FROM json_each(?))", as_list(ids))
        if len(found) < len(ids):
            raise damaged()
        return found

    def named(self, pattern: str) -> list[int]:
        """By a name in its index form, in which `*` stands for anything."""
        if "*" not in pattern:
            return self._column("SELECT package FROM package_names WHERE name = ?", pattern)
        start, glob = pattern.partition("*")[0], pattern.replace("[", "[[]").replace("?", "[?]")
        query = "SELECT DISTINCT package FROM package_names WHERE name >= ? AND name < ? AND name GLOB ?"
        return self._column(query, start, start + "\U0010ffff", glob)

    def names_with(self, words: Collection[str]) -> list[tuple[str, int]]:
        """Each name in its index form that holds one of the words, with a package that goes by it."""
        holds = " OR ".join(["instr(name, ?)"] * len(words))
        return self._db.execute(f"SELECT name, package FROM package_names WHERE {holds}", tuple(words)).fetchall()

    def licenses_with(self, word: str) -> list[str]:
        """Those that hold these ASCII letters and digits, in any case."""
        return self._column("SELECT text FROM licenses WHERE text LIKE ?", f"%{word}%")

    def mentioning(self, word: str, ids: range) -> dict[int, Component]:
        """Among these ids, the packages with a value that holds these ASCII letters and digits, in any case."""
        return self._select("id >= ? AND id < ? AND CAST(body AS TEXT) LIKE ?", ids.start, ids.stop, f"%{word}%")

    def highest_id(self) -> int:
        return int(self._row("SELECT coalesce(max(id), 0) FROM packages")[0])

    def _select(self, where: str, *parameters: object) -> dict[int, Component]:
        rows = self._db.execute(f"SELECT id, crc, body FROM packages WHERE {where}", parameters).fetchall()
        if not all(isinstance(body, bytes) and crc == crc32(body) for _, crc, body in rows):
            raise damaged()
        return dict(zip([row[0] for row in rows], components([row[2] for row in rows]), strict=True))

    def contents(self, document: int) -> Contents | None:
        row = self._row("SELECT present, packages, parents FROM contents WHERE document = ?", document)
        try:
            return row and Contents(row[0], array("i", row[1]), array("i", row[2]))
        except (TypeError, ValueError) as error:
            raise damaged() from error

    def save(self, documents: Mapping[int, Rows]) -> dict[int, Contents]:
        """Many at once, so that new packages reach the indexes in order."""
        saved: dict[int, Contents] = {}
        waiting: list[tuple[array[int], list[int]]] = []
        for document, rows in documents.items():
            saved[document] = Contents(rows.present, ids := array("i"), array("i", rows.parents))
            for lines in rows.package_lines():
                # BytesIO splits lines several times as fast as `splitlines`.
                waiting.append((ids, list(map(self._places.__getitem__, io.BytesIO(lines)))))
                if len(self._places) - len(self._ids) > _MOST_UNKNOWN:
                    self._fill_in(waiting)
        self._fill_in(waiting)
        self._insert_all("contents", [(document, *contents) for document, contents in saved.items()])
        return saved

    def drop(self, document: int) -> None:
        self._db.execute("DELETE FROM contents WHERE document = ?", (document,))

    def _fill_in(self, waiting: list[tuple["array[int]", list[int]]]) -> None:
        """Add to each list of ids those of the packages at these places, and empty `waiting`."""
        unknown = [line[:-1] for line in islice(reversed(self._places), len(self._places) - len(self._ids))]
        self._ids += self._stored_ids(unknown[::-1])
        for ids, places in waiting:
            ids.fromlist(list(map(self._ids.__getitem__, places)))
        waiting.clear()
        if len(self._ids) > _REMEMBERED:
            self._forget()

    def _stored_ids(self, bodies: list[bytes]) -> Iterable[int]:
        """Adds those of these distinct packages that the store lacks."""
        crcs, first = list(map(crc32, bodies)), self.highest_id() + 1
        query = "SELECT body, packages.id FROM json_each(?) CROSS JOIN packages ON crc = value"
        stored = dict(self._db.execute(query, (as_list(sorted(crcs)),)))
        is_new = [body not in stored for body in bodies] if stored else [True] * len(bodies)
        self._add(first, list(compress(bodies, is_new)), list(compress(crcs, is_new)))
        added = count(first)
        return [next(added) if lacked else stored[body] for body, lacked in zip(bodies, is_new, strict=True)]

    def _add(self, first: int, bodies: list[bytes], crcs: list[int]) -> None:
        names: list[tuple[str, int]] = []
        licenses: set[str] = set()
        for start in range(0, len(bodies), _DECODED_AT_ONCE):
            some, their_crcs = bodies[start : start + _DECODED_AT_ONCE], crcs[start : start + _DECODED_AT_ONCE]
            ids, packages = range(first + start, first + start + len(some)), components(some)
            # sqlite3 binds a bytearray twice as fast as bytes, for which it first looks for an adapter.
            self._insert_all("packages", list(zip(ids, their_crcs, map(bytearray, some), strict=True)))
            Marks(self._db).save(ids, packages)
            names += name_rows(ids, packages)
            licenses |= licenses_of(packages)
        names.sort(key=itemgetter(0))
        self._insert_all("package_names", names)
        self._db.executemany("INSERT OR IGNORE INTO licenses VALUES (?)", zip(licenses))


def components(bodies: Iterable[bytes]) -> list[Component]:
    return decoded(b"[%b]" % b",".join(bodies), list[Component])


def name_rows(ids: Iterable[int], packages: Iterable[Component]) -> list[tuple[str, int]]:
    return [(name, number) for number, package in zip(ids, packages, strict=True) for name in indexed_names(package)]


def licenses_of(packages: Iterable[Component]) -> set[str]:
    return {text for package in packages for text in package.licenses}
