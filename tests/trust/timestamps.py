"""An RFC 3161 authority that stamps any time it is asked to."""

import hashlib

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from tests.site import new_key, sign
from tests.trust.vendors import Holder, day

_SHA256, _ECDSA_SHA256 = bytes.fromhex("0609608648016503040201"), bytes.fromhex("06082a8648ce3d040302")
_SIGNED_DATA, _TST_INFO = bytes.fromhex("06092a864886f70d010702"), bytes.fromhex("060b2a864886f70d0109100104")
_CONTENT_TYPE, _MESSAGE_DIGEST = bytes.fromhex("06092a864886f70d010903"), bytes.fromhex("06092a864886f70d010904")
_POLICY = bytes.fromhex("06032a0304")
_SEQUENCE, _SET, _OCTETS, _FIRST = 0x30, 0x31, 0x04, 0xA0


def der(tag, *parts):
    body = b"".join(parts)
    size = len(body).to_bytes(max(1, (len(body).bit_length() + 7) // 8))
    return bytes([tag]) + (size if len(body) < 128 else bytes([0x80 | len(size)]) + size) + body


def _integer(value):
    return der(0x02, value.to_bytes(value.bit_length() // 8 + 1))


class TimestampAuthority:
    def __init__(self):
        self.root, self.key = Holder("Timestamp Root", ca=True), new_key()
        name = x509.Name.from_rfc4514_string("CN=Timestamps")
        builder = x509.CertificateBuilder(
            self.root.name,
            name,
            self.key.public_key(),
            x509.random_serial_number(),
            day("2024-01-01"),
            day("2026-06-01"),
        )
        purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.TIME_STAMPING])
        self.certificate = self.root.signed(builder.add_extension(purpose, True))

    def stamp(self, data, time, key=None):
        """As GitHub's, the response holds no certificate."""
        sha256 = der(_SEQUENCE, _SHA256)
        imprint = der(_SEQUENCE, sha256, der(_OCTETS, hashlib.sha256(data).digest()))
        when = der(0x18, f"{day(time):%Y%m%d%H%M%S}Z".encode())
        info = der(_SEQUENCE, _integer(1), _POLICY, imprint, _integer(7), when)
        attributes = (
            der(_SEQUENCE, _CONTENT_TYPE, der(_SET, _TST_INFO)),
            der(_SEQUENCE, _MESSAGE_DIGEST, der(_SET, der(_OCTETS, hashlib.sha256(info).digest()))),
        )
        signer = der(
            _SEQUENCE,
            _integer(1),
            der(_SEQUENCE, self.root.name.public_bytes(), _integer(self.certificate.serial_number)),
            sha256,
            der(_FIRST, *attributes),
            der(_SEQUENCE, _ECDSA_SHA256),
            der(_OCTETS, sign(key or self.key, der(_SET, *attributes))),
        )
        content = der(_SEQUENCE, _TST_INFO, der(_FIRST, der(_OCTETS, info)))
        signed = der(_SEQUENCE, _integer(3), der(_SET, sha256), content, der(_SET, signer))
        return der(_SEQUENCE, der(_SEQUENCE, _integer(0)), der(_SEQUENCE, _SIGNED_DATA, der(_FIRST, signed)))
