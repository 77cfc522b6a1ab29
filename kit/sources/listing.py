"""The files of one folder tree, archive or upload, sorted into documents with their side files, and the rest."""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator

from msgspec import Struct

from kit.errors.catalogue import Code
from kit.sources.entry import Entry
from kit.sources.pairing import pair
from kit.sources.source import Passed, Unread

SPARE_SIDE_FILE = "A side file of a skipped file."


class Listing(Struct):
    documents: list[tuple[Entry, tuple[Entry, ...]]]
    """Each file that may be a document, with its side files."""
    settled: list[Passed | Unread]

    def only(self, named: Collection[Entry]) -> "Listing":
        """Keep these files with their side files. None is skipped: one that covers none of them is a document."""
        names = {entry.input for entry in named}
        documents = [(entry, sides) for entry, sides in self.documents if entry.input in names]
        failed = [line for line in self.settled if isinstance(line, Unread)]
        settled = [line for line in failed if line.input in names or line.error.details.get("sideFile") in names]
        told = {file.input for entry, sides in documents for file in (entry, *sides)} | _told(settled)
        return Listing(documents + [(entry, ()) for entry in named if entry.input not in told], [*settled])


def _told(lines: Collection[Passed | Unread]) -> set[str]:
    """The files that these lines name."""
    sides = [line.error.details.get("sideFile", "") for line in lines if isinstance(line, Unread)]
    return {line.input for line in lines}.union(sides)


def sort_out(entries: Iterable[Entry], unseen: Iterable[Passed | Unread], read: Callable[[Entry], bytes]) -> Listing:
    """`unseen` are the lines of files and folders that are there, but were left out or could not be listed."""
    first: dict[str, Entry] = {}
    twins: defaultdict[str, list[Entry]] = defaultdict(list)  # An archive can hold one name twice.
    for entry in entries:
        if first.setdefault(entry.input, entry) is not entry:
            twins[entry.input].append(entry)

    def called(names: Iterable[str]) -> Iterator[Entry]:
        for name in names:
            yield first[name]
            yield from twins.get(name, ())

    pairing = pair(first, lambda name: read(first[name]))
    settled = list(unseen)
    present = {line.input for line in settled}
    settled += [line for line in pairing.leftovers if not _wrongly_missed(line, present)]
    told = {name for sides in pairing.documents.values() for name in sides} | _told(settled)
    settled += [Passed(name, SPARE_SIDE_FILE) for name in first if name not in pairing.documents and name not in told]
    documents = [(entry, tuple(called(sides))) for name, sides in pairing.documents.items() for entry in called([name])]
    return Listing(documents, settled)


def _wrongly_missed(line: Passed | Unread, present: Container[str]) -> bool:
    """Whether a side file misses a file that is there, and has a line of its own or of a folder above it."""
    if isinstance(line, Unread) and line.error.code is not Code.NOT_FOUND:
        return False
    name = line.input
    while name and name not in present:
        name = name.rpartition("/")[0]
    return bool(name)
