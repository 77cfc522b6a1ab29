"""For each package the one upgrade that clears most of its open findings."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from kit.advisories.matching import best_upgrade
from kit.advisories.spans import below_fixes
from kit.advisories.values import Match
from kit.inventory.answer import Package, Upgrade
from kit.inventory.findings import Found
from kit.inventory.selectors import parse_purl
from kit.model.versions import compare

_best_upgrade = lru_cache(maxsize=1024)(best_upgrade)
"""Many versions of a package have the same matches."""


def upgrade_of(package: Package, found: Sequence[Found]) -> Upgrade | None:
    stated = parse_purl(package.purl) if package.purl else None
    order = next((one.matches[0].order for one in found if one.matches), stated.type if stated else "generic")
    if not (best := _best_upgrade(tuple(match for one in found if (match := _as_one(one, order))))):
        return None
    ids = sorted({one.finding.id for one in found})
    return Upgrade(package, best.version, sorted(set(best.clears)), [one for one in ids if one not in best.clears])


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
