"""Compressed input, recognised by content, and the store's own compression."""

import io
import re
import sys
import threading
import zlib
from collections import deque
from collections.abc import Iterator
from importlib import import_module
from typing import IO, cast

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing.limits import MIB, Limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MODULES = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ\x00": "lzma",
    b"\x28\xb5\x2f\xfd": zstd.__name__,
    b"\x50\x2a\x4d\x18": zstd.__name__,  # pzstd starts with a skippable frame.
}
SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")
SUFFIX_PATTERN = "|".join(map(re.escape, SUFFIXES))
_MAGIC = tuple(_MODULES)
_SUSPECT_BYTES = 32 * MIB
BLOCK_BYTES = MIB
"""Enough compressed bytes to give some content: bzip2 gives nothing before a whole block."""


def is_compressed(head: bytes) -> bool:
    return head.startswith(_MAGIC)


def open_decompressed(stream: IO[bytes], head: bytes) -> IO[bytes]:
    """A reader of the content of `stream`, whose first bytes are `head`."""
    module = next((name for magic, name in _MODULES.items() if head.startswith(magic)), None)
    return cast(IO[bytes], import_module(module).open(stream)) if module else stream


def damage_errors() -> tuple[type[Exception], ...]:
    """What the readers raise for a stream that is damaged or cut short."""
    return EOFError, OSError, zlib.error, zstd.ZstdError, import_module("lzma").LZMAError


def raise_if_out_of_memory(error: Exception) -> None:
    """zstd reports that with the exception that it has for damage."""
    if isinstance(error, zstd.ZstdError) and "not enough memory" in str(error):
        raise MemoryError from error


def content_head(start: bytes, size: int) -> bytes | None:
    """The first `size` bytes of the content of a file that begins with `start`. None if they are damaged."""
    if not is_compressed(start):
        return start[:size]
    try:
        return open_decompressed(io.BytesIO(start), start).read(size)
    except damage_errors():
        return None


def decompress(data: bytes, limits: Limits) -> bytes:
    """The content of `data`, which is `data` itself unless it is compressed."""
    if not is_compressed(data):
        return data
    content, measured = io.BytesIO(), False
    try:
        for chunk in _chunks(data, limits):
            content.write(chunk)
            if not measured and content.tell() > max(_SUSPECT_BYTES, 50 * len(data)):
                deque(_chunks(data, limits), maxlen=0)  # It may be a bomb: measure it before holding any more.
                measured = True
    except damage_errors() as error:
        raise_if_out_of_memory(error)
        remedy = "Copy the file again from its source."
        raise KitError(Code.SCHEMA_INVALID, "The compressed file is damaged or cut short.", remedy=remedy) from error
    return content.getvalue()


def _chunks(data: bytes, limits: Limits) -> Iterator[bytes]:
    size = 0
    with open_decompressed(io.BytesIO(data), data) as reader:
        while chunk := reader.read(MIB):
            size += len(chunk)
            limits.check("max_decompressed_bytes", size)
            limits.check_expansion(size, len(data))
            yield chunk


# A small table of long matches is an eighth faster than level 1 alone, for a few percent of size.
_SETTINGS = zstd.CompressionParameter
_OPTIONS: dict[int, int] = {_SETTINGS.compression_level: 1, _SETTINGS.min_match: 7, _SETTINGS.hash_log: 12}


class _PerThread(threading.local):
    """Making a compressor takes longer than packing a short text."""

    def __init__(self) -> None:
        self.compressor = zstd.ZstdCompressor(options=_OPTIONS)


_own = _PerThread()


def pack(data: bytes | bytearray) -> bytes:
    try:
        return _own.compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)
    except zstd.ZstdError as error:
        raise_if_out_of_memory(error)
        raise


def unpack(packed: bytes) -> bytes:
    """Raises ValueError if the bytes are damaged."""
    try:
        return zstd.decompress(packed)
    except zstd.ZstdError as error:
        raise_if_out_of_memory(error)
        raise ValueError from error
