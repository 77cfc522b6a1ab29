"""Adds what the feeds know to a document's own findings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import filterfalse, repeat

from msgspec.structs import replace

from kit.advisories.values import Match
from kit.inventory.feed_matches import FeedMatches
from kit.inventory.feeds import LoadedFeeds
from kit.inventory.findings import Found, Positions
from kit.inventory.joining import finding_of, join
from kit.inventory.state import cves, is_statement
from kit.inventory.view import AcceptedFile, View
from kit.model.findings import KnownFinding
from kit.model.record import Component, Target

_Matched = list[tuple[Component, KnownFinding, tuple[Match]]]


class FeedFindings:
    def __init__(self, view: View) -> None:
        self.loaded = LoadedFeeds(view)
        self.matches = FeedMatches(view, self.loaded)
        self._has_kev = bool(self.loaded.of_kind("kev"))
        self._is_rating = bool(self.loaded.of_kind("kev", "epss"))
        self._seen = bytearray()
        """At each package's id, whether it has been matched. A set would take sixty times the memory."""
        self._by_package: dict[int, _Matched] = {}
        self._remembered = view.remembered_matched
        self._ratings: dict[str, tuple[bool, float | None]] = {}
        """By CVE: whether it is in KEV, and its EPSS."""

    def load(self, asked: Iterable[tuple[AcceptedFile, Positions]]) -> dict[int, _Matched]:
        """Match those of the packages that have not been. What it gives stays whole, whatever is loaded later."""
        wanted: set[int] = set()
        for file, positions in asked:
            ids = file.contents.packages
            wanted.update(ids[: file.matchable] if positions is None else map(ids.__getitem__, positions))
        seen = self._seen
        if len(self._by_package) > self._remembered:
            for number in self._by_package.keys() - wanted:
                seen[number] = 0
            self._by_package = {number: some for number, some in self._by_package.items() if number in wanted}
        seen.extend(repeat(0, max(wanted, default=0) + 1 - len(seen)))
        wanted = set(filterfalse(seen.__getitem__, wanted))
        for number in wanted:
            seen[number] = 1
        found = list(self.matches.of(wanted))
        self._load_ratings(cve for _, _, matches in found for match in matches for cve in match.cves)
        for number, package, matches in found:
            target = _target(package)
            self._by_package[number] = [
                (package, self._rated(finding_of(match, target), match.cves), (match,)) for match in matches
            ]
        return self._by_package

    def joined(
        self, known: dict[int, _Matched], file: AcceptedFile, positions: Positions, stated: list[Found]
    ) -> list[Found]:
        """`known` is what `load` gave for the file."""
        ids, count = file.contents.packages, file.matchable
        places = range(count) if positions is None else sorted(one for one in positions if one < count)
        matched = [Found(at, *one) for at in places if ids[at] in known for one in known[ids[at]]]
        if not stated:
            return matched
        by_position: defaultdict[int, list[Found]] = defaultdict(list)
        for one in matched:
            by_position[one.position].append(one)
        return self._all_rated(join(stated, by_position, lambda one: not is_statement(one.finding, file.summary)))

    def since(self, found: Found) -> int:
        """The last entry of the history at which the feeds had news about it. 0 for none."""
        finding = found.finding
        in_kev = self.loaded.exploited_since(self.cves_of(finding)) if finding.exploited else 0
        return max(in_kev, self.matches.since(found.package, finding.advisories) if finding.advisories else 0)

    def cves_of(self, finding: KnownFinding) -> set[str]:
        """Where a document gives none, those that the feeds know under its id."""
        if own := cves((*finding.names, *finding.related)):
            return own
        return {cve for advisory in self.loaded.osv.advisories(finding.names).values() for cve in advisory.cves}

    def _all_rated(self, found: list[Found]) -> list[Found]:
        if not self._is_rating:
            return found
        self.loaded.osv.advisories({name for one in found if not cves(one.finding.names) for name in one.finding.names})
        about = [self.cves_of(one.finding) for one in found]
        self._load_ratings(cve for some in about for cve in some)
        return [replace(one, finding=self._rated(one.finding, some)) for one, some in zip(found, about, strict=True)]

    def _load_ratings(self, names: Iterable[str]) -> None:
        if wanted := set(names) - self._ratings.keys():
            exploited, epss = self.loaded.exploited(wanted), self.loaded.epss(wanted)
            self._ratings |= {cve: (cve in exploited, epss.get(cve)) for cve in wanted}

    def _rated(self, finding: KnownFinding, names: Sequence[str] | set[str]) -> KnownFinding:
        ratings = [self._ratings[cve] for cve in names]
        return replace(
            finding,
            exploited=any(exploited for exploited, _ in ratings) if self._has_kev else None,
            epss=max((epss for _, epss in ratings if epss is not None), default=None),
        )


def _target(package: Component) -> Target:
    group = None if package.purl else package.group
    return Target(name=package.name, version=package.version, purl=package.purl, group=group)
