"""The packages of all documents, each as its own document states it, with every name that `find` knows it by."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import sub
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import Raw, Struct

from kit.inventory.view import AcceptedFile, View
from kit.model import license_reading
from kit.model.license_names import Spellings, spellings_of
from kit.model.name_forms import may_carry_another
from kit.model.names import last_segment, namings, plain, source_of, without_ref
from kit.model.purl import Purl
from kit.model.record import Component, SourcePackage
from kit.parsing import jsonio
from kit.report.numbering import Numbering

_PURL_WITHOUT_VERSION = re.compile(r"[^@?#]*")
_UNREAD = -1
Versions = str | tuple[str | None, ...] | None
"""A package's version or, if its purl, names or source give others, that and then those."""


class Family(NamedTuple):
    """A package in all its versions."""

    name: str
    purl: str
    """Without version and qualifiers."""
    further_names: str
    """Those that differ from `name`, in lower case, a line each."""


class StatedLicenses(NamedTuple):
    """All that one package states."""

    texts: tuple[str, ...]
    names: tuple[str, ...]
    """Each licence in them: its SPDX id where that is certain, and otherwise the text that mentions it."""
    possible_ids: tuple[str, ...]
    """What an imprecise name may mean."""


class PackageTable(Struct):
    """A package's number is its place in `family`, `version` and `stated`."""

    families: list[Family]
    versions: list[Versions]
    licenses: list[StatedLicenses]
    spellings: Spellings
    family: list[int]
    version: list[int]
    stated: list[int]


class Packages:
    """Numbers go by the order of documents and their lists, and never by the store's ids, which vary."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._by_id = array("i")
        """The number of each package that has been read, at its id in the store."""
        self._numbers: Numbering[int] = Numbering()
        self._families: Numbering[Family] = Numbering()
        self._family_by_shape: dict[tuple[object, ...], int] = {}
        self._versions: Numbering[Versions] = Numbering()
        self._stated: Numbering[tuple[str, ...]] = Numbering()
        self._licenses: list[StatedLicenses] = []
        self._columns: tuple[list[int], list[int], list[int]] = [], [], []

    def numbers(self, file: AcceptedFile) -> list[int]:
        """Of what it holds, in order. Each stored package is read once, however many documents hold it."""
        ids, known = file.contents.packages[: file.contents.present], self._by_id
        known.extend(repeat(_UNREAD, max(ids, default=0) + 1 - len(known)))
        for one, package in self._view.packages([one for one in ids if known[one] == _UNREAD]).items():
            known[one] = self._number(package)
        return sorted(set(map(known.__getitem__, ids)))

    def license_names(self, numbers: Sequence[int]) -> set[str]:
        stated = set(map(self._columns[2].__getitem__, numbers))
        return {name for number in stated for name in self._licenses[number].names}

    def table(self) -> PackageTable:
        spellings = spellings_of(frozenset(name for one in self._licenses for name in one.names + one.possible_ids))
        return PackageTable(list(self._families), list(self._versions), self._licenses, spellings, *self._columns)

    def _number(self, package: Component) -> int:
        source = source_of(package)
        row = self._family(package, source), self._versions[_versions(package, source)], self._stated[package.licenses]
        if row[2] == len(self._licenses):
            self._licenses.append(_read_licenses(package.licenses))
        # One integer takes less memory than a tuple, and there may be a million.
        if (number := self._numbers[row[0] << 64 | row[1] << 32 | row[2]]) == len(self._columns[0]):
            for column, value in zip(self._columns, row, strict=True):
                column.append(value)
        return number

    def _family(self, package: Component, source: SourcePackage | None) -> int:
        """Working out a package's names is slow, and most packages differ from an earlier one only in version."""
        stated = package.purl or ""
        found = _PURL_WITHOUT_VERSION.match(stated)
        base = found[0] if found else ""
        others = package.other_names, package.other_purls, package.ancestors, source and source.name
        shape = package.name, package.group, package.type, base, stated.partition("#")[2], *others
        if (number := self._family_by_shape.get(shape)) is None:
            name = full_name(package.name, package.group)
            further = "\n".join(sorted(set(_names(package)) - {plain(name), ""}))
            number = self._family_by_shape[shape] = self._families[Family(name, base, further)]
        return number


def full_name(name: str | None, group: str | None) -> str:
    return f"{group}/{name}" if group and not (name or "").startswith((f"{group}/", f"{group}:")) else name or ""


def steps(numbers: list[int]) -> Raw:
    """The sorted numbers in JSON, each as its distance from the one before, which takes fewer digits."""
    return Raw(jsonio.encode(list(map(sub, numbers, [0, *numbers])))).copy()


def _versions(package: Component, source: SourcePackage | None) -> Versions:
    version, stated = package.version, package.purl
    # Working out the namings is slow, and most packages plainly have one version.
    if (
        package.sure_version
        and not (package.other_purls or package.ancestors or (source and source.version))
        and not may_carry_another(package.name)
        and (not stated or f"@{version}?" in f"{unquote(stated)}?")
    ):
        return version
    others = {one for naming in namings(package) for one in naming.versions if one != version}
    return (version, *sorted(others)) if others else version


def _names(package: Component) -> Iterator[str]:
    for naming in namings(package):
        stated: Purl | None = naming.purl
        yield from map(plain, (naming.name, last_segment(naming.name), full_name(naming.name, naming.group)))
        if stated:
            yield from map(plain, (stated.name, full_name(stated.name, stated.namespace)))


def _read_licenses(texts: tuple[str, ...]) -> StatedLicenses:
    names, possible = set[str](), set[str]()
    for text in texts:
        for one in license_reading.licenses_in(license_reading.read(text)):
            if len(one.ids) == 1 and not one.is_variant:
                names |= one.ids
            elif one.is_stated or one == license_reading.UNREADABLE:
                names.add(without_ref(text))
                possible |= one.ids
    return StatedLicenses(texts, tuple(sorted(names)), tuple(sorted(possible - names)))
