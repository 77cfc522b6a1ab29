"""Keyless Sigstore bundles, against the Sigstore roots and the identities that the trust root holds."""

from datetime import datetime
from functools import partial

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing.dates import rfc3339
from kit.trust import keys
from kit.trust.certificates import MALFORMED
from kit.trust.claims import Claim, Outcome, restated, undecodable
from kit.trust.identities import Holder, holder_of, narrowness
from kit.trust.keyring import Keyring
from kit.trust.root import Entry
from kit.trust.schemes.material import SignedMessage, Witnesses
from kit.trust.sigstore_root import SigstoreRoot, disproved, not_in_root, within


def check_bundle(certificate: bytes, witnesses: Witnesses, signed: SignedMessage, keyring: Keyring) -> list[Outcome]:
    """The certificate lives for minutes, so it is judged at the time that a log or a timestamp proves."""
    if not (witnesses.log_entries or witnesses.timestamps):
        return [_undated()]
    keyring.limits.check("max_signatures", len(witnesses.log_entries) + len(witnesses.timestamps))
    try:
        leaf = x509.load_der_x509_certificate(certificate)
        holder = holder_of(leaf)
    except MALFORMED:
        return [undecodable()]
    named = _naming(holder, keyring)
    if isinstance(named, KitError):
        return [named]
    roots = {entry: keyring.once(("sigstore", entry.material), None, partial(_root_of, entry)) for entry in named}
    issuing = [entry for entry, root in roots.items() if any(root.chains(leaf, leaf.not_valid_before_utc))]
    if not issuing:
        return [restated(not_in_root("the authority of the certificate"), identity=next(iter(named.values()))[:512])]
    # One entry decides, so that one signature never counts twice and no pattern gets round a revoked identity.
    candidates = (entry for entry in named if entry in issuing or entry.id in keyring.revoked)
    deciding = max(candidates, key=lambda entry: narrowness(entry.identity or ""))
    failures: list[Outcome] = []
    for entry in issuing:
        if entry.id == deciding.id or deciding.id in keyring.revoked:
            try:
                _verify(leaf, witnesses, signed, roots[entry])
            except KitError as error:
                failures.append(restated(error, identity=named[deciding][:512]))
            else:
                return [Claim("sigstore-keyless", deciding, deciding.id, named[deciding])]
    return failures


def _root_of(entry: Entry) -> SigstoreRoot:
    return SigstoreRoot(entry.text())


def _naming(holder: Holder, keyring: Keyring) -> dict[Entry, str] | KitError:
    """The entries that trust the holder, each with the identity that it matches."""
    alike = {entry: name for entry in keyring.of_kind("sigstore") if (name := holder.named_by(entry.identity or ""))}
    issued = {entry: name for entry, name in alike.items() if entry.issuer == holder.issuer}
    if named := {one: name for one, name in issued.items() if name == one.identity or not holder.is_borrowed(name)}:
        return named
    if issued:
        message = "The identity matches a trusted pattern, but another owner's repository called that workflow."
        remedy = "Anyone may call a public workflow. Ask the supplier to sign in a workflow of its own."
    elif alike:
        message = "The keyless certificate's identity is trusted, but from another issuer."
        remedy = "If you trust this issuer too, run `ingest-kit trust add` again with it as `--issuer`."
    else:
        message = "The keyless certificate's identity is not in the trust root."
        remedy = "If you trust it, run `ingest-kit trust add` with a Sigstore root, `--identity` and `--issuer`."
    identity = holder.identities[0][:512] if holder.identities else None
    issuer = holder.issuer and holder.issuer[:512]
    return KitError(Code.KEY_UNKNOWN, message, remedy=remedy, identity=identity, issuer=issuer)


def _verify(leaf: x509.Certificate, witnesses: Witnesses, signed: SignedMessage, root: SigstoreRoot) -> None:
    key = keys.supported(leaf.public_key())
    if not keys.verifies(key, signed.signature, signed.message):
        raise KitError(Code.SIGNATURE_INVALID)
    if keys.is_weak(key):
        raise KitError(Code.ALG_UNSUPPORTED, algorithm=keys.algorithm_of(key))
    if not _signs_code(leaf):
        raise disproved("The keyless certificate is not for signing code.")
    times = _proven_times(leaf, witnesses, signed, root)
    if not times:
        raise _undated()
    for time in times:
        if not leaf.not_valid_before_utc <= time <= leaf.not_valid_after_utc:
            message = "The keyless certificate was not valid at the time that the bundle proves."
            raise KitError(Code.KEY_EXPIRED, message, remedy="Ask the supplier to sign again.", signedAt=rfc3339(time))
        chain = next((chain for chain, period in root.chains(leaf, time) if within(period, time)), None)
        if chain is None:
            raise not_in_root("the authority of the certificate")
        if root.certificate_logs and time is times[0]:
            from kit.trust.schemes import logs

            logs.check_certificate(leaf, chain, root)


def _proven_times(
    leaf: x509.Certificate, witnesses: Witnesses, signed: SignedMessage, root: SigstoreRoot
) -> list[datetime]:
    """Every timestamp must hold. As in `gh`, a root that has a log asks for an entry in it."""
    from kit.trust.schemes import timestamp

    stamped = [timestamp.proven_time(one, signed.signature, root) for one in witnesses.timestamps]
    if not root.logs:
        return stamped
    if not witnesses.log_entries:
        message = "The bundle has no log entry, and the Sigstore service that issued its certificate keeps a log."
        raise KitError(Code.NOT_IMPLEMENTED, message, remedy="Ask the supplier for a bundle with its log entry.")
    from kit.trust.schemes import logs

    entries = witnesses.log_entries
    return stamped + logs.proven_times(entries, signed, leaf, root, stamped, needs_proof=witnesses.needs_proof)


def _signs_code(leaf: x509.Certificate) -> bool:
    values = [extension.value for extension in leaf.extensions]
    return any(isinstance(one, x509.KeyUsage) and one.digital_signature for one in values) and any(
        isinstance(one, x509.ExtendedKeyUsage) and ExtendedKeyUsageOID.CODE_SIGNING in one for one in values
    )


def _undated() -> KitError:
    return KitError(
        Code.NOT_IMPLEMENTED,
        "Nothing in the keyless bundle proves when it was signed, so its certificate cannot be judged.",
        remedy="Ask the supplier for a bundle with a timestamp or a dated log entry.",
    )
