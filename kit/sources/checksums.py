"""Checksum files: `hex  name`, `hex *./name`, `SHA256 (name) = hex`, `SHA256 hex name`, or a digest alone."""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from blake3 import blake3

from kit.sources.sidefiles import as_text
from kit.sources.sniff import is_document_name

_ALGORITHM = r"md5|sha-?(?:1|224|256|384|512)|sha3-(?:256|384|512)|b2|b3|blake2b?|blake3"
_OF_ONE_FILE = re.compile(rf"\.({_ALGORITHM}|checksum|hash|digests?)(?:sums?)?(?:\.txt)?$", re.IGNORECASE)
_OF_MANY = re.compile(
    rf"(?:^|[/._-])(?:({_ALGORITHM})[-_]?sums?|shasums?\d*|checksums?(?:[._-]({_ALGORITHM}))?)(?:\.txt)?$",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"(\\?)([0-9a-fA-F]{32,128})(?:[ \t]+\*?(.+))?")
_TAGGED = re.compile(r"(\\?)([\w-]{2,16}) ?\((.+)\) ?= ?([0-9a-fA-F]{32,128})")
_ROW = re.compile(r"([\w-]{2,16})[ \t]+([0-9a-fA-F]{32,128})[ \t]+(.+)")
"""As PowerShell's `Get-FileHash` prints it."""
_DIGEST = re.compile(r"[0-9a-fA-F]{32}")
_WORD = re.compile(r"[\w.-]+")
_BY_LENGTH = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
_NOT_BY_LENGTH = {
    **{f"sha3-{bits}": f"sha3_{bits}" for bits in (256, 384, 512)},
    **dict.fromkeys(("b2", "blake2", "blake2b"), "blake2b"),
    **dict.fromkeys(("b3", "blake3"), "blake3"),
}
_TAG = re.compile(rf"{_ALGORITHM}|sha2-\d+", re.IGNORECASE)
HOW_TO_WRITE = "Ask the supplier for one as `sha256sum` writes it: the digest in hex, two spaces and the file's name."
WEAK = ("md5", "sha1", "sha224")


class Checksum(NamedTuple):
    algorithm: str
    digest: str

    def matches(self, data: bytes) -> bool:
        if self.algorithm == "blake3":
            return blake3(data).hexdigest() == self.digest
        return hashlib.new(self.algorithm, data, usedforsecurity=False).hexdigest() == self.digest


def is_list_name(name: str) -> bool:
    return bool(_named(name))


def own_file(name: str) -> str | None:
    """The file that `FILE.sha256` is named after."""
    found = _OF_ONE_FILE.search(name)
    return name[: found.start()] if found else None


def _named(name: str) -> re.Match[str] | None:
    start = max(len(name) - 32, 0)
    return _OF_ONE_FILE.search(name, start) or _OF_MANY.search(name, start)


class Listed(NamedTuple):
    checksums: dict[str, list[Checksum]]
    """By the input path of what they cover."""
    unread_line: int | None
    """The first that is meant as a document's checksum, and cannot be read."""


def parse(name: str, data: bytes) -> dict[str, list[Checksum]]:
    return read(name, data).checksums


def read(name: str, data: bytes) -> Listed:
    """The list with this input path."""
    named, folder, own = _named(name), name[: name.rfind("/") + 1], own_file(name)
    label = next(filter(None, named.groups()), "") if named else ""
    listed: dict[str, list[Checksum]] = {}
    unread: list[tuple[int, str]] = []
    for number, line in enumerate(_lines(data), 1):
        tag, digest, file = _fields(line)
        algorithm = _NOT_BY_LENGTH.get((tag or label).lower()) or _BY_LENGTH.get(len(digest))
        is_cut = file.endswith(("...", "\u2026"))  # PowerShell cuts a path at the window's edge.
        path = own if is_cut or file in ("", "-", "stdin") else _resolve(folder, own, file)
        if digest and algorithm and path:
            listed.setdefault(path, []).append(Checksum(algorithm, digest.lower()))
        elif is_cut or _is_about_a_document(line):
            # A list may give each file by several algorithms, and one that we know will do.
            unknown = None if digest else _TAGGED.fullmatch(line)
            unread.append((number, _resolve(folder, own, unknown[3]) if unknown else ""))
    return Listed(listed, next((number for number, path in unread if path not in listed), None))


def _lines(data: bytes) -> Iterator[str]:
    for line in as_text(data).splitlines():
        # Lists that were joined each bring their byte order mark. Any line of a clear-signed text may be escaped.
        yield line.decode(errors="backslashreplace").removeprefix("\ufeff").removeprefix("- ").strip()


def _fields(line: str) -> tuple[str, str, str]:
    """The algorithm, the digest and the file, each empty unless the line states it."""
    if plain := _PLAIN.fullmatch(line):
        (escaped, digest, file), tag = plain.groups(""), ""
    elif (tagged := _TAGGED.fullmatch(line)) and _TAG.fullmatch(tagged[2]):
        escaped, tag, file, digest = tagged.groups()
    elif (row := _ROW.fullmatch(line)) and _TAG.fullmatch(row[1]):
        (tag, digest, file), escaped = row.groups(), ""
    else:
        return "", "", ""
    return tag, digest, _unescaped(file.strip('"'), bool(escaped))


def _is_about_a_document(line: str) -> bool:
    return not line.startswith("#") and bool(_DIGEST.search(line)) and any(map(is_document_name, _WORD.findall(line)))


def _unescaped(file: str, escaped: bool) -> str:
    if escaped:  # GNU's form for a name with a backslash or a line break.
        return re.sub(r"\\(.)", lambda found: {"n": "\n", "r": "\r"}.get(found[1], found[1]), file)
    return file.replace("\\", "/")


def _resolve(folder: str, own: str | None, file: str) -> str:
    """A list speaks only for its own folder and those below. Other paths are those of the supplier's machine."""
    path = posixpath.normpath(file)
    beside = folder + posixpath.basename(path)
    return beside if beside == own or path.startswith(("/", "../")) or path[1:3] == ":/" else folder + path
