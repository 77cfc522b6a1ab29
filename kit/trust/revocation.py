"""Which of a document's earlier signers a trust root has revoked, whatever else has changed."""

from collections.abc import Iterable

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.verdict import Signer
from kit.trust import schemes
from kit.trust.authority import Authority
from kit.trust.claims import Claim, Signed
from kit.trust.root import Entry


def may_revoke(entries: Iterable[Entry]) -> bool:
    return any(entry.revoked or entry.kind in ("crl", "openpgp") for entry in entries)


class Revocations:
    def __init__(self, authority: Authority) -> None:
        self._keyring = keyring = authority.keyring
        self._cuts_chains = any(e.kind == "crl" or (e.kind == "ca" and e.revoked) for e in keyring.entries)
        self._openpgp = {entry.id: _has_revoked_subkey(entry) for entry in keyring.of_kind("openpgp")}

    def names(self, signer: Signer) -> bool:
        """Whether the root revokes the signer's own key. That takes no reading of the document."""
        return signer.key_id in self._keyring.revoked

    def may_reach(self, signer: Signer) -> bool:
        """Whether a subkey, a certificate or an authority behind the signature may be revoked."""
        has_certificate = signer.identity is not None and not self._keyring.named(signer.key_id, "sigstore")
        return self._openpgp.get(signer.key_id, self._cuts_chains and has_certificate)

    def reached(self, signers: Iterable[Signer], signed: Signed) -> list[Signer]:
        """The signers whose signatures now fail as revoked. No date, scope or policy counts."""
        outcomes, carrier = schemes.outcomes(signed, self._keyring), signed.arrival.carrier
        while carrier:
            outcomes, carrier = [*outcomes, *schemes.of_carrier(carrier, self._keyring)], carrier.carrier
        claims = [outcome for outcome in outcomes if isinstance(outcome, Claim)]
        standing = {claim.key_id for claim in claims if not self._keyring.revokes(claim)}
        refused = any(isinstance(outcome, KitError) and outcome.code is Code.KEY_REVOKED for outcome in outcomes)
        any_revoked = refused or any(map(self._keyring.revokes, claims))
        return [signer for signer in signers if any_revoked and signer.key_id not in standing]


def _has_revoked_subkey(entry: Entry) -> bool:
    from kit.trust import pgp_keys

    return any(part.revoked for part in pgp_keys.load(entry.material).parts)
