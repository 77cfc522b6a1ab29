"""What ties a kit to its site: the trust root that it pins, and the root keys' signature over its manifest."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during, file_errors
from kit.parsing import jsonio
from kit.portable import media
from kit.portable.integrity import damaged
from kit.portable.media import Media
from kit.trust.root import RootFile, Signatures, TrustRoot, load_root, root_files

_PAYLOAD_TYPE = "application/vnd.ingest-kit.manifest"
_OTHER_ROOT = (
    "A kit cannot take on another root by copying. Name that root's folder with `--trust-root`, "
    "or have a new kit made with `ingest-kit build OUT --trust-root DIR`."
)


def sign_manifest(listing: bytes, root: TrustRoot, key_files: Sequence[Path]) -> bytes:
    from kit.trust.root_keys import sign_as_root

    return sign_as_root(root, key_files, _PAYLOAD_TYPE, listing)


def require_signed_by(kit: Media, root: TrustRoot) -> None:
    from kit.trust.root_keys import require_root_signature

    with during(Stage.KIT):
        require_root_signature(root, _PAYLOAD_TYPE, kit.listing, kit.signature or b"")


def anchored_root(kit: Media) -> TrustRoot:
    """The root on the media, which must be the pinned one or descend from it."""
    try:
        root = load_root(kit.trust_root)
    except KitError as error:
        if error.code is Code.HASH_MISMATCH:  # A shorter root, copied over this one, leaves versions of both.
            error.remedy = f"{error.remedy} {_OTHER_ROOT}"
        raise
    if kit.root_pin not in root.lineage:
        raise KitError(
            Code.HASH_MISMATCH,
            "The kit's trust root is neither the one that it was built with, nor a later version of that.",
            remedy=f"{_OTHER_ROOT} If you copied no other root, get a new copy of the kit.",
            stage=Stage.TRUST_ROOT,
            file=media.TRUST_ROOT,
            expected=kit.root_pin,
            actual=root.hash,
        )
    if kit.signature is not None:
        _require_intact_signature(kit, kit.signature, root)
    return root


def _require_intact_signature(kit: Media, signature: bytes, root: TrustRoot) -> None:
    """Judged by the pinned version's keys, so that rotating them does not make a kit refuse itself."""
    count = root.lineage.index(kit.root_pin) + 1
    with during(Stage.TRUST_ROOT), file_errors(media.TRUST_ROOT):
        pinned = msgspec.json.decode(root_files(kit.trust_root)[count - 1].read_bytes(), type=RootFile)
    try:
        require_signed_by(kit, TrustRoot(pinned.signed, root.lineage[:count]))
    except KitError:
        raise damaged("changed", media.SIGNATURE) from None
    if jsonio.pretty(msgspec.json.decode(signature, type=Signatures)) != signature:
        raise damaged("changed", media.SIGNATURE)
