"""The members of a zip or tar archive, in the archive's order."""

import copy
import io
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple, cast

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing import compress
from kit.parsing.limits import MIB, Limits
from kit.sources.budget import Budget
from kit.sources.input_file import FileStart

_ZIP_ENCRYPTED, _ZIP_UTF8_NAME, _ZIP_ZSTD = 0x1, 0x800, 93
_LONGEST_ZIP_END = 22 + 0xFFFF
_MALFORMED = zipfile.BadZipFile, tarfile.TarError, struct.error, ValueError, OverflowError, IndexError, RuntimeError
_UNPACK_IT = "Unpack it with the program that made it, and run the command on the folder."


class Member(NamedTuple):
    path: str
    size: int
    open: Callable[[], IO[bytes]] | None
    """None for a link, pipe or device. It works until the next member is taken."""
    checksum: int = 0


def damaged() -> KitError:
    remedy = "Copy the file again from its source."
    return KitError(Code.SCHEMA_INVALID, "The archive is damaged or cut short.", remedy=remedy)


@contextmanager
def damage_as_error() -> Iterator[None]:
    malformed: tuple[type[Exception], ...] = (*_MALFORMED, *compress.damage_errors())
    try:
        yield
    except malformed as error:
        compress.raise_if_out_of_memory(error)
        raise damaged() from error


def members(stream: IO[bytes], seen: FileStart, budget: Budget, *, seekable: bool) -> Iterator[Member]:
    """The files of the archive whose start was just read from `stream`. Use inside `damage_as_error`."""
    if seen.kind not in ("zip", "tar"):
        raise KitError(
            Code.NOT_IMPLEMENTED, "This kind of archive is not read.", remedy=_UNPACK_IT, format=str(seen.kind)
        )
    seekable = seekable and not compress.is_compressed(seen.start)
    if seekable:
        stream.seek(0)
    else:
        stream = content_of(stream, seen)
    if seen.kind == "tar":
        return _tar_members(_Forward(stream, budget, seekable))
    return iter(zip_members(stream if seekable else _in_memory(stream, budget), budget))


def ends_in_zip(stream: IO[bytes], size: int, limits: Limits) -> bool:
    """As a self-extracting archive does. Any other program may hold a zip's marks by chance."""
    try:
        with damage_as_error():
            return bool(zip_members(stream, Budget(limits, size)))
    except KitError as error:
        if error.code is Code.SCHEMA_INVALID:
            return False
        raise


def content_of(stream: IO[bytes], seen: FileStart) -> IO[bytes]:
    """The decompressed bytes, from the first, of a stream whose start was just read."""
    return compress.open_decompressed(io.BufferedReader(_Joined(seen.start, stream), 1 << 16), seen.start)


class _Joined(io.RawIOBase):
    def __init__(self, start: bytes, rest: IO[bytes], step: int = MIB) -> None:
        self._start, self._rest, self._step = io.BytesIO(start), rest, step

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start.read(len(buffer)) or self._rest.read(min(len(buffer), self._step))
        buffer[: len(data)] = data
        return len(data)


def _in_memory(stream: IO[bytes], budget: Budget) -> IO[bytes]:
    """A zip's directory is at its end, so one that cannot be sought in has to be held."""
    content = io.BytesIO()
    while chunk := stream.read(MIB):
        content.write(chunk)
        budget.check_held(content.tell())
    budget.spend(content.tell())
    return content


def _path(raw: bytes) -> str:
    """The same on every host. `..` stays, and does no harm, since nothing is unpacked."""
    parts = raw.replace(b"\\", b"/").decode(errors="backslashreplace").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


class _Forward:
    """What `tarfile` reads from. Bytes are charged before they are read or passed over, so a bomb is never opened."""

    def __init__(self, stream: IO[bytes], budget: Budget, seekable: bool) -> None:
        self._stream, self.budget, self._seekable = stream, budget, seekable
        self._position = 0
        self.last_read = b""

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        if size < 0:
            raise damaged()
        self.budget.spend(size)
        self.budget.check_held(size)
        self.last_read = self._stream.read(size)
        self._position += len(self.last_read)
        return self.last_read

    def seek(self, position: int) -> None:
        ahead = position - self._position
        if ahead < 0:
            raise damaged()
        if self._seekable:
            self._stream.seek(position)
        else:
            self.budget.spend(ahead)
            while ahead and (passed := len(self._stream.read(min(ahead, MIB)))):
                ahead -= passed
        self._position = position


