"""The bytes as received, with their side files, under names that are safe to create on any system."""

import posixpath
import re
from collections.abc import Callable, Iterator

from kit.export.file_names import plain
from kit.export.identity import UniqueNames
from kit.model.arrival import Arrival

_SUFFIX = re.compile(r"(\.[A-Za-z0-9_-]{1,12}){1,3}")
_MAX_FOLDERS = 8


def beside(arrival: Arrival, name: str) -> dict[str, bytes]:
    """The document as `name`, then the other files, all in one folder."""
    return _named(arrival, name, lambda path: plain(posixpath.basename(path)))


def in_folder(arrival: Arrival) -> dict[str, bytes]:
    """The document, then the other files, under their own names. A checksum list in a folder above stays above."""
    paths = [path for each in _with_carriers(arrival) for path in (each.input, *(s.name for s in each.side_files))]
    shared = len(posixpath.commonprefix([path.split("/")[:-1] for path in paths]))

    def place(path: str) -> str:
        return "/".join(map(plain, path.split("/")[shared:][-_MAX_FOLDERS - 1 :]))

    # The first document of a JSON Lines file has the name of the whole.
    is_first_line = arrival.carrier and arrival.carrier.input == arrival.input
    return _named(arrival, place(f"{arrival.input}#1" if is_first_line else arrival.input), place)


def _named(arrival: Arrival, name: str, place: Callable[[str], str]) -> dict[str, bytes]:
    """A signature that is named after its file follows that file's new name."""
    names, files = UniqueNames(str.casefold), {}
    for each in _with_carriers(arrival):
        taken = names.take(name if each is arrival else place(each.input))
        files[taken] = each.data
        for side in each.side_files:
            suffix = side.name.removeprefix(each.input)
            follows = suffix != side.name and _SUFFIX.fullmatch(suffix)
            files[names.take(taken + suffix if follows else place(side.name))] = side.data
    return files


def _with_carriers(arrival: Arrival) -> Iterator[Arrival]:
    """Where a signature covers the archive that held the document, it takes that archive to verify it."""
    yield arrival
    if arrival.carrier:
        yield from _with_carriers(arrival.carrier)
