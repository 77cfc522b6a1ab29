"""Puts versions in order as their ecosystem does, or says that it cannot. An ecosystem is a purl's type."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from kit.model.versions import distributions, languages
from kit.model.versions.keys import Key, Order

_ORDERS: dict[str | None, Order] = {
    **dict.fromkeys(
        [
            "npm",
            "golang",
            "cargo",
            "hex",
            "swift",
            "cocoapods",
            "julia",
            "github",
            "githubactions",
            "vscode-extension",
            "semver",
        ],
        languages.semver,
    ),
    **dict.fromkeys(["apk", "alpine", "ebuild"], distributions.apk),
    **dict.fromkeys(["cran", "bioconductor", "hackage"], languages.numbers_only),
    "alpm": distributions.alpm,
    "bitnami": languages.bitnami,
    "composer": languages.composer,
    "deb": distributions.deb,
    "gem": languages.rubygems,
    "maven": languages.maven,
    "nuget": languages.nuget,
    "opam": distributions.deb_part,
    "pub": languages.pub,
    "pypi": languages.pypi,
    "rpm": distributions.rpm,
}
DISTRIBUTIONS = ("deb", "rpm", "apk", "alpine", "alpm")
"""Ecosystems whose versions end in the distribution's own revision."""
_EPOCH = re.compile(r"\A[0-9]+:")
_PREFIX = re.compile(r"\A(?:[vV]|go)(?=\d)")
_VERSION = re.compile(r"[0-9][0-9A-Za-z._+~^:!-]{0,199}")
_DATE = r"(?:199|20[0-4])[0-9](?:0[1-9]|1[0-2])[0-3][0-9][0-9]{0,9}(?![0-9a-f])"
_COMMIT = rf"(?!{_DATE})(?:[0-9a-f]{{7,}}|[0-9A-F]{{7,}})(?:-dirty)?"
"""One short hash in 27 has only digits. Only a date, as in 20240203, is taken for a version."""
_PLACEHOLDER = re.compile(rf"{_COMMIT}|[0-9.]+\.[xX](?:\.[0-9xX.]*|-dev)?|[0-9.]*9{{7}}-dev")
"""A commit's hash, a series such as 1.x, or Composer's number for a branch."""

_REVISION, _LABEL = r"-[^-]*\Z", r"\+.*"
_ADDITIONS: dict[str | None, tuple[str, ...]] = {
    **dict.fromkeys(["apk", "alpine", "ebuild"], (r"-r\d+\Z",)),
    **dict.fromkeys(["rpm", "alpm"], (_REVISION,)),
    **dict.fromkeys(["pypi", "pub"], (_LABEL,)),
    "bitnami": (r"-\d+\Z",),
    "deb": (
        _REVISION,
        r"\A.*[+~.]really[.+-]?(?=\d)",  # 5.6.1+really5.4.5 is a return to 5.4.5.
        r"(?:[+~.-]?(?:dfsg|ubuntu|build)|[+~.](?:ds|repack|deb|nmu)|\+b\d).*",
    ),
    "maven": (r"[.-]redhat-\d+\Z", r"[.-](?:jre\d*|android)\Z"),
}
"""What a packager adds to the version of a project's release, from the outside in."""
_USUAL_ADDITIONS = (r"-r?\d[^-]*\Z", _LABEL)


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


def as_precise_as(ecosystem: str | None, version: str, bound: str) -> str:
    """`version` without the epoch, revision or local label that `bound` does not have."""
    if not is_version(version):
        return version
    rest = without_epoch(version)
    epoch = version.removesuffix(rest) if has_epoch(bound) else ""
    for addition in _lacking(ecosystem, bound):
        rest = re.sub(addition, "", rest)
    return epoch + rest


def precision_of(ecosystem: str | None, bound: str) -> tuple[bool, int]:
    """Bounds with the same precision make the same of a version in `as_precise_as`."""
    return has_epoch(bound), len(list(_lacking(ecosystem, bound)))


def _lacking(ecosystem: str | None, bound: str) -> Iterator[str]:
    additions = _ADDITIONS.get(ecosystem, () if ecosystem in _ORDERS else _USUAL_ADDITIONS)
    return takewhile(lambda addition: not re.search(addition, bound), additions)


def key_of_any_text(ecosystem: str | None, text: str) -> Key | None:
    """Where the ecosystem's own tools would put `text`, even if it is no version."""
    epoch = _EPOCH.match(text)
    key = _ORDERS.get(ecosystem, languages.general)(text[epoch.end() :] if epoch else text)
    return None if key is None else (int(epoch[0][:-1]) if epoch else 0, *key)


@lru_cache(maxsize=1 << 16)
def sort_key(ecosystem: str | None, version: str) -> Key | None:
    """Compares with the other keys of its ecosystem. None if `version` is no version there."""
    version = plain(version)
    return key_of_any_text(ecosystem, version) if is_version(version) else None


def compare(ecosystem: str | None, left: str, right: str) -> int | None:
    """-1 if `left` is older, 0 if they are the same version, 1 if it is newer, and None if one is no version."""
    first, second = sort_key(ecosystem, left), sort_key(ecosystem, right)
    if first is None or second is None:
        return 0 if plain(left) == plain(right) else None
    return (first > second) - (first < second)
