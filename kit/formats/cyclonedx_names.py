"""What else a CycloneDX component is called: in its evidence, its pedigree and the properties that tools add."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Raw, Struct

from kit.formats.builder import RecordBuilder
from kit.model import purl
from kit.model.names import SOURCE_RPM
from kit.model.record import Component, SourcePackage
from kit.parsing import jsonio

_CPE, _TRIVY, _SYFT = "syft:cpe23", "aquasecurity:trivy:", "syft:metadata:"
_PATHS = f"{_TRIVY}FilePath", f"{_SYFT}virtualPath"
_ARCHIVES = ".jar", ".war", ".ear", ".aar", ".hpi", ".jpi", ".whl", ".egg", ".gem", ".nupkg"
may_name = re.compile(
    rb'"(?:syft:(?:cpe23|metadata:(?:source|origin|modul|virtualP))|aquasecurity:trivy:(?:Src|Repo|Ima|FileP)'
    rb"|ingest-kit:v)"
).search
"""Whether the text of properties holds one that we read."""
_OTHER_NAMING = re.compile(rb'"(?:syft:metadata:(?:source|origin|modul|virtualP)|aquasecurity:trivy:|ingest-kit:v)')


class Property(Struct, gc=False):
    name: str | None = None
    value: str | int | None = None


class Method(Struct, gc=False):
    technique: str | None = None
    value: str | None = None


class Identity(Struct, rename="camel", gc=False):
    field: str | None = None
    concluded_value: str | None = None
    methods: tuple[Method, ...] = ()


class Ancestor(Struct, gc=False):
    name: str | None = None
    version: str | None = None
    purl: str | None = None
    pedigree: "Pedigree | None" = None


class Issue(Struct, gc=False):
    type: str | None = None
    id: str | None = None


class Patch(Struct, gc=False):
    resolves: tuple[Issue, ...] = ()


class Pedigree(Struct, gc=False):
    ancestors: tuple[Ancestor, ...] = ()
    patches: tuple[Patch, ...] = ()


class _Listed(Struct):
    properties: tuple[Property, ...] = ()


def add_purls(package: Component, texts: Iterable[str]) -> None:
    own = (package.purl or "").partition("?")[0]  # A ref is often the purl, with a qualifier that makes it unique.
    others = (text for text in map(purl.canonical, texts) if text and text.partition("?")[0] != own)
    package.other_purls = _with(package.other_purls, others)


def add_ref(package: Component, ref: str, own_purl: str) -> None:
    """A ref outlives an upgrade, so beside the same package's purl it names nothing more."""
    if ref.startswith("pkg:") and not ("@" in own_purl and ref.startswith(own_purl[: own_purl.rfind("@") + 1])):
        add_purls(package, [ref])


def add_identities(package: Component, stated: tuple[Identity, ...] | Identity) -> None:
    identities = stated if isinstance(stated, tuple) else (stated,)
    # Before 1.6 only a method could give the value. Most give a file's path instead.
    values = [text for one in identities for text in (one.concluded_value, *(m.value for m in one.methods)) if text]
    if purls := [value for value in values if value.startswith("pkg:") and value != package.purl]:
        add_purls(package, purls)
    package.cpes = _with(package.cpes, [value for value in values if value.startswith("cpe:")])
    _add_names(package, [*(one.concluded_value for one in identities if one.field == "name"), *map(_archive, values)])


def ancestors(pedigree: Pedigree, at: str, out: RecordBuilder) -> Iterator[str]:
    for index, one in enumerate(pedigree.ancestors):
        path = f"{at}/pedigree/ancestors/{index}"
        if stated := out.purl(one.purl, path, "/purl"):
            yield stated
        elif one.name:
            yield f"{one.name}@{one.version}" if one.version else one.name
        if one.pedigree:
            yield from ancestors(one.pedigree, path, out)


def add_properties(package: Component, raw: Raw, at: str, out: RecordBuilder) -> None:
    """Properties are most of some documents' bytes, so only a list that names something is decoded."""
    if not may_name(raw):
        return
    properties = jsonio.peek(raw, list[Property]) or out.decode(_Listed, {"properties": raw}, at).properties
    if cpes := [entry.value for entry in properties if entry.name == _CPE and entry.value]:
        package.cpes = _with(package.cpes, map(str, cpes))
    if len(cpes) == len(properties) or not _OTHER_NAMING.search(raw):
        return
    stated = [(entry.name, str(entry.value)) for entry in properties if entry.name and entry.value]
    by_name = dict(stated)
    package.source = _source(by_name)
    package.module = by_name.get(f"{_SYFT}modularityLabel")
    package.version_uncertain = by_name.get("ingest-kit:versionUncertain") == "true"
    _add_names(package, [_archive(value) for name, value in stated if name in _PATHS])
    if package.type == "container":
        _add_image(package, stated, at, out)


def _add_image(package: Component, stated: list[tuple[str, str]], at: str, out: RecordBuilder) -> None:
    _add_names(package, [value for name, value in stated if name == f"{_TRIVY}RepoTag"])
    pinned = [value.rpartition("@") for name, value in stated if name in (f"{_TRIVY}RepoDigest", f"{_TRIVY}ImageID")]
    digests = out.hashes([digest.partition(":")[::2] for *_, digest in pinned], at, "/properties")
    package.hashes = tuple(sorted({*package.hashes, *digests}))
    purls = (
        purl.build("oci", None, repository.rpartition("/")[2], digest, {"repository_url": repository})
        for repository, _, digest in pinned
    )
    add_purls(package, map(str, purls))


def _source(stated: dict[str, str]) -> SourcePackage | None:
    if name := stated.get(f"{_TRIVY}SrcName"):
        version, release, epoch = (stated.get(f"{_TRIVY}Src{part}") for part in ("Version", "Release", "Epoch"))
        version = f"{version}-{release}" if version and release else version
        return SourcePackage(name, f"{epoch}:{version}" if version and epoch not in (None, "0") else version)
    if found := SOURCE_RPM.fullmatch(stated.get(f"{_SYFT}sourceRpm", "")[:512]):
        return SourcePackage(found[1], found[2])
    name = stated.get(f"{_SYFT}source") or stated.get(f"{_SYFT}originPackage")
    return SourcePackage(name, stated.get(f"{_SYFT}sourceVersion")) if name else None


def _archive(path: str) -> str | None:
    """In `a.war:b.jar` the package is the last."""
    return path[max(map(path.rfind, "/\\:")) + 1 :] if path.lower().endswith(_ARCHIVES) else None


def _add_names(package: Component, names: Iterable[str | None]) -> None:
    package.other_names = _with(package.other_names, [name for name in names if name and name != package.name])


def _with(values: tuple[str, ...], more: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*values, *more])) if more else values
