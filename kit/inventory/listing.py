"""What the store holds, file by file. Runs inside `Store.read`."""

import sqlite3

from kit.hashing import Hash
from kit.inventory.answer import Subject
from kit.inventory.blind_spots import blind_spots
from kit.inventory.holdings import holdings
from kit.model.verdict import Failure, Output, Result, Verdict
from kit.store import reader


class Accepted(Output):
    input: str
    input_hash: Hash
    subject: Subject | None
    result: Result


class Refused(Output):
    input: str
    input_hash: Hash | None
    replaced: bool
    """The same bytes, or a later file of this name, were accepted."""
    error: Failure


SCHEMAS = {"list-output": (Accepted, Refused)}


def accepted(db: sqlite3.Connection) -> list[Accepted]:
    rows = db.execute("SELECT id, subject_name, subject_version FROM documents")
    subjects = {document: None if name is None else Subject(name, version) for document, name, version in rows}
    listed = []
    for holding in holdings(db, subjects):
        line = db.execute("SELECT line FROM verdicts WHERE id = ?", (holding.verdict,)).fetchone()
        if not (line and (result := reader.decoded(line[0], Verdict).result)):
            raise reader.damaged()
        listed.append(Accepted(holding.input, holding.input_hash, subjects[holding.document], result))
    return listed


def rejected(db: sqlite3.Connection) -> list[Refused]:
    missing = {file.input for file in blind_spots(db).rejected}
    verdicts = (arrival.verdict for arrival in reader.arrivals(db, "error_code IS NOT NULL"))
    return [
        Refused(v.input, v.error.diagnostics.input_hash, v.input not in missing, v.error) for v in verdicts if v.error
    ]
