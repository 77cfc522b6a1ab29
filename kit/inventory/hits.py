"""What in one document answers to a term."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kit.inventory.answer import TermKind
from kit.inventory.excerpts import Excerpts
from kit.inventory.selectors import ByVulnerability, PackageSelector
from kit.model.record import Component, Finding, Target


class Hit(NamedTuple):
    package: Component
    matched_by: TermKind
    finding: Finding | None = None


def package_hits(document: Excerpts, selectors: Sequence[PackageSelector]) -> Iterator[Hit]:
    """Listed packages, then those that only a finding names, as in a scan report without a list of packages."""
    clues = selectors[0].clues
    for selector in selectors[1:]:
        clues = [clue for clue in clues if clue in selector.clues]
    packages = document.packages(clues)
    if not document.heading.is_vex and (findings := document.findings(clues)):
        known = {(package.name, package.version, package.purl) for package in packages}
        for target in dict.fromkeys(finding.component for finding in findings):
            if not (target and target.name) or (identity := (target.name, target.version, target.purl)) in known:
                continue
            known.add(identity)
            package = Component(name=target.name, version=target.version, purl=target.purl, ref=target.ref)
            if _match(selectors, package) and not _listed(document, target):
                packages.append(package)
    for package in packages:
        if kind := _match(selectors, package):
            yield Hit(package, kind)


def findings_in_packages(document: Excerpts, selectors: Sequence[PackageSelector]) -> Iterator[Hit]:
    for finding in document.findings():
        package = _package_of(document, finding.component)
        if kind := _match(selectors, package):
            yield Hit(package, kind, finding)


def vulnerability_hits(document: Excerpts, selectors: Sequence[ByVulnerability]) -> Iterator[Hit]:
    for finding in document.findings(selectors[0].clues if len(selectors) == 1 else ()):
        if any(selector.matches(finding) for selector in selectors):
            yield Hit(_package_of(document, finding.component), "vulnerability", finding)


def _match(selectors: Sequence[PackageSelector], package: Component) -> TermKind | None:
    for selector in selectors:
        if kind := selector.match(package):
            return kind
    return None


def _listed(document: Excerpts, target: Target) -> Component | None:
    listed = document.package(target.ref) if target.ref else None
    return (
        listed if listed and target.name in (None, listed.name) and target.version in (None, listed.version) else None
    )


def _package_of(document: Excerpts, target: Target | None) -> Component:
    """Its name is empty if the finding does not say."""
    target = target or Target()
    if listed := _listed(document, target):
        return listed
    name = target.name or (None if target.purl else target.ref)
    return Component(name=name or "", version=target.version, purl=target.purl, ref=target.ref)
