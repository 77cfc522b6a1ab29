"""The distinct packages of all documents, the names that they go by, and the documents that hold them."""

import sqlite3
from array import array
from collections.abc import Collection, Iterable
from typing import NamedTuple
from zlib import crc32

from kit.model.names import indexed_names
from kit.model.record import Component
from kit.store.rows import Rows
from kit.store.table import Table, as_list, damaged, decoded

BLOCK = 256
"""The documents in a block of occurrences."""
_REMEMBERED = 100_000


class Contents(NamedTuple):
    """A document's packages by position, as `rows.py` lays them out."""

    present: int
    packages: "array[int]"
    parents: "array[int]"


class Packages(Table):
    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(connection)
        self._ids: dict[bytes, int] = {}
        """Of the packages that were saved lately, by their JSON. Most of a delivery's packages are among them."""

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

    def one_in_use(self, packages: Iterable[int]) -> int | None:
        """One of them that an accepted document holds."""
        query = """SELECT package FROM occurrences CROSS JOIN documents ON documents.id = document
            WHERE block IN (SELECT value FROM json_each(?)) AND package IN (SELECT value FROM json_each(?))
            AND EXISTS (SELECT 1 FROM arrivals WHERE arrivals.hash = documents.hash AND status = 'accepted')"""
        row = self._row(f"{query} LIMIT 1", as_list(self.blocks()), as_list(packages))
        return int(row[0]) if row else None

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

    def blocks(self) -> range:
        return range(self._row("SELECT coalesce(max(block), -1) FROM occurrences")[0] + 1)

    def documents_holding(self, packages: Iterable[int], blocks: Iterable[int]) -> list[int]:
        query = """SELECT DISTINCT document FROM occurrences
            WHERE block IN (SELECT value FROM json_each(?)) AND package IN (SELECT value FROM json_each(?))"""
        return self._column(query, as_list(blocks), as_list(packages))

    def contents(self, document: int) -> Contents | None:
        row = self._row("SELECT present, packages, parents FROM contents WHERE document = ?", document)
        try:
            return row and Contents(row[0], array("i", row[1]), array("i", row[2]))
        except (TypeError, ValueError) as error:
            raise damaged() from error

    def save(self, document: int, rows: Rows) -> None:
        ids = array("i")
        for lines in rows.packages:
            ids.extend(self._ids_of(lines.split(b"\n")[:-1]))
        self._db.execute(
            "INSERT INTO occurrences SELECT ?, value, ? FROM json_each(?)",
            (document // BLOCK, document, as_list(sorted(set(ids[: rows.present])))),
        )
        values = document, rows.present, ids.tobytes(), rows.parents
        self._db.execute("INSERT INTO contents VALUES (?, ?, ?, ?)", values)

    def drop(self, document: int) -> None:
        self._db.execute("DELETE FROM occurrences WHERE block = ? AND document = ?", (document // BLOCK, document))
        self._db.execute("DELETE FROM contents WHERE document = ?", (document,))

    def _ids_of(self, bodies: list[bytes]) -> list[int]:
        if len(self._ids) > _REMEMBERED:
            self._ids.clear()
        ids = self._ids
        if crcs := {body: crc32(body) for body in bodies if body not in ids}:
            query = "SELECT body, id FROM packages WHERE crc IN (SELECT value FROM json_each(?))"
            ids.update(self._db.execute(query, (as_list(crcs.values()),)))
            self._add([body for body in crcs if body not in ids], crcs)
        return list(map(ids.__getitem__, bodies))

    def _add(self, bodies: list[bytes], crcs: dict[bytes, int]) -> None:
        first = self.highest_id() + 1
        numbers = range(first, first + len(bodies))
        rows = zip(numbers, map(crcs.__getitem__, bodies), bodies, strict=True)
        self._db.executemany("INSERT INTO packages VALUES (?, ?, ?)", rows)
        packages = components(bodies)
        self._db.executemany("INSERT INTO package_names VALUES (?, ?)", name_rows(numbers, packages))
        self._db.executemany("INSERT OR IGNORE INTO licenses VALUES (?)", zip(licenses_of(packages)))
        self._ids.update(zip(bodies, numbers, strict=True))


def components(bodies: Iterable[bytes]) -> list[Component]:
    return decoded(b"[%b]" % b",".join(bodies), list[Component])


def name_rows(ids: Iterable[int], packages: Iterable[Component]) -> list[tuple[str, int]]:
    return [(name, number) for number, package in zip(ids, packages, strict=True) for name in indexed_names(package)]


def licenses_of(packages: Iterable[Component]) -> set[str]:
    return {text for package in packages for text in package.licenses}
