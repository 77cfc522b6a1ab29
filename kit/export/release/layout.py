"""Where each parcel goes: under its received paths if it can, and otherwise as near as keeps its verdicts."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from posixpath import commonprefix

from kit.export.file_names import folded, usable
from kit.export.new_folder import UNFINISHED
from kit.export.release.parcels import File, Item, Parcel, Read
from kit.hashing import PREFIX, b3
from kit.sources.leave_out import is_clutter
from kit.sources.pairing import pair

_LONGEST_PATH = 700
"""In bytes. macOS allows 1,024 with the folder's own path."""
KeepsScope = Callable[[Item, str], bool]
"""Whether a document keeps its scope if its file has this input path."""


@dataclass(eq=False)
class Place:
    parcel: Parcel
    paths: dict[str, str]
    """By received path, the input path that an ingest of the folder gives it."""
    archive: str | None = None
    """The zip file that keeps names which no folder can."""

    def on_disk(self) -> list[tuple[str, File | None]]:
        return [(self.archive, None)] if self.archive else [(self.paths[file[0]], file) for file in self.parcel.files]

    def input_of(self, item: Item) -> str:
        return self.paths[item.file.input] + item.arrival.input.removeprefix(item.file.input)

    def side_files_of(self, item: Item) -> set[str]:
        return {self.paths[name] for name, _ in item.file.side_files}


def lay_out(parcels: Sequence[Parcel], keeps_scope: KeepsScope, read: Read) -> list[Place]:
    """Earlier parcels choose first. One that has no place is left out."""
    names = {name for parcel in parcels for name, _ in parcel.files}
    choices = {
        parcel: [
            place
            for place in _places(parcel, names)
            if all(keeps_scope(item, place.paths[item.file.input]) for item in parcel.items)
        ]
        for parcel in parcels
    }
    while True:
        places = list(_first_free(list(choices.values())))
        if not (wrong := _wrongly_paired(places, read)):
            return places
        for place in wrong:
            choices[place.parcel].remove(place)


def _places(parcel: Parcel, names: Container[str]) -> Iterator[Place]:
    """In place, in a folder of its own, or in an archive of its own."""
    received = {name: name.split("/") for name, _ in parcel.files}
    if len(received) < len(parcel.files):  # An archive held one name twice.
        return
    safe = {name: [_creatable(part) for part in parts] for name, parts in received.items()}
    depth = len(commonprefix([parts[:-1] for parts in received.values()]))
    own = b3(repr(parcel.files).encode()).removeprefix(PREFIX)[:8]
    # What was taken out of one archive must not pass for a member of another that has its name.
    if not any(name[: found.start()] in names for name in received for found in re.finditer("!/", name)):
        yield Place(parcel, {name: "/".join(parts) for name, parts in safe.items()})
    yield Place(parcel, {name: "/".join([*parts[:depth], own, *parts[depth:]]) for name, parts in safe.items()})
    first = next(iter(safe.values()))
    while len("/".join(first[:depth]).encode()) > _LONGEST_PATH // 2:
        depth -= 1
    if not any(".." in parts[depth:] for parts in received.values()):  # Somebody may unpack it.
        archive = "/".join([*first[:depth], f"{own}.zip"])
        yield Place(
            parcel, {name: f"{archive}!/" + "/".join(parts[depth:]) for name, parts in received.items()}, archive
        )


def _creatable(part: str) -> str:
    name = usable(part)
    return f"_{name}" if is_clutter(name) or folded(name) == folded(UNFINISHED) else name


def _first_free(choices: Sequence[Sequence[Place]]) -> Iterator[Place]:
    # A file gives way to a folder of its name, since the folder cannot move without changing scopes.
    paths = {folded(path) for places in choices for place in places for path, _ in place.on_disk()}
    taken = {path[:end] for path in paths for end, sign in enumerate(path[:_LONGEST_PATH]) if sign == "/"}
    for places in choices:
        for place in places:
            own = [path for path, _ in place.on_disk()]
            wanted = {folded(path) for path in own if len(path.encode()) <= _LONGEST_PATH}
            if len(wanted) == len(own) and taken.isdisjoint(wanted):
                taken |= wanted
                yield place
                break


def _wrongly_paired(places: Sequence[Place], read: Read) -> list[Place]:
    """Those where a document would lose a side file, or gain one of another delivery."""
    files = {place.paths[file[0]]: (place.parcel, file) for place in places for file in place.parcel.files}
    paired = pair(files, lambda path: files[path][0].content(files[path][1], read)).documents

    def is_right(place: Place, item: Item) -> bool:
        sides = paired.get(place.paths[item.file.input])
        return sides is not None and set(sides) == place.side_files_of(item)

    return [place for place in places if not all(is_right(place, item) for item in place.parcel.items)]
