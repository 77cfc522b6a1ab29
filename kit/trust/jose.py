"""What JWS and JSF share: algorithm names and JSON Web Keys."""

import base64
import hashlib
from collections.abc import Mapping
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing import jsonio
from kit.trust.keys import Attempt, PublicKey, algorithm_of

_KEY_FOR = {
    **{f"{padding}{bits}": "rsa-" for padding in ("RS", "PS") for bits in (256, 384, 512)},
    "ES256": "ecdsa-secp256r1",
    "ES256K": "ecdsa-secp256k1",
    "ES384": "ecdsa-secp384r1",
    "ES512": "ecdsa-secp521r1",
    "EdDSA": "ed25519",
}
_THUMBPRINT_MEMBERS = {"EC": ("crv", "x", "y"), "OKP": ("crv", "x"), "RSA": ("e", "n")}


def attempt(algorithm: str, signature: bytes, message: bytes) -> Attempt | KitError:
    """The check that an algorithm's name stands for. It never lets the name choose another kind of key."""
    name = "EdDSA" if algorithm == "Ed25519" else algorithm
    if name not in _KEY_FOR:
        return KitError(Code.ALG_UNSUPPORTED, algorithm=algorithm[:64])
    verify = jwt.get_algorithm_by_name(name).verify
    return lambda key: algorithm_of(key).startswith(_KEY_FOR[name]) and verify(message, key, signature)


def encode(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def thumbprint(jwk: Mapping[str, Any]) -> str:
    """RFC 7638."""
    members = {name: jwk.get(name) for name in ("kty", *_THUMBPRINT_MEMBERS.get(str(jwk.get("kty")), ()))}
    return encode(hashlib.sha256(jsonio.encode(members)).digest()).decode()


def thumbprint_of(key: PublicKey) -> str | None:
    names = {ec.EllipticCurvePublicKey: "ES256", rsa.RSAPublicKey: "RS256", ed25519.Ed25519PublicKey: "EdDSA"}
    name = next(name for kind, name in names.items() if isinstance(key, kind))
    try:
        return thumbprint(jwt.get_algorithm_by_name(name).to_jwk(key, as_dict=True))
    except jwt.InvalidKeyError:  # A curve that JOSE has no name for.
        return None
