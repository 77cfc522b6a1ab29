"""Clair v4 index and vulnerability reports. Their maps are keyed by ids that are local to one Clair database."""

import re
from urllib.parse import unquote

from msgspec import Struct, field
from msgspec.structs import replace

from kit.formats import findings
from kit.formats.builder import RecordBuilder
from kit.formats.ecosystems import archive_names, operating_system, source_package, with_derived_purl
from kit.model import record as model
from kit.model.findings import highest
from kit.parsing import jsonio
from kit.parsing.wire import Essential

ADAPTER_VERSION = "1"
_LEADING_ID = re.compile(r"GHSA(-\w{4}){3}|(pyup\.io|[A-Z][A-Z0-9]*(-[A-Z]+)*)-\d([\w:.-]*\w)?")
_LONGEST_ID = 1024
_COMMON_ID = re.compile(r"\b(?:CVE-\d{4}-\d{4,}|GHSA(?:-\w{4}){3})\b")
_DATABASES = {"dpkg/status": "deb", "/rpm": "rpm", "apk/db": "apk"}
_LANGUAGES = {"file": "maven", "jar": "maven"}


class _Wire(Struct, gc=False):
    pass


class Source(_Wire):
    name: str = ""
    version: str | None = None


class Package(_Wire):
    name: str = ""
    version: str | None = None
    kind: str | None = None
    arch: str = ""
    cpe: str | None = None
    source: Source | None = None


class Distribution(_Wire):
    did: str | None = None
    name: str | None = None
    version_id: str | None = None


class Environment(_Wire):
    package_db: str = ""
    distribution_id: str = ""


class Alias(_Wire):
    space: str = ""
    name: str = ""


class Vulnerability(_Wire):
    name: str
    links: str = ""
    normalized_severity: str | None = None
    fixed_in_version: str | None = None
    aliases: tuple[Alias, ...] | None = field(default=None, name="Aliases")
    invert: Essential[bool] = field(default=False, name="Invert")


class Cvss(_Wire):
    base_score: float | None = field(default=None, name="baseScore")


class Report(_Wire):
    """The parts of a Clair report that we read."""

    manifest_hash: str
    state: str | None = None
    success: Essential[bool | None] = None
    err: str | None = None
    packages: Essential[dict[str, Package] | None] = None
    distributions: dict[str, Distribution] | None = None
    environments: dict[str, tuple[Environment, ...] | None] | None = None
    vulnerabilities: Essential[dict[str, Vulnerability] | None] = None
    package_vulnerabilities: Essential[dict[str, list[str] | None] | None] = None
    not_vulnerable: dict[str, list[str] | None] | None = field(default=None, name="PackageNotVulnerable")


SCHEMAS = {"input-clair": Report}


def validate(out: RecordBuilder) -> Report:
    return out.decode(Report)


def normalize(report: Report, out: RecordBuilder) -> None:
    unfinished = report.err or (report.state or "IndexFinished").lower() != "indexfinished"
    if report.success is False or (report.success is None and unfinished):
        raise findings.scan_failed()
    out.tool, out.partial = model.Tool("clair"), bool(unfinished)
    digest = out.hashes([report.manifest_hash.partition(":")[::2]], "/manifest_hash")
    out.subject = model.Component(hashes=digest, name=report.manifest_hash, purl=None, type="container", version=None)
    systems = {(entry.did or entry.name, entry.version_id) for entry in (report.distributions or {}).values()}
    out.extra_components += [operating_system(name, version) for name, version in systems if name]
    out.components += [_package(key, entry, report, out) for key, entry in (report.packages or {}).items()]
    if report.package_vulnerabilities or report.not_vulnerable:
        _findings(report, out)


