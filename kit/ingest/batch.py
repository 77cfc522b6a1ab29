"""A run over many sources: judged in parallel, stored in batches, and reported in order once durable."""

import heapq
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from copy import copy
from functools import partial
from itertools import count
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, classify, release
from kit.ingest import pipeline
from kit.ingest.admission import admit_root
from kit.ingest.rules import Rules
from kit.ingest.stored import StoredSource
from kit.ingest.withholding import Carriers, withhold
from kit.model.arrival import Arrival
from kit.model.history import RunKind
from kit.model.progress import Advance
from kit.model.verdict import Skipped, Summary, Verdict
from kit.parsing import jsonio
from kit.parsing.limits import MIB
from kit.sources import lines
from kit.sources.reader import Reader
from kit.sources.source import Found, SkippedFile, Source
from kit.store.database import Store
from kit.store.pending import Known, Pack, PendingVerdict, packing_once
from kit.store.tables import Tables
from kit.trust.root import outline
from kit.trust.validity import require_date_for_freshness

_FILE_COST = 8192
"""What handling any file costs, as bytes of input."""
_TASK_BYTES = 2 * MIB
_COMMIT_BYTES = 64 * MIB
_PARALLEL_FROM_BYTES = 4 * MIB
_APART_FROM_BYTES = 16 * MIB
"""A file this large is read by a worker even with one job, since the host may kill the process for its memory."""
_LISTED_PER_SOURCE = 1000
"""An archive's verdicts are held together. Past this many full lists of faults, each names only its first."""
_BYTES_IN_WORK = 256 * MIB
"""Bounds memory: larger documents are read one at a time."""


class _Task(NamedTuple):
    sources: list[Source]
    known: dict[str, Known]


class RunRequest(NamedTuple):
    kind: RunKind = "ingest"
    label: str | None = None
    on_entry: Callable[[int], None] = lambda number: None
    """Hears the run's number in the history, unless it changed nothing."""
    on_save: Callable[[Tables, int, list[PendingVerdict]], None] = lambda db, run, verdicts: None
    """Runs in the transaction that has just saved these verdicts."""


def start_run(db: Tables, rules: Rules, kind: RunKind = "ingest", label: str | None = None) -> int:
    """Admit the trust root to the store, and open a run to save verdicts under."""
    root, policy = rules.authority.root, rules.authority.policy
    admit_root(db, root)
    db.history.chain_unfinished()
    return db.runs.begin(rules.basis, jsonio.encode(policy), jsonio.encode(outline(root)), kind, label)


class _Saved(NamedTuple):
    verdicts: list[PendingVerdict]
    summary: Summary
    given: list[int]
    entry: int | None


class _Writer:
    """Makes a run's verdicts durable, a batch at a time."""

    def __init__(self, store: Store, rules: Rules, sources: Sequence[Source], request: RunRequest) -> None:
        self._store, self._request, self._given = store, request, list[int]()
        self._root, self._carriers, self._summary = rules.authority.root, Carriers(rules.authority.policy), Summary()
        # What a recheck does not get to is still in the answers.
        self._files = [] if request.kind == "recheck" else [(source.input, source.size) for source in sources]

        def begin(db: Tables) -> int:
            run = start_run(db, rules, request.kind, request.label)
            if self._files:
                db.unfinished.begin(run, self._files)
            return run

        self._run = store.write(begin)

    def save(self, judged: list[PendingVerdict], sources_done: int, finished: bool) -> list[PendingVerdict]:
        """All or none. Gives the verdicts as they were saved: what was removed is skipped."""

        def write(db: Tables) -> _Saved:
            admit_root(db, self._root)  # Another run may have applied a newer one's revocations since.
            verdicts, summary = withhold(db, judged, self._carriers), copy(self._summary)
            for pending in verdicts:
                summary.count(pending.verdict)
            given = [*self._given, *db.save(self._run, verdicts)]
            self._request.on_save(db, self._run, verdicts)
            db.unfinished.advance(self._run, sources_done)
            if finished and self._files:
                db.unfinished.finish(self._run, self._files)
            return _Saved(verdicts, summary, given, db.finish_run(self._run, summary, given) if finished else None)

        saved = self._store.write(write, landed=lambda db, _: db.holds(self._run, judged))
        self._summary, self._given = saved.summary, saved.given
        if saved.entry:
            self._request.on_entry(saved.entry)
        return saved.verdicts


def judge_found(found: Found, rules: Rules, pack: Pack, known: Known | None = None) -> PendingVerdict:
    if isinstance(found, Arrival):
        return pipeline.judge(found, rules, known, pack)
    if isinstance(found, SkippedFile):
        return PendingVerdict(Verdict(found.input, skipped=Skipped(found.reason, found.input_hash)))
    return pipeline.unread(found.input, found.error, rules)


