"""Names that hold more than a name: a version, a file's ending, or a Go module's major version."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

_LONGEST_NAME = 1000
"""Nothing is derived from a longer one."""
_GO_MAJOR = re.compile(r"([/.])v(\d{1,4})\Z")
_ENDINGS = r"[jwera]ar|[hj]pi|whl|egg|gem|crate|nupkg|rpm|deb|apk|zip|tgz|tar(?:\.(?:gz|bz2|xz|zst))?|dll|exe"
_ARCHIVE = re.compile(rf"\.(?:{_ENDINGS})\Z", re.IGNORECASE)
_SEPARATOR = re.compile(r"[/\\:]")
_RPM_FILE = re.compile(r"(.+)-(\d[^-]*-[^-]+)\.\w+")
_BUILD_TAGS = re.compile(r"-(?:py|cp|pp)\d.*|_(?:all|amd64|arm64|armhf|armel|i386|ppc64el|s390x|riscv64)\Z")
_AT_VERSION = re.compile(r"(?P<name>.+?)(?::[\w.-]+)?@(?P<version>v?\d[^/@]*|sha256:\w+|latest)")
_TAGGED = re.compile(r"(?P<name>.+):(?P<version>[\w.+-]+)")
_PLAIN_TAG = re.compile(r"v?\d+(?:[.-]|\Z)|latest\Z")
_VERSION_START = re.compile(r"(?<=.)(?:[-_ ]v?|(?<=[^\W\d])\.)(?=\d)")
_ENDS_IN_VERSION = re.compile(r"[-_ ]v?\d+\.\d[^-_ ]*\Z")
_WHOLE_VERSION = re.compile(r"\d+(?:\.\d+)+[a-z]?")
_DOTTED_VERSION = re.compile(r"\d+\.\d[\w.+~-]*")
_FILE_VERSIONS = _DOTTED_VERSION, re.compile(r"\d+")
may_carry_another = re.compile(
    # One class in front is fastest.
    rf"[-_ .:@/v](?:(?<!v)(?:v|(?<!\d[.]))\d|(?<=[.])(?i:{_ENDINGS})\s*\Z|(?<=@)[sl]|(?<=:)latest|(?<=\Av)\d)"
).search
"""A quick test, which any name passes that is more than a package's, bar an image's with a word for its tag."""


class Carried(NamedTuple):
    how: Literal["file_name", "name_with_version"]
    name: str
    version: str | None


def without_major(module: str) -> tuple[str, str] | None:
    """A Go module's path without the `/v2` or `.v2` at its end, and that number."""
    found = _GO_MAJOR.search(module)
    if not found or not found.start() or (found[1] == "." and not module.startswith("gopkg.in/")):
        return None
    return module[: found.start()], found[2]


def carried(name: str, version: str | None = None, *, is_image: bool = False) -> Carried | None:
    """The package in a name like `zlib-1.2.11`, `nginx:1.25` or `lib/log4j-core-2.13.3.jar`.

    `version` is the one that is stated beside the name. It tells `gcc-12` at 12.2 from `utf-8` at 1.0.
    """
    if len(name := name.strip()) > _LONGEST_NAME:
        return None
    if ending := _ARCHIVE.search(name):
        stem = _SEPARATOR.split(name[: ending.start()])[-1]
        parts = _RPM_FILE.fullmatch(stem) if ending[0].lower() == ".rpm" else None
        inner = (parts[1], parts[2]) if parts else _before_version(_BUILD_TAGS.sub("", stem), version, _FILE_VERSIONS)
        return Carried("file_name", *(inner or (stem, None))) if stem else None
    if (found := _AT_VERSION.fullmatch(name)) or (found := _TAGGED.fullmatch(name)):
        tag = found["version"]
        if found.re is _AT_VERSION or is_image or tag == version or _PLAIN_TAG.match(tag):
            return Carried("name_with_version", found["name"], tag)
    inner = _before_version(name, version, (_WHOLE_VERSION,) if version else (_DOTTED_VERSION,))
    return Carried("name_with_version", *inner) if inner else None


def _before_version(name: str, version: str | None, forms: Iterable[re.Pattern[str]]) -> tuple[str, str] | None:
    starts = list(_VERSION_START.finditer(name))
    if version:
        stated = version.rpartition(":")[2].removeprefix("v")
        for start in starts:
            tail = name[start.end() :]
            if tail == stated or stated.startswith((f"{tail}.", f"{tail}-")) or tail.startswith(f"{stated}-"):
                return name[: start.start()], tail
    for form in forms:
        # The last one that follows a word, since log4j-1.2-api-2.17.1 is no log4j.
        for start in reversed(starts):
            if form.fullmatch(name, start.end()) and not _ENDS_IN_VERSION.search(name, 0, start.start()):
                return name[: start.start()], name[start.end() :]
    return None
