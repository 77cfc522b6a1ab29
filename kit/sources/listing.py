"""The files of one folder tree, archive or upload, sorted into documents with their side files, and the rest."""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator

from msgspec import Struct

from kit.errors.catalogue import Code
from kit.sources.input_file import InputFile
from kit.sources.pairing import is_shared_list, pair
from kit.sources.source import SkippedFile, Unread

SPARE_SIDE_FILE = "A side file of a skipped file."


class Listing(Struct):
    documents: list[tuple[InputFile, tuple[InputFile, ...]]]
    """Each file that may be a document, with its side files."""
    outcomes: list[SkippedFile | Unread]

    def only(self, named: Collection[InputFile]) -> "Listing":
        """Keep these files with their side files. None is skipped: one that covers none of them is a document."""
        names = {file.input for file in named}
        documents = [(file, sides) for file, sides in self.documents if file.input in names]
        failed = [line for line in self.outcomes if isinstance(line, Unread)]
        outcomes = [line for line in failed if _bears_on(line, names)]
        told = {one.input for file, sides in documents for one in (file, *sides)} | _told(outcomes)
        return Listing(documents + [(file, ()) for file in named if file.input not in told], [*outcomes])


def _bears_on(line: Unread, names: Container[str]) -> bool:
    """A list that cannot be read may name any of them."""
    return line.input in names or line.error.details.get("sideFile") in names or is_shared_list(line.input)


def _told(lines: Collection[SkippedFile | Unread]) -> set[str]:
    """The files that these lines name."""
    sides = [line.error.details.get("sideFile", "") for line in lines if isinstance(line, Unread)]
    return {line.input for line in lines}.union(sides)


def sort_out(
    files: Iterable[InputFile], unseen: Iterable[SkippedFile | Unread], read: Callable[[InputFile], bytes]
) -> Listing:
    """`unseen` are the lines of files and folders that are there, but were left out or could not be listed."""
    first: dict[str, InputFile] = {}
    twins: defaultdict[str, list[InputFile]] = defaultdict(list)  # An archive can hold one name twice.
    for file in files:
        if first.setdefault(file.input, file) is not file:
            twins[file.input].append(file)

    def called(names: Iterable[str]) -> Iterator[InputFile]:
        for name in names:
            yield first[name]
            yield from twins.get(name, ())

    pairing = pair(first, lambda name: read(first[name]))
    outcomes = list(unseen)
    present = {line.input for line in outcomes}
    outcomes += [line for line in pairing.leftovers if not _wrongly_missed(line, present)]
    told = {name for sides in pairing.documents.values() for name in sides} | _told(outcomes)
    outcomes += [
        SkippedFile(name, SPARE_SIDE_FILE) for name in first if name not in pairing.documents and name not in told
    ]
    documents = [(file, tuple(called(sides))) for name, sides in pairing.documents.items() for file in called([name])]
    return Listing(documents, outcomes)


def _wrongly_missed(line: SkippedFile | Unread, present: Container[str]) -> bool:
    """Whether a side file misses a file that is there, and has a line of its own or of a folder above it."""
    if isinstance(line, Unread) and line.error.code is not Code.NOT_FOUND:
        return False
    name = line.input
    while name and name not in present:
        name = name.rpartition("/")[0]
    return bool(name)
