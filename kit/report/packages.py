"""The distinct packages of all documents, and which documents hold each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from kit.export.license_list import listed_ids
from kit.model import licenses

_PURL_WITHOUT_VERSION = re.compile(r"[^@?#]*")
_DIGITS = re.compile(r"(\d+)")


class Package(Struct, frozen=True, gc=False):
    """All that the report decodes of a component."""

    name: str
    purl: str | None
    version: str | None
    licenses: tuple[str, ...] = ()
    type: str | None = None


class Family(NamedTuple):
    """A package in all its versions."""

    name: str
    purl: str
    """Without version and qualifiers."""
    is_file: bool
    """Some SBOMs list every file. Those can be searched for, but would swamp the charts."""


class Release(Struct, gc=False):
    version: str
    licenses: set[str]
    documents: list[int]


class Packages:
    def __init__(self) -> None:
        self._holders: defaultdict[Package, list[int]] = defaultdict(list)

    def add(self, document: int, packages: Iterable[Package]) -> None:
        """Runs for every component in the store, so all other work waits for `families`."""
        holders = self._holders
        for package in packages:
            holders[package].append(document)

    def families(self) -> dict[Family, list[Release]]:
        """Sorted. Entries that differ only in their purl's qualifiers, or in the licences stated, are one release."""
        merged: defaultdict[tuple[str, str, bool], dict[str, Release]] = defaultdict(dict)
        while self._holders:
            package, documents = self._holders.popitem()
            found = _PURL_WITHOUT_VERSION.match(package.purl or "")
            purl, version = found[0] if found else "", package.version or ""
            releases = merged[package.name, purl, not purl and package.type == "file"]
            if release := releases.get(version):
                release.licenses.update(package.licenses)
                release.documents.extend(documents)
            else:
                releases[version] = Release(version, set(package.licenses), documents)
        return {
            Family(*key): [merged[key][version] for version in sorted(merged[key], key=_natural)]
            for key in sorted(merged, key=lambda key: _order(Family(*key)))
        }


def _order(family: Family) -> tuple[object, ...]:
    """By name, and the least identified last."""
    return family.is_file, not family.purl, not family.name, family.name.lower(), family


@lru_cache(maxsize=1 << 16)
def _natural(version: str) -> tuple[str, str]:
    """2.9 before 2.17. It only orders rows, so it need not know the ecosystem's rules."""
    parts = _DIGITS.split(version)
    parts[1::2] = [number.zfill(12) for number in parts[1::2]]
    return "".join(parts), version


def ecosystem_counts(families: dict[Family, list[Release]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for family, releases in families.items():
        if not family.is_file:
            counts[family.purl.removeprefix("pkg:").partition("/")[0]] += len(releases)
    return counts


def license_counts(families: dict[Family, list[Release]]) -> Counter[str]:
    """A package counts once for each licence that it mentions."""
    stated = Counter(
        frozenset(release.licenses)
        for family, releases in families.items()
        if not family.is_file
        for release in releases
    )
    counts: Counter[str] = Counter()
    spellings = {name.lower(): name for name in listed_ids()}
    for texts, number in stated.items():
        names = [spellings.get(name.lower(), name) for text in texts for name in licenses.ids_in(text)]
        counts.update(dict.fromkeys(names or [""], number))
    return counts
