"""For each package the one upgrade that clears most of its open findings, and has the fewest other known flaws."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kit.advisories.folding import by_alias
from kit.advisories.matching import best_upgrade, is_placed
from kit.advisories.spans import below_fixes
from kit.advisories.values import Match, Span
from kit.inventory.answer import Package, Upgrade
from kit.inventory.findings import Found
from kit.inventory.selectors import parse_purl
from kit.model.versions import compare

if TYPE_CHECKING:
    from kit.inventory.feed_findings import FeedFindings

_best_upgrade = lru_cache(maxsize=1024)(best_upgrade)
"""Many versions of a package have the same matches."""
ByVersion = Callable[[str], list[Match]]
"""The matches that a package would have at a version."""


def upgrade_of(
    package: Package,
    found: Sequence[Found],
    left_out: Collection[Found],
    feeds: "FeedFindings | None",
    in_csaf: Sequence[ByVersion],
) -> Upgrade | None:
    """`left_out` are the package's findings that the answer does not show as open. `in_csaf` is for each document."""
    stated = parse_purl(package.purl) if package.purl else None
    order = next((one.matches[0].order for one in found if one.matches), stated.type if stated else "generic")
    flaws = _Flaws(found, left_out, order)
    in_feeds = feeds and feeds.matches.by_version(found[0].package, flaws.order)
    tried: dict[str, list[Match]] = {}
    # A flaw that the package does not have today comes to light only at a version that has it.
    while (best := _best_upgrade(tuple(flaws.wanted), tuple(flaws.avoided))) and best.version not in tried:
        known = in_feeds(best.version) if in_feeds else []
        advised = dict.fromkeys(match for at in in_csaf for match in at(best.version))
        tried[best.version] = [*known, *advised]
        flaws.add_whole(known)
        flaws.add_parts(advised, best.version)
    if not best:
        return None
    clears = set(best.clears)
    left = [one.finding for one in found if one.finding.id not in clears]
    names = {name for finding in left for name in finding.names}
    others = [match for match in tried[best.version] if names.isdisjoint(_names(match))]
    ids = (group[0].id for group in by_alias(others, _names))
    return Upgrade(package, best.version, sorted(clears), sorted({one.id for one in left}), sorted(ids))


class _Flaws:
    """What an upgrade should clear and what it should avoid, each with the versions that are known to have it."""

    def __init__(self, found: Collection[Found], left_out: Collection[Found], order: str) -> None:
        self.wanted, self.avoided = list[Match](), list[Match]()
        self._places: dict[str, list[tuple[list[Match], int]]] = {}
        """By each name of a flaw."""
        self._weighed = {_claim(match) for one in (*found, *left_out) for match in one.matches}
        wanted, avoided = (list(_by_id(some, order)) for some in (found, left_out))
        self.order = next((match.order for _, match in wanted if match.fixed), order)
        for among, some in (self.wanted, wanted), (self.avoided, avoided):
            for names, match in some:
                self._append(among, names, match)

    def add_whole(self, matches: list[Match]) -> None:
        """A feed's match has all the spans of its advisories, so it is needed once."""
        for match in [match for match in matches if _claim(match) not in self._weighed]:
            self._weighed.add(_claim(match))
            self._add(match)

    def add_parts(self, matches: Iterable[Match], version: str) -> None:
        """A CSAF match has only the spans around the version."""
        alone = (Span(version, version, "last_affected"),)
        for match in matches:
            self._add(match if match.order == self.order else replace(match, order=self.order, spans=alone))

    def _add(self, match: Match) -> None:
        """A doubtful match takes back no fix that another source gives, and counts as one more flaw."""
        places = (place for name in _names(match) for place in self._places.get(name, ()))
        same = {
            (among is self.wanted, at): among
            for among, at in places
            if among is self.avoided or not (match.uncertain and set(match.advisories).isdisjoint(among[at].advisories))
        }
        if not same:
            self._append(self.avoided, _names(match), match)
        for (_, at), among in same.items() if is_placed(match, self.order) else ():
            among[at] = replace(among[at], spans=tuple(dict.fromkeys([*among[at].spans, *match.spans])))

    def _append(self, among: list[Match], names: Iterable[str], match: Match) -> None:
        if is_placed(match, self.order):
            for name in names:
                self._places.setdefault(name, []).append((among, len(among)))
            among.append(match)


def _names(match: Match) -> tuple[str, ...]:
    return match.id, *match.aliases


def _claim(match: Match) -> Hashable:
    """A feed's record and a CSAF advisory may have one id and differ in their versions."""
    return match.advisories, match.spans


def _by_id(found: Iterable[Found], order: str) -> Iterator[tuple[set[str], Match]]:
    """Each flaw's names, and one match with the versions that any of its findings calls affected."""
    by_id: defaultdict[str, list[Found]] = defaultdict(list)
    for one in found:
        by_id[one.finding.id].append(one)
    for id_, some in by_id.items():
        if matches := [match for one in some for match in one.matches or [_as_reported(one, order)] if match]:
            yield {name for one in some for name in one.finding.names}, _as_one(id_, matches)


def _as_one(id_: str, matches: list[Match]) -> Match:
    first = min(matches, key=lambda one: (not one.fixed, not is_placed(one, one.order)))
    if not matches[1:] and first.id == id_:
        return first
    advisories = tuple(advisory for one in matches for advisory in one.advisories)
    return replace(first, id=id_, advisories=advisories, spans=tuple(span for one in matches for span in one.spans))


def _as_reported(found: Found, order: str) -> Match | None:
    """A scanner may list a fix for each release line."""
    finding = found.finding
    fixes = [fix.strip() for fix in (finding.fixed_version or "").split(",")]
    later = [fix for fix in fixes if fix and (compare(order, fix, found.package.version or "") or 0) > 0]
    if not later:
        return None
    spans = tuple(below_fixes(order, later))
    return Match(
        id=finding.id,
        aliases=(),
        advisories=(),
        cves=(),
        severity=finding.severity,
        score=None,
        summary="",
        fixed=spans[0].fixed,
        uncertain=None,
        evidence="",
        order=order,
        spans=spans,
    )
