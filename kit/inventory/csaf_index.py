"""Picks, among the many statements that name a package, the few that can bear on one version of it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from kit.inventory.csaf_fit import Candidate, thing_of, version_of
from kit.model import product_keys
from kit.model.record import Finding, Target
from kit.model.stated_versions import intervals, is_range
from kit.model.version_index import VersionIndex
from kit.model.versions import plain, sort_key
from kit.model.versions.keys import Key

T = TypeVar("T")
Flaw = tuple[str, str, int]
_LONGEST_SERIES = 256
"""Longer text is no version."""


class Advised(NamedTuple):
    advisory: str
    """Its tracking id."""
    document: int
    number: int
    """Its place among the document's statements."""
    statement: Finding

    @property
    def flaw(self) -> Flaw:
        """The same for the statements that are judged together."""
        return self.statement.id, self.advisory, self.document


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
        for ecosystem, own in package.versions():
            texts.update([f"{own}.", *_series_of(own)])
            for spelling in {own, own.lower()}:
                found.update(self._versions.near(ecosystem, spelling))
        return found.union(*(self._by_text.get(text, ()) for text in texts))


class Shelf:
    """The statements under one product key."""

    def __init__(self, key: str, statements: Sequence[Advised]) -> None:
        self._all, self._targets = statements, Targets[int]()
        self._by_flaw: defaultdict[Flaw, list[Advised]] = defaultdict(list)
        self._starts: dict[tuple[Flaw, str], list[tuple[Key, Advised]]] = {}
        self.fixes: defaultdict[Flaw, list[Advised]] = defaultdict(list)
        self._reach = VersionIndex[Flaw]()
        for number, advised in enumerate(statements):
            said = advised.statement
            if said.product and product_keys.speaks_of_its_product(said) and _is_under(key, said.product):
                self._targets.add(number, said.product)
            if said.component and _is_under(key, said.component):
                self._targets.add(number, said.component)
                self._by_flaw[advised.flaw].append(advised)
                if said.status == "fixed":
                    self.fixes[advised.flaw].append(advised)
                if reach := _reach(advised):
                    self._reach.add(advised.flaw, reach)

    def near(self, package: Candidate) -> Iterator[Advised]:
        return (self._all[number] for number in self._targets.near(package))

    def inferring(self, package: Candidate) -> set[Flaw]:
        """Those that may reach its version without listing it."""
        return {flaw for version in package.versions() for flaw in self._reach.near(*version)}

    def about(self, flaw: Flaw) -> Iterable[Advised]:
        return self._by_flaw.get(flaw, ())

    def starting_after(self, flaw: Flaw, order: str, version: Key) -> Iterator[Advised]:
        if (flaw, order) not in self._starts:
            starts = (
                (key, advised)
                for advised in self.about(flaw)
                for low, _, _ in intervals(_version(advised))
                if low and (key := sort_key(order, low))
            )
            self._starts[flaw, order] = sorted(starts, key=lambda start: start[0])
        ordered = self._starts[flaw, order]
        return (advised for _, advised in ordered[bisect_right(ordered, version, key=lambda start: start[0]) :])


def bearing_on(package: Candidate, shelves: Sequence[Shelf]) -> Iterable[Advised]:
    """`judge` makes the same of these as of all that are on the shelves."""
    found = [advised for shelf in shelves for advised in shelf.near(package)]
    inferring = {flaw for shelf in shelves for flaw in shelf.inferring(package)}
    for flaw in {advised.flaw for advised in found if advised.statement.status == "affected"} - inferring:
        found += _for_the_upgrade(flaw, package, shelves)
    found += (advised for shelf in shelves for flaw in inferring for advised in shelf.about(flaw))
    return {(advised.document, advised.number): advised for advised in found}.values()


def _for_the_upgrade(flaw: Flaw, package: Candidate, shelves: Sequence[Shelf]) -> Iterator[Advised]:
    """The fixes, and the release lines that start after one."""
    fixes = [advised for shelf in shelves for advised in shelf.fixes.get(flaw, ())]
    yield from fixes
    for order in {ecosystem or "generic" for ecosystem, _ in package.versions()} if fixes else ():
        if lowest := min(filter(None, (sort_key(order, _version(fix)) for fix in fixes)), default=None):
            yield from (advised for shelf in shelves for advised in shelf.starting_after(flaw, order, lowest))


def _reach(advised: Advised) -> str | None:
    """Around all that `judge` may infer: the versions after a first affected one, or before a last one or a fix."""
    said, version = advised.statement, _version(advised)
    if not (said.edge or (said.status == "fixed" and said.product)) or not version or is_range(version):
        return None
    return f"vers:generic/{'>=' if (said.status, said.edge) == ('affected', 'first') else '<='}{version}"


def _is_under(key: str, target: Target) -> bool:
    return key in product_keys.keys_of_target(target)


def _version(advised: Advised) -> str:
    component = advised.statement.component
    return (component and version_of(thing_of(component))) or ""


def _series_of(version: str) -> Iterator[str]:
    version = plain(version)[:_LONGEST_SERIES]
    return (version[:at] for at, sign in enumerate(version) if sign == ".")
