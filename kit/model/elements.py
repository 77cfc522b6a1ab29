"""The minimum elements of an SBOM, and which of them a record lacks."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kit.model.policy import Element, Requirement, Standard
from kit.model.record import Component, Record

_NTIA: tuple[Element, ...] = ("supplier", "name", "version", "identifier", "dependencies", "author", "timestamp")
STANDARDS: dict[Standard, tuple[Element, ...]] = {
    "ntia-2021": _NTIA,
    "cisa-2025": (*_NTIA, "hash", "license", "tool", "generationContext"),
}
REMEDIES: dict[Element, str] = {
    "supplier": "Name each package's supplier.",
    "name": "List each package, with its name.",
    "version": "State each package's version.",
    "identifier": "Give each package a purl or a CPE.",
    "dependencies": "State what includes or depends on each package.",
    "author": "Name the person or organization that made the SBOM.",
    "timestamp": "State when the SBOM was made.",
    "hash": "Give each package a cryptographic hash.",
    "license": "State each package's licence.",
    "tool": "Name the tool that made the SBOM.",
    "generationContext": "State whether the SBOM was made before, during or after the build.",
}
_PLACEHOLDERS = frozenset(["", "noassertion", "none", "unknown", "n/a", "null", "-", "?", "tbd"])


class Lack(NamedTuple):
    element: Element
    packages: list[Component]
    """Empty if it is the document as a whole that lacks it."""


def required(requirements: Iterable[Requirement]) -> list[Element]:
    """The elements that these standards and elements come to, in the usual order."""
    named = set(requirements)
    for standard, elements in STANDARDS.items():
        if not named.isdisjoint([standard, standard.partition("-")[0]]):
            named.update(elements)
    return [element for element in REMEDIES if element in named]


def described(record: Record) -> list[Component]:
    """The packages that an SBOM must describe, with the product itself."""
    if record.format.startswith("spdx"):  # Its subject is one of these, or else just the document's title.
        return [*record.components, *record.extra_components]
    return [package for package in record.packages() if package.type != "file" or package is record.subject]


def lacks(record: Record, elements: Iterable[Element]) -> list[Lack]:
    packages = described(record)
    of_document: dict[Element, object] = {
        "author": is_stated(record.author),
        "timestamp": record.created,
        "tool": record.tool and is_stated(record.tool.name),
        "generationContext": record.lifecycles,
    }
    found = []
    for element in elements:
        if element in of_document or not packages:
            if not of_document.get(element):
                found.append(Lack(element, []))
            continue
        has = _test_for(element, record, packages)
        if lacking := [package for package in packages if not has(package)]:
            found.append(Lack(element, lacking))
    return found


def is_stated(value: str | None) -> bool:
    return (value or "").strip().casefold().removeprefix("licenseref-") not in _PLACEHOLDERS


_OF_PACKAGE: dict[Element, Callable[[Component], object]] = {
    "supplier": lambda package: is_stated(package.supplier),
    "version": lambda package: is_stated(package.version),
    "identifier": lambda package: (
        (package.purl and not package.purl_derived)
        or any(cpe.lower().startswith("cpe:") for cpe in package.cpes)
        or package.other_ids
    ),
    "hash": lambda package: any(not digest.startswith("adler") for digest in package.hashes),
    "license": lambda package: any(map(is_stated, package.licenses)),
}


def _test_for(element: Element, record: Record, packages: list[Component]) -> Callable[[Component], object]:
    if element == "name":  # A nameless SPDX 3 package goes by its id.
        return lambda package: package.name.strip() and (package.name != package.ref or record.format != "spdx3-json")
    return _is_related(record, packages) if element == "dependencies" else _OF_PACKAGE[element]


def _is_related(record: Record, packages: list[Component]) -> Callable[[Component], bool]:
    """A package that is said to depend on nothing has its relationships stated too."""
    if packages == [record.subject] and record.components:
        return lambda package: True
    related = {ref for entry in record.dependencies for ref in (entry.ref, *entry.children())}
    related.update(link.ref for link in record.links if link.ref)
    return lambda package: package.ref in related
