"""SPDX 2: the shape that we rely on, and its mapping."""

import re
from functools import cache, partial

from msgspec import Struct, field
from msgspec.structs import replace

from kit.caching import text_cache
from kit.formats import hashes
from kit.formats.builder import Pointer, RecordBuilder, pieces
from kit.formats.parties import party, tool
from kit.formats.spdx_names import VERSION_UNCERTAIN, file_names, source_in
from kit.formats.spdx_relationships import GENERATED_FROM, OTHER, Meaning, Relationships
from kit.formats.versions import Versions
from kit.model import record as model
from kit.model.licenses import NO_ASSERTION, checked
from kit.model.purl import is_plainly_canonical
from kit.parsing.jsonio import Members
from kit.parsing.wire import Essential

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(2, 0), current=(2, 2), newest=(2, 3))
DOCUMENT_ID = "SPDXRef-DOCUMENT"
_LONGEST_NAME = 300
"""Some tools give a licence's whole text as its name. Its id stays then."""
_LIFECYCLE = re.compile(
    r"(?i)\b(?:sbom[ _-]?type|life-?cycle(?: phase)?|generation context) ?[:=] ?([a-z-]+(?: build)?)"
)
"""SPDX 2 has no field for it, so producers put it in the creator's comment."""
_OTHER_IDS = frozenset(["swid", "swh", "gitoid", "maven-central", "npm", "nuget", "bower"])
_MEANINGS = {
    **dict.fromkeys(("DEPENDS_ON", "HAS_PREREQUISITE"), Meaning(None)),
    **dict.fromkeys(("DEPENDENCY_OF", "PREREQUISITE_FOR"), Meaning(None, backward=True)),
    "CONTAINS": Meaning("contains"),
    **dict.fromkeys(
        ("CONTAINED_BY", "PACKAGE_OF", "OPTIONAL_COMPONENT_OF", "EXPANDED_FROM_ARCHIVE"),
        Meaning("contains", backward=True),
    ),
    "STATIC_LINK": Meaning("static_links"),
    "DYNAMIC_LINK": Meaning("dynamic_links"),
    "GENERATED_FROM": GENERATED_FROM,
    "GENERATES": GENERATED_FROM._replace(backward=True),
}


class _Wire(Struct, rename="camel", gc=False):
    pass


class Checksum(_Wire):
    algorithm: str
    digest: str = field(name="checksumValue")


class ExternalRef(_Wire):
    reference_type: str
    reference_locator: str


class ExternalDocumentRef(_Wire):
    external_document_id: str = ""
    spdx_document: str = ""
    checksum: Checksum | None = None


class Package(_Wire):
    name: str | None = None
    id: str | None = field(default=None, name="SPDXID")
    version_info: str | None = None
    supplier: str | None = None
    license_declared: str | None = None
    license_concluded: str | None = None
    primary_package_purpose: str | None = None
    package_file_name: str | None = None
    source_info: str | None = None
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
    comment: str = ""


class Sbom(_Wire):
    """The parts of an SPDX 2 document that we read."""

    spdx_version: str | float
    id: str = field(default=DOCUMENT_ID, name="SPDXID")
    name: str | None = None
    comment: str = ""
    document_namespace: str | None = None
    external_document_refs: tuple[ExternalDocumentRef, ...] = ()
    creation_info: CreationInfo | None = None
    document_describes: tuple[str, ...] = ()
    packages: Essential[list[Package] | None] = None
    has_extracted_licensing_infos: tuple[ExtractedLicense, ...] = ()
    files: tuple[Element, ...] = ()
    snippets: tuple[Element, ...] = ()
    relationships: Essential[list[Relationship] | None] = None


SCHEMAS = {"input-spdx": Sbom}


def validate(out: RecordBuilder) -> Sbom:
    return validate_members(out.document.members, out)


def validate_members(members: Members, out: RecordBuilder) -> Sbom:
    """For the JSON form, however the document was written."""
    VERSIONS.check_member(members.get("spdxVersion"), "/spdxVersion", out, prefix="SPDX-")
    return out.decode(Sbom, members)


