"""Weighs all of a document's signatures into one answer."""

from collections.abc import Iterable

from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.arrival import Arrival
from kit.model.verdict import Signer
from kit.trust import schemes, scopes
from kit.trust.authority import Authority
from kit.trust.claims import Claim, Outcome, Period, Signed, restated
from kit.trust.keyring import Keyring
from kit.trust.root import end_of
from kit.trust.validity import date_error

_MAY_FALL_BACK = (Code.KEY_UNKNOWN, Code.NOT_IMPLEMENTED)
_GRAVEST_FIRST = (
    Code.KEY_REVOKED,
    Code.SIGNATURE_INVALID,
    Code.HASH_MISMATCH,
    Code.ALG_UNSUPPORTED,
    Code.ACCESS_DENIED,
    Code.KEY_EXPIRED,
    Code.SIGNATURE_EXPIRED,
    Code.DATE_REQUIRED,
    *_MAY_FALL_BACK,
)
_MISPLACED = "Move the document to its supplier's folder. If it belongs here, add the key again with a wider `--scope`."
_WRONG_LEVEL = (
    "Paths count from the folder given to `ingest`, so give the one that holds the suppliers' folders: "
    "the folder above, if you named a supplier's own."
)


class Verification(Struct, frozen=True):
    signers: list[Signer]
    reason: str = ""
    """Why there are none."""


def check_authority(authority: Authority) -> None:
    """Raise unless the trust root itself holds at the authority's dates."""
    expires = authority.root.content.expires
    if error := date_error([Period(None, expires)], authority):
        remedy = "Get a newer version, which its holder makes with `ingest-kit trust renew`."
        if error.code is Code.KEY_EXPIRED:
            raise KitError(error.code, "The trust root has expired.", remedy=remedy, notAfter=expires)
        message = "The trust root has expired by this host's clock."
        raise KitError(
            error.code, message, remedy=f"{remedy} Or judge at a past date with `--as-of`.", notAfter=expires
        )


def verify(signed: Signed, authority: Authority) -> Verification:
    """Who vouches for the document. Raises if a signature fails, or the policy wants more than there is."""
    return conclude(
        schemes.outcomes(signed, authority.keyring), signed.arrival.input, authority, signed.arrival.carrier
    )


def raise_if_hopeless(outcomes: list[Outcome], authority: Authority) -> None:
    """Raise what `conclude` would under any path."""
    failures = [outcome for outcome in outcomes if isinstance(outcome, KitError)]
    is_changed = any(failure.code is Code.HASH_MISMATCH for failure in failures)
    if is_changed or len(failures) == len(outcomes):
        _raise_gravest(failures, authority.policy.signatures.allow_untrusted and not is_changed)


def conclude(outcomes: list[Outcome], path: str, authority: Authority, carrier: Arrival | None = None) -> Verification:
    """`path` is what scopes are matched against."""
    keyring, rules, paths = authority.keyring, authority.policy.signatures, [path]
    signers, failures = _weigh(outcomes, [path], authority, keyring)
    while carrier:
        paths.append(carrier.input)
        carried, carrier_failures = _weigh(schemes.of_carrier(carrier, keyring), paths, authority, keyring)
        if not carried:
            _raise_gravest(carrier_failures, rules.allow_untrusted)
        signers, failures, carrier = carried | signers, failures + carrier_failures, carrier.carrier
    if len(signers) >= rules.threshold:
        return Verification([signers[key] for key in sorted(signers)])
    if signers:
        _raise_gravest([failure for failure in failures if failure.code is Code.DATE_REQUIRED], False)
        options = ["Ask for signatures by more of the trusted keys.", "Lower `signatures.threshold` in the policy."]
        message = "Fewer trusted keys signed the document than the policy's threshold."
        raise KitError(
            Code.NO_EVIDENCE, message, fallbackOptions=options, signers=len(signers), threshold=rules.threshold
        )
    _raise_gravest(failures, rules.allow_untrusted)
    if (rules.required or keyring.scoped) and not scopes.matching(rules.allow_unsigned, path):
        raise _signature_required(keyring.scoped, bool(rules.allow_unsigned))
    return Verification([], failures[0].code.category if failures else "unsigned")


def _weigh(
    outcomes: Iterable[Outcome], paths: list[str], authority: Authority, keyring: Keyring
) -> tuple[dict[str, Signer], list[KitError]]:
    signers: dict[str, Signer] = {}
    failures = []
    for outcome in outcomes:
        judged = outcome if isinstance(outcome, KitError) else _judge(outcome, paths, authority, keyring)
        if isinstance(judged, KitError):
            failures.append(judged)
        else:
            signers.setdefault(judged.key_id, judged)
    if any(failure.code is Code.HASH_MISMATCH for failure in failures):  # No signature makes up for that.
        _raise_gravest(failures, False)
    return signers, failures


def _judge(claim: Claim, paths: list[str], authority: Authority, keyring: Keyring) -> Signer | KitError:
    entry = claim.entry
    scope = next(filter(None, (scopes.matching(entry.scopes, path) for path in paths)), None) if entry.scopes else None
    error: KitError | None
    if keyring.revokes(claim):  # First: no date revives a revoked key.
        error = KitError(Code.KEY_REVOKED)
    elif entry.weak:
        error = KitError(Code.ALG_UNSUPPORTED, algorithm=entry.algorithm)
    elif entry.scopes and not scope:
        is_anothers = any(scopes.matching(other.scopes, path) for other in keyring.entries for path in paths)
        remedy = _MISPLACED if is_anothers else f"{_WRONG_LEVEL} Otherwise: {_MISPLACED}"
        message = "The signer is trusted, but not for this path."
        error = KitError(Code.ACCESS_DENIED, message, remedy=remedy, scopes=list(entry.scopes))
    else:
        error = date_error([Period(entry.valid_from, end_of(entry)), *claim.periods], authority) or claim.refusal
    if error:
        return restated(error, keyId=claim.key_id, keyName=entry.name)
    authority_id = entry.id if entry.id != claim.key_id else None
    return Signer(claim.scheme, claim.key_id, entry.name, claim.identity, scope, authority_id)


def _raise_gravest(failures: list[KitError], allow_untrusted: bool) -> None:
    fatal = [failure for failure in failures if not (allow_untrusted and failure.code in _MAY_FALL_BACK)]
    if fatal:
        raise restated(min(fatal, key=lambda failure: _GRAVEST_FIRST.index(failure.code)))


def _signature_required(scoped: bool, has_exempt_paths: bool) -> KitError:
    options = [
        "Ask the supplier to sign it with a trusted key.",
        "Name its path under `signatures.allowUnsigned` in the policy.",
    ]
    if has_exempt_paths:
        options.append(f"If the policy names it already: {_WRONG_LEVEL}")
    if scoped:
        message = "The trust root has scoped keys, so every document needs a trusted signature, and this one has none."
    else:
        message = "The policy requires a trusted signature, and the document has none."
        options.append("Run without `--require-signature` and `signatures.required`.")
    return KitError(Code.NO_EVIDENCE, message, fallbackOptions=options)
