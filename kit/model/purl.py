"""Package URLs (ECMA-427): parsing and the canonical form."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from kit.caching import text_cache

_LOWER_NAMESPACE = frozenset(
    {"alpm", "apk", "bitbucket", "brew", "composer", "deb", "git", "github", "hex", "luarocks", "qpkg", "rpm"}
)
_LOWER_NAME = (_LOWER_NAMESPACE - {"qpkg", "rpm"}) | {"bitnami", "chrome-extension", "oci", "otp", "pub", "pypi"}
LONGEST = 1 << 16
"""Longer text is not split: its parts would take many times its size."""
_TYPE = re.compile(r"[a-z][a-z0-9.+-]*")
_QUALIFIER_KEY = re.compile(r"[a-z][a-z0-9._-]*")
_CHROME_ID = re.compile(r"[a-p]{32}")
_CHROME_VERSION = re.compile(r"[0-9]+(\.[0-9]+){0,3}")


class Purl(NamedTuple):
    type: str
    namespace: str | None
    name: str
    version: str | None = None
    qualifiers: tuple[tuple[str, str], ...] = ()
    subpath: str | None = None

    def __str__(self) -> str:
        name = _quote_path(self.name) if self.type == "git" else _quote(self.name)
        text = f"pkg:{self.type}/{_quote_path(self.namespace) + '/' if self.namespace else ''}{name}"
        if self.version:
            text += "@" + _quote(self.version)
        if self.qualifiers:
            text += "?" + "&".join(f"{key}={_quote(value)}" for key, value in self.qualifiers)
        return f"{text}#{_quote_path(self.subpath)}" if self.subpath else text


@text_cache(1 << 14)
def _quote(part: str) -> str:
    return quote(part, safe=":")


def _quote_path(path: str) -> str:
    return "/".join(map(_quote, path.split("/")))


@text_cache(4096)
def _segments(path: str, ignored: tuple[str, ...] = ("",)) -> str | None:
    return "/".join(part for part in unquote(path, errors="strict").split("/") if part not in ignored) or None


def build(
    type_: str,
    namespace: str | None,
    name: str,
    version: str | None = None,
    qualifiers: dict[str, str] | None = None,
    subpath: str | None = None,
) -> Purl:
    """A purl from decoded parts, with its type's rules on letter case applied."""
    if namespace and type_ in _LOWER_NAMESPACE:
        namespace = namespace.lower()
    if type_ in _LOWER_NAME:
        name = name.lower().replace("_", "-") if type_ == "pypi" else name.lower()
    if version and type_ == "huggingface":
        version = version.lower()
    if type_ == "mlflow" and "databricks" in (qualifiers or {}).get("repository_url", ""):
        name = name.lower()
    if type_ == "git":  # The namespace is the host, and the name the whole path on it.
        *parts, last = [part for part in f"{namespace or ''}/{name}".split("/") if part] or [""]
        namespace, name = "".join(parts[:1]), "/".join([*parts[1:], last])
    stated = tuple(sorted(pair for pair in qualifiers.items() if pair[1])) if qualifiers else ()
    return Purl(type_, namespace or None, name, version or None, stated, subpath)


def parse(text: str) -> Purl | None:
    """The parts of a purl, or None if it is not one."""
    if len(text) > LONGEST:
        return None
    rest, _, subpath = text.strip().partition("#")
    rest, _, query = rest.partition("?")
    scheme, _, rest = rest.partition(":")
    type_, _, rest = rest.lstrip("/").partition("/")
    version = ""
    if (at := rest.rfind("@")) > 0 or (at == 0 and "/" not in rest):  # A leading @ starts an npm scope.
        rest, version = rest[:at], rest[at + 1 :]
    namespace, _, name = (rest if version else rest.rstrip("/")).rpartition("/")
    if scheme.lower() != "pkg" or not _TYPE.fullmatch(type_.lower()) or not name:
        return None
    try:
        if (qualifiers := _qualifiers(query) if query else {}) is None:
            return None
        name, version = unquote(name, errors="strict"), unquote(version, errors="strict")
        below = _segments(subpath, ("", ".", "..")) if subpath else None
        purl = build(type_.lower(), _segments(namespace), name, version, qualifiers, below)
    except UnicodeDecodeError:
        return None
    return purl if purl.name and _fits_its_type(purl) else None


def _qualifiers(query: str) -> dict[str, str] | None:
    pairs = [pair.partition("=") for pair in query.split("&") if pair]
    qualifiers = {key.lower(): unquote(value, errors="strict") for key, _, value in pairs}
    return qualifiers if len(qualifiers) == len(pairs) and all(map(_QUALIFIER_KEY.fullmatch, qualifiers)) else None


def _fits_its_type(purl: Purl) -> bool:
    """The rules without which it names no package. The docs list those that we leave out."""
    match purl.type:
        case "chrome-extension":
            return bool(_CHROME_ID.fullmatch(purl.name) and _CHROME_VERSION.fullmatch(purl.version or "0"))
        case "otp" | "vcpkg":
            return not purl.namespace
        case "vscode-extension":
            return bool(purl.namespace)
    return True


_PART = r"[A-Za-z0-9._~:-]++"
_LOWER_PART = r"[a-z0-9._~:-]++"
_VALUE = r"(?:[A-Za-z0-9._~:-]++|%2[0BCF]|%40)++"
_COMMON_KEYS = "arch classifier distro distro_name download_url epoch package-id repository_id repository_url rpmmod"
# A pattern cannot compare keys, so it lists the common ones in their order. Any one key alone is in order too.
_IN_ORDER = "".join(rf"(?:{key}={_VALUE}(?:&|\Z))?+" for key in [*_COMMON_KEYS.split(), "tag", "type", "upstream"])
is_plainly_canonical = re.compile(
    rf"pkg:(?:(?:maven|npm|golang|cargo|gem|nuget|generic|docker|cocoapods|conan|conda|cran|hackage|swift)"
    rf"(?:/(?:%40)?{_PART})++|(?:deb|apk|alpm|composer|github|hex|oci|pub)(?:/{_LOWER_PART})++"
    rf"|pypi/[a-z0-9.-]++|rpm/{_LOWER_PART}/{_VALUE})"
    rf"(?:@{_VALUE})?(?:\?(?:[a-z][a-z_-]*+={_VALUE}|{_IN_ORDER}(?<![?&])))?"
).fullmatch
"""A quick test, which some canonical purls fail."""


def canonical(text: str) -> str | None:
    """The canonical spelling of a purl, or None if it is not one."""
    return text if is_plainly_canonical(text) else _respell(text)


@text_cache(1 << 15)
def _respell(text: str) -> str | None:
    if is_plainly_canonical(mended := text.replace("+", "%2B").replace("%3A", ":").removesuffix("?")):
        return mended
    purl = parse(text)
    return str(purl) if purl else None
