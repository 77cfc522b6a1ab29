"""The trust root: a folder of numbered, signed, readable versions, each vouched for by the one before."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during, file_errors, shown_path
from kit.hashing import Hash, b3
from kit.model.grants import Grant, Grants
from kit.parsing import jsonio
from kit.parsing.dates import Instant
from kit.parsing.envelope import pre_authentication_encoding
from kit.parsing.limits import MIB
from kit.trust import keys

PAYLOAD_TYPE = "application/vnd.ingest-kit.trust-root+json"
FORMAT = 1
_MAX_BYTES = 128 * MIB
_FILE_NAME = re.compile(r"root-(\d{4,9})\.json")

Kind = Literal["key", "ca", "crl", "openpgp", "sigstore"]
Purpose = Literal["site", "default", "demo"]
Signatures = dict[str, bytes]
"""By root key id."""


class _Part(Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class RootKey(_Part, frozen=True):
    id: str
    algorithm: str
    pem: tuple[str, ...]


class Entry(_Part, frozen=True, kw_only=True):
    """A supplier's key, authority or identity, or a revocation list."""

    kind: Kind
    name: str
    id: str
    """Entries share an id when a certificate was renewed, or an identity is trusted under two Sigstore roots."""
    algorithm: str
    weak: bool = False
    identity: str | None = None
    issuer: str | None = None
    valid_from: Instant | None = None
    valid_until: Instant | None = None
    """What the certificate or key itself says."""
    not_after: Instant | None = None
    """What the site says."""
    revoked: bool = False
    scopes: tuple[str, ...] = ()
    vex_for: tuple[str, ...] = ()
    """Further paths whose findings its VEX statements may overrule."""
    aliases: tuple[str, ...] = ()
    """Other names that signatures give the key, so that finding it takes no search."""
    material: tuple[str, ...]

    def text(self) -> bytes:
        return "\n".join(self.material).encode()


class Header(_Part, frozen=True):
    """All that is read of a superseded version."""

    format: int
    purpose: Purpose
    version: int
    previous: Hash | None
    date: Instant
    expires: Instant | None
    threshold: Annotated[int, Meta(ge=1)]
    root_keys: tuple[RootKey, ...]

    def signers(self, message: keys.Message, signatures: Signatures) -> set[str]:
        """The distinct root keys whose signatures hold."""
        named = ((keys.load_public_key("\n".join(key.pem).encode()), signatures.get(key.id)) for key in self.root_keys)
        return {keys.key_id(key) for key, signature in named if signature and keys.verifies(key, signature, message)}


class Content(Header, frozen=True):
    entries: tuple[Entry, ...]


class RootFile(_Part, frozen=True):
    """One version of a trust root. The signatures cover the bytes of `signed` as they stand in the file."""

    signed: Content
    signatures: Signatures


class _Frame(Struct):
    signed: Raw
    signatures: Signatures


class TrustRoot(Struct, frozen=True):
    """A verified root."""

    content: Content
    lineage: tuple[str, ...]
    """The hash of each version's signed part, oldest first."""

    @property
    def hash(self) -> str:
        return self.lineage[-1]

    @property
    def date(self) -> str:
        return self.content.date


class EntryGroup(Struct, frozen=True, rename="camel"):
    kind: Kind
    algorithm: str
    weak: bool
    revoked: bool
    scoped: bool
    valid_from: Instant | None
    valid_until: Instant | None
    count: int


class Outline(Struct, frozen=True, rename="camel"):
    """A root without its names, identities, key ids and scopes."""

    format: int
    purpose: Purpose
    version: int
    date: Instant
    expires: Instant | None
    threshold: int
    root_key_algorithms: list[str]
    entries: list[EntryGroup]


SCHEMAS = {"trust-root": RootFile}


def outline(root: TrustRoot) -> Outline:
    content = root.content
    counts = Counter(
        (entry.kind, entry.algorithm, entry.weak, entry.revoked, bool(entry.scopes), entry.valid_from, end_of(entry))
        for entry in content.entries
    )
    return Outline(
        content.format,
        content.purpose,
        content.version,
        content.date,
        content.expires,
        content.threshold,
        sorted(key.algorithm for key in content.root_keys),
        [EntryGroup(*traits, counts[traits]) for traits in sorted(counts, key=str)],
    )


