"""A Sigstore `trusted_root.json`: its certificate authorities, logs and timestamp authorities."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import msgspec
from cryptography import x509
from cryptography.x509.verification import Criticality, ExtensionPolicy, PolicyBuilder, Store, VerificationError
from sigstore_models.common.v1 import TimeRange
from sigstore_models.trustroot import v1

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing import jsonio


class Issuing(NamedTuple):
    """A certificate authority or a timestamp authority."""

    chain: list[x509.Certificate]
    """The root is last."""
    period: TimeRange


class SigstoreRoot:
    def __init__(self, text: bytes) -> None:
        """Raises ValueError if this is no Sigstore root, or one that can prove no time."""
        # The protobuf form of JSON leaves out empty lists, and GitHub's own root has no logs.
        members = dict.fromkeys(("tlogs", "ctlogs"), msgspec.Raw(b"[]")) | msgspec.json.decode(
            text, type=jsonio.Members
        )
        root = v1.TrustedRoot.model_validate_json(jsonio.encode(members), extra="ignore")
        self.logs, self.certificate_logs = root.tlogs, root.ctlogs
        self.authorities = _issuing(root.certificate_authorities)
        self.timestamp_authorities = _issuing(root.timestamp_authorities)
        if not self.authorities or not (self.logs or self.timestamp_authorities):
            raise ValueError("nothing could be verified under this root")

    def chains(self, leaf: x509.Certificate, time: datetime) -> Iterator[Issuing]:
        """The paths above a certificate that are valid at this time, each with its authority's own period."""
        # The library's defaults ask for a TLS client's purpose. The caller checks for code signing.
        above, signing = (
            policy.may_be_present(x509.ExtendedKeyUsage, Criticality.AGNOSTIC, None)
            for policy in (ExtensionPolicy.webpki_defaults_ca(), ExtensionPolicy.webpki_defaults_ee())
        )
        builder = PolicyBuilder().time(time).extension_policies(ca_policy=above, ee_policy=signing)
        for chain, period in self.authorities:
            if any(certificate.subject == leaf.issuer for certificate in chain):
                with suppress(VerificationError, x509.UnsupportedGeneralNameType):
                    verifier = builder.store(Store(chain)).build_client_verifier()
                    yield Issuing(verifier.verify(leaf, []).chain[1:], period)


def _issuing(authorities: Sequence[v1.CertificateAuthority]) -> list[Issuing]:
    return [
        Issuing([x509.load_der_x509_certificate(one.raw_bytes) for one in listed], authority.valid_for)
        for authority in authorities
        if (listed := authority.cert_chain.certificates)
    ]


def within(period: TimeRange | None, time: datetime) -> bool:
    return period is None or (period.start <= time and (period.end is None or time <= period.end))


def not_in_root(what: str) -> KitError:
    """What cannot be checked is no sign of tampering."""
    return KitError(
        Code.KEY_UNKNOWN,
        f"The identity is trusted, but its Sigstore root does not list {what}, or not for the time of signing.",
        remedy="Add a newer Sigstore root of the service that the supplier signs with, under the same identity. "
        "For GitHub, `gh attestation trusted-root` prints it.",
    )


def disproved(message: str) -> KitError:
    remedy = "Get the bundle from the supplier again, and copy it byte for byte."
    return KitError(Code.SIGNATURE_INVALID, message, remedy=remedy)
