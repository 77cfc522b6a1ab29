"""A record as CycloneDX 1.6 JSON. What the schema has no field for goes in `ingest-kit:` properties."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import zip_longest
from urllib.parse import quote

from kit import __version__
from kit.export import os_packages
from kit.export.fields import HASH_NAMES, Json, stated
from kit.export.identity import Refs, document_uuid
from kit.export.license_list import all_of, is_official_expression, listed_ids
from kit.inventory.answer import State
from kit.model import purl
from kit.model.findings import KnownFinding
from kit.model.record import PARTIAL_PROPERTY, Component, Finding, Link, Record, Target
from kit.parsing import jsonio

_MAX_VERSION_LENGTH = 1024
_PACKAGE_TYPES = frozenset({"application", "framework", "library"})
_TYPES_WITH_PURL = _PACKAGE_TYPES | {"container", "machine-learning-model", "operating-system"}
"""Scanners pass over the other types, so an entry that has a purl is not given one of those."""
_SUBJECT_TYPES = _PACKAGE_TYPES | {"container", "file", "operating-system", "platform"}
"""Trivy refuses a document whose subject has another type."""
_TYPES = _TYPES_WITH_PURL | _SUBJECT_TYPES | {"cryptographic-asset", "data", "device", "device-driver", "firmware"}
_DIGEST_LENGTHS = (32, 40, 64, 96, 128)
_STATES = {
    "affected": "exploitable",
    "fixed": "resolved",
    "not_affected": "not_affected",
    "under_investigation": "in_triage",
}
_JUSTIFICATIONS = {
    name: name
    for name in (
        *("code_not_present", "code_not_reachable", "requires_configuration", "requires_dependency"),
        *("requires_environment", "protected_by_compiler", "protected_at_runtime", "protected_at_perimeter"),
        "protected_by_mitigating_control",
    )
} | {  # OpenVEX's, where CycloneDX has one that means the same.
    "component_not_present": "code_not_present",
    "vulnerable_code_not_present": "code_not_present",
    "vulnerable_code_not_in_execute_path": "code_not_reachable",
    "inline_mitigations_already_exist": "protected_by_mitigating_control",
}


def render(record: Record, input_hash: str, states: Sequence[State] = ()) -> bytes:
    refs = Refs(record, lambda package: package.ref or package.purl or package.name or "component")
    listed, parts = list(record.components), list[Component]()
    for extra in record.extra_components:  # A report that is no inventory has all its packages here.
        (parts if record.inventory or extra.type == os_packages.SYSTEM else listed).append(extra)
    arranged = os_packages.Arrangement(listed)
    components = [_component(package, refs.add(package)) for package in arranged.packages]
    ids = [component["bom-ref"] for component in components]
    for twin in arranged.twins:
        components[twin].setdefault("properties", []).append({"name": "aquasecurity:trivy:PkgID", "value": ids[twin]})
    product = record.subject or (Component(name=input_hash, purl=None, version=None) if parts else None)
    subject = _subject(product, parts, refs) if product else None
    entries = [*components, *([subject, *subject.get("components", ())] if subject else ())]
    by_ref = {entry["bom-ref"]: entry for entry in entries}
    graph = _graph(refs, by_ref)
    document_links = _place_links(record.links, refs, by_ref)
    for system in (ids[position] for position in arranged.systems):
        graph[system] = sorted({*graph.get(system, ()), *(ids[position] for position in arranged.held)})
    incomplete = record.partial or not record.inventory
    return jsonio.pretty(
        stated(
            {
                "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
                "bomFormat": "CycloneDX",
                "specVersion": "1.6",
                "serialNumber": document_uuid(input_hash, "cyclonedx").urn,
                "version": 1,
                "metadata": _metadata(record, input_hash, subject),
                "dependencies": [{"ref": ref, "dependsOn": needed} for ref, needed in graph.items()],
                "externalReferences": document_links,
                "compositions": [{"aggregate": "incomplete"}] if incomplete else None,
                "vulnerabilities": _vulnerabilities(record.findings, states, refs),
            }
        )
        | {"components": components}
    )


def _graph(refs: Refs, by_ref: dict[str, Json]) -> dict[str, list[str]]:
    """CycloneDX has one kind of edge, so a property names any other. Scanners would pass over nested components."""
    graph = {}
    for ref, kinds in refs.dependencies():
        graph[ref] = list(dict.fromkeys(part for parts in kinds.values() for part in parts))
        if named := _properties((kind, part) for kind, parts in kinds.items() if kind for part in parts):
            by_ref[ref].setdefault("properties", []).extend(named)
    return graph


def _place_links(links: Iterable[Link], refs: Refs, by_ref: dict[str, Json]) -> list[Json]:
    """Give each component its links to the documents that it brings in, and return those of the whole document."""
    whole: Json = {}
    for start, url, checksum in dict.fromkeys((refs.start_of(k), _url(k), k.checksum) for k in links if not k.inward):
        reference = stated({"type": "bom", "url": url, "hashes": _hashes([checksum] if checksum else [])[0]})
        (by_ref[start] if start else whole).setdefault("externalReferences", []).append(reference)
    return list(whole.get("externalReferences", ()))


def _url(link: Link) -> str:
    if not re.fullmatch("urn:uuid:[0-9a-f-]{36}", link.serial):
        return quote(link.serial.partition("#")[0], safe=":/")
    fragment = f"#{quote(link.target, safe='')}" if link.target else ""
    return f"urn:cdx:{link.serial.removeprefix('urn:uuid:')}/{link.revision or 1}{fragment}"


def _properties(pairs: Iterable[tuple[str, str | None]]) -> list[Json]:
    return [{"name": f"ingest-kit:{name}", "value": value} for name, value in pairs if value]


def _metadata(record: Record, input_hash: str, subject: Json | None) -> Json:
    tools = [(record.tool.name, record.tool.version)] if record.tool and record.tool.name else []
    tools = list(dict.fromkeys([*tools, ("ingest-kit", __version__)]))
    return stated(
        {
            "timestamp": record.created,
            "tools": {
                "components": [stated({"type": "application", "name": n, "version": _version(v)}) for n, v in tools]
            },
            "authors": record.author and [{"name": record.author}],
            "component": subject,
            "properties": _properties([("inputHash", input_hash), ("inputFormat", record.format)])
            + ([{"name": PARTIAL_PROPERTY, "value": "true"}] if record.partial else []),
        }
    )


def _subject(product: Component, parts: list[Component], refs: Refs) -> Json:
    """The product, with the packages that are not counted as its parts."""
    subject = _component(product, refs.add_product(product), is_subject=True)
    return subject | stated({"components": [_component(part, refs.add(part)) for part in parts]})


def _version(text: str | None) -> str | None:
    return text and text[:_MAX_VERSION_LENGTH]


def _hashes(texts: Iterable[str]) -> tuple[list[Json], list[tuple[str, str]]]:
    """Those that the schema allows, and the others as properties."""
    hashes, unfit = [], []
    for text in texts:
        algorithm, _, digest = text.rpartition(":")
        if algorithm in HASH_NAMES and len(digest) in _DIGEST_LENGTHS:
            hashes.append({"alg": HASH_NAMES[algorithm], "content": digest})
        else:
            unfit.append(("hash", text))
    return hashes, unfit


def _further_names(package: Component) -> Json:
    names = [("purl", package.other_purls), ("name", package.other_names)]
    identity = [{"field": field, "concludedValue": value} for field, values in names for value in values]
    ancestors = list(map(_ancestor, package.ancestors))
    return {"evidence": stated({"identity": identity}), "pedigree": stated({"ancestors": ancestors})}


def _ancestor(text: str) -> Json:
    if parts := purl.parse(text):
        return stated({"type": "library", "name": parts.name, "version": _version(parts.version), "purl": text})
    name, _, version = text.rpartition("@")
    return stated({"type": "library", "name": name or text, "version": _version(version) if name else None})


def _source(package: Component) -> list[Json]:
    """In Trivy's properties, since the schema has no place for it."""
    parts = {"SrcName": package.source.name, "SrcVersion": package.source.version} if package.source else {}
    return [{"name": f"aquasecurity:trivy:{name}", "value": value} for name, value in parts.items() if value]


