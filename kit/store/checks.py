"""Holds the evidence to its hashes, and the derived rows to the records.

Each row is fetched in a transaction of its own and examined outside it, so that an ingest can go on beside a check.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple
from zlib import crc32

from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.hashing import Hash, b3
from kit.model.decisions import Release
from kit.model.feeds import Feed
from kit.model.history import HistoryEntry
from kit.model.record import Record
from kit.model.summary import RecordSummary, summarize
from kit.model.verdict import Basis, Output, Verdict
from kit.store import marks, occurrences, runs, schema
from kit.store.arrivals import VERDICT_COLUMNS, intact_verdict, key_of, verdict_columns
from kit.store.database import Store
from kit.store.documents import traits
from kit.store.erasure import ERASED
from kit.store.feeds import RowsHasher
from kit.store.findings import names_by_table
from kit.store.history import RecordedRun, fingerprint
from kit.store.packages import components, licenses_of, name_rows
from kit.store.pending import ArrivalHashes
from kit.store.rows import Rows, rows_of
from kit.store.table import Table, as_list, decoded, unpacked
from kit.store.tables import Tables

Part = Literal["database", "original", "verdict", "arrival", "history", "feed", "record", "index", "removal", "trust"]
_ROWS_PER_READ = 20_000
_VERDICTS_PER_READ = 1000
_LOOKUPS = {
    "occurrences": ("key", occurrences.DOCUMENT),
    "serials": ("serial, document", "document"),
    "package_names": ("name, package", "package"),
    "finding_names": ("name, document, number", "document"),
    "statements": ("name, document, number", "document"),
    "product_keys": ("name, document, number", "document"),
}
"""The tables that lead to documents and packages: their columns, and which of those two each row belongs to."""
_CONCERNED = {
    "blobs": "instr(CAST(hashes AS TEXT), (SELECT hash FROM blobs WHERE rowid = ?))",
    "verdicts": "id = (SELECT arrival FROM verdicts WHERE id = ?)",
    "runs": "run = ?",
    "arrivals": "id = ?",
    "documents": "hash = (SELECT hash FROM documents WHERE id = ?)",
}


class Flaw(NamedTuple):
    part: Part
    inputs: list[str]
    table: str = ""
    row: int = 0
    entry: int | None = None


class Checked(Output):
    documents: int
    originals: int
    verdicts: int
    entries: int
    history_hash: Hash | None
    """That of the latest entry."""


class _Sql(Table):
    """A check reads the tables as they are, since their typed methods take the rows to be sound."""

    def __init__(self, tables: Table) -> None:
        super().__init__(tables._db)

    def run(self, query: str, *parameters: object) -> list[Any]:
        return self._db.execute(query, parameters).fetchall()


class Check:
    def __init__(self, store: Store, groundwork_is_sound: Callable[[Store], bool] = lambda store: True) -> None:
        """The rules of the groundwork lie in a higher layer."""
        self._store, self._groundwork_is_sound = store, groundwork_is_sound
        self._expected: Counter[str] = Counter()
        """For each of `_LOOKUPS`, the sum of the hashes of the rows that it should have."""
        self._index_is_intact = True

    def counts(self) -> Checked:
        tables = "documents", "blobs", "verdicts", "history"
        head = self._store.read(lambda db: db.settings.get("history_head"))
        return Checked(
            *(self._one(f"SELECT count(*) FROM {table}")[0] for table in tables), head.decode() if head else None
        )  # type: ignore[call-arg]

    def has_entry(self, entry_hash: str) -> bool:
        return bool(self._one("SELECT 1 FROM history WHERE hash = ?", entry_hash))

    def flaws(self) -> list[Flaw]:
        generation = _holds(self._store.read, Tables.generation)
        if (found := self._flaws()) and generation != _holds(self._store.read, Tables.generation):
            message = "Another run removed or rebuilt rows during the check."
            raise KitError(Code.LOCK_CONTENTION, message, stage=Stage.STORE)
        unscrubbed = _holds(self._store.read, lambda db: db.settings.get("unscrubbed"))
        return [*found, *([Flaw("removal", [])] if unscrubbed else [])]

    def _flaws(self) -> list[Flaw]:
        found = [] if _holds(self._database_is_sound) else [Flaw("database", [])]
        found += self._rows("original", "blobs", self._blob_is_intact)
        found += self._rows("verdict", "verdicts", self._verdict_is_intact)
        found += self._rows("verdict", "runs", self._run_is_intact)
        found += self._rows("arrival", "arrivals", self._arrival_is_intact)
        found += self._history()
        found += self._feeds()
        if not _holds(self._store.read, lambda db: db.settings.get("root_seal") in (None, db.settings.root_seal())):
            found.append(Flaw("trust", []))
        newest = "SELECT (SELECT coalesce(max(id), 0) FROM documents), (SELECT coalesce(max(id), 0) FROM packages)"
        last_document, last_package = self._one(newest)  # What an ingest adds from here on is left to the next check.
        found += self._rows("record", "documents", lambda row: row > last_document or self._document_is_intact(row))
        without_record = "status = 'accepted' AND hash NOT IN (SELECT hash FROM documents)"
        if names := self._inputs(without_record):
            found.append(Flaw("record", names))
        if not (self._index_is_intact and _holds(self._lookups_are_intact, last_document, last_package)):
            found.append(Flaw("index", []))
        if not found and not _holds(self._groundwork_is_sound, self._store):  # It rests on all the rest.
            found.append(Flaw("index", []))
        return found

    def set_aside(self, flaw: Flaw) -> None:
        """Do what a rebuild does not: nothing derives these again."""
        if flaw.part == "database":
            self._store.write(lambda db: _Sql(db).run("REINDEX"))
        elif flaw.table == "blobs":
            self._store.write(lambda db: _Sql(db).run("UPDATE blobs SET size = -1 WHERE rowid = ?", flaw.row))

    def _all(self, query: str, *parameters: object) -> list[Any]:
        return self._store.read(lambda db: _Sql(db).run(query, *parameters))

    def _one(self, query: str, *parameters: object) -> Any:
        return next(iter(self._all(query, *parameters)), None)

    def _rows(self, part: Part, table: str, is_intact: Callable[[int], bool]) -> Iterator[Flaw]:
        for (row,) in self._all(f"SELECT rowid FROM {table} NOT INDEXED"):
            if not _holds(is_intact, row):
                yield Flaw(part, self._inputs(_CONCERNED[table], row), table, row)

    def _inputs(self, where: str, *parameters: object) -> list[str]:
        query = f"SELECT DISTINCT input FROM arrivals WHERE {where} ORDER BY input LIMIT 20"
        return [str(name) for (name,) in _holds(self._all, query, *parameters) or ()]

    def _database_is_sound(self) -> bool:
        # The full check would hold writers off for long. No answer rests on the one index that this leaves out.
        checks = ["quick_check(1)", *(f"integrity_check({table})" for table in (*schema.EVIDENCE, "documents"))]
        return all(self._all(f"PRAGMA {check}") == [("ok",)] for check in [*checks, "integrity_check(products)"])

    def _blob_is_intact(self, row: int) -> bool:
        blob_hash, size, packed = self._one("SELECT hash, size, packed FROM blobs WHERE rowid = ?", row)
        return bool(size == len(unpacked(packed, blob_hash)))

    def _verdict_is_intact(self, row: int) -> bool:
        crc, line = self._one("SELECT crc, line FROM verdicts JOIN runs ON runs.id = run WHERE verdicts.id = ?", row)
        return bool(crc == crc32(line))

    def _run_is_intact(self, row: int) -> bool:
        query = "SELECT basis, policy, root_outline, as_of, rules_crc FROM runs JOIN rules ON rules.id = rules"
        basis, policy, root_outline, as_of, crc = self._one(f"{query} WHERE runs.id = ?", row)
        is_as_written = crc == runs.crc_of(basis, policy, root_outline, as_of)
        return is_as_written and decoded(basis, Basis).policy_hash == b3(policy)

    def _arrival_is_intact(self, row: int) -> bool:
        query = f"""SELECT key, hashes, crc, line, {VERDICT_COLUMNS} FROM arrivals JOIN runs ON runs.id = arrivals.run
            JOIN verdicts ON verdicts.id = verdict WHERE arrivals.id = ?1
            AND verdict = (SELECT max(id) FROM verdicts WHERE arrival = ?1)"""
        key, stated, crc, line, *columns = self._one(query, row)
        verdict = intact_verdict(crc, line)
        if key != key_of(verdict, stated) or tuple(columns) != verdict_columns(verdict):
            return False
        if not stated:
            return True
        hashes = decoded(stated, ArrivalHashes)
        missing = "SELECT 1 FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM blobs WHERE hash = value)"
        needed = as_list([hashes.hash, *hashes.shared()])
        return [hashes.input, hashes.hash] == columns[:2] and not self._one(missing, needed)

    def _history(self) -> Iterator[Flaw]:
        """Each entry is held to its own hash, to the entry before, and to the verdicts that it recorded."""
        numbers, head, chained = self._store.read(_chain)
        previous: str | None = None
        recorded = 0
        erased = _holds(self._store.read, lambda db: db.history.removals().erased_verdicts) or set()
        for position, number in enumerate(numbers, 1):
            entry, run = _holds(self._store.read, partial(_entry, number)) or (None, None)
            [kind, stated_hash] = self._one("SELECT kind, hash FROM history WHERE number = ?", number)
            if not entry or (entry.number, entry.kind, entry.previous) != (number, kind, previous):
                yield Flaw("history", [], entry=position if entry and entry.number == number else number)
            previous = stated_hash
            verdicts = run.verdicts if run else []
            for start in range(0, len(verdicts), _VERDICTS_PER_READ):
                yield from self._changed_verdicts(number, verdicts[start : start + _VERDICTS_PER_READ], erased)
            recorded += len(verdicts)
        if (previous or "").encode() != (head or b""):
            yield Flaw("history", [], entry=len(numbers) + 1)
        elif chained > recorded:  # A verdict was slipped in.
            yield Flaw("history", [])

    def _changed_verdicts(
        self, entry: int, recorded: list[tuple[int, int | None, str]], erased: set[int]
    ) -> Iterator[Flaw]:
        query = """SELECT verdicts.id, arrival, key, line FROM verdicts LEFT JOIN arrivals ON arrivals.id = arrival
            WHERE verdicts.id IN (SELECT value FROM json_each(?))"""
        stored = {row[0]: row[1:] for row in self._all(query, as_list(number for number, _, _ in recorded))}
        for number, arrival, expected in recorded:
            owner, key, line = stored.get(number, (None, None, b""))
            if number in erased:
                if stored.get(number) != (None, None, ERASED):
                    yield Flaw("history", [], entry=entry)
            elif (owner, _holds(fingerprint, key, line)) != (arrival, expected):
                verdict = _holds(decoded, line, Verdict)
                names = self._inputs("id = ?", arrival) or ([verdict.input] if verdict else [])
                yield Flaw("history", names, entry=entry)

    def _feeds(self) -> Iterator[Flaw]:
        """Each is held to its latest entry of the history, which has the hash of its rows."""
        query = "SELECT name, entry, body FROM feeds"
        recorded, rows = self._store.read(lambda db: (_holds(db.history.feeds), _Sql(db).run(query)))
        held = {str(name): (entry, _holds(decoded, body, Feed)) for name, entry, body in rows}
        for name in sorted({*held, *(recorded or ())}):
            entry, feed = held.get(name, (None, None))
            is_as_recorded = recorded is None or feed == recorded.get(name)
            if not (feed and feed.entry == entry and is_as_recorded and _holds(self._feed_is_intact, feed)):
                yield Flaw("feed", [name])

    def _feed_is_intact(self, feed: Feed) -> bool:
        hasher = RowsHasher(feed.entry)
        while self._store.read(lambda db: hasher.step(db.feeds)):
            pass
        # One that was replaced meanwhile is left to the next check.
        return hasher.hash == feed.rows_hash or feed.entry not in self._store.read(lambda db: db.feeds.snapshots())

    def _document_is_intact(self, row: int) -> bool:
        query = """SELECT packed, output_hash, crc, summary, name, version, is_inventory, is_empty, is_partial,
            has_findings FROM documents JOIN records USING (hash) LEFT JOIN products ON document = id
            WHERE id = ? AND hash IN (SELECT hash FROM arrivals)"""
        packed, output_hash, crc, summary, name, version, *columns = self._one(query, row)
        record, stated = decoded(unpacked(packed, output_hash), Record), decoded(summary, RecordSummary)
        self._index_is_intact &= bool(_holds(self._rows_are_intact, row, rows_of(record)))
        return (
            crc == crc32(summary)
            and replace(stated, unmet=None) == summarize(record, output_hash, stated.adapter_version, stated.deprecated)
            and tuple(columns) == traits(stated)
            and stated.release == (name and Release(name, version))
        )

    def _rows_are_intact(self, document: int, rows: Rows) -> bool:
        contents = self._store.read(lambda db: db.packages.contents(document))
        if not contents or (contents.present, bytes(contents.parents)) != (rows.present, rows.parents):
            return False
        present = set(contents.packages[: rows.present])
        self._expected["occurrences"] += sum(hash((occurrences.key_of(document, one),)) for one in present)
        for table, names in names_by_table(rows).items():
            self._expected[table] += sum(hash((name, document, number)) for name, number in names)
        self._expected["serials"] += sum(hash((serial, document)) for serial in rows.serials)
        if self._all("SELECT position, body FROM links WHERE document = ? ORDER BY number", document) != rows.links:
            return False
        done = 0
        for lines in rows.package_lines():
            bodies = lines.splitlines()
            query = "SELECT body FROM json_each(?) CROSS JOIN packages ON packages.id = value"
            stored = self._all(query, as_list(contents.packages[done : done + len(bodies)]))
            if [body for (body,) in stored] != bodies:
                return False
            done += len(bodies)
        findings = self._all("SELECT number, position, body FROM findings WHERE document = ? ORDER BY number", document)
        return done == len(contents.packages) and findings == [(n, *row) for n, row in enumerate(rows.findings)]

    def _lookups_are_intact(self, last_document: int, last_package: int) -> bool:
        for first in range(1, last_package + 1, _ROWS_PER_READ):
            last = min(first + _ROWS_PER_READ - 1, last_package)
            rows = self._all("SELECT id, crc, body FROM packages WHERE id BETWEEN ? AND ?", first, last)
            if any(crc != crc32(body) for _, crc, body in rows):
                return False
            packages = components(row[2] for row in rows)
            if not all(self._all("SELECT 1 FROM licenses WHERE text = ?", text) for text in licenses_of(packages)):
                return False
            names = name_rows([row[0] for row in rows], packages)
            self._expected["package_names"] += sum(map(hash, names))
        if not self._marks_are_intact(last_package):
            return False
        last_ids = {"document": last_document, occurrences.DOCUMENT: last_document, "package": last_package}
        return all(
            self._sum_of(table, columns, f"{owner} <= {last_ids[owner]}") == self._expected[table]
            for table, (columns, owner) in _LOOKUPS.items()
        )

    def _marks_are_intact(self, last_package: int) -> bool:
        start = 1
        while start <= last_package:
            query = "SELECT * FROM marks WHERE kind IN (SELECT value FROM json_each(?)) AND start = ? ORDER BY kind"
            stored = self._all(query, as_list(marks.KINDS), start)
            if not stored or not (ids := range(start, min(stored[0][2], start + len(stored[0][4])))):
                return False
            packages = self._store.read(lambda db: db.packages.mentioning("", ids))
            if stored != marks.rows_of(ids, marks.in_order(ids, packages)):
                return False
            start = ids.stop
        return True

    def _sum_of(self, table: str, columns: str, where: str) -> int:
        total, query = 0, f"SELECT {columns} FROM {table} WHERE {where} {{}} ORDER BY {columns} LIMIT {_ROWS_PER_READ}"
        rows = self._all(query.format(""))
        while rows:
            total += sum(map(hash, rows))
            rows = self._all(query.format(f"AND ({columns}) > ({', '.join('?' * len(rows[-1]))})"), *rows[-1])
        return total


def _chain(db: Tables) -> tuple[list[int], bytes | None, int]:
    """The entries' numbers, the hash that the last should have, and how many verdicts they should hold."""
    numbers = [number for (number,) in _Sql(db).run("SELECT number FROM history ORDER BY number")]
    query = (
        "SELECT count(*) FROM verdicts JOIN runs ON runs.id = run WHERE summary IS NOT NULL OR verdicts.id <= chained"
    )
    return numbers, db.settings.get("history_head"), _Sql(db).run(query)[0][0]


def _entry(number: int, db: Tables) -> tuple[HistoryEntry, RecordedRun | None]:
    entry = db.history.entry(number)
    return entry, db.history.recorded_run(entry)


def _holds(test: Callable[..., Any], *arguments: object) -> Any:
    """None where damage stops the test. A flipped bit can also change a value's type, or remove its row."""
    try:
        return test(*arguments)
    except (TypeError, ValueError):
        return None
    except KitError as error:
        if error.code is not Code.STORAGE_FAILED:
            raise
        return None
