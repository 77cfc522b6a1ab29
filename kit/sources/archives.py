"""An archive as a folder of files. Nothing is unpacked to disk."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from kit.errors.exception import KitError, release
from kit.errors.retries import is_retryable
from kit.model.skipping import NOT_A_FILE
from kit.parsing import compress
from kit.parsing.limits import MIB
from kit.sources import sniff
from kit.sources.budget import Budget
from kit.sources.containers import Member, damage_as_error, members, zip_members
from kit.sources.files import DiskFile, changed_error
from kit.sources.input_file import InputFile, look
from kit.sources.leave_out import left_out_part
from kit.sources.pairing import may_be_side_file
from kit.sources.reader import Reader
from kit.sources.sbom_search import SbomSearch
from kit.sources.source import SkippedFile

_KEPT_IN_ADVANCE = 64 * MIB
"""What the first pass keeps, compressed, before it knows that it will be needed. The rest takes a second pass."""
_LARGEST_KEPT_IN_ADVANCE = 8 * MIB


class PackedMember(InputFile):
    """A member of an archive that can only be read from its start. `Archive.load` gives it its bytes."""

    number: int
    packed: bytes | None = None
    fault: KitError | None = None

    def open(self, reader: Reader) -> IO[bytes]:
        if self.fault:
            raise self.fault
        return io.BytesIO(compress.unpack(self.packed or b""))


class ZipMember(InputFile):
    """A member of a zip file on disk, which each worker reads for itself."""

    number: int
    checksum: int
    archive: DiskFile

    @contextmanager
    def open(self, reader: Reader) -> Iterator[IO[bytes]]:
        try:
            with damage_as_error():
                # Listing the zip again for each member would take quadratic time.
                listed = reader.keep_open((self.archive, self.archive.stamp()), lambda: self._listed(reader))
                member = listed[self.number] if self.number < len(listed) else None
                if not (member and member.open and (member.size, member.checksum) == (self.size, self.checksum)):
                    raise changed_error(self.archive.input)
                yield member.open()
        except KitError as error:
            if is_retryable(error.code):  # The medium failed, so a retry must open it anew.
                reader.close()
            raise

    @contextmanager
    def _listed(self, reader: Reader) -> Iterator[list[Member]]:
        with self.archive.open(reader) as stream:
            yield zip_members(stream, Budget(reader.limits, self.archive.size))


class Archive:
    """Reads an archive through once, and sorts its members.

    `depth` archives lie around it. `packed_size` is the size of the outermost, or its own.
    """

    def __init__(self, whole: InputFile, exclude: Sequence[str], reader: Reader, depth: int, packed_size: int) -> None:
        self._whole, self._reader, self._limits, self.packed_size = whole, reader, reader.limits, packed_size
        self._kept = 0
        self.files: list[InputFile] = []
        left_out: dict[str, str] = {}
        matter: set[str] = set()
        budget, prefix = Budget(reader.limits, packed_size), whole.input + "!/"
        search = SbomSearch(budget, depth, reader.policy)
        with self._members(budget) as (listed, random_access):
            for number, member in enumerate(listed):
                name = prefix + member.path
                budget.spend_name(name)
                if part := left_out_part(prefix, member.path, exclude):
                    left_out[part[0]] = part[1]
                elif not member.open:
                    left_out[name] = NOT_A_FILE
                else:
                    file: InputFile = PackedMember(name, member.size, number)
                    if random_access and isinstance(whole, DiskFile):
                        file = ZipMember(name, member.size, number, member.checksum, whole)
                    try:
                        if self._matters(file, member, search):
                            matter.add(name)
                    except KitError as error:
                        search.unreadable(error)
                        matter.add(name)
                        if error.details.get("limit") == "maxExpansion":  # Read alone, it might pass.
                            release(error)
                            file = PackedMember(name, member.size, number, fault=error)
                    self.files.append(file)
        self.plain = {file.input for file in self.files} - matter
        """The files that neither are nor hold a document, though they may be side files."""
        self.left_out = [SkippedFile(name, reason) for name, reason in left_out.items()]
        self.is_delivery = search.is_delivery

    def read_side_file(self, file: InputFile) -> bytes:
        self._limits.check("max_side_file_bytes", file.size)
        if _is_missing(file):  # Taking all side files now saves a pass for each.
            # A document is asked for to find a download by its digest, and then the others will be too.
            alike = may_be_side_file if may_be_side_file(file.input) else sniff.is_document_name
            sides = [other for other in self.files if alike(other.input)]
            self.load([file, *(side for side in sides if side.size <= self._limits.max_side_file_bytes)])
        return file.read_side_file(self._reader)

    def load(self, files: Iterable[InputFile]) -> None:
        """Make these files readable, in one more pass if any is not."""
        wanted = {file.number: file for file in files if isinstance(file, PackedMember) and _is_missing(file)}
        if not wanted:
            return
        with self._members(Budget(self._limits, self.packed_size)) as (listed, _):
            for number, member in enumerate(listed):
                if (file := wanted.get(number)) and member.size == file.size:
                    self._keep(wanted.pop(number), member)
                    self._limits.check("max_decompressed_bytes", self._kept)
                if not wanted:
                    return
        raise changed_error(self._whole.input)

    @contextmanager
    def _members(self, budget: Budget) -> Iterator[tuple[Iterator[Member], bool]]:
        with self._whole.open(self._reader) as stream, damage_as_error():
            seen = look(self._whole.input, stream)
            if seen.kind == "other":  # It is self-extracting.
                seen = seen._replace(kind="zip")
            seekable = not isinstance(self._whole, ZipMember)
            random_access = seen.kind == "zip" and not compress.is_compressed(seen.start)
            yield members(stream, seen, budget, seekable=seekable), random_access

    def _matters(self, file: InputFile, member: Member, search: SbomSearch) -> bool:
        assert member.open
        with damage_as_error():
            if isinstance(file, PackedMember) and self._is_worth_keeping(file):
                data = self._keep(file, member)
                if file.fault:
                    raise file.fault
                return search.may_matter(member, io.BytesIO(data))
            matters = search.may_matter(member, member.open())
        if matters or may_be_side_file(file.input):
            self._limits.check_expansion(member.size, self.packed_size)
        return matters

    def _is_worth_keeping(self, file: PackedMember) -> bool:
        if self._kept >= _KEPT_IN_ADVANCE or file.size > min(_LARGEST_KEPT_IN_ADVANCE, self._limits.max_document_bytes):
            return False
        return sniff.is_document_name(file.input) or may_be_side_file(file.input)

    def _keep(self, file: PackedMember, member: Member) -> bytes:
        try:
            with damage_as_error():
                self._limits.check("max_document_bytes", member.size)
                data = member.open().read(member.size + 1) if member.open else b""
        except KitError as error:
            if is_retryable(error.code):
                raise
            file.fault = error
            return b""
        file.packed = compress.pack(data)
        self._kept += len(file.packed)
        return data


def _is_missing(file: InputFile) -> bool:
    return isinstance(file, PackedMember) and file.packed is None and file.fault is None
