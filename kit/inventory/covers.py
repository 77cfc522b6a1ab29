"""Whether what a VEX statement names takes in a product or a package."""

from kit.errors.exception import KitError
from kit.inventory.selectors import parse_purl
from kit.model.ranges import Range
from kit.model.record import Component, Target
from kit.model.versions import plain

Thing = Component | Target
Key = tuple[str, str | None]
"""A name or digest, and a version if one is needed."""
LINK = "urn:cdx:"
"""Starts a link into an SBOM: its serial number, then `#` and a component's ref."""


def keys_naming(named: Thing) -> set[Key]:
    """Whatever `named` covers has one of these among its `keys_of`."""
    is_exact = named.version and not named.version.startswith("vers:")
    names = _names(named) | (
        {named.ref.partition("#")[2].lower()} if named.ref and named.ref.startswith(LINK) else set()
    )
    versions: list[str | None] = [*_versions(named)] if is_exact else [None]
    return {(name, version) for name in names for version in versions} | {(digest, None) for digest in _digests(named)}


def keys_of(thing: Thing | None) -> set[Key]:
    if not thing:
        return set()
    names = _names(thing) | _digests(thing) | ({thing.ref.lower()} if thing.ref else set())
    return {(name, version) for name in names for version in (None, *_versions(thing))}


def is_definite(product: Thing) -> bool:
    return bool(product.version or _digests(product))


def _names(thing: Thing) -> set[str]:
    stated = parse_purl(thing.purl) if thing.purl else None
    others = thing.cpes if isinstance(thing, Component) else [thing.ref]
    return {name.lower() for name in (thing.name, stated and stated.name, *others) if name}


def _versions(thing: Thing) -> list[str]:
    stated = parse_purl(thing.purl) if thing.purl else None
    return [plain(version) for version in (thing.version, stated and stated.version) if version]


def _digests(thing: Thing) -> set[str]:
    """An image is named by its digest."""
    stated = [*_versions(thing), thing.ref or "", *(thing.hashes if isinstance(thing, Component) else ())]
    return {text for text in stated if text.startswith("sha256:")}


def covers(named: Thing, thing: Thing | None) -> bool:
    """Whether what a statement names takes in `thing`. Without a version or a digest it names every version."""
    if not thing:
        return False
    if _digests(named) and (_digests(thing) or not named.version):
        return bool(_digests(named) & _digests(thing))
    wanted, stated = (parse_purl(each.purl) if each.purl else None for each in (named, thing))
    if wanted and stated:
        qualifiers = dict(stated.qualifiers)
        same = wanted[:3] == stated[:3] and all(qualifiers.get(key, value) == value for key, value in wanted.qualifiers)
    elif named.name or not (named.ref or "").startswith(LINK):
        same = (named.name or named.ref or "").lower() in _names(thing)
    else:
        same = bool(thing.ref) and (named.ref or "").partition("#")[2] == thing.ref
    ecosystem = stated.type if stated else None
    return same and (not named.version or any(_takes_in(named, ecosystem, version) for version in _versions(thing)))


def _takes_in(named: Thing, ecosystem: str | None, version: str) -> bool:
    if not (named.version and named.version.startswith("vers:")):
        return version in _versions(named)
    try:
        return Range(named.version).place(ecosystem, version) == "inside"
    except KitError:  # A range that cannot be read covers nothing.
        return False
