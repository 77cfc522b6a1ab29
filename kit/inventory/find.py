"""Which products contain this, and who says so."""

from collections.abc import Iterator

from kit.inventory.answer import Match, Query, Summary, TermKind
from kit.inventory.asking import Asking, is_at_least
from kit.inventory.hits import Hit, Hits
from kit.inventory.links import Route
from kit.inventory.products import ProductFile
from kit.inventory.view import AcceptedFile, View, label


class Search(Asking):
    """Gives matches one by one, in the order of their files' names, and then the summary."""

    def __init__(self, view: View, query: Query, like: Asking | None = None) -> None:
        super().__init__(view, query, like)
        self._query, self._hits = query, Hits(view, query, self._findings)
        self._outside_by_epoch: set[str] = set()
        self._similar: list[str] = []
        self._kinds: set[TermKind] = set()
        self._terms_found: set[str] = set()
        self._outside_range = 0

    def matches(self) -> Iterator[Match]:
        for one in self._placed(self._with_paths_loaded(self._hits.by_file(self._only))):
            yield from self._matches_in(*one)
        self._similar = self._hits.near_misses()

    def summary(self) -> Summary:
        terms = self._hits.terms
        missed = [term for term in terms if term.text not in self._terms_found]
        likeliest = {term.readings[0].selector.kind for term in missed if terms[1:] or not self._kinds}
        self._spots.outside_by_epoch = sorted(self._outside_by_epoch)
        read_as = sorted(self._kinds | likeliest | self._hits.known_kinds)
        if self._only is not None or self._least:  # Otherwise such statements are matches.
            self._add_unanswered(self._hits.vex_lines())
        summary = self._summary(read_as, "unverified") if self._query.verified else self._summary(read_as)
        if self._least or "vulnerability" in read_as:
            is_narrow = self._only is not None
            (self._add_coverage if self._findings.feeds or is_narrow else self._add_lack_of_feeds)(summary)
        summary.outside_range, summary.similar_names = self._outside_range, self._similar
        summary.terms_not_found = tuple(term.text for term in missed if terms[1:])
        summary.without_advisory = self._hits.without_advisory()
        summary.also_licenses = tuple(self._hits.also_licenses)
        return summary

    def _matches_in(
        self, placed: ProductFile, file: AcceptedFile, hits: list[Hit], route: Route | None
    ) -> Iterator[Match]:
        if not (reason := self._selection.left_out(placed)):
            wanted = (found for *_, found in hits if found and is_at_least(found.finding.severity, self._least))
            self._findings.load_states(file, wanted)
        for position, package, fit, found in hits:
            self._kinds |= fit.read_as
            place = fit.place
            if place == "outside_by_epoch":
                self._outside_by_epoch.add(label(package.name, package.version))
            if place not in ("inside", "unknown"):
                self._outside_range += not route
                continue
            if reason:
                self._left_out[reason] += not found or is_at_least(found.finding.severity, self._least)
                continue
            if found and not self._is_severe_enough(found, file):
                continue
            if self._query.verified and not (route.is_verified(file) if route else file.arrival.provenance.verified):
                self._spots.unverified += 1
                continue
            match = self._match(placed, file, position, package, fit.matched_by)
            match.version_uncompared = place == "unknown"
            match.matched_as, match.uncertain = fit.matched_as, fit.uncertain
            if found:
                self._add_finding(match, file, found, route)
            match = route.applied(match) if route else match
            self._count(match)
            self._terms_found |= fit.terms
            self._spots.uncompared_versions += match.version_uncompared
            yield match
