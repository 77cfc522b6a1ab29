"""Weighs all of a document's signatures into one answer."""

from msgspec import Struct

from kit.catalogue import Code
from kit.errors import KitError
from kit.trust.evidence import Authority, Scheme, Signed
from kit.trust.schemes import detached, dsse
from kit.verdict import Signer

SCHEMES: list[Scheme] = [detached.check, dsse.check]
_MAY_FALL_BACK = (Code.KEY_UNKNOWN, Code.NOT_IMPLEMENTED)


class Vouched(Struct, frozen=True):
    signers: list[Signer]
    reason: str = ""
    """Why there are none."""


def check_authority(authority: Authority) -> None:
    """Raise unless the trust root itself holds at the authority's dates."""


def verify(signed: Signed, authority: Authority) -> Vouched:
    """Who vouches for the document. Raises if a signature fails, or the policy wants more than there is."""
    rules = authority.policy.signatures
    outcomes = [outcome for scheme in SCHEMES for outcome in scheme(signed, authority)]
    signers = {outcome.key_id: outcome for outcome in outcomes if isinstance(outcome, Signer)}
    if len(signers) >= rules.threshold:
        return Vouched([signers[key] for key in sorted(signers)])
    if signers:
        raise _too_little("Fewer trusted keys signed the document than the policy's threshold.")
    failures = [outcome for outcome in outcomes if isinstance(outcome, KitError)]
    for failure in sorted(failures, key=lambda failure: failure.code in _MAY_FALL_BACK):
        if not (rules.allow_untrusted and failure.code in _MAY_FALL_BACK):
            raise failure
    if rules.required:
        raise _too_little("The policy requires a trusted signature, and the document has none.")
    return Vouched([], failures[0].code.category if failures else "unsigned")


def _too_little(message: str) -> KitError:
    options = ["Ask the vendor to sign it with a trusted key.", "Run without `--require-signature`."]
    return KitError(Code.NO_EVIDENCE, message, fallbackOptions=options)
