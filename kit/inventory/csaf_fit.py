"""Whether a product that a CSAF advisory names is a stored package, and how sure that is."""

from collections.abc import Hashable
from functools import cached_property
from itertools import zip_longest
from typing import Literal, NamedTuple
from urllib.parse import quote

from msgspec.structs import replace

from kit.advisories.values import Doubt
from kit.inventory.covers import Thing, same_artifact, thing_of
from kit.inventory.view import label
from kit.model import product_keys, purl, stated_cpes
from kit.model.distributions import distribution_of
from kit.model.names import Naming, namings, source_of
from kit.model.record import Component, Finding, SourcePackage, Target
from kit.model.stated_versions import intervals, is_range, is_readable, takes_in
from kit.model.versions import DISTRIBUTIONS, compare, has_epoch, is_version, plain, with_epoch, without_epoch

Basis = Literal["hash", "purl", "cpe", "name"]
_UNSTATED = (*stated_cpes.ANY, "-")


class Flaw(NamedTuple):
    """The same for the statements that are judged together. Those without a platform also count on each."""

    id: str
    advisory: str
    document: int
    platform: Target | None

    @property
    def general(self) -> "Flaw":
        return Flaw(self.id, self.advisory, self.document, None)


class Advised(NamedTuple):
    advisory: str
    """Its tracking id."""
    document: int
    number: int
    """Its place among the document's statements."""
    statement: Finding

    @property
    def flaw(self) -> Flaw:
        said = self.statement
        return Flaw(said.id, self.advisory, self.document, said.product if said.installed else None)


class Fit(NamedTuple):
    """The advisory means this package, at some version."""

    basis: Basis
    doubt: Doubt | None = None
    """Of its being this package."""
    place: bool | Doubt = True
    """Whether it means this version, or why that is open."""
    stated: str | None = None
    """The advisory's version or range."""
    own: str = ""
    ecosystem: str | None = None

    @property
    def order(self) -> int | None:
        """1 if the advisory names one version, and a later one. Many SBOMs leave an epoch out."""
        if not self.stated or is_range(self.stated):
            return None
        pair = [self.stated, self.own]
        return compare(self.ecosystem, *(pair if all(map(has_epoch, pair)) else map(without_epoch, pair)))


class Candidate:
    """A stored package, with all that it is called."""

    def __init__(self, package: Component) -> None:
        self.package, self._thing = package, Thing(package)
        self._namings = list(namings(package))
        self.digests = self._thing.digests

    def upgraded(self, version: str) -> "Candidate":
        """Without what belongs to today's build: its digests, its ancestors, and the versions in its other names."""
        stated, source = self._thing.purl, source_of(self.package)
        cpes = ([*fields[:3], "", "", *fields[5:]] for fields in self._thing.cpes)
        # Only today's version shows that "lib-1.0-beta" is lib.
        carried = (naming.name for naming in self._namings if naming.how in ("file_name", "name_with_version"))
        package = replace(
            self.package,
            name=_without_version(self.package.name),
            other_names=(*map(_without_version, self.package.other_names), *carried),
            version=version,
            version_uncertain=False,
            purl=str(stated._replace(version=version)) if stated else self.package.purl,
            other_purls=tuple(map(_without_version, self.package.other_purls)),
            cpes=tuple("cpe:/" + ":".join(map(quote, fields)) for fields in cpes),
            source=source and SourcePackage(source.name, version),
            hashes=(),
            ancestors=(),
        )
        return Candidate(package)

    @cached_property
    def versions(self) -> set[tuple[str | None, str]]:
        """Each that `fit` may hold against an advisory's, with its ecosystem."""
        in_cpes = (fields[3] for fields in self._thing.cpes if fields[3] not in _UNSTATED)
        return set(map(_own, [*self._namings, *(self._namings[0]._replace(versions=(one,)) for one in in_cpes)]))

    @cached_property
    def distribution(self) -> tuple[str | None, str] | None:
        """The vendor and release of a system package."""
        stated = self._thing.purl
        if not stated or stated.type not in DISTRIBUTIONS:
            return None
        return stated.namespace, f"{distribution_of(self.package, stated).release}"

    def fit(self, target: Target) -> Fit | None:
        named, thing = thing_of(target), self._thing
        if named.digests & thing.digests:
            return Fit("hash")
        if named.image and named.purl:
            return Fit("purl") if named.covers(thing, by_name=False, in_doubt=True) else None
        found = self._by_purl(named) or self._by_cpe(named) or self._by_name(target, named)
        if not (found and named.digests):
            return found
        differs = not named.hashed_with().isdisjoint(thing.hashed_with())
        if differs and (found.basis == "name" or not found.stated):
            return None
        return found._replace(doubt=found.doubt or Doubt.BUILD) if differs or not found.stated else found

    def is_built_for(self, product: Target) -> bool:
        """Whether it is a system package of the vendor and release in the product's CPE."""
        if not self.distribution:
            return False
        (vendor, release), cpes = self.distribution, filter(None, map(stated_cpes.fields, product.cpes))
        return any(fields[1] == vendor and f"{release}.".startswith(f"{fields[3]}.") for fields in cpes)

    def _by_purl(self, named: Thing) -> Fit | None:
        for naming in self._namings:
            if named.purl and naming.purl and same_artifact(named.purl, naming.purl):
                doubt = Doubt.ANCESTOR if naming.how == "ancestor" else None
                return _placed(Fit("purl", doubt), named.versions, naming)
        return None

    def _by_cpe(self, named: Thing) -> Fit | None:
        pairs = [(wanted, own) for wanted in named.cpes for own in self._thing.cpes if own[1:3] == wanted[1:3]]
        fits = (self._by_one_cpe(named, wanted, own) for wanted, own in pairs)
        return min(fits, key=lambda fit: (fit.place is not True, not fit.place, bool(fit.doubt)), default=None)

    def _by_one_cpe(self, named: Thing, wanted: list[str], own: list[str]) -> Fit:
        rest = [pair for pair in zip_longest(wanted[4:], own[4:], fillvalue="") if pair[0] not in _UNSTATED]
        if any(other not in (one, *_UNSTATED) for one, other in rest):
            return Fit("cpe", place=False)
        naming = self._namings[0]
        says_more = any(_is_in_series(version, own[3]) for version in naming.versions[:1])
        if own[3] not in _UNSTATED and (not says_more or _versions(named) == [own[3]]):
            naming = naming._replace(versions=(own[3],))
        doubt = Doubt.BUILD if any(one != other for one, other in rest) else None
        return _placed(Fit("cpe", doubt), _versions(named), naming)

    def _by_name(self, target: Target, named: Thing) -> Fit | None:
        if named.purl and self._thing.purl:
            return None
        # "Acme Edge" may be somebody's "Edge", but not each library of that name.
        first, vendor = self._namings[0], named.vendor
        is_vendors = vendor in product_keys.loose(self.package.purl, self.package.supplier).split()
        is_library = first.purl and first.purl.type != "generic"
        wanted = product_keys.names_of_target(target, with_shortened=is_vendors or not is_library)
        if not (first.group or (first.purl and first.purl.namespace)):
            wanted.add(product_keys.bare_name(target))
        for naming in self._namings:
            if not wanted.isdisjoint(product_keys.names_of_package(naming, self.package.supplier)):
                return _placed(Fit("name", Doubt.NAME), _versions(named), naming)
        return None


