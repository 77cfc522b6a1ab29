"""Chains of X.509 certificates. Candidates are laid out by name, and OpenSSL judges each as `openssl verify` does."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

from cryptography.x509 import Certificate
from OpenSSL import crypto

from kit.errors.catalogue import Code
from kit.errors.exception import KitError

Chain = tuple[Certificate, ...]
"""A certificate, then its issuer, and so on."""

_MOST_CANDIDATES = 64  # Certificates of one name could be put in any order.
_NO_CHECK_TIME = 0x200000  # X509_V_FLAG_NO_CHECK_TIME, which pyOpenSSL does not name.

# By OpenSSL's X509_V_ERR numbers.
_OTHER_KEY = (2, 7, 18, 19, 20, 21)
_BROKEN_RULES = {
    (25,): "it is longer than an authority in it allows",
    (32, 79): "one of its issuers is not an authority",
    (34,): "a certificate has a critical extension that is not known",
    (47, 48): "a name is outside what an authority in it may certify",
}


def comparable(name: str | None) -> str:
    """A name without letter case and spaces, which X.509 does not count."""
    return re.sub(r"\\?\s", "", name or "").lower()


def subject_of(certificate: Certificate) -> str:
    return comparable(certificate.subject.rfc4514_string())


def issuer_of(certificate: Certificate) -> str:
    return comparable(certificate.issuer.rfc4514_string())


def is_self_issued(certificate: Certificate) -> bool:
    return subject_of(certificate) == issuer_of(certificate)


def valid_chains(
    leaf: Certificate, presented: Sequence[Certificate], anchors: Sequence[Certificate]
) -> list[Chain] | KitError:
    """The chains to an anchor, shortest first, or why there is none. Dates are left to the caller."""
    candidates = list(islice(_candidates(leaf, [one for one in presented if one not in anchors]), _MOST_CANDIDATES))
    valid, faults = [], []
    for candidate in candidates:
        issuer = issuer_of(candidate[-1])
        for anchor in (one for one in anchors if subject_of(one) == issuer):
            try:
                valid.append(_validated(candidate, anchor))
            except crypto.X509StoreContextError as error:
                faults.append((error.errors[0], anchor))
    return valid or (_refused(faults) if faults else _unreached(candidates[-1][-1]))


def _candidates(leaf: Certificate, presented: Sequence[Certificate]) -> Iterator[Chain]:
    """OpenSSL takes the first issuer that fits and never turns back, so it would miss a renewed or cross-signed one."""
    subjects = [(subject_of(one), one) for one in presented]
    waiting: deque[Chain] = deque([(leaf,)])
    while waiting:
        yield (chain := waiting.popleft())
        issuer = issuer_of(chain[-1])
        waiting += [(*chain, one) for subject, one in subjects if subject == issuer and one not in chain]


def _validated(candidate: Chain, anchor: Certificate) -> Chain:
    store = crypto.X509Store()
    store.add_cert(crypto.X509.from_cryptography(anchor))
    store.set_flags(crypto.X509StoreFlags.PARTIAL_CHAIN | _NO_CHECK_TIME)  # An intermediate may be the anchor.
    leaf, *issuers = map(crypto.X509.from_cryptography, candidate)
    return tuple(one.to_cryptography() for one in crypto.X509StoreContext(store, leaf, issuers).get_verified_chain())


def _refused(faults: Sequence[tuple[int, Certificate]]) -> KitError:
    number, anchor = min(faults, key=lambda fault: fault[0] in _OTHER_KEY)
    if number in _OTHER_KEY:
        message = "The chain names an authority in the trust root, but a certificate in it is not signed by its issuer."
        remedy = (
            "Ask the supplier, by a separate channel, whether its authority has a new key. If not, refuse the file."
        )
    else:
        rule = next((rule for numbers, rule in _BROKEN_RULES.items() if number in numbers), "it breaks a rule of X.509")
        message = f"The chain leads to a certificate in the trust root, but {rule}."
        remedy = "Ask the supplier for a chain that `openssl verify` accepts, or add the signing certificate itself."
    return KitError(Code.KEY_UNKNOWN, message, remedy=remedy, issuer=anchor.subject.rfc4514_string())


def _unreached(top: Certificate) -> KitError:
    if is_self_issued(top):
        message = "The chain is complete, but the certificate at its top is not in the trust root."
        remedy = "Get that certificate from the supplier by a separate channel, and add it with `ingest-kit trust add`."
    else:
        message = "The chain ends at an issuer whose certificate is neither with the signature nor in the trust root."
        remedy = (
            "If that issuer is an intermediate, ask the supplier to send its certificate with the signature. "
            "If it is the supplier's authority, get it by a separate channel and add it with `ingest-kit trust add`."
        )
    return KitError(Code.KEY_UNKNOWN, message, remedy=remedy, issuer=top.issuer.rfc4514_string())
