"""Puts two versions in order as their ecosystem does, or says that it cannot."""

import re
from functools import lru_cache
from importlib import import_module
from typing import Any

_SEMVER = "SemverVersion"
_GENERAL = "MavenVersion"
"""Maven's rules take any text and know the usual pre-release words, so they serve where no others do."""
_SCHEMES = {
    **dict.fromkeys(["npm", "golang", "cargo", "hex", "pub", "swift", "cocoapods", "bitnami", "semver"], _SEMVER),
    "alpine": "AlpineLinuxVersion",
    "alpm": "ArchLinuxVersion",
    "apk": "AlpineLinuxVersion",
    "conan": "ConanVersion",
    "deb": "DebianVersion",
    "ebuild": "GentooVersion",
    "gem": "RubygemsVersion",
    "nuget": "NugetVersion",
    "pypi": "PypiVersion",
    "rpm": "RpmVersion",
}
DISTRIBUTIONS = ("deb", "rpm", "apk", "alpine", "alpm")
"""Ecosystems whose versions end in the distribution's own revision."""
_EPOCH = re.compile(r"\A\d+:")
_PREFIX = re.compile(r"\A(?:[vV]|go)(?=\d)")
_VERSION = re.compile(r"[0-9][0-9A-Za-z._+~^:!-]{0,199}")
_PLACEHOLDER = re.compile(r"(?=[0-9]*[a-f])[0-9a-f]{7,}|.*\.[xX](?:\..*)?")
"""A commit's hash, or a series such as 1.x."""
_SEMVER_FORM = re.compile(r"(\d+(?:\.\d+){0,2}(?:-[0-9A-Za-z.-]+)?)(?:\+.*)?")


def plain(version: str) -> str:
    return _PREFIX.sub("", version.strip())


def has_epoch(version: str) -> bool:
    return bool(_EPOCH.match(version))


def without_epoch(version: str) -> str:
    return _EPOCH.sub("", version)


def with_epoch(version: str, epoch: str | None) -> str:
    """A purl may state the epoch as a qualifier."""
    return f"{epoch}:{version}" if version and epoch and not has_epoch(version) else version


def is_version(text: str) -> bool:
    """Not `latest`, `${version}`, a commit or a range."""
    return bool(_VERSION.fullmatch(text)) and not _PLACEHOLDER.fullmatch(text)


def compare(ecosystem: str | None, left: str, right: str) -> int | None:
    """Negative if `left` is older, 0 if they are the same version, and None if one of them is no version."""
    left, right = plain(left), plain(right)
    if left == right:
        return 0
    if not (is_version(left) and is_version(right)):
        return None
    if ecosystem not in _SCHEMES and (has_epoch(left) or has_epoch(right)):
        ecosystem = "deb"
    for scheme in _SCHEMES.get(ecosystem or "", _GENERAL), _GENERAL:
        first, second = _parsed(scheme, left), _parsed(scheme, right)
        if first is not None and second is not None:
            try:
                return -1 if first < second else int(second < first)
            except Exception:  # univers raises all kinds of error for odd versions.
                return None
    return None


@lru_cache(maxsize=4096)
def _parsed(scheme: str, version: str) -> Any:
    if scheme == _SEMVER:  # univers would order by build metadata, and take a fourth number for some.
        if not (parts := _SEMVER_FORM.fullmatch(version)):
            return None
        version = parts[1]
    kind = getattr(import_module("univers.versions"), scheme)  # Only here, as it takes as long as our own start.
    try:
        return kind(version)
    except Exception:
        return None
