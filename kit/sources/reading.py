"""Reads a file as what it turns out to be: a document, JSON Lines, an archive, or something to skip."""

import io
from collections import defaultdict, deque
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during, release
from kit.model.arrival import Arrival, SideFile
from kit.model.policy import Policy
from kit.parsing import compress
from kit.parsing.limits import Limits
from kit.sources import lines, sniff
from kit.sources.entry import Entry, InMemory, look
from kit.sources.leave_out import NO_DOCUMENT
from kit.sources.listing import SPARE_SIDE_FILE, Listing, sort_out
from kit.sources.retries import attempt
from kit.sources.source import Found, Passed, Settled, Source, Unread

if TYPE_CHECKING:
    from kit.sources.archives import Archive

_NO_DOCUMENT_INSIDE = "An archive with no SBOM or scan report in it."

_USUAL_COMPRESSION = 16
_FULL_SIDE_FILES = 4
"""Together, the side files of a document may take as much as this many of the largest size."""
_SHARED_FROM_BYTES = 1 << 14
_shared: deque[tuple[Entry, SideFile]] = deque(maxlen=4)
"""The large side files last read. Reading a checksum list for each file that it covers would take quadratic time."""


def _side_file(entry: Entry, limits: Limits) -> SideFile:
    limits.check("max_side_file_bytes", entry.size)
    is_shared = entry.size >= _SHARED_FROM_BYTES and not isinstance(entry, InMemory)
    for known, side_file in tuple(_shared) if is_shared else ():
        if known == entry:
            return side_file
    side_file = SideFile(entry.input, entry.read_side_file(limits))
    if is_shared:
        _shared.append((entry, side_file))
    return side_file


class Place(Struct, frozen=True):
    """What the files of one folder tree or archive share."""

    exclude: tuple[str, ...] = ()
    named: bool = False
    """They were named on the command line, so none is skipped."""
    depth: int = 0
    """The archives around them."""
    carrier: Arrival | None = None
    packed_size: int | None = None
    """Of the outermost of those archives."""


