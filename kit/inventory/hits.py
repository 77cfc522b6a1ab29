"""Finds the packages and findings that answer to a query's terms, file by file."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kit.inventory import terms
from kit.inventory.answer import Query
from kit.inventory.fit import Fit, best_fit, of_range
from kit.inventory.near_misses import near_misses
from kit.inventory.selectors import ByVulnerability, Matched, PackageSelector, is_glob, parse_purl
from kit.inventory.terms import Reading
from kit.inventory.view import AcceptedFile, View
from kit.model.names import namings
from kit.model.record import Component
from kit.store.findings import StoredFinding


class Hit(NamedTuple):
    """A package in a document, or a finding on it, that answers to a term at some version."""

    position: int
    package: Component
    fit: Fit
    stored: StoredFinding | None = None


class Hits:
    def __init__(self, view: View, query: Query) -> None:
        self._view, self._only_findings = view, bool(query.severity)
        self.terms = terms.of_query(query)
        self.also_licenses: list[str] = []
        """The terms that were taken only for a package's name, though a licence has it too."""
        self._tests = [] if query.version is None else [of_range(query.version)]
        self._packages: dict[int, tuple[Component, Fit]] = {}
        """By id. Each distinct package is tested once, however many documents hold it."""
        self._findings: defaultdict[int, dict[int, list[tuple[str, ByVulnerability]]]] = defaultdict(dict)
        """By document and number, the terms and selectors that each may answer to."""

    def by_file(self) -> Iterator[tuple[AcceptedFile, list[Hit]]]:
        """In the order of the files' names. What answers to several terms or readings comes once."""
        for term in self.terms:
            found = [number for reading in term.readings for number in self._look_up(term.text, reading)]
            if term.last_resort and term.last_resort.is_stated(self._view):
                if self._view.one_in_use(found) is None:
                    found = self._look_up(term.text, Reading(term.last_resort))
                else:
                    self.also_licenses.append(term.text)
            if term.fault and not found:
                raise term.fault
        if self._only_findings and self._packages:
            documents = self._view.read(lambda db: db.documents.having("has_findings"))
        else:
            documents = self._view.documents_holding(self._packages)
        for file in self._view.files({*documents, *self._findings}):
            if hits := [*self._packages_in(file), *self._findings_in(file)]:
                yield file, hits

    def near_misses(self) -> list[str]:
        """After `by_file`."""
        about_names = (term for term in self.terms if term.readings[0].selector.kind in ("name", "purl"))
        selectors = (reading.selector for term in about_names for reading in term.readings)
        wanted = [selector.name for selector in selectors if isinstance(selector, PackageSelector) and selector.name]
        return near_misses(self._view, wanted, self._packages.keys())

    def _look_up(self, term: str, reading: Reading) -> list[int]:
        """Notes what answers to the reading, and gives the packages among it."""
        selector, found = reading.selector, []
        if isinstance(selector, ByVulnerability):
            for wanted in selector, *map(ByVulnerability, self._true_aliases(selector)):
                for document, number in wanted.candidates(self._view):
                    self._findings[document].setdefault(number, []).append((term, wanted))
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

    def _packages_in(self, file: AcceptedFile) -> list[Hit]:
        if self._only_findings or not (matching := self._packages):
            return []
        present = file.contents.packages[: file.contents.present]
        return [Hit(position, *matching[number]) for position, number in enumerate(present) if number in matching]

    def _findings_in(self, file: AcceptedFile) -> Iterator[Hit]:
        ids, named = file.contents.packages, self._findings.get(file.arrival.document, {})
        by_package = self._only_findings and not self._packages.keys().isdisjoint(ids)
        if not (named or by_package):
            return
        for stored, package in self._view.findings(file, None if by_package else named):
            _, fit = self._packages.get(ids[stored.position], (package, None)) if by_package else (package, None)
            for term, wanted in named.get(stored.number, ()):
                if wanted.matches(stored.finding):
                    itself: Matched = iter([(wanted.kind, next(namings(package)))])
                    if as_finding := self._fit(term, Reading(wanted), package, itself):
                        fit = as_finding.joined(fit)
            if fit:
                yield Hit(stored.position, package, fit, stored)

    def _true_aliases(self, wanted: ByVulnerability) -> list[str]:
        """What any document calls it. A name that any documents tie to several CVEs is an advisory, and no alias."""
        if is_glob(wanted.term):
            return []
        name = wanted.term.upper()
        stated = self._stated_with(name)
        if not name.startswith("CVE-") and _cves(set().union(*stated)) > 1:
            return []
        others = {other for names in stated if _cves(names) < 2 for other in names if other != name}
        return sorted(
            other
            for other in others
            if not is_glob(other) and (other.startswith("CVE-") or _cves(set().union(*self._stated_with(other))) < 2)
        )

    def _stated_with(self, name: str) -> list[set[str]]:
        """The names of each finding that has this one."""
        found = self._view.read(lambda db: db.findings.names_beside(name))
        return [upper for names in found if name in (upper := {other.upper() for other in names})]


def _cves(names: set[str]) -> int:
    return sum(name.startswith("CVE-") for name in names)
