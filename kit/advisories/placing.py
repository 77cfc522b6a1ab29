"""Whether one entry holds a package's version."""

import re

from msgspec import Struct

from kit.advisories.lookups import Lookup
from kit.advisories.spans import holds, is_build_of, overlaps
from kit.advisories.values import Doubt, Entry, Span, is_malicious
from kit.model.versions import as_precise_as, has_epoch, plain, sort_key, without_epoch

_LAST = "9" * 12
_NO_REVISION = re.compile(r"[^-]+")
_COMPLETIONS = {
    "deb": (_NO_REVISION, f"-{_LAST}"),
    "rpm": (_NO_REVISION, f"-{_LAST}"),
    "apk": (_NO_REVISION, f"-r{_LAST}"),
    "golang": (re.compile(r"\d+\.\d+"), f".{_LAST}"),
    "githubactions": (re.compile(r"\d+(\.\d+)?"), f".{_LAST}"),
}
"""Versions that stand for several, and the ending that gives the last of these."""


class Hit(Struct, frozen=True, gc=False):
    evidence: str
    fixed: str | None = None
    doubt: Doubt | None = None


class Placer:
    """Places one version, with what can be worked out once."""

    def __init__(self, lookup: Lookup) -> None:
        self._order, self._version = order, version = lookup.order, lookup.version
        self._low = self._high = sort_key(order, version)
        if order in _COMPLETIONS and _COMPLETIONS[order][0].fullmatch(version):
            self._high = sort_key(order, version + _COMPLETIONS[order][1])
        self._lacks_epoch = order in ("rpm", "deb") and not has_epoch(version)
        self._is_system = order in ("rpm", "deb", "apk")
        # 2.1+cpu is affected where 2.1 is. A distribution's entries state their revisions.
        self._bare = self._low if self._is_system else sort_key(order, as_precise_as(order, version, "0"))

    def hit(self, entry: Entry) -> Hit | None:
        doubtful = None
        for span in entry.spans:
            if (hit := self._in_span(span, entry)) and not hit.doubt:
                return hit
            doubtful = doubtful or hit
        if entry.versions and any(map(self._is, entry.versions)):
            return Hit(self._version)
        if doubtful:
            return doubtful
        if not (entry.spans or entry.versions):
            return Hit("*", None, Doubt.RANGE)
        return Hit(entry.versions[0], None, Doubt.VERSION) if self._low is None and entry.versions else None

    def anywhere(self, entry: Entry) -> Hit:
        """For a version that may stand for any."""
        return self.hit(entry) or Hit(str(entry.spans[0]) if entry.spans else entry.versions[0])

    def _is(self, listed: str) -> bool:
        key = sort_key(self._order, listed)
        return plain(listed) == self._version if key is None else key in (self._low, self._bare)

    def _in_span(self, span: Span, entry: Entry) -> Hit | None:
        if span.start or span.end:
            inside = self._inside(span)
        else:
            inside = Doubt.NAME_ONLY if is_malicious(entry.advisory) else True
        if not inside:
            return None
        if inside is True and not span.end and entry.last_known and self._inside(entry.last_known) is not True:
            inside = Doubt.BEYOND_KNOWN if self._low else Doubt.VERSION
        fixed = None if inside in (Doubt.VERSION, Doubt.RANGE) else span.fixed
        return Hit(str(span), fixed, None if inside is True else inside)

    def _inside(self, span: Span) -> bool | Doubt:
        if not (self._lacks_epoch and (_has_real_epoch(span.start) or _has_real_epoch(span.end))):
            return self._compared(span)
        start, end = (bound and without_epoch(bound) for bound in (span.start, span.end))
        without = self._compared(Span(start, end, span.ending))
        if self._order == "rpm":  # Many SBOMs leave an rpm's epoch out, but hardly any a deb's.
            return Doubt.EPOCH if without is True else without
        stated = self._compared(span)
        return stated if stated == without else Doubt.EPOCH

    def _compared(self, span: Span) -> bool | Doubt:
        order, low, high = self._order, self._low, self._high
        if low is None or high is None:
            return Doubt.VERSION
        inside = overlaps(order, span, low, high)
        if inside is None:
            return Doubt.RANGE
        if not inside:
            return span.ending == "last_affected" and is_build_of(order, self._version, span.end or "")
        return low == high or (holds(order, [span], low) and holds(order, [span], high)) or Doubt.IMPRECISE


def _has_real_epoch(bound: str | None) -> bool:
    return bool(bound and has_epoch(bound) and not bound.startswith("0:"))
