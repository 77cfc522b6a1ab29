"""The record of files: each one's verdict, and what the verdicts rest on. It is what an officer signs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

from kit.errors.catalogue import WARNINGS, Code
from kit.errors.exception import KitError
from kit.inventory.deliveries import RunChanges, changes_of
from kit.inventory.view import View
from kit.model.history import HistoryEntry
from kit.model.verdict import Basis, Summary, Verdict
from kit.store.tables import Tables
from kit.text import counted

T = TypeVar("T")
_JUDGED = "accepted", "rejected"
_VERDICTS_PER_READ = 2000


class Cause(NamedTuple):
    code: Code
    message: str
    remedy: str


class SigningKey(NamedTuple):
    name: str
    identity: str
    key_id: str
    scheme: str
    scope: str


@dataclass
class FileRecord:
    verdicts: list[Verdict]
    """In the order of the files' names."""
    entry: HistoryEntry | None
    """A delivery's own, or else the history's latest."""
    changes: RunChanges | None = None
    """Only of a delivery."""
    removed: int = 0
    """How many of a delivery's verdicts `store remove` has erased since."""

    def __post_init__(self) -> None:
        self.summary = Summary()
        self.rejections: defaultdict[Cause, list[Verdict]] = defaultdict(list)
        self.warnings: defaultdict[Cause, list[Verdict]] = defaultdict(list)
        self.signers: Counter[SigningKey] = Counter()
        self.bases: Counter[Basis] = Counter()
        self.verified = 0
        for verdict in self.verdicts:
            self._count(verdict)

    @property
    def accepted(self) -> int:
        return self.summary.accepted + self.summary.accepted_with_warnings

    @property
    def headline(self) -> str:
        judged = self.accepted + self.summary.rejected
        if self.removed:
            rest = f"{self.accepted:,} accepted, {self.summary.rejected:,} rejected"
            return f"{counted(self.removed, 'file')} removed since. Of the rest, {rest}"
        if self.summary.rejected:
            return f"{self.summary.rejected:,} of {counted(judged, 'file')} rejected"
        return f"{counted(judged, 'file')} accepted, none rejected" if judged else "No documents have been judged"

    def _count(self, verdict: Verdict) -> None:
        self.summary.count(verdict)
        if verdict.diagnostics:
            self.bases[verdict.diagnostics.basis] += 1
        if error := verdict.error:
            self.rejections[Cause(error.code, error.message, error.remedy)].append(verdict)
        if result := verdict.result:
            for code in (warning.code for warning in result.warnings):
                self.warnings[Cause(code, WARNINGS[code].message, WARNINGS[code].remedy)].append(verdict)
            provenance = result.output.provenance
            self.verified += provenance.verified
            self.signers.update(
                {SigningKey(s.name, s.identity or "", s.key_id, s.scheme, s.scope or "") for s in provenance.signers}
            )


def of_delivery(view: View, number: int) -> FileRecord:
    """The verdicts as that run gave them, whatever became of the files since."""
    entry = view.read(lambda db: db.history.entry(number))
    run = view.read(lambda db: db.history.recorded_run(entry))
    if not (run and (basis := entry.basis)):
        remedy = "Give the number of a run, such as an ingest. `ingest-kit history` lists them."
        raise KitError(Code.USAGE_INVALID, "This entry of the history is no run.", remedy=remedy, kind=entry.kind)
    given = {*run.repeated, *(number for number, _, _ in run.verdicts)}
    kept = sorted(given - view.read(lambda db: db.history.removals().erased_verdicts))
    verdicts = _read(view, kept, lambda db, number: db.arrivals.verdict_numbered(number).under(basis))
    verdicts.sort(key=lambda verdict: verdict.input)
    return FileRecord(verdicts, entry, changes_of(view, entry), len(given) - len(kept))


def of_site(view: View, only: Container[int] | None) -> FileRecord:
    """The latest verdicts, of all arrivals or `only` those with these ids. No name is both judged and skipped."""
    arrivals = [one for one in view.read(lambda db: db.arrivals.all()) if only is None or one.id in only]
    judged = {arrival.input for arrival in arrivals if arrival.status in _JUDGED}
    shown = (arrival for arrival in arrivals if arrival.status in _JUDGED or arrival.input not in judged)
    latest = view.read(lambda db: db.history.entry(number) if (number := db.history.latest()) else None)
    return FileRecord(_read(view, shown, lambda db, arrival: db.arrivals.verdict(arrival)), latest)


def _read(view: View, keys: Iterable[T], verdict: Callable[[Tables, T], Verdict]) -> list[Verdict]:
    """In short reads, so that an ingest never waits long."""

    def verdicts(some: list[T], db: Tables) -> list[Verdict]:
        return [verdict(db, key) for key in some]

    stream, found = iter(keys), []
    while some := list(islice(stream, _VERDICTS_PER_READ)):
        found += view.read(partial(verdicts, some))
    return found