class FileSource(Struct, frozen=True, gc=False):
    file: Entry
    side_files: tuple[Entry, ...]
    place: Place
    spare: tuple[str, ...] = ()
    """The side files that get a line of their own if it is skipped."""

    @property
    def input(self) -> str:
        return self.file.input

    @property
    def size(self) -> int:
        return self.file.size * (_USUAL_COMPRESSION if self.input.lower().endswith(compress.SUFFIXES) else 1)

    @property
    def skippable(self) -> bool:
        return not (self.place.named or sniff.is_document_name(self.input))

    def read(self, policy: Policy) -> Iterator[Found]:
        for part in self.parts(policy):
            if isinstance(part, Arrival):
                yield part
            else:
                yield from part.read(policy)

    def parts(self, policy: Policy) -> list[Arrival | Source]:
        """Its documents, or the sources that its members are."""
        try:
            with during(Stage.READ):
                return attempt(self.input, lambda: self._parts(policy.limits), policy.retries)
        except KitError as error:
            release(error)
            return [Settled(Unread(self.input, error))]

    def is_skipped(self, limits: Limits) -> bool:
        try:
            kind = self._kind() if self.skippable else "document"
            return kind == "other" or (kind != "document" and not self._archive(self.file, limits).is_delivery)
        except KitError:
            return False

    def _kind(self) -> str:
        with self.file.open() as stream:
            return look(self.input, stream).kind

    def _parts(self, limits: Limits) -> list[Arrival | Source]:
        if not sniff.is_document_name(self.input):
            kind = self._kind()
            if kind == "other" and self.skippable:
                return self._skipped(NO_DOCUMENT)
            if kind not in ("other", "document"):
                return self._members(self.file, limits)
        arrival = self._arrival(self.file, limits)
        if look(self.input, io.BytesIO(arrival.data)).kind not in ("other", "document"):
            return self._members(InMemory.of(self.input, arrival.data), limits)
        return [*lines.split(arrival, limits)]

    def _arrival(self, file: Entry, limits: Limits) -> Arrival:
        if len(self.side_files) > 1:  # They are held together.
            limits.check("max_side_file_bytes", sum(side.size for side in self.side_files) // _FULL_SIDE_FILES)
        sides = tuple(_side_file(side, limits) for side in self.side_files)
        return Arrival(self.input, file.read(limits, "max_document_bytes"), sides, self.place.carrier)

    def _skipped(self, reason: str) -> list[Arrival | Source]:
        return [Settled(Passed(self.input, reason)), *(Settled(Passed(name, SPARE_SIDE_FILE)) for name in self.spare)]

    def _archive(self, file: Entry, limits: Limits) -> "Archive":
        from kit.sources.archives import Archive

        return Archive(file, self.place.exclude, limits, self.place.depth, self.place.packed_size or file.size)

    def _members(self, file: Entry, limits: Limits) -> list[Arrival | Source]:
        archive, carrier = self._archive(file, limits), self.place.carrier
        if not archive.is_delivery:
            if self.skippable:
                return self._skipped(_NO_DOCUMENT_INSIDE)
            raise KitError(Code.FORMAT_UNKNOWN, "The archive holds no SBOM or scan report.")
        if self.side_files:  # The members must come from the very bytes that are verified.
            carrier = self._arrival(file, limits)
            archive = self._archive(InMemory.of(self.input, carrier.data), limits)
        listing = sort_out(archive.entries, archive.left_out, archive.read_side_file)
        needed = [(entry, *sides) for entry, sides in listing.documents if entry.input not in archive.plain]
        archive.load(entry for entries in needed for entry in entries)
        place = Place(self.place.exclude, depth=self.place.depth + 1, carrier=carrier, packed_size=archive.packed_size)
        return [*sources_of(listing, place, archive.plain)]


class _Spare(Struct, frozen=True):
    """Side files that need a line of their own if every file that they cover is skipped."""

    names: list[str]
    covered: list[FileSource]
    size: int = 0

    @property
    def input(self) -> str:
        return min(self.names)

    def read(self, policy: Policy) -> Iterator[Found]:
        if all(source.is_skipped(policy.limits) for source in sorted(self.covered, key=lambda source: source.size)):
            yield from (Passed(name, SPARE_SIDE_FILE) for name in self.names)


def sources_of(listing: Listing, place: Place, plain: Container[str] = ()) -> Iterator[Source]:
    """`plain` are the files already known to be no documents."""
    yield from map(Settled, listing.settled)
    doubtful: list[FileSource] = []
    covered: dict[str, list[int]] = {}  # For each side file, the doubtful files that it covers.
    for entry, sides in listing.documents:
        source = FileSource(entry, sides, place)
        if entry.input in plain:
            yield Settled(Passed(entry.input, NO_DOCUMENT))
            for side in sides:
                covered.setdefault(side.input, [])
        elif sides and source.skippable:
            for side in sides:
                covered.setdefault(side.input, []).append(len(doubtful))
            doubtful.append(source)
        else:
            yield source
    if covered:
        for entry, sides in listing.documents:
            covered.pop(entry.input, None)  # A side file that is a document too has its own line.
            if entry.input not in plain and not FileSource(entry, sides, place).skippable:
                for side in sides:
                    covered.pop(side.input, None)
    yield from _with_spares(doubtful, covered)


def _with_spares(doubtful: list[FileSource], covered: dict[str, list[int]]) -> Iterator[Source]:
    """Make sure that a side file gets a line if no record names it."""
    own: defaultdict[int, list[str]] = defaultdict(list)
    shared: defaultdict[tuple[int, ...], list[str]] = defaultdict(list)
    for name, numbers in covered.items():
        if len(numbers) == 1 and name > doubtful[numbers[0]].input:  # No source gives a name before its own.
            own[numbers[0]].append(name)
        else:
            shared[tuple(numbers)].append(name)
    for number, source in enumerate(doubtful):
        yield FileSource(source.file, source.side_files, source.place, tuple(own[number]))
    for group, names in shared.items():
        yield _Spare(names, [doubtful[number] for number in group])
