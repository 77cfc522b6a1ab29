"""Which of the site's products are hit by what, the most urgent first."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from kit.inventory.answer import Match, Package, ScanQuery, Summary
from kit.inventory.asking import Asking, is_at_least
from kit.inventory.findings import Found
from kit.inventory.links import Route
from kit.inventory.novelty import Novelty
from kit.inventory.products import ProductFile
from kit.inventory.state import is_statement
from kit.inventory.upgrades import ByVersion, upgrade_of
from kit.inventory.view import AcceptedFile, View
from kit.model.record import CLEARING, SEVERITIES

_RANKS = {severity: rank for rank, severity in enumerate(SEVERITIES)}
_position, _fixed = attrgetter("position"), attrgetter("fixed")


class _Upgradable(NamedTuple):
    package: Package
    still_open: dict[tuple[str | None, ...], Found]
    """By id and fixes, since the documents that share the upgrade may each need another fix."""
    left_out: dict[str, Found]
    """By id, the findings that are left out in any document that shares the upgrade."""
    in_csaf: list[ByVersion]


class Scan(Asking):
    def __init__(self, view: View, query: ScanQuery) -> None:
        super().__init__(view, query)
        self._query, products = query, self._selection.products
        since = query.since
        self._novelty = None if since is None else Novelty(view, self._findings, products, since, query.latest)
        self._upgrades: dict[tuple[object, ...], _Upgradable] = {}
        self._not_new = 0
        kev = self._findings.feeds.loaded.of_kind("kev") if self._findings.feeds else []
        self._spots.without_kev = query.exploited and all(feed.revoked for feed in kev)

    def matches(self) -> list[Match]:
        files = self._findings.files() if self._only is None else self._view.files(self._only)
        placed = self._placed(self._with_paths_loaded(self._findings.of_files(files)))
        matches = sorted((match for one in placed for match in self._matches_in(*one)), key=urgency)
        lines = self._findings.vex_lines()
        self._add_unanswered((file, one) for file, one in lines if one.finding.exploited or not self._query.exploited)
        return matches

    def summary(self) -> Summary:
        summary = self._summary(["vulnerability"], "vex")
        self._add_coverage(summary)
        upgrades = (
            upgrade_of(package, list(still_open.values()), left_out.values(), self._findings.feeds, in_csaf)
            for package, still_open, left_out, in_csaf in self._upgrades.values()
        )
        summary.upgrades, summary.not_new = tuple(filter(None, upgrades)), self._not_new
        return summary

    def _matches_in(
        self, placed: ProductFile, file: AcceptedFile, found: list[Found], route: Route | None
    ) -> Iterator[Match]:
        if file.summary.has_findings:
            found = self._without_statements(file, found)
        wanted = (one for one in found if one.finding.exploited or not self._query.exploited)
        wanted = (one for one in wanted if is_at_least(one.finding.severity, self._least))
        if reason := self._selection.left_out(placed):
            self._left_out[reason] += sum(1 for _ in wanted)
            return
        self._findings.load_states(file, wanted)
        for position, some in groupby(sorted(found, key=_position), _position):
            yield from self._of_package(placed, file, position, list(some), route)

    def _without_statements(self, file: AcceptedFile, found: list[Found]) -> list[Found]:
        lines = [one for one in found if is_statement(one.finding, file.summary)]
        self._spots.statements += sum(one.finding.status not in CLEARING for one in lines)
        return [one for one in found if not is_statement(one.finding, file.summary)]

    def _of_package(
        self, placed: ProductFile, file: AcceptedFile, position: int, found: list[Found], route: Route | None
    ) -> Iterator[Match]:
        common, still_open = None, []
        for one in found:
            if self._query.exploited and not one.finding.exploited:
                continue
            if not self._novelty and not self._is_severe_enough(one, file):
                continue
            common = common or self._match(placed, file, position, one.package, "vulnerability")
            match = replace(common)
            self._add_finding(match, file, one, route)
            match = route.applied(match) if route else match
            if self._novelty and not self._novelty.is_new(match, one):
                self._not_new += is_at_least(one.finding.severity, self._least)
            elif not self._novelty or self._is_severe_enough(one, file):
                if one.finding.found_by == ("cpe",):
                    match.matched_by = "cpe"
                if match.state == "open":
                    still_open.append(one)
                self._count(match)
                yield match
        if common and still_open:
            self._note_upgrade(file, common.component, still_open, found)

    def _note_upgrade(self, file: AcceptedFile, package: Package, still_open: list[Found], found: list[Found]) -> None:
        ids = {one.finding.id for one in still_open}
        shared = self._upgrades.setdefault(upgrade_key(package, ids), _Upgradable(package, {}, {}, []))
        for one in still_open:
            shared.still_open.setdefault((one.finding.id, one.finding.fixed_version, *map(_fixed, one.matches)), one)
        if len(found) > len(still_open):
            shared.left_out.update({one.finding.id: one for one in found if one.finding.id not in ids})
        if self._findings.csaf and (at := self._findings.csaf.by_version(file, found[0].position)):
            shared.in_csaf.append(at)


def upgrade_key(package: Package, ids: set[str]) -> tuple[object, ...]:
    """Packages with the same open findings share an upgrade."""
    return package.name, package.version, package.purl, frozenset(ids)


def urgency(match: Match) -> tuple[bool, bool, int, float, bool]:
    """The most urgent is the lowest."""
    finding = match.finding
    assert finding
    rank, epss = _RANKS[finding.severity], -(finding.epss or 0)
    return match.state != "open", not finding.exploited, rank, epss, match.uncertain is not None
