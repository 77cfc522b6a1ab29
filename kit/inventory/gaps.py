"""Gaps: what the site was sent and cannot see into. While one is open, "not found" is no all-clear."""

from collections.abc import Iterator

from kit.errors.catalogue import Code
from kit.hashing import PREFIX, Hash, TraceId, trace_id
from kit.inventory.decisions import NOW, Decisions, Moment
from kit.model.decisions import DismissedGap, GapKind, Release, run_trace_id
from kit.model.verdict import Output
from kit.store.arrivals import StoredArrival
from kit.store.documents import Trait
from kit.store.tables import Tables

_OF_SIGNATURES = frozenset(code for code in Code if "E2001" <= code <= "E2007")
_TRAITS: dict[GapKind, Trait] = {"empty": "is_empty", "partial": "is_partial"}


class Gap(Output):
    kind: GapKind
    input: str
    """For an ingest that did not finish, the first file that it did not get to."""
    trace_id: TraceId
    dismiss: str
    """The command that closes it."""
    input_hash: Hash | None = None
    code: Code | None = None
    files: int = 1
    run: int | None = None
    """Of a file that has no hash."""

    @property
    def identity(self) -> DismissedGap:
        name = "" if self.kind == "unfinished" else self.input
        return DismissedGap(self.kind, name, self.trace_id, self.run, self.code)


def gap_of(kind: GapKind, arrival: StoredArrival) -> Gap:
    command, run = _command(arrival.trace_id), None if arrival.input_hash else arrival.run
    return Gap(kind, arrival.input, arrival.trace_id, command, arrival.input_hash or None, arrival.code, run=run)


def unchecked(name: str, input_hash: str) -> Gap:
    """Of an accepted SBOM in which finding nothing means little."""
    trace = trace_id(input_hash)
    return Gap("unchecked", name, trace, _command(trace), input_hash)


def open_gaps(db: Tables, decisions: Decisions, moment: Moment = NOW) -> list[Gap]:
    """By kind, then by name. An earlier moment leaves out ingests that did not finish."""
    found = [gap_of(kind, one) for kind, one in _candidates(db, moment) if not is_replaced(db, one, moment)]
    for run, files in db.unfinished.all().items() if moment == NOW else ():
        trace = run_trace_id(run)
        found.append(Gap("unfinished", files[0][0] if files else "", trace, _command(trace), files=len(files)))
    return [
        gap for identity, gap in {gap.identity: gap for gap in found}.items() if identity not in decisions.dismissed
    ]


def is_replaced(db: Tables, missing: StoredArrival, moment: Moment = NOW) -> bool:
    """By the same bytes under any name, or by a document that was first seen later under the same name."""
    if not missing.input_hash and db.runs.is_recheck(missing.run):  # What it failed to read stands as it did.
        return True

    def usable(arrivals: list[StoredArrival]) -> list[StoredArrival]:
        accepted = (one for one in db.arrivals.as_it_was(arrivals, moment.verdict) if one.status == "accepted")
        return [one for one in accepted if one.provenance.verified or missing.code not in _OF_SIGNATURES]

    def first_seen(arrival: StoredArrival) -> int:
        return min((twin.first_run for twin in db.arrivals.with_hash(arrival.input_hash)), default=arrival.first_run)

    if missing.status != "accepted" and usable(db.arrivals.with_hash(missing.input_hash)):
        return True
    namesakes = usable([*db.arrivals.under_name(missing.input), *db.arrivals.inside(missing.input)])
    later = [one for one in namesakes if one.input_hash != missing.input_hash and first_seen(one) > missing.first_run]
    if not later:
        return False
    if release := _release(db, missing):
        return any(_release(db, one) == release for one in later)
    return "/" in missing.input.replace("!/", "")  # Any supplier may call its file `sbom.json`.


def _candidates(db: Tables, moment: Moment) -> Iterator[tuple[GapKind, StoredArrival]]:
    changed = db.arrivals.as_it_was(db.arrivals.changed_since(moment.verdict), moment.verdict)
    for status in "rejected", "unread":
        unchanged = [one for one in db.arrivals.with_status(status) if one.verdict <= moment.verdict]
        arrivals = sorted([*unchanged, *(one for one in changed if one.status == status)], key=_order)
        yield from ((status, arrival) for arrival in arrivals)
    for kind, trait in _TRAITS.items():
        arrivals = db.arrivals.as_it_was(db.arrivals.of_documents(db.documents.having(trait)), moment.verdict)
        yield from ((kind, arrival) for arrival in arrivals if arrival.status == "accepted")


def _order(arrival: StoredArrival) -> tuple[str, int, int]:
    return arrival.input, arrival.run, arrival.id


def _release(db: Tables, arrival: StoredArrival) -> Release | None:
    summary = db.documents.summary(arrival.document)
    return summary.release if summary else db.documents.rejected_release(arrival.input_hash)


def _command(trace: str) -> str:
    return f'ingest-kit store dismiss {trace.removeprefix(PREFIX)[:12]} --reason "..."'
