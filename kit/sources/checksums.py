"""Checksum files: `hex  name`, `hex *./name`, `SHA256 (name) = hex`, or a digest alone."""

import hashlib
import posixpath
import re
from typing import NamedTuple

from blake3 import blake3

from kit.sources.sidefiles import as_text

_ALGORITHM = r"md5|sha-?(?:1|224|256|384|512)|sha3-(?:256|384|512)|b2|b3|blake2b?|blake3"
_OF_ONE_FILE = re.compile(rf"\.({_ALGORITHM}|checksum|hash|digests?)(?:sums?)?(?:\.txt)?$", re.IGNORECASE)
_OF_MANY = re.compile(
    rf"(?:^|[/._-])(?:({_ALGORITHM})[-_]?sums?|shasums?\d*|checksums?(?:[._-]({_ALGORITHM}))?)(?:\.txt)?$",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"(\\?)([0-9a-fA-F]{32,128})(?:[ \t][ *]?(.+))?")
_TAGGED = re.compile(r"(\\?)([\w-]{2,16}) ?\((.+)\) ?= ?([0-9a-fA-F]{32,128})")
_BY_LENGTH = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
_NOT_BY_LENGTH = {
    **{f"sha3-{bits}": f"sha3_{bits}" for bits in (256, 384, 512)},
    **dict.fromkeys(("b2", "blake2", "blake2b"), "blake2b"),
    **dict.fromkeys(("b3", "blake3"), "blake3"),
}
_TAG = re.compile(rf"{_ALGORITHM}|sha2-\d+", re.IGNORECASE)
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


def parse(name: str, data: bytes) -> dict[str, list[Checksum]]:
    """The checksums in the list with this input path, by the input path of what they cover."""
    named, folder, own = _named(name), name[: name.rfind("/") + 1], own_file(name)
    label = next(filter(None, named.groups()), "") if named else ""
    listed: dict[str, list[Checksum]] = {}
    for written in as_text(data).decode(errors="backslashreplace").split("\n"):
        line = written.removeprefix("- ").strip()  # Any line of a clear-signed text may be escaped so.
        if plain := _PLAIN.fullmatch(line):
            (escaped, digest, file), tag = plain.groups(), label
        elif (tagged := _TAGGED.fullmatch(line)) and _TAG.fullmatch(tagged[2]):
            escaped, tag, file, digest = tagged.groups()
        else:
            continue
        algorithm = _NOT_BY_LENGTH.get(tag.lower()) or _BY_LENGTH.get(len(digest))
        path = own if file in (None, "-", "stdin") else _resolve(folder, own, _unescaped(file, bool(escaped)))
        if algorithm and path:
            listed.setdefault(path, []).append(Checksum(algorithm, digest.lower()))
    return listed


def _unescaped(file: str, escaped: bool) -> str:
    if escaped:  # GNU's form for a name with a backslash or a line break.
        return re.sub(r"\\(.)", lambda found: {"n": "\n", "r": "\r"}.get(found[1], found[1]), file)
    return file.replace("\\", "/")


def _resolve(folder: str, own: str | None, file: str) -> str:
    """A list speaks only for its own folder and those below. Other paths are those of the supplier's machine."""
    path = posixpath.normpath(file)
    beside = folder + posixpath.basename(path)
    return beside if beside == own or path.startswith(("/", "../")) or path[1:3] == ":/" else folder + path
