"""The bytes as received, with their side files, under names that are safe to create on any system."""

import posixpath
import re
from collections.abc import Iterator

from kit.arrival import Arrival
from kit.export.identity import UniqueNames

_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f-\x9f<>:"\\|?*\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]|^[-. ~]|[. ]\Z'
    r"|^(?=(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|\Z))",  # Windows takes these for devices.
    re.IGNORECASE,
)
_MAX_NAME_BYTES = 200
_MAX_FOLDERS = 8


def beside(arrival: Arrival, name: str) -> dict[str, bytes]:
    """The files that go beside the document when it is called `name`. A signature follows the new name."""
    names, files = UniqueNames(str.casefold), {}
    names.take(name)
    for path, data in _evidence(arrival):
        follows = path.startswith(arrival.input + ".") and "/" not in path[len(arrival.input) :]
        wanted = name + _safe("_" + path[len(arrival.input) :])[1:] if follows else _safe(posixpath.basename(path))
        files[names.take(wanted)] = data
    return files


def in_folder(arrival: Arrival) -> dict[str, bytes]:
    """The document, then the others, under their own names. A checksum list in a folder above stays above."""
    received = [(arrival.input, arrival.data), *_evidence(arrival)]
    paths = [path.split("/") for path, _ in received]
    shared = len(posixpath.commonprefix([parts[:-1] for parts in paths]))
    names, files = UniqueNames(str.casefold), {}
    for parts, (_, data) in zip(paths, received, strict=True):
        files[names.take("/".join(map(_safe, parts[shared:][-_MAX_FOLDERS - 1 :])))] = data
    return files


def _evidence(arrival: Arrival) -> Iterator[tuple[str, bytes]]:
    """The side files and, where a signature covers the archive that held the document, that archive."""
    for side in arrival.side_files:
        yield side.name, side.data
    if arrival.carrier:
        yield arrival.carrier.input, arrival.carrier.data
        yield from _evidence(arrival.carrier)


def _safe(name: str) -> str:
    """One part of a path. A long one loses its start, since its end says what it is."""
    return _UNSAFE.sub("_", name.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore")) or "_"
