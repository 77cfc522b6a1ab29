"""Applies a trust root's revocations to what is stored, and nothing else: no date, scope or policy is judged again."""

from contextlib import suppress
from typing import Final, NamedTuple

from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during
from kit.ingest import batch, mapping
from kit.ingest.admission import admit_root
from kit.ingest.changes import Change, VerdictSummary
from kit.ingest.rules import Rules
from kit.ingest.stored import by_last_policy, readable, sources_of
from kit.model.arrival import Arrival
from kit.model.feeds import FeedChange
from kit.model.verdict import Provenance, Result, Signer, Summary, Verdict, failure, notice
from kit.store.arrivals import StoredArrival
from kit.store.database import Store
from kit.store.pending import ArrivalHashes
from kit.store.tables import Tables
from kit.trust.revocation import Revocations, may_revoke

_APPLIED: Final = "revocations_applied"
"""The hash of the root that was last used. The documents since were judged under it."""


class _Loss(NamedTuple):
    arrival: StoredArrival
    revoked: list[Signer]
    doubted: list[Signer]
    """They may be revoked, and their signatures cannot be read."""


def apply_revocations(store: Store, rules: Rules) -> list[Change]:
    """Once for each version of the root, so that no answer waits for `recheck` to be run."""
    root = rules.authority.root

    def is_due(db: Tables) -> bool:
        admit_root(db, root)
        if db.settings.get(_APPLIED) == root.hash.encode():
            return False
        if not (due := may_revoke(root.content.entries)):
            db.settings.set(_APPLIED, root.hash.encode())
        return due

    if not store.write(is_due):
        return []
    groups = store.read(lambda db: by_last_policy(db, rules, _concerned(db, Revocations(rules.authority))))
    losses = [(own_rules, _losses(store, own_rules, arrivals)) for own_rules, arrivals in groups]

    def save(db: Tables) -> list[Change]:
        changes = [change for own_rules, lost in losses if lost for change in _save(db, own_rules, lost)]
        _revoke_feeds(db, rules)
        db.settings.set(_APPLIED, root.hash.encode())
        return sorted(changes, key=lambda change: change.input)

    return store.write(save)


def _revoke_feeds(db: Tables, rules: Rules) -> None:
    """A feed's files are not kept, so a signature that may be revoked stops counting until it is added again."""
    revocations = Revocations(rules.authority)
    for feed in db.feeds.intact():
        signers, is_judged = feed.provenance.signers, feed.basis.trust_root_hash == rules.basis.trust_root_hash
        if not is_judged and any(revocations.names(one) or revocations.needs_reading(one) for one in signers):
            doubted = replace(feed, provenance=Provenance(False, 2, []), revoked=tuple(signers), covers=[])
            db.feeds.save(doubted)
            db.history.record_feed(FeedChange("revoked", doubted), rules.basis.as_of)


def _concerned(db: Tables, revocations: Revocations) -> list[StoredArrival]:
    def is_concerned(signer: Signer) -> bool:
        return revocations.names(signer) or revocations.needs_reading(signer)

    return [arrival for arrival in db.arrivals.verified() if any(map(is_concerned, arrival.provenance.signers))]


def _losses(store: Store, rules: Rules, arrivals: list[StoredArrival]) -> list[_Loss]:
    """`rules` have the policy that accepted these arrivals, whose limits they are known to fit."""
    revocations, policy = Revocations(rules.authority), rules.authority.policy
    losses: dict[int, _Loss] = {}
    to_read: dict[ArrivalHashes, StoredArrival] = {}

    def from_signers_alone(db: Tables) -> None:
        for arrival in arrivals:
            named = list(filter(revocations.names, arrival.provenance.signers))
            others = [signer for signer in arrival.provenance.signers if signer not in named]
            losses[arrival.id] = _Loss(arrival, named, list(filter(revocations.may_reach, others)))
            if any(map(revocations.needs_reading, others)):
                with suppress(KitError):  # One damaged row must not hold up the revocation.
                    to_read.update(readable(db, [arrival]))

    store.read(from_signers_alone)
    for source in sources_of(store, to_read):
        for hashes, found in source.restore(policy):
            if isinstance(found, Arrival):
                with suppress(KitError), during(Stage.SIGNATURE):
                    arrival, named, _ = losses[to_read[hashes].id]
                    others = [s for s in arrival.provenance.signers if s not in named and revocations.needs_reading(s)]
                    reached = revocations.reached(others, mapping.open_document(found, policy.limits).signed)
                    losses[arrival.id] = _Loss(arrival, named + reached, [])
    return [loss for loss in losses.values() if loss.revoked or loss.doubted]


def _save(db: Tables, rules: Rules, losses: list[_Loss]) -> list[Change]:
    run, summary, changes = batch.start_run(db, rules, "revocation"), Summary(), []
    for loss in losses:
        verdict, previous = _without(db, *loss, rules), VerdictSummary.stored(db, loss.arrival)
        db.arrivals.replace_verdict(loss.arrival.id, run, verdict)
        summary.count(verdict)
        changes.append(Change(verdict.input, verdict.result, verdict.error, previous=previous))
    db.finish_run(run, summary)
    return changes


def _without(db: Tables, arrival: StoredArrival, revoked: list[Signer], doubted: list[Signer], rules: Rules) -> Verdict:
    """A signer in doubt is no longer named, but only a revocation rejects."""
    policy, result = rules.authority.policy, None
    with suppress(KitError):  # A damaged verdict must not keep a revoked signer in answers.
        result = db.arrivals.verdict(arrival).under(rules.basis).result
    signers = [signer for signer in arrival.provenance.signers if signer not in revoked]
    if result and len(signers) >= policy.signatures.threshold:
        signers = [signer for signer in signers if signer not in doubted]
        return Verdict(
            arrival.input, _signed_by(result, signers if len(signers) >= policy.signatures.threshold else [])
        )
    signer = [*revoked, *doubted][0]
    error = KitError(Code.KEY_REVOKED, stage=Stage.SIGNATURE, keyId=signer.key_id, keyName=signer.name)
    context, side_files = (result.diagnostics.context, result.side_files) if result else (None, [])
    described = failure(
        error, rules.basis, policy.retries, input_hash=arrival.input_hash, context=context, side_files=side_files
    )
    return Verdict(arrival.input, error=described)


def _signed_by(result: Result, signers: list[Signer]) -> Result:
    output = replace(result.output, provenance=Provenance(bool(signers), 1 if signers else 2, signers))
    if signers:
        return replace(result, output=output)
    message = "The stored signature could not be read, and may be by a revoked key. Run `recheck`, or ingest it again."
    doubt = notice(Code.PROVENANCE_UNKNOWN, message, reason="revocation_unchecked", fallbackLevel=2)
    return replace(result, status="accepted_with_warnings", warnings=[doubt, *result.warnings], output=output)
