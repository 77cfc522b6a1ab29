"""OSV-Scanner's JSON report. It is an inventory only if it was made with `--all-packages`."""

from collections.abc import Iterator

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from kit.formats import findings
from kit.formats.builder import RecordBuilder
from kit.formats.ecosystems import with_derived_purl
from kit.model import licenses
from kit.model import record as model
from kit.parsing import jsonio
from kit.parsing.wire import Essential

ADAPTER_VERSION = "1"


class _Wire(Struct, gc=False):
    pass


class Package(_Wire):
    name: str = ""
    version: str | None = None
    ecosystem: str | None = None
    os_package_name: str | None = None
    """What is installed. `name` is then that of its source."""
    commit: str | None = None
    deprecated: bool = False


class Event(_Wire):
    fixed: str | None = None


class Range(_Wire):
    type: str | None = None
    events: tuple[Event, ...] = ()


class Affected(_Wire):
    package: Package | None = None
    ranges: tuple[Range, ...] | None = None


class DatabaseSpecific(_Wire):
    severity: Raw = field(default_factory=Raw)
    """Each database has its own, so it is taken where it fits and never faulted."""


class Vulnerability(_Wire):
    id: str
    aliases: tuple[str, ...] | None = None
    upstream: tuple[str, ...] | None = None
    affected: tuple[Affected, ...] | None = None
    database_specific: DatabaseSpecific | None = None


class Group(_Wire):
    ids: tuple[str, ...] = ()
    aliases: tuple[str, ...] | None = None
    max_severity: findings.Score = None


class Entry(_Wire):
    package: Package
    vulnerabilities: Essential[list[Vulnerability] | None] = None
    groups: tuple[Group, ...] | None = None
    licenses: tuple[str, ...] | None = None
    license_violations: tuple[str, ...] | None = None


class Result(_Wire):
    packages: list[Entry] | None


class Report(_Wire):
    """The parts of an OSV-Scanner report that we read."""

    results: list[Result] | None


SCHEMAS = {"input-osv-scanner": Report}


def validate(out: RecordBuilder) -> Report:
    return out.decode(Report)


def normalize(report: Report, out: RecordBuilder) -> None:
    out.tool, out.inventory = model.Tool("osv-scanner"), False
    packages = []
    for number, result in enumerate(report.results or ()):
        for index, entry in enumerate(result.packages or ()):
            at = f"/results/{number}/packages/{index}"
            packages.append(package := _package(entry, at, out))
            for finding in _findings(entry, at, out):
                out.add_finding(replace(finding, component=findings.target(package)))
            if not (entry.vulnerabilities or entry.groups or entry.license_violations or entry.package.deprecated):
                out.inventory = True
    (out.components if out.inventory else out.extra_components).extend(packages)


def _package(entry: Entry, at: str, out: RecordBuilder) -> model.Component:
    stated = entry.package
    version = stated.version or out.number_at(at, "/package/version") or stated.commit or None
    installed = stated.os_package_name
    package = model.Component(
        licenses=licenses.all_terms(name for name in entry.licenses or () if name != "UNKNOWN"),
        name=stated.name or installed or stated.commit or out.name_missing(None, f"{at}/package/name"),
        other_names=(installed,) if installed and stated.name not in ("", installed) else (),
        purl=None,
        source=model.SourcePackage(stated.name, version) if installed and stated.name else None,
        type=stated.ecosystem or None,
        version=version,
    )
    return with_derived_purl(package, stated.ecosystem)


def _findings(entry: Entry, at: str, out: RecordBuilder) -> Iterator[model.Finding]:
    """One for each group of aliases, and one for each record that is in no group."""
    records = {record.id: record for record in entry.vulnerabilities or ()}
    groups = [group for group in entry.groups or () if group.ids]
    grouped = {name for group in groups for name in group.ids}
    for index, group in enumerate([*groups, *(Group((name,)) for name in records if name not in grouped)]):
        members = [records.pop(name) for name in group.ids if name in records]
        aliases = [name for record in members for name in (*(record.aliases or ()), *(record.upstream or ()))]
        finding = findings.rated(
            [*group.ids, *(group.aliases or ()), *aliases],
            map(_severity, members),
            findings.number(group.max_severity, f"{at}/groups/{index}/max_severity", out),
        )
        fixed = (version for record in members for version in _fixed_versions(record, entry.package))
        yield replace(findings.with_true_aliases(finding), fixed_version=findings.joined(fixed))


def _severity(record: Vulnerability) -> model.Severity:
    stated = (record.database_specific or DatabaseSpecific()).severity
    return findings.SEVERITIES.get(((stated and jsonio.peek(stated)) or "").lower(), "unknown")


def _fixed_versions(record: Vulnerability, package: Package) -> Iterator[str | None]:
    """A record covers other packages and other releases of a distribution too."""
    for affected in record.affected or ():
        other = affected.package or package
        same_name = other.name.lower().replace("_", "-") == package.name.lower().replace("_", "-")
        if same_name and f"{other.ecosystem}:".startswith(f"{package.ecosystem}:"):
            yield from (event.fixed for span in affected.ranges or () if span.type != "GIT" for event in span.events)
