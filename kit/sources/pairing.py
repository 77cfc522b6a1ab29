"""Which files are side files, and of what. It serves folders, archives and uploads alike."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during
from kit.parsing import jsonio
from kit.parsing.compress import SUFFIX_PATTERN
from kit.parsing.envelope import InTotoStatement, objects_in
from kit.parsing.limits import Limits
from kit.sources import checksums, sniff
from kit.sources.downloads import Downloads
from kit.sources.sidefiles import Side, as_text, digest_in_name, is_clear_signed, side_of
from kit.sources.source import SkippedFile, Unread
from kit.sources.statements import holds_document, is_provenance, statements_in

ABSENT = "A checksum list names it, but it is absent and no SBOM."
_OVER_A_FILE = re.compile(rb'"(messageSignature|base64Signature)"')
_PACKED = re.compile(rf"({SUFFIX_PATTERN}|\.tgz|\.zip|\.tar)$", re.IGNORECASE)
_ENVELOPE_NAME = re.compile(r"\.(att|dsse)(\.jsonl?)?$", re.IGNORECASE)
_SIGSTORE_ROOT_NAME = re.compile(r"trusted[-_]root\.jsonl?$", re.IGNORECASE)
_MESSAGE_PACKETS = 1, 3, 4, 8
"""OpenPGP's tags for the two kinds of session key, a one-pass signature and compressed data."""


class Pairing(Struct, frozen=True):
    documents: dict[str, tuple[str, ...]]
    """Each file that may be a document, with its side files."""
    leftovers: list[SkippedFile | Unread]
    """A line for each side file that covers nothing here, and for each absent file that one names."""


def may_be_side_file(name: str) -> bool:
    return side_of(name) is not None or checksums.is_list_name(name) or digest_in_name(name) is not None


def is_shared_list(name: str) -> bool:
    """Whether it may hold the checksum of any file in its folder, as `SHA256SUMS` does and `FILE.sha256` does not."""
    unsigned_name = side.covers if (side := side_of(name)) else name
    return checksums.is_list_name(unsigned_name) and not checksums.own_file(unsigned_name)


def pair(names: Collection[str], read: Callable[[str], bytes]) -> Pairing:
    """Sort files, named by their input paths. `read` gives a small file's bytes, and raises `KitError`."""
    return _Sorter(set(names), read).sort()


