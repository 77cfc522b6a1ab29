"""Picks, among the many statements that name a package, the few that can bear on one version of it."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, KeysView, Sequence
from functools import cached_property
from typing import Generic, TypeVar

from msgspec.structs import replace

from kit.inventory.covers import thing_of
from kit.inventory.csaf_edges import Edges
from kit.inventory.csaf_fit import Advised, Candidate, Flaw, titled, version_of
from kit.model import product_keys
from kit.model.record import Target
from kit.model.stated_versions import intervals, is_range
from kit.model.version_index import VersionIndex
from kit.model.versions import plain

T = TypeVar("T")
_LONGEST_SERIES = 256
"""Longer text is no version."""


class Targets(Generic[T]):
    """`near` leaves out only those that `Candidate.fit` gives no place."""

    def __init__(self) -> None:
        self._versions = VersionIndex[T]()
        self._by_text: defaultdict[str, list[T]] = defaultdict(list)
        """By digest, by the series that it may mean, and with a dot after it by each series that it is in."""

    def add(self, item: T, target: Target) -> None:
        named = thing_of(target)
        is_any = named.purl and (named.image or not named.versions)
        stated = None if is_any else version_of(named)
        for spelling in {stated, stated and stated.lower()}:
            self._versions.add(item, spelling)
        texts = set(named.digests)
        if stated and is_range(stated):
            texts.update(last for _, last, is_inside in intervals(stated) if last and is_inside)
        elif stated:
            texts.update([plain(stated), *(f"{series}." for series in _series_of(stated))])
        for text in texts:
            self._by_text[text].append(item)

    def near(self, package: Candidate) -> set[T]:
        found, texts = set[T](), set(package.digests)
        for ecosystem, own in package.versions:
            texts.update([f"{own}.", *_series_of(own)])
            for spelling in {own, own.lower()}:
                found.update(self._versions.near(ecosystem, spelling))
        return found.union(*(self._by_text.get(text, ()) for text in texts))


class Shelf:
    """Statements whose component has one product key."""

    def __init__(self, key: str, statements: Sequence[Advised]) -> None:
        self._key, self.statements, self._targets = key, statements, Targets[int]()
        for number, advised in enumerate(statements):
            assert advised.statement.component
            self._targets.add(number, advised.statement.component)

    def near(self, package: Candidate) -> Iterator[Advised]:
        return (self.statements[number] for number in self._targets.near(package))

    @cached_property
    def edges(self) -> Edges:
        return Edges(self._key, self.statements)


class Platforms:
    """Statements about a package that is installed on a product. Most documents list few such products, or none."""

    def __init__(self, key: str, by_platform: Sequence[tuple[set[str], list[Advised]]]) -> None:
        """Each platform's statements come with its product keys, and namesakes side by side."""
        self._key, self._by_platform = key, by_platform
        keys = [some for some, _ in by_platform]
        self._any_keys, self._shared_keys = set.union(*keys), set.intersection(*keys)

    def shelves(self, listed_keys: KeysView[str]) -> Iterator[Shelf]:
        """Halves them until a document may list either none or each."""
        if listed_keys.isdisjoint(self._any_keys):
            yield self._unlisted
        elif not listed_keys.isdisjoint(self._shared_keys):
            yield self._listed
        else:
            yield from (shelf for half in self._halves for shelf in half.shelves(listed_keys))

    @cached_property
    def _halves(self) -> list["Platforms"]:
        middle = len(self._by_platform) // 2
        return [Platforms(self._key, half) for half in (self._by_platform[:middle], self._by_platform[middle:])]

    @cached_property
    def _listed(self) -> Shelf:
        return Shelf(self._key, [advised for _, some in self._by_platform for advised in some])

    @cached_property
    def _unlisted(self) -> Shelf:
        """All are in the same doubt, so of platforms on which a flaw has the same statements, one will do."""
        by_flaw: defaultdict[Flaw, list[Advised]] = defaultdict(list)
        for advised in (one for _, some in self._by_platform for one in some):
            by_flaw[advised.flaw].append(advised)
        firsts: dict[Hashable, list[Advised]] = {}
        for flaw in sorted(by_flaw, key=lambda one: titled(one.platform) if one.platform else ""):
            said = (replace(one.statement, product=None, action=None, detail=None) for one in by_flaw[flaw])
            firsts.setdefault((flaw.general, *said), by_flaw[flaw])
        return Shelf(self._key, [advised for some in firsts.values() for advised in some])


