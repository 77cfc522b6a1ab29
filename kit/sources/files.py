"""Reads files from media that may be pulled, or written to, meanwhile."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors
from kit.parsing.limits import MIB, Limits
from kit.sources.input_file import InMemory, InputFile
from kit.sources.reader import Reader

_NO_WAIT = getattr(os, "O_NONBLOCK", 0)
"""Opening a pipe would otherwise wait for a writer."""


class DiskFile(InputFile, gc=False):
    folder: str
    """Shared by a folder's files, since there may be very many."""
    name: str | None = None
    """None if it is the last part of `input`."""

    @property
    def path(self) -> str:
        return os.path.join(self.folder, self.name or self.input.rpartition("/")[2])

    @contextmanager
    def open(self, reader: Reader) -> Iterator[IO[bytes]]:
        with self._unchanged() as (raw, _), io.BufferedReader(_Classified(raw, self.input), 1 << 16) as stream:
            yield stream

    def read(self, reader: Reader, limit: str) -> bytes:
        with self._unchanged() as (raw, size):
            reader.limits.check(limit, size)
            data = raw.read(size + 1)  # One more shows a file that grows, without following it.
            while len(data) < size and (more := raw.read(size + 1 - len(data))):
                data += more
            if len(data) != size:
                raise changed_error(self.input)
            return data

    def stamp(self) -> tuple[int, int, int]:
        """Differs once the file has been replaced or written to."""
        with file_errors(self.input):
            status = os.stat(self.path)
        return status.st_ino, status.st_size, status.st_mtime_ns

    @contextmanager
    def _unchanged(self) -> Iterator[tuple[io.FileIO, int]]:
        with file_errors(self.input), io.FileIO(self.path, opener=_open_at_once) as raw:
            before = os.fstat(raw.fileno())
            if not stat.S_ISREG(before.st_mode):
                raise changed_error(self.input)
            try:
                yield raw, before.st_size
            finally:  # A change also explains whatever looked like damage.
                after = os.fstat(raw.fileno())
                if (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
                    raise changed_error(self.input)


def changed_error(name: str) -> KitError:
    remedy = "Wait until the copy has finished, then run the command again."
    return KitError(Code.TRANSIENT_IO, "The file changed while it was read.", remedy=remedy, file=name)


def _open_at_once(path: Any, flags: int) -> int:
    return os.open(path, flags | _NO_WAIT)


class _Classified(io.RawIOBase):
    """Raises our errors for the medium's, which the archive libraries would report as damage."""

    def __init__(self, raw: io.FileIO, name: str) -> None:
        self._raw, self._name = raw, name

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._raw.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        with file_errors(self._name):
            return self._raw.readinto(buffer) or 0


def drained(name: str, pipe: str | int, limits: Limits) -> InMemory:
    """All that a pipe, or an open file such as standard input, gives. A pipe that nobody writes to is empty."""
    content = io.BytesIO()
    with file_errors(name), io.FileIO(pipe, closefd=isinstance(pipe, str), opener=_open_at_once) as raw:
        if _NO_WAIT:
            os.set_blocking(raw.fileno(), True)
        while chunk := raw.read(MIB):
            content.write(chunk)
            limits.check("max_document_bytes", content.tell())
    return InMemory.of(name, content.getvalue())