def _package(key: str, entry: Package, report: Report, out: RecordBuilder) -> model.Component:
    at = f"/packages/{jsonio.pointer_token(key)}"
    version, source = entry.version or out.number_at(at, "/version"), entry.source or Source()
    place = next(iter((report.environments or {}).get(key) or ()), Environment())
    distro = (report.distributions or {}).get(place.distribution_id, Distribution()).did
    ecosystem = _ecosystem(place.package_db)
    package = model.Component(
        cpes=(entry.cpe,) if entry.cpe else (),
        name=entry.name or out.name_missing(None, f"{at}/name"),
        other_names=archive_names(place.package_db),
        purl=None,
        ref=key,
        source=source_package(source.name, source.version, version, ecosystem == "rpm"),
        type=entry.kind or None,
        version=version,
    )
    return with_derived_purl(package, ecosystem, distro, entry.arch)


def _ecosystem(package_db: str) -> str | None:
    """`package_db` is the path of a system's database, or `language:path`."""
    prefix, colon, _ = package_db.partition(":")
    if colon and prefix not in ("bdb", "ndb", "sqlite"):
        return _LANGUAGES.get(prefix, prefix)
    return next((type_ for part, type_ in _DATABASES.items() if part in package_db), None)


def _findings(report: Report, out: RecordBuilder) -> None:
    packages, scores, entries = out.by_ref(), _scores(out), report.vulnerabilities or {}
    rated = {key: _finding(entry, key, scores.get(key), out) for key, entry in entries.items()}
    joins = {"package_vulnerabilities": report.package_vulnerabilities, "PackageNotVulnerable": report.not_vulnerable}
    for member, join in joins.items():
        for ref, keys in (join or {}).items():
            at = f"/{member}/{jsonio.pointer_token(ref)}"
            if ref not in packages:
                out.unmapped(at, "ref_dangling", ref)
            component = findings.target(packages[ref]) if ref in packages else model.Target(ref=ref)
            for index, key in enumerate(keys or ()):
                if key not in entries:
                    out.unmapped(f"{at}/{index}", "ref_dangling", key)
                elif entries[key].invert or member == "PackageNotVulnerable":
                    ruled_out = replace(rated[key], component=component, suppressed=True)
                    out.add_finding(findings.stated_by_scanner(ruled_out, "not_affected", out))
                else:
                    out.add_finding(replace(rated[key], component=component))


def _scores(out: RecordBuilder) -> dict[str, float | None]:
    """By vulnerability. Each enricher has a shape of its own, so they are taken where they fit and never faulted."""
    scores: dict[str, float | None] = {}
    for kind, raw in (jsonio.peek(out.document.members.get("enrichments"), jsonio.Members) or {}).items():
        for found in ("clair.cvss" in kind and jsonio.peek(raw, list[dict[str, list[Cvss]]])) or ():
            scores |= {key: highest(cvss.base_score for cvss in found[key]) for key in found}
    return scores


def _finding(entry: Vulnerability, key: str, score: float | None, out: RecordBuilder) -> model.Finding:
    at = f"/vulnerabilities/{jsonio.pointer_token(key)}/normalized_severity"
    finding = findings.rated(_ids(entry), [findings.severity(entry.normalized_severity, at, out)], score)
    fixed = entry.fixed_in_version or ""
    if "=" in fixed:  # A query string, such as introduced=2.0&fixed=2.1.
        fixed = unquote(f"&{fixed}".partition("&fixed=")[2].partition("&")[0])
    return replace(findings.with_true_aliases(finding), fixed_version=None if fixed in ("", "0", "0:0") else fixed)


def _ids(entry: Vulnerability) -> list[str]:
    """`name` is an id, an id and a title, or a title alone. Then the links tell the id."""
    leading = _LEADING_ID.match(entry.name, 0, _LONGEST_ID)
    ids = [leading[0]] if leading else []
    if not entry.name.startswith("CVE-"):  # What a CVE's title or links mention is some other flaw.
        ids += _COMMON_ID.findall(f"{entry.name} {entry.links}")
    stated = [a.name if "://" in a.space or not a.space else f"{a.space}-{a.name}" for a in entry.aliases or ()]
    return [*(ids or [entry.name]), *stated]
