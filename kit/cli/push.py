"""`push`: send accepted documents on."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from kit.cli.console import Console, Styled
from kit.cli.options import PATH, command, policy_option, store_option
from kit.cli.summary import Tally
from kit.errors.catalogue import exit_status
from kit.inventory.wording import gap_cause
from kit.model.verdict import Verdict
from kit.push.run import Pushed, PushSummaryLine, WhyNot
from kit.text import counted

_SECONDS = click.IntRange(1, 86_400)
_SHOWN = 20
_WHY_NOT: dict[WhyNot, str] = {
    "no_finding": "Dependency-Track has no such finding",
    "analysed_there": "an analyst there has said otherwise",
    "indistinct": "Dependency-Track cannot tell the package from one that it does not hold for",
    "not_permitted": "the key's team lacks VULNERABILITY_ANALYSIS",
    "ignored": "Dependency-Track took it, and does not show it",
}


@command("push")
@click.argument("url")
@click.option("--token-file", type=PATH, required=True, metavar="FILE", help="Holds the token or API key.")
@click.option("--to", type=click.Choice(["kit", "dependency-track"]), default="kit", help="What URL is. Default: kit.")
@store_option
@policy_option
@click.option("--require-signature", is_flag=True, help="Send only what a trusted key signed.")
@click.option("--ca-file", type=PATH, metavar="FILE", help="Trust this CA for TLS, in place of the host's.")
@click.option("--allow-plain-http", is_flag=True, help="Send the token to another host without TLS.")
@click.option("--timeout", type=_SECONDS, default=120, metavar="SECONDS", help="For an answer. Default: 120.")
@click.option(
    "--wait", type=click.IntRange(0, 2**31 - 1), default=60, metavar="SECONDS", help="For the next import. Default: 60."
)
@click.option("--replace", is_flag=True, help="Replace the BOM that a Dependency-Track project holds.")
@click.option("--resend", multiple=True, metavar="ID", help="Send this document again, or `all`. May be repeated.")
@click.option("--mark-delivered", multiple=True, metavar="ID", help="Say that this one did arrive. May be repeated.")
def push(console: Console, url: str, store: Path | None, policy: Path | None, **options: Any) -> int:
    """Send every accepted document that URL lacks to another kit or to Dependency-Track."""
    site = console.open(store, policy=policy)
    pushed = site.push(url, on_stop=partial(_show, console), **options)
    _show(console, pushed)
    if console.json:
        console.line(PushSummaryLine(pushed.summary))
    return exit_status(line.error.code for line in pushed.lines if line.error)


def _show(console: Console, pushed: Pushed) -> None:
    if console.json:
        for line in pushed.lines:
            console.line(line)
        return
    tally, totals = Tally(), pushed.summary
    for line in pushed.lines:
        if line.error:
            tally.add(Verdict(line.input, error=line.error))
    tally.show_failures(console)
    if totals.unconfirmed:
        console.say("Dependency-Track accepted uploads, but this key cannot see whether they were imported.")
        console.say("  Next: Give the key's team VIEW_PORTFOLIO, and run the command again.")
        console.say()
    _show_left(console, pushed)
    others = {
        "unconfirmed": totals.unconfirmed,
        "of unknown outcome": totals.unknown,
        "skipped": totals.skipped,
        "not tried": totals.not_tried,
    }
    console.say(
        Styled(f"{totals.delivered:,} delivered", "green", True),
        f", {totals.already_delivered:,} already there, ",
        Styled(f"{totals.failed:,} failed", "red" if totals.failed else None, totals.failed > 0),
        *(f", {number:,} {label}" for label, number in others.items() if number),
    )


def _show_left(console: Console, pushed: Pushed) -> None:
    """All that the target does not get."""
    sent = [(line.input, line.delivery) for line in pushed.lines if line.delivery]
    analyses = [(name, one.analyses) for name, one in sent if one.analyses]
    skipped = [f"{line.input}: {line.skipped.reason}" for line in pushed.lines if line.skipped]
    parts = {
        "Not sent": skipped,
        "Analyses that did not arrive": [
            f"{name}: {one.vulnerability} in {one.package}, {one.state}: {_WHY_NOT[one.why]}"
            for name, outcome in analyses
            for one in outcome.not_applied
        ],
        "Findings that stay behind, since Dependency-Track shows only its own": [
            f"{name}: {one.findings_left:,}" for name, one in sent if one.findings_left
        ],
        "Gaps that stay behind": [f"{gap.input}: {gap_cause(gap)}" for gap in pushed.summary.gaps_left or ()],
        "Decisions that stay behind": [f"entry {one.entry}, {one.kind}" for one in pushed.summary.decisions_left or ()],
    }
    for title, lines in parts.items():
        if lines:
            console.say(Styled(title, bold=True))
            for line in (
                *lines[:_SHOWN],
                *([f"and {len(lines) - _SHOWN:,} more, which --json lists"] * bool(lines[_SHOWN:])),
            ):
                console.say(f"  {line}")
            console.say()
    if analyses:
        applied, unconfirmed = (sum(getattr(one, kind) for _, one in analyses) for kind in ("applied", "unconfirmed"))
        unseen = (
            f" {unconfirmed:,} more were sent and not read back, which takes VIEW_VULNERABILITY." if unconfirmed else ""
        )
        console.say(f"Dependency-Track shows {counted(applied, 'analysis', 'analyses')} of this site's.{unseen}")