def likeness(target: Target, key: str) -> Hashable:
    """All but the version that `Candidate.fit` reads, for a package with this product key.

    A name that holds the version is left out. A package that is called so has it as another key.
    """
    named = thing_of(target)
    version = without_epoch(plain(version_of(named) or ""))
    names = tuple(name for name in (target.name, *target.other_names) if not (version and version in (name or "")))
    by_name = (key in product_keys.names_of_target(target, with_shortened=one) for one in (True, False))
    by_cpe = tuple((*fields[:3], *fields[4:]) for fields in named.cpes)
    traits = bool(version), bool(named.versions), bool(named.image), key == product_keys.bare_name(target), *by_name
    bare = named.purl and named.purl._replace(version=None)
    return bare, by_cpe, names, target.supplier, frozenset(named.hashed_with()), traits


def titled(named: Target) -> str:
    vendor = "" if (named.name or "").startswith(named.supplier or "") else f"{named.supplier} "
    return named.purl if named.purl and "@" in named.purl else label(f"{vendor}{named.name}", named.version)


def _without_version(name: str) -> str:
    """Where the name is a purl."""
    return str(stated._replace(version=None)) if (stated := purl.parse(name)) else name


def _versions(named: Thing) -> list[str]:
    return named.versions or [fields[3] for fields in named.cpes if fields[3] not in _UNSTATED]


def version_of(named: Thing) -> str | None:
    return next(iter(_versions(named)), None)


def _own(naming: Naming) -> tuple[str | None, str]:
    epoch = dict(naming.purl.qualifiers).get("epoch") if naming.purl else None
    version = with_epoch(plain(naming.versions[0]), epoch) if naming.versions else ""
    return naming.purl.type if naming.purl else None, version


def _placed(fit: Fit, stated: list[str], naming: Naming) -> Fit:
    ecosystem, own = _own(naming)
    fit = fit._replace(stated=next(iter(stated), None), own=own, ecosystem=ecosystem)
    return fit._replace(place=_place(fit))


def _place(fit: Fit) -> bool | Doubt:
    stated, own = fit.stated, fit.own
    if not stated or (is_taken := takes_in(stated.lower(), fit.ecosystem, own.lower())) or fit.order == 0:
        return True
    if not is_version(own):
        return Doubt.VERSION
    if is_range(stated):
        if not (stated + own).islower():
            is_taken = takes_in(stated, fit.ecosystem, own)
        if is_taken is not False or not is_readable(stated):
            return Doubt.RANGE
        if fit.basis == "purl":
            return False
        lasts = (last for _, last, is_inside in intervals(stated) if last and is_inside)
        return any(_is_in_series(own, last) for last in lasts) and Doubt.SERIES
    if fit.basis == "purl":
        return False
    if not is_version(stated := plain(stated)):
        return Doubt.RANGE
    return Doubt.SERIES if _is_in_series(own, stated) else Doubt.IMPRECISE if _is_in_series(stated, own) else False


def _is_in_series(version: str, series: str) -> bool:
    return plain(version).startswith(f"{series}.")
