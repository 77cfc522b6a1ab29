"""Writes runs, and the judgements made in them. Each function runs inside `Store.write`."""

import sqlite3
from collections.abc import Iterable

from kit import jsonio
from kit.hashing import b3
from kit.judgement import Judgement, Normalized
from kit.policy import Policy
from kit.store import index
from kit.verdict import Basis, Produced, Summary


def begin_run(db: sqlite3.Connection, basis: Basis, policy: Policy) -> int:
    values = jsonio.encode(basis), jsonio.encode(policy)
    return db.execute("INSERT INTO runs (basis, policy) VALUES (?, ?)", values).lastrowid or 0


def finish_run(db: sqlite3.Connection, run: int, summary: Summary) -> None:
    db.execute("UPDATE runs SET summary = ? WHERE id = ?", (jsonio.encode(summary), run))


def save(db: sqlite3.Connection, run: int, judgements: Iterable[Judgement]) -> None:
    for judgement in judgements:
        verdict, evidence = judgement.verdict, judgement.evidence
        line = db.execute("INSERT INTO verdicts (run, line) VALUES (?, ?)", (run, jsonio.encode(verdict))).lastrowid
        if not verdict.diagnostics:
            continue
        for blob in judgement.blobs:
            if blob.packed is not None:
                db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", (blob.hash, blob.size, blob.packed))
        if evidence and verdict.result and judgement.normalized:
            _save_document(db, evidence.hash, verdict.result.output, judgement.normalized)
        described = jsonio.encode(evidence) if evidence else None
        db.execute(
            """INSERT INTO arrivals (input, evidence_hash, hash, trace_id, evidence, verdict, error_code, provenance)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (input, evidence_hash) DO UPDATE
            SET verdict = excluded.verdict, error_code = excluded.error_code, provenance = excluded.provenance""",
            (
                verdict.input,
                b3(described or b""),
                verdict.diagnostics.input_hash,
                verdict.diagnostics.trace_id,
                described,
                line,
                verdict.error.code if verdict.error else None,
                jsonio.encode(verdict.result.output.provenance) if verdict.result else None,
            ),
        )


def _save_document(db: sqlite3.Connection, input_hash: str, output: Produced, normalized: Normalized) -> None:
    if row := db.execute("SELECT id, output_hash FROM documents WHERE hash = ?", (input_hash,)).fetchone():
        if row[1] == output.output_hash:
            reading = normalized.reader, normalized.digest, row[0]
            db.execute("UPDATE documents SET reader = ?, digest = ? WHERE id = ?", reading)
            return
        db.execute("DELETE FROM records WHERE document = ?", row[:1])  # Another kit mapped it differently.
        db.execute("DELETE FROM documents WHERE id = ?", row[:1])
    document_id = db.execute(
        "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            input_hash,
            output.output_hash,
            output.format,
            normalized.subject_name,
            normalized.subject_version,
            output.component_count,
            output.vulnerability_count,
            output.inventory,
            normalized.reader,
            normalized.digest,
        ),
    ).lastrowid
    db.execute("INSERT INTO records VALUES (?, ?)", (document_id, normalized.packed))
    index.add(db, document_id or 0, normalized.terms)
