"""`ingest`: the main job."""

from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import click

from kit import batch
from kit.catalogue import Code, exit_status
from kit.cli.console import Console
from kit.cli.log import logging_to
from kit.cli.options import PATH, command, store_label, store_option, store_path
from kit.cli.progress import progress
from kit.cli.rules import load_rules, rules_options
from kit.cli.summary import Tally
from kit.errors import KitError
from kit.sources.walk import discover
from kit.store.database import Store
from kit.verdict import SummaryLine


@command("ingest", checks_kit_itself=True)
@click.argument("paths", type=click.Path(readable=False, allow_dash=True), nargs=-1, required=True, metavar="PATH...")
@store_option
@rules_options
@click.option("--exclude", multiple=True, metavar="GLOB", help="Skip matching files and folders. May be repeated.")
@click.option("--jobs", type=click.IntRange(1, 256), metavar="N", help="Worker processes. Default: one for each core.")
@click.option("--dry-run", is_flag=True, help="Give the verdicts, and store nothing.")
@click.option("--log", type=PATH, metavar="FILE", help="Write a JSON log, which holds no file names.")
def ingest(
    console: Console,
    paths: tuple[str, ...],
    store: Path | None,
    exclude: tuple[str, ...],
    jobs: int | None,
    dry_run: bool,
    log: Path | None,
    **options: Any,
) -> int:
    """Validate, verify, normalize and store the SBOMs and scan reports in each PATH."""
    tally, database = Tally(), store_path(store)
    with logging_to(log, console) as write_log:
        rules = load_rules(console, **options)
        policy = rules.authority.policy
        own_files = [str(path) for path in (database, f"{database}-journal", log) if path]
        sources = discover(paths, exclude, own_files, policy.limits)
        if not sources:
            raise _nothing_found()
        with (
            nullcontext() if dry_run else Store(database, create=True, retries=policy.retries) as opened,
            progress(console, "Ingesting", len(sources)) as advance,
            closing(batch.run(sources, rules, opened, jobs or batch.default_jobs(), advance)) as judgements,
        ):
            for judgement in judgements:
                verdict = judgement.verdict
                tally.add(verdict)
                if outcome := verdict.result or verdict.error:
                    write_log(outcome)
                if console.json:
                    console.line(verdict)
        totals = tally.summary
        if not (totals.accepted or totals.accepted_with_warnings or totals.rejected):
            raise _nothing_found(skipped=totals.skipped)
    if console.json:
        console.line(SummaryLine(totals))
    else:
        tally.show(console)
        kept = "Dry run: nothing was stored." if dry_run else f"Stored in {store_label(store)}."
        console.say(f"{kept} Judged as of {rules.basis.as_of}.")
    return exit_status(tally.codes())


def _nothing_found(**details: Any) -> KitError:
    remedy = "Check that the media is mounted, and that this is the right folder."
    return KitError(Code.NOT_FOUND, "No SBOM or scan report was found.", remedy=remedy, **details)