def normalize(sbom: Sbom, out: RecordBuilder) -> None:
    _creation(sbom.creation_info or CreationInfo(), out)
    out.partial = model.PARTIAL_REMARK in sbom.comment
    out.inventory = not (sbom.packages and model.NO_INVENTORY_REMARK in sbom.comment)
    out.serial = (sbom.document_namespace or "").strip() or None
    for entries, at in pieces(sbom.packages, "/packages"):
        _packages(entries, at, out)
    _name_licenses(sbom.has_extracted_licensing_infos, out)
    packages = out.by_ref()
    documents = _external_documents(sbom, out)
    graph = Relationships(packages, out, partial(_external, documents))
    described = _relationships(sbom, packages, graph, out) & packages.keys()
    if len(described) == 1 and (only := packages[described.pop()]).name:
        out.subject = only
    elif sbom.name:
        out.subject = model.Component(name=sbom.name, purl=None, ref=sbom.id, version=None)
    graph.finish(list(documents.values()), {sbom.id, DOCUMENT_ID})


def _external_documents(sbom: Sbom, out: RecordBuilder) -> dict[str, model.Link]:
    documents = {}
    for index, entry in enumerate(sbom.external_document_refs):
        at, name = f"/externalDocumentRefs/{index}", entry.external_document_id.strip()
        checksums = out.hashes([hashes.pair(entry.checksum)], at, "/checksum") if entry.checksum else ()
        if serial := entry.spdx_document.strip() or name:
            link = model.Link(serial=serial, checksum=checksums[0] if checksums else None)
            documents[f"{name} {index}" if name in documents else name] = link  # A repeated id must hide no document.
    return documents


def _external(documents: dict[str, model.Link], ref: str) -> model.Link | None:
    name, colon, target = ref.partition(":")
    if not (colon and name in documents) and not name.startswith("DocumentRef-"):
        return None
    link = documents.get(name) or model.Link(serial=name)  # It is not declared, so no document can answer to it.
    return link if target in ("", DOCUMENT_ID) else replace(link, target=target)


def _creation(info: CreationInfo, out: RecordBuilder) -> None:
    out.created = out.instant(info.created, "/creationInfo/created")
    out.lifecycles += _LIFECYCLE.findall(info.comment)
    for creator in info.creators:
        if creator.lstrip().lower().startswith("tool:"):
            out.tool = out.tool or tool(creator)
        else:
            out.author = out.author or party(creator)


def _packages(entries: list[Package], at: Pointer, out: RecordBuilder) -> None:
    hashes_of_each = iter(out.hashes_of_each([entry.checksums for entry in entries], at, "/checksums"))
    for index, entry in enumerate(entries):
        purls, cpes, other_ids = [], [], []
        version = entry.version_info or out.number_at(at(index), "/versionInfo")
        for reference in entry.external_refs:
            locator = reference.reference_locator
            kind = _reference_kind(reference.reference_type) or locator[:4]
            if kind == "pkg:":
                stated = locator if is_plainly_canonical(locator) else out.purl(locator, at(index), "/externalRefs")
                if stated:
                    purls.append(stated)
            elif kind == "cpe:":
                cpes.append(locator)
            elif reference.reference_type.lower() in _OTHER_IDS and locator:
                other_ids.append(locator)
        purl = purls[0] if purls else None
        name = out.name_missing(purl, f"{at(index)}/name") if entry.name is None else entry.name
        terms, invalid = checked((entry.license_declared, entry.license_concluded))
        package = model.Component(
            cpes=tuple(sorted(set(cpes))) if cpes else (),
            hashes=next(hashes_of_each),
            licenses=terms,
            name=name,
            other_ids=tuple(sorted(set(other_ids))) if other_ids else (),
            other_names=file_names(entry.package_file_name, name) if entry.package_file_name else (),
            other_purls=tuple(sorted(set(purls) - {purls[0]})) if len(purls) > 1 else (),
            purl=purl,
            ref=entry.id,
            source=source_in(entry.source_info) if entry.source_info else None,
            supplier=party(entry.supplier),
            type=entry.primary_package_purpose and entry.primary_package_purpose.lower().replace("_", "-"),
            version=None if version in NO_ASSERTION else version,
            version_uncertain=entry.source_info == VERSION_UNCERTAIN,
        )
        out.components.append(package)
        for text in invalid:
            member = "licenseDeclared" if text in (entry.license_declared or "") else "licenseConcluded"
            out.unmapped(f"{at(index)}/{member}", "license_invalid", text)


