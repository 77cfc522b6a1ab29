"""A bare signature in a side file, raw or in base64, as cosign and openssl write it, perhaps with certificates."""

from collections.abc import Iterator, Sequence

from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.arrival import Arrival, SideFile
from kit.parsing.envelope import decode_base64
from kit.sources.sidefiles import as_text
from kit.trust import keys
from kit.trust.claims import Claim, Outcome, undecodable
from kit.trust.keyring import Keyring
from kit.trust.keys import Attempt, Message
from kit.trust.schemes import is_certificate


def check(side: SideFile, document: Arrival, keyring: Keyring) -> Iterator[Outcome]:
    signature = decode_base64(as_text(side.data)) or side.data
    presented = [other.data for other in document.side_files if other is not side and is_certificate(other)]
    yield bare("detached", signature, Message(document.data), document.input, keyring, presented=presented)


def bare(
    scheme: str,
    signature: bytes | None,
    message: Message,
    path: str,
    keyring: Keyring,
    *,
    hints: Sequence[str] = (),
    presented: Sequence[bytes] = (),
) -> Outcome:
    """The outcome of a signature that names neither digest nor padding."""
    if not signature:
        return undecodable()
    outcome = identify(scheme, keys.attempts(signature, message), hints, presented, path, keyring)
    if isinstance(outcome, KitError) and outcome.code in (Code.KEY_UNKNOWN, Code.SIGNATURE_INVALID):
        if not _is_plausible(signature):
            return undecodable()
        refused = list(keys.refused_attempts(signature, message).items())
        # Each attempt may search the whole root, so the rare digests are tried only before a charge of tampering.
        for digest, attempt in refused if outcome.code is Code.SIGNATURE_INVALID else refused[:1]:
            other = identify(scheme, [attempt], hints, presented, path, keyring)
            if isinstance(other, Claim):
                return KitError(Code.ALG_UNSUPPORTED, algorithm=digest, keyId=other.key_id)
    return outcome


def identify(
    scheme: str,
    attempts: Sequence[Attempt],
    hints: Sequence[str],
    presented: Sequence[bytes],
    path: str,
    keyring: Keyring,
) -> Outcome:
    """Find the signer among the root's keys or, by the `presented` certificates, under its authorities."""
    if not presented:
        return keyring.claim(scheme, attempts, hints, path)
    from kit.trust import certificates

    return certificates.claim(scheme, attempts, presented, hints, path, keyring)


def _is_plausible(signature: bytes) -> bool:
    """Whether it has the usual size of Ed25519, joined ECDSA or RSA, or is ECDSA in DER."""
    if len(signature) in (64, 96, 132) or (len(signature) % 128 == 0 and len(signature) <= 2048):
        return not signature.isascii()
    try:
        decode_dss_signature(signature)
    except ValueError:
        return False
    return True
