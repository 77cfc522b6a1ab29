"""`push`: send accepted documents on."""

from contextlib import suppress
from pathlib import Path

import click

from kit.cli.console import Console, Styled
from kit.cli.options import PATH, command, policy_option, store_option
from kit.cli.progress import progress
from kit.cli.summary import Tally
from kit.errors.catalogue import Code, exit_status
from kit.errors.exception import KitError, Stage, during
from kit.hashing import b3
from kit.model.verdict import Verdict
from kit.push.run import Halt, PushSummaryLine, Run
from kit.store.tables import Tables
from kit.trust.tokens import read_tokens

_SECONDS = click.IntRange(1, 86_400)


@command("push")
@click.argument("url")
@click.option("--token-file", type=PATH, required=True, metavar="FILE", help="Holds the token or API key.")
@click.option("--to", type=click.Choice(["kit", "dependency-track"]), default="kit", help="What URL is. Default: kit.")
@store_option
@policy_option
@click.option("--require-signature", is_flag=True, help="Send only what a trusted key signed.")
@click.option("--ca-file", type=PATH, metavar="FILE", help="Trust this CA for TLS, in place of the host's.")
@click.option("--allow-plain-http", is_flag=True, help="Send the token to another host without TLS.")
@click.option("--timeout", type=_SECONDS, default=120, metavar="SECONDS", help="Silence to bear. Default: 120.")
@click.option("--wait", type=click.IntRange(0), default=60, metavar="SECONDS", help="For the next import. Default: 60.")
@click.option("--replace", "replacing", is_flag=True, help="Replace the BOM that a Dependency-Track project holds.")
@click.option("--resend", multiple=True, metavar="ID", help="Send this document again, or `all`. May be repeated.")
@click.option("--mark-delivered", multiple=True, metavar="ID", help="Say that this one did arrive. May be repeated.")
def push(
    console: Console,
    url: str,
    token_file: Path,
    to: str,
    store: Path | None,
    policy: Path | None,
    require_signature: bool,
    ca_file: Path | None,
    allow_plain_http: bool,
    timeout: int,
    wait: int,
    replacing: bool,
    resend: tuple[str, ...],
    mark_delivered: tuple[str, ...],
) -> int:
    """Send every accepted document that URL lacks to another kit or to Dependency-Track."""
    from kit.push import dependency_track, other_kit
    from kit.push.endpoint import Address, Endpoint

    site = console.open(store, policy=policy)
    in_force = site.policy()
    with during(Stage.DELIVERY):
        address = Address.parse(url, allow_plain_http=allow_plain_http)
        token = min(read_tokens(token_file), key=lambda token: token.read_only).secret
        credentials = (other_kit if to == "kit" else dependency_track).credentials(token)
        endpoint = Endpoint(address, credentials, timeout, ca_file)
    target = b3(f"{to} {address.identity}".encode())
    with site.opened("write") as opened:
        if resend or mark_delivered:
            opened.write(lambda db: _apply_decisions(db, target, resend, mark_delivered))
        run = Run(opened, target, site.basis, in_force.retries, require_signature)
        try:
            with progress(console, "Sending", len(run.parcels)) as run.on_progress, suppress(Halt):
                if to == "kit":
                    other_kit.deliver(run, endpoint)
                else:
                    dependency_track.DependencyTrack(run, endpoint, replace=replacing, wait=wait).deliver()
        except BaseException as error:
            _show(console, run)
            if run.summary().unknown and not isinstance(error, Exception):  # "Cancelled" would say that nothing landed.
                message = "The command was interrupted, and a document that was sent may or may not have landed."
                raise KitError(Code.OUTCOME_UNKNOWN, message, stage=Stage.DELIVERY) from None
            raise
    _show(console, run)
    if console.json:
        console.line(PushSummaryLine(run.summary()))
    return exit_status(line.error.code for line in run.lines() if line.error)


def _apply_decisions(db: Tables, target: str, resend: tuple[str, ...], arrived: tuple[str, ...]) -> None:
    for identifier in resend:
        db.deliveries.forget(target, None if identifier == "all" else db.arrivals.resolve(identifier))
    for identifier in arrived:
        if not db.deliveries.confirm(target, input_hash := db.arrivals.resolve(identifier)):
            message, remedy = "The document was not sent to this target.", "Check the ID, the address and `--to`."
            raise KitError(Code.NOT_FOUND, message, remedy=remedy, stage=Stage.DELIVERY, id=input_hash)


def _show(console: Console, run: Run) -> None:
    if console.json:
        for line in run.lines():
            console.line(line)
        return
    tally, totals = Tally(), run.summary()
    for line in run.lines():
        if line.error:
            tally.add(Verdict(line.input, error=line.error))
    tally.show_failures(console)
    if totals.unconfirmed:
        console.say("Dependency-Track accepted uploads, but this key cannot see whether they were imported.")
        console.say("  Next: Give the key's team VIEW_PORTFOLIO, and run the command again.")
        console.say()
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