@text_cache(256)
def _reference_kind(reference_type: str) -> str:
    """How a locator of this type should start. Under any other type, its own start tells what it is."""
    return {"purl": "pkg:", "cpe22type": "cpe:", "cpe23type": "cpe:"}.get(reference_type.strip().lower(), "")


def _name_licenses(extracted: tuple[ExtractedLicense, ...], out: RecordBuilder) -> None:
    """A `LicenseRef-` id means nothing outside its document, so the licence's name takes its place."""
    stated = {entry.license_id: (entry.name or "").strip() for entry in extracted}
    names = {ref: name for ref, name in stated.items() if name not in NO_ASSERTION and len(name) <= _LONGEST_NAME}
    if names:
        named = cache(lambda terms: tuple(sorted({names.get(term) or _spelled_out(term, names) for term in terms})))
        for package in out.components:
            package.licenses = named(package.licenses)
            out.count_repeated(sum(map(len, package.licenses)))


def _spelled_out(term: str, names: dict[str | None, str]) -> str:
    """Inside an expression a name cannot stand, so an id that hides a known licence is respelled after its name."""
    if "LicenseRef-" not in term or " " not in term:
        return term
    from kit.model.license_reading import is_known

    def respelled(found: re.Match[str]) -> str:
        name = names.get(found[0])
        if not name or is_known(found[0]) or not is_known(name):
            return found[0]
        return "LicenseRef-" + "-".join(re.findall("[A-Za-z0-9.]+", name.replace("+", " plus ")))

    return re.sub(r"(?<![^ (])LicenseRef-[^ ()]+", respelled, term)


@text_cache(256)
def _kind(relationship_type: str) -> tuple[str, Meaning]:
    kind = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", relationship_type.strip()).upper()
    return kind, _MEANINGS.get("DEPENDENCY_OF" if kind.endswith("DEPENDENCY_OF") else kind, OTHER)


def _relationships(
    sbom: Sbom, packages: dict[str, model.Component], graph: Relationships, out: RecordBuilder
) -> set[str]:
    """Map the graph, and return what the document says that it describes."""
    described = {ref: f"/documentDescribes/{index}" for index, ref in enumerate(sbom.document_describes)}
    others = {sbom.id, "NONE", "NOASSERTION", *(element.id for element in (*sbom.files, *sbom.snippets))}

    def check(ref: str, at: str) -> None:
        if not (ref in packages or ref in others or ref.startswith("DocumentRef-")):
            out.unmapped(at, "ref_dangling", ref)

    edges, last_type = out.edges, None
    for index, entry in enumerate(sbom.relationships or ()):
        if entry.relationship_type != last_type:
            kind, (relation, backward) = _kind(last_type := entry.relationship_type)
        start, end = entry.spdx_element_id, entry.related_spdx_element
        whole, part = (end, start) if backward else (start, end)
        if relation is None and start in packages and end in packages:  # By far the commonest.
            edges[whole].append(part)
        elif kind == "DESCRIBES" and start in (sbom.id, DOCUMENT_ID):
            described[end] = f"/relationships/{index}/relatedSpdxElement"
        elif kind == "DESCRIBED_BY" and end in (sbom.id, DOCUMENT_ID):
            described[start] = f"/relationships/{index}/spdxElementId"
        elif not kind:
            out.unmapped(f"/relationships/{index}/relationshipType", "malformed", "")
        else:
            if end not in NO_ASSERTION and start not in NO_ASSERTION:
                graph.add(whole, relation, part)
            elif kind == "DEPENDS_ON" and end == "NONE":
                out.edges[start] += ()
            if relation is None:
                check(start, f"/relationships/{index}/spdxElementId")
                check(end, f"/relationships/{index}/relatedSpdxElement")
    for ref, at in described.items():
        check(ref, at)
        if ref not in packages:
            graph.add(sbom.id, "other", ref)
    return set(described)
