"""Grype's JSON report. Only matched packages appear, so it is no inventory."""

from msgspec import Struct, field
from msgspec.structs import replace

from kit.formats import findings, syft
from kit.formats.builder import RecordBuilder
from kit.formats.ecosystems import with_derived_purl
from kit.model import record as model
from kit.model.findings import highest

ADAPTER_VERSION = "1"


class _Wire(Struct, rename="camel", gc=False):
    pass


class Metrics(_Wire):
    base_score: findings.Score = None


class Cvss(_Wire):
    version: str | None = None
    metrics: Metrics | None = None


class Fix(_Wire):
    versions: tuple[str, ...] | None = None


class Vulnerability(_Wire):
    id: str
    severity: str | None = None
    cvss: tuple[Cvss, ...] | None = None
    fix: Fix | None = None
    # Early versions had these instead.
    cvss_v2: Metrics | None = None
    cvss_v3: Metrics | None = None
    fixed_in_version: str | None = None


class IgnoreRule(_Wire):
    status: str | None = field(default=None, name="vex-status")
    justification: str | None = field(default=None, name="vex-justification")
    reason: str | None = None


class Match(_Wire):
    vulnerability: Vulnerability
    artifact: syft.Artifact
    related_vulnerabilities: tuple[Vulnerability, ...] | None = None
    applied_ignore_rules: tuple[IgnoreRule, ...] | None = None


class Scanner(syft.Descriptor):
    timestamp: str | None = None


class Report(_Wire):
    """The parts of a Grype report that we read."""

    matches: list[Match] | None
    descriptor: Scanner | None = None
    ignored_matches: list[Match] | None = None
    source: syft.Source | None = None
    distro: syft.Distro | None = None


SCHEMAS = {"input-grype": Report}


def validate(out: RecordBuilder) -> Report:
    out.may_hold_secrets = True
    return out.decode(Report)


def normalize(report: Report, out: RecordBuilder) -> None:
    out.inventory = False
    out.tool, descriptor = model.Tool("grype"), report.descriptor or Scanner()
    syft.describe_scan(descriptor, report.source, report.distro, out)
    out.created = out.instant(descriptor.timestamp, "/descriptor/timestamp")
    distro = report.distro.name if report.distro else None
    targets: dict[tuple[str | None, ...], model.Target] = {}
    for member, matches in ("matches", report.matches), ("ignoredMatches", report.ignored_matches):
        for index, match in enumerate(matches or ()):
            at, artifact = f"/{member}/{index}", match.artifact
            key = artifact.id, artifact.name, artifact.version, artifact.purl, artifact.type
            if key not in targets:
                package = with_derived_purl(syft.package(artifact, f"{at}/artifact", out), artifact.type, distro)
                out.extra_components.append(package)
                targets[key] = findings.target(package)
            finding = _finding(match, targets[key], at, out)
            out.add_finding(finding if member == "matches" else _ignored(finding, match, at, out))


def _finding(match: Match, component: model.Target, at: str, out: RecordBuilder) -> model.Finding:
    own, related = match.vulnerability, match.related_vulnerabilities or ()
    score = _score(own, f"{at}/vulnerability", out)
    if score is None:
        score = highest(_score(entry, f"{at}/relatedVulnerabilities", out) for entry in related)
    finding = findings.rated(
        [own.id, *(entry.id for entry in related)],
        [findings.severity(own.severity, f"{at}/vulnerability/severity", out)],
        score,
    )
    fixed = findings.joined((own.fix and own.fix.versions) or [own.fixed_in_version])
    return replace(findings.with_true_aliases(finding), component=component, fixed_version=fixed)


def _score(entry: Vulnerability, at: str, out: RecordBuilder) -> float | None:
    stated = [(cvss.version, cvss.metrics) for cvss in entry.cvss or ()] or [("3", entry.cvss_v3), ("2", entry.cvss_v2)]
    return findings.newest_highest(
        ((version or "").startswith("2"), findings.number(metrics.base_score, at, out))
        for version, metrics in stated
        if metrics and metrics.base_score
    )


def _ignored(finding: model.Finding, match: Match, at: str, out: RecordBuilder) -> model.Finding:
    rule = next(iter(match.applied_ignore_rules or ()), IgnoreRule())
    status = findings.status(rule.status, f"{at}/appliedIgnoreRules/0/vex-status", out)
    finding = replace(finding, suppressed=True, justification=rule.justification or None, detail=rule.reason or None)
    return findings.stated_by_scanner(finding, status, out)
