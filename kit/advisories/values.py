"""What is kept of an advisory, and what matching gives. Kept values encode as arrays, to be small."""

from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from kit.model.record import Severity
from kit.parsing.dates import Instant


class Scope(NamedTuple):
    """What a feed may cover."""

    ecosystem: str
    """As OSV spells it, without the release."""
    release: str | None = ""
    """Empty where the ecosystem has no releases. None where a package's release is unknown."""


class Key(NamedTuple):
    ecosystem: str
    name: str
    release: str | None = ""
    """None asks for the entries of every release."""

    @property
    def scope(self) -> Scope:
        return Scope(self.ecosystem, self.release)


class Advisory(Struct, frozen=True, array_like=True, gc=False):
    id: str
    aliases: tuple[str, ...] = ()
    cves: tuple[str, ...] = ()
    """All that it is about, also those that are no alias of it."""
    modified: Instant | None = None
    withdrawn: bool = False
    severity: Severity = "unknown"
    score: int | float | None = None
    summary: str = ""
    unreadable: bool = False
    """Only its names and packages are known, so any edition that can be read outranks it."""


def is_malicious(advisory: str) -> bool:
    return advisory.startswith("MAL-")


class Span(Struct, frozen=True, array_like=True, gc=False):
    """Affected versions. An end that is None is open."""

    start: str | None = None
    end: str | None = None
    ending: Literal["fixed", "last_affected", "limit"] = "fixed"

    @property
    def fixed(self) -> str | None:
        return self.end if self.ending == "fixed" else None

    def __str__(self) -> str:
        below = "<=" if self.ending == "last_affected" else "<"
        bounds = self.start and f">={self.start}", self.end and f"{below}{self.end}"
        return ", ".join(filter(None, bounds)) or "*"


class Entry(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """What one advisory says about one package in one release."""

    advisory: str
    spans: tuple[Span, ...] = ()
    versions: tuple[str, ...] = ()
    """Affected versions that no span holds."""
    severity: Severity | None = None
    """The distribution's own rating for this package."""
    channel: str = ""
    """Empty for the release itself. Otherwise `fips`, `extended:9.2` or `product`."""
    streams: tuple[str, ...] = ()
    """The rpm module streams that the fix may be for, such as `nodejs:18`."""
    last_known: Span | None = None
    """For an open span: the versions that the publisher knows to be affected."""


class Provider(Protocol):
    def entries(self, key: Key) -> Iterable[Entry]: ...

    def advisories(self, ids: Collection[str]) -> Mapping[str, Advisory]:
        """The latest edition of each."""

    def maven_groups(self, artifact: str) -> Collection[str]:
        """Those under which advisories name it."""


class Doubt(StrEnum):
    """Why a match may not hold. Of several, the first here is given."""

    VERSION = "the version cannot be ordered"
    RANGE = "the advisory's versions cannot be ordered"
    RELEASE = "the release of the distribution is unknown"
    STREAM = "the module stream is unknown"
    PRODUCT = "the fix is for a Red Hat product that the package may not be from"
    ANCESTOR = "the advisory is about what the package was forked from"
    GROUP = "the package's group may be missing or guessed"
    TWO_VERSIONS = "the package states two versions, and only one is affected"
    PLACEHOLDER = "version 0.0.0 may stand for any version"
    UNBOUNDED = "the advisory does not say where the affected versions end"
    PLATFORM = "the advisory holds only on some platforms or with another product"
    NAME_ONLY = "only the name fits a malicious package"
    BEYOND_KNOWN = "the version is past the last one known to be affected"
    IMPRECISE = "the version lacks its patch level or revision"
    BACKPORT = "a distributor's build may hold the fix under this version"
    EPOCH = "the version states no epoch"
    NAME = "only the name fits"
    SERIES = "the advisory names only the start of the version"
    OLDER = "the version is older than one that the advisory calls fixed or last affected"
    BUILD = "the advisory may be about another build or edition"
    HOLDER = "the advisory is about the package in a product that it may not be in"
    UNNAMED = "the advisory is about the package in one product, and the document names none"
    UNLISTED = "the advisory is about a part of the product that the document does not list"


class Unchecked(StrEnum):
    """Why finding nothing in a package says nothing."""

    NO_PURL = "it has no purl"
    NO_ECOSYSTEM = "advisories are not matched for its purl type"
    NO_GROUP = "its purl has no Maven group"
    NO_DISTRIBUTION = "its distribution is unknown"
    OTHER_DISTRIBUTION = "advisories are not matched for its distribution"
    NO_SOURCE = "its source package is not stated"


class Match(Struct, frozen=True, kw_only=True, gc=False, cache_hash=True):
    """One vulnerability in one package, however many advisories state it."""

    id: str
    aliases: tuple[str, ...]
    advisories: tuple[str, ...]
    cves: tuple[str, ...]
    severity: Severity
    score: int | float | None
    summary: str
    fixed: str | None
    uncertain: Doubt | None
    evidence: str
    """The name and versions that the advisory gives, such as `Debian:12 openssl <3.0.11-1`."""
    order: str
    """The purl type by which `fixed` and `spans` are ordered."""
    spans: tuple[Span, ...]
    """All that its advisories, and others under the same names, call affected in this package."""


class Outcome(NamedTuple):
    matches: list[Match]
    needs: Scope | None
    """What a feed must cover for the package to count as checked."""
    unchecked: Unchecked | None


class Upgrade(NamedTuple):
    version: str
    clears: tuple[str, ...]
    """The ids of the matches."""
