"""What leads from a package to the products that an advisory may mean by it: loose names, CPEs' products, digests."""

import re

from kit.caching import text_cache
from kit.model import stated_cpes
from kit.model.names import Naming, image_digests, last_segment, namings, plain
from kit.model.record import Component, Finding, Target

_WORD = re.compile(r"[^\W_]+\+*#?")


def loose(*parts: str | None) -> str:
    """One spelling, whatever the letter case, punctuation and trademark signs."""
    return " ".join(filter(None, map(_spelling, filter(None, parts))))


@text_cache(8192)
def _spelling(name: str) -> str:
    return " ".join(_WORD.findall(plain(name)))


def vendor_of(supplier: str | None) -> str:
    """People shorten a vendor's name to its first word."""
    return loose(supplier).partition(" ")[0]


def names_of_target(target: Target, *, with_shortened: bool = True) -> set[str]:
    """Also with its vendor in front and, `with_shortened`, without."""
    names = set(map(loose, (target.name, *target.other_names)))
    forms = {form for name in names for form in _with_and_without(name, target.supplier)}
    return forms if with_shortened else {form for form in forms if form.endswith(tuple(names))}


def bare_name(target: Target) -> str:
    """Of one that is written with its group."""
    return "" if " " in (target.name or "") else loose(last_segment(target.name or ""))


def names_of_package(naming: Naming, supplier: str | None) -> set[str]:
    group = naming.group or (naming.purl.namespace if naming.purl else None)
    names = {loose(group, naming.name), loose(last_segment(naming.name)), loose(naming.purl and naming.purl.name)}
    return (names | _with_and_without(naming.name, supplier)) - {""}


def keys_of_package(package: Component) -> set[str]:
    return _identifiers(package).union(*(names_of_package(naming, package.supplier) for naming in namings(package)))


def keys_of_statement(statement: Finding) -> set[str]:
    """Those of its component, and those of one release of a product that the component makes affected."""
    if statement.status == "under_investigation":
        return set()
    named = filter(None, [statement.component, statement.product if speaks_of_its_product(statement) else None])
    return {key for one in named for key in keys_of_target(one)}


def keys_of_target(target: Target) -> set[str]:
    return {*names_of_target(target), bare_name(target), *_identifiers(target)} - {""}


def speaks_of_its_product(statement: Finding) -> bool:
    return (
        statement.status == "affected"
        and not statement.installed
        and bool(statement.product and statement.product.version)
    )


def _identifiers(named: Component | Target) -> set[str]:
    digests = {digest.partition(":")[2] for digest in (*named.hashes, *image_digests(named))}
    return digests | {loose(fields[2]) for fields in map(stated_cpes.fields, named.cpes) if fields}


def _with_and_without(name: str | None, supplier: str | None) -> set[str]:
    if not (name := loose(name)):
        return set()
    vendors = {loose(supplier), vendor_of(supplier)} - {""}
    return {name, *(f"{one} {name}" for one in vendors), *(name.removeprefix(f"{one} ") for one in vendors)}
