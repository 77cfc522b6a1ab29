"""`diff`: what changed between two documents."""

from itertools import groupby
from pathlib import Path

import click

from kit.cli.console import Console, Styled
from kit.cli.options import command, store_option
from kit.cli.tables import signed_by
from kit.errors.catalogue import EXIT_FOUND
from kit.inventory.diff import Caveat, Change, ChangeKind
from kit.inventory.documents import ChangeLine, DiffSummary, DiffSummaryLine
from kit.inventory.wording import described_change
from kit.text import titled

_TITLES: dict[ChangeKind, str] = {
    "added": "Added",
    "removed": "Removed",
    "upgraded": "Upgraded",
    "downgraded": "Downgraded",
    "version_changed": "Changed to a version that cannot be compared",
    "license_changed": "Licence changed",
    "finding_added": "New findings",
    "finding_removed": "Findings no longer listed",
    "finding_changed": "Findings changed",
}
_CAVEATS: dict[Caveat, str] = {
    "not_inventory": "A document is no inventory: a package that it does not list may still be there.",
    "partial_scan": "A scan failed in part: a package that it does not list may still be there.",
    "one_without_findings": "One document states no vulnerabilities, and may not have been scanned.",
    "licenses_not_compared": "Licences were not compared, since one document states none.",
    "files_not_compared": "Entries for files and the operating system were not compared, since the formats differ.",
    "uncertain_versions": "A list holds uncertain versions: two that look alike, such as 2.1 and 2.1, may differ.",
}


@command("diff")
@click.argument("before", metavar="REF")
@click.argument("after", metavar="[REF]", required=False)
@click.option("--exit-code", is_flag=True, help=f"Exit with {EXIT_FOUND} if the documents differ.")
@click.option("--trust-unsigned-vex", is_flag=True, help="Let unsigned VEX statements overrule findings.")
@store_option
def diff_documents(
    console: Console, before: str, after: str | None, exit_code: bool, trust_unsigned_vex: bool, store: Path | None
) -> int:
    """Compare the packages, licences and findings of two documents.

    The first REF is the earlier one, and the formats may differ. A product alone compares its two newest releases.
    """
    changes, summary = console.open(store).diff(before, after, trust_unsigned_vex=trust_unsigned_vex)
    if console.json:
        for change in changes:
            console.line(ChangeLine(change))
        console.line(DiffSummaryLine(summary))
    else:
        _show(console, changes, summary)
    return EXIT_FOUND if exit_code and summary.differs else 0


def _show(console: Console, changes: list[Change], summary: DiffSummary) -> None:
    for title, side in ("From", summary.before), ("To", summary.after):
        product = titled(side.subject.name, side.subject.version) + "  " if side.subject else ""
        console.say(Styled(f"{title:<6}", bold=True), f"{product}{side.input}  {signed_by(side.provenance)}")
    for kind, group in groupby(changes, key=lambda change: change.kind):
        console.say()
        console.say(Styled(f"{_TITLES[kind]} ({summary.counts[kind]:,})", bold=True))
        for change in group:
            console.say("  ", described_change(change))
    if not changes or summary.caveats:
        console.say()
    if not changes:
        console.say("No differences in packages, licences or findings.")
    for caveat in summary.caveats:
        console.say(Styled("Note: ", "yellow", True), _CAVEATS[caveat])
