"""`report`: one HTML file about the site, some of its products, or one delivery."""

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
@click.argument("refs", metavar="[REF...]", nargs=-1)
@click.option("--run", type=int, metavar="N", help="The record of this delivery, by its number in `history`.")
@click.option("--all", "everything", is_flag=True, help="Include retired releases and superseded documents.")
@click.option("-o", "--output", "destination", type=PATH, required=True, metavar="FILE.html", help="Where to write.")
@store_option
def report(
    console: Console, refs: tuple[str, ...], run: int | None, everything: bool, destination: Path, store: Path | None
) -> None:
    """Write one HTML page, which works with no network, about the site, some products or one delivery."""
    target = file_named(str(destination))
    if console.json and not target:
        raise KitError(Code.USAGE_INVALID, "The page is no JSON.", remedy="Name a file with `--output`.")
    page = console.open(store).report(*refs, run=run, all=everything, output=target)
    if not target:
        console.write(page.content)
        return
    written = WrittenReport(shown_path(destination), len(page.content), b3(page.content), page.summary)
    if console.json:
        console.line(ReportLine(written))
    else:
        console.say(f"Wrote {written.name} ({counted(written.size, 'byte')}): {page.headline}.")
        console.say(f"Its hash is {written.hash}")
