"""One or two stored documents, as `show`, `diff` and `export` need them."""

from typing import NamedTuple

from kit.hashing import Hash
from kit.inventory.answer import Subject
from kit.inventory.arrivals import accepted_as, best
from kit.inventory.diff import Caveat, Change, ChangeKind, diff
from kit.inventory.findings import Findings
from kit.inventory.state import Assessment
from kit.inventory.view import View
from kit.model.arrival import Arrival
from kit.model.record import Record
from kit.model.verdict import Output, Provenance
from kit.store.arrivals import StoredArrival
from kit.store.table import damaged, decoded
from kit.store.tables import Tables


class Document(NamedTuple):
    canonical: bytes
    """The record's bytes, whose hash is the `outputHash`."""
    arrivals: list[StoredArrival]
    """One for each name that it is accepted under."""

    @property
    def record(self) -> Record:
        return decoded(self.canonical, Record)

    @property
    def input_hash(self) -> str:
        return self.arrivals[0].input_hash


class Side(Output):
    input: str
    input_hash: Hash
    format: str
    subject: Subject | None
    provenance: Provenance


class DiffSummary(Output):
    before: Side
    after: Side
    differs: bool
    counts: dict[ChangeKind, int]
    caveats: list[Caveat]


class ChangeLine(Output):
    change: Change


class DiffSummaryLine(Output):
    summary: DiffSummary


SCHEMAS = {"diff-output": (ChangeLine, DiffSummaryLine)}


class Comparison(NamedTuple):
    changes: list[Change]
    summary: DiffSummary


def document(db: Tables, identifier: str) -> Document:
    arrivals = accepted_as(db, identifier)
    return Document(db.documents.record_bytes(arrivals[0].input_hash), arrivals)


def original(db: Tables, identifier: str) -> Arrival:
    """The bytes and side files of its best arrival."""
    if not (hashes := db.arrivals.hashes(best(accepted_as(db, identifier)))):
        raise damaged()
    return db.blobs.arrival(hashes)


class Assessed(NamedTuple):
    arrival: StoredArrival
    record: Record
    assessments: list[Assessment]
    """One for each of the record's findings."""


def assessed(view: View, arrival: StoredArrival, findings: Findings) -> Assessed:
    """A document under one of its names. What its pedigrees say shows in the states, and is no finding."""
    record = view.read(lambda db: db.documents.record(arrival.input_hash))
    file = next(file for file in view.files([arrival.document]) if file.arrival.input == arrival.input)
    found = [one for one in findings.of(file) if not one.finding.statement_only]
    findings.load_states(file, found)
    record.findings = [one.finding for one in found]
    return Assessed(arrival, record, [findings.assessment(file, one) for one in found])


def compare(before: Assessed, after: Assessed) -> Comparison:
    found = diff(before.record, after.record, states_before=before.assessments, states_after=after.assessments)
    summary = DiffSummary(_side(before), _side(after), bool(found.changes), found.counts(), found.caveats)
    return Comparison(found.changes, summary)


def _side(shown: Assessed) -> Side:
    arrival, record, _ = shown
    return Side(arrival.input, arrival.input_hash, record.format, Subject.of(record.subject), arrival.provenance)