class Rack:
    """The statements under one product key, shelved by product: an advisory may name a thousand releases."""

    def __init__(self, key: str, statements: Sequence[Advised]) -> None:
        self._key, self.statements, self._wholes = key, statements, Targets[int]()
        self._by_product: dict[Target | None, list[Advised]] = {}
        by_platform: dict[Target, list[Advised]] = {}
        for number, advised in enumerate(statements):
            said = advised.statement
            if said.product and product_keys.speaks_of_its_product(said) and _is_under(key, said.product):
                self._wholes.add(number, said.product)
            if said.component and _is_under(key, said.component):
                if said.installed and said.product:
                    by_platform.setdefault(said.product, []).append(advised)
                else:
                    self._by_product.setdefault(said.product, []).append(advised)
        platforms = sorted(by_platform, key=lambda one: product_keys.loose(one.name))
        keyed = [(product_keys.keys_of_target(one), by_platform[one]) for one in platforms]
        self.platforms = Platforms(key, keyed) if keyed else None
        """Their statements count even in a release which does not list them."""
        self.products: defaultdict[str, Targets[Target]] = defaultdict(Targets)
        """Those that have a shelf, by product key."""
        for product in filter(None, self._by_product):
            for other in product_keys.keys_of_target(product):
                self.products[other].add(product, product)
        self._shelves: dict[Target | None, Shelf] = {}
        self._by_distribution: dict[object, Shelf] = {}

    def shelves(self, package: Candidate, listed: Iterable[Target]) -> Iterator[Shelf]:
        """Those that count for it in a document that lists these products."""
        for product in self._by_product.keys() & {None, *listed}:
            if product not in self._shelves:
                self._shelves[product] = Shelf(self._key, self._by_product[product])
            yield self._shelves[product]
        if package.distribution and self.products:
            if package.distribution not in self._by_distribution:
                built_for = filter(package.is_built_for, filter(None, self._by_product))
                self._by_distribution[package.distribution] = self._shelf_of(built_for)
            yield self._by_distribution[package.distribution]

    def about_parts(self, package: Candidate) -> Iterator[Advised]:
        """Those whose product it may be."""
        return (self.statements[number] for number in self._wholes.near(package))

    @cached_property
    def in_any_product(self) -> Shelf:
        return self._shelf_of(filter(None, self._by_product))

    def _shelf_of(self, products: Iterable[Target]) -> Shelf:
        return Shelf(self._key, [advised for product in products for advised in self._by_product[product]])


def bearing_on(
    package: Candidate, shelves: Collection[Shelf], further: Iterable[Advised], flaws: Iterable[Flaw]
) -> Iterable[Advised]:
    """`judge` makes the same of these as of `further` with all on the shelves, and `presumed` for `flaws` does too."""
    found = [*further, *(advised for shelf in shelves for advised in shelf.near(package))]
    inferring = (flaw for shelf in shelves for flaw in shelf.edges.inferring(package))
    wanted = {*flaws, *inferring, *(advised.flaw for advised in found)}
    wanted |= {flaw for shelf in shelves for flaw in shelf.edges.on_platforms(wanted)}
    wanted |= {flaw.general for flaw in wanted if flaw.platform}
    found += (advised for shelf in shelves for advised in shelf.edges.around(package, wanted))
    return {(advised.document, advised.number): advised for advised in found}.values()


def _is_under(key: str, target: Target) -> bool:
    return key in product_keys.keys_of_target(target)


def _series_of(version: str) -> Iterator[str]:
    version = plain(version)[:_LONGEST_SERIES]
    return (version[:at] for at, sign in enumerate(version) if sign == ".")
