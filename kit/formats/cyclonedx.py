"""CycloneDX: the shape that we rely on, and its mapping."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Annotated

from msgspec import UNSET, Meta, Raw, Struct, UnsetType, field
from msgspec.structs import replace

from kit.caching import text_cache
from kit.formats import cyclonedx_names as names
from kit.formats import findings, hashes
from kit.formats.builder import Pointer, RecordBuilder, pieces
from kit.formats.cyclonedx_findings import Mapper, Patches, Vulnerability
from kit.formats.versions import Versions
from kit.model import bom_link, licenses
from kit.model import record as model
from kit.model.purl import is_plainly_canonical
from kit.parsing.wire import Essential

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(1, 0), current=(1, 4), newest=(1, 7))
_BOM_LINK = bom_link.PREFIX.encode()
_PARTIAL = re.compile(f'"{model.PARTIAL_PROPERTY}"'.encode())


class _Wire(Struct, rename="camel", gc=False):
    pass


class Named(_Wire):
    name: str | None = None
    version: str | None = None


class License(Struct, frozen=True, gc=False):
    id: str | None = None
    name: str | None = None


class LicenseChoice(Struct, frozen=True, gc=False):
    license: License | None = None
    expression: str | None = None


class Hash(_Wire):
    algorithm: str = field(name="alg")
    digest: str = field(name="content")


class Evidence(_Wire):
    identity: tuple[names.Identity, ...] | names.Identity = ()
    licenses: tuple[LicenseChoice, ...] = ()


class ExternalReference(_Wire):
    type: str | None = None
    url: str | None = None
    hashes: tuple[Hash, ...] = ()


class _References(_Wire):
    external_references: tuple[ExternalReference, ...] = ()


class Swid(_Wire):
    tag_id: str = ""


class Component(_Wire):
    name: str | None = None
    type: str | None = None
    ref: str | None = field(default=None, name="bom-ref")
    group: str | None = None
    version: str | None = None
    purl: str | None = None
    cpe: str | None = None
    swid: Swid | None = None
    swhid: tuple[str, ...] = ()
    omnibor_id: tuple[str, ...] = ()
    supplier: Named | None = None
    manufacturer: Named | None = None
    publisher: str | None = None
    licenses: tuple[LicenseChoice, ...] = ()
    hashes: tuple[Hash, ...] = ()
    evidence: Evidence | None = None
    pedigree: names.Pedigree | None = None
    properties: Raw | UnsetType = UNSET
    external_references: Raw | UnsetType = UNSET
    components: Essential["list[Component] | None"] = None


class Subject(Component):
    """Its parts are worth keeping even if one of them is broken."""

    components: list[Component] | None = None


class Service(_Wire):
    ref: str | None = field(default=None, name="bom-ref")
    services: "tuple[Service, ...]" = ()


class Tools(_Wire):
    components: tuple[Named, ...] = ()
    services: tuple[Named, ...] = ()


class Lifecycle(_Wire):
    phase: str | None = None
    name: str | None = None


class Metadata(_Wire):
    timestamp: str | None = None
    lifecycles: tuple[Lifecycle, ...] = ()
    tools: tuple[Named, ...] | Tools = ()
    authors: tuple[Named, ...] = ()
    supplier: Named | None = None
    manufacturer: Named | None = None
    manufacture: Named | None = None
    component: Subject | None = None
    properties: Raw = field(default_factory=Raw)


class Dependency(_Wire):
    ref: str | None = None
    depends_on: tuple[str, ...] = ()


class Bom(_Wire):
    """The parts of a CycloneDX document that we read."""

    bom_format: Annotated[str, Meta(pattern=r"^\s*[Cc][Yy][Cc][Ll][Oo][Nn][Ee][Dd][Xx]\s*$")]
    spec_version: str | float
    serial_number: str | None = None
    version: int | str | None = None
    metadata: Metadata | None = None
    external_references: Raw = field(default_factory=Raw)
    components: Essential[list[Component] | None] = None
    services: tuple[Service, ...] = ()
    dependencies: Essential[list[Dependency] | None] = None
    vulnerabilities: Essential[list[Vulnerability] | None] = None


SCHEMAS = {"input-cyclonedx": Bom}


def validate(out: RecordBuilder) -> Bom:
    VERSIONS.check_member(out.document.members.get("specVersion"), "/specVersion", out)
    return out.decode(Bom)


def normalize(bom: Bom, out: RecordBuilder) -> None:
    out.serial = bom_link.serial(bom.serial_number) if bom.serial_number else None
    out.revision = findings.revision(bom.version)
    patches: Patches = []
    _metadata(bom.metadata or Metadata(), patches, out)
    _components(pieces(bom.components, "/components"), None, out.components, patches, out)
    _links(bom.external_references, "", None, out)
    if bom.dependencies:
        _dependencies(bom.dependencies, bom.services, out)
    if bom.vulnerabilities or patches:
        mapper = Mapper(out, patches)
        for index, vulnerability in enumerate(bom.vulnerabilities or ()):
            mapper.add(vulnerability, f"/vulnerabilities/{index}")
        if bom.vulnerabilities:
            out.inventory = out.lists_unaffected_packages()
        mapper.add_patches()


def _metadata(metadata: Metadata, patches: Patches, out: RecordBuilder) -> None:
    out.partial = bool(_PARTIAL.search(metadata.properties))
    out.created = out.instant(metadata.timestamp, "/metadata/timestamp")
    tools = metadata.tools.components + metadata.tools.services if isinstance(metadata.tools, Tools) else metadata.tools
    out.tool = next((model.Tool(tool.name, tool.version or None) for tool in tools if tool.name), None)
    parties = *metadata.authors, metadata.manufacturer, metadata.supplier, metadata.manufacture
    out.author = next((party.name for party in parties if party and party.name), None)
    out.lifecycles += [entry.phase or entry.name or "" for entry in metadata.lifecycles]
    if subject := metadata.component:
        at = "/metadata/component"
        if subject.name or subject.purl or subject.ref:
            alone: list[model.Component] = []
            _components([([replace(subject, components=None)], lambda _: at)], None, alone, patches, out)
            [out.subject] = alone
            out.subject.name = subject.name or subject.purl or subject.ref or ""
            suppliers = filter(None, [metadata.supplier, metadata.manufacture])  # Both are the subject's.
            out.subject.supplier = out.subject.supplier or next((one.name for one in suppliers if one.name), None)
        if subject.name == "" or not out.subject:
            out.unmapped(f"{at}/name", "name_missing", "")
        _components(pieces(subject.components, f"{at}/components"), out.subject, out.extra_components, patches, out)


def _components(
    listed: Iterable[tuple[list[Component], Pointer]],
    parent: model.Component | None,
    mapped: list[model.Component],
    patches: Patches,
    out: RecordBuilder,
) -> None:
    for entries, at in listed:
        # One search of a whole piece spares most entries their own.
        has_names = names.may_name(b"".join([entry.properties for entry in entries if entry.properties]))
        has_links = _BOM_LINK in b"".join([entry.external_references for entry in entries if entry.external_references])
        hashes_of_each = out.hashes_of_each([entry.hashes for entry in entries], at, "/hashes")
        for index, entry, its_hashes in zip(count(), entries, hashes_of_each):
            terms, invalid = _checked_licenses(entry.licenses) if entry.licenses else ((), ())
            if invalid:
                _report_licenses(invalid, at(index), out)
            own, ref = entry.purl or "", entry.ref
            package = model.Component(
                cpes=(entry.cpe,) if entry.cpe else (),
                group=entry.group or None,
                hashes=its_hashes,
                licenses=terms,
                name=entry.name or "",
                purl=own if is_plainly_canonical(own) else out.purl(own, at(index), "/purl"),
                ref=ref,
                supplier=(entry.supplier and entry.supplier.name)
                or entry.publisher
                or (entry.manufacturer and entry.manufacturer.name)
                or None,
                type=entry.type,
                version=entry.version or out.number_at(at(index), "/version"),
            )
            if entry.name is None:
                out.unmapped(f"{at(index)}/name", "name_missing", "")
            if ref and ref != own:
                names.add_ref(package, ref, own)
            if has_names and entry.properties:
                names.add_properties(package, entry.properties, at(index), out)
            if has_links and entry.external_references:
                _links(entry.external_references, at(index), package, out)
            if entry.swid or entry.swhid or entry.omnibor_id or entry.evidence or entry.pedigree:
                _add_rarities(entry, package, at(index), patches, out)
            mapped.append(package)
            if parent:
                out.relates(_ref(parent, None, out), "contains", [_ref(package, parent, out)])
            if entry.components:
                _components(pieces(entry.components, f"{at(index)}/components"), package, mapped, patches, out)


def _ref(package: model.Component, parent: model.Component | None, out: RecordBuilder) -> str:
    """A relationship needs one. It is made from what the package is, so that the order of a list changes nothing."""
    if not package.ref:
        label = package.purl or "@".join(filter(None, [package.group, package.name, package.version]))
        package.ref = f"{parent.ref if parent else 'nested'}>{label}"
        out.count_repeated(len(package.ref))
    return package.ref


def _links(raw: Raw, at: str, package: model.Component | None, out: RecordBuilder) -> None:
    if _BOM_LINK not in bytes(raw):
        return
    for entry in out.decode(_References, {"externalReferences": raw}, at).external_references:
        if entry.type == "bom" and (link := bom_link.parse(entry.url or "")):
            checksum = findings.best_digest(out.hashes(map(hashes.pair, entry.hashes), at, "/externalReferences"))
            ref = _ref(package, None, out) if package else None
            out.link(
                model.Link(checksum=checksum, ref=ref, revision=link.revision, serial=link.serial, target=link.ref)
            )


def _add_rarities(entry: Component, package: model.Component, at: str, patches: Patches, out: RecordBuilder) -> None:
    if entry.swid or entry.swhid or entry.omnibor_id:
        stated = entry.swid.tag_id if entry.swid else "", *entry.swhid, *entry.omnibor_id
        package.other_ids = tuple(sorted(set(stated) - {""}))
    if evidence := entry.evidence:
        if evidence.identity:
            names.add_identities(package, evidence.identity)
        if evidence.licenses:
            terms, invalid = _checked_licenses(evidence.licenses)
            _report_licenses(invalid, f"{at}/evidence", out)
            package.licenses = licenses.all_terms((*package.licenses, *terms))
    if pedigree := entry.pedigree:
        package.ancestors = tuple(dict.fromkeys(names.ancestors(pedigree, at, out)))
        resolved = (issue for patch in pedigree.patches for issue in patch.resolves)
        patches += [(package, issue.id) for issue in resolved if issue.id and issue.type == "security"]


def _report_licenses(invalid: tuple[str, ...], at: str, out: RecordBuilder) -> None:
    for text in invalid:
        out.unmapped(f"{at}/licenses", "license_invalid", text)


@text_cache(4096)
def _checked_licenses(choices: tuple[LicenseChoice, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    stated = [choice.license for choice in choices if choice.license]
    kept, invalid = licenses.checked((*(choice.expression for choice in choices), *(entry.id for entry in stated)))
    names = [entry.name for entry in stated if not entry.id]  # Free text by the specification.
    return licenses.all_terms((*kept, *names)), (*invalid, "") if None in names else invalid


def _service_refs(services: Sequence[Service]) -> Iterator[str]:
    for service in services:
        yield service.ref or ""
        yield from _service_refs(service.services)


def _dependencies(entries: list[Dependency], services: Sequence[Service], out: RecordBuilder) -> None:
    known = {package.ref for package in out.packages() if package.ref}
    known.update(_service_refs(services))
    edges = out.edges
    for piece, at in pieces(entries, "/dependencies"):
        for index, entry in enumerate(piece):
            if entry.ref:
                edges[entry.ref] += entry.depends_on
            if entry.ref not in known:
                out.unmapped(f"{at(index)}/ref", "ref_dangling", entry.ref or "")
            if entry.depends_on and not known.issuperset(entry.depends_on):
                for position, ref in enumerate(entry.depends_on):
                    if ref not in known:
                        out.unmapped(f"{at(index)}/dependsOn/{position}", "ref_dangling", ref)
