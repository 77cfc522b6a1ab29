"""Version ranges, in the notations of npm, pip, Cargo, RubyGems, Maven and `vers:`."""

import re
from collections.abc import Iterator
from functools import cmp_to_key, lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.versions import as_precise_as, compare, has_epoch, is_version, plain, with_epoch, without_epoch

Placement = Literal["inside", "outside", "outside_by_epoch", "unknown"]
_ORDERS = {"<": (-1,), "<=": (-1, 0), "=": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}
_SPELLINGS = {"": "=", "==": "=", "===": "=", "<<": "<", ">>": ">", "=<": "<=", "=>": ">=", "≤": "<=", "≥": ">="}
_CONSTRAINT = re.compile(r"([<>=!~^≤≥]*+)\s*+([^\s,<>=&|≤≥]++)(?:[\s,&]|(?i:and)\b)*+")
_SPAN = re.compile(r"([^\s<>=]+?)(?:\s+(?:-|to)\s+|\s*\.\.\s*)([^\s<>=]+)")
_INTERVAL = re.compile(r"([\[(])\s*+([^\s,\[\]()]*+)\s*+(?:(,)\s*+([^\s,\[\]()]*+)\s*+)?([\])])[\s,]*+")
_SERIES = re.compile(r"(\d+(?:\.\d+)*)(?:\.[*xX])+")
_NUMBERS = re.compile(r"\d+(?:\.\d+)*")


class _Bound(NamedTuple):
    operator: str
    """One of `_ORDERS`, or `in` or `not in` for a series such as 2.14."""
    version: str

    def admits(self, ecosystem: str | None, version: str) -> bool | None:
        version = as_precise_as(ecosystem, version, self.version)
        if self.operator.endswith("in"):
            numbers = _NUMBERS.match(version)
            if not (numbers and is_version(version)):
                return None
            series = _numbers(self.version)
            start = (_numbers(numbers[0]) + [0] * len(series))[: len(series)]
            return (start == series) == (self.operator == "in")
        order = compare(ecosystem, version, self.version)
        return None if order is None else order in _ORDERS[self.operator]


class Outline(NamedTuple):
    """Lies around a part of a range: a series, or else two bounds that are both taken in."""

    low: str | None
    high: str | None
    series: str | None = None
    ecosystem: str | None = None
    """For packages without a purl."""


