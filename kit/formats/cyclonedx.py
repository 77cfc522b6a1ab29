"""CycloneDX: the shape that we rely on, and its mapping."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Annotated
from urllib.parse import unquote

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from kit.caching import text_cache
from kit.formats import findings
from kit.formats.builder import RecordBuilder, consumed
from kit.formats.versions import Versions
from kit.model import licenses
from kit.model import record as model
from kit.parsing import jsonio
from kit.parsing.wire import Essential

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(1, 0), current=(1, 4), newest=(1, 7))
_STATUSES: dict[str, model.VexStatus] = {
    "exploitable": "affected",
    "false_positive": "not_affected",
    "in_triage": "under_investigation",
    "not_affected": "not_affected",
    "resolved": "fixed",
    "resolved_with_pedigree": "fixed",
}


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
    alg: str
    content: str


class Component(_Wire):
    name: str
    type: str | None = None
    ref: str | None = field(default=None, name="bom-ref")
    group: str | None = None
    version: str | None = None
    purl: str | None = None
    cpe: str | None = None
    supplier: Named | None = None
    manufacturer: Named | None = None
    publisher: str | None = None
    licenses: tuple[LicenseChoice, ...] = ()
    hashes: tuple[Hash, ...] = ()
    components: Essential["list[Component] | None"] = None


class Subject(Component):
    """Its parts are worth keeping even if it has no name, or if one of them is broken."""

    name: str = ""
    components: list[Component] | None = None


class Service(_Wire):
    ref: str | None = field(default=None, name="bom-ref")
    services: "tuple[Service, ...]" = ()


class Tools(_Wire):
    components: tuple[Named, ...] = ()
    services: tuple[Named, ...] = ()


class Metadata(_Wire):
    timestamp: str | None = None
    tools: tuple[Named, ...] | Tools = ()
    authors: tuple[Named, ...] = ()
    supplier: Named | None = None
    manufacturer: Named | None = None
    manufacture: Named | None = None
    component: Subject | None = None


class Dependency(_Wire):
    ref: str | None = None
    depends_on: tuple[str, ...] = ()


class Reference(_Wire):
    id: str | None = None


class Rating(_Wire):
    severity: str | None = None
    score: findings.Score = None
    method: str | None = None


class Analysis(_Wire):
    state: str | None = None
    justification: str | None = None
    first_issued: str | None = None
    last_updated: str | None = None


class AffectedVersion(_Wire):
    version: str | None = None
    range: str | None = None
    status: str | None = None


class Affected(_Wire):
    ref: str
    versions: tuple[AffectedVersion, ...] = ()


class Vulnerability(_Wire):
    id: str | None = None
    references: tuple[Reference, ...] = ()
    ratings: tuple[Rating, ...] = ()
    analysis: Analysis | None = None
    affects: tuple[Affected, ...] = ()


class Bom(_Wire):
    """The parts of a CycloneDX document that we read."""

    bom_format: Annotated[str, Meta(pattern=r"^\s*[Cc][Yy][Cc][Ll][Oo][Nn][Ee][Dd][Xx]\s*$")]
    spec_version: str | float
    serial_number: str | None = None
    metadata: Metadata | None = None
    components: Essential[list[Component] | None] = None
    services: tuple[Service, ...] = ()
    dependencies: Essential[list[Dependency] | None] = None
    vulnerabilities: Essential[list[Vulnerability] | None] = None


SCHEMAS = {"input-cyclonedx": Bom}
_hash_pair = attrgetter("alg", "content")


def validate(out: RecordBuilder) -> Bom:
    VERSIONS.check_member(out.document.members.get("specVersion"), "/specVersion", out)
    return out.decode(Bom)


def normalize(bom: Bom, out: RecordBuilder) -> None:
    _metadata(bom.metadata or Metadata(), out)
    _components(bom.components or [], "/components", out.components, out)
    if not (bom.dependencies or bom.vulnerabilities):
        return
    packages = out.by_ref()
    _dependencies(bom.dependencies or [], {*packages, *_service_refs(bom.services)}, out)
    own_link = f"urn:cdx:{(bom.serial_number or '').removeprefix('urn:uuid:')}/"
    for index, vulnerability in enumerate(bom.vulnerabilities or ()):
        for affected in vulnerability.affects:
            if affected.ref.startswith(own_link) and (local := unquote(affected.ref.partition("#")[2])) in packages:
                affected.ref = local
        _vulnerability(vulnerability, f"/vulnerabilities/{index}", packages, out)
    if bom.vulnerabilities:
        out.inventory = out.lists_unaffected_packages()


def _metadata(metadata: Metadata, out: RecordBuilder) -> None:
    out.created = out.instant(metadata.timestamp, "/metadata/timestamp")
    tools = metadata.tools.components + metadata.tools.services if isinstance(metadata.tools, Tools) else metadata.tools
    out.tool = next((model.Tool(tool.name, tool.version or None) for tool in tools if tool.name), None)
    parties = *metadata.authors, metadata.manufacturer, metadata.supplier, metadata.manufacture
    out.author = next((party.name for party in parties if party and party.name), None)
    if subject := metadata.component:
        if subject.name or subject.purl or subject.ref:
            out.subject = _component(subject, "/metadata/component", out)
            out.subject.name = subject.name or subject.purl or subject.ref or ""
        if not subject.name:
            out.unmapped("/metadata/component/name", "name_missing", "")
        _components(subject.components or [], "/metadata/component/components", out.extra_components, out)


def _components(entries: list[Component], path: str, mapped: list[model.Component], out: RecordBuilder) -> None:
    for index, entry in consumed(entries):
        at = f"{path}/{index}"
        mapped.append(_component(entry, at, out))
        if entry.components:
            _components(entry.components, f"{at}/components", mapped, out)


def _component(entry: Component, at: str, out: RecordBuilder) -> model.Component:
    return model.Component(
        cpes=(entry.cpe,) if entry.cpe else (),
        group=entry.group or None,
        hashes=out.hashes(map(_hash_pair, entry.hashes), at, "/hashes") if entry.hashes else (),
        licenses=_licenses(entry.licenses, at, out) if entry.licenses else (),
        name=entry.name,
        purl=out.purl(entry.purl, at, "/purl"),
        ref=entry.ref,
        supplier=(entry.supplier and entry.supplier.name)
        or entry.publisher
        or (entry.manufacturer and entry.manufacturer.name)
        or None,
        type=entry.type,
        version=entry.version or out.number_at(at, "/version"),
    )


def _licenses(choices: tuple[LicenseChoice, ...], at: str, out: RecordBuilder) -> tuple[str, ...]:
    kept, invalid = _checked_licenses(choices)
    for text in invalid:
        out.unmapped(f"{at}/licenses", "license_invalid", text)
    return kept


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


def _dependencies(entries: list[Dependency], known: set[str], out: RecordBuilder) -> None:
    for index, entry in consumed(entries):
        if entry.ref:
            out.depends(entry.ref, entry.depends_on)
        if entry.ref not in known:
            out.unmapped(f"/dependencies/{index}/ref", "ref_dangling", entry.ref or "")
        if entry.depends_on and not known.issuperset(entry.depends_on):
            for position, ref in enumerate(entry.depends_on):
                if ref not in known:
                    out.unmapped(f"/dependencies/{index}/dependsOn/{position}", "ref_dangling", ref)


def _vulnerability(entry: Vulnerability, at: str, packages: dict[str, model.Component], out: RecordBuilder) -> None:
    ids = [name for name in (entry.id, *(reference.id for reference in entry.references)) if name]
    if not ids:
        out.unmapped(at, "id_missing", jsonio.encode(entry).decode())
        return
    analysis = entry.analysis or Analysis()
    stated_on = out.instant(analysis.last_updated or analysis.first_issued, f"{at}/analysis")
    scores = [(rating.method, findings.number(rating.score, f"{at}/ratings", out)) for rating in entry.ratings]
    finding = findings.rated(
        ids,
        [findings.severity(rating.severity, f"{at}/ratings", out) for rating in entry.ratings],
        findings.newest_highest((method == "CVSSv2", score) for method, score in scores),
    )
    status = findings.status(analysis.state, f"{at}/analysis/state", out, _STATUSES)
    product = findings.target(out.subject) if out.subject else None
    for index, affected in enumerate(entry.affects or [Affected("")]):
        component = _target(affected.ref, f"{at}/affects/{index}/ref", packages, out)
        fixed = (
            v.version or v.range for v in affected.versions if v.status == "unaffected" and status != "not_affected"
        )
        located = replace(finding, fixed_version=findings.joined(fixed), justification=analysis.justification)
        for version, its_status in _by_version(component, affected.versions, status):
            vex = {"product": None if component == product else product, "timestamp": stated_on or out.created}
            out.add_finding(replace(located, component=version, status=its_status, **(vex if its_status else {})))


def _by_version(
    component: model.Target | None, versions: Sequence[AffectedVersion], status: model.VexStatus | None
) -> list[tuple[model.Target | None, model.VexStatus | None]]:
    """A statement about some versions of a product must not stand for all of them."""
    listed = [entry for entry in versions if entry.version or entry.range]
    if not component or component.version or not listed:
        return [(component, status)]
    return [
        (
            replace(component, version=entry.version or entry.range),
            "not_affected" if entry.status == "unaffected" and status != "fixed" else status,
        )
        for entry in listed
    ]


def _target(ref: str, at: str, packages: dict[str, model.Component], out: RecordBuilder) -> model.Target | None:
    if not ref:
        return None
    if ref in packages:
        return findings.target(packages[ref])
    is_link = ref.startswith("urn:cdx:")  # To a component of another document.
    local = ref.partition("#")[2] if is_link else ref
    named = findings.purl_target(local, ref) or findings.purl_target(unquote(local), ref)
    if not named and not is_link:
        out.unmapped(at, "ref_dangling", ref)
    return named or model.Target(ref=ref)
