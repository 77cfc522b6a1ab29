"""SPDX 2: the shape that we rely on, and its mapping."""

import re
from functools import lru_cache
from operator import attrgetter

from msgspec import Struct, field

from kit import jsonio, model
from kit.formats.builder import NO_ASSERTION, RecordBuilder
from kit.formats.versions import Versions
from kit.wire import Essential

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(2, 0), current=(2, 2), newest=(2, 3))
_TOOL_VERSION = re.compile(r"(.+?)(?:[- ]+\(?)(v?\d[^\s)]*|dev)\)?")


class _Wire(Struct, rename="camel", gc=False):
    pass


class Checksum(_Wire):
    algorithm: str
    checksum_value: str


class ExternalRef(_Wire):
    reference_type: str
    reference_locator: str


class Package(_Wire):
    name: str
    id: str | None = field(default=None, name="SPDXID")
    version_info: str | None = None
    supplier: str | None = None
    license_declared: str | None = None
    license_concluded: str | None = None
    primary_package_purpose: str | None = None
    checksums: tuple[Checksum, ...] = ()
    external_refs: tuple[ExternalRef, ...] = ()


class Element(_Wire):
    id: str | None = field(default=None, name="SPDXID")


class Relationship(_Wire):
    spdx_element_id: str = ""
    relationship_type: str = ""
    related_spdx_element: str = ""


class CreationInfo(_Wire):
    created: str | None = None
    creators: tuple[str, ...] = ()


class Sbom(_Wire):
    """The parts of an SPDX 2 document that we read."""

    spdx_version: str
    id: str = field(default="SPDXRef-DOCUMENT", name="SPDXID")
    name: str | None = None
    creation_info: CreationInfo | None = None
    document_describes: tuple[str, ...] = ()
    packages: Essential[list[Package] | None] = None
    files: tuple[Element, ...] = ()
    snippets: tuple[Element, ...] = ()
    relationships: Essential[list[Relationship] | None] = None


SCHEMAS = {"input-spdx": Sbom}
_hash_pair = attrgetter("algorithm", "checksum_value")


def validate(out: RecordBuilder) -> Sbom:
    if version := jsonio.peek_at(out.document.members, "spdxVersion"):
        VERSIONS.check(version.upper().removeprefix("SPDX-"), "/spdxVersion", out)
    return out.decode(Sbom)


def normalize(sbom: Sbom, out: RecordBuilder) -> None:
    _creation(sbom.creation_info or CreationInfo(), out)
    entries = sbom.packages or []
    out.components += [_package(entry, f"/packages/{index}", out) for index, entry in enumerate(entries)]
    entries.clear()  # So that a large document is not held twice.
    packages = out.by_ref()
    described = {ref for ref in _relationships(sbom, packages, out) if ref in packages}
    if len(described) == 1:
        out.subject = packages[described.pop()]
    elif sbom.name:
        out.subject = model.Component(name=sbom.name, purl=None, ref=sbom.id, version=None)


def _creation(info: CreationInfo, out: RecordBuilder) -> None:
    out.created = out.instant(info.created, "/creationInfo/created")
    for creator in info.creators:
        kind, _, name = (part.strip() for part in creator.partition(":"))
        if kind.lower() != "tool":
            out.author = out.author or name or None
        elif name and not out.tool:
            found = _TOOL_VERSION.fullmatch(name[:500])
            out.tool = model.Tool(found[1], found[2]) if found else model.Tool(name)


def _package(entry: Package, at: str, out: RecordBuilder) -> model.Component:
    purl, cpes = None, []
    for reference in entry.external_refs:
        if reference.reference_type == "purl":
            stated = out.purl(reference.reference_locator, at, "/externalRefs")
            if purl and stated and stated != purl:  # One package under several names: each must be found.
                out.extra_components.append(model.Component(name=entry.name, purl=stated, version=entry.version_info))
            purl = purl or stated
        elif reference.reference_type.endswith(("cpe23Type", "cpe22Type")):
            cpes.append(reference.reference_locator)
    return model.Component(
        cpes=tuple(sorted(set(cpes))) if cpes else (),
        hashes=out.hashes(map(_hash_pair, entry.checksums), at, "/checksums") if entry.checksums else (),
        licenses=_licenses(entry, at, out),
        name=entry.name,
        purl=purl,
        ref=entry.id,
        supplier=_party(entry.supplier),
        type=entry.primary_package_purpose and entry.primary_package_purpose.lower().replace("_", "-"),
        version=None if entry.version_info in NO_ASSERTION else entry.version_info,
    )


def _licenses(entry: Package, at: str, out: RecordBuilder) -> tuple[str, ...]:
    declared = out.licenses((entry.license_declared,), at, "/licenseDeclared")
    if entry.license_concluded == entry.license_declared:
        return declared
    concluded = out.licenses((entry.license_concluded,), at, "/licenseConcluded")
    return tuple(sorted({*declared, *concluded})) if declared and concluded else declared or concluded


@lru_cache(maxsize=4096)
def _party(stated: str | None) -> str | None:
    name = re.sub(r"^(Organization|Person):", "", stated or "").strip()
    return None if name in NO_ASSERTION else name


@lru_cache(maxsize=256)
def _meaning(relationship_type: str) -> str:
    kind = relationship_type.upper()
    return "DEPENDENCY_OF" if kind.endswith("DEPENDENCY_OF") else kind


def _relationships(sbom: Sbom, packages: dict[str, model.Component], out: RecordBuilder) -> list[str]:
    """Map the dependencies, and return what the document says that it describes."""
    described = list(sbom.document_describes)
    others = {sbom.id, *(element.id for element in (*sbom.files, *sbom.snippets))}
    for index, entry in enumerate(sbom.relationships or ()):
        start, end, kind = entry.spdx_element_id, entry.related_spdx_element, _meaning(entry.relationship_type)
        if kind in ("DEPENDS_ON", "DEPENDENCY_OF"):
            if end not in NO_ASSERTION and start not in NO_ASSERTION:
                out.depends(*((start, (end,)) if kind == "DEPENDS_ON" else (end, (start,))))
            if start not in packages or end not in packages:
                for ref, member in (start, "spdxElementId"), (end, "relatedSpdxElement"):
                    if not (ref in packages or ref in others or ref.startswith(("NO", "DocumentRef-"))):
                        out.unmapped(f"/relationships/{index}/{member}", "ref_dangling", ref)
        elif kind == "DESCRIBES" and start == sbom.id:
            described.append(end)
        elif kind == "DESCRIBED_BY" and end == sbom.id:
            described.append(start)
    return described
