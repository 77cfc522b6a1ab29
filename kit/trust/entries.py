"""What adding and revoking make of a root's entries."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, printable_name, shown_path
from kit.trust import certificates, materials
from kit.trust.root import Entry

_SHORTEST_ID = 8


def added(
    present: Sequence[Entry],
    new: Sequence[Entry],
    not_after: str | None,
    scopes: Sequence[str],
    vex_for: Sequence[str] | None = None,
) -> list[Entry]:
    """A key that is there already keeps its end date, scopes and `vex_for`, unless others are given."""
    by_id: dict[str, list[Entry]] = {}
    for entry in present:
        by_id.setdefault(entry.id, []).append(entry)
    barred = {entry.id for entry in present if entry.revoked}
    if all(entry.id in barred and not entry.revoked for entry in new):
        message, remedy = "This key was revoked, and stays so.", "Ask the supplier for a new key."
        raise KitError(Code.KEY_REVOKED, message, remedy=remedy, keyId=new[0].id, file=new[0].name)
    for entry in new:
        same = by_id.get(entry.id, [])
        group = [*(old for old in same if not _supersedes(entry, old)), _merged(entry, same)]
        if entry.kind != "crl":
            before = same[0] if same else entry
            ends, globs = not_after or before.not_after, tuple(scopes) or before.scopes
            speaks_for = before.vex_for if vex_for is None else tuple(vex_for)
            group = [replace(member, not_after=ends, scopes=globs, vex_for=speaks_for) for member in group]
        by_id[entry.id] = group
    return _marked([entry for group in by_id.values() for entry in group], barred)


def _marked(entries: Sequence[Entry], revoked_ids: set[str]) -> list[Entry]:
    ids = certificates.all_revoked(revoked_ids | {entry.id for entry in entries if entry.revoked}, entries)
    return [replace(entry, revoked=True) if entry.id in ids else entry for entry in entries]


def _supersedes(new: Entry, old: Entry) -> bool:
    return new.kind == old.kind and (new.kind == "openpgp" or new.material == old.material)


def _merged(new: Entry, same: Sequence[Entry]) -> Entry:
    if new.kind != "openpgp" or not same:
        return new
    from kit.trust import pgp_keys

    return pgp_keys.merged(same[0], new)


def revoked(present: Sequence[Entry], key: str) -> list[Entry]:
    """`key` is a file, or an entry's name, id or the start of its id."""
    targets = _in_file(Path(key), present) if os.path.isfile(key) else _named(key, present)
    ids, known = {entry.id for entry in targets}, {entry.id for entry in present}
    return _marked([*present, *(entry for entry in targets if entry.id not in known)], ids)


def _in_file(file: Path, present: Sequence[Entry]) -> list[Entry]:
    found = [entry for entry in materials.read(file) if entry.kind != "crl"]
    # Of a chain only the signer is meant. It need not be in the root, since an authority there may have issued it.
    signers = [entry for entry in found if entry.kind == "key" and entry.issuer]
    issued = signers or [entry for entry in found if entry.issuer != entry.identity and entry.kind == "ca"][:1]
    if issued and any(entry.kind == "ca" for entry in present):
        return issued
    known = {entry.id for entry in present}
    return [entry for entry in found if entry.id in known] or _absent(shown_path(file))


def _named(key: str, present: Sequence[Entry]) -> list[Entry]:
    start = key.replace(" ", "").lower().removeprefix("0x")
    found = [
        entry
        for entry in present
        if entry.kind != "crl"
        and (
            key in (entry.name, entry.identity)
            or (len(start) >= _SHORTEST_ID and any(name.startswith(start) for name in (entry.id, *entry.aliases)))
        )
    ]
    if len(ids := sorted({entry.id for entry in found})) > 1:
        raise KitError(Code.USAGE_INVALID, "That names several keys.", remedy="Give one of the ids.", keyIds=ids)
    return found or _absent(shown_path(key) if os.path.isabs(key) else printable_name(key))


def _absent(key: str) -> list[Entry]:
    remedy = "Give a public key or certificate file, or an id that `ingest-kit trust list` shows."
    raise KitError(Code.NOT_FOUND, "The trust root holds no such key.", remedy=remedy, key=key)
