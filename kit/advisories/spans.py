"""Turns OSV's events into spans, and says whether a span holds a version."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal

from kit.advisories.values import Span
from kit.model.versions import sort_key
from kit.model.versions.keys import Key as VersionKey

Event = tuple[Literal["introduced", "fixed", "last_affected", "limit"], str]
_BEFORE_ALL = "0"


def spans_of(order: str, events: Sequence[Event]) -> Iterator[Span]:
    """Events that cannot be sorted are taken in the order given."""

    def position(event: Event) -> VersionKey | None:
        return () if event[1] == _BEFORE_ALL else sort_key(order, event[1])

    events = [event for event in events if event != ("limit", "*")]
    if events and all(kind != "introduced" for kind, _ in events):
        events.insert(0, ("introduced", _BEFORE_ALL))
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
