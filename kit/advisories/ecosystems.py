"""OSV's ecosystems: how their names and releases are spelled in a key, and which of them a feed covers."""

import re
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from kit.advisories.values import Key, Scope
from kit.caching import text_cache
from kit.model.distributions import PACKAGE_TYPES, named

LANGUAGES = {
    "bioconductor": "Bioconductor",
    "bitnami": "Bitnami",
    "cargo": "crates.io",
    "composer": "Packagist",
    "conan": "ConanCenter",
    "cran": "CRAN",
    "gem": "RubyGems",
    "github": "GitHub Actions",
    "githubactions": "GitHub Actions",
    "golang": "Go",
    "hackage": "Hackage",
    "hex": "Hex",
    "julia": "Julia",
    "maven": "Maven",
    "npm": "npm",
    "nuget": "NuGet",
    "opam": "opam",
    "pub": "Pub",
    "pypi": "PyPI",
    "swift": "SwiftURL",
    "vscode-extension": "VSCode",
}
"""By purl type."""


class System(NamedTuple):
    ecosystem: str
    numbers: int
    """How many numbers name a release."""
    names: Literal["source", "binary", "both"]
    """Which packages its records name."""

    def release(self, stated: str) -> str | None:
        """As in a key. None if `stated` does not tell."""
        numbers = stated.split(".")
        if self.ecosystem == "SUSE" and stated.isdigit():  # Before its first service pack.
            return f"{stated}.0"
        if self.numbers and (not stated or len(numbers) < self.numbers) and stated != "tumbleweed":
            return None
        return ".".join(numbers[: self.numbers])


SYSTEMS = {
    "almalinux": System("AlmaLinux", 1, "binary"),
    "alpine": System("Alpine", 2, "source"),
    "chainguard": System("Chainguard", 0, "both"),
    "debian": System("Debian", 1, "source"),
    "opensuse": System("openSUSE", 2, "both"),
    "redhat": System("Red Hat", 1, "binary"),
    "rocky": System("Rocky Linux", 1, "both"),
    "suse": System("SUSE", 2, "both"),
    "ubuntu": System("Ubuntu", 2, "source"),
    "wolfi": System("Wolfi", 0, "both"),
}
"""By the name that `kit.model.distributions` gives."""
_SYSTEMS_BY_ECOSYSTEM = {system.ecosystem: system for system in SYSTEMS.values()}
ORDERS = {name: type_ for type_, name in LANGUAGES.items()}
"""The purl type that orders each ecosystem's versions."""
ORDERS |= {system.ecosystem: PACKAGE_TYPES[name] for name, system in SYSTEMS.items()}

_SEPARATORS = re.compile(r"[-_.]+")
_RHEL = re.compile(r"(?:enterprise_linux|rhel_(?:els|extras\w*))(?::|\Z)")
_EXTENDED = re.compile(r"(?:rhel|enterprise_linux)_(?:[aet]us|e[0-9]s|eus_long_life|mission_critical):([0-9]+\.[0-9]+)")
_BEFORE_LAST_NUMBER = re.compile(r"\A.* (?=[0-9])")
"""As in "Module for Python 3 15 SP5"."""
_EL = re.compile(r"(?:::|[.+_])el([0-9]+)")


def key(ecosystem: str, name: str, release: str | None = "") -> Key:
    """Letter case never counts, since many tools write a purl in lower case."""
    name = name.strip().lower()
    if ecosystem in ("PyPI", "crates.io"):
        name = _SEPARATORS.sub("-", name)
    elif ecosystem == "SwiftURL":
        name = name.rpartition("://")[2].removesuffix(".git")
    return Key(ecosystem, name, release)


class Place(NamedTuple):
    ecosystem: str
    release: str = ""
    channel: str = ""


@text_cache(2048)
def place(stated: str) -> Place:
    """From an entry's ecosystem, such as `Ubuntu:Pro:22.04:LTS` or `Red Hat:rhel_eus:9.2::baseos`."""
    ecosystem, _, rest = stated.partition(":")
    if not (system := _SYSTEMS_BY_ECOSYSTEM.get(ecosystem)):
        return Place(ecosystem)
    release = system.release(named(_BEFORE_LAST_NUMBER.sub("", rest)).release) or ""
    if ecosystem != "Red Hat":
        return Place(ecosystem, release, "fips" if "FIPS" in rest else "")
    if extended := _EXTENDED.match(rest):
        return Place(ecosystem, extended[1].partition(".")[0], f"extended:{extended[1]}")
    if _RHEL.match(rest):
        return Place(ecosystem, re.split("[:.]", rest.partition(":")[2])[0])
    return Place(ecosystem, rhel_release(rest), "product")


def rhel_release(text: str) -> str:
    """From a product's name or an rpm's version."""
    return found[1] if (found := _EL.search(text)) else ""


def covered(entries: Mapping[Scope, int], ecosystem: str | None = None) -> set[Scope]:
    """What a feed covers. Give the `ecosystem` of an osv.dev export: its entries for others are only strays.

    Debian's tracker drops a release that has ended, and leaves only its notices of fixes.
    """
    fullest = max((count for scope, count in entries.items() if scope.ecosystem == "Debian"), default=0)
    return {
        scope
        for scope, count in entries.items()
        if ecosystem in (None, scope.ecosystem) and (scope.ecosystem != "Debian" or 10 * count >= fullest)
    }


def is_covered(needs: Scope, scopes: Collection[Scope]) -> bool:
    """An unknown release is matched against all, so any will do."""
    return any(scope.ecosystem == needs.ecosystem for scope in scopes) if needs.release is None else needs in scopes
