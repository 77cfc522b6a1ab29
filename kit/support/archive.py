"""A bundle as a zip file: written with the same bytes every time, and read as untrusted input."""

import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, printable_name, shown_path
from kit.hashing import b3
from kit.model.verdict import LogLine
from kit.parsing import jsonio
from kit.parsing.limits import MIB
from kit.support import contents
from kit.support.contents import Case, Cause, Manifest, ManifestEntry, RunFacts

T = TypeVar("T")
MAX_FILES = 50_000
MAX_BYTES = {"inputs": 1024 * MIB, "reproducers": 32 * MIB, "": 256 * MIB}
"""Unpacked, for all the files of a folder together."""
_FRAMING_BYTES, _END_BYTES = 30 + 46, 22
"""A member's two headers without its name, and the zip's closing record."""
_REQUIRED = (contents.SUMMARY, contents.RUN, contents.CAUSES, contents.CASES, contents.LOG)


class Bundle(NamedTuple):
    """A bundle whose files match its manifest and their schemas."""

    files: dict[str, bytes]
    run: RunFacts
    causes: dict[int, Cause]
    cases: list[Case]
    hidden_bytes: int
    """What the zip holds besides its files, such as comments."""


def pack(files: dict[str, bytes]) -> bytes:
    """The files with their manifest. What could not be read back is not written."""
    _check_limits([(name, len(content)) for name, content in files.items()])
    listed = [ManifestEntry(name=name, size=len(content), hash=b3(content)) for name, content in files.items()]
    manifest = jsonio.pretty(Manifest(format=contents.FORMAT, files=listed))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in (files | {contents.MANIFEST: manifest}).items():
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = 3, 0o100644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _check_limits(sizes: list[tuple[str, int]]) -> None:
    remedy = "Make a bundle of fewer documents, with `ingest-kit bundle create ID`, or without `--include-inputs`."
    if len(sizes) > MAX_FILES + 1:
        raise KitError(Code.LIMIT_EXCEEDED, "The bundle has too many files.", remedy=remedy, maximum=MAX_FILES)
    totals = dict.fromkeys(MAX_BYTES, 0)
    for name, size in sizes:
        folder = folder if (folder := name.partition("/")[0]) in totals else ""
        totals[folder] += size
        if totals[folder] > MAX_BYTES[folder]:
            raise KitError(Code.LIMIT_EXCEEDED, "The bundle is too large.", remedy=remedy, maximum=MAX_BYTES[folder])


def read_bundle(path: Path) -> Bundle:
    """Everything stays in memory: no member's name is ever used as a path."""
    with file_errors(shown_path(path)), open(path, "rb") as stream, _zip_errors(), zipfile.ZipFile(stream) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if contents.MANIFEST not in archive.namelist():
            raise _no_bundle()
        _check_limits([(member.filename, member.file_size) for member in members])
        files: dict[str, bytes] = {}
        for member in members:
            if member.filename in files:
                raise _altered("repeated", member.filename)
            # The readers of other methods ignore the size that was just checked.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.header_offset < 0:
                raise _no_bundle()
            with archive.open(member) as reader:
                files[member.filename] = reader.read(member.file_size)
        framed = sum(_FRAMING_BYTES + 2 * len(member.filename) + member.compress_size for member in members)
        hidden_bytes = os.fstat(stream.fileno()).st_size - framed - _END_BYTES
    _check_manifest(files)
    _decoded_lines(files, contents.LOG, LogLine)
    causes = {cause.number: cause for cause in _decoded(files[contents.CAUSES], contents.CAUSES, list[Cause])}
    cases = _decoded_lines(files, contents.CASES, Case)
    # A list, so that no reproducer can be named, and then judged, many times over.
    used = [cause.reproducer.file for cause in causes.values() if cause.reproducer]
    used += {included.file for case in cases for included in case.inputs}
    run = _decoded(files[contents.RUN], contents.RUN, RunFacts)
    if sorted([*used, *_REQUIRED, contents.MANIFEST]) != sorted(files) or any(
        case.cause not in causes for case in cases
    ):
        raise _invalid(contents.CAUSES)
    if any((case.names and not run.includes.names) or (case.inputs and not run.includes.inputs) for case in cases):
        raise _invalid(contents.RUN)
    return Bundle(files, run, causes, cases, hidden_bytes)


@contextmanager
def _zip_errors() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError) as error:
        raise _no_bundle() from error


class _Versioned(msgspec.Struct):
    format: int


def _check_manifest(files: dict[str, bytes]) -> None:
    if _decoded(files[contents.MANIFEST], contents.MANIFEST, _Versioned).format != contents.FORMAT:
        message, remedy = "A newer kit wrote this bundle.", "Read it with that kit."
        raise KitError(Code.VERSION_UNSUPPORTED, message, remedy=remedy, supportedVersions=[contents.FORMAT])
    listed = {entry.name: entry for entry in _decoded(files[contents.MANIFEST], contents.MANIFEST, Manifest).files}
    for name in sorted({*listed, *files, *_REQUIRED} - {contents.MANIFEST}):
        if name not in files or name not in listed:
            raise _altered("missing" if name not in files else "added", name)
        if (listed[name].size, listed[name].hash) != (len(files[name]), b3(files[name])):
            raise _altered("changed", name)


def _decoded(data: bytes, name: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (ValueError, RecursionError) as error:
        raise _invalid(name) from error


def _decoded_lines(files: dict[str, bytes], name: str, shape: type[T]) -> list[T]:
    return [_decoded(line, name, shape) for line in io.BytesIO(files[name])]


_MAKE_AGAIN = "Copy the bundle again, or make a new one with `ingest-kit bundle create`."


def _no_bundle() -> KitError:
    return KitError(Code.FORMAT_UNKNOWN, "The file is no support bundle, or it is damaged.", remedy=_MAKE_AGAIN)


def _invalid(name: str) -> KitError:
    return KitError(Code.SCHEMA_INVALID, "A file in the bundle does not fit its schema.", remedy=_MAKE_AGAIN, file=name)


def _altered(problem: str, name: str) -> KitError:
    message = "The bundle's files do not match its manifest."
    return KitError(Code.HASH_MISMATCH, message, remedy=_MAKE_AGAIN, problem=problem, file=printable_name(name))


def require_nothing_hidden(bundle: Bundle) -> None:
    if bundle.hidden_bytes:
        message = "The zip holds bytes outside its files, so not all of it can be shown."
        raise KitError(Code.HASH_MISMATCH, message, remedy=_MAKE_AGAIN, count=bundle.hidden_bytes)
