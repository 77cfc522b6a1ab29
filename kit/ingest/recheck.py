"""Judges stored arrivals again from their stored bytes."""

from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

from kit.ingest import batch
from kit.ingest.changes import Change, VerdictSummary
from kit.ingest.revocation import apply_revocations
from kit.ingest.rules import Rules
from kit.ingest.stored import by_last_policy, readable, sources_of
from kit.model.progress import Progress
from kit.model.verdict import Output, Summary
from kit.store.arrivals import StoredArrival
from kit.store.database import Store
from kit.store.pending import ArrivalHashes
from kit.store.tables import Tables
from kit.trust.validity import require_date_for_freshness


class Totals(Summary, kw_only=True):
    changed: int


class TotalsLine(Output):
    summary: Totals


class Rechecked(NamedTuple):
    changes: list[Change]
    summary: Totals


SCHEMAS = {"recheck-output": (Change, TotalsLine)}
_Group = tuple[Rules, dict[ArrivalHashes, StoredArrival]]


def recheck(store: Store, rules: Rules, jobs: int, progress: Progress, flags: Mapping[str, bool] | None) -> Rechecked:
    """Each arrival is judged under its last policy with these `flags` added, or if None under that of `rules`."""
    groups = store.read(lambda db: _by_policy(db, rules, flags))
    for own_rules, _ in groups:
        require_date_for_freshness(own_rules.authority)
    before = store.read(
        lambda db: {one.id: VerdictSummary.stored(db, one) for _, own in groups for one in own.values()}
    )
    apply_revocations(store, rules)  # First, since it also reaches what can no longer be read.
    runs = [(own_rules, arrivals, sources_of(store, arrivals)) for own_rules, arrivals in groups]
    changes, totals = [], Totals(changed=0)
    with progress("Rechecking", sum(len(sources) for *_, sources in runs)) as advance:
        for own_rules, arrivals, sources in runs:
            by_name = {arrival.input: arrival for arrival in arrivals.values()}
            with closing(batch.run(sources, own_rules, store, jobs, advance, batch.RunRequest("recheck"))) as judged:
                for pending in judged:
                    verdict = pending.verdict
                    stored = arrivals[pending.hashes] if pending.hashes else by_name[verdict.input]
                    totals.count(verdict)
                    if VerdictSummary.of(verdict) != (previous := before[stored.id]):
                        changes.append(Change(verdict.input, verdict.result, verdict.error, previous=previous))
    totals.changed = len(changes)
    return Rechecked(sorted(changes, key=lambda change: change.input), totals)


def _by_policy(db: Tables, rules: Rules, flags: Mapping[str, bool] | None) -> list[_Group]:
    arrivals = readable(db, db.arrivals.all())
    if flags is None:
        return [(rules, arrivals)] if arrivals else []
    hashes = {arrival.id: own for own, arrival in arrivals.items()}
    groups = by_last_policy(db, rules, arrivals.values())
    return [
        (own.under(own.authority.policy.with_flags(**flags)), {hashes[one.id]: one for one in group})
        for own, group in groups
    ]
