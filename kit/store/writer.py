"""Writes runs, and the judgements made in them. Each function runs inside `Store.write`."""

import sqlite3
from collections.abc import Iterable
from zlib import crc32

from kit.hashing import b3
from kit.model.policy import Policy
from kit.model.verdict import Basis, Summary, Verdict
from kit.parsing import jsonio
from kit.store import index
from kit.store.pending import Headline, Known, Normalized, PendingVerdict


def begin_run(db: sqlite3.Connection, basis: Basis, policy: Policy, root_outline: bytes) -> int:
    values = jsonio.encode(basis), jsonio.encode(policy), root_outline
    return db.execute("INSERT INTO runs (basis, policy, root_outline) VALUES (?, ?, ?)", values).lastrowid or 0


def finish_run(db: sqlite3.Connection, run: int, summary: Summary) -> None:
    db.execute("UPDATE runs SET summary = ? WHERE id = ?", (jsonio.encode(summary), run))


def save(db: sqlite3.Connection, run: int, judgements: Iterable[PendingVerdict]) -> int:
    """Give the id of the last verdict, for `holds_verdict`."""
    verdict_id = 0
    written: set[str] = set()  # Many judgements may share one large carrier.
    for judgement in judgements:
        verdict, evidence = judgement.verdict, judgement.evidence
        line = jsonio.encode(verdict)
        verdict_id = db.execute("INSERT INTO verdicts VALUES (NULL, ?, ?, ?)", (run, crc32(line), line)).lastrowid or 0
        for blob in judgement.blobs:
            if blob.packed is not None and blob.hash not in written:
                written.add(blob.hash)
                db.execute(
                    """INSERT INTO blobs VALUES (?, ?, ?) ON CONFLICT (hash)
                    DO UPDATE SET size = excluded.size, packed = excluded.packed WHERE size < 0""",
                    (blob.hash, blob.size, blob.packed),
                )
        if evidence and judgement.normalized:
            save_document(db, evidence.hash, judgement.normalized)
        if verdict.diagnostics:
            described = jsonio.encode(evidence) if evidence else None
            db.execute(
                f"""INSERT INTO arrivals (evidence_hash, evidence, verdict, {ARRIVAL_COLUMNS})
                VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (input, evidence_hash) DO UPDATE
                SET verdict = excluded.verdict, error_code = excluded.error_code, provenance = excluded.provenance""",
                (b3(described or b""), described, verdict_id, *arrival_columns(verdict)),
            )
    return verdict_id


def holds_verdict(run: int, db: sqlite3.Connection, verdict_id: int) -> bool:
    return db.execute("SELECT 1 FROM verdicts WHERE id = ? AND run = ?", (verdict_id, run)).fetchone() is not None


ARRIVAL_COLUMNS = "input, hash, trace_id, error_code, provenance"


def arrival_columns(verdict: Verdict) -> tuple[object, ...]:
    """What an arrival's row repeats of its verdict, so that questions need not decode it."""
    assert verdict.diagnostics
    return (
        verdict.input,
        verdict.diagnostics.input_hash,
        verdict.diagnostics.trace_id,
        verdict.error.code if verdict.error else None,
        jsonio.encode(verdict.result.output.provenance) if verdict.result else None,
    )


HEADLINE_COLUMNS = ", ".join(Headline._fields)


def save_document(db: sqlite3.Connection, input_hash: str, normalized: Normalized) -> None:
    reading = normalized.reader, normalized.digest, crc32(normalized.digest)
    if row := db.execute("SELECT id, output_hash FROM documents WHERE hash = ?", (input_hash,)).fetchone():
        if row[1] == normalized.headline.output_hash:
            db.execute("UPDATE documents SET reader = ?, digest = ?, digest_crc = ? WHERE id = ?", (*reading, row[0]))
            return
        drop_document(db, row[0])  # Another kit mapped it differently.
    document_id = db.execute(
        f"""INSERT INTO documents (hash, reader, digest, digest_crc, {HEADLINE_COLUMNS})
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (input_hash, *reading, *normalized.headline),
    ).lastrowid
    db.execute("INSERT INTO records VALUES (?, ?)", (document_id, normalized.packed))
    index.add(db, document_id or 0, normalized.terms)


def drop_document(db: sqlite3.Connection, document_id: int) -> None:
    db.execute("DELETE FROM records WHERE document = ?", (document_id,))
    db.execute("DELETE FROM documents WHERE id = ?", (document_id,))


def known(db: sqlite3.Connection, inputs: Iterable[str]) -> dict[str, Known]:
    """The document that last arrived under each of these names, unless it is found to be damaged."""
    query = """SELECT hash, reader, digest, digest_crc FROM arrivals JOIN documents USING (hash) JOIN blobs USING (hash)
        WHERE input = ? AND size >= 0 ORDER BY verdict DESC LIMIT 1"""
    rows = ((name, db.execute(query, (name,)).fetchone()) for name in inputs)
    return {name: Known(*row[:3]) for name, row in rows if row and crc32(row[2]) == row[3]}
