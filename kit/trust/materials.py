"""Reads the files that suppliers hand out into entries of a trust root."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, printable_name, shown_path
from kit.parsing import jsonio
from kit.parsing.dates import rfc3339
from kit.parsing.limits import Limits
from kit.sources.sidefiles import as_text
from kit.trust import certificates, jose, keys
from kit.trust.identities import Keyless
from kit.trust.root import Entry

_BLOCK = re.compile(rb"-----BEGIN ([A-Z0-9 ]+)-----(?:[^-]|-(?!----))*+-----END \1-----")
_PRIVATE = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY")


def read(file: Path, keyless: Keyless | None = None) -> list[Entry]:
    """Every key, certificate and revocation list in a file, or the Sigstore roots that it holds."""
    with file_errors(shown_path(file)), file.open("rb") as stream:
        data = stream.read(Limits().max_side_file_bytes + 1)
    try:
        Limits().check("max_side_file_bytes", len(data))
        try:
            entries = list(_entries(printable_name(file.name), data, keyless))
        except UnsupportedAlgorithm:
            raise KitError(Code.ALG_UNSUPPORTED) from None
        except certificates.MALFORMED:
            entries = []
        if not entries:
            message = "The file is damaged, or holds no public key, certificate, revocation list or Sigstore root."
            raise KitError(
                Code.USAGE_INVALID, message, remedy="Ask the supplier for its public key in PEM or OpenPGP form."
            )
    except KitError as error:
        error.details["file"] = shown_path(file)
        raise
    return entries


def _entries(name: str, data: bytes, keyless: Keyless | None) -> Iterator[Entry]:
    text = as_text(data)
    if _PRIVATE.search(text) or _is_private_der(data):
        raise _private()
    if text.lstrip().startswith(b"{"):
        yield from _sigstore(name, text, keyless)
    elif b"-----BEGIN " in text:
        blocks = list(_BLOCK.finditer(text))
        if len(blocks) < text.count(b"-----BEGIN "):
            raise ValueError("a block is cut short")
        for block in blocks:
            yield from _pem(name, block[1], block[0])
    elif data[:1] == b"\x30":
        yield from _der(name, data)
    else:
        yield from _openpgp(name, data)


def _private() -> KitError:
    remedy = "Give the public key. If a supplier sent this file, tell the supplier that the key must be replaced."
    return KitError(
        Code.USAGE_INVALID, "The file holds a private key, which never goes in a trust root.", remedy=remedy
    )


def _is_private_der(data: bytes) -> bool:
    try:
        serialization.load_der_private_key(data, None)
    except (ValueError, UnsupportedAlgorithm):
        return False
    except TypeError:  # It is encrypted.
        pass
    return True


def _pem(name: str, label: bytes, block: bytes) -> Iterator[Entry]:
    if label.startswith(b"PGP"):
        yield from _openpgp(name, block)
    elif label == b"CERTIFICATE":
        yield _certificate(name, x509.load_pem_x509_certificate(block))
    elif label == b"X509 CRL":
        yield _revocation_list(name, x509.load_pem_x509_crl(block))
    elif label != b"EC PARAMETERS":
        yield _key(name, keys.load_public_key(block))


def _der(name: str, data: bytes) -> Iterator[Entry]:
    with suppress(ValueError):
        yield _certificate(name, x509.load_der_x509_certificate(data))
    with suppress(ValueError):
        yield _revocation_list(name, x509.load_der_x509_crl(data))
    with suppress(ValueError):
        yield _key(name, keys.supported(serialization.load_der_public_key(data)))


def _openpgp(name: str, data: bytes) -> list[Entry]:
    from kit.trust import pgp_keys

    if pgp_keys.holds_secrets(data):
        raise _private()
    return pgp_keys.entries(name, data)


def _key(name: str, key: keys.PublicKey) -> Entry:
    return Entry(
        kind="key",
        name=name,
        id=keys.key_id(key),
        algorithm=keys.algorithm_of(key),
        weak=keys.is_weak(key),
        aliases=tuple(filter(None, (_securesystemslib_id(key), jose.thumbprint_of(key)))),
        material=tuple(keys.to_pem(key).splitlines()),
    )


def _securesystemslib_id(key: keys.PublicKey) -> str:
    if isinstance(key, ed25519.Ed25519PublicKey):
        kind, public, scheme = "ed25519", key.public_bytes_raw().hex(), "ed25519"
    elif isinstance(key, rsa.RSAPublicKey):
        kind, public, scheme = "rsa", keys.to_pem(key), "rsassa-pss-sha256"
    else:
        kind, public, scheme = "ecdsa", keys.to_pem(key), f"ecdsa-sha2-nistp{key.key_size}"
    described = f'{{"keytype":"{kind}","keyval":{{"public":"{public}"}},"scheme":"{scheme}"}}'
    return hashlib.sha256(described.encode()).hexdigest()


def _certificate(name: str, certificate: x509.Certificate) -> Entry:
    return replace(
        _key(name, keys.supported(certificate.public_key())),
        kind="ca" if certificates.is_authority(certificate) else "key",
        identity=certificate.subject.rfc4514_string(),
        issuer=certificate.issuer.rfc4514_string(),
        valid_from=rfc3339(certificate.not_valid_before_utc),
        valid_until=rfc3339(certificate.not_valid_after_utc),
        material=_lines(certificate.public_bytes(serialization.Encoding.PEM)),
    )


def _revocation_list(name: str, crl: x509.CertificateRevocationList) -> Entry:
    return Entry(
        kind="crl",
        name=name,
        id=hashlib.sha256(crl.public_bytes(serialization.Encoding.DER)).hexdigest(),
        algorithm="x509-crl",
        issuer=crl.issuer.rfc4514_string(),
        valid_from=rfc3339(crl.last_update_utc),
        material=_lines(crl.public_bytes(serialization.Encoding.PEM)),
    )


def _sigstore(name: str, text: bytes, keyless: Keyless | None) -> Iterator[Entry]:
    from kit.trust.sigstore_root import SigstoreRoot

    try:
        msgspec.json.decode(text, type=jsonio.Members)
        roots = [text]
    except ValueError:  # `gh attestation trusted-root` prints one root on each line.
        roots = [line for line in text.splitlines() if line.strip()]
    for root in roots:
        SigstoreRoot(root)
    if not keyless:
        message = "A Sigstore root certifies anyone, so the signer's identity and its issuer must be named."
        raise KitError(Code.USAGE_INVALID, message, remedy="Give both `--identity` and `--issuer`.")
    keyless.check()
    for root in roots:
        yield Entry(
            kind="sigstore",
            name=name,
            id=hashlib.sha256(jsonio.encode(tuple(keyless))).hexdigest(),
            algorithm="sigstore",
            identity=keyless.identity,
            issuer=keyless.issuer,
            material=_lines(root),
        )


def _lines(text: bytes) -> tuple[str, ...]:
    return tuple(text.decode().splitlines())
