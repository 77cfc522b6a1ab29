"""Orders the versions at which a flaw's status changes, so that a version meets only its neighbours."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from kit.inventory.covers import thing_of
from kit.inventory.csaf_fit import Advised, Candidate, Flaw, likeness, version_of
from kit.inventory.csaf_judging import FIXES_AHEAD, implies_older, is_edge, starts
from kit.model.stated_versions import is_range
from kit.model.version_index import Intervals
from kit.model.versions import has_epoch, sort_key, without_epoch
from kit.model.versions.keys import Key

_EPOCH = re.compile(r"\D*\d+:\D*")
_Order = tuple[str | None, bool]
"""An ecosystem, and whether epochs count."""
_Step = tuple[Key, list[Advised]]
"""The statements about one version."""
_key = itemgetter(0)


class Edges:
    """Of statements whose component has this product key."""

    def __init__(self, key: str, statements: Iterable[Advised]) -> None:
        alike: defaultdict[Hashable, list[Advised]] = defaultdict(list)
        for advised in statements:
            said = advised.statement
            assert said.component
            epoch = _EPOCH.match(_version(advised))
            about = said.product, likeness(said.component, key)
            alike[advised.flaw, about, epoch and epoch[0]].append(advised)
        self._tracks: dict[Flaw, list[_Track]] = {}
        for some in alike.values():
            self._tracks.setdefault(some[0].flaw, []).append(_Track(some))
        self._on_platforms: dict[Flaw, list[Flaw]] = {}
        for flaw in (one for one in self._tracks if one.platform):
            self._on_platforms.setdefault(flaw.general, []).append(flaw)
        self._reach: dict[_Order, dict[_Order, Intervals[Flaw]]] = {}

    def inferring(self, package: Candidate) -> Iterator[Flaw]:
        """Those that may reach its version without listing it, unless a statement between them takes it in."""
        for ecosystem, own in package.versions:
            for order, reach in self._reach_in(ecosystem, has_epoch(own)).items():
                if key := _place(order, own):
                    yield from reach.holding(key, key)

    def on_platforms(self, flaws: set[Flaw]) -> Iterator[Flaw]:
        """Those among them that name no platform, on each that has statements of its own."""
        return (one for flaw in self._on_platforms.keys() & flaws for one in self._on_platforms[flaw])

    def around(self, package: Candidate, flaws: set[Flaw]) -> Iterator[Advised]:
        tracks = (track for flaw in self._tracks.keys() & flaws for track in self._tracks[flaw])
        return (advised for track in tracks for advised in track.around(package))

    def _reach_in(self, ecosystem: str | None, with_epoch: bool) -> dict[_Order, Intervals[Flaw]]:
        if (ecosystem, with_epoch) not in self._reach:
            found: defaultdict[_Order, list[tuple[Key | None, Key | None, Flaw]]] = defaultdict(list)
            for flaw, tracks in self._tracks.items():
                for track in tracks:
                    order = ecosystem, with_epoch and track.has_epoch
                    found[order] += [(low, high, flaw) for low, high in track.reach(order)]
            self._reach[ecosystem, with_epoch] = {order: Intervals(some) for order, some in found.items()}
        return self._reach[ecosystem, with_epoch]


class _Track:
    """One flaw's statements that differ only in version and status, so that a package fits all of them or none."""

    def __init__(self, statements: list[Advised]) -> None:
        self.has_epoch = has_epoch(_version(statements[0]))
        self._edges = [one for one in statements if is_edge(one.statement) and not is_range(_version(one))]
        self._affected = {is_range(_version(one)): one for one in statements if one.statement.status == "affected"}
        """Of those that list other versions, it matters only whether there is any, and any range."""
        self._ordered: dict[_Order, tuple[list[_Step], list[_Step]]] = {}

    def reach(self, order: _Order) -> Iterator[tuple[Key | None, Key | None]]:
        """From an edge that may imply affected versions to the next one on that side."""
        steps, _ = self._steps(order)
        keys, affected = [None, *map(_key, steps), None], list(map(_version, self._affected.values()))
        for at, (key, some) in enumerate(steps):
            if any(starts(one.statement) for one in some):
                yield key, keys[at + 2]
            if any(implies_older(one.statement, affected) for one in some):
                yield keys[at], key

    def around(self, package: Candidate) -> Iterator[Advised]:
        """The nearest edges and fixes on both sides of its version."""
        yield from self._affected.values()
        for ecosystem, own in package.versions if self._edges else ():
            order = ecosystem, self.has_epoch and has_epoch(own)
            if key := _place(order, own):
                for steps, ahead in zip(self._steps(order), (1, FIXES_AHEAD), strict=True):
                    older = range(bisect_left(steps, key, key=_key) - 1, -1, -1)
                    newer = range(bisect_right(steps, key, key=_key), len(steps))
                    yield from _nearest(package, map(steps.__getitem__, older), 1)
                    yield from _nearest(package, map(steps.__getitem__, newer), ahead)

    def _steps(self, order: _Order) -> tuple[list[_Step], list[_Step]]:
        """Of all edges, and of the fixes."""
        if order not in self._ordered:
            placed = sorted(((key, one) for one in self._edges if (key := _place(order, _version(one)))), key=_key)
            fixes = [(key, one) for key, one in placed if one.statement.status == "fixed"]
            self._ordered[order] = _grouped(placed), _grouped(fixes)
        return self._ordered[order]


def _nearest(package: Candidate, steps: Iterable[_Step], count: int) -> Iterator[Advised]:
    """A version that may mean the package's own, as a series does, is no neighbour."""
    for _, some in steps:
        yield from some
        fits = (package.fit(one.statement.component) for one in some if one.statement.component)
        if not (count := count - any(not (fit and fit.place) for fit in fits)):
            return


def _grouped(placed: list[tuple[Key, Advised]]) -> list[_Step]:
    return [(key, [advised for _, advised in some]) for key, some in groupby(placed, _key)]


def _place(order: _Order, version: str) -> Key | None:
    """As `Fit.order` compares it."""
    ecosystem, with_epoch = order
    return sort_key(ecosystem, version if with_epoch else without_epoch(version))


def _version(advised: Advised) -> str:
    component = advised.statement.component
    return (component and version_of(thing_of(component))) or ""
