"""One delivery for each scheme, for the tests and the benchmark that hold them all to the same rules."""

from collections.abc import Callable
from typing import NamedTuple

from tests.site import as_bytes, dsse, new_key, public_pem, sign, statement
from tests.trust import vendors
from tests.trust.sigstore import IDENTITY, ISSUER, Sigstore
from tests.trust.vendors import Holder, Pgp, b64


class Vendor(NamedTuple):
    public: bytes
    """What the site adds to its root."""
    deliver: Callable[[str, dict], dict[str, bytes]]
    """The files for a document of this name, which comes first."""
    keyless: tuple[str, str] | None = None


def _beside(public, side_files, keyless=None):
    def deliver(name, document):
        data = as_bytes(document)
        return {name: data, **{name + suffix: as_bytes(side) for suffix, side in side_files(name, data).items()}}

    return Vendor(public, deliver, keyless)


def _with_key(side_files, kind="ecdsa"):
    def vendor():
        key = new_key(kind)
        return _beside(public_pem(key), lambda name, data: side_files(key, name.rpartition("/")[2], data))

    return vendor


def _inside(wrap):
    def vendor():
        key = new_key()
        return Vendor(public_pem(key), lambda name, document: {name: as_bytes(wrap(key, document))})

    return vendor


def _with_pgp(side_files):
    def vendor():
        key = Pgp()
        return _beside(key.public, lambda name, data: side_files(key, name.rpartition("/")[2], data))

    return vendor


def _x509():
    root = Holder("Root", ca=True)
    issuing = Holder("Issuing", root, ca=True)
    leaf = Holder("Release", issuing)
    return _beside(root.pem, lambda _, data: {".sig": sign(leaf.key, data), ".pem": leaf.pem + issuing.pem})


def _keyless_blob():
    sigstore = Sigstore()
    return _beside(
        sigstore.trusted_root, lambda _, data: {".sigstore.json": sigstore.sign_blob(data)}, (IDENTITY, ISSUER)
    )


def _keyless_attestation(logs=True):
    sigstore = Sigstore(logs=logs)
    return Vendor(
        sigstore.trusted_root, lambda name, bom: {name: as_bytes(sigstore.attest(statement(bom)))}, (IDENTITY, ISSUER)
    )


def _signed_list(key, name, data):
    listing = vendors.sums({name: data})
    return {".sha256": listing, ".sha256.sig": sign(key, listing)}


def _key_bundle(key, _, data):
    signed = vendors.message_signature(key, data)
    return {".sigstore.json": vendors.sigstore_bundle(vendors.hint(key), messageSignature=signed)}


SCHEMES = {  # Each with the scheme that an accepted record names.
    "ECDSA in base64": ("detached", _with_key(lambda key, _, data: {".sig": b64(sign(key, data))})),
    "raw Ed25519": ("detached", _with_key(lambda key, _, data: {".sig": sign(key, data)}, "ed25519")),
    "raw RSA": ("detached", _with_key(lambda key, _, data: {".sig": sign(key, data)}, "rsa")),
    "old cosign bundle": (
        "cosign-bundle",
        _with_key(lambda key, _, data: {".bundle": {"base64Signature": b64(sign(key, data))}}),
    ),
    "Sigstore bundle with a key": ("sigstore-bundle", _with_key(_key_bundle)),
    "keyless Sigstore bundle": ("sigstore-keyless", _keyless_blob),
    "keyless attestation": ("sigstore-keyless", _keyless_attestation),
    "keyless attestation with a timestamp alone": ("sigstore-keyless", lambda: _keyless_attestation(logs=False)),
    "DSSE with the SBOM as predicate": ("dsse", _inside(lambda key, bom: dsse(statement(bom), key))),
    "DSSE with the SBOM as subject": (
        "dsse",
        _with_key(lambda key, name, data: {".intoto.jsonl": vendors.provenance(key, {name: data})}),
    ),
    "X.509 chain": ("x509", _x509),
    "armored OpenPGP": ("openpgp", _with_pgp(lambda key, _, data: {".asc": key.sign(data)})),
    "binary OpenPGP": ("openpgp", _with_pgp(lambda key, _, data: {".sig": key.sign(data, armor=False)})),
    "text-mode OpenPGP": ("openpgp", _with_pgp(lambda key, _, data: {".sig": key.sign_text(data)})),
    "JWS": ("jws", _with_key(lambda key, _, data: {".jws": vendors.jws(key, data)})),
    "JSF": ("jsf", _inside(vendors.jsf)),
    "signed checksum list": ("checksums+detached", _with_key(_signed_list)),
    "clear-signed checksum list": (
        "checksums+openpgp",
        _with_pgp(lambda key, name, data: {".sha256.asc": key.clear_sign(vendors.sums({name: data}))}),
    ),
}
