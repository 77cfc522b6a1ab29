"""What one question sees of a store: the accepted files, and the packages and findings in each.

An ingest cannot commit during a read, so a question makes many short ones.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.inventory.arrivals import best_by_name
from kit.model.record import Component
from kit.model.summary import RecordSummary
from kit.store import marks
from kit.store.arrivals import StoredArrival
from kit.store.database import Store
from kit.store.findings import StoredFinding
from kit.store.packages import Contents
from kit.store.rows import NO_PARENT
from kit.store.settings import Setting
from kit.store.table import damaged
from kit.store.tables import Tables

T = TypeVar("T")

LONGEST_PATH = 50
ELIDED = "..."
"""Stands for the start of a longer path."""
_FILES_PER_READ = 128
_ROWS_PER_READ = 20_000
_REMEMBERED_PACKAGES = 200_000
_MOST_WORDS = 8
"""Each costs a pass over the packages. With more, one pass that reads them all is quicker."""


class AcceptedFile(NamedTuple):
    """An accepted document under one of its names."""

    arrival: StoredArrival
    summary: RecordSummary
    contents: Contents

    @property
    def matchable(self) -> int:
        """How many of its contents' first packages advisories apply to. A VEX document holds none."""
        return 0 if self.summary.is_vex else self.contents.present


def label(name: str | None, version: str | None) -> str:
    return f"{name or ''}@{version}" if version else name or ""


class View:
    def __init__(self, store: Store, remembered_packages: int = _REMEMBERED_PACKAGES) -> None:
        self._store, self._remembered = store, remembered_packages
        self.remembered_matched = remembered_packages // 10
        """How many packages to keep with their matches, which take several times the memory."""
        self.kit_hash, self.generation = store.kit_hash, store.read(Tables.generation)
        self._packages: dict[int, Component] = {}

    def read(self, work: Callable[[Tables], T]) -> T:
        # In another generation the work is not tried, since rows that are gone would look like damage.
        done = self._store.read(lambda db: [work(db)] if db.generation() == self.generation else [])
        if not done:
            raise _changed()
        return done[0]

    def keep(self, name: Setting, worked_out: bytes) -> None:
        """Not in another generation, where it could bring back a trace of what was removed."""
        self._store.write(lambda db: db.settings.set(name, worked_out) if db.generation() == self.generation else None)

    def files(self, documents: Iterable[int] | None = None) -> Iterator[AcceptedFile]:
        """Of these documents or of all, in the order of their names."""
        if documents is None:
            arrivals = best_by_name(self.read(lambda db: db.arrivals.with_status("accepted")))
        else:
            arrivals = best_by_name(self.read(partial(_accepted_of, list(documents))))
        for some in _slices(arrivals, _FILES_PER_READ):
            yield from self.read(partial(_files, some))

    def packages(self, ids: Collection[int]) -> dict[int, Component]:
        if len(self._packages) > self._remembered:
            self._packages.clear()
        known = self._packages
        if unread := set(ids).difference(known):
            for some in _slices(list(unread), _ROWS_PER_READ):
                known |= self.read(lambda db: db.packages.get(some))  # noqa: B023
        return {number: known[number] for number in ids}

    def packages_named(self, pattern: str) -> Iterator[tuple[int, Component]]:
        for some in _slices(self.read(lambda db: db.packages.named(pattern)), _ROWS_PER_READ):
            yield from self.packages(some).items()

    def packages_marked(self, kind: marks.Kind, wanted: Collection[bytes]) -> Iterator[tuple[int, Component]]:
        start, last = 1, self.read(lambda db: db.packages.highest_id())
        while start <= last:
            found, start = self.read(lambda db: db.marks.search(kind, wanted, start, _ROWS_PER_READ))  # noqa: B023
            yield from self.packages(found).items()

    def packages_in(self, ids: range, word: str = "") -> Iterator[dict[int, Component]]:
        """A few at a time. With a `word`, only those that mention it."""
        for start in range(0, len(ids), _ROWS_PER_READ):
            yield self.read(lambda db: db.packages.mentioning(word, ids[start : start + _ROWS_PER_READ]))  # noqa: B023

    def packages_mentioning(self, word: str, after: int = 0) -> Iterator[tuple[int, Component]]:
        for some in self.packages_in(range(after + 1, self.read(lambda db: db.packages.highest_id()) + 1), word):
            yield from some.items()

    def packages_mentioning_any(self, words: set[str], after: int = 0) -> dict[int, Component]:
        passes = [""] if len(words) > _MOST_WORDS or "" in words else words
        return {number: package for word in passes for number, package in self.packages_mentioning(word, after)}

    def one_in_use(self, packages: Collection[int]) -> int | None:
        """One of them that an accepted document holds."""
        return self.read(lambda db: db.occurrences.one_in_use(packages)) if packages else None

    def documents_holding(self, packages: Collection[int]) -> list[int]:
        blocks = self.read(lambda db: db.occurrences.blocks()) if packages else range(0)
        spans = _slices(blocks, max(1, _ROWS_PER_READ // max(1, len(packages))))
        return [one for span in spans for one in self.read(lambda db: db.occurrences.documents_holding(packages, span))]  # noqa: B023

    def findings(
        self, file: AcceptedFile, positions: Collection[int] | None = None
    ) -> list[tuple[StoredFinding, Component]]:
        """Those that the document itself states, each with its package. Answers take theirs from `Findings`."""
        if not file.summary.has_findings or (positions is not None and not positions):
            return []
        found = self.read(lambda db: db.findings.of_document(file.arrival.document, positions))
        ids = [file.contents.packages[stored.position] for stored in found]
        packages = self.packages(ids)
        return [(stored, packages[number]) for stored, number in zip(found, ids, strict=True)]

    def load_paths(self, ends: Iterable[tuple[AcceptedFile, Iterable[int]]]) -> None:
        """Read at once what `path` will need for these files and positions."""
        graphs = ((file.contents, positions) for file, positions in ends if file.contents.parents)
        self.packages({step for contents, positions in graphs for at in positions for step in _steps(contents, at)})

    def path(self, file: AcceptedFile, position: int) -> list[str]:
        """A shortest one, from the subject if there is one, with both ends. Empty if nothing depends on the package."""
        steps = _steps(file.contents, position)
        if len(steps) == 1:
            return []
        packages = self.packages(steps)
        labels = [label(packages[step].name, packages[step].version) for step in reversed(steps)]
        return [ELIDED, *labels[1:]] if len(steps) > LONGEST_PATH else labels


def _steps(contents: Contents, position: int) -> list[int]:
    """The ids from the package upwards."""
    _, ids, parents = contents
    steps = [ids[position]]
    while parents and (position := parents[position]) != NO_PARENT and len(steps) <= LONGEST_PATH:
        steps.append(ids[position])
    return steps


def _slices(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _accepted_of(documents: list[int], db: Tables) -> list[StoredArrival]:
    return db.arrivals.accepted_of(documents)


def _files(arrivals: Sequence[StoredArrival], db: Tables) -> list[AcceptedFile]:
    files = []
    for arrival in arrivals:
        summary, contents = db.documents.summary(arrival.document), db.packages.contents(arrival.document)
        if not (summary and contents):
            replaced = db.documents.id_of(arrival.input_hash) not in (None, arrival.document)
            raise _changed() if replaced else damaged()
        files.append(AcceptedFile(arrival, summary, contents))
    return files


def _changed() -> KitError:
    return KitError(Code.LOCK_CONTENTION, "Another run replaced a record during the search.", stage=Stage.STORE)
