"""Brings the evidence in a store of an earlier format to today's tables. It runs inside one transaction."""

import sqlite3
from contextlib import suppress

from kit.errors.exception import KitError
from kit.model.verdict import Basis
from kit.store import schema
from kit.store.arrivals import Arrivals, intact_verdict, key_of
from kit.store.runs import Runs
from kit.store.table import decoded

_RESHAPED = "runs", "arrivals", "records", "documents"


def from_format_1(db: sqlite3.Connection) -> None:
    _drop_text_index(db)
    db.execute("PRAGMA legacy_alter_table = ON")  # References from the tables that stay must keep their names.
    for index in "arrivals_by_hash", "rejections":
        db.execute(f"DROP INDEX {index}")
    for table in _RESHAPED:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in schema.statements(schema.EVIDENCE | schema.DERIVED):
        db.execute(statement)

    for run, basis, policy, outline, summary in db.execute("SELECT * FROM old_runs ORDER BY id").fetchall():
        stated = Basis()
        with suppress(KitError):  # One damaged run must not keep the store shut. `store check` names it.
            stated = decoded(basis, Basis)
        Runs(db).begin(stated, policy, outline, run)
        db.execute("UPDATE runs SET summary = ? WHERE id = ?", (summary, run))
    db.execute(
        """INSERT INTO arrivals SELECT old.id, evidence_hash, evidence, coalesce(run, 0), coalesce(run, 0), verdict,
        input, hash, trace_id, CASE WHEN error_code IS NULL THEN 'accepted' ELSE 'rejected' END, error_code, provenance
        FROM old_arrivals AS old LEFT JOIN verdicts ON verdicts.id = verdict"""
    )
    _replay_verdicts(db)
    db.execute(
        """INSERT INTO records SELECT hash, output_hash, packed FROM old_documents
        JOIN old_records ON document = old_documents.id"""
    )
    db.execute("DELETE FROM settings WHERE name = 'revocations_applied'")  # It marked something else.
    for table in _RESHAPED:
        db.execute(f"DROP TABLE old_{table}")


def _replay_verdicts(db: sqlite3.Connection) -> None:
    """Format 1 noted neither an arrival's first run, nor a skipped file as an arrival."""
    first_runs: dict[tuple[str, str | None, int], int] = {}
    for number, run, crc, line in db.execute("SELECT * FROM verdicts ORDER BY id"):
        with suppress(KitError):
            verdict = intact_verdict(crc, line)
            if judged := verdict.result or verdict.error:
                first_runs.setdefault((verdict.input, judged.diagnostics.input_hash, len(judged.side_files)), run)
            else:
                Arrivals(db).point(key_of(verdict, None), None, run, number, verdict)
    query = """SELECT arrivals.id, crc, line FROM arrivals JOIN verdicts ON verdicts.id = verdict
        WHERE status <> 'skipped'"""
    found = []
    for arrival, crc, line in db.execute(query):
        with suppress(KitError):
            verdict = intact_verdict(crc, line)
            if judged := verdict.result or verdict.error:
                found.append(
                    (first_runs[verdict.input, judged.diagnostics.input_hash, len(judged.side_files)], arrival)
                )
    db.executemany("UPDATE arrivals SET first_run = ? WHERE id = ?", found)


def _drop_text_index(db: sqlite3.Connection) -> None:
    try:
        db.execute("DROP TABLE vocabulary")
        db.execute("DROP TABLE terms")
    except sqlite3.DatabaseError:  # This SQLite has no FTS5, or the index is damaged. Its parts are plain tables.
        [generation] = db.execute("PRAGMA schema_version").fetchone()
        db.execute("PRAGMA writable_schema = ON")
        db.execute("DELETE FROM sqlite_master WHERE name IN ('terms', 'vocabulary')")
        db.execute(f"PRAGMA schema_version = {generation + 1}")
        db.execute("PRAGMA writable_schema = RESET")
        for part in "data", "idx", "config":
            db.execute(f"DROP TABLE IF EXISTS terms_{part}")
