"""For each package the one upgrade that clears most of its open findings, and has the fewest other known flaws."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kit.advisories.matching import best_upgrade
from kit.advisories.spans import below_fixes
from kit.advisories.values import Match
from kit.inventory.answer import Package, Upgrade
from kit.inventory.findings import Found
from kit.inventory.selectors import parse_purl
from kit.model.versions import compare

if TYPE_CHECKING:
    from kit.inventory.feed_findings import FeedFindings

_best_upgrade = lru_cache(maxsize=1024)(best_upgrade)
"""Many versions of a package have the same matches."""


def upgrade_of(
    package: Package, found: Sequence[Found], left_out: Iterable[Found], feeds: "FeedFindings | None"
) -> Upgrade | None:
    """`left_out` are the package's findings that the answer does not show as open."""
    stated = parse_purl(package.purl) if package.purl else None
    order = next((one.matches[0].order for one in found if one.matches), stated.type if stated else "generic")
    wanted, avoided = (tuple(match for one in some if (match := _as_one(one, order))) for some in (found, left_out))
    weighed = {advisory for match in wanted + avoided for advisory in match.advisories}
    matches_at = feeds and feeds.matches.by_version(found[0].package, order)
    # A flaw that the package does not have today comes to light only at a version that has it.
    while best := _best_upgrade(wanted, avoided):
        there = matches_at(best.version) if matches_at else []
        if new := tuple(match for match in there if not weighed.issuperset(match.advisories)):
            avoided += new
            weighed.update(*(match.advisories for match in new))
            continue
        clears = set(best.clears)
        left = [one.finding for one in found if one.finding.id not in clears]
        names = {name for finding in left for name in finding.names}
        others = [match.id for match in there if names.isdisjoint((match.id, *match.aliases))]
        return Upgrade(package, best.version, sorted(clears), sorted({one.id for one in left}), sorted(others))
    return None


def _as_one(found: Found, order: str) -> Match | None:
    finding = found.finding
    if found.matches:
        first, *others = found.matches
        if not others and first.id == finding.id:
            return first
        return replace(first, id=finding.id, spans=tuple(span for one in found.matches for span in one.spans))
    # A scanner may list a fix for each release line.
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
