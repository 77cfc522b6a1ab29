"""Which products contain this, and who says so."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import astuple

from kit.inventory import terms
from kit.inventory.answer import Gaps, Match, Package, Query, Subject, Summary, TermKind
from kit.inventory.blind_spots import blind_spots
from kit.inventory.selectors import ByName, ByVulnerability, PackageSelector, is_glob, parse_purl
from kit.inventory.state import States, is_statement
from kit.inventory.terms import Reading
from kit.inventory.view import AcceptedFile, View, label
from kit.model.ranges import Placement, Range
from kit.model.record import SEVERITIES, Component
from kit.store.findings import StoredFinding

_SIMILAR_NAMES = 10
_DOCUMENTS_FOR_SIMILAR_NAMES = 50


class _Hit(NamedTuple):
    """A package in a document, or a finding on it, that answers to the term."""

    position: int
    package: Component
    matched_by: TermKind
    stored: StoredFinding | None = None


_Hits = Iterator[tuple[AcceptedFile, list[_Hit]]]


class Search:
    """Gives matches one by one, in the order of their files' names, and then the summary."""

    def __init__(self, view: View, query: Query) -> None:
        self._view, self._query, self._states = view, query, States(view, query.trust_unsigned_vex)
        self._readings = terms.readings(query)
        self._range = None if query.version is None else Range(query.version)
        # First, so that whatever an ingest adds meanwhile is on top of what the summary claims.
        spots, self._searched = view.read(lambda db: (blind_spots(db), db.documents.accepted_count()))
        self._gaps = Gaps(*astuple(spots), 0, [], 0, 0)  # type: ignore[call-arg]
        self._outside_by_epoch: set[str] = set()
        self._similar: list[str] = []
        self._kinds: set[TermKind] = set()
        self._documents: set[str] = set()
        self._matches = self._needing_attention = self._outside_range = 0

    def matches(self) -> Iterator[Match]:
        for reading in self._readings:
            in_range = Range(reading.version) if reading.version else self._range
            for file, hits in self._hits(reading):
                if hits:
                    self._kinds.update([hit.matched_by for hit in hits] if reading.packages[1:] else [reading.kind])
                    yield from self._matches_in(file, hits, in_range)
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
        longer = self._matching([ByName(self._query.term.strip() + "*")])
        some = self._view.documents_holding(longer)[:_DOCUMENTS_FOR_SIMILAR_NAMES]
        names = {hit.package.name for file in self._view.files(some) for hit in _present(file, longer)}
        return sorted(names)[:_SIMILAR_NAMES]

    def _hits(self, reading: Reading) -> _Hits:
        if reading.vulnerability:
            wanted = reading.vulnerability
            return self._findings_named([wanted, *map(ByVulnerability, self._aliases(wanted))])
        matching = self._matching(reading.packages)
        if self._query.severity:
            return self._findings_in(matching)
        return ((file, _present(file, matching)) for file in self._view.files(self._view.documents_holding(matching)))

    def _matching(self, selectors: Sequence[PackageSelector]) -> dict[int, tuple[Component, TermKind]]:
        """The distinct packages, by id. Each is tested once, however many documents hold it."""
        matching: dict[int, tuple[Component, TermKind]] = {}
        for selector in selectors:
            for number, package in selector.candidates(self._view):
                if number not in matching and (kind := selector.match(package)):
                    matching[number] = package, kind
        return matching

    def _findings_in(self, matching: dict[int, tuple[Component, TermKind]]) -> _Hits:
        for file in self._view.files(self._view.read(lambda db: db.documents.having("has_findings"))):
            ids = file.contents.packages
            if not matching.keys().isdisjoint(ids):
                found = (stored for stored, _ in self._view.findings(file) if ids[stored.position] in matching)
                yield file, [_Hit(stored.position, *matching[ids[stored.position]], stored) for stored in found]

    def _findings_named(self, selectors: Sequence[ByVulnerability]) -> _Hits:
        numbers: defaultdict[int, set[int]] = defaultdict(set)
        for selector in selectors:
            for document, number in selector.candidates(self._view):
                numbers[document].add(number)
        for file in self._view.files(numbers):
            found = self._view.findings(file, numbers[file.arrival.document])
            named = [pair for pair in found if any(selector.matches(pair[0].finding) for selector in selectors)]
            yield file, [_Hit(stored.position, package, "vulnerability", stored) for stored, package in named]

    def _aliases(self, wanted: ByVulnerability) -> list[str]:
        """What any document calls it, for those that know only that name."""
        if is_glob(wanted.term):
            return []
        aliases: set[str] = set()
        for stated in {
            hit.stored.finding.names for _, hits in self._findings_named([wanted]) for hit in hits if hit.stored
        }:
            names = {name.upper() for name in stated}
            if sum(name.startswith("CVE-") for name in names) < 2:  # Else an advisory about several.
                aliases |= names
        return sorted(name for name in aliases - {wanted.term.upper()} if not is_glob(name))

    def _matches_in(self, file: AcceptedFile, hits: Iterable[_Hit], in_range: Range | None) -> Iterator[Match]:
        arrival, subject = file.arrival, Subject.of(file.summary.subject)
        for position, package, matched_by, stored in hits:
            place = _place(in_range, package) if in_range else "inside"
            if place == "outside_by_epoch":
                self._outside_by_epoch.add(label(package.name, package.version))
            if place not in ("inside", "unknown"):
                self._outside_range += 1
                continue
            if stored and not self._is_severe_enough(stored, file):
                continue
            if self._query.verified and not arrival.provenance.verified:
                self._gaps.unverified += 1
                continue
            shown = Package(package.name or None, package.version, package.purl, package.group, package.licenses)
            origin, path = (arrival.input, arrival.input_hash), self._view.path(file, position)
            match = Match(*origin, subject, shown, arrival.provenance, matched_by, path, place == "unknown")
            if stored:
                match.finding = stored.finding
                match.state, match.vex = self._states.of(file, stored, package)
                if match.state == "statement":
                    match.subject = Subject.of(stored.finding.product) or subject
            self._matches += 1
            self._needing_attention += match.needs_attention
            self._gaps.uncompared_versions += match.version_uncompared
            self._documents.add(arrival.input_hash)
            yield match

    def _is_severe_enough(self, stored: StoredFinding, file: AcceptedFile) -> bool:
        least, severity = self._query.severity, stored.finding.severity
        if not least or SEVERITIES.index(severity) <= SEVERITIES.index(least):
            return True
        self._gaps.unrated += severity == "unknown" and not is_statement(stored.finding, file.summary)
        return False


def _present(file: AcceptedFile, matching: dict[int, tuple[Component, TermKind]]) -> list[_Hit]:
    present = file.contents.packages[: file.contents.present]
    return [_Hit(position, *matching[number]) for position, number in enumerate(present) if number in matching]


def _place(in_range: Range, package: Component) -> Placement:
    if not (stated := parse_purl(package.purl) if package.purl else None):
        return in_range.place(None, package.version)
    return in_range.place(stated.type, package.version or stated.version, dict(stated.qualifiers).get("epoch"))
