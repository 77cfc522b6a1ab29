"""Reads a document and its side files from the file system, once."""

import os
from collections.abc import Iterator

from msgspec import Struct

from kit import sniff
from kit.arrival import Arrival, SideFile
from kit.errors import KitError, file_errors
from kit.hashing import trace_id
from kit.limits import Limits
from kit.policy import Policy
from kit.retry import with_retries
from kit.sources.source import Found, Passed, Unread


class File(Struct, frozen=True):
    input: str
    path: str
    size: int

    def read(self, limits: Limits, limit: str) -> bytes:
        with file_errors(self.input), open(self.path, "rb", buffering=0) as stream:
            limits.check(limit, os.fstat(stream.fileno()).st_size)
            data = stream.readall()
        limits.check(limit, len(data))
        return data

    def head(self) -> bytes:
        with file_errors(self.input), open(self.path, "rb") as stream:
            return stream.read(sniff.HEAD_BYTES)


class FileSource(Struct, frozen=True):
    file: File
    side_files: tuple[File, ...]
    named: bool
    """It was named on the command line, so it is never skipped."""

    @property
    def input(self) -> str:
        return self.file.input

    @property
    def size(self) -> int:
        return self.file.size

    def read(self, policy: Policy) -> Iterator[Found]:
        try:
            yield from with_retries(lambda: self._read(policy.limits), policy.retries, trace_id(None, self.input))
        except KitError as error:
            yield Unread(self.input, error)

    def _read(self, limits: Limits) -> list[Found]:
        if not (self.named or sniff.is_document_name(self.input)) and sniff.plainly_no_document(
            self.input, self.file.head()
        ):
            sides = [Passed(side.input, "A side file of a skipped file.") for side in self.side_files]
            return [Passed(self.input, "Not an SBOM or a scan report."), *sides]
        side_files = tuple(SideFile(side.input, side.read(limits, "max_side_file_bytes")) for side in self.side_files)
        return [Arrival(self.input, self.file.read(limits, "max_document_bytes"), side_files)]
