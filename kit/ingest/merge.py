"""`store merge`: what another store holds, in the order that it saw it, with its gaps and, if asked, its decisions."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict

from kit.errors.exception import KitError, Stage
from kit.ingest.batch import start_run
from kit.ingest.rules import Rules
from kit.ingest.stored import readable, sources_of
from kit.model.feeds import Feed
from kit.model.history import HistoryEntry
from kit.model.skipping import from_another_store
from kit.model.verdict import Output, Summary, Verdict
from kit.sources.source import KnownOutcome, SkippedFile, Source, Unread
from kit.store.arrivals import StoredArrival
from kit.store.database import Store
from kit.store.pending import PendingVerdict
from kit.store.tables import Tables
from kit.store.unfinished import File
from kit.text import counted

_Identity = tuple[str, str]
"""A file's input hash and nothing or, if it has none, nothing and its name."""


class Carried(Struct):
    decisions_carried: int
    decisions_left: int
    """Neither brought now nor here already."""
    removals_left: int
    """How many of those are removals."""
    unfinished_ingests: int
    feeds_left: int
    """Those that this store lacks, or holds with an earlier date."""
    decisions_unreadable: bool

    def stated(self) -> dict[str, Any]:
        return {name: number for name, number in asdict(self).items() if number}

    def notices(self) -> Iterator[str]:
        if self.decisions_carried:
            yield f"Took over {counted(self.decisions_carried, 'decision')}."
        if self.decisions_left:
            yield f"Left behind: {counted(self.decisions_left, 'decision')}. `--decisions` brings those that can move."
        if self.decisions_unreadable:
            yield "The other store's history is damaged, so its decisions cannot be counted. None was taken over."
        if self.feeds_left:
            yield f"Left behind: {counted(self.feeds_left, 'feed')}. Add each here with `ingest-kit feed add`."
        if self.removals_left:
            yield f"A merge erases nothing: {counted(self.removals_left, 'removal')} there had no effect here."
        if self.unfinished_ingests:
            yield f"Ingests that did not finish there, and are gaps here too: {self.unfinished_ingests:,}"


class MergeSummary(Summary, kw_only=True):
    decisions_carried: int | UnsetType = UNSET
    decisions_left: int | UnsetType = UNSET
    removals_left: int | UnsetType = UNSET
    unfinished_ingests: int | UnsetType = UNSET
    feeds_left: int | UnsetType = UNSET
    decisions_unreadable: bool | UnsetType = UNSET


class MergeSummaryLine(Output):
    summary: MergeSummary


SCHEMAS = {"store-merge-output": (Verdict, MergeSummaryLine)}


