"""The one source of findings: what a document states and what advisories say about its packages, each flaw once."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import asdict

from kit.inventory.products import Products
from kit.inventory.state import Assessment, States, is_statement
from kit.inventory.view import AcceptedFile, View
from kit.model import tracking
from kit.model.findings import KnownFinding
from kit.model.record import Component, Finding

if TYPE_CHECKING:
    from kit.advisories.values import Match
    from kit.inventory.csaf_findings import CsafFindings
    from kit.inventory.feed_findings import FeedFindings

_FILES_AT_ONCE = 128
Positions = Collection[int] | None
"""Of some packages in a document's contents, or None for all."""


class Found(Struct, frozen=True, gc=False):
    """A finding in a document, or one of the document's VEX statements."""

    position: int
    package: Component
    finding: KnownFinding
    matches: tuple["Match", ...] = ()
    """What advisories say."""


class Findings:
    """Make one for a question: it matches each distinct package once, and only when a document is asked about."""

    def __init__(self, view: View, trust_unsigned_vex: bool = False, products: Products | None = None) -> None:
        self._view, self._products = view, products or Products(view)
        self._states = States(view, trust_unsigned_vex, self._products)

    @cached_property
    def feeds(self) -> "FeedFindings | None":
        """None in a store without feeds, which is then spared the matcher's imports."""
        if not self._view.read(lambda db: db.feeds.snapshots()):
            return None
        from kit.inventory.feed_findings import FeedFindings

        return FeedFindings(self._view)

    @cached_property
    def csaf(self) -> "CsafFindings | None":
        """None in a store without such advisories."""
        if not self._view.read(lambda db: db.findings.any_product_keys()):
            return None
        from kit.inventory.csaf_findings import CsafFindings

        return CsafFindings(self._view, self._products)

    def files(self) -> Iterator[AcceptedFile]:
        """All that may have findings."""
        stating = None if self.feeds or self.csaf else self._view.read(lambda db: db.documents.having("has_findings"))
        return (file for file in self._view.files(stating) if file.summary.format != tracking.FORMAT)

    def vex_lines(self) -> Iterator[tuple[AcceptedFile, Found]]:
        """CSAF advisories may have millions, so of those only the ones on packages that are under investigation."""
        reports, undecided = self._view.read(lambda db: (db.documents.reports(), db.findings.undecided()))
        vex = (
            (file, undecided.get(file.arrival.document, ()) if file.summary.format == tracking.FORMAT else None)
            for file in self._view.files({*reports, *undecided})
            if file.summary.is_vex
        )
        return ((file, one) for file, found in self.of_each(vex) for one in found)

    def of(self, file: AcceptedFile, positions: Positions = None) -> list[Found]:
        """The document's own in its order, then the others by package."""
        return next(self.of_each([(file, positions)]))[1]

    def of_files(self, files: Iterable[AcceptedFile]) -> Iterator[tuple[AcceptedFile, list[Found]]]:
        return self.of_each((file, None) for file in files)

    def of_each(self, asked: Iterable[tuple[AcceptedFile, Positions]]) -> Iterator[tuple[AcceptedFile, list[Found]]]:
        """Reads ahead, so that one read of the feeds serves many files."""
        stream = iter(asked)
        while some := list(islice(stream, _FILES_AT_ONCE)):
            known = self.feeds.load(some) if self.feeds else {}
            for file, positions in some:
                stated = [
                    Found(stored.position, package, KnownFinding(**asdict(stored.finding)))
                    for stored, package in self._view.findings(file, positions)
                ]
                if self.csaf:
                    stated = self.csaf.joined(file, positions, stated)
                yield file, self.feeds.joined(known, file, positions, stated) if self.feeds else stated

    def assessment(self, file: AcceptedFile, found: Found, outer: AcceptedFile | None = None) -> Assessment:
        """Ask file by file. With `outer`, as a finding of that product, which links to the file."""
        return self._states.of(file, found.finding, found.position, outer)

    def supposing(self, file: AcceptedFile, finding: Finding, position: int) -> Assessment:
        """If the package at this position had it."""
        return self._states.of(file, finding, position)

    def load_states(self, file: AcceptedFile, found: Iterable[Found]) -> None:
        """Read at once what `assessment` will need for these."""
        self._states.load(one.finding for one in found if not is_statement(one.finding, file.summary))

    def still_open(self, file: AcceptedFile, found: list[Found], outer: AcceptedFile | None = None) -> list[Found]:
        self.load_states(file, found)
        return [one for one in found if self.assessment(file, one, outer).state == "open"]
