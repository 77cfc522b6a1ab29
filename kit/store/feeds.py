"""Feeds: each one's latest snapshot. Its rows bear the number of the entry of the history that added it."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from blake3 import blake3

from kit.hashing import PREFIX
from kit.model.feeds import Feed
from kit.parsing import jsonio
from kit.store.feed_staging import Staging
from kit.store.table import Table, as_list, decoded, name_bounds

_COLUMNS = {
    "feed_originals": ("number", "packed"),
    "feed_records": ("id", "body"),
    "feed_names": ("name, id", ""),
    "feed_entries": ("ecosystem, name, release, id", "ranges, body, since"),
}
"""After `feed`: the rest of each table's key, and its other columns."""
_ROWS_PER_PAGE = 5000
_ORIGINALS_PER_PAGE = 16


class StoredEntries(NamedTuple):
    """What one record of one feed says about one package in one release."""

    asked: int
    """The position of the key that it answers."""
    feed: int
    release: str
    id: str
    since: int
    body: bytes


class Page(NamedTuple):
    table: str
    after: tuple[Any, ...] = ()


class Feeds(Table):
    def all(self) -> list[Feed]:
        """In the order of their names."""
        return [decoded(body, Feed) for body in self._column("SELECT body FROM feeds ORDER BY name")]

    def intact(self) -> list[Feed]:
        """For a writer, whom one damaged row must not hold up."""
        rows = self._db.execute("SELECT entry, body FROM feeds ORDER BY name")
        return [feed for entry, body in rows if (feed := jsonio.peek(body, Feed)) and feed.entry == entry]

    def is_intact(self, feed: Feed) -> bool:
        return self.rows_hash(feed.entry) == feed.rows_hash

    def snapshots(self) -> set[int]:
        return set(self._column("SELECT entry FROM feeds"))

    def entries(self, feed: int, keys: Iterable[tuple[str, str, str | None]]) -> list[StoredEntries]:
        """Each key is an ecosystem, a name, and a release or None for all."""
        query = """WITH asked (position, ecosystem, name, first, last) AS MATERIALIZED (
                SELECT key, json_extract(value, '$[0]'), json_extract(value, '$[1]'),
                coalesce(json_extract(value, '$[2]'), ''), coalesce(json_extract(value, '$[2]'), x'') FROM json_each(?))
            SELECT position, feed, release, id, since, body FROM asked CROSS JOIN feed_entries AS stored
            ON feed = ? AND stored.ecosystem = asked.ecosystem AND stored.name = asked.name
            AND release BETWEEN first AND last"""
        return list(map(StoredEntries._make, self._db.execute(query, (as_list(keys), feed))))

    def records(self, feeds: Collection[int], ids: Iterable[str]) -> list[tuple[int, str, bytes]]:
        query = """SELECT feed, id, body FROM feed_records
            WHERE feed IN (SELECT value FROM json_each(?)) AND id IN (SELECT value FROM json_each(?))"""
        return self._db.execute(query, (as_list(feeds), as_list(ids))).fetchall()

    def ids_named(self, feeds: Collection[int], name: str) -> list[str]:
        """Of the records with this id, alias or CVE."""
        query = """SELECT DISTINCT id FROM feed_names
            WHERE feed IN (SELECT value FROM json_each(?)) AND name = ? ORDER BY id"""
        return self._column(query, as_list(feeds), name.upper())

    def names_like(self, feeds: Collection[int], pattern: str) -> list[str]:
        """The ids, aliases and CVEs that fit a glob."""
        query = """SELECT DISTINCT name FROM feed_names
            WHERE feed IN (SELECT value FROM json_each(?)) AND name GLOB ? ORDER BY name"""
        return self._column(query, as_list(feeds), pattern.upper())

    def ids_like(self, pattern: str) -> list[str]:
        """Of any feed's records with an id, alias or CVE in upper case. `*` stands for anything."""
        query = """SELECT DISTINCT id FROM feed_names
            WHERE feed IN (SELECT entry FROM feeds) AND name >= ? AND name <= ? AND name GLOB ?"""
        return self._column(query, *name_bounds(pattern))

    def among_named(self, feed: int, ecosystem: str, names: Iterable[str]) -> list[str]:
        """Those of these packages that a record of the feed names."""
        query = """SELECT value FROM json_each(?)
            WHERE EXISTS (SELECT 1 FROM feed_entries WHERE feed = ? AND ecosystem = ? AND name = value)"""
        return self._column(query, as_list(names), feed, ecosystem)

    def package_names(self, feeds: Collection[int], ecosystem: str) -> list[str]:
        query = """SELECT DISTINCT name FROM feed_entries
            WHERE feed IN (SELECT value FROM json_each(?)) AND ecosystem = ? ORDER BY name"""
        return self._column(query, as_list(feeds), ecosystem)

    def packages_of(self, feed: int, ids: Iterable[str]) -> list[tuple[str, str, str]]:
        """Each record's id with the ecosystem and name of each package. It reads the whole feed, so ask once."""
        query = """SELECT DISTINCT id, ecosystem, name FROM feed_entries
            WHERE feed = ? AND id IN (SELECT value FROM json_each(?))"""
        return self._db.execute(query, (feed, as_list(ids))).fetchall()

    def lost(self, feed: int, staging: Staging) -> int:
        """How many of the feed's records the staged snapshot lacks."""
        staged, lost = (row[0] for row in staging.rows("feed_records")), 0
        current = next(staged, None)
        for (held,) in self._db.execute("SELECT id FROM feed_records WHERE feed = ? ORDER BY id", (feed,)):
            while current is not None and current < held:
                current = next(staged, None)
            lost += current != held
        return lost

    def changed_and_shared(self, feed: int, later: int | None, other: int) -> Iterator[tuple[str, bytes, bytes]]:
        """The records that `later` changes or lacks and that `other` has too: each id, with both bodies."""
        query = """SELECT own.id, own.body, other.body FROM feed_records AS own CROSS JOIN feed_records AS other
            ON own.feed = ?1 AND other.feed = ?3 AND other.id = own.id
            WHERE own.body IS NOT (SELECT body FROM feed_records WHERE feed = ?2 AND id = other.id)"""
        return self._db.execute(query, (feed, later, other))

    def with_other_ranges(self, feed: int, other: int, ids: Iterable[str]) -> list[str]:
        """Those of the records in which the two feeds say different things about one package."""
        query = """SELECT own.id FROM feed_entries AS own CROSS JOIN feed_entries AS other
            USING (ecosystem, name, release, id) WHERE own.feed = ? AND other.feed = ?
            AND +own.id IN (SELECT value FROM json_each(?)) AND other.ranges != own.ranges"""
        return self._column(query, feed, other, as_list(ids))

    def copy(self, staging: Staging, entry: int, earlier: int | None) -> None:
        """Entries whose ranges are as in the `earlier` snapshot keep its `since`."""
        for table in "feed_originals", "feed_records", "feed_names":
            self._db.executemany(f"INSERT INTO {table} VALUES ({entry:d}, ?, ?)", staging.rows(table))
        self._db.executemany(
            f"""INSERT INTO feed_entries VALUES ({entry:d}, ?1, ?2, ?3, ?4, ?5, ?6, coalesce((SELECT since
            FROM feed_entries WHERE feed = {earlier or 0:d} AND ecosystem = ?1 AND name = ?2 AND release = ?3
            AND id = ?4 AND ranges = ?5), {entry:d}))""",
            staging.rows("feed_entries"),
        )

    def save(self, feed: Feed) -> None:
        self._db.execute("INSERT OR REPLACE INTO feeds VALUES (?, ?, ?)", (feed.name, feed.entry, jsonio.encode(feed)))

    def drop(self, feed: Feed) -> None:
        """Later snapshots take the pages that this frees."""
        for table in _COLUMNS:
            self._db.execute(f"DELETE FROM {table} WHERE feed = ?", (feed.entry,))
        self._db.execute("DELETE FROM feeds WHERE name = ?", (feed.name,))

    def rows_hash(self, feed: int) -> str:
        hasher = RowsHasher(feed)
        while hasher.step(self):
            pass
        return hasher.hash

    def page(self, feed: int, page: Page) -> list[tuple[Any, ...]]:
        key, rest = _COLUMNS[page.table]
        after = f"AND ({key}) > ({', '.join('?' * len(page.after))})" if page.after else ""
        size = _ORIGINALS_PER_PAGE if page.table == "feed_originals" else _ROWS_PER_PAGE
        query = f"SELECT {key}{rest and ', '}{rest} FROM {page.table} WHERE feed = ? {after} ORDER BY {key} LIMIT ?"
        return self._db.execute(query, (feed, *page.after, size)).fetchall()


class RowsHasher:
    """Hashes a feed's rows a page at a time, so that each page can have a transaction of its own."""

    def __init__(self, feed: int) -> None:
        self._feed, self._hasher = feed, blake3()
        self._tables: Iterator[str] = iter(_COLUMNS)
        self._page = Page(next(self._tables))

    @property
    def hash(self) -> str:
        return PREFIX + self._hasher.hexdigest()

    def step(self, feeds: Feeds) -> bool:
        """False after the last page."""
        table = self._page.table
        rows = feeds.page(self._feed, self._page)
        self._hasher.update(jsonio.encode(rows))
        if rows:
            self._page = Page(table, rows[-1][: _COLUMNS[table][0].count(",") + 1])
        else:
            self._page = Page(next(self._tables, ""))
        return bool(self._page.table)
