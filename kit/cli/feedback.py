"""`feedback`: a note for each supplier on what to fix."""

from pathlib import Path

import click

from kit.cli.console import Console
from kit.cli.options import PATH, command, run_option, store_option
from kit.export.feedback.writing import FeedbackSummaryLine, NoteLine
from kit.text import counted


@command("feedback")
@click.option("-o", "--output", type=PATH, metavar="DIR", required=True, help="A new or empty folder for the notes.")
@run_option
@click.option("--trust-root", type=PATH, metavar="DIR", help="Only for a store that holds no keys, or older ones.")
@store_option
def feedback(console: Console, output: Path, run: int | None, trust_root: Path | None, store: Path | None) -> None:
    """Write a note for each supplier: what was rejected, what is missing, and what to do."""
    notes, summary = console.open(store, trust_root=trust_root).feedback(output=output, run=run)
    if console.json:
        for line in (*map(NoteLine, notes), FeedbackSummaryLine(summary)):
            console.line(line)
        return
    rows = [(one.file, one.supplier, *map(str, (len(one.inputs), one.not_accepted, one.with_remarks))) for one in notes]
    console.table(["NOTE", "SUPPLIER", "FILES", "NOT ACCEPTED", "WITH REMARKS"], rows)
    console.say(f"Wrote {counted(summary.notes, 'note')} to {summary.folder}.")
    if summary.unchecked:
        files = counted(summary.unchecked, "signed file")
        console.say(f"The signer of {files} is unchecked. Give `--trust-root` before you send the notes.")
    if summary.unfinished:
        console.say("An ingest did not finish, so the notes may lack files. Run it again first.")
