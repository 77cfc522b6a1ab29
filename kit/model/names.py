"""The names by which packages, products and licences are compared and looked up."""

import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple
from unicodedata import normalize
from urllib.parse import unquote

from kit.model import purl
from kit.model.name_forms import carried, may_carry_another, without_major
from kit.model.purl import Purl
from kit.model.record import Component, SourcePackage, Target

_LICENSE_REF = re.compile("licenseref-", re.IGNORECASE)
_IMAGE_DIGEST = re.compile("(?<![^ @])sha256:[0-9a-f]{64}")
_DIGEST = re.compile("sha256:[0-9a-f]{64}")
_PATH = re.compile(r"\.*|(\.*|~|[A-Za-z]:)[/\\].*", re.DOTALL)


_SOURCE_QUALIFIER = re.compile(r"[?&](?:upstream|origin)=([^&#]{1,1000})")
SOURCE_RPM = re.compile(r"(.+)-([^-]+-[^-]+)\.(?:no)?src(?:\.rpm)?")
_SOURCE = re.compile(r"([^@\s(]++)[@\s(]*+([^)]*+)\)?")
_ANCESTOR = re.compile(r"(.+)@([^@/]+)")
_is_plain = re.compile(r"(?!v\d)[a-z0-9]++(?:-(?!v?\d)[a-z0-9]++)*+").fullmatch
"""A name that holds no other, and is its own form in the index."""

How = Literal["other_name", "other_purl", "module_path", "file_name", "name_with_version", "source", "ancestor"]


class Naming(NamedTuple):
    """One name of a package, with the purl and the versions that go with that name."""

    how: How | None
    """None for the package's own."""
    name: str
    group: str | None
    purl: Purl | None
    versions: tuple[str, ...]
    """The first counts. Any other is what a purl or a name says instead."""


def plain(text: str) -> str:
    """One spelling, whatever the letter case, padding and way of writing accents."""
    return (text if text.isascii() else normalize("NFC", text)).strip().lower()


def pypi_spelling(name: str) -> str:
    """PyPI takes these three characters for the same."""
    return name.replace("_", "-").replace(".", "-")


def last_segment(name: str) -> str:
    return name[max(name.rfind("/"), name.rfind(":")) + 1 :] if "/" in name or ":" in name else name


def index_form(name: str) -> str:
    """Names that any ecosystem takes for the same have one form in the index."""
    return pypi_spelling(plain(name))


def source_of(package: Component) -> SourcePackage | None:
    """What a distribution built it from, if the document or the purl says. Without a version it has the package's."""
    stated = package.source
    found = None if stated and stated.version else _SOURCE_QUALIFIER.search(package.purl or "")
    if not found or "/" in (text := unquote(found[1]).strip()):
        return stated
    parts = SOURCE_RPM.fullmatch(text) or _SOURCE.fullmatch(text)
    if not parts or (stated and stated.name != parts[1]):
        return stated
    return SourcePackage(parts[1], parts[2] or None)


def namings(package: Component) -> Iterator[Naming]:
    """Every name that the package goes by, its own first."""
    stated = purl.parse(package.purl) if package.purl else None
    is_image = package.type == "container"
    version = package.sure_version or (stated and stated.version) or None
    names = [package.name, *package.other_names]
    if stated and stated.name != package.name:
        names.append(stated.name)
    inner = [found for name in names if (found := carried(name, version, is_image=is_image))]
    version = version or next((found.version for found in inner if found.version), None)
    own = Naming(None, package.name, package.group, stated, _versions(version, stated and stated.version))
    yield from _with_spellings(own)
    for name in package.other_names:
        yield from _with_spellings(Naming("other_name", name, None, None, own.versions))
    for found in inner:
        yield Naming(found.how, found.name, package.group, None, _versions(*own.versions, found.version))
    for other in filter(
        None, map(purl.parse, (*package.other_purls, *(name for name in names if name.startswith("pkg:"))))
    ):
        versions = _versions(other.version or version, dict(other.qualifiers).get("tag"))
        yield from _with_spellings(Naming("other_purl", other.name, None, other, versions))
    if source := source_of(package):
        built_from = stated and stated._replace(name=source.name, version=source.version or stated.version)
        versions = _versions(source.version) or own.versions
        yield from _with_type_of_today(Naming("source", source.name, None, built_from, versions))
    for ancestor in package.ancestors:
        if forked := purl.parse(ancestor):
            yield from _with_spellings(Naming("ancestor", forked.name, None, forked, _versions(forked.version)))
        else:
            name, at = (parts[1], parts[2]) if (parts := _ANCESTOR.fullmatch(ancestor)) else (ancestor, None)
            yield from _with_spellings(Naming("ancestor", name, None, None, _versions(at)))


