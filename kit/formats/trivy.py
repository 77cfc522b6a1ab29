"""Trivy's JSON: the report of one artifact, the legacy array of results, and the report of a cluster.

Secrets, misconfigurations and the image's configuration are not in the wire shape, so they never reach the record.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from kit.formats import findings
from kit.formats.builder import RecordBuilder
from kit.formats.ecosystems import LONGEST_NAME, archive_names, operating_system, with_derived_purl
from kit.formats.images import name_image
from kit.formats.versions import Versions
from kit.model import licenses
from kit.model import record as model
from kit.parsing import jsonio
from kit.parsing.wire import Essential

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(1, 0), current=(2, 0), newest=(2, 0))
_SUBJECT_REF = "subject"
_LABEL = re.compile(r"[a-z_]+").fullmatch


class _Wire(Struct, rename="pascal", gc=False):
    pass


class Identifier(Struct, frozen=True):
    purl: str | None = field(default=None, name="PURL")


class Package(_Wire):
    name: str = ""
    """Left out for a project's own entry in some lock files."""
    id: str | None = field(default=None, name="ID")
    identifier: Identifier = Identifier()
    epoch: int | str | None = None
    version: str | None = None
    release: str | None = None
    arch: str = ""
    src_name: str | None = None
    src_epoch: int | str | None = None
    src_version: str | None = None
    src_release: str | None = None
    file_path: str | None = None
    licenses: tuple[str, ...] | None = None
    maintainer: str | None = None
    digest: str | None = None
    relationship: str | None = None
    depends_on: tuple[str, ...] | None = None


class Cvss(_Wire):
    v2_score: findings.Score = None
    v3_score: findings.Score = None
    v40_score: findings.Score = None


class Vulnerability(_Wire):
    id: str = field(name="VulnerabilityID")
    vendor_ids: tuple[str, ...] = field(default=(), name="VendorIDs")
    pkg_name: str = ""
    pkg_path: str | None = None
    pkg_identifier: Identifier = Identifier()
    installed_version: str | None = None
    fixed_version: str | None = None
    status: str | None = None
    severity: str | None = None
    severity_source: str = ""
    cvss: dict[str, Cvss] | None = field(default=None, name="CVSS")


class ModifiedFinding(_Wire):
    type: str | None = None
    status: str | None = None
    statement: str | None = None
    finding: Raw = field(default_factory=Raw)
    """Decoded only if it is a vulnerability: it may be a secret."""


class Result(_Wire):
    target: str | None = None
    class_: str | None = field(default=None, name="Class")
    type: str | None = None
    packages: Essential[list[Package] | None] = None
    vulnerabilities: Essential[list[Vulnerability] | None] = None
    experimental_modified_findings: tuple[ModifiedFinding, ...] = ()


class System(_Wire):
    family: str | None = None
    name: str | None = None


class Metadata(_Wire):
    os: System | None = field(default=None, name="OS")
    image_id: str | None = field(default=None, name="ImageID")
    repo_digests: tuple[str, ...] | None = None
    repo_tags: tuple[str, ...] | None = None


class Resource(_Wire):
    namespace: str | None = None
    kind: str | None = None
    name: str | None = None
    results: Essential[list[Result] | None] = None
    error: Essential[str | None] = None


class Scanner(_Wire):
    version: str | None = None


class Report(_Wire):
    """The parts of Trivy's report of one artifact that we read."""

    schema_version: float | str
    trivy: Scanner | None = None
    created_at: str | None = None
    artifact_name: str | None = None
    artifact_type: str | None = None
    metadata: Metadata | None = None
    results: Essential[list[Result] | None] = None


class ClusterReport(_Wire):
    """The parts of Trivy's report of a cluster that we read. The list of resources has had each of these names."""

    cluster_name: str
    resources: Essential[list[Resource] | None] = None
    findings: Essential[list[Resource] | None] = None
    vulnerabilities: Essential[list[Resource] | None] = None
    misconfigurations: Essential[list[Resource] | None] = None


SCHEMAS = {"input-trivy": (Report, ClusterReport, list[Result])}


class _Located(NamedTuple):
    at: str
    result: Result
    holder: model.Component | None
    """What was scanned: the subject, or a workload of a cluster."""


def validate(out: RecordBuilder) -> Report | ClusterReport | list[Result]:
    out.may_hold_secrets = True
    members = out.document.members
    if out.document.items is not None:
        out.superseded = True
        return out.decode(list[Result], Raw(bytes(out.document.data).strip()))
    if (version := jsonio.peek(members.get("SchemaVersion"), float | str)) is not None:
        VERSIONS.check(str(version).removesuffix(".0"), "/SchemaVersion", out)
    return out.decode(ClusterReport) if "ClusterName" in members else out.decode(Report)


