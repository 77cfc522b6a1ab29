"""`report`: one HTML file about everything in the store."""

from pathlib import Path

import click

from kit.cli.console import Console
from kit.cli.options import PATH, command, file_named, store_option
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, shown_path
from kit.hashing import Hash, b3
from kit.model.verdict import Output, Summary
from kit.text import counted


class WrittenReport(Output):
    name: str
    size: int
    hash: Hash
    summary: Summary


class ReportLine(Output):
    report: WrittenReport


SCHEMAS = {"report-output": ReportLine}


@command("report")
@click.option("-o", "--output", "destination", type=PATH, required=True, metavar="FILE.html", help="Where to write.")
@store_option
def report(console: Console, destination: Path, store: Path | None) -> None:
    """Write one HTML page about the store, which works with no network."""
    target = file_named(str(destination))
    if console.json and not target:
        raise KitError(Code.USAGE_INVALID, "The page is no JSON.", remedy="Name a file with `--output`.")
    page = console.open(store).report(output=target)
    if not target:
        console.write(page.content)
        return
    written = WrittenReport(shown_path(destination), len(page.content), b3(page.content), page.summary)
    if console.json:
        console.line(ReportLine(written))
    else:
        console.say(f"Wrote {written.name} ({counted(written.size, 'byte')}): {page.headline}.")
        console.say(f"Its hash is {written.hash}")
