"""How a new verdict on a stored arrival differs from the one before."""

from kit.errors.catalogue import Code
from kit.model.verdict import Output, Verdict
from kit.store.arrivals import StoredArrival


class VerdictSummary(Output):
    """As much of a verdict as `recheck` compares."""

    code: Code | None
    """The error, or null if the document is accepted."""
    signers: list[str]

    @classmethod
    def of(cls, judged: Verdict | StoredArrival) -> "VerdictSummary":
        if isinstance(judged, StoredArrival):
            return cls(judged.code, [signer.key_id for signer in judged.provenance.signers])
        signers = judged.result.output.provenance.signers if judged.result else []
        return cls(judged.error.code if judged.error else None, [signer.key_id for signer in signers])


class Change(Verdict, kw_only=True):
    """A new verdict that differs from the stored one."""

    previous: VerdictSummary
