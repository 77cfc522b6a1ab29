"""The `trust` commands that make, change and show a trust root."""

import datetime
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from kit.api.base import instant
from kit.api.calls import AnyPath, invalid, public
from kit.api.site import Site
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, shown_path
from kit.hashing import Hash
from kit.model.verdict import Output
from kit.parsing.dates import Instant, rfc3339, start_of_day
from kit.portable import media
from kit.portable.integrity import verify_kit
from kit.trust import edit, entries, materials
from kit.trust.identities import Keyless
from kit.trust.root import Entry, Kind, TrustRoot, end_of, load_root
from kit.trust.scopes import normalized

Date = str | datetime.date | None
Threshold = Annotated[int, range(1, 2**31)] | None


class TrustEntry(Output):
    kind: Kind
    id: str
    name: str
    algorithm: str
    status: str
    """At the root's date: trusted, revoked, weak, unsupported, expired or not yet valid. A CRL is `in force`."""
    identity: str | None
    issuer: str | None
    not_after: Instant | None
    scopes: list[str]
    vex_for: tuple[str, ...] = ()


class RootState(Output):
    """A trust root, with all its entries for `list` and the changed ones for other commands."""

    trust_root_hash: Hash
    version: int
    date: Instant
    expires: Instant | None
    threshold: int
    root_keys: list[str]
    entries: list[TrustEntry]


@public
def trust_init(
    folder: AnyPath,
    *,
    root_keys: Sequence[AnyPath],
    date: Date = None,
    expires: Date = None,
    threshold: Threshold = None,
    ask_passphrase: bool = False,
) -> RootState:
    """Make a trust root that trusts nobody yet. A root key file that is absent is made."""
    signing = _signing(root_keys, date, expires)
    return _state(edit.init(Path(folder), edit.Officers(signing.key_files, threshold, ask_passphrase), signing))


@public
def trust_add(
    folder: AnyPath,
    *files: AnyPath,
    root_keys: Sequence[AnyPath],
    date: Date = None,
    expires: Date = None,
    not_after: Date = None,
    scopes: Sequence[str] = (),
    vex_for: Sequence[str] | None = None,
    identity: str | None = None,
    issuer: str | None = None,
    notify: Callable[[str], None] = lambda notice: None,
) -> RootState:
    """Trust the keys, certificates or Sigstore roots in `files`. An empty `vex_for` takes back an earlier one."""
    if not files:
        raise invalid("files", "at least one file")
    keyless, paths = Keyless(identity, issuer) if identity and issuer else None, [*map(Path, files)]
    # `keys/*` may take in a folder, whose content nobody chose to trust.
    chosen = [path for path in paths if not path.is_dir()] or paths
    new = [entry for path in chosen for entry in materials.read(path, keyless)]
    if (identity or issuer) and not any(entry.kind == "sigstore" for entry in new):
        message = "`--identity` and `--issuer` apply only to a Sigstore trusted_root.json."
        raise KitError(Code.USAGE_INVALID, message, remedy="Leave them out. `--scope` limits any kind of key.")
    ends, globs = _stated("not_after", not_after), list(dict.fromkeys(map(normalized, scopes)))
    speaks_for = None if vex_for is None else list(dict.fromkeys(normalized(glob, "--vex-for") for glob in vex_for))
    signing = _signing(root_keys, date, expires)
    root = edit.amend(Path(folder), signing, lambda present: entries.added(present, new, ends, globs, speaks_for))
    for path in paths:
        if path not in chosen:
            notify(f"Left out the folder {shown_path(path)}: name its files to trust them.")
    ids = {entry.id for entry in new}
    return _state(root, lambda entry: entry.id in ids)


@public
def trust_revoke(
    folder: AnyPath, key: AnyPath, *, root_keys: Sequence[AnyPath], date: Date = None, expires: Date = None
) -> RootState:
    """Revoke a key for all dates. `key` is an id, a name, or a public key or certificate file."""
    before, signing = load_root(Path(folder)).content.entries, _signing(root_keys, date, expires)
    root = edit.amend(Path(folder), signing, lambda present: entries.revoked(present, os.fspath(key)))
    return _state(root, lambda entry: bool(entry.revoked) and entry not in before)


@public
def trust_rotate(
    folder: AnyPath,
    *,
    new_root_keys: Sequence[AnyPath],
    root_keys: Sequence[AnyPath],
    date: Date = None,
    expires: Date = None,
    threshold: Threshold = None,
    ask_passphrase: bool = False,
) -> RootState:
    """Replace the root keys. The old and the new ones both sign the new version."""
    officers = edit.Officers(_key_files("new_root_keys", new_root_keys), threshold, ask_passphrase)
    return _state(edit.rotate(Path(folder), officers, _signing(root_keys, date, expires)))


@public
def trust_renew(folder: AnyPath, *, root_keys: Sequence[AnyPath], date: Date = None, expires: Date = None) -> RootState:
    """Sign the same entries again with a new date or expiry."""
    return _state(edit.amend(Path(folder), _signing(root_keys, date, expires), lambda present: present))


@public
def trust_list(folder: AnyPath | None = None) -> RootState:
    """Whom the trust root in `folder`, or else the kit's own, trusts."""
    return _state(Site(trust_root=folder).trust_root(), lambda entry: True)


def _stated(name: str, value: Date) -> str | None:
    return rfc3339(parsed) if (parsed := instant(name, value)) else None


def _signing(root_keys: Sequence[AnyPath], date: Date, expires: Date) -> edit.Signing:
    verify_kit()
    dated = _stated("date", date) or rfc3339(start_of_day(datetime.datetime.now(datetime.UTC)))
    return edit.Signing(_key_files("root_keys", root_keys), dated, _stated("expires", expires))


def _key_files(argument: str, files: Sequence[AnyPath]) -> list[Path]:
    if not files:
        raise invalid(argument, "at least one key file")
    package = Path(os.path.realpath(media.__file__)).parent.parent
    for file in files:
        for above in Path(os.path.realpath(file)).parents:
            if above == package or all(os.path.exists(above / name) for name in (media.MANIFEST, media.PAYLOAD)):
                message = "A root key must not lie inside a kit, which is handed out."
                raise KitError(Code.USAGE_INVALID, message, remedy="Keep it somewhere else.", file=shown_path(file))
    return [*map(Path, files)]


def _status(entry: Entry, date: str) -> str:
    if entry.kind == "crl":
        return "in force"
    if entry.revoked or entry.weak:
        return "revoked" if entry.revoked else "weak"
    if entry.kind == "openpgp":
        from kit.trust import pgp_keys

        if not pgp_keys.can_be_checked(entry):
            return "unsupported"
    if (ends := end_of(entry)) and ends <= date:
        return "expired"
    return "not yet valid" if (entry.valid_from or "")[:10] > date[:10] else "trusted"


def _listed(e: Entry, date: str) -> TrustEntry:
    status = _status(e, date)
    return TrustEntry(
        e.kind, e.id, e.name, e.algorithm, status, e.identity, e.issuer, end_of(e), [*e.scopes], e.vex_for
    )


def _state(root: TrustRoot, is_shown: Callable[[Entry], bool] = lambda entry: False) -> RootState:
    content, key_ids = root.content, [key.id for key in root.content.root_keys]
    listed = [_listed(entry, root.date) for entry in content.entries if is_shown(entry)]
    return RootState(root.hash, content.version, root.date, content.expires, content.threshold, key_ids, listed)
