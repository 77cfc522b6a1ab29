"""`triage`: the site's own word on findings."""

from pathlib import Path
from typing import Any, get_args

import click

from kit.cli.console import Console
from kit.cli.history import report_decision
from kit.cli.options import DATE_OR_TODAY, command, decision_options, file_named, store_option
from kit.errors.exception import shown_path
from kit.export.exporting import ExportedFile
from kit.hashing import b3
from kit.inventory.triage import DecisionLine, ListedDecision
from kit.model.decisions import Justification, Release
from kit.model.record import VexStatus
from kit.model.verdict import Output
from kit.text import counted


class TriageExportLine(Output):
    export: ExportedFile


SCHEMAS = {"triage-export-output": TriageExportLine}


@click.group()
def triage() -> None:
    """Record, list, undo and export the site's decisions about findings."""


@command("set", triage)
@click.argument("vulnerability")
@click.option("--product", required=True, metavar="REF", help="NAME@VERSION, or NAME for its later releases too.")
@click.option("--package", metavar="TERM", help="Only in this package. Default: each that has the finding now.")
@click.option("--status", required=True, type=click.Choice(get_args(VexStatus), case_sensitive=False))
@click.option("--reason", required=True, metavar="TEXT", help="Why. It is shown wherever the finding is.")
@click.option(
    "--justification",
    type=click.Choice(get_args(Justification), case_sensitive=False),
    help="For not_affected: OpenVEX's word for the reason.",
)
@click.option("--by", metavar="TEXT", help="Who decided.")
@decision_options
def set_decision(console: Console, vulnerability: str, as_of: Any, store: Path | None, **decision: Any) -> None:
    """Decide a product's findings of one vulnerability.

    The decision outranks every VEX statement. not_affected and fixed overrule a finding, and the others keep it open.
    """
    report_decision(console, console.open(store, as_of=as_of).triage_set(vulnerability, **decision))


@command("list", triage)
@click.option("--all", "everything", is_flag=True, help="Undone decisions too.")
@store_option
def list_decisions(console: Console, everything: bool, store: Path | None) -> None:
    """List the decisions, with the number of findings that each decides now."""
    decisions = console.open(store).triage_list(all=everything)
    if console.json:
        for decision in decisions:
            console.line(DecisionLine(decision))
    elif decisions:
        header = ["N", "AS OF", "VULNERABILITY", "PRODUCT", "PACKAGES", "STATUS", "FINDINGS", "BY", "REASON"]
        console.table(header, map(_cells, decisions))
    else:
        console.say("No decisions.")


def _cells(one: ListedDecision) -> list[str | None]:
    packages = one.packages[0] + (f" and {len(one.packages) - 1:,} more" if one.packages[1:] else "")
    about = one.vulnerability, str(Release(one.product, one.version)), packages
    findings = "undone" if one.undone else f"{one.findings:,}"
    return [str(one.entry), one.as_of and one.as_of[:10], *about, one.status, findings, one.by, one.reason]


@command("undo", triage)
@click.argument("entry", metavar="N", type=int)
@decision_options
def undo(console: Console, entry: int, **options: Any) -> None:
    """Take back decision N. It stays in the history."""
    report_decision(console, console.open(**options).triage_undo(entry))


@command("export", triage)
@click.option("-o", "--output", required=True, type=click.Path(readable=False), metavar="FILE", help="Where to write.")
@click.option("--product", metavar="REF", help="Only this product or release, for its scans alone.")
@click.option("--author", default="Site triage", show_default=True, metavar="TEXT", help="Whom the file names.")
@click.option("--as-of", type=DATE_OR_TODAY, help="The file's date, or `today`. Default: that of its latest decision.")
@store_option
def export(console: Console, output: str, product: str | None, author: str, **options: Any) -> None:
    """Write the decisions as OpenVEX, for scanners and other sites."""
    file = file_named(output)
    content = console.open(**options).triage_export(output=file, product=product, author=author)
    written = ExportedFile(shown_path(Path(file or "-")), len(content), b3(content), None if file else content)
    if console.json:
        console.line(TriageExportLine(written))
    elif file:
        console.say(f"Wrote {written.name} ({counted(written.size, 'byte')})")
    else:
        console.write(content)