def normalize(report: Report | ClusterReport | list[Result], out: RecordBuilder) -> None:
    out.tool = model.Tool("trivy")
    if isinstance(report, Report):
        _artifact(report, out)
        results = list(_located(report.results, "/Results", out.subject))
    else:
        results = _cluster(report, out) if isinstance(report, ClusterReport) else list(_located(report, "", None))
    shared = _shared_ids([found.result for found in results])
    for number, found in enumerate(results):
        result, scope = found.result, f"{number}:"
        result.type = result.type and result.type[:LONGEST_NAME]
        listed = _packages(result, found.at, scope, out)
        _contain(found, scope, [*listed, *_findings(found, scope, listed, shared, out)], out)
    unlisted = any(result.vulnerabilities and not result.packages for _, result, _ in results)
    out.inventory = bool(out.components) and not unlisted


def _located(results: Sequence[Result] | None, at: str, holder: model.Component | None) -> Iterator[_Located]:
    return (_Located(f"{at}/{index}", result, holder) for index, result in enumerate(results or ()))


def _shared_ids(results: list[Result]) -> set[str]:
    """The vendors' ids that stand beside several vulnerabilities."""
    entries = (entry for result in results for entry in result.vulnerabilities or ())
    pairs = {(name, entry.id) for entry in entries for name in entry.vendor_ids}
    return {name for name, count in Counter(name for name, _ in pairs).items() if count > 1}


def _artifact(report: Report, out: RecordBuilder) -> None:
    out.tool = model.Tool("trivy", (report.trivy or Scanner()).version or None)
    out.created = out.instant(report.created_at, "/CreatedAt")
    metadata = report.metadata or Metadata()
    if metadata.os and metadata.os.family:
        out.extra_components.append(operating_system(metadata.os.family, metadata.os.name))
    if report.artifact_name:
        out.subject = model.Component(
            name=report.artifact_name,
            purl=None,
            ref=_SUBJECT_REF,
            type=report.artifact_type,
            version=None,
        )
        given = report.artifact_name if report.artifact_type == "container_image" else None
        references = given, *(metadata.repo_tags or ()), *(metadata.repo_digests or ())
        name_image(out.subject, references, [metadata.image_id], "/Metadata", out)


def _cluster(report: ClusterReport, out: RecordBuilder) -> list[_Located]:
    if report.cluster_name:
        out.subject = model.Component(
            name=report.cluster_name, purl=None, ref=_SUBJECT_REF, type="cluster", version=None
        )
    lists = {
        "Resources": report.resources,
        "Findings": report.findings,
        "Vulnerabilities": report.vulnerabilities,
        "Misconfigurations": report.misconfigurations,
    }
    resources = {f"/{name}/{index}": entry for name in lists for index, entry in enumerate(lists[name] or ())}
    out.partial = any(entry.error for entry in resources.values())
    if out.partial and all(entry.error and not entry.results for entry in resources.values()):
        raise findings.scan_failed()
    return [
        found
        for at, entry in resources.items()
        for found in _located(entry.results, f"{at}/Results", _workload(entry, at, out))
    ]


def _workload(entry: Resource, ref: str, out: RecordBuilder) -> model.Component | None:
    if not (entry.name and any(map(_has_packages, entry.results or ()))):
        return out.subject
    name = "/".join(filter(None, (entry.namespace, entry.kind, entry.name)))
    return _part(out.subject, name, ref, "workload", out)


def _has_packages(result: Result) -> bool:
    return bool(result.packages or result.vulnerabilities or result.experimental_modified_findings)


def _part(holder: model.Component | None, name: str, ref: str, type_: str, out: RecordBuilder) -> model.Component:
    out.extra_components.append(part := model.Component(name=name, purl=None, ref=ref, type=type_, version=None))
    if holder and holder.ref:
        out.relates(holder.ref, "contains", (ref,))
    return part


def _contain(found: _Located, scope: str, packages: list[model.Component], out: RecordBuilder) -> None:
    """A result's target holds the packages that nothing else brings in. Holding all would cut their paths short."""
    result, holder = found.result, found.holder
    entries = result.packages or []
    brought = {scope + ref for entry in entries for ref in entry.depends_on or ()}
    top = "root" if any(entry.relationship == "root" for entry in entries) else "direct"
    tops = [p.ref for entry, p in zip(entries, packages, strict=False) if p.ref and entry.relationship == top]
    if holder and holder.ref and tops:
        out.edges[holder.ref] += tops
        brought.update(tops)
    if held := [package.ref for package in packages if package.ref and package.ref not in brought]:
        # The target of an image's system packages is the image's name again.
        if result.target and not (result.class_ == "os-pkgs" and holder and result.target.startswith(holder.name)):
            holder = _part(holder, result.target, scope, "target", out)
        if holder and holder.ref:
            out.relates(holder.ref, "contains", held)


def _packages(result: Result, path: str, scope: str, out: RecordBuilder) -> list[model.Component]:
    """An ID holds within its result only, so `scope` goes in front of it."""
    entries = result.packages or []
    mapped = [_package(entry, result.type, f"{path}/Packages/{i}", scope, out) for i, entry in enumerate(entries)]
    out.components += mapped
    known = {entry.id for entry in entries}
    for index, (entry, package) in enumerate(zip(entries, mapped, strict=True)):
        if package.ref and entry.depends_on:
            out.edges[package.ref] += [scope + ref for ref in entry.depends_on]
            for position, ref in enumerate(entry.depends_on):
                if ref not in known:
                    out.unmapped(f"{path}/Packages/{index}/DependsOn/{position}", "ref_dangling", ref)
    return mapped


