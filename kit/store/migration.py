"""Brings the evidence in a store of an earlier format to today's tables. It runs inside one transaction."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from kit.errors.exception import KitError
from kit.model.verdict import Basis
from kit.parsing import jsonio
from kit.parsing.dates import rfc3339, start_of_day
from kit.store import schema
from kit.store.arrivals import Arrivals, intact_verdict, key_of
from kit.store.history import History
from kit.store.runs import Runs
from kit.store.settings import Settings
from kit.store.table import decoded
from kit.store.unfinished import Unfinished

_RESHAPED = "runs", "arrivals", "records", "documents"


def from_format_1(db: sqlite3.Connection) -> None:
    _drop_text_index(db)
    db.execute("PRAGMA legacy_alter_table = ON")  # References from the tables that stay must keep their names.
    for index in "arrivals_by_hash", "rejections":
        db.execute(f"DROP INDEX {index}")
    for table in _RESHAPED:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    db.execute("ALTER TABLE verdicts ADD COLUMN arrival INTEGER")
    for statement in schema.statements(schema.EVIDENCE | schema.DERIVED):
        db.execute(statement)

    for run, basis, policy, outline, summary in db.execute("SELECT * FROM old_runs ORDER BY id").fetchall():
        stated = Basis()
        with suppress(KitError):  # One damaged run must not keep the store shut. `store check` names it.
            stated = decoded(basis, Basis)
        Runs(db).begin(stated, policy, outline, "ingest", None, run)
        db.execute("UPDATE runs SET summary = ? WHERE id = ?", (summary, run))
    db.execute(
        """INSERT INTO arrivals SELECT old.id, evidence_hash, evidence, coalesce(run, 0), coalesce(run, 0), verdict, 0,
        input, hash, trace_id, CASE WHEN error_code IS NULL THEN 'accepted' ELSE 'rejected' END, error_code, provenance
        FROM old_arrivals AS old LEFT JOIN verdicts ON verdicts.id = verdict"""
    )
    _replay_verdicts(db)
    for (run,) in db.execute("SELECT id FROM runs ORDER BY id").fetchall():
        History(db).chain_run(run)
    if stopped := db.execute(
        "SELECT id FROM runs WHERE summary IS NULL AND id = (SELECT max(id) FROM runs)"
    ).fetchone():
        Unfinished(db).begin(stopped[0], [])
    db.execute(
        """INSERT INTO records SELECT hash, output_hash, packed FROM old_documents
        JOIN old_records ON document = old_documents.id"""
    )
    db.execute("DELETE FROM settings WHERE name = 'revocations_applied'")  # It marked something else.
    [last_run] = db.execute("SELECT coalesce(max(id), 0) FROM runs").fetchone()
    tomorrow = rfc3339(start_of_day(datetime.now(UTC)) + timedelta(days=2))  # Its end, for all time zones.
    Settings(db).set("unchecked_dates", jsonio.encode((last_run, tomorrow)))
    for table in _RESHAPED:
        db.execute(f"DROP TABLE old_{table}")


def _replay_verdicts(db: sqlite3.Connection) -> None:
    """Format 1 noted neither an arrival's earlier verdicts, nor a skipped file as an arrival."""
    db.executemany(
        "UPDATE verdicts SET arrival = ? WHERE id = ?", db.execute("SELECT id, verdict FROM arrivals").fetchall()
    )
    latest: dict[tuple[object, ...], int] = {}
    query = "SELECT id, run, crc, line, arrival FROM verdicts WHERE id < ? ORDER BY id DESC LIMIT 1000"
    below = 1 << 62
    while rows := db.execute(query, (below,)).fetchall():  # Newest first: an older one belongs to the next of its kind.
        below = rows[-1][0]
        for number, run, crc, line, arrival in rows:
            with suppress(KitError):
                verdict = intact_verdict(crc, line)
                judged = verdict.result or verdict.error
                alike = (
                    (verdict.input, judged.diagnostics.input_hash, *judged.side_files) if judged else (verdict.input,)
                )
                if not (arrival or judged or alike in latest):
                    Arrivals(db).add(key_of(verdict, None), None, run, number, verdict)
                    [arrival] = db.execute("SELECT arrival FROM verdicts WHERE id = ?", (number,)).fetchone()
                if arrival := arrival or latest.get(alike):
                    latest[alike] = arrival
                    db.execute("UPDATE verdicts SET arrival = ? WHERE id = ?", (arrival, number))
                    db.execute("UPDATE arrivals SET first_run = ? WHERE id = ?", (run, arrival))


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
