"""A private Sigstore: a certificate authority, a certificate log, and a signature log with one entry."""

import hashlib
import json

import rfc8785
from cryptography import x509

from tests.site import as_bytes, dsse, new_key, sign
from tests.trust.vendors import DER, Holder, b64, day, message_signature, public_der, sha256, sigstore_bundle

IDENTITY, ISSUER = "release@acme.example", "https://login.acme.example"
_SIGNED_AT = int(day("2026-03-01T09:05:00").timestamp())
_SINCE = {"start": "2024-01-01T00:00:00Z"}


def _log_id(key):
    return hashlib.sha256(public_der(key)).digest()


def _sized(data, width=2):
    return len(data).to_bytes(width) + data


class Sigstore:
    def __init__(self):
        self.authority, self.certificate_log, self.log = Holder("Fulcio", ca=True), new_key(), new_key()

    @property
    def trusted_root(self):
        def log(key):
            public = {"rawBytes": b64(public_der(key)), "keyDetails": "PKIX_ECDSA_P256_SHA_256", "validFor": _SINCE}
            described = {"baseUrl": "https://log.example", "hashAlgorithm": "SHA2_256", "publicKey": public}
            return described | {"logId": {"keyId": b64(_log_id(key))}}

        authority = {
            "subject": {"organization": "Acme", "commonName": "Fulcio"},
            "uri": "https://fulcio.example",
            "certChain": {"certificates": [{"rawBytes": b64(self.authority.certificate.public_bytes(DER))}]},
            "validFor": _SINCE,
        }
        return as_bytes(
            {
                "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
                "tlogs": [log(self.log)],
                "certificateAuthorities": [authority],
                "ctlogs": [log(self.certificate_log)],
                "timestampAuthorities": [],
            }
        )

    def signer(self, identity=IDENTITY):
        """A ten-minute certificate, long expired, with the log's promise inside (RFC 6962)."""
        leaf = Holder("signer", self.authority, start="2026-03-01T09:00:00", end="2026-03-01T09:10:00")
        leaf.extend(x509.SubjectAlternativeName([x509.RFC822Name(identity)]))
        leaf.extend(x509.UnrecognizedExtension(x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.1"), ISSUER.encode()))
        stamp = (_SIGNED_AT * 1000).to_bytes(8)
        entry = _log_id(self.authority.key) + _sized(leaf.certificate.tbs_certificate_bytes, 3)
        promise = sign(self.certificate_log, b"\0\0" + stamp + b"\0\1" + entry + b"\0\0")
        listed = _sized(_sized(b"\0" + _log_id(self.certificate_log) + stamp + b"\0\0\4\3" + _sized(promise)))
        oid = x509.ObjectIdentifier("1.3.6.1.4.1.11129.2.4.2")
        leaf.extend(x509.UnrecognizedExtension(oid, b"\4" + _sized(listed, 1)))
        return leaf

    def sign_blob(self, data, identity=IDENTITY):
        leaf = self.signer(identity)
        signed = message_signature(leaf.key, data)
        spec = {
            "data": {"hash": {"algorithm": "sha256", "value": sha256(data)}},
            "signature": {"content": signed["signature"], "publicKey": {"content": b64(leaf.pem)}},
        }
        return sigstore_bundle(self._logged(leaf, "hashedrekord", spec), messageSignature=signed)

    def attest(self, statement):
        leaf = self.signer()
        envelope = dsse(statement, leaf.key)
        spec = {
            "envelopeHash": {"algorithm": "sha256", "value": sha256(as_bytes(envelope))},
            "payloadHash": {"algorithm": "sha256", "value": sha256(as_bytes(statement))},
            "signatures": [{"signature": envelope["signatures"][0]["sig"], "verifier": b64(leaf.pem)}],
        }
        return sigstore_bundle(self._logged(leaf, "dsse", spec), dsseEnvelope=envelope)

    def _logged(self, leaf, kind, spec):
        body, log_id = json.dumps({"apiVersion": "0.0.1", "kind": kind, "spec": spec}).encode(), _log_id(self.log)
        root_hash = b64(hashlib.sha256(b"\0" + body).digest())
        note = f"log.example\n1\n{root_hash}\n"
        checkpoint = f"{note}\n\u2014 log.example {b64(log_id[:4] + sign(self.log, note.encode()))}\n"
        promised = {"body": b64(body), "integratedTime": _SIGNED_AT, "logID": log_id.hex(), "logIndex": 0}
        entry = {
            "logIndex": "0",
            "logId": {"keyId": b64(log_id)},
            "kindVersion": {"kind": kind, "version": "0.0.1"},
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
        return {"certificate": {"rawBytes": b64(leaf.certificate.public_bytes(DER))}, "tlogEntries": [entry]}
