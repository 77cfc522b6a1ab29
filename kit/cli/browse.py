"""`list` and `show`: what the store holds."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from kit.cli.console import Console, Styled
from kit.cli.options import command, store_option
from kit.cli.summary import Tally
from kit.cli.tables import csv_option, print_csv, short_id, signed_by, signers, wants_csv
from kit.export.csv_text import Cell
from kit.inventory.gaps import Gap
from kit.inventory.listing import Accepted, GapLine, Refused
from kit.inventory.wording import gap_cause
from kit.model.record import Component, Finding, Record
from kit.model.verdict import Verdict
from kit.store.arrivals import StoredArrival
from kit.text import counted, titled

_ACCEPTED_HEADER = [
    *("input", "input_hash", "product", "product_version", "format", "spec_version"),
    *("components", "vulnerabilities", "verified", "signers", "warnings", "open_vulnerabilities"),
]
_REJECTED_HEADER = ["input", "input_hash", "trace_id", "code", "category", "message", "remedy", "replaced"]
_VALUE_SHOWN = 200


@command("list")
@click.option("--rejected", is_flag=True, help="List the rejected files, and why.")
@click.option("--gaps", is_flag=True, help="List what answers cannot see into, and how to dismiss each.")
@csv_option
@store_option
def list_documents(console: Console, rejected: bool, gaps: bool, csv: bool, store: Path | None) -> None:
    """List the stored documents."""
    as_csv = wants_csv(console, csv)
    site = console.open(store)
    if gaps:
        return _show_gaps(console, site.list_gaps(), as_csv)
    accepted, refused = [] if rejected else site.list(), site.list_rejected()
    if console.json:
        for line in refused if rejected else accepted:
            console.line(line)
    elif as_csv and rejected:
        print_csv(console, _REJECTED_HEADER, map(_rejected_row, refused))
    elif as_csv:
        print_csv(console, _ACCEPTED_HEADER, map(_accepted_row, accepted))
    elif rejected:
        _show_rejected(console, refused)
    else:
        _show_accepted(console, accepted, len(refused))
    return None


def _show_gaps(console: Console, gaps: Sequence[Gap], as_csv: bool) -> None:
    rows = [[gap.input, gap_cause(gap), gap.dismiss] for gap in gaps]
    if console.json:
        for gap in gaps:
            console.line(GapLine(gap))
    elif as_csv:
        print_csv(console, ["input", "cause", "dismiss"], rows)
    else:
        if gaps:
            console.table(["FILE", "GAP", "TO ACCEPT IT"], rows)
            console.say()
        console.say(f"{counted(len(gaps), 'open gap')}.")


def _accepted_row(file: Accepted) -> list[Cell]:
    output = file.result.output
    return [
        *(file.input, file.input_hash, *((file.subject.name, file.subject.version) if file.subject else (None, None))),
        *(output.format, output.spec_version, output.component_count, output.vulnerability_count),
        *(str(output.provenance.verified).lower(), signers(output.provenance), _warnings(file)),
        file.open_vulnerabilities,
    ]


def _rejected_row(file: Refused) -> list[Cell]:
    error = file.error
    cause = error.code, error.category, error.message, error.remedy
    return [file.input, file.input_hash, error.diagnostics.trace_id, *cause, str(file.replaced).lower()]


def _product(file: Accepted) -> str | None:
    named = file.release.product != file.input
    stated = titled(file.subject.name, file.subject.version) if file.subject else None
    return titled(
        titled(file.release.product, file.release.version) if named else stated, file.standing and f"({file.standing})"
    )


def _warnings(file: Accepted) -> str:
    return " ".join(warning.code for warning in file.result.warnings)


def _show_accepted(console: Console, files: Sequence[Accepted], rejected: int) -> None:
    rows = [
        [
            *(
                short_id(file.input_hash),
                file.input,
                _product(file),
            ),
            *(output.format, f"{output.component_count:,}", f"{file.open_vulnerabilities:,}"),
            *(signers(output.provenance) or "unverified", _warnings(file)),
        ]
        for file, output in ((file, file.result.output) for file in files)
    ]
    if rows:
        console.table(["ID", "FILE", "PRODUCT", "FORMAT", "COMPONENTS", "OPEN VULNS", "SIGNED BY", "WARNINGS"], rows)
        console.say()
    others = f" `ingest-kit list --rejected` shows {counted(rejected, 'rejected file')}." if rejected else ""
    console.say(f"{counted(len(files), 'accepted file')}.", others)


def _show_rejected(console: Console, files: Sequence[Refused]) -> None:
    tally = Tally()
    for file in files:
        tally.add(Verdict(file.input + (" (since replaced)" if file.replaced else ""), error=file.error))
    tally.show_failures(console)
    missing = sum(not file.replaced for file in files)
    console.say(counted(len(files), "rejected file"), f", {missing:,} never replaced." if files else ".")


@command("show")
@click.argument("identifier", metavar="REF")
@store_option
def show(console: Console, identifier: str, store: Path | None) -> None:
    """Show a document's normalized record.

    REF is a product as NAME or NAME@VERSION, a file's name, or the start of an input hash or a trace ID.
    """
    document = console.open(store).show(identifier)
    if console.json:
        console.write(document.canonical + b"\n")
    else:
        _show_record(console, document.record, document.arrivals)


def _show_record(console: Console, record: Record, files: Sequence[StoredArrival]) -> None:
    facts = [
        ("Product", titled(record.subject.name, record.subject.version) if record.subject else None),
        ("ID", files[0].input_hash),
        *(("File", f"{file.input}  ({signed_by(file.provenance)})") for file in files),
        ("Format", titled(record.format, record.spec_version)),
        ("Tool", titled(record.tool.name, record.tool.version) if record.tool else None),
        ("Author", record.author),
        ("Created", record.created),
        ("Dependencies", f"{sum(len(entry.children()) for entry in record.dependencies):,}"),
        ("Links", f"{len(record.links):,} to other documents" if record.links else None),
        ("Note", None if record.inventory else "This is no inventory: it need not list every package."),
        ("Note", "The scan failed in part, or the list was read in part." if record.partial else None),
    ]
    for name, value in facts:
        if value:
            console.say(Styled(f"{name:<14}", bold=True), value)
    packages = ["NAME", "VERSION", "LICENCES", "PURL"]
    _section(console, "Components", packages, map(_package_row, record.components))
    _section(console, "Other packages, not counted", packages, map(_package_row, record.extra_components))
    findings = ["ID", "SEVERITY", "PACKAGE", "FIXED IN", "STATUS", "ALIASES"]
    _section(console, "Findings", findings, map(_finding_row, record.findings))
    unmapped = ([value.path, value.reason, _shortened(value.value)] for value in record.unmapped)
    _section(console, "Unmapped values", ["PLACE", "REASON", "AS STATED"], unmapped)


def _section(console: Console, title: str, header: list[str], rows: Iterable[Sequence[str | None]]) -> None:
    if listed := list(rows):
        console.say()
        console.say(Styled(f"{title} ({len(listed):,})", bold=True))
        console.table(header, listed, indent="  ")


def _package_row(package: Component) -> list[str | None]:
    return [package.name, package.version, _shortened("; ".join(package.licenses)), package.purl]


def _finding_row(finding: Finding) -> list[str | None]:
    target = finding.component
    package = (titled(target.name, target.version) or target.purl or target.ref) if target else None
    status = titled(finding.status, "suppressed" if finding.suppressed else None)
    return [finding.id, finding.severity, package, finding.fixed_version, status, " ".join(finding.aliases)]


def _shortened(value: str) -> str:
    return value if len(value) <= _VALUE_SHOWN else f"{value[:_VALUE_SHOWN]}... (--json has all of it)"