def _tar_members(stream: _Forward) -> Iterator[Member]:
    with tarfile.TarFile(fileobj=cast(Any, stream), encoding="utf-8") as archive:
        while info := archive.next():
            cast(Any, archive).members.clear()  # It would keep every header.
            stream.budget.spend(info.size if info.issparse() else 0, members=1)
            if info.size < 0:
                raise damaged()
            if not info.isdir():
                opener: Any = partial(archive.extractfile, info) if info.isreg() else None
                yield Member(_path(info.name.encode(errors="surrogateescape")), info.size, opener)
    # tarfile takes a bad or missing header for the end. Reading on also checks the compression's checksum.
    if stream.last_read != bytes(tarfile.BLOCKSIZE):
        raise damaged()
    while padding := stream.read(tarfile.RECORDSIZE):
        if padding.strip(b"\0"):
            raise damaged()


class _Directory:
    """What `zipfile` reads from. It counts a directory's entries before an object is made of each."""

    def __init__(self, stream: IO[bytes], limits: Limits) -> None:
        self._stream = stream
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable
        self.limits: Limits | None = limits

    def read(self, size: int = -1) -> bytes:
        if not self.limits:
            return self._stream.read(size)
        self.limits.check("max_archive_members", size // 1024)
        data = self._stream.read(size)
        self.limits.check("max_archive_members", data.count(b"PK\x01\x02"))
        return data


def zip_members(stream: IO[bytes], budget: Budget) -> list[Member]:
    """These can be opened in any order."""
    directory = _Directory(stream, budget.limits)
    archive = zipfile.ZipFile(cast(Any, directory))
    directory.limits = None
    listed = archive.infolist()
    if _follows_another_zip(stream, min((info.header_offset for info in listed), default=archive.start_dir)):
        raise damaged()
    # No member gives more than it declares, and one past the limit is only looked at.
    sizes = (info.file_size if info.file_size <= budget.limits.max_document_bytes else MIB for info in listed)
    budget.spend(sum(sizes), len(listed))
    return [
        Member(
            _path(info.orig_filename.encode("utf-8" if info.flag_bits & _ZIP_UTF8_NAME else "cp437")),
            info.file_size,
            partial(_open_zipped, archive, info) if _is_file(info) else None,
            info.CRC,
        )
        for info in listed
        if info.file_size or not info.filename.endswith(("/", "\\"))
    ]


def _follows_another_zip(stream: IO[bytes], start: int) -> bool:
    """Of zips that were joined end to end, `zipfile` lists only the last. An extractor holds the same mark."""
    stream.seek(0)
    if not start or stream.read(2) != b"PK":
        return False
    stream.seek(before := max(start - _LONGEST_ZIP_END, 0))
    return b"PK\x05\x06" in stream.read(start - before)


def _is_file(info: zipfile.ZipInfo) -> bool:
    """`zip` marks what it took from its standard input as a pipe, but stores the bytes."""
    kind = stat.S_IFMT(info.external_attr >> 16)
    return kind != stat.S_IFLNK and (kind in (0, stat.S_IFREG) or info.file_size > 0)


def _open_zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    method = info.compress_type
    if info.flag_bits & _ZIP_ENCRYPTED:
        raise KitError(Code.NOT_IMPLEMENTED, "The archive member is encrypted.", remedy=_UNPACK_IT)
    if method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return archive.open(info)
    # With the other methods, zipfile decompresses all that it has read at once, which may be gigabytes.
    if method == zipfile.ZIP_LZMA:
        return io.BufferedReader(_Joined(b"", archive.open(info), step=4096))
    if method in (zipfile.ZIP_BZIP2, _ZIP_ZSTD):
        stored = copy.copy(info)
        stored.compress_type, stored.file_size, stored.CRC = zipfile.ZIP_STORED, info.compress_size, cast(int, None)
        raw = archive.open(stored)
        return io.BufferedReader(_Declared(content_of(raw, FileStart("other", raw.read(8))), info))
    message = "The archive member's compression method is not read."
    raise KitError(Code.NOT_IMPLEMENTED, message, remedy=_UNPACK_IT, method=method)


class _Declared(io.RawIOBase):
    """Holds a member that we decompress ourselves to its declared size and checksum."""

    def __init__(self, stream: IO[bytes], info: zipfile.ZipInfo) -> None:
        self._stream, self._left, self._declared, self._checksum = stream, info.file_size, info.CRC, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._left -= len(data)
        self._checksum = zlib.crc32(data, self._checksum)
        if self._left < 0 or (not data and self._checksum != self._declared):
            raise damaged()
        buffer[: len(data)] = data
        return len(data)
