"""What one CSAF advisory's statements about one vulnerability make of one package."""

import re
from collections.abc import Iterator, Sequence
from functools import cmp_to_key
from itertools import takewhile
from typing import NamedTuple

from kit.advisories.spans import below_fixes
from kit.advisories.values import Doubt, Span
from kit.inventory.csaf_fit import Fit
from kit.model.record import CLEARING, Finding
from kit.model.stated_versions import intervals, is_range
from kit.model.versions import compare, without_epoch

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
    is_safe = any(_clears(one) and one.fit.place is True and one.fit.stated for one in lines)
    affected = (one for one in lines if one.statement.status == "affected")
    hits = [(one, None if one.fit.place is True else one.fit.place) for one in affected if one.fit.place]
    older, newer = _nearest(lines, -1), _nearest(lines, 1)
    if is_safe:
        hits = [(one, doubt) for one, doubt in hits if not doubt]
    elif inferred := _by_edges(lines, older, newer):
        hits.append(inferred)
    if not hits:
        return None
    fix = next((one for one in newer if one.statement.status == "fixed"), None)
    found = (
        Affected(
            one,
            doubt or one.fit.doubt or one.doubt,
            fix.fit.stated if fix and one.fit.doubt != Doubt.ANCESTOR else None,
        )
        for one, doubt in hits
    )
    best = min(found, key=lambda one: bool(one.doubt))
    order = best.said.fit.ecosystem or "generic"
    return best._replace(spans=tuple(_affected_spans(lines, order, best.fixed))) if best.fixed else best


def _affected_spans(lines: Sequence[Said], order: str, fixed: str) -> Iterator[Span]:
    """Below the nearest fix, and the later release lines that the advisory calls affected or has a fix for."""
    later = (one.fit.stated or "" for one in lines if one.statement.status == "fixed" and one.fit.order == 1)
    yield from below_fixes(order, [fixed, *later])
    for stated in {one.fit.stated or "" for one in lines if one.statement.status == "affected"}:
        for low, high, has_high in intervals(stated):
            if low and (compare(order, low, fixed) or 0) > 0:
                yield Span(low, high, "last_affected" if has_high else "limit")


def _clears(said: Said) -> bool:
    return said.statement.status in CLEARING and not said.statement.unreadable


def _nearest(lines: Sequence[Said], order: int) -> list[Said]:
    """The older or the newer versions at which the status may change, the nearest first."""

    def nearer(one: Said, other: Said) -> int:
        return order * (compare(one.fit.ecosystem, one.fit.stated or "", other.fit.stated or "") or 0)

    edges = (one for one in lines if one.statement.edge or one.statement.status in CLEARING)
    return sorted((one for one in edges if not one.fit.place and one.fit.order == order), key=cmp_to_key(nearer))


def _by_edges(lines: Sequence[Said], older: list[Said], newer: list[Said]) -> tuple[Said, Doubt | None] | None:
    """Versions that are not listed, but lie after a first affected one, or before a last one or a fix."""
    before, after = next(iter(older), None), next(iter(newer), None)
    ends = after and (after.statement.status == "fixed" or after.statement.edge == "last")
    if before and (before.statement.status, before.statement.edge) == ("affected", "first"):
        return before, None if ends else Doubt.UNBOUNDED
    if not (after and ends) or (before and _shared_parts(before) >= _shared_parts(after)):
        return None
    affected = [one.fit.stated or "" for one in lines if one.statement.status == "affected"]
    # Distributions list only the fixed packages of a product.
    is_only_word = after.statement.product and not affected
    is_edge = after.statement.edge == "last" or (after.statement.edge and not any(map(is_range, affected)))
    return (after, Doubt.OLDER) if is_edge or is_only_word else None


def _shared_parts(said: Said) -> int:
    """A version belongs to the release line with which it has most in common."""
    stated, own = (_PART.findall(without_epoch(text)) for text in (said.fit.stated or "", said.fit.own))
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(stated, own, strict=False))))
