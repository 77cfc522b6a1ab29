"""Signs as vendors' tools do, with keys that are made on the spot."""

import base64
import hashlib
import json
from datetime import UTC, datetime, timedelta
from random import SystemRandom

import jwt
import pysequoia
import rfc8785
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from openpgp.composed import DetachedSignature, SignedSecretKey

from tests.site import as_bytes, dsse, new_key, sign

PEM, DER = serialization.Encoding.PEM, serialization.Encoding.DER


def day(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def b64(data):
    return base64.b64encode(data).decode()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def public_der(key):
    return key.public_key().public_bytes(DER, serialization.PublicFormat.SubjectPublicKeyInfo)


def hint(key):
    return {"publicKey": {"hint": b64(hashlib.sha256(public_der(key)).digest())}}


def message_signature(key, data):
    digest = {"algorithm": "SHA2_256", "digest": b64(hashlib.sha256(data).digest())}
    return {"messageDigest": digest, "signature": b64(sign(key, data))}


def sigstore_bundle(material, **content):
    return {"mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json", "verificationMaterial": material, **content}


def provenance(key, files):
    subjects = [{"name": name, "digest": {"sha256": sha256(data)}} for name, data in files.items()]
    kinds = {"_type": "https://in-toto.io/Statement/v1", "predicateType": "https://slsa.dev/provenance/v1"}
    return json.dumps(dsse({**kinds, "subject": subjects, "predicate": {}}, key)).encode() + b"\n"


def sums(files, algorithm="sha256"):
    return "".join(f"{hashlib.new(algorithm, data).hexdigest()}  {name}\n" for name, data in files.items()).encode()


def jws(key, data, algorithm="ES256", **headers):
    header, _, signature = jwt.api_jws.encode(data, key, algorithm, headers).split(".")
    return f"{header}..{signature}".encode()


def jsf_signer(key, document, algorithm="ES256", wrap=lambda signer: signer, **members):
    signer, method = {"algorithm": algorithm, **members}, jwt.get_algorithm_by_name(algorithm)
    value = method.sign(rfc8785.dumps(document | {"signature": wrap(signer)}), key)
    return signer | {"value": base64.urlsafe_b64encode(value).rstrip(b"=").decode()}


def jsf(key, document, **members):
    jwk = jwt.get_algorithm_by_name("ES256").to_jwk(key.public_key(), as_dict=True)
    return as_bytes(document | {"signature": jsf_signer(key, document, publicKey=jwk, **members)})


def key_usage(authority):
    return x509.KeyUsage(not authority, False, False, False, False, authority, authority, False, False)


class Holder:
    """A certificate with its key. Without an issuer it signs itself."""

    def __init__(self, name, issuer=None, *, ca=False, key=None, start="2024-01-01", end="2090-01-01", purpose=None):
        self.key = key or new_key()
        self.name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        self.issuer = issuer or self
        self.builder = (
            x509.CertificateBuilder(
                self.issuer.name, self.name, self.key.public_key(), x509.random_serial_number(), day(start), day(end)
            )
            .add_extension(x509.BasicConstraints(ca, None), True)
            .add_extension(key_usage(ca), True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(self.key.public_key()), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self.issuer.key.public_key()), False)
        )
        if not ca:
            purposes = x509.ExtendedKeyUsage([purpose or ExtendedKeyUsageOID.CODE_SIGNING])
            self.builder = self.builder.add_extension(purposes, False)
        self.certificate = self.issuer.signed(self.builder)

    def signed(self, builder):
        return builder.sign(self.key, None if isinstance(self.key, ed25519.Ed25519PrivateKey) else hashes.SHA256())

    def extend(self, extension, critical=False):
        self.builder = self.builder.add_extension(extension, critical)
        self.certificate = self.issuer.signed(self.builder)

    @property
    def pem(self):
        return self.certificate.public_bytes(PEM)

    def crl(self, *holders):
        issued = day("2026-05-01")
        revoked = [x509.RevokedCertificateBuilder(one.certificate.serial_number, issued).build() for one in holders]
        builder = x509.CertificateRevocationListBuilder(self.name, issued, issued + timedelta(days=7), [], revoked)
        return self.signed(builder).public_bytes(PEM)


class Pgp:
    """An OpenPGP key with a signing subkey. Its signatures are dated by the clock."""

    def __init__(self, lifetime=None, **kind):
        seconds = int(lifetime.total_seconds()) if lifetime else None
        self.secret = pysequoia.Tsk.generate("Acme <release@acme.example>", validity_seconds=seconds, **kind)
        self.cert = self.secret.extract_certificate()

    @property
    def public(self):
        return str(self.cert).encode()

    def revoked(self):
        revocation = bytes(self.cert.revoke(self.secret.certifier()))
        return str(pysequoia.Cert.from_bytes(bytes(self.cert) + revocation)).encode()

    def sign(self, data, armor=True):
        return pysequoia.sign(self.secret.signer(), data, mode=pysequoia.SignatureMode.DETACHED, armor=armor)

    def sign_text(self, data):
        secret, _ = SignedSecretKey.from_armor(str(self.secret))
        signing = next(one for one in secret.secret_subkeys if one.signatures[0].key_flags().sign)
        return DetachedSignature.sign_text_data(SystemRandom(), signing, None, "sha256", data).to_bytes()

    def clear_sign(self, data):
        return pysequoia.sign(self.secret.signer(), data, mode=pysequoia.SignatureMode.CLEAR)
