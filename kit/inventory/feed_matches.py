"""Matches the store's distinct packages against its feeds, each once."""

import re
from collections.abc import Collection, Iterator

from kit.advisories import matching
from kit.advisories.lookups import Lookup, Plan, plan
from kit.advisories.values import Key, Match
from kit.inventory.feeds import LoadedFeeds
from kit.inventory.view import View
from kit.model.record import Component

_PACKAGES_AT_ONCE = 20_000
_WORD = re.compile("[a-z0-9]+")


class FeedMatches:
    def __init__(self, view: View, feeds: LoadedFeeds) -> None:
        self._view, self._feeds = view, feeds
        self._by_lookups: dict[tuple[Lookup, ...], list[Match]] = {}
        """Packages that differ only in a hash or a licence share their matches."""

    def of(self, ids: Collection[int]) -> Iterator[tuple[int, Component, list[Match]]]:
        """Of these packages, those that have any."""
        ordered, osv = sorted(ids), self._feeds.osv
        for start in range(0, len(ordered), _PACKAGES_AT_ONCE):
            packages = self._view.packages(ordered[start : start + _PACKAGES_AT_ONCE])
            plans = {number: plan(package) for number, package in packages.items()}
            osv.load(lookup.key for each in plans.values() for lookup in each.lookups)
            for number, package in packages.items():
                if matches := self._matches(plans[number]):
                    yield number, package, matches

    def _matches(self, planned: Plan) -> list[Match]:
        lookups = tuple(planned.lookups)
        if lookups not in self._by_lookups:
            self._by_lookups[lookups] = matching.matches_of(lookups, self._feeds.osv)
        return self._by_lookups[lookups]

    def candidates(self, advisories: Collection[str], among: Collection[int] | None = None) -> list[int]:
        """The packages that these advisories name, at any version."""
        keys = self._feeds.osv.keys_of(advisories)
        names = {key[:2] for key in keys}
        view = self._view
        packages = (
            view.packages_mentioning_any(set(map(_word, keys))) if among is None else view.packages(among)
        ).items()
        return [n for n, package in packages if any(lookup.key[:2] in names for lookup in plan(package).lookups)]


def _word(key: Key) -> str:
    """One that each package with this key holds, however it spells its name."""
    return "golang" if key[:2] == ("Go", "stdlib") else max(_WORD.findall(key.name), key=len, default="")
