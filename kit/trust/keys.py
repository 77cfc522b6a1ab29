"""Bare public keys, and checking a signature that names neither digest nor padding."""

import hashlib
from collections.abc import Iterator
from functools import cache

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils

from kit.catalogue import Code
from kit.errors import KitError

PublicKey = ec.EllipticCurvePublicKey | ed25519.Ed25519PublicKey | rsa.RSAPublicKey
_DIGESTS = (hashes.SHA256(), hashes.SHA384(), hashes.SHA512())


@cache
def load_public_key(pem: str) -> PublicKey:
    try:
        key = serialization.load_pem_public_key(pem.encode())
    except (ValueError, UnsupportedAlgorithm) as error:
        raise KitError(Code.USAGE_INVALID, "The file holds no public key in PEM form.") from error
    if not isinstance(key, PublicKey):
        raise KitError(Code.ALG_UNSUPPORTED)
    return key


def to_pem(key: PublicKey) -> str:
    return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def key_id(key: PublicKey) -> str:
    """The SHA-256 of the DER public key, which is also Sigstore's hint."""
    der = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(der).hexdigest()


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
            self._digests[algorithm] = hashlib.new(algorithm, self.data).digest()
        return self._digests[algorithm]


def verifies(key: PublicKey, signature: bytes, message: Message) -> bool:
    for arguments in _ways(key, message):
        try:
            key.verify(signature, *arguments)  # type: ignore[arg-type]
        except (InvalidSignature, ValueError):
            continue
        return True
    return False


def _ways(key: PublicKey, message: Message) -> Iterator[tuple[object, ...]]:
    if isinstance(key, ed25519.Ed25519PublicKey):
        yield (message.data,)
        return
    for algorithm in _DIGESTS:
        digest, prehashed = message.digest(algorithm.name), utils.Prehashed(algorithm)
        if isinstance(key, rsa.RSAPublicKey):
            yield digest, padding.PKCS1v15(), prehashed
            yield digest, padding.PSS(padding.MGF1(algorithm), padding.PSS.AUTO), prehashed
        else:
            yield digest, ec.ECDSA(prehashed)