def _component(package: Component, ref: str, *, is_subject: bool = False) -> Json:
    hashes, unfit = _hashes(package.hashes)
    types = _SUBJECT_TYPES if is_subject else _TYPES_WITH_PURL if package.purl else _TYPES
    if package.type and package.type not in types:
        unfit.append(("type", package.type))
    if package.version != _version(package.version):
        unfit.append(("version", package.version or ""))
    if package.version_uncertain:
        unfit.append(("versionUncertain", "true"))
    # The schema has room for one CPE. Syft's property is the one place where a tool looks for more.
    more_cpes = [{"name": "syft:cpe23", "value": cpe} for cpe in package.cpes[1:]]
    return {"name": package.name} | stated(
        {
            "bom-ref": ref,
            "type": package.type if package.type in types else "application" if is_subject else "library",
            "group": package.group,
            "version": _version(package.version),
            "purl": package.purl,
            "cpe": package.cpes and package.cpes[0],
            "supplier": package.supplier and {"name": package.supplier},
            "licenses": _licenses(package.licenses),
            "hashes": hashes,
            "properties": _properties(unfit) + more_cpes + _source(package),
            **_further_names(package),
        }
    )


@lru_cache(maxsize=4096)
def _licenses(texts: tuple[str, ...]) -> list[Json]:
    """An expression must stand alone, so beside free text it becomes a name."""
    if not listed_ids().issuperset(texts) and all(map(is_official_expression, texts)):
        return [{"expression": all_of(texts)}]
    return [{"license": {"id" if text in listed_ids() else "name": text}} for text in texts]


