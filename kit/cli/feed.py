"""`feed`: adds, lists, removes and fetches advisory feeds."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from kit.cli.console import Console, Styled
from kit.cli.history import report_decision
from kit.cli.options import (
    DATE_OR_TODAY,
    PATH,
    command,
    jobs_option,
    policy_option,
    root_options,
    store_label,
    store_option,
)
from kit.cli.tables import signers
from kit.errors.catalogue import exit_status
from kit.errors.exception import shown_path
from kit.model.facts import facts_of
from kit.model.feeds import Feed, FeedLine, FeedSummary, FeedSummaryLine, FeedVerdict
from kit.model.verdict import Failure

_HEADER = ["FEED", "DATE", "RECORDS", "UNREADABLE", "SIGNED BY", "COVERS"]
_NAMED = 5


@click.group()
def feed() -> None:
    """Add, list, remove or fetch advisory feeds."""


@command("add", feed, checks_kit_itself=True)
@click.argument("paths", type=click.Path(readable=False), nargs=-1, required=True, metavar="PATH...")
@click.option("--name", metavar="NAME", help="The name for loose records. Default: their kind and main ecosystem.")
@click.option("--replace", is_flag=True, help="Take a snapshot that is older, much smaller or lacks the old signer.")
@click.option("--label", metavar="TEXT", help="A note for the history.")
@store_option
@root_options
@policy_option
@click.option("--require-signature", is_flag=True, help="Reject what no trusted key signed.")
@click.option("--allow-untrusted", is_flag=True, help="Treat an unknown signer's feed as unsigned.")
@jobs_option
def add(
    console: Console,
    paths: tuple[str, ...],
    name: str | None,
    replace: bool,
    label: str | None,
    store: Path | None,
    **options: Any,
) -> int:
    """Verify and store the OSV, KEV, EPSS, NVD and CVE 5 files in each PATH."""
    lines = console.open(store, **options).feed_add(*paths, name=name, replace=replace, label=label)
    counts = Counter(line.result.status if line.result else "rejected" if line.error else "skipped" for line in lines)
    if console.json:
        for line in lines:
            console.line(line)
        console.line(FeedSummaryLine(FeedSummary(*(counts[each] for each in FeedSummary.__struct_fields__))))
    else:
        _show_added(console, lines)
        totals = _totals(counts, FeedSummary.__struct_fields__)
        console.say(Styled(totals, bold=True), f". The store is {store_label(store)}.")
    return exit_status(line.error.code for line in lines if line.error)


def _totals(counts: Counter[str], statuses: tuple[str, ...]) -> str:
    return ", ".join(f"{counts[status]:,} {status}" for status in statuses if counts[status])


def _show_some(console: Console, texts: list[str]) -> None:
    for text in texts[:_NAMED]:
        console.say(f"  {text}")
    if more := len(texts[_NAMED:]):
        console.say(f"  and {more:,} more, which --json lists")


def _show_added(console: Console, lines: list[FeedVerdict]) -> None:
    results = sorted((line.result for line in lines if line.result), key=lambda result: result.feed.name)
    if results:
        console.table(["", *_HEADER], ([result.status, *_row(result.feed)] for result in results))
        console.say()
    for result in results:
        if result.bad_records:
            console.say(Styled(f"Left out of {result.feed.name}", "yellow", True))
            for record in result.bad_records:
                console.say(f"  {record.input}: {record.reason}")
            console.say()
    for line in lines:
        if line.error:
            _show_failure(console, [line.input], line.error)
    if skipped := [f"{line.input}: {line.skipped.reason}" for line in lines if line.skipped]:
        console.say(Styled("Skipped", bold=True))
        _show_some(console, skipped)
        console.say()


def _show_failure(console: Console, names: list[str], error: Failure) -> None:
    console.say(Styled(f"{error.code} {error.category}", "red", True), f": {error.message}")
    _show_some(console, names)
    for fact in facts_of(error):
        console.say(f"    {fact}")
    console.say(f"  Next: {error.remedy}")
    console.say()


def _row(feed: Feed) -> list[str | None]:
    signed = signers(feed.provenance) or ("unverified: revoked" if feed.revoked else "unverified")
    releases: dict[str, list[str]] = {}
    for ecosystem, _, release in (scope.partition(":") for scope in feed.covers):
        releases.setdefault(ecosystem, []).append(release)
    covers = "; ".join(
        f"{ecosystem} {', '.join(sorted(filter(None, own), key=lambda text: (len(text), text)))}".strip()
        for ecosystem, own in releases.items()
    )
    return [feed.name, feed.date and feed.date[:10], f"{feed.records:,}", f"{feed.unreadable:,}", signed, covers]


@command("list", feed)
@store_option
def list_feeds(console: Console, store: Path | None) -> None:
    """List the feeds, with their dates and what they cover."""
    feeds = console.open(store).feed_list()
    if console.json:
        for each in feeds:
            console.line(FeedLine(each))
    elif feeds:
        console.table(_HEADER, map(_row, feeds))
    else:
        console.say("The store has no feeds. `ingest-kit feed add PATH` adds one.")


@command("remove", feed)
@click.argument("name")
@store_option
@click.option("--as-of", type=DATE_OR_TODAY, help="The date for the history. Default: that of its last entry.")
def remove(console: Console, name: str, store: Path | None, **options: Any) -> None:
    """Remove the feed NAME."""
    report_decision(console, console.open(store, **options).feed_remove(name))


@command("fetch", feed)
@click.argument("out", type=PATH)
@click.option("--mirror", metavar="URL", help="Fetch from a copy of such a folder, in place of the publishers.")
@click.option("--feed", "feeds", multiple=True, metavar="NAME", help="Only this, such as osv/Maven. May be repeated.")
@click.option("--ca-file", type=PATH, metavar="FILE", help="Trust this CA for TLS, in place of the host's.")
@click.option("--allow-plain-http", is_flag=True, help="Fetch from another host without TLS.")
@click.option("--timeout", type=click.IntRange(1, 86_400), default=120, metavar="SECONDS", help="Default: 120.")
@policy_option
def fetch(console: Console, out: Path, policy: Path | None, **options: Any) -> int:
    """Download the feeds that changed into the folder OUT, and write a SHA256SUMS to sign."""
    from kit.fetch.run import SUMS, FetchSummary, FetchSummaryLine

    lines = console.open(policy=policy).feed_fetch(out, **options)
    counts = Counter[str](line.status for line in lines)
    if console.json:
        for line in lines:
            console.line(line)
        console.line(FetchSummaryLine(FetchSummary(*(counts[each] for each in FetchSummary.__struct_fields__))))
    else:
        failures: dict[str, list[tuple[str, Failure]]] = {}
        for line in lines:
            if line.error:
                failures.setdefault(line.error.message, []).append((line.file, line.error))
            elif line.status != "absent":
                console.say(f"{line.status:<12}{line.file}")
        for alike in failures.values():
            _show_failure(console, [name for name, _ in alike], alike[0][1])
        console.say(Styled(_totals(counts, FetchSummary.__struct_fields__), bold=True), ".")
        if counts["downloaded"]:
            console.say(
                f"Sign {SUMS} in {shown_path(out)}, carry the folder over, and give it to `ingest-kit feed add`."
            )
    return exit_status(line.error.code for line in lines if line.error)
