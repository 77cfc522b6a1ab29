"""What one CSAF advisory's statements about one vulnerability make of one package."""

import re
from collections.abc import Iterator, Sequence
from functools import cmp_to_key
from itertools import takewhile
from typing import NamedTuple

from kit.advisories.spans import Ladder, below_fixes, holds
from kit.advisories.values import Doubt, Span
from kit.inventory.csaf_fit import Fit
from kit.model.record import CLEARING, Finding
from kit.model.stated_versions import intervals, is_range, outlines
from kit.model.versions import compare, sort_key, without_epoch

FIXES_AHEAD = 8
"""How many later fixes a finding offers as upgrades. Each version that is tried brings as many more."""
_PART = re.compile(r"[^\W_]+")


class Said(NamedTuple):
    """A statement about the package, at some version."""

    statement: Finding
    fit: Fit
    doubt: Doubt | None = None
    """Of the package's being in the statement's product."""


class Affected(NamedTuple):
    said: Said
    doubt: Doubt | None
    fixed: str | None
    spans: tuple[Span, ...] = ()
    """Known only with a fix."""


def judge(lines: Sequence[Said]) -> Affected | None:
    """A version that the advisory plainly calls safe is not made a finding by a guess at its other words."""
    affected = (one for one in lines if one.statement.status == "affected")
    hits = [(one, None if one.fit.place is True else one.fit.place) for one in affected if one.fit.place]
    older, newer = _nearest(lines, -1), _nearest(lines, 1)
    if _is_safe(lines):
        hits = [(one, doubt) for one, doubt in hits if not doubt]
    elif inferred := _by_edges(lines, older, newer):
        hits.append(inferred)
    if not hits:
        return None
    fix = _first_fix(newer)
    found = (
        Affected(
            one,
            doubt or one.fit.doubt or one.doubt,
            fix.fit.stated if fix and one.fit.doubt != Doubt.ANCESTOR else None,
        )
        for one, doubt in hits
    )
    best = min(found, key=lambda one: bool(one.doubt))
    return best._replace(spans=_below_fixes(lines, best.said, best.fixed)) if best.fixed else best


def presumed(lines: Sequence[Said]) -> Affected | None:
    """For an upgrade from an affected version, each fix is for its own release line."""
    if _is_safe(lines):
        return None
    before, after = (_first_fix(_nearest(lines, order)) for order in (-1, 1))
    if not (before and after and before.fit.stated and (fixed := after.fit.stated)):
        return None
    order = after.fit.ecosystem or "generic"
    if not holds(order, below_fixes(order, [before.fit.stated, fixed]), sort_key(order, after.fit.own) or ()):
        return None
    return Affected(after, Doubt.OLDER, fixed, _below_fixes(lines, after, fixed))


def spans_from(version: str, found: Affected) -> Iterator[Span]:
    """What a flaw that an upgrade to this version would have says of that version and later ones."""
    yield Span(version, version, "last_affected")
    stated = found.said.fit.stated
    if found.spans:
        yield from (Span(span.start or version, span.end) for span in found.spans)
    elif not stated or found.doubt is Doubt.UNBOUNDED:
        yield Span(version)
    elif not any(outline.series for outline in outlines(stated)):  # An interval does not say where a series ends.
        yield from (Span(low, high, "last_affected" if has_it else "limit") for low, high, has_it in intervals(stated))


def is_edge(statement: Finding) -> bool:
    """Whether the status may change at its version."""
    return bool(statement.edge) or statement.status in CLEARING


def starts(statement: Finding) -> bool:
    return (statement.status, statement.edge) == ("affected", "first")


def implies_older(statement: Finding, affected: Sequence[str]) -> bool:
    """Whether it speaks for the versions before its own, given those that are listed as affected."""
    if statement.edge == "last" or not _ends(statement):
        return _ends(statement)
    # Distributions list only the fixed packages of a product.
    return bool((statement.product and not affected) or (statement.edge and not any(map(is_range, affected))))


def _ends(statement: Finding) -> bool:
    return statement.status == "fixed" or statement.edge == "last"


def _below_fixes(lines: Sequence[Said], said: Said, fixed: str) -> tuple[Span, ...]:
    """Below the nearest fix, and the later release lines that have one."""
    order = said.fit.ecosystem or "generic"
    later = (one.fit.stated or "" for one in lines if one.statement.status == "fixed" and one.fit.order == 1)
    return tuple(below_fixes(order, [fixed, *Ladder(order, later).versions[:FIXES_AHEAD]]))


def _first_fix(edges: list[Said]) -> Said | None:
    return next((one for one in edges if one.statement.status == "fixed"), None)


def _is_safe(lines: Sequence[Said]) -> bool:
    return any(_clears(one) and one.fit.place is True and one.fit.stated for one in lines)


def _clears(said: Said) -> bool:
    return said.statement.status in CLEARING and not said.statement.unreadable


def _nearest(lines: Sequence[Said], order: int) -> list[Said]:
    """The older or the newer versions at which the status may change, the nearest first."""

    def nearer(one: Said, other: Said) -> int:
        return order * (compare(one.fit.ecosystem, _orderable(one.fit), _orderable(other.fit)) or 0)

    edges = (one for one in lines if is_edge(one.statement))
    return sorted((one for one in edges if not one.fit.place and one.fit.order == order), key=cmp_to_key(nearer))


def _orderable(fit: Fit) -> str:
    """One that has no place beside the others would upset their order."""
    stated = fit.stated or ""
    return stated if sort_key(fit.ecosystem, stated) else without_epoch(stated)


def _by_edges(lines: Sequence[Said], older: list[Said], newer: list[Said]) -> tuple[Said, Doubt | None] | None:
    """Versions that are not listed, but lie after a first affected one, or before a last one or a fix."""
    before, after = next(iter(older), None), next(iter(newer), None)
    if before and starts(before.statement):
        return before, None if after and _ends(after.statement) else Doubt.UNBOUNDED
    if not after or (before and _shared_parts(before) >= _shared_parts(after)):
        return None
    affected = [one.fit.stated or "" for one in lines if one.statement.status == "affected"]
    return (after, Doubt.OLDER) if implies_older(after.statement, affected) else None


def _shared_parts(said: Said) -> int:
    """A version belongs to the release line with which it has most in common."""
    stated, own = (_PART.findall(without_epoch(text)) for text in (said.fit.stated or "", said.fit.own))
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(stated, own, strict=False))))
