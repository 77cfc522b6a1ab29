"""Holds a snapshot in a temporary file while it is read, so that the store is locked only to copy it."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage


class EntryRow(NamedTuple):
    ecosystem: str
    name: str
    release: str
    ranges: int
    """A checksum of what decides which versions match."""
    body: bytes


class RecordRow(NamedTuple):
    id: str
    modified: str
    withdrawn: bool
    body: bytes
    names: tuple[str, ...] = ()
    """Its id, aliases and CVEs, in upper case."""
    entries: tuple[EntryRow, ...] = ()


_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE originals (packed);
    CREATE TABLE editions (number INTEGER PRIMARY KEY, unreadable, id, modified, withdrawn, body);
    CREATE TABLE names (edition, name);
    CREATE TABLE entries (edition, ecosystem, name, release, ranges, body);
    CREATE TABLE latest (edition INTEGER PRIMARY KEY, id, withdrawn);
    BEGIN;
"""
_ROWS = {
    "feed_originals": "SELECT rowid, packed FROM originals ORDER BY rowid",
    "feed_records": "SELECT latest.id, body FROM latest JOIN editions ON number = edition ORDER BY latest.id",
    "feed_names": "SELECT name, id FROM names JOIN latest USING (edition) ORDER BY name, id",
    "feed_entries": """SELECT ecosystem, name, release, id, ranges, body FROM entries JOIN latest USING (edition)
        ORDER BY ecosystem, name, release, id""",
}


class Staging:
    def __init__(self) -> None:
        self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._editions = 0
        with _classified():
            self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def add(self, packed_originals: bytes, records: list[RecordRow], remains: Sequence[RecordRow] = ()) -> None:
        """`remains` are of records that cannot be read."""
        numbered = list(enumerate([*records, *remains], self._editions))
        first_unread = self._editions + len(records)
        self._editions += len(numbered)
        editions = [(n, n >= first_unread, *row[:4]) for n, row in numbered]
        with _classified():
            insert = self._db.executemany
            insert("INSERT INTO originals VALUES (?)", [(packed_originals,)])
            insert("INSERT INTO editions VALUES (?, ?, ?, ?, ?, ?)", editions)
            insert("INSERT INTO names VALUES (?, ?)", [(n, name) for n, row in numbered for name in row.names])
            entries = [(n, *entry) for n, row in numbered for entry in row.entries]
            insert("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)", entries)

    def finish(self) -> tuple[int, int]:
        """Keep the latest edition of each id. Gives how many there are, and how many of them are withdrawn."""
        with _classified():
            self._db.execute(
                """INSERT INTO latest SELECT number, id, withdrawn FROM (SELECT number, id, withdrawn,
                row_number() OVER (PARTITION BY id ORDER BY unreadable, modified DESC, number DESC) AS rank
                FROM editions) WHERE rank = 1 ORDER BY number"""
            )
            records, withdrawn = self._db.execute("SELECT count(*), total(withdrawn) FROM latest").fetchone()
        return records, int(withdrawn)

    def rows(self, table: str) -> Iterator[Any]:
        """For this table of the store, in the order of its key."""
        with _classified():
            yield from self._db.execute(_ROWS[table])


@contextmanager
def _classified() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise no_temporary_room() from error


def no_temporary_room() -> KitError:
    message = "The folder for temporary files is full, or cannot be written to."
    remedy = "Free some space there, or name another folder in `TMPDIR` (`TMP` on Windows)."
    return KitError(Code.STORAGE_FAILED, message, remedy=remedy, stage=Stage.STORE)
