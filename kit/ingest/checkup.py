"""Holds everything in a store to its hash or to what it was derived from, and derives again what can be."""

import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal
from zlib import crc32

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.hashing import b3
from kit.ingest import pipeline
from kit.ingest.pipeline import Rules
from kit.model.arrival import Arrival
from kit.model.policy import Policy
from kit.model.record import Record
from kit.model.verdict import Basis, Output, Verdict
from kit.parsing import compress
from kit.store import index, reader, writer
from kit.store.database import Store
from kit.store.pending import ArrivalHashes, Headline

Part = Literal["database", "original", "verdict", "arrival", "record", "index"]
Step = Callable[[sqlite3.Connection, int], bool]
"""Answers for the row with this id."""


class Damage(Output):
    part: Part
    inputs: list[str]
    """The files that it concerns, as far as the store can tell."""
    repaired: bool


class Checkup:
    def __init__(self, store: Store, rules: Rules, repair: bool) -> None:
        self._store, self._rules, self._repair = store, rules, repair

    def run(self) -> list[Damage]:
        """Later parts are derived from earlier ones, so the order matters."""
        sound = self._holds(_database_is_sound)
        if not sound:
            self._mended(_reindex)
        found = [
            *self._rows("original", "blobs", _blob_is_intact, _mark_blob),
            *self._rows("verdict", "verdicts", _verdict_is_intact, _drop_verdict),
            *self._rows("verdict", "runs", _run_is_intact, lambda db, row: False),
            *self._rows("arrival", "arrivals", _arrival_is_intact, _restate_arrival),
            *self._rows("record", "documents", _document_is_intact, self._map_again),
            *self._rows("record", "arrivals", _has_its_document, self._map_missing),
        ]
        if not self._holds(lambda db: index.is_intact(db, _intact_records(db))):
            found.append(Damage("index", [], self._mended(_rebuild_index)))
        return found if sound else [Damage("database", [], self._holds(_database_is_sound)), *found]

    def _rows(self, part: Part, table: str, is_intact: Step, mend: Step) -> Iterator[Damage]:
        # A transaction for each row, so that an ingest can go on beside a long check.
        for (row,) in self._store.read(lambda db: db.execute(f"SELECT rowid FROM {table} NOT INDEXED").fetchall()):
            if not self._holds(is_intact, row):
                inputs = _unless_damaged(self._store.read, partial(_inputs, table, row)) or []
                yield Damage(part, inputs, self._mended(mend, row))

    def _holds(self, test: Callable[..., bool], *arguments: int) -> bool:
        return bool(_unless_damaged(self._store.read, lambda db: test(db, *arguments)))

    def _mended(self, mend: Callable[..., bool], *arguments: int) -> bool:
        return self._repair and bool(_unless_damaged(self._store.write, lambda db: mend(db, *arguments)))

    def _map_again(self, db: sqlite3.Connection, row: int) -> bool:
        [input_hash] = db.execute("SELECT hash FROM documents WHERE id = ?", (row,)).fetchone()
        writer.drop_document(db, row)
        return self._map(db, input_hash)

    def _map_missing(self, db: sqlite3.Connection, row: int) -> bool:
        return self._map(db, db.execute("SELECT hash FROM arrivals WHERE id = ?", (row,)).fetchone()[0])

    def _map(self, db: sqlite3.Connection, input_hash: str) -> bool:
        query = """SELECT input, policy FROM arrivals JOIN verdicts ON verdicts.id = verdict JOIN runs ON runs.id = run
            WHERE hash = ? AND error_code IS NULL"""
        accepted = db.execute(query, (input_hash,)).fetchone()
        if accepted is None:  # Nothing needs the record.
            return True
        rules = self._rules.under(reader.decoded(accepted[1], Policy))
        normalized = pipeline.normalize_again(Arrival(accepted[0], reader.blob(db, input_hash)), rules)
        if normalized:
            writer.save_document(db, input_hash, normalized)
        return normalized is not None


def _unless_damaged(transaction: Callable[..., Any], work: Callable[[sqlite3.Connection], Any]) -> Any:
    """None where damage stops the work. A flipped bit can also change a value's type, or remove its row."""
    try:
        return transaction(work)
    except (TypeError, ValueError):
        return None
    except KitError as error:
        if error.code is not Code.STORAGE_FAILED:
            raise
        return None


def _inputs(table: str, row: int, db: sqlite3.Connection) -> list[str]:
    concerned = {
        "blobs": "instr(CAST(evidence AS TEXT), (SELECT hash FROM blobs WHERE rowid = ?))",
        "verdicts": "verdict = ?",
        "runs": "verdict IN (SELECT id FROM verdicts WHERE run = ?)",
        "arrivals": "id = ?",
        "documents": "hash = (SELECT hash FROM documents WHERE id = ?)",
    }
    query = f"SELECT DISTINCT input FROM arrivals WHERE {concerned[table]} ORDER BY input LIMIT 20"
    return [str(name) for (name,) in db.execute(query, (row,))]


