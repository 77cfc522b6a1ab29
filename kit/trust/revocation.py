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
        self._revokes_a_key = any(entry.kind == "key" and entry.revoked for entry in keyring.entries)
        self._openpgp = {entry.id: _has_revoked_subkey(entry) for entry in keyring.of_kind("openpgp")}
        self._identities = [entry.identity or "" for entry in keyring.of_kind("sigstore") if entry.revoked]

    def names(self, signer: Signer) -> bool:
        """Whether the root revokes the signer's own key. That takes no reading of the document."""
        return signer.key_id in self._keyring.revoked

    def may_reach(self, signer: Signer) -> bool:
        """Whether a subkey, a certificate, an authority or one identity under the signer's pattern may be revoked."""
        if self._is_keyless(signer.key_id):
            return any((signer.identity or "").startswith(one.removesuffix("*")) for one in self._identities)
        return self._openpgp.get(signer.key_id, self._cuts_chains and signer.identity is not None)

    def needs_reading(self, signer: Signer) -> bool:
        """A revoked key may also be an intermediate's. That is too rare to doubt a signature that cannot be read."""
        return self.may_reach(signer) or (self._revokes_a_key and self._has_chain(signer))

    def reached(self, signers: Iterable[Signer], signed: Signed) -> list[Signer]:
        """The signers whose signatures now fail as revoked. No date, scope or policy counts."""
        outcomes, carrier = schemes.outcomes(signed, self._keyring), signed.arrival.carrier
        while carrier:
            outcomes, carrier = [*outcomes, *schemes.of_carrier(carrier, self._keyring)], carrier.carrier
        claims = [outcome for outcome in outcomes if isinstance(outcome, Claim)]
        standing = {self._who(claim) for claim in claims if not self._keyring.revokes(claim)}
        refused = any(isinstance(outcome, KitError) and outcome.code is Code.KEY_REVOKED for outcome in outcomes)
        any_revoked = refused or any(map(self._keyring.revokes, claims))
        return [signer for signer in signers if any_revoked and self._who(signer) not in standing]

    def _who(self, one: Signer | Claim) -> str | None:
        """A keyless signer's id is that of the entry that matched, and a narrower one may have been added since."""
        return one.identity if self._is_keyless(one.key_id) else one.key_id

    def _is_keyless(self, key_id: str) -> bool:
        return bool(self._keyring.named(key_id, "sigstore"))

    def _has_chain(self, signer: Signer) -> bool:
        return signer.identity is not None and not self._keyring.named(signer.key_id, "sigstore", "openpgp")


def _has_revoked_subkey(entry: Entry) -> bool:
    from kit.trust import pgp_keys

    return any(part.revoked for part in pgp_keys.load(entry.material).parts)
