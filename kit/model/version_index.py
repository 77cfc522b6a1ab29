"""Finds, among many stated versions and ranges, the few that may take in a version."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import inf
from typing import Generic, TypeVar

from kit.model.ranges import Outline
from kit.model.stated_versions import outlines
from kit.model.versions import as_precise_as, has_epoch, is_version, plain, precision_of, sort_key, without_epoch
from kit.model.versions.keys import Key, split_release, without_last_zeros

T = TypeVar("T")
_LOWEST: Key = ()
_HIGHEST: Key = (inf,)


class VersionIndex(Generic[T]):
    """`near` leaves out only what cannot take the version in. Whether the others do is for `takes_in` to say."""

    def __init__(self) -> None:
        self._always: list[T] = []
        self._outlines: list[tuple[Outline, T]] = []
        self._by_ecosystem: dict[str | None, list[_Series[T] | _Bounded[T]]] = {}

    def add(self, item: T, stated: str | None, ecosystem: str | None = None) -> None:
        """`ecosystem` is for versions that have none. What is absent or unreadable is near every version."""
        if stated and (found := outlines(stated)):
            self._outlines += ((one._replace(ecosystem=ecosystem or one.ecosystem), item) for one in found)
            self._by_ecosystem.clear()
        else:
            self._always.append(item)

    def near(self, ecosystem: str | None, version: str) -> Iterator[T]:
        """An item may come more than once."""
        if ecosystem not in self._by_ecosystem:
            self._by_ecosystem[ecosystem] = list(self._arranged(ecosystem))
        yield from self._always
        for alike in self._by_ecosystem[ecosystem]:
            yield from alike.around(plain(version))

    def _arranged(self, ecosystem: str | None) -> Iterator["_Series[T] | _Bounded[T]"]:
        """A version is cut to the precision of each bound, so only bounds of one precision can be searched together."""
        alike: defaultdict[tuple[str | None, object], list[tuple[Outline, T]]] = defaultdict(list)
        for outline, item in self._outlines:
            order = ecosystem or outline.ecosystem
            precisions = tuple(bound and precision_of(order, bound) for bound in (outline.low, outline.high))
            alike[order, None if outline.series else precisions].append((outline, item))
        return (_Bounded(order, some) if bounds else _Series(order, some) for (order, bounds), some in alike.items())


class _Series(Generic[T]):
    def __init__(self, ecosystem: str | None, outlined: list[tuple[Outline, T]]) -> None:
        self._ecosystem, self._by_numbers = ecosystem, defaultdict[tuple[int, ...], list[T]](list)
        for outline, item in outlined:
            self._by_numbers[split_release(outline.series or "")[0]].append(item)

    def around(self, version: str) -> Iterator[T]:
        starts: Iterable[tuple[int, ...]] = self._by_numbers
        if is_version(bare := as_precise_as(self._ecosystem, version, "0")):
            numbers, _ = split_release(bare)
            starts = {without_last_zeros(numbers[:count]) for count in range(len(numbers) + 1)}
        return (item for start in starts for item in self._by_numbers.get(start, ()))


class _Bounded(Generic[T]):
    def __init__(self, ecosystem: str | None, outlined: list[tuple[Outline, T]]) -> None:
        self._ecosystem, self._sample = ecosystem, outlined[0][0]
        self._intervals = Intervals((self._key(one.low), self._key(one.high), item) for one, item in outlined)

    def around(self, version: str) -> Iterator[T]:
        starts_by = max(key or _HIGHEST for key in self._keys_against(version, self._sample.low))
        ends_from = min(key or _LOWEST for key in self._keys_against(version, self._sample.high))
        return self._intervals.holding(starts_by, ends_from)

    def _keys_against(self, version: str, bound: str | None) -> list[Key | None]:
        """As it is, and as precise as the bound."""
        if not bound:
            return [None]
        whole = version if has_epoch(bound) else without_epoch(version)
        return [self._key(whole), self._key(as_precise_as(self._ecosystem, version, bound))]

    def _key(self, version: str | None) -> Key | None:
        return sort_key(self._ecosystem, version) if version else None


class Intervals(Generic[T]):
    """Sorted by their start and read as a binary tree, in which each knows the highest end at or below it."""

    def __init__(self, intervals: Iterable[tuple[Key | None, Key | None, T]]) -> None:
        """Both ends are taken in, and None is an open one."""
        ends = ((low or _LOWEST, high or _HIGHEST, item) for low, high, item in intervals)
        self._all = sorted(ends, key=lambda interval: interval[0])
        self._reach = [_LOWEST] * len(self._all)
        self._measure(0, len(self._all))

    def holding(self, starts_by: Key, ends_from: Key) -> Iterator[T]:
        waiting = [(0, len(self._all))]
        while waiting:
            start, stop = waiting.pop()
            if start < stop and self._reach[middle := (start + stop) // 2] >= ends_from:
                waiting.append((start, middle))
                low, high, item = self._all[middle]
                if low <= starts_by:
                    waiting.append((middle + 1, stop))
                    if high >= ends_from:
                        yield item

    def _measure(self, start: int, stop: int) -> Key:
        if start == stop:
            return _LOWEST
        middle = (start + stop) // 2
        self._reach[middle] = max(self._all[middle][1], self._measure(start, middle), self._measure(middle + 1, stop))
        return self._reach[middle]
