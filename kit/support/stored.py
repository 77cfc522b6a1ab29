"""Makes a bundle later, from what the store kept of a run."""

import re
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.hashing import PREFIX, trace_id
from kit.model.policy import Policy
from kit.model.verdict import Basis, Verdict
from kit.store import reader
from kit.store.database import Store
from kit.store.pending import ArrivalHashes
from kit.trust.root import Outline


class StoredRun(NamedTuple):
    basis: Basis
    policy: Policy
    root: Outline
    finished: bool
    verdicts: list[tuple[Verdict, ArrivalHashes | None]]
    """In the order in which `ingest` reports them."""


def packed_blob(store: Store, blob_hash: str) -> bytes:
    row = store.read(lambda db: db.execute("SELECT packed FROM blobs WHERE hash = ?", (blob_hash,)).fetchone())
    return bytes(row[0]) if row else b""


def last_run(db: sqlite3.Connection) -> StoredRun:
    [run] = db.execute("SELECT max(id) FROM runs").fetchone()
    if run is None:
        remedy = "Run `ingest-kit ingest` with `--bundle FILE.zip`."
        raise KitError(Code.NOT_FOUND, "The store holds no run.", remedy=remedy, stage=Stage.STORE)
    rows = db.execute("SELECT id, line FROM verdicts WHERE run = ? ORDER BY id", (run,)).fetchall()
    return _run(db, run, rows)


def chosen(db: sqlite3.Connection, identifiers: Sequence[str]) -> StoredRun:
    """The latest verdicts on some documents."""
    query = """SELECT run, verdicts.id, line, basis FROM arrivals JOIN verdicts ON verdicts.id = verdict
        JOIN runs ON runs.id = run WHERE trace_id = ? ORDER BY run"""
    rows = []
    for trace in sorted({_resolved(db, identifier) for identifier in identifiers}):
        arrivals = db.execute(query, (trace,)).fetchall()
        rows += [row for row in arrivals if row[0] == arrivals[-1][0]]
    if len({row[3] for row in rows}) > 1:
        message = "These documents were judged under different kits, trust roots, policies or dates."
        raise KitError(Code.USAGE_INVALID, message, remedy="Make a bundle for each, or ingest them again together.")
    return _run(db, rows[0][0], sorted(row[1:3] for row in rows))


def _resolved(db: sqlite3.Connection, identifier: str) -> str:
    """A file that could not be read has a trace ID and no input hash."""
    start = PREFIX + identifier.strip().lower().removeprefix(PREFIX)
    if re.fullmatch(PREFIX + "[0-9a-f]+", start):
        query = "SELECT DISTINCT trace_id FROM arrivals WHERE trace_id GLOB ? LIMIT 2"
        if len(found := db.execute(query, (start + "*",)).fetchall()) == 1:
            return str(found[0][0])
    return trace_id(reader.resolve(db, identifier))


def _run(db: sqlite3.Connection, run: int, rows: list[tuple[int, bytes]]) -> StoredRun:
    query = "SELECT basis, policy, root_outline, summary FROM runs WHERE id = ?"
    basis, policy, outline, summary = db.execute(query, (run,)).fetchone()
    verdicts = sorted((reader.decoded(line, Verdict) for _, line in rows), key=lambda verdict: verdict.input)
    judged = [(verdict, _evidence(db, verdict)) for verdict in verdicts]
    stated, root = reader.decoded(basis, Basis), reader.decoded(outline, Outline)
    return StoredRun(stated, reader.decoded(policy, Policy), root, summary is not None, judged)


def _evidence(db: sqlite3.Connection, verdict: Verdict) -> ArrivalHashes | None:
    query = "SELECT evidence FROM arrivals WHERE input = ? AND hash = ? ORDER BY verdict DESC"
    row = verdict.diagnostics and db.execute(query, (verdict.input, verdict.diagnostics.input_hash)).fetchone()
    return reader.decoded(row[0], ArrivalHashes) if row else None
