"""Sigstore services of our own: one with logs, as the public one, and one with timestamps alone, as GitHub's."""

import base64
import hashlib
import json

import rfc8785
from cryptography import x509

from tests.site import as_bytes, dsse, new_key, sign
from tests.trust.timestamps import TimestampAuthority, der
from tests.trust.vendors import DER, Holder, b64, day, message_signature, public_der, sha256, sigstore_bundle

IDENTITY, ISSUER = "release@acme.example", "https://login.acme.example"
SIGNED_AT = "2026-03-01T09:05:00"
_SIGNED_AT = int(day(SIGNED_AT).timestamp())
_SINCE = {"start": "2024-01-01T00:00:00Z"}


def _log_id(key):
    return hashlib.sha256(public_der(key)).digest()


def _sized(data, width=2):
    return len(data).to_bytes(width) + data


def _fulcio(number, value):
    return x509.UnrecognizedExtension(x509.ObjectIdentifier(f"1.3.6.1.4.1.57264.1.{number}"), value)


def _authority(*certificates):
    return {
        "subject": {"organization": "Acme", "commonName": "Sigstore"},
        "uri": "https://sigstore.example",
        "certChain": {"certificates": [{"rawBytes": b64(one.public_bytes(DER))} for one in certificates]},
        "validFor": _SINCE,
    }


def signature_in(bundle):
    signed = bundle.get("messageSignature", {}).get("signature") or bundle["dsseEnvelope"]["signatures"][0]["sig"]
    return base64.b64decode(signed)


def stamped(bundle, *timestamps):
    listed = {"rfc3161Timestamps": [{"signedTimestamp": b64(one)} for one in timestamps]}
    return bundle | {"verificationMaterial": bundle["verificationMaterial"] | {"timestampVerificationData": listed}}


class Sigstore:
    def __init__(self, *, logs=True):
        self.has_logs, self.timestamps = logs, TimestampAuthority()
        self.authority, self.certificate_log, self.log = Holder("Fulcio", ca=True), new_key(), new_key()

    @property
    def trusted_root(self):
        def log(key):
            public = {"rawBytes": b64(public_der(key)), "keyDetails": "PKIX_ECDSA_P256_SHA_256", "validFor": _SINCE}
            described = {"baseUrl": "https://log.example", "hashAlgorithm": "SHA2_256", "publicKey": public}
            return described | {"logId": {"keyId": b64(_log_id(key))}}

        logs = {"tlogs": [log(self.log)], "ctlogs": [log(self.certificate_log)]}
        return as_bytes(
            {
                "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
                "certificateAuthorities": [_authority(self.authority.certificate)],
                "timestampAuthorities": [_authority(self.timestamps.certificate, self.timestamps.root.certificate)],
                **(logs if self.has_logs else {}),
            }
        )

    def signer(self, identity=IDENTITY, source_owner=None):
        """A ten-minute certificate, long expired, with the log's promise inside (RFC 6962)."""
        leaf = Holder("signer", self.authority, start="2026-03-01T09:00:00", end="2026-03-01T09:10:00")
        name = x509.UniformResourceIdentifier if "://" in identity else x509.RFC822Name
        leaf.extend(x509.SubjectAlternativeName([name(identity)]))
        leaf.extend(_fulcio(1, ISSUER.encode()) if self.has_logs else _fulcio(8, der(0x0C, ISSUER.encode())))
        if source_owner:
            leaf.extend(_fulcio(16, der(0x0C, source_owner.encode())))
        if not self.has_logs:
            return leaf
        stamp = (_SIGNED_AT * 1000).to_bytes(8)
        entry = _log_id(self.authority.key) + _sized(leaf.certificate.tbs_certificate_bytes, 3)
        promise = sign(self.certificate_log, b"\0\0" + stamp + b"\0\1" + entry + b"\0\0")
        listed = _sized(_sized(b"\0" + _log_id(self.certificate_log) + stamp + b"\0\0\4\3" + _sized(promise)))
        oid = x509.ObjectIdentifier("1.3.6.1.4.1.11129.2.4.2")
        leaf.extend(x509.UnrecognizedExtension(oid, b"\4" + _sized(listed, 1)))
        return leaf

    def sign_blob(self, data, identity=IDENTITY, source_owner=None):
        leaf = self.signer(identity, source_owner)
        signed = message_signature(leaf.key, data)
        spec = {
            "data": {"hash": {"algorithm": "sha256", "value": sha256(data)}},
            "signature": {"content": signed["signature"], "publicKey": {"content": b64(leaf.pem)}},
        }
        return self._bundle(leaf, ("hashedrekord", "0.0.1"), spec, messageSignature=signed)

    def attest(self, statement, identity=IDENTITY, kind=("dsse", "0.0.1"), logged_payload=None):
        leaf = self.signer(identity)
        envelope = dsse(statement, leaf.key)
        signature = envelope["signatures"][0]["sig"]
        payload_hash = {"algorithm": "sha256", "value": sha256(as_bytes(logged_payload or statement))}
        if kind[0] == "intoto":
            signatures = [{"sig": b64(signature.encode()), "publicKey": b64(leaf.pem)}]
            spec = {"content": {"envelope": {"signatures": signatures}, "payloadHash": payload_hash}}
        else:
            spec = {"payloadHash": payload_hash, "signatures": [{"signature": signature, "verifier": b64(leaf.pem)}]}
        return self._bundle(leaf, kind, spec, dsseEnvelope=envelope)

    def _bundle(self, leaf, kind, spec, **content):
        material = {"certificate": {"rawBytes": b64(leaf.certificate.public_bytes(DER))}}
        if self.has_logs:
            return sigstore_bundle(material | {"tlogEntries": [self._entry(*kind, spec)]}, **content)
        return stamped(sigstore_bundle(material, **content), self.timestamps.stamp(signature_in(content), SIGNED_AT))

    def _entry(self, kind, version, spec):
        body, log_id = json.dumps({"apiVersion": version, "kind": kind, "spec": spec}).encode(), _log_id(self.log)
        root_hash = b64(hashlib.sha256(b"\0" + body).digest())
        note = f"log.example\n1\n{root_hash}\n"
        checkpoint = f"{note}\n\u2014 log.example {b64(log_id[:4] + sign(self.log, note.encode()))}\n"
        promised = {"body": b64(body), "integratedTime": _SIGNED_AT, "logID": log_id.hex(), "logIndex": 0}
        return {
            "logIndex": "0",
            "logId": {"keyId": b64(log_id)},
            "kindVersion": {"kind": kind, "version": version},
            "integratedTime": str(_SIGNED_AT),
            "inclusionPromise": {"signedEntryTimestamp": b64(sign(self.log, rfc8785.dumps(promised)))},
            "inclusionProof": {
                "logIndex": "0",
                "rootHash": root_hash,
                "treeSize": "1",
                "hashes": [],
                "checkpoint": {"envelope": checkpoint},
            },
            "canonicalizedBody": b64(body),
        }
