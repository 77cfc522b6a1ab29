"""A file with a name and bytes, wherever it lies."""

import io
from contextlib import AbstractContextManager
from typing import IO, Literal, NamedTuple

from msgspec import Struct

from kit.parsing import compress, jsonio
from kit.parsing.limits import Limits, line_count
from kit.sources import sniff
from kit.sources.reader import Reader


class InputFile(Struct, gc=False):
    input: str
    size: int

    def open(self, reader: Reader) -> AbstractContextManager[IO[bytes]]:
        """Reading raises only `KitError`."""
        raise NotImplementedError

    def read(self, reader: Reader, limit: str) -> bytes:
        reader.limits.check(limit, self.size)
        with self.open(reader) as stream:
            return stream.read(self.size + 1)  # Without a size, zipfile would inflate all that a lying member holds.

    def read_side_file(self, reader: Reader) -> bytes:
        data = self.read(reader, "max_side_file_bytes")
        check_side_file(data, reader.limits)
        return data


def check_side_file(data: bytes, limits: Limits) -> None:
    """Several readers split a side file into lines, or decode it as JSON."""
    limits.check("max_side_file_bytes", len(data))
    if 2 * len(data) > limits.max_values:
        limits.check_values(2 * line_count(data), len(data))
        jsonio.check_values(data, limits)


class InMemory(InputFile, gc=False):
    data: bytes

    @classmethod
    def of(cls, name: str, data: bytes) -> "InMemory":
        return cls(name, len(data), data)

    def open(self, reader: Reader) -> IO[bytes]:
        return io.BytesIO(self.data)


class FileStart(NamedTuple):
    """What the start of a file shows."""

    kind: Literal["document", "table", "other"] | sniff.Container
    start: bytes
    """The bytes that were read to tell."""

    @property
    def is_archive(self) -> bool:
        return self.kind not in ("document", "table", "other")


def look(name: str, stream: IO[bytes]) -> FileStart:
    start = stream.read(512)
    if compress.is_compressed(start):
        start += stream.read(compress.BLOCK_BYTES)
    elif not sniff.is_document_name(name):
        start += stream.read(sniff.HEAD_BYTES - len(start))
    head = compress.content_head(start, sniff.HEAD_BYTES)
    if head is None:
        return FileStart("document", start)  # Reading it will name the damage.
    if sniff.is_workbook(name, head):
        return FileStart("table", start)
    if container := sniff.container_of(name, head):
        return FileStart(container, start)
    if not sniff.plainly_no_document(name, head):
        return FileStart("document", start)
    return FileStart("table" if sniff.is_table_name(name) else "other", start)