def _versions(*stated: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, stated)))


def _with_type_of_today(naming: Naming) -> Iterator[Naming]:
    yield naming
    if naming.purl and naming.purl.type == "alpine":
        yield naming._replace(how=naming.how or "other_purl", purl=naming.purl._replace(type="apk", namespace="alpine"))


def _with_spellings(naming: Naming) -> Iterator[Naming]:
    """The naming, and what follows from the way in which it is written."""
    yield from _with_type_of_today(naming)
    stated = naming.purl
    path = "/".join(filter(None, (stated.namespace, stated.name) if stated else (naming.group, naming.name)))
    if stated and ("%" in path or "/" in stated.name):  # Encoded twice, or together with its scope.
        yield _at_path(naming, "other_purl", unquote(path))
    if stated.type == "golang" if stated else "." in path.partition("/")[0]:
        paths = [path]
        if stated and stated.subpath:  # Some tools end a long module path there.
            paths.append(f"{path}/{stated.subpath}")
            yield _at_path(naming, "module_path", paths[-1])
        for shorter, _ in filter(None, map(without_major, paths)):
            yield _at_path(naming, "module_path", shorter)


def _at_path(naming: Naming, how: How, path: str) -> Naming:
    space, _, name = path.rpartition("/")
    moved = naming.purl and naming.purl._replace(namespace=space or None, name=name)
    return Naming(naming.how or how, path, None, moved, naming.versions)


def indexed_names(package: Component) -> Collection[str]:
    """Every name without a group by which a search may find the package."""
    name, stated, others = package.name, package.purl or "", package.other_names
    is_plain = _is_plain(name)
    last = name if is_plain else last_segment(name)
    # The store's one writer runs this. Most packages plainly have one name, or that, a file's and a source's.
    if (
        (not is_plain and (may_carry_another(name) or (":" in name and _may_be_tagged(package, last))))
        or (stated and (not (path := stated.partition("@")[0]).endswith(f"/{last}") or "#" in stated or _is_odd(path)))
        or (others and (not package.sure_version or "/" in "".join(others)))
        or package.other_purls
        or package.ancestors
    ):
        return _index_forms({one for naming in namings(package) for one in (naming.name, (naming.purl or naming).name)})
    source = source_of(package) if package.source or "?" in stated else None
    if not (source or others):
        return (name,) if is_plain else (index_form(name),) if last is name else {index_form(name), index_form(last)}
    inner = [carried(other, package.sure_version, is_image=package.type == "container") for other in others]
    return _index_forms({name, *others, *[found.name for found in (source, *inner) if found]})


def _may_be_tagged(package: Component, last: str) -> bool:
    has_its_version = last.strip() == package.version or not package.sure_version  # Or else its purl may state one.
    return package.type == "container" or has_its_version or package.name.startswith("pkg:")


def _index_forms(names: set[str]) -> set[str]:
    joined = "".join(names)
    return set(map(index_form, names.union(map(last_segment, names)) if "/" in joined or ":" in joined else names))


def _is_odd(purl_path: str) -> bool:
    return ":git/" in purl_path or ("%2" in purl_path and any(code in purl_path for code in ("%25", "%2F", "%2f")))


def product_name(subject: Component | None) -> str | None:
    """A subject's name with its group. A folder that was scanned names no product."""
    if not subject or _PATH.fullmatch(name := subject.name.strip()):
        return None
    return f"{subject.group}/{name}" if subject.group and not name.startswith(f"{subject.group}/") else name


def without_ref(text: str) -> str:
    """SPDX writes a licence that is not on its list, such as BSD, as `LicenseRef-BSD`."""
    return _LICENSE_REF.sub("", text)


def image_digests(package: Component | Target) -> list[str]:
    """An image states its digest as its version."""
    return _IMAGE_DIGEST.findall(f"{package.version} {package.purl}")


def digests_of(package: Component) -> tuple[str, ...]:
    """Its hashes, and any digest in its names, version or purls, as an image has."""
    texts = f"{package.name} {package.version} {package.purl}"
    if package.other_names or package.other_purls:
        texts = " ".join((texts, *package.other_names, *package.other_purls))
    return (*package.hashes, *_DIGEST.findall(texts)) if "sha256:" in texts else package.hashes


def plain_serial(serial: str) -> str:
    """One spelling of what a document calls itself. A fragment names a part of the document."""
    name = serial.strip().partition("#")[0].rstrip("/")
    return name.lower() if name[:9].lower() == "urn:uuid:" else name
