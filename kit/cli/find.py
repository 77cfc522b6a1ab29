"""`find`: which products contain this, and who says so."""

from pathlib import Path
from typing import Any, get_args

import click

from kit.cli import find_text, vex_text
from kit.cli.console import Console
from kit.cli.options import command, selection_options, store_option
from kit.cli.tables import csv_option, print_csv, signers, wants_csv
from kit.errors.catalogue import EXIT_FOUND, EXIT_INCOMPLETE
from kit.errors.exception import printable_name
from kit.export.csv_text import Cell
from kit.inventory.answer import Match, MatchLine, Query, SummaryLine, TermKind
from kit.model.findings import KnownFinding
from kit.model.record import SEVERITIES

CSV_HEADER = [
    *("product", "product_version", "name", "version", "purl", "licenses", "matched_by", "version_uncompared"),
    *("dependency_path", "input", "input_hash", "verified", "signers"),
    *("vulnerability", "aliases", "severity", "fixed_version", "state", "vex"),
    *("matched_as", "uncertain", "newer_release", "standing"),
    *("decision", "decision_reason", "decision_by", "decision_entry"),
    *("advisories", "exploited", "epss", "found_by"),
]
severity_option = click.option(
    "--severity",
    type=click.Choice(SEVERITIES, case_sensitive=False),
    metavar="LEVEL",
    help="Only findings that are at least critical, high, medium or low.",
)
unsigned_vex_option = click.option(
    "--trust-unsigned-vex", is_flag=True, help="Let an unsigned VEX statement overrule a finding."
)
exit_code_option = click.option(
    "--exit-code",
    is_flag=True,
    help=f"Exit {EXIT_FOUND} if something is found, else {EXIT_INCOMPLETE} if the search has gaps.",
)


@command("find")
@click.argument("terms", metavar="TERM...", nargs=-1, required=True)
@click.option("--version", metavar="RANGE", help='Only these versions, such as "< 2.17" or ">= 2.0, < 2.17".')
@severity_option
@click.option("--verified", is_flag=True, help="Only documents with a trusted signature.")
@unsigned_vex_option
@click.option("--kind", type=click.Choice(get_args(TermKind)), help="Read TERM as this, whatever it looks like.")
@click.option("--product", "products", multiple=True, metavar="REF", help="Only this product. May be repeated.")
@selection_options
@exit_code_option
@csv_option
@store_option
def find(
    console: Console,
    terms: tuple[str, ...],
    version: str | None,
    exit_code: bool,
    csv: bool,
    store: Path | None,
    **filters: Any,
) -> int:
    """Find the products that contain a package or a vulnerability.

    TERM is a package name, a glob, a purl, a CPE, a hash, a licence or a vulnerability id. Several find any of them.

    \b
      ingest-kit find log4j-core --version "< 2.17"
      ingest-kit find CVE-2021-44228 CVE-2021-45046
      ingest-kit find "*" --severity critical
    """
    query = Query(tuple(map(printable_name, terms)), version and printable_name(version), **filters)
    as_csv = wants_csv(console, csv)
    with console.open(store).search(query) as search:
        if console.json:
            for match in search.matches():
                console.line(MatchLine(match))
        elif as_csv:
            print_csv(console, CSV_HEADER, map(csv_row, search.matches()))
        else:
            find_text.show_matches(console, list(search.matches()))
        summary = search.summary()
    if console.json:
        console.line(SummaryLine(summary))
    else:
        find_text.show_summary(console, query, summary, err=as_csv)
    return summary.exit_status if exit_code else 0


def csv_row(match: Match) -> list[Cell]:
    subject, package, finding = match.subject, match.component, match.finding
    return [
        *((subject.name, subject.version) if subject else (None, None)),
        *(package.name, package.version, package.purl, "; ".join(package.licenses)),
        *(match.matched_by, str(match.version_uncompared).lower(), " > ".join(match.dependency_path)),
        *(match.input, match.input_hash, str(match.provenance.verified).lower(), signers(match.provenance)),
        *((finding.id, " ".join(finding.aliases), finding.severity, finding.fixed_version) if finding else [None] * 4),
        *(match.state, "; ".join(map(vex_text.described, match.vex))),
        *(
            find_text.how_matched(match.matched_as) if match.matched_as else None,
            match.uncertain,
            match.newer_release,
            match.standing,
        ),
        *((made.status, made.reason, made.by, made.entry) if (made := match.decision) else [None] * 4),
        *(_from_feeds(finding) if finding else [None] * 4),
    ]


def _from_feeds(finding: KnownFinding) -> list[Cell]:
    exploited = None if finding.exploited is None else str(finding.exploited).lower()
    epss = None if finding.epss is None else f"{finding.epss:.5f}"
    return [" ".join(finding.advisories), exploited, epss, " ".join(finding.found_by)]
