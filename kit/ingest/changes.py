"""How a new verdict on a stored arrival differs from the one before."""

from contextlib import suppress
from typing import Any

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.verdict import Output, Provenance, Verdict
from kit.store.arrivals import StoredArrival
from kit.store.tables import Tables


class VerdictSummary(Output):
    """As much of a verdict as `recheck` compares."""

    code: Code | None
    """The error, or null if the document is accepted."""
    signers: list[str]
    warnings: list[Code]
    unmet: dict[str, Any] | None
    """The details of a W3006. Those of other warnings follow from the document or the date."""

    @classmethod
    def of(cls, verdict: Verdict) -> "VerdictSummary":
        if not (result := verdict.result):
            return cls(verdict.error.code if verdict.error else None, [], [], None)
        details = {warning.code: warning.details for warning in result.warnings}
        return cls(None, _key_ids(result.output.provenance), sorted(details), details.get(Code.REQUIREMENT_UNMET))

    @classmethod
    def stored(cls, db: Tables, arrival: StoredArrival) -> "VerdictSummary":
        """Of a damaged verdict, what the arrival repeats."""
        with suppress(KitError):
            return cls.of(db.arrivals.verdict(arrival))
        return cls(arrival.code, _key_ids(arrival.provenance), [], None)


def _key_ids(provenance: Provenance) -> list[str]:
    return [signer.key_id for signer in provenance.signers]


class Change(Verdict, kw_only=True):
    """A new verdict that differs from the stored one."""

    previous: VerdictSummary
