"""Bare public keys, and checking a signature that names neither digest nor padding."""

import hashlib
from collections.abc import Callable
from functools import lru_cache, partial

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils

from kit.errors.catalogue import Code
from kit.errors.exception import KitError

PublicKey = ec.EllipticCurvePublicKey | ed25519.Ed25519PublicKey | rsa.RSAPublicKey
Attempt = Callable[[PublicKey], bool]
"""Whether a key made a particular signature, in one particular way."""

_DIGESTS = (hashes.SHA256(), hashes.SHA384(), hashes.SHA512())
_REFUSED_DIGESTS = (
    *(hashes.SHA1(), hashes.MD5(), hashes.SHA224(), hashes.SHA512_256()),
    *(hashes.SHA3_256(), hashes.SHA3_384(), hashes.SHA3_512()),
)
_DER_SEQUENCE = 0x30


@lru_cache(maxsize=64)
def load_public_key(pem: bytes) -> PublicKey:
    try:
        return supported(serialization.load_pem_public_key(pem))
    except UnsupportedAlgorithm as error:
        raise KitError(Code.ALG_UNSUPPORTED) from error


def supported(key: object) -> PublicKey:
    if not isinstance(key, PublicKey):
        raise KitError(Code.ALG_UNSUPPORTED)
    return key


def to_pem(key: PublicKey) -> str:
    return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def key_id(key: PublicKey) -> str:
    """The SHA-256 of the DER public key, which is also Sigstore's hint."""
    der = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(der).hexdigest()


def algorithm_of(key: PublicKey) -> str:
    if isinstance(key, ed25519.Ed25519PublicKey):
        return "ed25519"
    return f"rsa-{key.key_size}" if isinstance(key, rsa.RSAPublicKey) else f"ecdsa-{key.curve.name}"


def is_weak(key: PublicKey) -> bool:
    if isinstance(key, ed25519.Ed25519PublicKey):
        return False
    return key.key_size < (2048 if isinstance(key, rsa.RSAPublicKey) else 256)


class Message:
    """Signed bytes, hashed at most once by each algorithm however many keys are tried."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._digests: dict[str, bytes] = {}

    def digest(self, algorithm: str) -> bytes:
        if algorithm not in self._digests:
            self._digests[algorithm] = hashlib.new(algorithm, self.data, usedforsecurity=False).digest()
        return self._digests[algorithm]


def attempts(signature: bytes, message: Message) -> list[Attempt]:
    """The sound ways in which a bare signature may have been made, the commonest first."""
    return [partial(_holds, signature, message, digest) for digest in _DIGESTS]


def refused_attempts(signature: bytes, message: Message) -> dict[str, Attempt]:
    """By the name of a digest that is weak or not taken, SHA-1 first. Only for naming the cause of a refusal."""
    return {digest.name: partial(_holds, signature, message, digest) for digest in _REFUSED_DIGESTS}


def verifies(key: PublicKey, signature: bytes, message: Message) -> bool:
    return any(attempt(key) for attempt in attempts(signature, message))


def _holds(signature: bytes, message: Message, digest: hashes.HashAlgorithm, key: PublicKey) -> bool:
    if isinstance(key, ec.EllipticCurvePublicKey):
        method, size = ec.ECDSA(utils.Prehashed(digest)), (key.key_size + 7) // 8
        if len(signature) == 2 * size:  # The DSSE specification's own example joins r and s.
            joined = utils.encode_dss_signature(int.from_bytes(signature[:size]), int.from_bytes(signature[size:]))
            if _passes(key.verify, joined, message.digest(digest.name), method):
                return True
        return signature[0] == _DER_SEQUENCE and _passes(key.verify, signature, message.digest(digest.name), method)
    if isinstance(key, rsa.RSAPublicKey):
        return len(signature) == (key.key_size + 7) // 8 and any(
            _passes(key.verify, signature, message.digest(digest.name), pad, utils.Prehashed(digest))
            for pad in (padding.PKCS1v15(), padding.PSS(padding.MGF1(digest), padding.PSS.AUTO))
        )
    return digest is _DIGESTS[0] and len(signature) == 64 and _passes(key.verify, signature, message.data)


def _passes(verify: Callable[..., None], *arguments: object) -> bool:
    try:
        verify(*arguments)
    except (InvalidSignature, UnsupportedAlgorithm, ValueError):
        return False
    return True
