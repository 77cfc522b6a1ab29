"""Which products contain this, and who says so."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from msgspec.structs import astuple

from kit.inventory import hits, terms
from kit.inventory.answer import SEVERITIES, Answer, Gaps, Match, Package, Query, Subject, Summary, TermKind
from kit.inventory.blind_spots import accepted_count, blind_spots
from kit.inventory.excerpts import Excerpts
from kit.inventory.hits import Hit
from kit.inventory.holdings import Holding, holdings, opened
from kit.inventory.paths import Paths, label
from kit.inventory.selectors import ByName, ByVulnerability, Selector, is_glob, names_of, parse_purl
from kit.inventory.terms import Reading
from kit.inventory.vex import Statements, as_statement, is_statement
from kit.model.ranges import Placement, Range
from kit.model.record import CLEARING, Component, Finding
from kit.store import index
from kit.store.database import Store
from kit.store.index import Trait

_DOCUMENTS_FOR_SIMILAR_NAMES = 50
_SIMILAR_NAMES = 10


def find(store: Store, query: Query) -> Answer:
    search = Search(store, query)
    return Answer(list(search.matches()), search.summary())


class Search:
    """Gives matches one by one, in the order of their files' names, and then the summary."""

    def __init__(self, store: Store, query: Query) -> None:
        self._store, self._query = store, query
        self._readings = terms.readings(query)
        self._range = None if query.version is None else Range(query.version)
        # First, so that whatever an ingest adds meanwhile is on top of what the summary claims.
        spots, self._searched = store.read(lambda db: (blind_spots(db), accepted_count(db)))
        self._gaps = Gaps(*astuple(spots), 0, [], 0, 0)  # type: ignore[call-arg]
        self._outside_by_epoch: set[str] = set()
        self._similar: list[str] = []
        self._kinds: set[TermKind] = set()
        self._documents: set[str] = set()
        self._matches = self._needing_attention = self._outside_range = 0

    def matches(self) -> Iterator[Match]:
        for reading in self._readings:
            selectors, hits_in = self._prepared(reading)
            in_range = Range(reading.version) if reading.version else self._range
            for holding, document in opened(self._store, self._store.read(partial(_candidates, selectors, None))):
                if found := list(hits_in(document)):
                    self._kinds.update([selectors[0].kind] if len(selectors) == 1 else [h.matched_by for h in found])
                    yield from self._matches_in(holding, document, found, in_range)
            if self._kinds:
                return
        if self._readings[0].kind == "name":
            self._similar = self._similar_names()

    def summary(self) -> Summary:
        kinds = sorted(self._kinds) or [self._readings[0].kind]
        self._gaps.outside_by_epoch = sorted(self._outside_by_epoch)
        counts = self._matches, self._needing_attention, len(self._documents), self._searched, self._outside_range
        return Summary(kinds, *counts, self._similar, self._gaps)

    def _similar_names(self) -> list[str]:
        """Whoever asks for log4j must hear of log4j-core."""
        longer = [ByName(self._query.term.strip() + "*")]
        some = self._store.read(partial(_candidates, longer, None))[:_DOCUMENTS_FOR_SIMILAR_NAMES]
        names = {hit.package.name for _, each in opened(self._store, some) for hit in hits.package_hits(each, longer)}
        return sorted(names)[:_SIMILAR_NAMES]

    def _prepared(self, reading: Reading) -> tuple[Sequence[Selector], Callable[[Excerpts], Iterator[Hit]]]:
        if reading.vulnerability:
            names = [reading.vulnerability, *map(ByVulnerability, self._aliases(reading.vulnerability))]
            return names, partial(hits.vulnerability_hits, selectors=names)
        hits_in = hits.findings_in_packages if self._query.severity else hits.package_hits
        return reading.packages, partial(hits_in, selectors=reading.packages)

    def _aliases(self, wanted: ByVulnerability) -> list[str]:
        """What any document calls it, for those that know only that name."""
        if is_glob(wanted.term):
            return []
        aliases: set[str] = set()
        for _, document in opened(self._store, self._store.read(partial(_candidates, [wanted], Trait.HAS_ALIASES))):
            for finding in filter(wanted.matches, document.findings(wanted.clues)):
                names = {name.upper() for name in names_of(finding)}
                if sum(name.startswith("CVE-") for name in names) < 2:  # Else an advisory about several.
                    aliases |= names
        return sorted(name for name in aliases - {wanted.term.upper()} if not is_glob(name))

    def _matches_in(
        self, holding: Holding, document: Excerpts, found: list[Hit], in_range: Range | None
    ) -> Iterator[Match]:
        paths, product = None, document.heading.subject
        subject = Subject(product.name, product.version) if product else None
        for package, matched_by, finding in found:
            place = _place(in_range, package) if in_range else "inside"
            if place == "outside_by_epoch":
                self._outside_by_epoch.add(label(package.name, package.version))
            if place not in ("inside", "unknown"):
                self._outside_range += 1
                continue
            if finding and not self._is_severe_enough(finding, document):
                continue
            if self._query.verified and not holding.provenance.verified:
                self._gaps.unverified += 1
                continue
            paths = paths or Paths(document)
            shown = Package(package.name or None, package.version, package.purl, package.group, package.licenses)
            origin = holding.input, holding.input_hash
            match = Match(
                *origin, subject, shown, holding.provenance, matched_by, paths.to(package), place == "unknown"
            )
            if finding:
                self._assess(match, finding, package, holding, document)
            self._matches += 1
            self._needing_attention += match.needs_attention
            self._gaps.uncompared_versions += match.version_uncompared
            self._documents.add(holding.input_hash)
            yield match

    def _is_severe_enough(self, finding: Finding, document: Excerpts) -> bool:
        least = self._query.severity
        if not least or SEVERITIES.index(finding.severity) <= SEVERITIES.index(least):
            return True
        self._gaps.unrated += finding.severity == "unknown" and not is_statement(finding, document.heading)
        return False

    def _assess(self, match: Match, finding: Finding, package: Component, holding: Holding, document: Excerpts) -> None:
        match.finding = finding
        if is_statement(finding, document.heading):
            match.state, match.vex = "statement", (as_statement(finding, holding, document.heading),)
            if finding.product:
                match.subject = Subject(finding.product.name, finding.product.version)
            return
        match.vex = tuple(self._statements.about(finding, package, holding, document.heading.subject))
        match.state = "overruled" if any(s.decides and s.status in CLEARING for s in match.vex) else "open"

    @cached_property
    def _statements(self) -> Statements:
        return Statements(self._store, self._query.trust_unsigned_vex)


def _candidates(selectors: Sequence[Selector], trait: Trait | None, db: sqlite3.Connection) -> list[Holding]:
    lookups = [(selector.field, pattern) for selector in selectors for pattern in selector.patterns]
    documents = {document for lookup in lookups for document in index.candidates(db, *lookup)}
    return holdings(db, documents.intersection(index.having(db, trait)) if trait and documents else documents)


def _place(in_range: Range, package: Component) -> Placement:
    if not (stated := parse_purl(package.purl) if package.purl else None):
        return in_range.place(None, package.version)
    return in_range.place(stated.type, package.version or stated.version, dict(stated.qualifiers).get("epoch"))