def _package(entry: Package, ecosystem: str | None, at: str, scope: str, out: RecordBuilder) -> model.Component:
    version = _full_version(
        entry.epoch, entry.version or out.number_at(at, "/Version"), entry.release or out.number_at(at, "/Release")
    )
    source_version = _full_version(entry.src_epoch, entry.src_version, entry.src_release) or version
    purl = out.purl(entry.identifier.purl, at, "/Identifier/PURL")
    package = model.Component(
        hashes=out.hashes([entry.digest.partition(":")[::2]], at, "/Digest") if entry.digest else (),
        licenses=licenses.all_terms(entry.licenses) if entry.licenses else (),
        name=entry.name or entry.id or out.name_missing(purl, f"{at}/Name"),
        other_names=archive_names(entry.file_path),
        purl=purl,
        ref=scope + (entry.id or f"{entry.name}@{version or ''}"),
        source=model.SourcePackage(entry.src_name, source_version) if entry.src_name else None,
        supplier=entry.maintainer or None,
        type=ecosystem,
        version=version,
    )
    return with_derived_purl(package, ecosystem, arch=entry.arch) if entry.name and not package.purl else package


def _full_version(epoch: int | str | None, version: str | None, release: str | None) -> str | None:
    if not version:
        return None
    version = f"{version}-{release}" if release else version
    return version if epoch in (None, 0, "", "0") else f"{epoch}:{version}"


def _findings(
    found: _Located, scope: str, listed: list[model.Component], shared: Container[str], out: RecordBuilder
) -> list[model.Component]:
    """Gives the packages that only the findings name."""
    path, result, _ = found
    if not (result.vulnerabilities or result.experimental_modified_findings):
        return []
    unlisted: dict[model.Target, model.Component] = {}
    file_names: defaultdict[model.Target, set[str]] = defaultdict(set)
    targets = {(p.name, p.version, purl): findings.target(p) for p in listed for purl in (p.purl, None)}

    def located(entry: Vulnerability, at: str) -> model.Finding:
        version = entry.installed_version or out.number_at(at, "/InstalledVersion")
        purl = out.purl(entry.pkg_identifier.purl, at, "/PkgIdentifier/PURL")
        key = entry.pkg_name, version, purl
        if entry.pkg_name and key not in targets:
            ref = scope + (purl or f"{entry.pkg_name}@{version or ''}")
            package = model.Component(name=entry.pkg_name, purl=purl, ref=ref, type=result.type, version=version)
            targets[key] = findings.target(with_derived_purl(package, result.type))
            unlisted[targets[key]] = package
        if entry.pkg_path and key in targets and targets[key] in unlisted:
            file_names[targets[key]].update(archive_names(entry.pkg_path))
        severity = findings.severity(entry.severity, f"{at}/Severity", out)
        finding = findings.rated([entry.id, *entry.vendor_ids], [severity], _score(entry, at, out))
        finding = findings.with_true_aliases(finding, shared)
        fixed = entry.fixed_version or out.number_at(at, "/FixedVersion")
        return replace(finding, component=targets.get(key) or findings.purl_target(purl or ""), fixed_version=fixed)

    for index, entry in enumerate(result.vulnerabilities or ()):
        finding = located(entry, f"{path}/Vulnerabilities/{index}")
        # `Status` is the advisory's: its "fixed" says that a fix exists, and not that this package has it.
        out.add_finding(
            findings.stated_by_scanner(finding, "not_affected" if entry.status == "not_affected" else None, out)
        )
    for index, modified in enumerate(result.experimental_modified_findings):
        if modified.type == "vulnerability" and modified.finding:
            at = f"{path}/ExperimentalModifiedFindings/{index}/Finding"
            finding = located(out.decode(Vulnerability, modified.finding, at), at)
            reason = modified.statement or None  # A VEX justification, or the words of an ignore file.
            is_label = bool(reason and _LABEL(reason))
            finding = replace(
                finding,
                suppressed=True,
                justification=reason if is_label else None,
                detail=None if is_label else reason,
            )
            out.add_finding(findings.stated_by_scanner(finding, findings.VEX_STATUSES.get(modified.status or ""), out))
    for target, names in file_names.items():
        unlisted[target].other_names = tuple(sorted(names))
    out.extra_components += unlisted.values()
    return list(unlisted.values())


def _score(entry: Vulnerability, at: str, out: RecordBuilder) -> float | None:
    """The score of the source that gave the severity, else the highest."""
    if not entry.cvss:
        return None
    own = entry.cvss.get(entry.severity_source)
    sources = [own] if own and (own.v3_score or own.v40_score) else entry.cvss.values()
    stated = ((cvss.v3_score or cvss.v40_score, cvss.v2_score) for cvss in sources)
    return findings.newest_highest((not newer, findings.number(newer or v2, f"{at}/CVSS", out)) for newer, v2 in stated)
