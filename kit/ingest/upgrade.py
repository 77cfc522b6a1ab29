"""Builds all that is derived anew from the stored originals: for a newer kit, and after damage."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from kit.errors.exception import KitError, Stage, during, release
from kit.ingest import mapping
from kit.ingest.mapping import Mapped
from kit.model.arrival import Arrival
from kit.model.policy import Policy
from kit.model.progress import Progress
from kit.model.verdict import Context
from kit.parsing.dates import CLOCK_SLACK, rfc3339
from kit.parsing.limits import MIB
from kit.store.arrivals import StoredArrival
from kit.store.database import Store
from kit.store.pending import PendingRecord
from kit.store.table import unpacked
from kit.store.tables import Tables

_TASK_BYTES = 2 * MIB
_PARALLEL_FROM_BYTES = 4 * MIB
_BYTES_IN_WORK = 256 * MIB


class _Original(NamedTuple):
    input: str
    input_hash: str
    packed: bytes
    policy: Policy


_Mapped = list[tuple[str, PendingRecord | None]]


def upgrade(store: Store, jobs: int, progress: Progress, now: datetime) -> None:
    """Bring a store that an older kit wrote up to date, all or nothing."""

    def work(db: Tables) -> None:
        if db.is_outdated():  # Another run may have been faster.
            future = rfc3339(now + CLOCK_SLACK) if db.needs_migration() else None  # Format 1 did not note it.
            db.migrate()
            _derive(db, jobs, progress, "Upgrading the store", future)

    store.write(work)


def rebuild(store: Store, jobs: int, progress: Progress) -> None:
    store.write(lambda db: _derive(db, jobs, progress, "Rebuilding"))


def _derive(db: Tables, jobs: int, progress: Progress, label: str, future: str | None = None) -> None:
    db.start_anew()
    documents: dict[str, StoredArrival] = {}
    recorded = db.documents.recorded()
    for arrival in sorted(db.arrivals.all(), key=lambda arrival: (arrival.status != "accepted", arrival.id)):
        if arrival.status == "accepted" or arrival.input_hash in recorded:
            documents.setdefault(arrival.input_hash, arrival)
    with progress(label, len(documents)) as advance:
        for mapped in _mapped(db, list(documents.values()), jobs):
            records = {each: record for each, anew in mapped if (record := anew or _as_stored(db, each))}
            db.save_records(records)
            for input_hash, record in records.items():
                if future and (record.summary.created or "") > future:
                    db.arrivals.mark_postdated(input_hash)
            advance(len(mapped))
    for arrival in db.arrivals.with_status("rejected"):
        with suppress(KitError):
            original = Arrival(arrival.input, db.blobs.data(arrival.input_hash))
            if stated := mapping.release_of(original, _policy_of(db, arrival.run).limits):
                db.documents.save_rejected_release(arrival.input_hash, stated)


def _mapped(db: Tables, arrivals: list[StoredArrival], jobs: int) -> Iterator[_Mapped]:
    sizes = [db.blobs.size(arrival.input_hash) for arrival in arrivals]
    tasks = _tasks(db, arrivals, sizes)
    if jobs < 2 or sum(sizes) < _PARALLEL_FROM_BYTES:
        return (_map(task) for task, _ in tasks)
    from kit.ingest.workers import Pool

    # A worker gets its next task only when it is idle, since a large one would fill the pipe and block this process.
    return Pool(_map, _lost, jobs, _BYTES_IN_WORK, queued=1).map(tasks)


def _lost(task: list[_Original]) -> _Mapped:
    return [(original.input_hash, None) for original in task]


def _tasks(db: Tables, arrivals: list[StoredArrival], sizes: list[int]) -> Iterator[tuple[list[_Original], int]]:
    policies = {run: _policy_of(db, run) for run in {arrival.run for arrival in arrivals}}
    task, weight = [], 0
    for arrival, size in zip(arrivals, sizes, strict=True):
        task.append(
            _Original(arrival.input, arrival.input_hash, db.blobs.packed(arrival.input_hash), policies[arrival.run])
        )
        if (weight := weight + size) >= _TASK_BYTES or arrival is arrivals[-1]:
            yield task, weight
            task, weight = [], 0


def _policy_of(db: Tables, run: int) -> Policy:
    """Only its limits count: the document was accepted already."""
    with suppress(KitError):
        return replace(db.runs.get(run).policy, strict=False)
    return Policy()


def _map(task: list[_Original]) -> _Mapped:
    return [(original.input_hash, _record_of(original)) for original in task]


def _record_of(original: _Original) -> PendingRecord | None:
    try:
        with during(Stage.NORMALIZATION):
            arrival = Arrival(original.input, unpacked(original.packed, original.input_hash))
            opened = mapping.open_document(arrival, original.policy.limits)
            return mapping.prepare(mapping.normalize(mapping.validate(opened, original.policy, Context())))
    except KitError as error:
        release(error)
        return None


def _as_stored(db: Tables, input_hash: str) -> PendingRecord | None:
    """An original that is damaged, or that this kit would refuse, keeps the record that it has."""
    with suppress(KitError):
        return mapping.prepare(Mapped(db.documents.kept_record(input_hash)))
    return None
