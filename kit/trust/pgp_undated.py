"""What rPGP says of a signature that Sequoia refused. It ignores dates and policy, and tells failures apart.

Sequoia wants a self-signature from before the signature, and gpg replaces that one when it extends a key's expiry.
"""

from openpgp.composed import DetachedSignature, SignedPublicKey, SignedPublicSubKey
from openpgp.errors import Error
from openpgp.packet import PublicKey, Signature

_CHECKED_CURVES = (None, "ed25519", "p256", "p384", "p521")
"""Sequoia reads no self-signature or revocation on another curve, so nothing could be said of such a key."""
_SOUND_DIGESTS = ("sha256", "sha384", "sha512", "sha3-256", "sha3-512")


class SigningKey:
    """A primary key or one of its subkeys."""

    def __init__(self, key: SignedPublicKey, subkey: SignedPublicSubKey | None) -> None:
        self._key, self._subkey = key, subkey

    def unchecked_curve(self) -> str | None:
        curves = self._key.public_params.curve, self._subkey.key.public_params.curve if self._subkey else None
        return next((curve for curve in curves if curve not in _CHECKED_CURVES), None)

    def made(self, signature: bytes, data: bytes) -> bool | None:
        """None if the library lacks the algorithm."""
        own = self._subkey.key if self._subkey else self._key.primary_key
        try:
            parsed = DetachedSignature.from_bytes(signature)
            named = {*parsed.signature.issuer_fingerprint(), *parsed.signature.issuer_key_id()}
            if not named <= {own.fingerprint, own.key_id}:  # The library would try any key that is named.
                return False
            parsed.verify(self._key, data)
        except Error as error:
            return None if str(error).startswith("Unsupported") else False
        return True

    def is_bound(self) -> bool:
        """Whether a subkey and its primary key vouch for each other, by the newest word of the primary key."""
        if not self._subkey:
            return True
        primary, subkey = self._key.primary_key, self._subkey
        bindings = [one for one in subkey.signatures if _binds(one, primary, subkey)]
        newest = max(bindings, key=lambda binding: binding.created() or 0, default=None)
        answer = newest.embedded_signature() if newest and newest.key_flags().sign else None
        if not answer or answer.hash_alg() not in _SOUND_DIGESTS:
            return False
        try:
            answer.verify_primary_key_binding(subkey.key, primary)
        except Error:
            return False
        return True


def signer(cert: bytes, fingerprint: str) -> SigningKey | None:
    """None if the library cannot read that key."""
    try:
        whole = SignedPublicKey.from_bytes(cert)
    except Error:
        return None
    subkey = next((one for one in whole.public_subkeys if one.key.fingerprint == fingerprint), None)
    return SigningKey(whole, subkey) if subkey or whole.fingerprint == fingerprint else None


def _binds(signature: Signature, primary: PublicKey, subkey: SignedPublicSubKey) -> bool:
    try:
        signature.verify_subkey_binding(primary, subkey.key)
    except Error:
        return False
    return signature.hash_alg() in _SOUND_DIGESTS


def version_5_body(data: bytes) -> bytes | None:
    """The body of the first signature, if it has the form that gpg gives to Ed448. Neither library checks those."""
    try:
        signature = DetachedSignature.from_bytes(data).signature
    except Error:
        return None
    return signature.to_bytes() if signature.version() == 5 else None
