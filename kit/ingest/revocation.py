"""Applies a trust root's revocations to what is stored, and nothing else: no date, scope or policy is judged again."""

from collections import defaultdict
from contextlib import suppress

from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during
from kit.ingest import batch, mapping
from kit.ingest.admission import admit_root
from kit.ingest.changes import Change, VerdictSummary
from kit.ingest.rules import Rules
from kit.ingest.stored import readable, sources_of
from kit.model.arrival import Arrival
from kit.model.verdict import Provenance, Result, Signer, Summary, Verdict, failure, notice
from kit.store.arrivals import StoredArrival
from kit.store.database import Store
from kit.store.pending import ArrivalHashes, PendingVerdict
from kit.store.tables import Tables
from kit.trust.revocation import Revocations, may_revoke

_Losses = dict[ArrivalHashes, list[Signer]]


def apply_revocations(store: Store, rules: Rules) -> list[Change]:
    """Once for each version of the root, so that no answer waits for `recheck` to be run."""
    root = rules.authority.root
    store.write(lambda db: admit_root(db, root))
    mark = root.hash.encode()
    if not may_revoke(root.content.entries) or store.read(lambda db: db.settings.get("revocations_applied")) == mark:
        return []
    revocations = Revocations(rules.authority)

    def concerned(db: Tables) -> dict[ArrivalHashes, StoredArrival]:
        verified = db.arrivals.verified()
        signers = {signer.key_id: signer for arrival in verified for signer in arrival.provenance.signers}
        keys = {key for key, signer in signers.items() if revocations.names(signer) or revocations.may_reach(signer)}
        return readable(db, (one for one in verified if any(s.key_id in keys for s in one.provenance.signers)))

    arrivals = store.read(concerned)
    revoked = {hashes: list(filter(revocations.names, one.provenance.signers)) for hashes, one in arrivals.items()}
    doubted = {
        hashes: signers
        for hashes, arrival in arrivals.items()
        if (signers := [s for s in arrival.provenance.signers if revocations.may_reach(s) and s not in revoked[hashes]])
    }
    _settle(store, rules, revocations, revoked, doubted)

    def save(db: Tables) -> list[Change]:
        by_run: defaultdict[int, list[ArrivalHashes]] = defaultdict(list)
        for hashes, arrival in arrivals.items():
            if revoked[hashes] or hashes in doubted:
                by_run[arrival.run].append(hashes)
        changes = []
        for run, affected in by_run.items():
            own_rules, summary = rules.under(db.runs.get(run).policy), Summary()
            new_run = batch.start_run(db, own_rules)
            for hashes in affected:
                verdict = _without(db, arrivals[hashes], revoked[hashes], doubted.get(hashes, []), own_rules)
                db.save(new_run, [PendingVerdict(verdict, hashes)])
                summary.count(verdict)
                previous = VerdictSummary.of(arrivals[hashes])
                changes.append(Change(verdict.input, verdict.result, verdict.error, previous=previous))
            db.runs.finish(new_run, summary)
        db.settings.set("revocations_applied", mark)
        return sorted(changes, key=lambda change: change.input)

    return store.write(save)


def _settle(store: Store, rules: Rules, revocations: Revocations, revoked: _Losses, doubted: _Losses) -> None:
    """Read the signatures of the doubted signers. Only those that cannot be read stay in doubt."""
    policy = rules.authority.policy
    for source in sources_of(store, list(doubted)):
        for hashes, found in source.restore(policy):
            if isinstance(found, Arrival):
                with suppress(KitError), during(Stage.SIGNATURE):
                    signed = mapping.open_document(found, policy.limits).signed
                    revoked[hashes] += revocations.reached(doubted[hashes], signed)
                    del doubted[hashes]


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
    message = "The stored signature cannot be read, and may be by a revoked key. Ingest the file again."
    doubt = notice(Code.PROVENANCE_UNKNOWN, message, reason="revocation_unchecked", fallbackLevel=2)
    return replace(result, status="accepted_with_warnings", warnings=[doubt, *result.warnings], output=output)
