"""Makes a bundle later, from what the store kept of a run."""

from collections.abc import Sequence
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.model.policy import Policy
from kit.model.verdict import Basis, Verdict
from kit.store.arrivals import StoredArrival
from kit.store.pending import ArrivalHashes
from kit.store.table import decoded
from kit.store.tables import Tables
from kit.trust.root import Outline


class StoredVerdicts(NamedTuple):
    basis: Basis
    policy: Policy
    root: Outline
    finished: bool
    verdicts: list[tuple[Verdict, ArrivalHashes | None]]
    """In the order in which `ingest` reports them."""


def last_run(db: Tables) -> StoredVerdicts:
    if (run := db.runs.latest()) is None:
        remedy = "Run `ingest-kit ingest` with `--bundle FILE.zip`."
        raise KitError(Code.NOT_FOUND, "The store holds no run.", remedy=remedy, stage=Stage.STORE)
    return _of_run(db, run, db.arrivals.judged_in(run))


def chosen(db: Tables, identifiers: Sequence[str]) -> StoredVerdicts:
    """The latest verdicts on some documents."""
    latest = []
    for trace in sorted({db.arrivals.resolve_trace_id(identifier) for identifier in identifiers}):
        arrivals = db.arrivals.with_trace_id(trace)
        last = max(arrival.run for arrival in arrivals)
        latest += [arrival for arrival in arrivals if arrival.run == last]
    if len({db.runs.get(arrival.run).basis for arrival in latest}) > 1:
        message = "These documents were judged under different kits, trust roots, policies or dates."
        raise KitError(Code.USAGE_INVALID, message, remedy="Make a bundle for each, or ingest them again together.")
    return _of_run(db, latest[0].run, sorted(latest, key=lambda arrival: arrival.input))


def _of_run(db: Tables, run: int, arrivals: list[StoredArrival]) -> StoredVerdicts:
    basis, policy, outline, finished = db.runs.get(run)
    verdicts = [(db.arrivals.verdict(arrival), _hashes(db, arrival)) for arrival in arrivals]
    return StoredVerdicts(basis, policy, decoded(outline, Outline), finished, verdicts)


def _hashes(db: Tables, arrival: StoredArrival) -> ArrivalHashes | None:
    """An inconclusive verdict is stored beside the accepted arrival, which has the bytes."""
    twins = (one for one in db.arrivals.under_name(arrival.input) if one.input_hash == arrival.input_hash)
    return db.arrivals.hashes(arrival) or next(filter(None, map(db.arrivals.hashes, twins)), None)