class _Sorter:
    def __init__(self, names: set[str], read: Callable[[str], bytes]) -> None:
        self.names = names
        self.read = read
        self.documents: set[str] = set()
        self.covers: dict[str, list[str]] = {}
        """By side file, the files that it names, present or not."""
        self.lists: set[str] = set()
        self.renamed: dict[str, str] = {}
        """By `FILE.sha256`, the `FILE` that it has under an earlier name."""
        self.lines: dict[str, SkippedFile | Unread] = {}
        self.downloads: dict[str, list[InTotoStatement]] = {}
        self.may_hold_an_sbom: set[str] = set()

    def sort(self) -> Pairing:
        for name in sorted(self.names):
            try:
                with during(Stage.READ):  # A side file that exhausts the memory must not end the run.
                    self._classify(name)
            except KitError as error:
                self.lines[name] = Unread(name, error)
        if self.downloads:
            self._place_downloads()
        attached: dict[str, list[str]] = {name: [] for name in sorted(self.documents | self.lists)}
        for side, covered in self.covers.items():
            for name in covered:
                if name in attached and name != side and not (side in self.lists and name in self.lists):
                    attached[name].append(side)
        documents = {
            name: tuple(sorted({*sides, *(own for side in sides if side in self.lists for own in attached[side])}))
            for name, sides in attached.items()
            if name in self.documents
        }
        self._account_for_the_rest({side for sides in documents.values() for side in sides})
        return Pairing(documents, [self.lines[name] for name in sorted(self.lines)])

    def _classify(self, name: str) -> None:
        side = side_of(name)
        if side is None and checksums.is_list_name(name):
            self._list(name, name)
        elif side is None and digest_in_name(name):
            self._download(name)
        elif side is None and self._is_sigstore_root(name):
            self.lines[name] = SkippedFile(name, "A Sigstore root. Only `ingest-kit trust add` makes one trusted.")
        elif side is None:
            self.documents.add(name)
        elif side.role == "attestation":
            self._attestation(name, side)
        elif checksums.is_list_name(side.covers) and self._is_clear_signed_list(name, side):
            self._list(name, side.covers)
        elif (covered := self._covered(side)) not in self.names and self._holds_a_message(name, covered):
            message = "The file is an OpenPGP message with the document inside, which this kit does not open."
            remedy = "Ask the supplier for the document with a detached signature: `gpg --detach-sign`."
            raise KitError(Code.NOT_IMPLEMENTED, message, remedy=remedy)
        else:
            self.covers[name] = [covered]

    def _is_clear_signed_list(self, name: str, side: Side) -> bool:
        """With no list beside it, nobody else would report that it cannot be read."""
        return is_clear_signed(self._peek(name) if side.covers in self.names else self.read(name))

    def _covered(self, side: Side) -> str:
        """`app.json.alice.sig` is one of several signatures of `app.json`."""
        if side.covers in self.names or _is_signable(side.covers):
            return side.covers
        shorter = side.covers.rpartition(".")[0]
        is_signable = _is_signable(shorter) or (shorter in self.names and sniff.is_table_name(shorter))
        return shorter if is_signable and not _PACKED.search(side.covers) else side.covers

    def _holds_a_message(self, name: str, covered: str) -> bool:
        data = self._peek(name) if sniff.is_document_name(covered) or sniff.is_archive_name(covered) else b""
        return is_clear_signed(data) or data.startswith(b"-----BEGIN PGP MESSAGE") or _is_binary_message(name, data)

    def _list(self, name: str, unsigned_name: str) -> None:
        own = checksums.own_file(unsigned_name)
        # If it cannot be read now, the document that it is named after meets the same error.
        data = self._peek(name) if own in self.names else self.read(name)
        listed, unread_line = checksums.read(unsigned_name, data)
        covered = list(listed) or ([own] if own else [])
        if own and own in self.names and self._was_renamed(own, covered):
            covered.append(own)
            self.renamed[name] = own
        if covered:
            self.lists.add(name)
            self.covers[name] = covered
            if listed and unread_line:
                raise _unread_list("A line of the checksum list cannot be read", line=unread_line)
        elif self._may_cover_a_document(name) and _is_meant_as_a_list(name, data):
            raise _unread_list("The checksum list holds no line that can be read")
        else:
            self.documents.add(name)

    def _may_cover_a_document(self, name: str) -> bool:
        folder = name[: name.rfind("/") + 1]
        first = bisect_left(self._likely_documents, folder)
        return any(other.startswith(folder) for other in self._likely_documents[first : first + 1])

    @cached_property
    def _likely_documents(self) -> list[str]:
        kinds = sniff.is_document_name, sniff.is_archive_name, sniff.is_table_name
        return sorted(name for name in self.names if any(kind(name) for kind in kinds) and not may_be_side_file(name))

    def _was_renamed(self, own: str, listed: list[str]) -> bool:
        """Whether `FILE.sha256` has just one file, under a name that is not here. An unpacked file is another."""
        if len(listed) > 1 or listed[0] in self.names:
            return False
        return bool(_PACKED.search(own)) == bool(_PACKED.search(listed[0]))

    def _attestation(self, name: str, side: Side) -> None:
        """An envelope that holds an SBOM is a document, whatever its name. One about a file here is its side file."""
        covered = self._covered(side)
        present, signable = covered in self.names, _is_signable(covered)
        if _ENVELOPE_NAME.search(name) and not (present or signable):
            self.documents.add(name)
            return
        text = as_text(self._peek(name))
        statements = statements_in(text)
        if statements:
            self._envelopes(name, covered, statements)
            return
        over_a_file = statements is not None and bool(_OVER_A_FILE.search(text))
        could_be_document = sniff.is_document_name(name) or text.lstrip()[:1] in (b"{", b"")
        if could_be_document and not (over_a_file or (present and signable)):
            self.documents.add(name)
        if name not in self.documents or (present and statements is None):
            self.covers[name] = [covered]

    def _envelopes(self, name: str, covered: str, found: list[InTotoStatement | None]) -> None:
        statements, folder = [one for one in found if one], name[: name.rfind("/") + 1]
        subjects = {folder + subject.file_name for one in statements for subject in one.subject if subject.name}
        beside_a_document = covered in self.names and _is_signable(covered)
        if len(statements) < len(found) or any(map(holds_document, statements)):
            self.documents.add(name)
            if beside_a_document and (covered in subjects or not statements):
                self.covers[name] = [covered]
            return
        # cosign's default predicate type says nothing, and may hold an SBOM.
        if all(map(is_provenance, statements)) or beside_a_document or (covered in subjects and _is_signable(covered)):
            self.covers[name] = sorted((subjects | {covered}) & self.names) or [covered]
        else:
            self.documents.add(name)

    def _download(self, name: str) -> None:
        """All attestations of one file. It is a document too if one of them holds an SBOM, or cannot be read."""
        text = as_text(self._peek(name))
        found = statements_in(text)
        statements = self.downloads[name] = [one for one in found or () if one]
        if found is None or None in found or any(map(holds_document, statements)):
            self.documents.add(name)
        elif not (all(map(is_provenance, statements)) if found else _OVER_A_FILE.search(text)):
            self.may_hold_an_sbom.add(name)

    def _place_downloads(self) -> None:
        downloads = Downloads(self.downloads, self.documents, self.lists, self._peek)
        for name in self.downloads:
            covered = downloads.covered_by(name)
            if not covered and name in self.may_hold_an_sbom:
                self.documents.add(name)
            self.covers[name] = covered if name in self.documents else covered + downloads.missed_by(name)

    def _is_sigstore_root(self, name: str) -> bool:
        if not _SIGSTORE_ROOT_NAME.search(name, max(len(name) - 20, 0)):
            return False
        try:
            kinds = [jsonio.peek_at(root, "mediaType") for root in objects_in(as_text(self._peek(name)), Limits())]
        except KitError:
            return False
        return all(kind.startswith("application/vnd.dev.sigstore.trustedroot") for kind in kinds)

    def _peek(self, name: str) -> bytes:
        """Empty if the file cannot be read: whoever reads it next reports why."""
        try:
            with during(Stage.READ):
                return self.read(name)
        except KitError:
            return b""

    def _account_for_the_rest(self, used: set[str]) -> None:
        for side, covered in self.covers.items():
            absent = [name for name in covered if name not in self.names]
            missing = [name for name in absent if sniff.is_document_name(name)]
            for name in missing:
                self.lines.setdefault(name, Unread(name, self._not_found(name, side)))
            if side in self.lists:
                for name in absent:
                    self.lines.setdefault(name, SkippedFile(name, ABSENT))
            if side not in used and side not in self.documents and not missing:
                self.lines.setdefault(side, SkippedFile(side, "A key or side file that covers no SBOM here."))

    def _not_found(self, name: str, side: str) -> KitError:
        if found := self.renamed.get(side) or self._by_loose_name.get(_loose(name)):
            message = "A side file names this document, but the file that is here is named or spelled differently."
            remedy = "Give the file the name that the side file has for it. Letter case and accents count."
            return KitError(Code.NOT_FOUND, message, remedy=remedy, sideFile=side, found=found)
        message = "A side file names this document, but it is not there: the transfer was incomplete."
        return KitError(Code.NOT_FOUND, message, sideFile=side)

    @cached_property
    def _by_loose_name(self) -> dict[str, str]:
        return {_loose(name): name for name in sorted(self.names)}