def _database_is_sound(db: sqlite3.Connection) -> bool:
    return db.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]


def _reindex(db: sqlite3.Connection) -> bool:
    db.execute("REINDEX")
    return True


def _blob_is_intact(db: sqlite3.Connection, row: int) -> bool:
    blob_hash, size, packed = db.execute("SELECT hash, size, packed FROM blobs WHERE rowid = ?", (row,)).fetchone()
    data = compress.unpack(packed)
    return (blob_hash, size) == (b3(data), len(data))


def _mark_blob(db: sqlite3.Connection, row: int) -> bool:
    db.execute("UPDATE blobs SET size = -1 WHERE rowid = ?", (row,))
    return False


def _verdict_is_intact(db: sqlite3.Connection, row: int) -> bool:
    query = "SELECT crc, line FROM verdicts JOIN runs ON runs.id = run WHERE verdicts.id = ?"
    crc, line = db.execute(query, (row,)).fetchone()
    return bool(crc == crc32(line))


def _drop_verdict(db: sqlite3.Connection, row: int) -> bool:
    """Only history can be spared. An arrival's latest verdict is replaced by `recheck`."""
    query = "DELETE FROM verdicts WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM arrivals WHERE verdict = ?1)"
    return db.execute(query, (row,)).rowcount > 0


def _run_is_intact(db: sqlite3.Connection, row: int) -> bool:
    basis, policy = db.execute("SELECT basis, policy FROM runs WHERE id = ?", (row,)).fetchone()
    return reader.decoded(basis, Basis).policy_hash == b3(policy)


def _latest_columns(db: sqlite3.Connection, row: int) -> tuple[object, ...]:
    [verdict] = db.execute("SELECT verdict FROM arrivals WHERE id = ?", (row,)).fetchone()
    if not _verdict_is_intact(db, verdict):
        raise reader.damaged()
    [line] = db.execute("SELECT line FROM verdicts WHERE id = ?", (verdict,)).fetchone()
    return writer.arrival_columns(reader.decoded(line, Verdict))


def _arrival_is_intact(db: sqlite3.Connection, row: int) -> bool:
    query = f"SELECT evidence, evidence_hash, {writer.ARRIVAL_COLUMNS} FROM arrivals WHERE id = ?"
    described, described_hash, *columns = db.execute(query, (row,)).fetchone()
    if b3(described or b"") != described_hash or tuple(columns) != _latest_columns(db, row):
        return False
    evidence, needed = described and reader.decoded(described, ArrivalHashes), []
    if evidence and [evidence.input, evidence.hash] != columns[:2]:
        return False
    while evidence:
        needed += [evidence.hash, *(side_hash for _, side_hash in evidence.side_files)]
        evidence = evidence.carrier
    return all(db.execute("SELECT 1 FROM blobs WHERE hash = ?", (name,)).fetchone() for name in needed)


def _restate_arrival(db: sqlite3.Connection, row: int) -> bool:
    query = f"UPDATE arrivals SET ({writer.ARRIVAL_COLUMNS}) = (?, ?, ?, ?, ?) WHERE id = ?"
    db.execute(query, (*_latest_columns(db, row), row))
    if not _arrival_is_intact(db, row):
        raise reader.damaged()  # Rolls the change back.
    return True


def _record(db: sqlite3.Connection, row: int) -> tuple[Record, str]:
    canonical = compress.unpack(db.execute("SELECT packed FROM records WHERE document = ?", (row,)).fetchone()[0])
    return reader.decoded(canonical, Record), b3(canonical)


def _document_is_intact(db: sqlite3.Connection, row: int) -> bool:
    query = f"""SELECT digest, digest_crc, {writer.HEADLINE_COLUMNS} FROM documents
        WHERE id = ? AND hash IN (SELECT hash FROM arrivals)"""
    digest, crc, *headline = db.execute(query, (row,)).fetchone()
    return crc == crc32(digest) and tuple(headline) == Headline.of(*_record(db, row))


def _has_its_document(db: sqlite3.Connection, row: int) -> bool:
    query = "SELECT 1 FROM arrivals WHERE id = ? AND error_code IS NULL AND hash NOT IN (SELECT hash FROM documents)"
    return db.execute(query, (row,)).fetchone() is None


def _intact_records(db: sqlite3.Connection) -> Iterator[tuple[int, Record]]:
    for row, output_hash in db.execute("SELECT id, output_hash FROM documents ORDER BY id").fetchall():
        found = _unless_damaged(lambda work: work(db), partial(_record, row=row))
        if found and found[1] == output_hash:
            yield row, found[0]


def _rebuild_index(db: sqlite3.Connection) -> bool:
    index.clear(db)
    for row, record in _intact_records(db):
        index.add(db, row, index.terms(record))
    return True
