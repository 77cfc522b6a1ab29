"""Finds the packages and findings that answer to a query's terms, file by file."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from kit.inventory import terms
from kit.inventory.aliases import Aliases
from kit.inventory.answer import Query, TermKind
from kit.inventory.findings import Findings, Found
from kit.inventory.fit import Fit, best_fit, of_range
from kit.inventory.near_misses import near_misses
from kit.inventory.selectors import ByVulnerability, Matched, PackageSelector, is_glob, parse_purl
from kit.inventory.terms import Reading
from kit.inventory.view import AcceptedFile, View
from kit.model.names import namings
from kit.model.record import Component

_Asking = list[tuple[str, ByVulnerability]]
"""The terms and selectors that a package's findings may answer to."""


class Hit(NamedTuple):
    """A package in a document, or a finding on it, that answers to a term at some version."""

    position: int
    package: Component
    fit: Fit
    found: Found | None = None


class Hits:
    def __init__(self, view: View, query: Query, findings: Findings) -> None:
        self._view, self._findings, self._only_findings = view, findings, bool(query.severity)
        self.terms, self._aliases = terms.of_query(query), Aliases(view, findings)
        self.also_licenses: list[str] = []
        """The terms that were taken only for a package's name, though a licence has it too."""
        self.known_kinds: set[TermKind] = set()
        """`vulnerability` once a term is an advisory's id, whatever it looks like."""
        self._tests = [] if query.version is None else [of_range(query.version)]
        self._packages: dict[int, tuple[Component, Fit]] = {}
        """By id. Each distinct package is tested once, however many documents hold it."""
        self._stated: defaultdict[int, dict[int, _Asking]] = defaultdict(dict)
        """By document and position."""
        self._advised: defaultdict[str, _Asking] = defaultdict(list)
        """By the id of a feed's record."""
        self._checked: set[str] = set()
        """The terms for which a feed names a package or product."""
        self._asking: _Asking = []
        self._affected: dict[int, _Asking] = {}
        """By the id of a package that one of those records matches, or that a CSAF advisory may mean."""
        self._finding_fits: dict[tuple[str, int], Fit | None] = {}
        """By term and package."""

    def by_file(self, only: Collection[int] | None = None) -> Iterator[tuple[AcceptedFile, list[Hit]]]:
        """Of all documents or `only` these, by the files' names. What answers to several terms comes once."""
        for term in self.terms:
            found = [number for reading in term.readings for number in self._look_up(term.text, reading)]
            if term.last_resort and term.last_resort.is_stated(self._view):
                if self._view.one_in_use(found) is None:
                    found = self._look_up(term.text, Reading(term.last_resort))
                else:
                    self.also_licenses.append(term.text)
            if term.fault and not found:
                raise term.fault
        self._look_up_affected(only)
        documents = {*self._view.documents_holding({*self._packages, *self._affected}), *self._stating()}
        files = self._view.files(documents if only is None else documents.intersection(only))
        if not (self._only_findings or self._stated or self._affected):
            yield from ((file, hits) for file in files if (hits := self._packages_in(file)))
            return
        for file, findings in self._findings.of_each((file, self._positions_in(file)) for file in files):
            if hits := [*self._packages_in(file), *self._findings_in(file, findings)]:
                yield file, hits

    def vex_lines(self) -> Iterator[tuple[AcceptedFile, Found]]:
        """After `by_file`: those that answer, in whichever document."""
        files = (file for file in self._view.files(self._stating()) if file.summary.is_vex)
        for file, findings in self._findings.of_each((file, self._positions_in(file)) for file in files):
            hits = self._findings_in(file, findings)
            yield from ((file, found) for *_, fit, found in hits if found and fit.place in ("inside", "unknown"))

    def near_misses(self) -> list[str]:
        """After `by_file`."""
        about_names = (term for term in self.terms if term.readings[0].selector.kind in ("name", "purl"))
        selectors = (reading.selector for term in about_names for reading in term.readings)
        wanted = [selector.name for selector in selectors if isinstance(selector, PackageSelector) and selector.name]
        return near_misses(self._view, wanted, self._packages.keys())

    def without_advisory(self) -> tuple[str, ...]:
        """After `by_file`: the vulnerabilities for which the feeds know of no package or product."""
        asked = (term.text for term in self.terms if term.readings[0].selector.kind == "vulnerability")
        return tuple(text for text in asked if text not in self._checked and self._findings.feeds)

    def _stating(self) -> Collection[int]:
        """The documents whose own findings and statements may answer."""
        if self._only_findings and self._packages:  # A VEX document only speaks of its packages.
            return self._view.read(lambda db: db.documents.having("has_findings"))
        return self._stated.keys()

    def _look_up(self, term: str, reading: Reading) -> list[int]:
        """Notes what answers to the reading, and gives the packages among it."""
        selector, found = reading.selector, []
        if isinstance(selector, ByVulnerability):
            for wanted in selector, *map(ByVulnerability, self._aliases.of(selector.term)):
                self._asking.append((term, wanted))
                for document, position in wanted.candidates(self._view):
                    self._stated[document].setdefault(position, []).append((term, wanted))
                for advisory in wanted.advisories(self._view):
                    self._advised[advisory].append((term, wanted))
                    self.known_kinds.update([] if is_glob(wanted.term) else [wanted.kind])
            return []
        for number, package in selector.candidates(self._view):
            if fit := self._fit(term, reading, package, selector.match(package)):
                fit = fit._replace(uncertain="; ".join(filter(None, [fit.uncertain, selector.doubt(package)])) or None)
                _, earlier = self._packages.get(number, (package, None))
                self._packages[number] = package, fit.joined(earlier)
                found.append(number)
        return found

    def _fit(self, term: str, reading: Reading, package: Component, matched: Matched) -> Fit | None:
        tests = [*self._tests, reading.version] if reading.version else self._tests
        stated = parse_purl(package.purl) if tests and package.purl else None
        return best_fit(term, reading.selector.kind, matched, tests, stated.type if stated else None)

    def _fit_of_finding(self, term: str, wanted: ByVulnerability, number: int, package: Component) -> Fit | None:
        if (term, number) not in self._finding_fits:
            itself: Matched = iter([(wanted.kind, next(namings(package)))])
            self._finding_fits[term, number] = self._fit(term, Reading(wanted), package, itself)
        return self._finding_fits[term, number]

    def _packages_in(self, file: AcceptedFile) -> list[Hit]:
        if self._only_findings or not (matching := self._packages):
            return []
        present = file.contents.packages[: file.contents.present]
        return [Hit(position, *matching[number]) for position, number in enumerate(present) if number in matching]

    def _look_up_affected(self, only: Collection[int] | None) -> None:
        feeds, csaf = self._findings.feeds if self._advised else None, self._findings.csaf if self._asking else None
        if not (feeds or csaf):
            return
        among = None if only is None else {one for file in self._view.files(only) for one in file.contents.packages}
        named = feeds.matches.keys_of(self._advised) if feeds else set()
        self._checked.update(term for advisory, _ in named for term, _ in self._advised[advisory])
        keys = {key for _, key in named}
        for number, _, matches in feeds.matches.of(feeds.matches.candidates(keys, among)) if feeds else ():
            ids = (advisory for match in matches for advisory in match.advisories)
            if asking := list(dict.fromkeys(one for advisory in ids for one in self._advised.get(advisory, ()))):
                self._affected[number] = asking
        for number in csaf.statements.candidates({one.pattern for _, one in self._asking}, among) if csaf else ():
            self._affected[number] = self._asking

    def _positions_in(self, file: AcceptedFile) -> set[int]:
        """Of the packages whose findings may answer."""
        positions = set(self._stated.get(file.arrival.document, ()))
        for wanted in self._affected, self._packages if self._only_findings else ():
            if wanted:
                positions.update(at for at, number in enumerate(file.contents.packages) if number in wanted)
        return positions

    def _findings_in(self, file: AcceptedFile, findings: list[Found]) -> Iterator[Hit]:
        ids, stated = file.contents.packages, self._stated.get(file.arrival.document, {})
        for found in findings:
            position, package, finding = found.position, found.package, found.finding
            fit = self._packages.get(ids[position], (package, None))[1] if self._only_findings else None
            for term, wanted in dict.fromkeys([*stated.get(position, ()), *self._affected.get(ids[position], ())]):
                if wanted.matches(finding) and (
                    as_finding := self._fit_of_finding(term, wanted, ids[position], package)
                ):
                    fit = as_finding.joined(fit)
            if fit:
                yield Hit(position, package, fit, found)
