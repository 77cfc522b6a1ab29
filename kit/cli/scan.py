"""`scan`: which products are hit by what, the most urgent first."""

from pathlib import Path
from typing import Any

import click

from kit.cli import find_text, scan_text
from kit.cli.console import Console
from kit.cli.find import CSV_HEADER, csv_row, exit_code_option, severity_option, unsigned_vex_option
from kit.cli.options import command, selection_options, store_option
from kit.cli.tables import csv_option, print_csv, wants_csv
from kit.inventory.answer import MatchLine, SummaryLine


@command("scan")
@click.argument("refs", metavar="[REF]...", nargs=-1)
@severity_option
@click.option("--exploited", is_flag=True, help="Only vulnerabilities that are in KEV.")
@click.option("--since", type=click.IntRange(0), metavar="N", help="Only what is new after this entry of the history.")
@unsigned_vex_option
@selection_options
@exit_code_option
@csv_option
@store_option
def scan(
    console: Console, refs: tuple[str, ...], exit_code: bool, csv: bool, store: Path | None, **filters: Any
) -> int:
    """Show each product's vulnerabilities, the most urgent first.

    They come from the documents and from the feeds that `feed add` loaded. REF is a product, a file or an ID.

    \b
      ingest-kit scan
      ingest-kit scan gateway@3.1.0 --severity high
      ingest-kit scan --since 12 --exit-code
    """
    as_csv = wants_csv(console, csv)
    answer = console.open(store).scan(*refs, **filters)
    if console.json:
        console.lines(map(MatchLine, answer.matches))
        console.line(SummaryLine(answer.summary))
    else:
        if as_csv:
            upgrades = scan_text.upgrades_of(answer)
            rows = ([*csv_row(match), upgrades.get(id(match))] for match in answer.matches)
            print_csv(console, [*CSV_HEADER, "upgrade_to"], rows)
        else:
            scan_text.show_matches(console, answer, in_full=bool(refs))
        scan_text.show_summary(console, answer, filters["since"], err=as_csv)
        find_text.show_limits(console, answer.summary, err=as_csv)
    return answer.summary.exit_status if exit_code else 0
