"""Reads a file as what it turns out to be: a document, JSON Lines, an archive, or something to skip."""

import io
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import IO, TYPE_CHECKING

from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during, release
from kit.hashing import b3_of_stream
from kit.model.arrival import Arrival
from kit.model.skipping import A_FEED, NO_DOCUMENT, NO_DOCUMENT_INSIDE, PROVIDER_FILE, may_be_a_list
from kit.parsing import compress
from kit.sources import lines, sniff
from kit.sources.feed_kinds import is_feed, is_zip_of_feeds
from kit.sources.input_file import InMemory, InputFile, look
from kit.sources.listing import SPARE_SIDE_FILE, Listing, sort_out
from kit.sources.provider_files import is_provider_file
from kit.sources.reader import Reader
from kit.sources.source import Found, KnownOutcome, SkippedFile, Source, Unread

if TYPE_CHECKING:
    from kit.sources.archives import Archive

_USUAL_COMPRESSION = 16
_FULL_SIDE_FILES = 4
"""Together, the side files of a document may take as much as this many of the largest size."""


class Origin(Struct, frozen=True):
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
    file: InputFile
    side_files: tuple[InputFile, ...]
    origin: Origin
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
        return not (self.origin.named or sniff.is_document_name(self.input))

    def read(self, reader: Reader) -> Iterator[Found]:
        for part in self.parts(reader):
            if isinstance(part, Arrival):
                yield part
            else:
                yield from part.read(reader)

    def parts(self, reader: Reader) -> list[Arrival | Source]:
        """Its documents, or the sources that its members are."""
        try:
            with during(Stage.READ):
                return reader.attempt(self.input, lambda: self._parts(reader))
        except KitError as error:
            release(error)
            return [KnownOutcome(Unread(self.input, error))]

    def is_skipped(self, reader: Reader, but_feeds: bool = False) -> bool:
        try:
            kind = self._kind(reader) if self.skippable else "document"
            if kind == "feed":
                return not but_feeds
            return kind in ("other", "provider") or (
                kind != "document" and not self._archive(self.file, reader).is_delivery
            )
        except KitError:
            return False

    def _kind(self, reader: Reader) -> str:
        with self.file.open(reader) as stream:
            seen = look(self.input, stream)
            is_outer_zip = seen.kind == "zip" and not self.origin.depth
            if is_feed(seen.start) or (is_outer_zip and is_zip_of_feeds(stream, self.file.size, reader.limits)):
                return "feed"
            if self.skippable and is_provider_file(self.input, seen.start):
                return "provider"
            if seen.kind == "other":
                return self._unknown_kind(stream, seen.start, reader)
            if seen.kind != "table":
                return seen.kind
            from kit.sources.component_lists import may_be_list

            return "document" if not self.skippable or may_be_list(stream, seen, reader.policy) else "other"

    def _unknown_kind(self, stream: IO[bytes], start: bytes, reader: Reader) -> str:
        """Of a file whose start shows neither a document nor an archive."""
        is_named_so = sniff.is_archive_name(self.input)
        if (is_named_so or sniff.is_program(start)) and not self.origin.depth:
            from kit.sources.containers import ends_in_zip

            if ends_in_zip(stream, self.file.size, reader.limits):
                return "zip"
        if is_named_so:
            message = "The file is named like an archive, but is none. A download or a copy may have failed."
            remedy = "Get the file again from its source. If it holds no SBOM, leave it out with `--exclude`."
            raise KitError(Code.SCHEMA_INVALID, message, remedy=remedy)
        return "other"

    def _parts(self, reader: Reader) -> list[Arrival | Source]:
        if not sniff.is_document_name(self.input):
            kind = self._kind(reader)
            if kind == "feed":
                return self._feed()
            if kind == "provider":
                return self._passed_over(PROVIDER_FILE)
            if kind == "other" and self.skippable:
                return self._skipped(NO_DOCUMENT, reader)
            if kind not in ("other", "document"):
                return self._members(self.file, reader)
        arrival = self._arrival(self.file, reader)
        if is_feed(arrival.data):
            return self._feed()
        if not self.origin.named and is_provider_file(self.input, arrival.data):
            return self._passed_over(PROVIDER_FILE)
        if look(self.input, io.BytesIO(arrival.data)).is_archive:
            return self._members(InMemory.of(self.input, arrival.data), reader)
        return (
            [arrival] if reader.splits_late and lines.is_likely_one(arrival) else [*lines.split(arrival, reader.limits)]
        )

    def _arrival(self, file: InputFile, reader: Reader) -> Arrival:
        if len(self.side_files) > 1:  # They are held together.
            reader.limits.check("max_side_file_bytes", sum(side.size for side in self.side_files) // _FULL_SIDE_FILES)
        sides = tuple(map(reader.side_file, self.side_files))
        return Arrival(self.input, file.read(reader, "max_document_bytes"), sides, self.origin.carrier)

    def _feed(self) -> list[Arrival | Source]:
        if self.origin.named:
            raise KitError(Code.FORMAT_UNKNOWN, "The file is an advisory feed.", remedy="Use `ingest-kit feed add`.")
        return self._passed_over(A_FEED)

    def _passed_over(self, reason: str) -> list[Arrival | Source]:
        own = self.spare if self.skippable else [s.input for s in self.side_files if s.input.startswith(self.input)]
        lines = SkippedFile(self.input, reason), *(SkippedFile(name, SPARE_SIDE_FILE) for name in own)
        return list(map(KnownOutcome, lines))

    def _skipped(self, reason: str, reader: Reader) -> list[Arrival | Source]:
        input_hash = None
        if may_be_a_list(self.input, reason):  # Dismissing this gap must not cover the next file of this name.
            with self.file.open(reader) as stream:
                input_hash = b3_of_stream(stream)
        return [
            KnownOutcome(SkippedFile(self.input, reason, input_hash)),
            *(KnownOutcome(SkippedFile(name, SPARE_SIDE_FILE)) for name in self.spare),
        ]

    def _archive(self, file: InputFile, reader: Reader) -> "Archive":
        from kit.sources.archives import Archive

        return Archive(file, self.origin.exclude, reader, self.origin.depth, self.origin.packed_size or file.size)

    def _members(self, file: InputFile, reader: Reader) -> list[Arrival | Source]:
        archive, carrier = self._archive(file, reader), self.origin.carrier
        if not archive.is_delivery:
            if self.skippable:
                return self._skipped(NO_DOCUMENT_INSIDE, reader)
            raise KitError(Code.FORMAT_UNKNOWN, "The archive holds no SBOM or scan report.")
        if self.side_files:  # The members must come from the very bytes that are verified.
            carrier = self._arrival(file, reader)
            archive = self._archive(InMemory.of(self.input, carrier.data), reader)
        listing = sort_out(archive.files, archive.left_out, archive.read_side_file)
        needed = [(file, *sides) for file, sides in listing.documents if file.input not in archive.plain]
        archive.load(file for files in needed for file in files)
        origin = Origin(
            self.origin.exclude, depth=self.origin.depth + 1, carrier=carrier, packed_size=archive.packed_size
        )
        return [*sources_of(listing, origin, archive.plain)]


class _Spare(Struct, frozen=True):
    """Side files that need a line of their own if every file that they cover is skipped."""

    names: list[str]
    covered: list[FileSource]
    size: int = 0

    @property
    def input(self) -> str:
        return min(self.names)

    def read(self, reader: Reader) -> Iterator[Found]:
        if all(source.is_skipped(reader) for source in sorted(self.covered, key=lambda source: source.size)):
            yield from (SkippedFile(name, SPARE_SIDE_FILE) for name in self.names)


def sources_of(listing: Listing, origin: Origin, plain: Container[str] = ()) -> Iterator[Source]:
    """`plain` are the files already known to be no documents."""
    yield from map(KnownOutcome, listing.outcomes)
    doubtful: list[FileSource] = []
    covered: dict[str, list[int]] = {}  # For each side file, the doubtful files that it covers.
    for file, sides in listing.documents:
        source = FileSource(file, sides, origin)
        if file.input in plain:
            yield KnownOutcome(SkippedFile(file.input, NO_DOCUMENT))
            for side in sides:
                covered.setdefault(side.input, [])
        elif sides and source.skippable:
            for side in sides:
                covered.setdefault(side.input, []).append(len(doubtful))
            doubtful.append(source)
        else:
            yield source
    if covered:
        for file, sides in listing.documents:
            covered.pop(file.input, None)  # A side file that is a document too has its own line.
            if file.input not in plain and not FileSource(file, sides, origin).skippable:
                for side in sides:
                    covered.pop(side.input, None)
    yield from _with_spares(doubtful, covered)


def _with_spares(doubtful: list[FileSource], covered: dict[str, list[int]]) -> Iterator[Source]:
    """Make sure that a side file gets a line if no verdict names it."""
    own: defaultdict[int, list[str]] = defaultdict(list)
    shared: defaultdict[tuple[int, ...], list[str]] = defaultdict(list)
    for name, numbers in covered.items():
        if len(numbers) == 1 and name > doubtful[numbers[0]].input:  # No source gives a name before its own.
            own[numbers[0]].append(name)
        else:
            shared[tuple(numbers)].append(name)
    for number, source in enumerate(doubtful):
        yield FileSource(source.file, source.side_files, source.origin, tuple(own[number]))
    for group, names in shared.items():
        yield _Spare(names, [doubtful[number] for number in group])
