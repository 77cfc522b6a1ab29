"""`report`: one HTML file about everything in the store."""

from pathlib import Path

import click

from kit.cli.console import Console
from kit.cli.options import PATH, command, store_option
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, shown_path
from kit.export import output
from kit.hashing import Hash, b3
from kit.model.verdict import Output, Summary
from kit.report import page, verdicts
from kit.report.survey import survey
from kit.text import counted


class Written(Output):
    name: str
    size: int
    hash: Hash
    summary: Summary


class ReportLine(Output):
    report: Written


SCHEMAS = {"report-output": ReportLine}


@command("report")
@click.option("-o", "--output", "destination", type=PATH, required=True, metavar="FILE.html", help="Where to write.")
@store_option
def report(console: Console, destination: Path, store: Path | None) -> None:
    """Write one HTML page about the store, which works with no network."""
    site, target = console.open(store), output.file_named(str(destination))
    if console.json and not target:
        raise KitError(Code.USAGE_INVALID, "The page is no JSON.", remedy="Name a file with `--output`.")
    with site.view() as view:
        found = survey(view)
    content = page.render(found)
    if not target:
        console.write(content)
        return
    output.write_all({target: [content]}, site.store_path)
    written = Written(shown_path(destination), len(content), b3(content), found.summary)
    if console.json:
        console.line(ReportLine(written))
    else:
        console.say(f"Wrote {written.name} ({counted(written.size, 'byte')}): {verdicts.headline(found)}.")
        console.say(f"Its hash is {written.hash}")
