"""A site's CA, and a certificate from it for 127.0.0.1."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.site import new_key


def write_certificates(folder):
    ca_key, key, now = new_key(), new_key(), datetime.now(UTC)

    def issue(name, subject_key, *extensions):
        builder = x509.CertificateBuilder(
            x509.Name.from_rfc4514_string("CN=ca"),
            x509.Name.from_rfc4514_string(f"CN={name}"),
            subject_key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=1),
            now + timedelta(days=1),
        )
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(subject_key.public_key()), False)
        builder = builder.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), False)
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        (folder / f"{name}.pem").write_bytes(builder.sign(ca_key, hashes.SHA256()).public_bytes(Encoding.PEM))

    issue("ca", ca_key, x509.BasicConstraints(True, None), x509.KeyUsage(*[False] * 5, True, True, False, False))
    issue("server", key, x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]))
    (folder / "server.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
