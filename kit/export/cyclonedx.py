"""A record as CycloneDX 1.6 JSON. What the schema has no field for goes in `ingest-kit:` properties."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from kit import __version__, jsonio
from kit.export.identity import Refs, document_uuid
from kit.export.license_list import is_official_expression, listed_ids
from kit.model import Component, Finding, Record, Target

Json = dict[str, Any]
_MAX_VERSION_LENGTH = 1024
_TYPES = frozenset(
    {"application", "framework", "library", "container", "platform", "operating-system", "device", "device-driver"}
    | {"firmware", "file", "machine-learning-model", "data", "cryptographic-asset"}
)
_ALGORITHMS = {
    name.lower().replace("sha-", "sha"): name
    for name in (
        *("MD5", "SHA-1", "SHA-256", "SHA-384", "SHA-512", "SHA3-256", "SHA3-384", "SHA3-512"),
        *("BLAKE2b-256", "BLAKE2b-384", "BLAKE2b-512", "BLAKE3"),
    )
}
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


def render(record: Record, input_hash: str) -> bytes:
    refs = Refs(record, lambda package: package.ref or package.purl or package.name or "component")
    components = [_component(package, refs.add(package)) for package in record.components]
    subject = _subject(record, refs)
    incomplete = record.partial or not record.inventory
    return jsonio.pretty(
        _stated(
            {
                "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
                "bomFormat": "CycloneDX",
                "specVersion": "1.6",
                "serialNumber": document_uuid(input_hash, "cyclonedx").urn,
                "version": 1,
                "metadata": _metadata(record, input_hash, subject),
                "dependencies": [{"ref": ref, "dependsOn": needed} for ref, needed in refs.dependencies()],
                "compositions": [{"aggregate": "incomplete"}] if incomplete else None,
                "vulnerabilities": _vulnerabilities(record.findings, refs),
            }
        )
        | {"components": components}
    )


def _stated(members: Json) -> Json:
    return {name: value for name, value in members.items() if value or value == 0}


def _properties(pairs: Iterable[tuple[str, str | None]]) -> list[Json]:
    return [{"name": f"ingest-kit:{name}", "value": value} for name, value in pairs if value]


def _metadata(record: Record, input_hash: str, subject: Json | None) -> Json:
    tools = [(record.tool.name, record.tool.version)] if record.tool else []
    tools = list(dict.fromkeys([*tools, ("ingest-kit", __version__)]))
    return _stated(
        {
            "timestamp": record.created,
            "tools": {
                "components": [_stated({"type": "application", "name": n, "version": _version(v)}) for n, v in tools]
            },
            "authors": record.author and [{"name": record.author}],
            "component": subject,
            "properties": _properties([("inputHash", input_hash), ("inputFormat", record.format)]),
        }
    )


def _subject(record: Record, refs: Refs) -> Json | None:
    """The product, with the packages that are not counted as its parts."""
    if not record.subject and not record.extra_components:
        return None
    product = record.subject or Component(name="", purl=None, version=None)
    subject = _component(product, refs.add(product), "application")
    return subject | _stated({"components": [_component(part, refs.add(part)) for part in record.extra_components]})


def _version(stated: str | None) -> str | None:
    return stated and stated[:_MAX_VERSION_LENGTH]


def _component(package: Component, ref: str, usual_type: str = "library") -> Json:
    hashes, unfit = [], []
    for stated in package.hashes:
        algorithm, _, digest = stated.rpartition(":")
        if algorithm in _ALGORITHMS and len(digest) in _DIGEST_LENGTHS:
            hashes.append({"alg": _ALGORITHMS[algorithm], "content": digest})
        else:
            unfit.append(("hash", stated))
    if package.type and package.type not in _TYPES:
        unfit.append(("type", package.type))
    if package.version != _version(package.version):
        unfit.append(("version", package.version or ""))
    # The schema has room for one CPE. Syft's property is the one place where a tool looks for more.
    more_cpes = [{"name": "syft:cpe23", "value": cpe} for cpe in package.cpes[1:]]
    return {"name": package.name} | _stated(
        {
            "bom-ref": ref,
            "type": package.type if package.type in _TYPES else usual_type,
            "group": package.group,
            "version": _version(package.version),
            "purl": package.purl,
            "cpe": package.cpes and package.cpes[0],
            "supplier": package.supplier and {"name": package.supplier},
            "licenses": _licenses(package.licenses),
            "hashes": hashes,
            "properties": _properties(unfit) + more_cpes,
        }
    )


@lru_cache(maxsize=4096)
def _licenses(stated: tuple[str, ...]) -> list[Json]:
    """An expression must stand alone. Beside others it becomes a name, since joining them would guess AND or OR."""
    if len(stated) == 1 and stated[0] not in listed_ids() and is_official_expression(stated[0]):
        return [{"expression": stated[0]}]
    return [{"license": {"id" if text in listed_ids() else "name": text}} for text in stated]


def _vulnerabilities(findings: list[Finding], refs: Refs) -> list[Json]:
    """Findings that differ only in their package share an entry."""
    entries: dict[bytes, tuple[Json, dict[tuple[str, str | None], None]]] = {}
    for finding in findings:
        entry = _vulnerability(finding)
        _, affected = entries.setdefault((jsonio.encode(entry) + b"%d" % bool(finding.component)), (entry, {}))
        if finding.component and (ref := refs.of(finding.component) or _label(finding.component)):
            affected[ref, _version(finding.fixed_version)] = None
    return [
        entry | _stated({"affects": [_affected(ref, fixed) for ref, fixed in affected]})
        for entry, affected in entries.values()
    ]


def _label(target: Target) -> str | None:
    """Names a package that the document does not list, as a VEX statement's usually is."""
    return target.purl or target.ref or "@".join(filter(None, [target.name, target.version]))


def _affected(ref: str, fixed_version: str | None) -> Json:
    return _stated({"ref": ref, "versions": fixed_version and [{"version": fixed_version, "status": "unaffected"}]})


def _vulnerability(finding: Finding) -> Json:
    severity = "info" if finding.severity == "negligible" else finding.severity
    justification = _JUSTIFICATIONS.get(finding.justification or "")
    analysis = {
        "state": _STATES.get(finding.status or ""),
        "justification": justification,
        "detail": finding.justification if justification != finding.justification else None,
        "lastUpdated": finding.timestamp,
    }
    return _stated(
        {
            "id": finding.id,
            "references": [{"id": alias, "source": {}} for alias in finding.aliases],
            "ratings": [_stated({"severity": severity, "score": finding.score})],
            "analysis": _stated(analysis),
            "properties": _properties(
                [
                    ("suppressed", "true" if finding.suppressed else None),
                    ("product", _label(finding.product) if finding.product else None),
                ]
            ),
        }
    )