def _vulnerabilities(findings: list[Finding], states: Sequence[State], refs: Refs) -> list[Json]:
    """Findings that differ only in their package share an entry."""
    entries: dict[bytes, tuple[Json, dict[tuple[str, str | None, str | None], None]]] = {}
    for finding, state in zip_longest(findings, states):
        entry = _vulnerability(finding, state)
        # "Not affected inside this product" must not be read as "not affected anywhere".
        about = finding.product or finding.component
        ref = refs.of(about) or _label(about) if about else None
        _, affected = entries.setdefault(jsonio.encode([entry, bool(ref)]), (entry, {}))
        if ref:
            # Without its own version, a statement would stand for every one, or for the fixed one alone.
            own = (
                about.version if about and finding.status and (finding.fixed_version or state == "statement") else None
            )
            affected[ref, _version(own), _version(finding.fixed_version)] = None
    return [entry | stated({"affects": [_affected(*one) for one in affected]}) for entry, affected in entries.values()]


def _label(target: Target) -> str | None:
    """Names a package that the document does not list, as a VEX statement's usually is."""
    return target.purl or target.ref or "@".join(filter(None, [target.name, target.version]))


def _affected(ref: str, own: str | None, fixed: str | None) -> Json:
    versions = [{"range" if own.startswith("vers:") else "version": own}] if own else []
    versions += [{"version": fixed, "status": "unaffected"}] if fixed else []
    return stated({"ref": ref, "versions": versions})


def analysis_of(finding: Finding) -> Json:
    justification = _JUSTIFICATIONS.get(finding.justification or "")
    analysis = {
        "state": _STATES.get(finding.status or ""),
        "justification": justification,
        "detail": finding.detail or (finding.justification if justification != finding.justification else None),
        "lastUpdated": finding.timestamp,
    }
    return stated(analysis)


def _vulnerability(finding: Finding, state: State | None) -> Json:
    severity = "info" if finding.severity == "negligible" else finding.severity
    return stated(
        {
            "id": finding.id,
            "references": [{"id": alias, "source": {}} for alias in finding.aliases],
            "ratings": [stated({"severity": severity, "score": finding.score})],
            "analysis": analysis_of(finding),
            "properties": _properties(
                [
                    ("state", state),
                    ("action", finding.action),
                    *(finding.facts() if isinstance(finding, KnownFinding) else ()),
                    ("suppressed", "true" if finding.suppressed else None),
                    ("subcomponent", _label(finding.component) if finding.product and finding.component else None),
                ]
            ),
        }
    )