def run(
    sources: Sequence[Source],
    rules: Rules,
    store: Store | None,
    jobs: int,
    on_progress: Advance = lambda sources_done: None,
    request: RunRequest | None = None,
) -> Generator[PendingVerdict, None, None]:
    """Judge sources that are sorted by name. Without a store it is a dry run."""
    require_date_for_freshness(rules.authority)
    writer = _Writer(store, rules, sources, request or RunRequest()) if store and sources else None
    sequence = count()
    unsaved: list[PendingVerdict] = []
    unreported: list[tuple[str, int, PendingVerdict]] = []
    done, unsaved_bytes, remaining = 0, 0, sum(map(_cost, sources))
    with closing(_judged(sources, rules, store, jobs)) as results:
        for sources_done, verdicts in results:
            unsaved += verdicts
            unsaved_bytes += (cost := sum(map(_cost, sources[done : done + sources_done])))
            done += sources_done
            on_progress(sources_done)
            finished = done == len(sources)
            # Commits shrink towards the end, since no worker has anything to do during the last.
            remaining -= cost
            if unsaved_bytes < min(_COMMIT_BYTES, max(remaining, _COMMIT_BYTES // 32)) and not finished:
                continue
            for pending in writer.save(unsaved, done, finished) if writer else unsaved:
                heapq.heappush(unreported, (pending.verdict.input, next(sequence), pending))
            unsaved, unsaved_bytes = [], 0
            # An archive's members may sort after the next source, so they wait their turn.
            while unreported and (finished or unreported[0][0] <= sources[done].input):
                yield heapq.heappop(unreported)[2]


def _cost(source: Source) -> int:
    return source.size + _FILE_COST


def _judged(
    sources: Sequence[Source], rules: Rules, store: Store | None, jobs: int
) -> Generator[tuple[int, list[PendingVerdict]], None, None]:
    tasks = (_task(group, store) for group in _groups(sources))
    jobs = min(jobs, len(sources))
    endangers_others = len(sources) > 1 and max(map(_cost, sources)) >= _APART_FROM_BYTES
    if endangers_others or (jobs > 1 and sum(map(_cost, sources)) >= _PARALLEL_FROM_BYTES):
        yield from _in_workers(rules, tasks, max(jobs, 1))
    else:
        judge = _Judge(rules)
        with closing(judge.reader):
            yield from map(judge, tasks)


def _groups(sources: Sequence[Source]) -> Iterator[list[Source]]:
    group: list[Source] = []
    weight = 0
    for source in sources:
        if group and weight + _cost(source) > _TASK_BYTES:
            yield group
            group, weight = [], 0
        group.append(source)
        weight += _cost(source)
    yield group


def _task(sources: list[Source], store: Store | None) -> _Task:
    names = [
        name for source in sources for name in (source.inputs if isinstance(source, StoredSource) else [source.input])
    ]
    return _Task(sources, store.read(lambda db: db.documents.known(names)) if store else {})


class _Judge:
    """Does a run's tasks in one process, and holds what they share. Each worker starts with an empty one."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self.reader, self._pack = rules, Reader(rules.authority.policy), packing_once()
        self.reader.splits_late = True

    def __reduce__(self) -> tuple[type["_Judge"], tuple[Rules]]:
        return _Judge, (self._rules,)

    def __call__(self, task: _Task) -> tuple[int, list[PendingVerdict]]:
        return len(task.sources), [one for source in task.sources for one in self._verdicts(source, task.known)]

    def _verdicts(self, source: Source, known: dict[str, Known]) -> list[PendingVerdict]:
        verdicts, faults = [], 0
        try:
            for pending in self._judged(source, known):
                if failure := pending.verdict.error:
                    faults += len(failure.errors)
                    if faults > _LISTED_PER_SOURCE * self.reader.limits.max_faults and failure.errors[1:]:
                        del failure.errors[1:]
                        failure.details["faultsTruncated"] = True
                verdicts.append(pending)
        except Exception as error:  # A fault of ours costs one file, never the batch.
            release(error)
            verdicts.append(pipeline.unread(source.input, classify(error), self._rules))
        return verdicts

    def _judged(self, source: Source, known: dict[str, Known]) -> Iterator[PendingVerdict]:
        def judge(found: Found) -> PendingVerdict:
            return judge_found(found, self._rules, self._pack, known.get(found.input))

        for found in source.read(self.reader):
            pending = judge(found)
            is_rejected_file = pending.verdict.error and not isinstance(source, StoredSource)
            parts = lines.split_late(found, self.reader.limits) if is_rejected_file else []
            yield from map(judge, parts) if parts else [pending]


def _in_workers(rules: Rules, tasks: Iterable[_Task], jobs: int) -> Iterator[tuple[int, list[PendingVerdict]]]:
    from kit.ingest.workers import Pool

    pool = Pool(_Judge(rules), partial(_lost, rules), jobs, _BYTES_IN_WORK)
    return pool.map((task, sum(map(_cost, task.sources))) for task in tasks)


def _lost(rules: Rules, task: _Task) -> tuple[int, list[PendingVerdict]]:
    if len(task.sources) > 1:  # Only the file that kills a worker by itself pays.
        alone = _in_workers(rules, (_Task([source], task.known) for source in task.sources), 1)
        return len(task.sources), [one for _, verdicts in alone for one in verdicts]
    error = KitError(
        Code.INTERNAL_UNEXPECTED,
        "The process that read this file was killed twice, perhaps for lack of memory.",
        remedy="Run it again with `--jobs 1`, or on a host with more memory.",
        stage=Stage.READ,
    )
    return len(task.sources), [pipeline.unread(source.input, error, rules) for source in task.sources]
