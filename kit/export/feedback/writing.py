"""Chooses the files that suppliers hear about, and writes the folder of notes."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, shown_path
from kit.export import file_names
from kit.export.feedback import note
from kit.export.feedback.suppliers import Suppliers
from kit.export.identity import UniqueNames
from kit.export.new_folder import create, inside, new_folder, require_empty
from kit.inventory.products import Products
from kit.inventory.quality import missing_in
from kit.inventory.received import received
from kit.inventory.view import View
from kit.model.progress import Progress
from kit.model.skipping import is_withheld
from kit.model.verdict import Output
from kit.store.arrivals import StoredArrival
from kit.trust.authority import Authority


class Note(Output):
    file: str
    supplier: str
    """The signer as the trust root names it, or the folder. The note itself does not say it."""
    inputs: list[str]
    not_accepted: int
    with_remarks: int


class FeedbackSummary(Output):
    folder: str
    notes: int
    unchecked: int
    """Signed, malformed files whose signer is unknown, since neither the store nor a trust root gave any keys."""
    unfinished: bool
    """An ingest stopped before it had seen the whole delivery."""


class Feedback(NamedTuple):
    notes: list[Note]
    summary: FeedbackSummary


class NoteLine(Output):
    note: Note


class FeedbackSummaryLine(Output):
    summary: FeedbackSummary


SCHEMAS = {"feedback-output": (NoteLine, FeedbackSummaryLine)}


def write_notes(
    view: View, entry: int | None, authority: Authority | None, target: Path, progress: Progress
) -> Feedback:
    """A retired release or a dismissed gap stays in its note, since leaving it out would tell of the decision."""
    require_empty(target)
    delivery = view.read(partial(received, entry=entry))
    files = Products(view).of_arrivals(delivery.accepted)
    accepted = [file.arrival for file in files if entry is not None or not file.superseded_by]
    sboms = {file.arrival.id for file in files if file.summary.inventory}
    refused = [one for one in delivery.refused if not _is_kept_out(view, one)]
    arrivals = sorted([*accepted, *refused], key=lambda one: (one.input, one.id))
    if not arrivals:
        remedy = "`ingest-kit history` lists the runs."
        raise KitError(Code.NOT_FOUND, "There is no file to give feedback on.", remedy=remedy)
    senders = Suppliers(view, authority)
    suppliers, names, notes = senders.of(arrivals), UniqueNames(file_names.folded), []
    with new_folder(target) as folder, progress("Writing", len(suppliers)) as advance:
        for supplier in suppliers:
            sections = [_section(view, arrival, name, arrival.id in sboms) for arrival, name in supplier.files]
            file_name = names.take(file_names.plain(supplier.name)) + ".md"
            with create(inside(folder, file_name)) as file:
                file.write(note.render(sections))
            not_accepted = sum(not one.is_accepted for one in sections)
            with_remarks = sum(one.is_accepted and bool(one.lines) for one in sections)
            inputs = [arrival.input for arrival, _ in supplier.files]
            notes.append(Note(file_name, supplier.label, inputs, not_accepted, with_remarks))
            advance(1)
    unchecked = sum(map(senders.is_unchecked, refused))
    notes.sort(key=lambda one: one.file)
    return Feedback(notes, FeedbackSummary(shown_path(target), len(notes), unchecked, delivery.unfinished))


def _is_kept_out(view: View, arrival: StoredArrival) -> bool:
    skipped = None if arrival.code else view.read(lambda db: db.arrivals.verdict(arrival)).skipped
    return bool(skipped and is_withheld(skipped.reason))


def _section(view: View, arrival: StoredArrival, name: str, is_sbom: bool) -> note.Section:
    missing = missing_in(view.read(lambda db: db.documents.record(arrival.input_hash))) if is_sbom else []
    return note.section(name, arrival.trace_id, view.read(lambda db: db.arrivals.verdict(arrival)), missing)
