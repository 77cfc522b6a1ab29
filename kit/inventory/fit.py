"""How well a package answers to a term: under which of its names, and whether at a version that was asked for."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from kit.errors.exception import KitError
from kit.inventory.answer import MatchedAs, TermKind
from kit.model.names import Naming, plain
from kit.model.ranges import Placement, Range

UNORDERED = "the version cannot be ordered"
NO_VERSION = "no version is stated"
TWO_VERSIONS = "the document states two versions, and only one fits"
ONLY_A_NAME = "only a name fits"
_BEST_FIRST: tuple[Placement, ...] = ("inside", "unknown", "outside_by_epoch", "outside")
_GLOB = re.compile(r"\?|[^.]\*|\*\.?[^.*]")
"""Unlike `2.14.*`, which is a range."""
_DIGEST = re.compile(r"sha\d+:[0-9a-f]+")


class VersionTest(NamedTuple):
    """What `--version`, `name@version` or a purl asks for."""

    text: str
    range: Range | None
    """None for text that is no range. That fits only itself, or as a glob."""

    def place(self, naming: Naming, ecosystem: str | None) -> tuple[Placement, str | None]:
        """Where the package lies, and any doubt about it."""
        versions = naming.versions
        if self.text in map(plain, versions):
            return "inside", None
        if _DIGEST.fullmatch(self.text) and any(map(_DIGEST.fullmatch, versions)):
            return "outside", None
        versions = (
            tuple(one for one in versions if not _DIGEST.fullmatch(one)) or versions
        )  # An image's tag has an order.
        epoch = dict(naming.purl.qualifiers).get("epoch") if naming.purl else None
        first = self._place(ecosystem, versions[0] if versions else None, epoch)
        others = [self._place(ecosystem, other, epoch) for other in versions[1:] if not _says_less(other, versions[0])]
        if first != "inside" and "inside" in others:
            return "inside", None if first == "unknown" else TWO_VERSIONS
        return first, (UNORDERED if versions else NO_VERSION) if first == "unknown" else None

    def _place(self, ecosystem: str | None, version: str | None, epoch: str | None) -> Placement:
        if self.range:
            return self.range.place(ecosystem, version, epoch)
        if not version:
            return "unknown"
        return "inside" if fnmatchcase(plain(version).removeprefix("v"), self.text.removeprefix("v")) else "outside"


def _says_less(version: str, fuller: str) -> bool:
    """As the `3.11` in a name does, beside the version 3.11.4."""
    return bool(re.search(rf"(?:\A|[:v]){re.escape(version)}(?!\d)", fuller))


def of_range(text: str) -> VersionTest:
    return VersionTest(plain(text), Range(text))


def of_version(text: str) -> VersionTest:
    """A version may have any form, so this refuses none."""
    with suppress(KitError):
        if not _GLOB.search(text):
            return VersionTest(plain(text), Range(text))
    return VersionTest(plain(text), None)


class Fit(NamedTuple):
    matched_by: TermKind
    place: Placement
    uncertain: str | None
    matched_as: MatchedAs | None
    read_as: frozenset[TermKind]
    terms: frozenset[str]
    """Those that it answers to at this version."""

    @property
    def rank(self) -> tuple[int, bool]:
        return _BEST_FIRST.index(self.place), self.uncertain is not None

    def joined(self, other: "Fit | None") -> "Fit":
        """The better of the two, for the terms of both."""
        if not other:
            return self
        better = self if self.rank < other.rank else other
        return better._replace(read_as=self.read_as | other.read_as, terms=self.terms | other.terms)


def best_fit(
    term: str,
    read_as: TermKind,
    matched: Iterable[tuple[TermKind, Naming]],
    tests: Sequence[VersionTest],
    ecosystem: str | None,
) -> Fit | None:
    """`ecosystem` is the package's own, for its names that have no purl."""
    best = None
    for matched_by, naming in matched:
        placed = [test.place(naming, naming.purl.type if naming.purl else ecosystem) for test in tests]
        place = _BEST_FIRST[max((_BEST_FIRST.index(one) for one, _ in placed), default=0)]
        if best and place == "unknown" and naming.how not in ("source", "ancestor"):
            continue  # Another name for the same thing, such as an image's digest, casts no doubt on its version.
        doubts = [doubt for _, doubt in placed if doubt] + ([ONLY_A_NAME] if matched_by != read_as else [])
        terms = frozenset([term] if place in ("inside", "unknown") else ())
        fit = Fit(
            matched_by, place, "; ".join(dict.fromkeys(doubts)) or None, _shown(naming), frozenset([read_as]), terms
        )
        if not best or fit.rank < best.rank:
            best = fit
        if best.rank == (0, False):
            break
    return best


def _shown(naming: Naming) -> MatchedAs | None:
    if not naming.how:
        return None
    stated = naming.purl if naming.how in ("other_purl", "ancestor") else None
    name = str(stated._replace(version=None, qualifiers=(), subpath=None)) if stated else naming.name
    return MatchedAs(naming.how, name, next(iter(naming.versions), None))
