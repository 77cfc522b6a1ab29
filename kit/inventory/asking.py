"""What `find` and `scan` share: which files count, how a finding is shown, and what the answer could not see."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Protocol, TypeVar, get_args

from kit.inventory.answer import (
    Coverage,
    Match,
    Package,
    Query,
    ScanQuery,
    Subject,
    Summary,
    TermKind,
    UncheckedPackages,
)
from kit.inventory.blind_spots import blind_spots
from kit.inventory.findings import Findings, Found
from kit.inventory.gaps import Gap, unchecked
from kit.inventory.links import Links, Route
from kit.inventory.products import ProductFile, kind_of
from kit.inventory.selection import LeftOut, Selection
from kit.inventory.state import is_statement
from kit.inventory.view import AcceptedFile, View
from kit.model.record import SEVERITIES, Component, Finding, Severity
from kit.model.tracking import FORMAT
from kit.store.census import Mark

T = TypeVar("T")
_FEW = 20
_FILES_AT_ONCE = 128


class _AtPosition(Protocol):
    @property
    def position(self) -> int: ...


P = TypeVar("P", bound=_AtPosition)


class Asking:
    def __init__(self, view: View, query: Query | ScanQuery, like: "Asking | None" = None) -> None:
        """`like` is an earlier question that differs only in its terms. What it has read is not read again."""
        self._view, self._least = view, query.severity
        self._selection: Selection = (
            like._selection if like else Selection(view, query.products, latest=query.latest, everything=query.all)
        )
        self._findings: Findings = (
            like._findings if like else Findings(view, query.trust_unsigned_vex, self._selection.products)
        )
        self._left_out: Counter[str] = Counter()
        # First, so that whatever an ingest adds meanwhile is on top of what the summary claims.
        self._spots, self._accepted = view.read(lambda db: (blind_spots(db), db.documents.accepted()))
        self._documents: set[str] = set()
        self._looked_into: set[int] = set()
        self._matches = self._needing_attention = 0

    @cached_property
    def _links(self) -> Links:
        return Links(self._view)

    @cached_property
    def _only(self) -> set[int] | None:
        """The documents that the named products consist of, if any are named."""
        named = self._selection.named
        return None if named is None else self._links.reached_from({file.arrival.document for file in named})

    def _placed(
        self, found: Iterable[tuple[AcceptedFile, T]]
    ) -> Iterator[tuple[ProductFile, AcceptedFile, T, Route | None]]:
        """Each file under each product that it is part of, as far as the question concerns that."""
        spread = self._links.spread(found)
        by_product = ((route.product if route else file, (file, hits, route)) for file, hits, route in spread)
        for (_, one), placed in self._selection.products.placed_with(by_product):
            if self._selection.concerns(placed):
                yield placed, *one

    def _with_paths_loaded(
        self, found: Iterable[tuple[AcceptedFile, list[P]]]
    ) -> Iterator[tuple[AcceptedFile, list[P]]]:
        """Reads ahead, so that one read serves the paths of many matches."""
        stream = iter(found)
        while some := list(islice(stream, _FILES_AT_ONCE)):
            self._view.load_paths((file, {one.position for one in hits}) for file, hits in some)
            yield from some

    def _match(
        self, placed: ProductFile, file: AcceptedFile, position: int, package: Component, matched_by: TermKind
    ) -> Match:
        arrival, subject = file.arrival, Subject.of(file.summary.subject)
        self._looked_into.add(placed.arrival.document)
        shown = Package.of(package)
        origin, path = (arrival.input, arrival.input_hash), self._view.path(file, position)
        match = Match(*origin, subject, shown, arrival.provenance, matched_by, path)
        match.release, match.newer_release, match.standing = placed.release, placed.newer_release, placed.standing
        return match

    def _add_finding(self, match: Match, file: AcceptedFile, found: Found, route: Route | None) -> None:
        match.finding, match.uncertain = found.finding, found.finding.uncertain or match.uncertain
        outer = route.product if route else None
        match.state, match.vex, match.decision = self._findings.assessment(file, found, outer)
        if match.state == "statement":
            match.subject = Subject.of(found.finding.product) or match.subject

    def _is_severe_enough(self, found: Found, file: AcceptedFile) -> bool:
        if is_at_least(severity := found.finding.severity, self._least):
            return True
        self._spots.unrated += severity == "unknown" and not is_statement(found.finding, file.summary)
        return False

    def _count(self, match: Match) -> None:
        self._matches += 1
        self._needing_attention += match.needs_attention
        self._documents.add(match.input_hash)

    def _summary(self, read_as: list[TermKind], *unsearched: Mark) -> Summary:
        """A file with one of these marks counts as searched only if it gave a match."""
        searched = self._concerned(*unsearched) | self._looked_into
        with_findings = self._view.read(lambda db: db.documents.having("has_findings"))
        self._spots.without_findings = len(searched.difference(with_findings))
        counts = self._matches, self._needing_attention, len(self._documents), len(searched)
        summary = Summary(read_as, *counts, 0, [], self._spots)
        summary.retired, summary.superseded, summary.older = (self._left_out[why] for why in get_args(LeftOut))
        return summary

    def _add_coverage(self, summary: Summary) -> None:
        from kit.inventory.coverage import coverage, tallies_of
        from kit.inventory.feeds import LoadedFeeds

        feeds = self._findings.feeds.loaded if self._findings.feeds else LoadedFeeds(self._view)
        tallies = tallies_of(self._view, feeds, self._concerned())
        summary.coverage = coverage(feeds, tallies.values())
        uncovered = {document for document, tally in tallies.items() if tally.is_gap}
        in_doubt = uncovered & self._selection.left_out_under(any) if self._only is None else uncovered
        names = self._view.read(lambda db: db.arrivals.accepted_names(uncovered - in_doubt))
        names += [(file.arrival.input, file.arrival.input_hash) for file in self._shown(in_doubt)]
        self._add_gaps([unchecked(*name) for name in sorted(names)])

    def _add_unanswered(self, lines: Iterable[tuple[AcceptedFile, Found]]) -> None:
        """`lines` may be from any VEX document, since a supplier's is no part of the product that it is about."""
        products = self._selection.products
        exposing = ((file, one) for file, one in lines if _exposes(file, one.finding, self._least))
        if not (wanted := [(file, one) for file, one in exposing if products.of(*file[:2]).is_current]):
            return
        from kit.inventory.unanswered import Exposures

        exposures = Exposures(self._view, self._findings, self._selection, self._links, wanted)
        placed = self._placed((file, True) for file in self._view.files(self._only))
        found = (one for whole, file, *_ in placed if self._selection.shows(whole) for one in exposures.of(whole, file))
        self._spots.unanswered = tuple(dict.fromkeys(found))

    def _add_lack_of_feeds(self, summary: Summary) -> None:
        """All is unchecked then. Saying so with the first few gaps spares a pass over the store."""
        concerned = self._concerned()
        inventories = [
            one for one in self._view.read(lambda db: db.documents.having("is_inventory")) if one in concerned
        ]
        packages = self._view.read(lambda db: db.documents.entries_of(inventories))
        causes = [UncheckedPackages("no feed is loaded", packages, len(inventories))] if packages else []
        summary.coverage = Coverage([], packages, causes)
        for start in range(0, len(inventories), _FEW):
            files = self._shown(inventories[start : start + _FEW])
            sboms = (file for file in files if kind_of(file.summary) == "sbom" and file.summary.component_count)
            if self._add_gaps([unchecked(file.arrival.input, file.arrival.input_hash) for file in sboms]):
                break

    def _concerned(self, *unwanted: Mark) -> set[int]:
        """The documents in which a match would be shown. The census spares most of them the placing."""
        if self._only is None:
            left_out = self._selection.left_out_under(all, *unwanted)
            # One that a product in the answer links to is searched as a part of that.
            sure, in_doubt = set(self._accepted) - left_out, left_out & self._links.linked()
        else:
            sure, in_doubt = set(), self._only
        return sure.union(file.arrival.document for file in self._shown(in_doubt, *unwanted))

    def _shown(self, documents: Iterable[int], *unwanted: Mark) -> list[AcceptedFile]:
        """Their files that are part of a product in the answer."""
        shown = {
            file.arrival.id: file
            for placed, file, _, _ in self._placed((file, True) for file in self._view.files(documents))
            if self._selection.shows(placed, *unwanted)
            and (file.arrival.provenance.verified or "unverified" not in unwanted)
        }
        return list(shown.values())

    def _add_gaps(self, gaps: list[Gap]) -> bool:
        dismissed = self._selection.products.decisions.dismissed
        still_open = [gap for gap in gaps if gap.identity not in dismissed] if dismissed else gaps
        self._spots.gaps = [gap for gap in self._spots.gaps if gap.kind != "unchecked"] + still_open
        return bool(still_open)


def _exposes(file: AcceptedFile, line: Finding, least: Severity | None) -> bool:
    """What a CSAF advisory calls affected is a finding."""
    is_open = line.status == "under_investigation" or (line.status == "affected" and file.summary.format != FORMAT)
    return is_open and (line.severity == "unknown" or is_at_least(line.severity, least))


def is_at_least(severity: Severity, least: Severity | None) -> bool:
    return not least or SEVERITIES.index(severity) <= SEVERITIES.index(least)
