"""`quality`: what each SBOM lacks."""

from pathlib import Path
from typing import get_args

import click

from kit.cli.console import Console, Styled
from kit.cli.options import command, store_option
from kit.cli.tables import short_id
from kit.errors.catalogue import EXIT_FOUND
from kit.inventory.quality import Missing, Quality, QualityLine, QualitySummary, QualitySummaryLine
from kit.inventory.view import label
from kit.model.policy import Standard
from kit.text import counted

_PACKAGES_SHOWN = 8


@command("quality")
@click.argument("refs", metavar="[REF]...", nargs=-1)
@click.option("--standard", type=click.Choice(get_args(Standard)), help="Only this one's elements.")
@click.option("--all", "everything", is_flag=True, help="Retired releases and superseded documents too.")
@click.option("--exit-code", is_flag=True, help=f"Exit with {EXIT_FOUND} if an element is missing.")
@store_option
def quality(
    console: Console,
    refs: tuple[str, ...],
    standard: Standard | None,
    everything: bool,
    exit_code: bool,
    store: Path | None,
) -> int:
    """Hold SBOMs to the minimum elements of NTIA (2021) and CISA (2025).

    A REF is a product as NAME or NAME@VERSION, a file's name, or an ID. Without any, every SBOM is checked.
    """
    documents, summary = console.open(store).quality(*refs, standard=standard, all=everything)
    if console.json:
        for line in *map(QualityLine, documents), QualitySummaryLine(summary):
            console.line(line)
    else:
        for document in documents:
            _show(console, document)
        _show_summary(console, summary)
    return summary.exit_status if exit_code else 0


def _show(console: Console, document: Quality) -> None:
    product = label(document.subject.name, document.subject.version) if document.subject else ""
    console.say(Styled(document.input, bold=True), f"  {short_id(document.input_hash)}  {product}")
    for standard, is_met in document.meets.items():
        console.say(f"  {standard}: ", Styled("met", "green") if is_met else Styled("not met", "yellow"))
        for missing in document.missing:
            if missing.standards[0] == standard:
                console.say(f"    {missing.element}: {_where(missing, document.packages)}")
    matchable, unmatchable = document.advisories.matchable, document.advisories.unmatchable
    total = counted(matchable + sum(unmatchable.values()), "contained package")
    console.say(f"  {matchable:,} of {total} can be matched against advisories")
    for reason, count in unmatchable.items():
        console.say(f"    {count:,} cannot: {reason}")
    console.say()


def _where(missing: Missing, total: int) -> str:
    if not missing.packages:
        return "not stated"
    first, rest = missing.packages[:_PACKAGES_SHOWN], len(missing.packages) - _PACKAGES_SHOWN
    names = ", ".join(label(one.name or one.purl or one.ref or "(no name)", one.version) for one in first)
    more = f" and {rest:,} more, which --json lists" if rest > 0 else ""
    return f"missing in {len(missing.packages):,} of {counted(total, 'package')}: {names}{more}"


def _show_summary(console: Console, summary: QualitySummary) -> None:
    meeting = ", ".join(f"{standard} is met by {count:,}" for standard, count in summary.meeting.items())
    console.say(f"{counted(summary.documents, 'SBOM')} checked: {meeting}.")
    left_out = {
        "with no inventory, such as VEX": summary.not_sboms,
        "of retired releases (--all checks them)": summary.retired,
        "superseded (--all checks them)": summary.superseded,
    }
    for what, count in left_out.items():
        if count:
            console.say(f"Left out: {counted(count, 'document')} {what}.")
