"""Which files it takes to judge each document again, and which of them must stay together."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kit.model.skipping import may_be_a_list
from kit.sources import checksums, sniff
from kit.sources.pairing import ABSENT
from kit.sources.sidefiles import as_text, digest_in_name, is_clear_signed, side_of
from kit.store.arrivals import StoredArrival
from kit.store.pending import ArrivalHashes
from kit.trust.scopes import without_line_number

File = tuple[str, str]
"""A received path, and the hash of its bytes."""
Read = Callable[[str], bytes]


class Item(NamedTuple):
    arrival: StoredArrival
    file: ArrivalHashes
    """What is written for it: itself, or the archive or file of several documents that it must stay inside."""

    def files(self) -> list[File]:
        return [(self.file.input, self.file.hash), *self.file.side_files]


@dataclass(eq=False)
class Parcel:
    """Documents that share an archive, a checksum list or an attestation."""

    items: list[Item]
    files: list[File]
    trimmed: dict[File, bytes] = field(default_factory=dict)
    """Unsigned lists, without their lines about other files."""

    def content(self, file: File, read: Read) -> bytes:
        return self.trimmed[file] if file in self.trimmed else read(file[1])


def layers(hashes: ArrivalHashes) -> list[ArrivalHashes]:
    """From the outermost archive to the document."""
    return [*layers(hashes.carrier), hashes] if hashes.carrier else [hashes]


def items_of(
    stored: Mapping[int, ArrivalHashes], arrivals: Sequence[StoredArrival], unwanted: Collection[str]
) -> list[Item]:
    """An archive whose hash is `unwanted` holds something that stays behind, and is taken apart unless it is signed."""
    sides = {(one.run, name): side for one in arrivals for name, side in stored[one.id].side_files}

    def file_of(arrival: StoredArrival) -> ArrivalHashes:
        *around, own = layers(stored[arrival.id])
        if kept := next((one for one in around if one.hash not in unwanted or _is_signed(one)), None):
            return kept
        whole = without_line_number(own.input)  # A file of attestations may be a side file, and hold documents too.
        side = None if own.side_files else sides.get((arrival.run, whole))
        return ArrivalHashes(whole, side) if side else own

    return [Item(arrival, file_of(arrival)) for arrival in arrivals]


def with_companions(chosen: Sequence[Item], others: Iterable[Item]) -> list[Item]:
    """A document goes a second time where the archive or list of an earlier delivery would otherwise miss it."""
    items = list(chosen)
    going = {tie for item in items for tie in _ties(item)}
    served = {(tie, item.arrival.input) for item in items for tie in _ties(item)}
    for item in others:
        if missed := {(tie, item.arrival.input) for tie in _ties(item) if tie in going} - served:
            served |= missed
            items.append(item)
    return items


def _ties(item: Item) -> list[Hashable]:
    """One certificate may come with many deliveries, so it ties nothing together."""
    sides = [file for file in item.file.side_files if not ((side := side_of(file[0])) and side.role == "certificate")]
    return [item.file, *sides]


def parcels_of(items: Sequence[Item], read: Read) -> list[Parcel]:
    """Those that arrived last come first."""
    parcels = [Parcel(part, _files(part)) for group in _connected(items) for part in _without_namesakes(group)]
    for parcel in parcels:
        parcel.trimmed = dict(_trimmed_lists(parcel, read))
    return sorted(parcels, key=lambda parcel: -max(item.arrival.run for item in parcel.items))


def _files(items: Iterable[Item]) -> list[File]:
    return sorted({file for item in items for file in item.files()})


def _connected(items: Sequence[Item]) -> Iterator[list[Item]]:
    sides = {side for item in items for side in item.file.side_files}
    # An attestation may be one document's side file, and a document itself.
    ties = [[*_ties(item), *sides.intersection(item.files()[:1])] for item in items]
    holders: defaultdict[Hashable, list[int]] = defaultdict(list)
    for number, own in enumerate(ties):
        for tie in own:
            holders[tie].append(number)
    seen: set[int] = set()
    for first in range(len(items)):
        group, waiting = [], [first]
        while waiting:
            if (number := waiting.pop()) not in seen:
                seen.add(number)
                group.append(number)
                waiting += [other for tie in ties[number] for other in holders.pop(tie, ())]
        if group:
            yield [items[number] for number in sorted(group)]


def _without_namesakes(group: list[Item]) -> Iterator[list[Item]]:
    """One list may have come twice with different signatures."""
    if len(files := _files(group)) == len(dict(files)):
        yield group
        return
    for run in sorted({item.arrival.run for item in group}):
        yield from _connected([item for item in group if item.arrival.run == run])


def _is_plain_list(name: str) -> bool:
    return checksums.is_list_name(name) and not side_of(name)


def _is_signed(file: ArrivalHashes) -> bool:
    return not all(_is_plain_list(name) for name, _ in file.side_files)


def _trimmed_lists(parcel: Parcel, read: Read) -> Iterator[tuple[File, bytes]]:
    """A line about a document that stays behind would make the folder look like an incomplete transfer."""
    covered: defaultdict[File, set[str]] = defaultdict(set)
    for item in parcel.items:
        for side in item.file.side_files:
            covered[side].add(item.file.input)
    others = [name for name, _ in covered if not _is_plain_list(name)]
    for (name, list_hash), documents in covered.items():
        if _is_plain_list(name) and not _has_signature(name, data := read(list_hash), others):
            lines = as_text(data).splitlines(keepends=True)
            kept = [line for line in lines if not any(map(_is_missed, checksums.parse(name, line).keys() - documents))]
            if kept != lines:
                yield (name, list_hash), b"".join(kept)


def _is_missed(name: str) -> bool:
    return sniff.is_document_name(name) or may_be_a_list(name, ABSENT)


def _has_signature(name: str, data: bytes, side_files: Iterable[str]) -> bool:
    def signs(side: str) -> bool:
        digest = digest_in_name(side)
        return side.startswith(name) or bool(digest and checksums.Checksum(*digest).matches(data))

    return is_clear_signed(data) or any(map(signs, side_files))
