"""Identifiers for an export: of the document itself, and of each package in it."""

from collections.abc import Callable, Iterator
from uuid import NAMESPACE_URL, UUID, uuid5

from kit import __version__
from kit.model.record import Component, Link, Record, Relation, Target


def document_uuid(input_hash: str, format_name: str) -> UUID:
    """The same for every export of one document in one format by one version of the kit."""
    return uuid5(NAMESPACE_URL, f"urn:ingest-kit:{__version__}:{format_name}:{input_hash}")


class UniqueNames:
    """Hands out each name once. Asked again, it adds a number. Names with one `key` count as the same."""

    def __init__(self, key: Callable[[str], str] = str) -> None:
        self._key = key
        self._uses: dict[str, int] = {}

    def take(self, wanted: str) -> str:
        name, first = wanted, self._key(wanted)
        while self._key(name) in self._uses:
            self._uses[first] += 1
            name = f"{wanted}-{self._uses[first]}"
        self._uses[self._key(name)] = 1
        return name


class Refs:
    """A unique ref for each package, since a record's own may be missing, repeated or not allowed in the format."""

    def __init__(self, record: Record, spell: Callable[[Component], str]) -> None:
        self._record = record
        self._spell = spell
        self._names = UniqueNames()
        self._by_stated: dict[str, str] = {}
        self._by_identity: dict[tuple[str | None, ...], str] = {}

    def add(self, package: Component, wanted: str | None = None) -> str:
        ref = self.reserve(wanted or self._spell(package))
        if package.ref:
            self._by_stated.setdefault(package.ref, ref)
        if self._record.findings:
            for identity in (package.ref, package.purl), (package.name, package.version, package.purl):
                self._by_identity.setdefault(identity, ref)
        return ref

    def add_product(self, product: Component) -> str:
        """The graph starts here, even if the product was added before as a listed package."""
        ref = self.add(product)
        if product.ref:
            self._by_stated[product.ref] = ref
        return ref

    def reserve(self, wanted: str) -> str:
        """A ref for something that is no package of the record."""
        return self._names.take(wanted)

    def of(self, target: Target) -> str | None:
        """The package that a finding is about, if the record lists it."""
        stated = self._by_identity.get((target.ref, target.purl)) if target.ref else None
        return stated or self._by_identity.get((target.name, target.version, target.purl))

    def dependencies(self) -> Iterator[tuple[str, dict[Relation | None, list[str]]]]:
        """The graph between added packages, by kind. A repeated ref means the first package that has it."""
        known = self._by_stated
        for entry in self._record.dependencies:
            if entry.ref in known:
                kinds = entry.by_relation().items()
                yield known[entry.ref], {kind: [known[ref] for ref in refs if ref in known] for kind, refs in kinds}

    def start_of(self, link: Link) -> str | None:
        """None if the link is the whole document's."""
        return self._by_stated.get(link.ref or "")
