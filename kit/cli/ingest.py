"""`ingest`: the main job."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from kit.cli.bundle_options import contents_options
from kit.cli.console import Console
from kit.cli.log import STANDARD_ERROR, logging_to
from kit.cli.options import PATH, command, jobs_option, store_label, store_option, store_path
from kit.cli.rules import load_rules, rules_options
from kit.cli.running import conclude, judge_all
from kit.cli.summary import Tally
from kit.errors.catalogue import Code, exit_status
from kit.errors.exception import KitError
from kit.ingest.pipeline import Rules
from kit.model.verdict import Failure, Result
from kit.sources.walk import discover
from kit.store.database import Store
from kit.store.pending import PendingVerdict

if TYPE_CHECKING:
    from kit.cli.bundling import Bundling


class _Job(NamedTuple):
    paths: tuple[str, ...]
    exclude: tuple[str, ...]
    store: Path | None
    outputs: list[Path]
    workers: int
    dry_run: bool


@command("ingest", checks_kit_itself=True)
@click.argument("paths", type=click.Path(readable=False, allow_dash=True), nargs=-1, required=True, metavar="PATH...")
@store_option
@rules_options
@click.option("--exclude", multiple=True, metavar="GLOB", help="Skip matching files and folders. May be repeated.")
@jobs_option
@click.option("--dry-run", is_flag=True, help="Give the verdicts, and store nothing.")
@click.option("--log", type=PATH, metavar="FILE", help="Write a JSON log without file names. - is standard error.")
@click.option("--bundle", type=PATH, metavar="FILE.zip", help="Write a support bundle, which may leave the site.")
@contents_options
def ingest(
    console: Console,
    paths: tuple[str, ...],
    store: Path | None,
    exclude: tuple[str, ...],
    jobs: int,
    dry_run: bool,
    log: Path | None,
    bundle: Path | None,
    deny_word: tuple[str, ...],
    include_names: bool,
    include_inputs: bool,
    **options: Any,
) -> int:
    """Validate, verify, normalize and store the SBOMs and scan reports in each PATH."""
    outputs = [path for path in (log, bundle) if path and path != STANDARD_ERROR]
    support = None
    if bundle:
        from kit.cli.bundling import Bundling, Request
        from kit.support.contents import Includes

        includes = Includes(names=include_names, inputs=include_inputs)
        support = Bundling(console, Request(bundle, store_path(store), deny_word, includes), options)
    job = _Job(paths, exclude, store, outputs, jobs, dry_run)
    try:
        with logging_to(log, console) as write_log:
            rules = load_rules(console, **options)
            tally = _run(console, job, rules, write_log, support)
    except BaseException as raised:
        if support:
            support.abort(raised)
        raise
    conclude(console, tally, rules, "Dry run: nothing was stored." if dry_run else f"Stored in {store_label(store)}.")
    return exit_status([*tally.codes(), *(support.finish() if support else ())])


def _run(
    console: Console, job: _Job, rules: Rules, write_log: Callable[[Result | Failure], None], support: "Bundling | None"
) -> Tally:
    if support:
        support.begin(rules)
    database, policy = store_path(job.store), rules.authority.policy
    own_files = [str(path) for path in (database, f"{database}-journal", *job.outputs)]
    sources = discover(job.paths, job.exclude, own_files, policy)
    if not sources:
        raise _nothing_found()
    with nullcontext() if job.dry_run else Store(database, create=True, retries=policy.retries) as opened:

        def observe(judgement: PendingVerdict) -> None:
            if outcome := judgement.verdict.result or judgement.verdict.error:
                write_log(outcome)
            if support:
                support.add(judgement, opened)

        tally = judge_all(console, sources, rules, opened, job.workers, observe)
    totals = tally.summary
    if not (totals.accepted or totals.accepted_with_warnings or totals.rejected):
        raise _nothing_found(skipped=totals.skipped)
    return tally


def _nothing_found(**details: Any) -> KitError:
    remedy = "Check that the media is mounted, and that this is the right folder."
    return KitError(Code.NOT_FOUND, "No SBOM or scan report was found.", remedy=remedy, **details)
