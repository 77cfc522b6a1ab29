"""Private copies of a feed's files, which cannot change between their check and their reading."""

import hashlib
import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from kit.errors.exception import file_errors
from kit.model.arrival import Arrival, SideFile
from kit.parsing.limits import MIB
from kit.sources import checksums
from kit.sources.input_file import InputFile
from kit.sources.reader import Reader

LARGEST_IN_MEMORY = 16 * MIB


@contextmanager
def held(file: InputFile, sides: tuple[SideFile, ...], reader: Reader) -> Iterator[tuple[Arrival, IO[bytes]]]:
    """What to verify, and the same bytes to read. Without side files there is nothing to verify, so no copy."""
    if not sides:
        with file.open(reader) as stream:
            yield Arrival(file.input, b""), stream
    elif file.size > LARGEST_IN_MEMORY and (algorithms := _listed_by(file.input, sides)):
        reader.limits.check("max_archive_bytes", file.size)
        with ExitStack() as stack:
            with file.open(reader) as stream:
                copy = stack.enter_context(spooled(stream))
            yield Arrival(file.input, b"", sides, digests=_digests(copy, algorithms)), copy
    else:
        data = file.read(reader, "max_document_bytes")
        yield Arrival(file.input, data, sides), io.BytesIO(data)


@contextmanager
def spooled(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """The rest of the stream, in a temporary file."""
    with ExitStack() as stack:
        with file_errors("a temporary file", writing=True):
            copy = stack.enter_context(tempfile.TemporaryFile())
        while chunk := stream.read(MIB):
            with file_errors("a temporary file", writing=True):
                copy.write(chunk)
                copy.flush()
        copy.seek(0)
        yield copy


def _listed_by(name: str, sides: tuple[SideFile, ...]) -> set[str]:
    """The algorithms of the lists that name the file. None if a signature is over the file itself."""
    lists = [side for side in sides if checksums.is_list_name(side.name)]
    owners = tuple(side.name for side in lists)
    if not all(side.name.startswith(owners) for side in sides) or name.startswith(owners):
        return set()
    algorithms = {each.algorithm for side in lists for each in checksums.parse(side.name, side.data).get(name, ())}
    return algorithms if algorithms <= hashlib.algorithms_guaranteed else set()


def _digests(copy: IO[bytes], algorithms: set[str]) -> tuple[tuple[str, str], ...]:
    hashers = {algorithm: hashlib.new(algorithm, usedforsecurity=False) for algorithm in algorithms}
    while chunk := copy.read(MIB):
        for hasher in hashers.values():
            hasher.update(chunk)
    copy.seek(0)
    return tuple((algorithm, hasher.hexdigest()) for algorithm, hasher in hashers.items())
