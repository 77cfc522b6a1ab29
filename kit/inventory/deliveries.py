"""What a run changed: the inventory just before its entry in the history, against the inventory just after."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Literal

from msgspec import field

from kit.hashing import Hash
from kit.inventory.decisions import Moment
from kit.inventory.diff import Change, ChangeKind, diff
from kit.inventory.documents import assessed, compare
from kit.inventory.findings import Findings
from kit.inventory.gaps import Gap, open_gaps
from kit.inventory.products import ProductFile, Products, is_newer, newest_first
from kit.inventory.view import View
from kit.model.history import HistoryEntry
from kit.model.record import Record
from kit.model.verdict import Output
from kit.store.arrivals import StoredArrival
from kit.store.tables import Tables

Novelty = Literal["new_product", "new_release", "correction", "further_document", "withdrawn"]


class ComparedWith(Output):
    input: str
    input_hash: Hash
    version: str | None


class ProductChange(Output):
    """A document that came into the answers, or that a new verdict took out of them (`withdrawn`)."""

    kind: Novelty
    product: str
    version: str | None
    input: str
    input_hash: Hash
    signers: list[str]
    components: int
    compared_with: ComparedWith | None = None
    """The document that a correction supersedes, or the release before a new one."""
    counts: dict[ChangeKind, int] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)


class RunChanges(Output):
    products: list[ProductChange]
    gaps_opened: list[Gap]
    gaps_closed: list[Gap]


class EntryLine(Output):
    entry: HistoryEntry
    changes: RunChanges | None = None
    """From `history N`, for a run."""


SCHEMAS = {"history-output": EntryLine}


def changes_of(view: View, entry: HistoryEntry, most_compared: int | None = None) -> RunChanges | None:
    """Comparing records is the slow part, so it is left out where there are more than `most_compared` pairs."""
    if not (run := view.read(lambda db: db.history.recorded_run(entry))):
        return None
    verdicts = [number for number, _, _ in run.verdicts]
    moments = Moment(verdicts[0] - 1, entry.number), Moment(verdicts[-1], entry.number)
    before, after = (Products(view, moment) for moment in moments)
    arrivals = view.read(lambda db: db.arrivals.with_verdicts(verdicts))
    was, now = (
        {
            _name(file): file
            for file in products.of_arrivals(view.read(partial(_as_it_was, arrivals, moment)))
            if not file.is_advisory
        }
        for products, moment in zip((before, after), moments, strict=True)
    )
    before.load(file.release.product for file in now.values())
    found = [*_arrived(list(now.values()), before, after)]
    found += [
        _change("withdrawn", file)
        for name, file in was.items()
        if name not in map(_name, after.files(file.release.product))
    ]
    pairs = [change for change in found if change.compared_with]
    findings = Findings(view)
    for change in pairs if most_compared is None or len(pairs) <= most_compared else ():
        _compare(view, findings, change)
    old, new = (
        {gap.identity: gap for gap in view.read(partial(open_gaps, decisions=after.decisions, moment=moment))}
        for moment in moments
    )
    return RunChanges(
        sorted(found, key=lambda change: (change.product, change.input)),
        [gap for identity, gap in new.items() if identity not in old],
        [gap for identity, gap in old.items() if identity not in new],
    )


def _as_it_was(arrivals: list[StoredArrival], moment: Moment, db: Tables) -> list[StoredArrival]:
    return db.arrivals.as_it_was(arrivals, moment.verdict)


def _name(file: ProductFile) -> tuple[str, str]:
    return file.arrival.input, file.arrival.input_hash


def _arrived(files: list[ProductFile], before: Products, after: Products) -> Iterator[ProductChange]:
    arrived = set(files)
    for product in dict.fromkeys(file.release.product for file in files):
        earlier = newest_first(before.files(product))
        known, versions = set(map(_name, earlier)), {file.release.version for file in earlier}
        still_current = {_name(file) for file in earlier if not file.superseded_by}
        corrected = {old.superseded_by: old for old in after.files(product) if _name(old) in still_current}
        # Oldest first, so that each of several new releases is compared with the one before it.
        standing = {
            file.kind: [old for old in earlier if old.kind == file.kind and not old.superseded_by] for file in earlier
        }
        for file in reversed(
            newest_first([one for one in after.files(product) if one in arrived and _name(one) not in known])
        ):
            peers = standing.setdefault(file.kind, [])
            if file in corrected:
                yield _change("correction", file, corrected[file])
            elif file.release.version in versions or file.kind == "vex":
                yield _change("further_document", file)
            else:
                older = (
                    old for old in peers if not is_newer(file.ecosystem, old.release.version, file.release.version)
                )
                yield _change("new_release" if versions else "new_product", file, next(older, None))
            if file.kind != "vex":
                versions.add(file.release.version)
                if not peers or not is_newer(file.ecosystem, peers[0].release.version, file.release.version):
                    peers.insert(0, file)


def _change(kind: Novelty, file: ProductFile, compared: ProductFile | None = None) -> ProductChange:
    signers = [signer.name for signer in file.arrival.provenance.signers]
    other = ComparedWith(*_name(compared), compared.release.version) if compared else None
    return ProductChange(
        kind, file.release.product, file.release.version, *_name(file), signers, file.summary.component_count, other
    )


def _compare(view: View, findings: Findings, change: ProductChange) -> None:
    assert change.compared_with
    sides = change.compared_with, change
    arrivals = [view.read(partial(_accepted, side.input, side.input_hash)) for side in sides]
    if arrivals[0] and arrivals[1]:
        change.changes = compare(assessed(view, arrivals[0], findings), assessed(view, arrivals[1], findings)).changes
    else:  # One has left the answers since, so only what the two state themselves is compared.
        change.changes = diff(*(view.read(partial(_record, side.input_hash)) for side in sides)).changes
    change.counts = dict(Counter(one.kind for one in change.changes))


def _accepted(name: str, input_hash: str, db: Tables) -> StoredArrival | None:
    return next(
        (one for one in db.arrivals.with_hash(input_hash) if (one.input, one.status) == (name, "accepted")), None
    )


def _record(input_hash: str, db: Tables) -> Record:
    return db.documents.kept_record(input_hash)