class Merge:
    """Reads the other store once. `begin`, a run over `sources` with `keep_order`, and `finish` write to this one."""

    def __init__(self, other: Store, with_decisions: bool) -> None:
        self._with_decisions = with_decisions
        self._arrivals = other.read(lambda db: db.arrivals.all())
        kept = other.read(lambda db: readable(db, self._arrivals))
        unread = other.read(lambda db: list(_unread(db, self._arrivals, {hashes.hash for hashes in kept})))
        self.sources: list[Source] = sorted([*sources_of(other, kept), *unread], key=lambda source: source.input)
        self._serials = other.read(lambda db: dict(_serials(db, self._arrivals)))
        self._unfinished = other.read(lambda db: db.unfinished.all())
        self._postdated = {(one.input, one.input_hash) for one in self._arrivals if one.is_postdated}
        self._first_runs: dict[_Identity, int] = {}
        self._feeds: list[Feed] = []
        with suppress(KitError):
            self._feeds = other.read(lambda db: db.feeds.all())
        self._decided: list[HistoryEntry] | None = None
        try:
            self._decided = other.read(lambda db: db.history.all_decided())
        except KitError:  # A merge is also how the documents are saved from a store whose history is damaged.
            if with_decisions:
                raise

    def begin(self, db: Tables, rules: Rules) -> None:
        """Order is that of runs, so each run there that first saw something new gets an empty one here."""
        there, here = _first_seen(self._arrivals), _first_seen(db.arrivals.all())
        db.runs.finish(model := start_run(db, rules, "merge"), Summary())
        runs = {run: db.runs.repeat(model, "merge") for run in sorted({there[new] for new in there.keys() - here})}
        self._first_runs = {new: runs[there[new]] for new in there.keys() - here}
        rivals: defaultdict[tuple[str, str], set[_Identity]] = defaultdict(set)
        for arrival in self._arrivals:
            rivals["input", arrival.input].add(_identity(arrival))
            if serial := self._serials.get(arrival.input_hash):
                rivals["serial", serial].add(_identity(arrival))
        # An old document must not seem newer than its correction because only the correction was here before.
        for group in rivals.values():
            known = [(there[one], here[one]) for one in group if one in here]
            for new in group - here.keys():
                ceilings = (ours - (theirs > there[new]) for theirs, ours in known if theirs >= there[new])
                self._first_runs[new] = min([self._first_runs[new], *ceilings])
        self._carry_unfinished(db)

    def keep_order(self, db: Tables, run: int, verdicts: list[PendingVerdict]) -> None:
        for pending in verdicts:
            name, facts, skipped = pending.verdict.input, pending.verdict.diagnostics, pending.verdict.skipped
            input_hash = (facts.input_hash if facts else skipped and skipped.input_hash) or ""
            first_run = self._first_runs.get((input_hash, "" if input_hash else name), run)
            db.arrivals.backdate(pending, run, first_run, (name, input_hash) in self._postdated)

    def finish(self, db: Tables) -> Carried:
        runs = self._carry_unfinished(db)  # Again, since any finished run closes one whose files are not known.
        here = {entry.origin or entry.hash: entry.number for entry in db.history.decided()}
        entries, carried, left = dict[int, int](), 0, list[HistoryEntry]()
        for entry in self._decided or ():
            origin = entry.origin or entry.hash
            if origin in here:
                entries[entry.number] = here[origin]
            elif self._with_decisions and entry.decision and (decision := entry.decision.carried(entries, runs)):
                entries[entry.number], carried = db.history.decide(decision, entry.as_of, origin).number, carried + 1
            else:
                left.append(entry)
        removals, dates = sum(entry.kind == "remove" for entry in left), {one.name: one.date for one in db.feeds.all()}
        feeds = sum(one.name not in dates or (dates[one.name] or "") < (one.date or "") for one in self._feeds)
        return Carried(carried, len(left), removals, len(runs), feeds, self._decided is None)

    def _carry_unfinished(self, db: Tables) -> dict[int, int]:
        """Gives the run here for each run there."""
        runs = {}
        for run, files in self._unfinished.items():
            waiting = [file for file in files if not _was_ingested(db, file)]
            if waiting or not files:
                same = (ours for ours, listed in db.unfinished.all().items() if listed in (waiting, files))
                runs[run] = next(same, 0)
                if not runs[run]:
                    runs[run] = db.runs.repeat(db.runs.latest() or 0, "merge")
                    db.unfinished.begin(runs[run], waiting)
        return runs


def _was_ingested(db: Tables, file: File) -> bool:
    name, size = file
    return any(one.input_hash and db.blobs.size(one.input_hash) == size for one in db.arrivals.under_name(name))


def _identity(arrival: StoredArrival) -> _Identity:
    return arrival.input_hash, "" if arrival.input_hash else arrival.input


def _first_seen(arrivals: list[StoredArrival]) -> dict[_Identity, int]:
    """A file without a hash may have been another each time, so its last run counts."""
    by_name = {_identity(one): one.run for one in sorted(arrivals, key=lambda one: one.run) if not one.input_hash}
    newest_first = sorted(arrivals, key=lambda one: -one.first_run)
    return by_name | {_identity(one): one.first_run for one in newest_first if one.input_hash}


def _serials(db: Tables, arrivals: list[StoredArrival]) -> Iterator[tuple[str, str | None]]:
    for arrival in arrivals:
        with suppress(KitError):
            if summary := db.documents.summary(arrival.document):
                yield arrival.input_hash, summary.serial


def _unread(db: Tables, arrivals: list[StoredArrival], held: set[str]) -> Iterator[Source]:
    """What the other store could not read stays a gap. Bytes that it holds after all are judged instead."""
    for arrival in sorted(arrivals, key=lambda arrival: arrival.run):
        if arrival.input_hash in held or (not arrival.input_hash and db.runs.is_recheck(arrival.run)):
            continue
        verdict = db.arrivals.verdict(arrival)
        if error := verdict.error:
            cause = KitError(error.code, error.message, remedy=error.remedy, stage=Stage.READ, **error.details)
            yield KnownOutcome(Unread(verdict.input, cause))
        elif skipped := verdict.skipped:
            yield KnownOutcome(SkippedFile(verdict.input, from_another_store(skipped.reason), skipped.input_hash))
