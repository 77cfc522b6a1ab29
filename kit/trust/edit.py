"""Makes a trust root, and new versions of it."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from kit import disk
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, shown_path
from kit.trust import root_keys
from kit.trust.root import (
    FORMAT,
    PAYLOAD_TYPE,
    Content,
    Entry,
    Purpose,
    RootKey,
    TrustRoot,
    file_name,
    load_root,
    render,
    require_within_limit,
    signed_part,
)
from kit.trust.root_keys import PrivateKey


class Signing(Struct, frozen=True):
    """How a new version is signed and dated."""

    key_files: Sequence[Path]
    date: str
    expires: str | None = None
    """None keeps that of the version before."""


class Officers(Struct, frozen=True):
    """The root keys of a new root, or of a rotated one. A file that is absent is made."""

    key_files: Sequence[Path]
    threshold: int | None = None
    ask_passphrase: bool = False


def init(folder: Path, officers: Officers, signing: Signing, purpose: Purpose = "site") -> TrustRoot:
    if os.path.lexists(folder / file_name(1)):
        raise KitError(Code.STATE_CONFLICT, "The folder holds a trust root already.", remedy="Choose another folder.")
    if os.path.isfile(folder):
        message, remedy = "A file was named where a folder is needed.", "Name a new folder for the trust root."
        raise KitError(Code.USAGE_INVALID, message, remedy=remedy, file=shown_path(folder))
    _require_unexpired(signing.date, signing.expires)
    threshold = officers.threshold or 1
    members, signers = _appoint(folder, officers, threshold)
    with file_errors(shown_path(folder), writing=True):
        folder.mkdir(parents=True, exist_ok=True)
    content = Content(FORMAT, purpose, 1, None, signing.date, signing.expires, threshold, members, ())
    return _publish(folder, content, signers)


def amend(folder: Path, signing: Signing, change: Callable[[Sequence[Entry]], Sequence[Entry]]) -> TrustRoot:
    """Write a version whose entries are what `change` makes of the present ones."""
    content, signers = _successor(folder, signing)
    return _publish(folder, replace(content, entries=tuple(change(content.entries))), signers)


def rotate(folder: Path, officers: Officers, signing: Signing) -> TrustRoot:
    content, old_signers = _successor(folder, signing)
    threshold = officers.threshold or content.threshold
    members, new_signers = _appoint(folder, officers, threshold)
    if threshold == content.threshold and {key.id for key in members} == {key.id for key in content.root_keys}:
        message = "The trust root has these root keys already, so nothing would be replaced."
        remedy = "Give `--new-root-key` a file that does not exist, and a new key is made."
        raise KitError(Code.USAGE_INVALID, message, remedy=remedy)
    return _publish(folder, replace(content, threshold=threshold, root_keys=members), [*old_signers, *new_signers])


def _successor(folder: Path, signing: Signing) -> tuple[Content, list[PrivateKey]]:
    root = load_root(folder)
    _require_apart(signing.key_files, folder)
    expires = signing.expires or root.content.expires
    _require_unexpired(signing.date, expires)
    content = replace(
        root.content, version=len(root.lineage) + 1, previous=root.hash, date=signing.date, expires=expires
    )
    return content, root_keys.load_signers(root.content, signing.key_files)


def _appoint(folder: Path, officers: Officers, threshold: int) -> tuple[tuple[RootKey, ...], list[PrivateKey]]:
    _require_apart(officers.key_files, folder)
    root_keys.require_public_keys_exist(officers.key_files)
    if threshold > len(set(officers.key_files)):
        message, remedy = "The threshold is above the number of root keys.", "Name more keys, or lower `--threshold`."
        raise KitError(Code.USAGE_INVALID, message, remedy=remedy, threshold=threshold)
    members, signers = {}, {}
    for file in officers.key_files:
        key = root_keys.load_or_create(file, officers.ask_passphrase)
        member = root_keys.describe(key.public_key() if isinstance(key, PrivateKey) else key)
        members[member.id] = member
        if isinstance(key, PrivateKey):
            signers[member.id] = key
    root_keys.require_enough(len(signers), threshold)
    return tuple(members.values()), list(signers.values())


def _require_apart(key_files: Sequence[Path], folder: Path) -> None:
    for file in key_files:
        if Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder)):
            message = "A root key must not lie inside the trust root's folder, which is handed out."
            raise KitError(Code.USAGE_INVALID, message, remedy="Keep the key somewhere else.", file=shown_path(file))


def _require_unexpired(date: str, expires: str | None) -> None:
    if expires and expires <= date:
        message = "The trust root would have expired at its own date."
        raise KitError(Code.USAGE_INVALID, message, remedy="Give a later date with `--expires`.", expires=expires)


def _publish(folder: Path, content: Content, signers: Sequence[PrivateKey]) -> TrustRoot:
    signed, path = signed_part(content), folder / file_name(content.version)
    data = render(signed, root_keys.sign(signers, PAYLOAD_TYPE, signed))
    require_within_limit(len(data))
    draft = path.with_suffix(".new")  # Made exclusively, so that it is also the lock.
    with file_errors(shown_path(path), writing=True):
        try:
            root_keys.write_new(draft, data, 0o644)
            if path.exists():
                draft.unlink()
                raise FileExistsError
        except FileExistsError:
            message = "Another command is writing this version of the trust root, or was cut off while it did."
            remedy = "Run it again. If no other command is running, remove the named file first."
            raise KitError(Code.STATE_CONFLICT, message, remedy=remedy, file=draft.name) from None
        draft.rename(path)
    with suppress(OSError):  # Windows and some file systems cannot sync a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            disk.sync(descriptor)
        finally:
            os.close(descriptor)
    return load_root(folder)
