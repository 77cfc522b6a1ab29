"""Which products contain this, and who says so."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import get_args

from msgspec.structs import astuple

from kit.inventory.answer import Match, Package, Query, SearchBlindSpots, Subject, Summary, TermKind
from kit.inventory.blind_spots import blind_spots
from kit.inventory.findings import Findings, Found
from kit.inventory.hits import Hit, Hits
from kit.inventory.links import Links, Route
from kit.inventory.products import ProductFile
from kit.inventory.selection import LeftOut, Selection
from kit.inventory.state import is_statement
from kit.inventory.view import AcceptedFile, View, label
from kit.model.record import SEVERITIES, Severity


class Search:
    """Gives matches one by one, in the order of their files' names, and then the summary."""

    def __init__(self, view: View, query: Query) -> None:
        self._view, self._query = view, query
        self._selection = Selection(view, query.products, latest=query.latest, everything=query.all)
        self._findings = Findings(view, query.trust_unsigned_vex, self._selection.products)
        self._hits = Hits(view, query, self._findings)
        self._left_out: Counter[str] = Counter()
        # First, so that whatever an ingest adds meanwhile is on top of what the summary claims.
        spots, self._searched = view.read(lambda db: (blind_spots(db), db.documents.accepted_count()))
        self._spots = SearchBlindSpots(*astuple(spots), 0, [], 0, 0)  # type: ignore[call-arg]
        self._outside_by_epoch: set[str] = set()
        self._similar: list[str] = []
        self._kinds: set[TermKind] = set()
        self._terms_found: set[str] = set()
        self._documents: set[str] = set()
        self._matches = self._needing_attention = self._outside_range = 0

    def matches(self) -> Iterator[Match]:
        links, named = Links(self._view), self._selection.named
        only = None if named is None else links.reached_from({file.arrival.document for file in named})
        spread = links.spread(self._hits.by_file(only))
        by_product = ((route.product if route else file, (file, hits, route)) for file, hits, route in spread)
        for (_, found), placed in self._selection.products.placed_with(by_product):
            if self._selection.concerns(placed):
                yield from self._matches_in(placed, *found)
        self._similar = self._hits.near_misses()

    def summary(self) -> Summary:
        terms = self._hits.terms
        missed = [term for term in terms if term.text not in self._terms_found]
        likeliest = {term.readings[0].selector.kind for term in missed if terms[1:] or not self._kinds}
        self._spots.outside_by_epoch = sorted(self._outside_by_epoch)
        counts = self._matches, self._needing_attention, len(self._documents), self._searched, self._outside_range
        summary = Summary(sorted(self._kinds | likeliest), *counts, self._similar, self._spots)
        summary.terms_not_found = tuple(term.text for term in missed if terms[1:])
        summary.also_licenses = tuple(self._hits.also_licenses)
        summary.retired, summary.superseded, summary.older = (self._left_out[why] for why in get_args(LeftOut))
        return summary

    def _matches_in(
        self, placed: ProductFile, file: AcceptedFile, hits: Iterable[Hit], route: Route | None
    ) -> Iterator[Match]:
        arrival, subject = file.arrival, Subject.of(file.summary.subject)
        for position, package, fit, found in hits:
            self._kinds |= fit.read_as
            place = fit.place
            if place == "outside_by_epoch":
                self._outside_by_epoch.add(label(package.name, package.version))
            if place not in ("inside", "unknown"):
                self._outside_range += not route
                continue
            if reason := self._selection.left_out(placed):
                self._left_out[reason] += not found or _is_at_least(found.finding.severity, self._query.severity)
                continue
            if found and not self._is_severe_enough(found, file):
                continue
            if self._query.verified and not (route.is_verified(file) if route else arrival.provenance.verified):
                self._spots.unverified += 1
                continue
            shown = Package(package.name or None, package.version, package.purl, package.group, package.licenses)
            origin, path = (arrival.input, arrival.input_hash), self._view.path(file, position)
            match = Match(*origin, subject, shown, arrival.provenance, fit.matched_by, path, place == "unknown")
            match.matched_as, match.uncertain = fit.matched_as, fit.uncertain
            match.release, match.newer_release, match.standing = placed.release, placed.newer_release, placed.standing
            if found:
                match.finding, match.uncertain = found.finding, found.finding.uncertain or fit.uncertain
                match.state, match.vex, match.decision = self._findings.assessment(
                    file, found, route.product if route else None
                )
                if match.state == "statement":
                    match.subject = Subject.of(found.finding.product) or subject
            match = route.applied(match) if route else match
            self._matches += 1
            self._terms_found |= fit.terms
            self._needing_attention += match.needs_attention
            self._spots.uncompared_versions += match.version_uncompared
            self._documents.add(match.input_hash)
            yield match

    def _is_severe_enough(self, found: Found, file: AcceptedFile) -> bool:
        if _is_at_least(severity := found.finding.severity, self._query.severity):
            return True
        self._spots.unrated += severity == "unknown" and not is_statement(found.finding, file.summary)
        return False


def _is_at_least(severity: Severity, least: Severity | None) -> bool:
    return not least or SEVERITIES.index(severity) <= SEVERITIES.index(least)
