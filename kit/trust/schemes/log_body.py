"""What an entry of a signature log records, in each of Rekor's layouts."""

import base64
from typing import Any, NamedTuple

from cryptography import x509

from kit.trust.schemes.material import DIGEST_NAMES


class Recorded(NamedTuple):
    signatures: list[tuple[bytes, x509.Certificate]]
    algorithm: str
    digest: bytes
    of_payload: bool
    """The digest is of an envelope's payload, and not of the signed bytes."""


def recorded_in(kind: str, version: str, spec: Any) -> Recorded | None:
    """None for a layout that we do not read. Raises ValueError, LookupError or TypeError for a damaged one."""
    match kind, version:
        case "hashedrekord", "0.0.1":
            signed = _v1_signature(spec["signature"]["content"], spec["signature"]["publicKey"]["content"])
            return Recorded([signed], *_v1_digest(spec["data"]["hash"]), of_payload=False)
        case "dsse", "0.0.1":
            signatures = [_v1_signature(one["signature"], one["verifier"]) for one in spec["signatures"]]
            return Recorded(signatures, *_v1_digest(spec["payloadHash"]), of_payload=True)
        case "intoto", "0.0.2":  # Its signatures are in base64 twice.
            listed = spec["content"]["envelope"]["signatures"]
            signatures = [_v1_signature(base64.b64decode(one["sig"]), one["publicKey"]) for one in listed]
            return Recorded(signatures, *_v1_digest(spec["content"]["payloadHash"]), of_payload=True)
        case "hashedrekord", "0.0.2":
            entry = spec["hashedRekordV002"]
            return Recorded([_v2_signature(entry["signature"])], *_v2_digest(entry["data"]), of_payload=False)
    return None


def _v1_signature(signature: str | bytes, pem: str) -> tuple[bytes, x509.Certificate]:
    return base64.b64decode(signature), x509.load_pem_x509_certificate(base64.b64decode(pem))


def _v1_digest(stated: Any) -> tuple[str, bytes]:
    return stated["algorithm"], bytes.fromhex(stated["value"])


def _v2_signature(stated: Any) -> tuple[bytes, x509.Certificate]:
    der = base64.b64decode(stated["verifier"]["x509Certificate"]["rawBytes"])
    return base64.b64decode(stated["content"]), x509.load_der_x509_certificate(der)


def _v2_digest(stated: Any) -> tuple[str, bytes]:
    return DIGEST_NAMES[stated["algorithm"]], base64.b64decode(stated["digest"])
