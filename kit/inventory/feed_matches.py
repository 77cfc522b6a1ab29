"""Matches the store's distinct packages against its feeds, each once."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from msgspec.structs import replace

from kit.advisories import firmware, matching
from kit.advisories.ecosystems import is_covered
from kit.advisories.lookups import Lookup, Plan, plan, stem, with_namesakes
from kit.advisories.values import Doubt, Key, Match
from kit.inventory.feeds import LoadedFeeds
from kit.inventory.view import View
from kit.model.distributions import SYSTEM_PURLS
from kit.model.record import Component

_PACKAGES_AT_ONCE = 20_000
_GROUPED = ("Maven", "npm", "Packagist")
"""Their packages may lack the group that an advisory names."""
_WORD = re.compile("[a-z0-9]+")


class FeedMatches:
    def __init__(self, view: View, feeds: LoadedFeeds) -> None:
        self._view, self._feeds = view, feeds
        self._by_lookups: dict[tuple[Lookup, ...], list[Match]] = {}
        """Packages that differ only in a hash or a licence share their matches."""
        self._by_placing: dict[tuple[matching.Placed, ...], list[Match]] = {}
        self._by_stem: dict[str | int, tuple[list[str], bool]] = {}
        """The names that advisories have for such packages, and whether their CPEs count."""
        self._has_cpe_feed = bool(feeds.of_kind("nvd", "cve"))
        self._last_keys: tuple[Component | None, tuple[list[Key], list[Key]]] = None, ([], [])

    def of(self, ids: Collection[int]) -> Iterator[tuple[int, Component, list[Match]]]:
        """Of these packages, those that have any."""
        laid = self._feeds.groundwork.last_package
        ordered = sorted(number for number in ids if number > laid or number in self._named)
        for start in range(0, len(ordered), _PACKAGES_AT_ONCE):
            packages = self._view.packages(ordered[start : start + _PACKAGES_AT_ONCE])
            named = self.names_of({number: package for number, package in packages.items() if number > laid})
            plans = {n: self._plan(package) for n, package in packages.items() if n <= laid or n in named}
            by_cpe = {n: keys for n, each in plans.items() if (keys := self._cpe_keys(packages[n], each))}
            self._feeds.osv.load(lookup.key for each in plans.values() for lookup in each.lookups)
            self._feeds.cpe.load(key for keys in by_cpe.values() for key in keys)
            for number, planned in plans.items():
                package, matches = packages[number], self._by_purl(planned)
                if matches := self._with_cpe(package, matches) if number in by_cpe else matches:
                    yield number, package, matches

    def by_version(self, package: Component, order: str) -> Callable[[str], list[Match]]:
        """Gives those that it would have after an upgrade to a version."""
        planned = self._plan(package)
        own = [one for one in planned.lookups if one.order == order and one.doubt is not Doubt.ANCESTOR]

        def at(version: str) -> list[Match]:
            matches = self._by_purl(Plan([one._replace(version=version) for one in own]))
            return self._with_cpe(package, matches, version) if self._cpe_keys(package, planned) else matches

        return at

    def keys_of(self, advisories: Collection[str]) -> set[tuple[str, Key]]:
        """Each of them with each package or product that it names."""
        return self._feeds.osv.keys_of(advisories) | self._feeds.cpe.keys_of(advisories)

    def candidates(self, keys: Collection[Key], among: Collection[int] | None = None) -> list[int]:
        """The packages with these keys, at any version."""
        view, names, laid = self._view, set(map(_name, keys)), self._feeds.groundwork
        found = {number for name in names for number in laid.named.get(name, ())}
        if among is None:
            later = view.packages_mentioning_any(set(map(_word, keys)), after=laid.last_package)
        else:
            found.intersection_update(among)
            later = view.packages([number for number in among if number > laid.last_package])
        return [*found, *(number for number, own in self.names_of(later).items() if not names.isdisjoint(own))]

    def names_of(self, packages: dict[int, Component]) -> dict[int, list[str]]:
        """The names that advisories have for them, at any version. Most have none, and are left out."""
        osv, cpe, known = self._feeds.osv, self._feeds.cpe, self._by_stem
        # Asking once for all versions of a name spares most packages their plan.
        stems = {number: stem(package) or number for number, package in packages.items()}
        samples = {text: packages[number] for number, text in stems.items() if text not in known}
        plans = {text: self._plan(package) for text, package in samples.items()}
        osv.load_names(lookup.key for planned in plans.values() for lookup in planned.lookups)
        for text, planned in plans.items():
            names = {_name(lookup.key) for lookup in planned.lookups if osv.names_package(lookup.key)}
            known[text] = sorted(names), self._goes_by_cpe(planned)
        found, by_cpe = {}, {}
        for number, text in stems.items():
            found[number], goes_by_cpe = known.pop(text) if text == number else known[text]
            if goes_by_cpe and packages[number].cpes:
                by_cpe[number] = firmware.keys(packages[number])
        cpe.load_names(key for keys in by_cpe.values() for key in keys)
        for number, keys in by_cpe.items():
            found[number] = found[number] + [_name(key) for key in keys if cpe.names_package(key)]
        return {number: names for number, names in found.items() if names}

    def since(self, package: Component, advisories: Collection[str]) -> int:
        """The entry of the history at which what they say of it was last new."""
        if self._last_keys[0] is not package:
            self._last_keys = package, self._keys(package)
        by_purl, by_cpe = self._last_keys[1]
        return max(self._feeds.osv.since(by_purl, advisories), self._feeds.cpe.since(by_cpe, advisories))

    @cached_property
    def _named(self) -> set[int]:
        return set[int]().union(*self._feeds.groundwork.named.values())

    def _plan(self, package: Component) -> Plan:
        return with_namesakes(plan(package), self._feeds.osv)

    def _keys(self, package: Component) -> tuple[list[Key], list[Key]]:
        planned = self._plan(package)
        return [lookup.key for lookup in planned.lookups], self._cpe_keys(package, planned)

    def _cpe_keys(self, package: Component, planned: Plan) -> list[Key]:
        return firmware.keys(package) if package.cpes and self._goes_by_cpe(planned) else []

    def _goes_by_cpe(self, planned: Plan) -> bool:
        """Only where no feed covers its purl: tools guess CPEs, and NVD knows no distribution's fixes."""
        return self._has_cpe_feed and not (planned.needs and is_covered(planned.needs, self._feeds.covered))

    def _by_purl(self, planned: Plan) -> list[Match]:
        lookups = tuple(planned.lookups)
        if lookups not in self._by_lookups:
            if len(self._by_lookups) >= self._view.remembered_matched:  # A site may have a million.
                self._by_lookups.clear()
                self._by_placing.clear()
            self._by_lookups[lookups] = matching.matches_of(lookups, self._feeds.osv, self._by_placing)
        return self._by_lookups[lookups]

    def _with_cpe(self, package: Component, by_purl: list[Match], version: str | None = None) -> list[Match]:
        known = {name for match in by_purl for name in (match.id, *match.aliases)}
        by_cpe = firmware.match(package, self._feeds.cpe, version).matches
        further = [match for match in by_cpe if match.id not in known]
        if package.packaged_as or (package.purl or "").startswith(SYSTEM_PURLS):
            further = [replace(match, uncertain=match.uncertain or Doubt.BACKPORT, fixed=None) for match in further]
        return by_purl + further


def _name(key: Key) -> str:
    return f"{key.ecosystem}:{key.name}"


def _word(key: Key) -> str:
    """One that each package with this key holds, however it spells its name."""
    own = key.name.rpartition(":" if key.ecosystem == "Maven" else "/")[2] if key.ecosystem in _GROUPED else key.name
    return "golang" if key[:2] == ("Go", "stdlib") else max(_WORD.findall(own), key=len, default="")
