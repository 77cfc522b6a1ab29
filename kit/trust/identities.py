"""Whom a keyless certificate names, and which of the trust root's identities that is."""

import re
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat import asn1

from kit.errors.catalogue import Code
from kit.errors.exception import KitError

_PLAIN_ISSUER, _USER_NAME, _ISSUER, _SOURCE_OWNER = (
    x509.ObjectIdentifier(f"1.3.6.1.4.1.57264.1.{number}") for number in (1, 7, 8, 16)
)
# A whole host and a whole owner come first. `/.*` is a regular expression, as other tools take them.
_PATTERN = re.compile(r"[a-z][a-z0-9+.-]*://[^/*]+/[^/*]+/[^*]*(?<!/\.)\*")


class Keyless(NamedTuple):
    """Whom a Sigstore certificate must name."""

    identity: str
    issuer: str

    def check(self) -> None:
        """Raise if a `*` is anywhere but at the end of an identity, after its owner."""
        if "*" in self.issuer:
            remedy = "Give the issuer's whole URL."
            raise KitError(Code.USAGE_INVALID, "An issuer is matched exactly, so it has no `*`.", remedy=remedy)
        if "*" in self.identity and not _PATTERN.fullmatch(self.identity):
            raise KitError(
                Code.USAGE_INVALID,
                "An identity is no regular expression. It may have one `*`, at the end, after `https://HOST/OWNER/`.",
                remedy="Give the whole identity, or its start, as in "
                '"https://github.com/OWNER/REPO/.github/workflows/release.yml@refs/tags/*".',
                identity=self.identity[:512],
            )


class Holder(NamedTuple):
    """What a certificate says, before anything of it is verified."""

    identities: list[str]
    issuer: str | None
    source_owner: str | None
    """The owner of the repository that ran the workflow."""

    def named_by(self, trusted: str) -> str | None:
        """The identity that is `trusted`, or that starts as this pattern does."""
        if not _PATTERN.fullmatch(trusted):
            return trusted if trusted in self.identities else None
        return next((identity for identity in self.identities if identity.startswith(trusted[:-1])), None)

    def is_borrowed(self, identity: str) -> bool:
        """Anyone may call a public reusable workflow, and is then certified under that workflow's identity."""
        return bool(self.source_owner) and not identity.lower().startswith(f"{self.source_owner}/".lower())


def holder_of(certificate: x509.Certificate) -> Holder:
    """Raises ValueError if the certificate is damaged."""
    identities: list[str] = []
    stated: dict[x509.ObjectIdentifier, str] = {}
    for extension in certificate.extensions:
        if isinstance(names := extension.value, x509.SubjectAlternativeName):
            identities += names.get_values_for_type(x509.RFC822Name)
            identities += names.get_values_for_type(x509.UniformResourceIdentifier)
            others = names.get_values_for_type(x509.OtherName)
            identities += [asn1.decode_der(str, other.value) for other in others if other.type_id == _USER_NAME]
        elif extension.oid == _PLAIN_ISSUER:
            stated[extension.oid] = extension.value.public_bytes().decode()
        elif extension.oid in (_ISSUER, _SOURCE_OWNER):
            stated[extension.oid] = asn1.decode_der(str, extension.value.public_bytes())
    return Holder(identities, stated.get(_ISSUER) or stated.get(_PLAIN_ISSUER), stated.get(_SOURCE_OWNER))


def narrowness(trusted: str) -> tuple[bool, int]:
    """Orders the identities and patterns that name one holder."""
    return not trusted.endswith("*"), len(trusted)
