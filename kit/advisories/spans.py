"""Turns OSV's events into spans, and says whether a span holds a version."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Literal

from kit.advisories.values import Span
from kit.model.versions import as_precise_as, plain, sort_key
from kit.model.versions.keys import Key as VersionKey

Event = tuple[Literal["introduced", "fixed", "last_affected", "limit"], str]
_BEFORE_ALL = "0"
_NUMBERS = re.compile(r"[0-9]+(?:\.[0-9]+)*")


def spans_of(order: str, events: Sequence[Event]) -> Iterator[Span]:
    """Events that cannot be sorted are taken in the order given."""

    def position(event: Event) -> VersionKey | None:
        return () if event[1] == _BEFORE_ALL else sort_key(order, event[1])

    limits = [event for event in events if event[0] == "limit"]
    events = [event for event in events if event[0] != "limit"]
    if limits and ("limit", "*") not in limits:  # A version below any one of them counts.
        events.append(max(limits, key=lambda event: (position(event) is None, position(event) or ())))
    if events and events[0][0] != "introduced":
        first = next((at for at, (kind, _) in enumerate(events) if kind == "introduced"), None)
        events.insert(0, ("introduced", _BEFORE_ALL) if first is None else events.pop(first))
    steps: Iterable[Iterable[Event]] = ([event] for event in events)
    if None not in map(position, events):
        steps = (tied for _, tied in groupby(sorted(events, key=lambda event: position(event) or ()), position))
    start: str | None = None
    for step in steps:
        # At one version, an open span ends before the next starts, and a new one starts before it ends.
        is_open = start is not None
        for kind, version in sorted(step, key=lambda event: (event[0] == "introduced") == is_open):
            if kind == "introduced":
                start = start or version
            elif start:
                if kind == "last_affected" or version != start:
                    yield Span(None if start == _BEFORE_ALL else start, version, kind)
                start = None
    if start:
        yield Span(None if start == _BEFORE_ALL else start)


def overlaps(order: str, span: Span, low: VersionKey, high: VersionKey) -> bool | None:
    """Whether the span holds a version from `low` to `high`. None if that hangs on a bound that is no version."""
    start = sort_key(order, span.start) if span.start else ()
    if start is not None and high < start:
        return False
    if span.end:
        if (end := sort_key(order, span.end)) is None:
            return None
        if low > end or (low == end and span.ending != "last_affected"):
            return False
    return None if start is None else True


def holds(order: str, spans: Iterable[Span], version: VersionKey) -> bool:
    return any(overlaps(order, span, version, version) for span in spans)


def is_ordered(order: str, span: Span) -> bool:
    return all(sort_key(order, bound) for bound in (span.start, span.end) if bound)


def is_build_of(order: str, version: str, last: str) -> bool:
    """Whether it is `last`, or a revision or local build of it."""
    return sort_key(order, as_precise_as(order, version, last)) == sort_key(order, last)


def points(order: str, versions: Iterable[str]) -> Iterator[Span]:
    """A span for each listed version that has a place in the order."""
    return (Span(version, version, "last_affected") for version in versions if sort_key(order, version))


class Ladder:
    """Versions in order, so that many are held against many spans without trying each pair."""

    def __init__(self, order: str, versions: Iterable[str]) -> None:
        rungs = sorted((key, version) for version in set(versions) if (key := sort_key(order, version)))
        self._order, self._keys = order, [key for key, _ in rungs]
        self.versions = [version for _, version in rungs]

    def outside(self, spans: Iterable[Span]) -> Iterator[range]:
        """The runs of `versions` that no span may hold. A bound that is no version ends nothing."""
        reached = 0
        for start, stop in sorted(map(self._run, spans)):
            if reached < start < stop:
                yield range(reached, start)
            reached = max(reached, stop) if start < stop else reached
        if reached < len(self._keys):
            yield range(reached, len(self._keys))

    def _run(self, span: Span) -> tuple[int, int]:
        order, keys = self._order, self._keys
        start = bisect_left(keys, sort_key(order, span.start or "") or ())
        if not (span.end and (end := sort_key(order, span.end))):
            return start, len(keys)
        if span.ending != "last_affected":
            return start, bisect_left(keys, end)
        last, stop = span.end, bisect_right(keys, end)
        if stop < len(keys) and is_build_of(order, self.versions[stop], last):
            stop = bisect_left(self.versions, True, stop, key=lambda version: not is_build_of(order, version, last))
        return start, stop


def first_fix(order: str, fixes: Sequence[str], spans: Collection[Span]) -> str | None:
    """The highest of `fixes`. Where another span still holds that, the next fix that none holds, if there is one."""
    highest = max(fixes, key=lambda fix: sort_key(order, fix) or (), default=None)
    if not (highest and len(spans) > 1 and (key := sort_key(order, highest))):
        return highest
    if not holds(order, spans, key):
        return highest
    ladder = Ladder(order, (span.fixed for span in spans if span.fixed))
    return next((ladder.versions[run.start] for run in ladder.outside([Span(None, highest), *spans])), highest)


def below_fixes(order: str, fixes: Iterable[str]) -> Iterator[Span]:
    """Where only fixes are given, each is for its own release line: 1.6 and 2.5 leave 2.0 affected."""
    ordered = Ladder(order, fixes).versions
    yield from (Span(None, first) for first in ordered[:1])
    yield from (Span(_next_line(earlier, later), later) for earlier, later in pairwise(ordered))


def _next_line(earlier: str, later: str) -> str:
    """The first version after `earlier` that has no more in common with it than with `later`."""
    own, other = (found[0].split(".") if (found := _NUMBERS.match(plain(one))) else [] for one in (earlier, later))
    at = next((at for at, pair in enumerate(zip(own, other, strict=False)) if pair[0] != pair[1]), None)
    return later if at is None else ".".join([*own[:at], str(int(own[at]) + 1)])
