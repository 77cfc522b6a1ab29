"""Judges stored arrivals again from their stored bytes: in their own store, or on their way into another."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.hashing import b3
from kit.ingest import batch
from kit.ingest.admission import VERIFIED, admit_root
from kit.ingest.pipeline import Rules
from kit.model.policy import Policy
from kit.model.verdict import Output, Provenance, Verdict
from kit.parsing import jsonio
from kit.sources.source import Found, Settled, Source, Unread
from kit.store import reader
from kit.store.database import Store, set_setting, setting
from kit.store.pending import ArrivalHashes

_REVOCATIONS = "revocations_applied"


class Standing(Output):
    """As much of a verdict as `recheck` compares."""

    code: Code | None
    """The error, or null if the document is accepted."""
    signers: list[str]

    @classmethod
    def of(cls, code: Code | None, provenance: Provenance | None) -> "Standing":
        return cls(code, [signer.key_id for signer in provenance.signers] if provenance else [])

    @classmethod
    def after(cls, verdict: Verdict) -> "Standing":
        if verdict.result:
            return cls.of(None, verdict.result.output.provenance)
        return cls.of(verdict.error.code if verdict.error else None, None)


class Change(Verdict, kw_only=True):
    """A new verdict that differs from the stored one."""

    previous: Standing


class StoredSource(Struct, frozen=True):
    """An arrival in a store, which the worker opens for itself."""

    store: Path
    evidence: ArrivalHashes
    size: int
    standing: Standing

    @property
    def input(self) -> str:
        return self.evidence.input

    def read(self, policy: Policy) -> Iterator[Found]:
        with Store(self.store, retries=policy.retries) as store:
            yield store.read(lambda db: reader.restore(db, self.evidence))


def _stored(store: Store, where: str = "1") -> dict[bytes, list[StoredSource]]:
    """Arrivals in the order of their names, by the policy that they were last judged under."""

    def select(db: sqlite3.Connection) -> dict[bytes, list[StoredSource]]:
        groups = defaultdict(list)
        for policy, evidence, size, code, provenance in db.execute(
            f"""SELECT policy, evidence, size, error_code, provenance FROM arrivals LEFT JOIN blobs USING (hash)
            JOIN verdicts ON verdicts.id = verdict JOIN runs ON runs.id = run
            WHERE evidence IS NOT NULL AND {where} ORDER BY input, verdict"""
        ):
            standing = Standing.of(code and Code(code), provenance and reader.decoded(provenance, Provenance))
            groups[policy].append(
                StoredSource(store.path, reader.decoded(evidence, ArrivalHashes), abs(size or 0), standing)
            )
        return groups

    return store.read(select)


class Recheck:
    def __init__(self, store: Store, rules: Rules, *, keep_policies: bool, only_verified: bool = False) -> None:
        """With `keep_policies` each arrival is judged under its last policy, so that only the root's changes show."""
        self._store = store
        groups = _stored(store, VERIFIED if only_verified else "1")
        self._runs = [
            (rules.under(reader.decoded(policy, Policy)) if keep_policies else rules, sources)
            for policy, sources in groups.items()
        ]
        self.total = sum(map(len, groups.values()))

    def run(self, jobs: int, on_progress: Callable[[int], None] = lambda done: None) -> Iterator[Verdict]:
        """Every arrival's new verdict. It is a `Change` if it differs."""
        for rules, sources in self._runs:
            with closing(batch.run(sources, rules, self._store, jobs, on_progress)) as judgements:
                for source, judgement in zip(sources, judgements, strict=True):
                    yield _compared(judgement.verdict, source.standing)


def _compared(verdict: Verdict, previous: Standing) -> Verdict:
    if Standing.after(verdict) == previous:
        return verdict
    return Change(verdict.input, verdict.result, verdict.error, previous=previous)


def apply_revocations(store: Store, rules: Rules, jobs: int) -> list[Change]:
    """Recheck what is verified if the root revokes something new, so that no answer waits for `recheck` to be run."""
    store.write(lambda db: admit_root(db, rules.authority.root))
    revoking = [entry for entry in rules.authority.root.content.entries if entry.revoked or entry.kind == "crl"]
    mark = b3(jsonio.encode(revoking)).encode()
    if not revoking or store.read(lambda db: setting(db, _REVOCATIONS)) == mark:
        return []
    verdicts = Recheck(store, rules, keep_policies=True, only_verified=True).run(jobs)
    changes = [verdict for verdict in verdicts if isinstance(verdict, Change)]
    store.write(lambda db: set_setting(db, _REVOCATIONS, mark))
    return changes


def sources_of(other: Store) -> Sequence[Source]:
    """All that another store holds, to be judged afresh. Files that it could not read stay blind spots."""
    sources: list[Source] = [source for group in _stored(other).values() for source in group]
    never_read = """evidence IS NULL AND NOT EXISTS
        (SELECT 1 FROM arrivals AS later WHERE later.input = arrivals.input AND later.verdict > arrivals.verdict)"""
    for arrival in other.read(lambda db: reader.arrivals(db, never_read)):
        if error := arrival.verdict.error:
            cause = KitError(error.code, error.message, remedy=error.remedy, stage=Stage.READ, **error.details)
            sources.append(Settled(Unread(arrival.verdict.input, cause)))
    return sorted(sources, key=lambda source: source.input)
