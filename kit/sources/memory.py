"""Files that are already in memory, such as an upload's, read exactly as a folder's are."""

from collections.abc import Iterator, Mapping

from kit.model.policy import Policy
from kit.sources.input_file import InMemory
from kit.sources.leave_out import left_out_part
from kit.sources.listing import sort_out
from kit.sources.reader import Reader
from kit.sources.reading import Origin, sources_of
from kit.sources.source import Found, SkippedFile


def found_in(files: Mapping[str, bytes], policy: Policy) -> Iterator[Found]:
    """All that `files`, keyed by input path, hold, sorted by input. A lone file counts as named."""
    reader, lone = Reader(policy), len(files) == 1
    left_out = {} if lone else {name: part for name in files if (part := left_out_part("", name, ()))}
    kept = [InMemory.of(name, data) for name, data in files.items() if name not in left_out]
    unseen = [SkippedFile(*part) for part in set(left_out.values())]
    listing = sort_out(kept, unseen, lambda file: file.read_side_file(reader))
    if lone:
        listing = listing.only(kept)
    found = [found for source in sources_of(listing, Origin(named=lone)) for found in source.read(reader)]
    yield from sorted(found, key=lambda one: one.input)