def grants_of(root: TrustRoot) -> Grants:
    entries = [entry for entry in root.content.entries if entry.kind != "crl"]
    authorities = sorted({(entry.name, entry.id) for entry in entries if entry.kind == "ca"})
    namesakes = Counter(name for name, _ in authorities)
    return Grants(
        {entry.id: Grant(entry.scopes, entry.vex_for) for entry in entries},
        {name: key for name, key in authorities if namesakes[name] == 1},
    )


def end_of(entry: Entry) -> str | None:
    return min(filter(None, (entry.valid_until, entry.not_after)), default=None)


def file_name(version: int) -> str:
    return f"root-{version:04}.json"


def is_version_name(name: str) -> bool:
    """In any letter case, since removable media ignore it."""
    return bool(_FILE_NAME.fullmatch(name.lower()))


def signed_part(content: Content) -> bytes:
    return _nested(content)


def render(signed: bytes, signatures: Signatures) -> bytes:
    return b'{\n  "signed": %b,\n  "signatures": %b\n}\n' % (signed, _nested(signatures))


def _nested(value: object) -> bytes:
    return jsonio.pretty(value).rstrip().replace(b"\n", b"\n  ")


def require_within_limit(size: int) -> None:
    if size > _MAX_BYTES:
        message, remedy = "A version of the trust root is larger than the limit.", "Leave out the largest CRLs."
        raise KitError(Code.LIMIT_EXCEEDED, message, remedy=remedy, maximum=_MAX_BYTES)


def root_files(folder: Path) -> list[Path]:
    """The files that make up a root, oldest version first."""
    with during(Stage.TRUST_ROOT), file_errors(shown_path(folder)):
        numbered = [(int(found[1]), path) for path in folder.iterdir() if (found := _FILE_NAME.fullmatch(path.name))]
        if not numbered:
            remedy = "Name a folder that `ingest-kit trust init` made."
            raise KitError(Code.NOT_FOUND, "The folder holds no trust root.", remedy=remedy, file=shown_path(folder))
    return [path for _, path in sorted(numbered)]


def load_root(folder: Path) -> TrustRoot:
    """Read a root's folder and verify every version in it."""
    lineage: list[str] = []
    before: Header | None = None
    for version, path in enumerate(root_files(folder), 1):
        with during(Stage.TRUST_ROOT), file_errors(path.name):
            if path.name != file_name(version):
                remedy = "Copy the whole folder again: each version is vouched for by the one before."
                message = "A version of the trust root is missing."
                raise KitError(Code.HASH_MISMATCH, message, remedy=remedy, file=file_name(version))
            header, signed = _verified(path, before)
            if (header.version, header.previous) != (version, lineage[-1] if lineage else None):
                message = "This version of the trust root does not follow from the one before."
                raise KitError(Code.HASH_MISMATCH, message, file=path.name)
        before = header
        lineage.append(b3(signed))
    try:
        return TrustRoot(msgspec.json.decode(signed, type=Content), tuple(lineage))
    except ValueError:
        message = "The trust root's entries are not in a form that this kit reads."
        raise KitError(Code.HASH_MISMATCH, message, stage=Stage.TRUST_ROOT, file=path.name) from None


def _verified(path: Path, before: Header | None) -> tuple[Header, bytes]:
    require_within_limit(path.stat().st_size)
    data = path.read_bytes()
    cause = "Its line ends were converted. " if b"\r\n" in data[:4] else ""
    damaged = KitError(Code.HASH_MISMATCH, f"{cause}The trust root was changed after it was signed.", file=path.name)
    try:
        frame = msgspec.json.decode(data, type=_Frame)
        signed = bytes(frame.signed)
        header = msgspec.json.decode(signed, type=Header)
        message = keys.Message(pre_authentication_encoding(PAYLOAD_TYPE, signed))
        own = header.signers(message, frame.signatures)
        before = before or header
        inherited = own if before.root_keys == header.root_keys else before.signers(message, frame.signatures)
    except (ValueError, RecursionError, KitError):
        raise damaged from None
    if render(signed, frame.signatures) != data or frame.signatures.keys() != own | inherited:
        raise damaged
    if len(own) < header.threshold or len(inherited) < before.threshold:
        sentence = "Too few root keys, of this version or of the one before, signed the trust root."
        raise KitError(Code.HASH_MISMATCH, sentence, file=path.name)
    if header.format > FORMAT:
        sentence, remedy = "A newer kit wrote this trust root.", "Use the newer kit."
        raise KitError(Code.VERSION_UNSUPPORTED, sentence, remedy=remedy, file=path.name, supportedVersions=[FORMAT])
    return header, signed
