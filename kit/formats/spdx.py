"""SPDX 2: the shape that we rely on, and its mapping."""

import re
from functools import cache
from operator import attrgetter

from msgspec import Struct, field

from kit.caching import text_cache
from kit.formats.builder import RecordBuilder, consumed
from kit.formats.parties import party, tool
from kit.formats.versions import Versions
from kit.model import record as model
from kit.model.licenses import NO_ASSERTION, checked
from kit.parsing.wire import Essential

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(2, 0), current=(2, 2), newest=(2, 3))
DOCUMENT_ID = "SPDXRef-DOCUMENT"
_LONGEST_NAME = 300
"""Some tools give a licence's whole text as its name. Its id stays then."""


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


class ExtractedLicense(_Wire):
    license_id: str | None = None
    name: str | None = None


class CreationInfo(_Wire):
    created: str | None = None
    creators: tuple[str, ...] = ()


class Sbom(_Wire):
    """The parts of an SPDX 2 document that we read."""

    spdx_version: str | float
    id: str = field(default=DOCUMENT_ID, name="SPDXID")
    name: str | None = None
    creation_info: CreationInfo | None = None
    document_describes: tuple[str, ...] = ()
    packages: Essential[list[Package] | None] = None
    has_extracted_licensing_infos: tuple[ExtractedLicense, ...] = ()
    files: tuple[Element, ...] = ()
    snippets: tuple[Element, ...] = ()
    relationships: Essential[list[Relationship] | None] = None


SCHEMAS = {"input-spdx": Sbom}
_hash_pair = attrgetter("algorithm", "checksum_value")


def validate(out: RecordBuilder) -> Sbom:
    VERSIONS.check_member(out.document.members.get("spdxVersion"), "/spdxVersion", out, prefix="SPDX-")
    return out.decode(Sbom)


def normalize(sbom: Sbom, out: RecordBuilder) -> None:
    _creation(sbom.creation_info or CreationInfo(), out)
    out.components += [_package(entry, f"/packages/{index}", out) for index, entry in consumed(sbom.packages)]
    _name_licenses(sbom.has_extracted_licensing_infos, out)
    packages = out.by_ref()
    described = _relationships(sbom, packages, out) & packages.keys()
    if len(described) == 1 and (only := packages[described.pop()]).name:
        out.subject = only
    elif sbom.name:
        out.subject = model.Component(name=sbom.name, purl=None, ref=sbom.id, version=None)


def _creation(info: CreationInfo, out: RecordBuilder) -> None:
    out.created = out.instant(info.created, "/creationInfo/created")
    for creator in info.creators:
        if creator.lstrip().lower().startswith("tool:"):
            out.tool = out.tool or tool(creator)
        else:
            out.author = out.author or party(creator)


def _package(entry: Package, at: str, out: RecordBuilder) -> model.Component:
    purl, cpes = None, []
    version = entry.version_info or out.number_at(at, "/versionInfo")
    version = None if version in NO_ASSERTION else version
    for reference in entry.external_refs:
        kind = _reference_kind(reference.reference_type) or reference.reference_locator[:4]
        if kind == "pkg:":
            stated = out.purl(reference.reference_locator, at, "/externalRefs")
            if purl and stated and stated != purl:  # One package under several names: each must be found.
                out.count_repeated(len(f"{entry.name}{version}"))
                out.extra_components.append(model.Component(name=entry.name, purl=stated, version=version))
            purl = purl or stated
        elif kind == "cpe:":
            cpes.append(reference.reference_locator)
    return model.Component(
        cpes=tuple(sorted(set(cpes))) if cpes else (),
        hashes=out.hashes(map(_hash_pair, entry.checksums), at, "/checksums") if entry.checksums else (),
        licenses=_licenses(entry, at, out),
        name=entry.name,
        purl=purl,
        ref=entry.id,
        supplier=party(entry.supplier),
        type=entry.primary_package_purpose and entry.primary_package_purpose.lower().replace("_", "-"),
        version=version,
    )


@text_cache(256)
def _reference_kind(reference_type: str) -> str:
    """How a locator of this type should start. Under any other type, its own start tells what it is."""
    return {"purl": "pkg:", "cpe22type": "cpe:", "cpe23type": "cpe:"}.get(reference_type.strip().lower(), "")


def _licenses(entry: Package, at: str, out: RecordBuilder) -> tuple[str, ...]:
    kept, invalid = checked((entry.license_declared, entry.license_concluded))
    for text in invalid:
        member = "licenseDeclared" if text in (entry.license_declared or "") else "licenseConcluded"
        out.unmapped(f"{at}/{member}", "license_invalid", text)
    return kept


def _name_licenses(extracted: tuple[ExtractedLicense, ...], out: RecordBuilder) -> None:
    """A `LicenseRef-` id means nothing outside its document, so the licence's name takes its place."""
    stated = {entry.license_id: (entry.name or "").strip() for entry in extracted}
    names = {ref: name for ref, name in stated.items() if name not in NO_ASSERTION and len(name) <= _LONGEST_NAME}
    if names:
        named = cache(lambda terms: tuple(sorted({names.get(term, term) for term in terms})))
        for package in out.components:
            package.licenses = named(package.licenses)
            out.count_repeated(sum(map(len, package.licenses)))


@text_cache(256)
def _meaning(relationship_type: str) -> str:
    kind = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", relationship_type.strip()).upper()
    return "DEPENDENCY_OF" if kind.endswith("DEPENDENCY_OF") else kind


def _relationships(sbom: Sbom, packages: dict[str, model.Component], out: RecordBuilder) -> set[str]:
    """Map the dependencies, and return what the document says that it describes."""
    described = {ref: f"/documentDescribes/{index}" for index, ref in enumerate(sbom.document_describes)}
    others = {sbom.id, "NONE", "NOASSERTION", *(element.id for element in (*sbom.files, *sbom.snippets))}

    def check(ref: str, at: str) -> None:
        if not (ref in packages or ref in others or ref.startswith("DocumentRef-")):
            out.unmapped(at, "ref_dangling", ref)

    for index, entry in enumerate(sbom.relationships or ()):
        start, end, kind = entry.spdx_element_id, entry.related_spdx_element, _meaning(entry.relationship_type)
        if kind in ("DEPENDS_ON", "DEPENDENCY_OF"):
            if end not in NO_ASSERTION and start not in NO_ASSERTION:
                out.depends(*((start, (end,)) if kind == "DEPENDS_ON" else (end, (start,))))
            elif kind == "DEPENDS_ON" and end == "NONE":
                out.depends(start, ())
            if start not in packages or end not in packages:
                check(start, f"/relationships/{index}/spdxElementId")
                check(end, f"/relationships/{index}/relatedSpdxElement")
        elif kind == "DESCRIBES" and start in (sbom.id, DOCUMENT_ID):
            described[end] = f"/relationships/{index}/relatedSpdxElement"
        elif kind == "DESCRIBED_BY" and end in (sbom.id, DOCUMENT_ID):
            described[start] = f"/relationships/{index}/spdxElementId"
        elif not kind:
            out.unmapped(f"/relationships/{index}/relationshipType", "malformed", "")
    for ref, at in described.items():
        check(ref, at)
    return set(described)
