"""Queries over the whole store, for the report. Each runs inside `Store.read`, and leaves decoding for afterwards."""

import sqlite3
from typing import cast


def latest_verdicts(db: sqlite3.Connection) -> list[bytes]:
    """The line of each arrival, in the order of their names."""
    query = "SELECT line FROM arrivals JOIN verdicts ON verdicts.id = verdict ORDER BY input, hash, evidence_hash"
    return [line for (line,) in db.execute(query)]


def skipped_lines(db: sqlite3.Connection, after: int, rows: int) -> list[bytes] | None:
    """Among so many verdicts, those of skipped files, which have no arrival. None once there are no more."""
    if not db.execute("SELECT 1 FROM verdicts WHERE id > ?", (after,)).fetchone():
        return None
    query = """SELECT line FROM verdicts WHERE id > ?1 AND id <= ?1 + ?2 AND instr(line, CAST('"skipped":{' AS BLOB))"""
    return [line for (line,) in db.execute(query, (after, rows))]


def document_ids(db: sqlite3.Connection) -> list[int]:
    return [number for (number,) in db.execute("SELECT id FROM documents")]


def packed_record(db: sqlite3.Connection, input_hash: str) -> tuple[bytes, str] | None:
    """For `reader.intact`."""
    query = "SELECT packed, output_hash FROM documents JOIN records ON document = id WHERE hash = ?"
    return cast(tuple[bytes, str] | None, db.execute(query, (input_hash,)).fetchone())
