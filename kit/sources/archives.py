"""An archive as a folder of entries. Nothing is unpacked to disk."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from kit.errors.exception import KitError, release
from kit.errors.retries import is_retryable
from kit.parsing import compress
from kit.parsing.limits import MIB, Limits
from kit.sources import sniff
from kit.sources.budget import Budget
from kit.sources.containers import Member, damage_as_error, members, zip_members
from kit.sources.entry import Entry, look
from kit.sources.files import File, changed_error
from kit.sources.leave_out import NOT_A_FILE, left_out_part
from kit.sources.pairing import may_be_side_file
from kit.sources.source import Passed
from kit.sources.survey import Survey

_KEPT_ON_SPEC = 64 * MIB
"""What the first pass keeps, compressed, before it knows that it will be needed. The rest takes a second pass."""
_LARGEST_ON_SPEC = 8 * MIB


class Held(Entry):
    """A member of an archive that can only be read from its start. `Archive.load` gives it its bytes."""

    number: int
    packed: bytes | None = None
    fault: KitError | None = None

    def open(self) -> IO[bytes]:
        if self.fault:
            raise self.fault
        return io.BytesIO(compress.unpack(self.packed or b""))


class Zipped(Entry):
    """A member of a zip file on disk, which each worker reads for itself."""

    number: int
    checksum: int
    archive: File
    limits: Limits

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with damage_as_error():
                listed = _open_zip.members(self.archive, self.limits)
                member = listed[self.number] if self.number < len(listed) else None
                if not (member and member.open and (member.size, member.checksum) == (self.size, self.checksum)):
                    raise changed_error(self.archive.input)
                yield member.open()
        except KitError as error:
            if is_retryable(error.code):  # The medium failed, so a retry must open it anew.
                _open_zip.close()
            raise


class _OpenZip:
    """The zip that this process last read, since listing it again for each member would take quadratic time."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._key: object = None
        self._members: list[Member] = []

    def members(self, archive: File, limits: Limits) -> list[Member]:
        key = archive, archive.stamp(), os.getpid()  # A forked worker must not share its parent's file position.
        if key != self._key:
            self.close()
            self._members = zip_members(self._stack.enter_context(archive.open()), Budget(limits, archive.size))
            self._key = key
        return self._members

    def close(self) -> None:
        self._key = None
        with suppress(KitError):
            self._stack.close()


_open_zip = _OpenZip()


class Archive:
    """Reads an archive through once, and sorts its members.

    `depth` archives lie around it. `packed_size` is the size of the outermost, or its own.
    """

    def __init__(self, whole: Entry, exclude: Sequence[str], limits: Limits, depth: int, packed_size: int) -> None:
        self._whole, self._limits, self.packed_size = whole, limits, packed_size
        self._kept = 0
        self.entries: list[Entry] = []
        left_out: dict[str, str] = {}
        matter: set[str] = set()
        budget, prefix = Budget(limits, packed_size), whole.input + "!/"
        survey = Survey(budget, depth)
        with self._members(budget) as (listed, random_access):
            for number, member in enumerate(listed):
                name = prefix + member.path
                budget.spend_name(name)
                if part := left_out_part(prefix, member.path, exclude):
                    left_out[part[0]] = part[1]
                elif not member.open:
                    left_out[name] = NOT_A_FILE
                else:
                    entry: Entry = Held(name, member.size, number)
                    if random_access and isinstance(whole, File):
                        entry = Zipped(name, member.size, number, member.checksum, whole, limits)
                    try:
                        if self._matters(entry, member, survey):
                            matter.add(name)
                    except KitError as error:
                        survey.unreadable(error)
                        matter.add(name)
                        if error.details.get("limit") == "maxExpansion":  # Read alone, it might pass.
                            release(error)
                            entry = Held(name, member.size, number, fault=error)
                    self.entries.append(entry)
        self.plain = {entry.input for entry in self.entries} - matter
        """The entries that neither are nor hold a document, though they may be side files."""
        self.left_out = [Passed(name, reason) for name, reason in left_out.items()]
        self.is_delivery = survey.is_delivery

    def read_side_file(self, entry: Entry) -> bytes:
        self._limits.check("max_side_file_bytes", entry.size)
        if _is_missing(entry):  # Taking all side files now saves a pass for each.
            # A document is asked for to find a download by its digest, and then the others will be too.
            alike = may_be_side_file if may_be_side_file(entry.input) else sniff.is_document_name
            sides = [other for other in self.entries if alike(other.input)]
            self.load([entry, *(side for side in sides if side.size <= self._limits.max_side_file_bytes)])
        return entry.read_side_file(self._limits)

    def load(self, entries: Iterable[Entry]) -> None:
        """Make these entries readable, in one more pass if any is not."""
        wanted = {entry.number: entry for entry in entries if isinstance(entry, Held) and _is_missing(entry)}
        if not wanted:
            return
        with self._members(Budget(self._limits, self.packed_size)) as (listed, _):
            for number, member in enumerate(listed):
                if (entry := wanted.get(number)) and member.size == entry.size:
                    self._keep(wanted.pop(number), member)
                    self._limits.check("max_decompressed_bytes", self._kept)
                if not wanted:
                    return
        raise changed_error(self._whole.input)

    @contextmanager
    def _members(self, budget: Budget) -> Iterator[tuple[Iterator[Member], bool]]:
        with self._whole.open() as stream, damage_as_error():
            seen = look(self._whole.input, stream)
            seekable = not isinstance(self._whole, Zipped)
            random_access = seen.kind == "zip" and not compress.is_compressed(seen.start)
            yield members(stream, seen, budget, seekable=seekable), random_access

    def _matters(self, entry: Entry, member: Member, survey: Survey) -> bool:
        assert member.open
        with damage_as_error():
            if isinstance(entry, Held) and self._is_worth_keeping(entry):
                data = self._keep(entry, member)
                if entry.fault:
                    raise entry.fault
                return survey.may_matter(member, io.BytesIO(data))
            matters = survey.may_matter(member, member.open())
        if matters or may_be_side_file(entry.input):
            self._limits.check_expansion(member.size, self.packed_size)
        return matters

    def _is_worth_keeping(self, entry: Held) -> bool:
        if self._kept >= _KEPT_ON_SPEC or entry.size > min(_LARGEST_ON_SPEC, self._limits.max_document_bytes):
            return False
        return sniff.is_document_name(entry.input) or may_be_side_file(entry.input)

    def _keep(self, entry: Held, member: Member) -> bytes:
        try:
            with damage_as_error():
                self._limits.check("max_document_bytes", member.size)
                data = member.open().read(member.size + 1) if member.open else b""
        except KitError as error:
            if is_retryable(error.code):
                raise
            entry.fault = error
            return b""
        entry.packed = compress.pack(data)
        self._kept += len(entry.packed)
        return data


def _is_missing(entry: Entry) -> bool:
    return isinstance(entry, Held) and entry.packed is None and entry.fault is None