def _loose(name: str) -> str:
    """Windows and macOS take such names for the same, so a list that was written there may have either."""
    return unicodedata.normalize("NFC", name).casefold()


def _is_meant_as_a_list(name: str, data: bytes) -> bool:
    """The program `sha256sum` is named like one, and so may a document be."""
    return not sniff.is_program(data) and sniff.plainly_no_document(name, data[: sniff.HEAD_BYTES])


def _unread_list(fault: str, **details: Any) -> KitError:
    message = f"{fault}, so a document beside it may have gone unchecked."
    remedy = f"{checksums.HOW_TO_WRITE} If it covers no SBOM, leave it out with `--exclude`."
    return KitError(Code.FORMAT_UNKNOWN, message, remedy=remedy, **details)


def _is_signable(name: str) -> bool:
    return sniff.is_document_name(name) or checksums.is_list_name(name)


def _is_binary_message(name: str, data: bytes) -> bool:
    """As `gpg --sign` or `--encrypt` writes it. The name counts too, since a raw signature may start with any byte."""
    if not data or data[0] < 0x80 or not name.lower().endswith((".gpg", ".pgp")):
        return False
    return (data[0] & 0x3F if data[0] & 0x40 else data[0] >> 2 & 0x0F) in _MESSAGE_PACKETS
