"""Reads a written folder as an ingest would, to see that it gives what was released, and what else it gives."""

from collections.abc import Container, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from kit.errors.catalogue import Code
from kit.export.file_names import folded
from kit.export.new_folder import UNFINISHED
from kit.export.release.layout import KeepsScope, Place
from kit.export.release.lines import Caveat
from kit.hashing import b3
from kit.model.arrival import Arrival
from kit.model.policy import Policy
from kit.sources.reader import Reader
from kit.sources.source import Found, SkippedFile, Unread
from kit.sources.walk import discover
from kit.store.arrivals import StoredArrival
from kit.trust.scopes import without_line_number


def read_back(
    folder: Path, places: Sequence[Place], rejected: Sequence[StoredArrival], keeps_scope: KeepsScope, policy: Policy
) -> Iterator[Caveat]:
    """Names are compared folded, since a drive may have merged two folders that differ in letter case."""
    awaited = {
        (folded(place.input_of(item)), item.arrival.input_hash): (place, item)
        for place in places
        for item in place.parcel.items
    }
    written = {path for place in places for path in place.paths.values()}
    by_hash, by_name = {one.input_hash: one.code for one in rejected}, {one.input: one.code for one in rejected}
    confirmed = set()
    for found in _found(folder, policy):
        if isinstance(found, SkippedFile):
            continue
        if isinstance(found, Unread):
            side = found.error.details.get("sideFile") if found.error.code is Code.NOT_FOUND else None
            file = side or _holder(found.input, written)
            yield Caveat("names" if side else "holds", file, found.input, by_name.get(found.input))
        elif (key := (folded(found.input), b3(found.data))) not in awaited:
            yield Caveat("holds", _holder(found.input, written), found.input, by_hash.get(key[1]))
        else:
            place, item = awaited[key]
            sides = {folded(side.name) for side in _outermost(found).side_files}
            path = found.input.removesuffix(item.arrival.input.removeprefix(item.file.input))
            if sides == set(map(folded, place.side_files_of(item))) and keeps_scope(item, path):
                confirmed.add(key)
    yield from (
        Caveat("differs", place.input_of(item)) for key, (place, item) in awaited.items() if key not in confirmed
    )


def _found(folder: Path, policy: Policy) -> Iterator[Found]:
    with closing(Reader(policy)) as reader:
        for source in discover([str(folder)], (), [str(folder / UNFINISHED)], policy):
            yield from source.read(reader)


def _outermost(arrival: Arrival) -> Arrival:
    return _outermost(arrival.carrier) if arrival.carrier else arrival


def _holder(name: str, written: Container[str]) -> str:
    name = name if name in written else without_line_number(name)
    while name not in written and "!/" in name:
        name = name.rpartition("!/")[0]
    return name