class Range:
    def __init__(self, text: str) -> None:
        self._text = text = text.strip()
        self._ecosystem = None
        """For packages without a purl."""
        if len(text) > 2000:
            raise self._malformed()
        if text.lower().startswith("vers:"):
            scheme, _, constraints = text[5:].partition("/")
            self._ecosystem = scheme.lower()
            self._alternatives = list(self._vers(constraints))
        elif text.startswith(("[", "(")):
            self._alternatives = [self._interval(*found.groups()) for found in self._all_of(_INTERVAL, text)]
        else:
            parts = re.split(r"\|\|?|\s(?i:or)\s", text)
            self._alternatives = [bounds for part in parts for bounds in self._choices(self._bounds(part.strip()))]
        self._has_epoch = any(has_epoch(bound.version) for bounds in self._alternatives for bound in bounds)
        self.place = lru_cache(maxsize=4096)(self._place)

    def _place(self, ecosystem: str | None, version: str | None, epoch: str | None = None) -> Placement:
        """`epoch` is a purl's qualifier, for a version that is stated without it."""
        ecosystem, version = ecosystem or self._ecosystem, plain(version or "")
        version = with_epoch(version, epoch)
        admitted = _admits(self._alternatives, ecosystem, version)
        if self._has_epoch and admitted != _admits(self._without_epochs(), ecosystem, version):
            if ecosystem == "rpm" and not has_epoch(version):  # Many SBOMs leave an rpm's epoch out.
                return "unknown"
            if admitted is False:
                return "outside_by_epoch"
        return "unknown" if admitted is None else "inside" if admitted else "outside"

    def intervals(self) -> Iterator[tuple[str | None, str | None, bool]]:
        """Around all that it admits: each one's first and last version, or None, and whether it takes the last in."""
        for bounds in self._alternatives:
            high = _first(bounds, "<", "<=", "=")
            yield _first(bounds, ">", ">=", "=", "in"), high, bool(high and high == _first(bounds, "<=", "="))

    def outlines(self) -> Iterator[Outline]:
        """A version that lies in none of them is outside."""
        for bounds in self._alternatives + (self._without_epochs() if self._has_epoch else []):
            low, high = _first(bounds, ">", ">=", "="), _first(bounds, "<", "<=", "=")
            yield Outline(low, high, _first(bounds, "in"), self._ecosystem)

    def _without_epochs(self) -> list[list[_Bound]]:
        return [[_Bound(operator, without_epoch(version)) for operator, version in each] for each in self._alternatives]

    def _all_of(self, pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
        found = list(pattern.finditer(text))
        if not found or sum(len(match[0]) for match in found) < len(text):
            raise self._malformed()
        return found

    def _bounds(self, text: str) -> list[_Bound]:
        if span := _SPAN.fullmatch(text):
            return [*self._expanded(">=", span[1]), *self._expanded("<=", span[2])]
        return [bound for found in self._all_of(_CONSTRAINT, text) for bound in self._expanded(*found.groups())]

    def _choices(self, bounds: list[_Bound]) -> list[list[_Bound]]:
        """No version is two versions, so a list of them means any. A version beside a limit could mean either."""
        if bounds and all(bound.operator in ("=", "in") for bound in bounds):
            return [[bound] for bound in bounds]
        if any(bound.operator == "=" for bound in bounds):
            raise self._malformed()
        return [bounds]

    def _expanded(self, operator: str, version: str) -> list[_Bound]:
        operator, version = _SPELLINGS.get(operator, operator), plain(version)
        if operator == "=" and version in ("*", "x"):
            return []
        if series := _SERIES.fullmatch(version):
            version = series[1]
            if operator in ("=", "!="):
                return [_Bound("in" if operator == "=" else "not in", version)]
            if operator in ("<=", ">"):
                *start, last = _numbers(version)
                return [_Bound("<" if operator == "<=" else ">=", ".".join(map(str, [*start, last + 1])))]
        is_tag = operator == "=" and version == self._text.lstrip("= ")  # Such as `latest`, which has no order.
        if is_tag or (operator in _ORDERS and (is_version(version) or version.isdecimal())):
            return [_Bound(operator, version)]
        if not (operator in ("^", "~", "~>", "~=") and is_version(version) and (found := _NUMBERS.match(version))):
            raise self._malformed()
        numbers = found[0].split(".")
        first_not_zero = next((count for count, number in enumerate(numbers, 1) if int(number)), len(numbers))
        fixed = {"^": first_not_zero, "~": 2}.get(operator, max(1, len(numbers) - 1))
        return [_Bound(">=", version), _Bound("in", ".".join(numbers[:fixed]))]

    def _interval(self, opening: str, low: str, comma: str | None, high: str | None, closing: str) -> list[_Bound]:
        if not comma:
            return self._bounds(low)
        ends = (">=" if opening == "[" else ">", low), ("<=" if closing == "]" else "<", high)
        return [bound for operator, version in ends if version for bound in self._expanded(operator, version)]

    def _vers(self, text: str) -> Iterator[list[_Bound]]:
        """In `vers:`, a lower bound and the next upper bound form an interval."""
        bounds = [bound for part in text.split("|") for bound in self._bounds(unquote(part).strip())]
        excluded = [bound for bound in bounds if bound.operator in ("!=", "not in")]
        yield from ([bound, *excluded] for bound in bounds if bound.operator in ("=", "in"))
        interval: list[_Bound] = []
        for bound in sorted((b for b in bounds if b.operator[0] in "<>"), key=cmp_to_key(self._order)):
            interval.append(bound)
            if bound.operator[0] == "<":
                yield interval + excluded
                interval = []
        if interval or len(excluded) == len(bounds):
            yield interval + excluded

    def _order(self, first: _Bound, second: _Bound) -> int:
        return compare(self._ecosystem, first.version, second.version) or 0

    def _malformed(self) -> KitError:
        remedy = 'Write it like "< 2.17", ">= 2.0, < 2.17", "2.14.*" or "2.14.1 || 2.15.0", in double quotes.'
        return KitError(Code.USAGE_INVALID, "This is no version range.", remedy=remedy, range=self._text[:200])


def _admits(alternatives: list[list[_Bound]], ecosystem: str | None, version: str) -> bool | None:
    outcomes = [{bound.admits(ecosystem, version) for bound in bounds} for bounds in alternatives]
    possible = [outcome for outcome in outcomes if False not in outcome]
    return any(None not in outcome for outcome in possible) or (None if possible else False)


def _first(bounds: list[_Bound], *operators: str) -> str | None:
    return next((bound.version for bound in bounds if bound.operator in operators), None)


def _numbers(dotted: str) -> list[int]:
    return [int(number) for number in dotted.split(".")]
