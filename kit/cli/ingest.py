"""`ingest`: the main job."""

from pathlib import Path
from typing import Any

import click

from kit.cli.bundle_options import contents_options
from kit.cli.console import Console
from kit.cli.log import STANDARD_ERROR, logging_to
from kit.cli.options import PATH, command, jobs_option, rules_options, store_label, store_option
from kit.cli.summary import conclude, report_run
from kit.errors.catalogue import exit_status
from kit.store.database import Store
from kit.store.pending import PendingVerdict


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
    jobs: int | None,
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
    site, support = console.open(store, jobs=jobs, **options), None
    if bundle:
        from kit.cli.bundling import Bundling, Request
        from kit.support.contents import Includes

        includes = Includes(names=include_names, inputs=include_inputs)
        support = Bundling(console, Request(bundle, site.store_path, deny_word, includes))
    try:
        with logging_to(log, console) as write_log:

            def observe(pending: PendingVerdict, opened: Store | None) -> None:
                if outcome := pending.verdict.result or pending.verdict.error:
                    write_log(outcome)
                if support:
                    support.add(pending, opened)

            rules = site.rules()
            if support:
                support.begin(rules)
            run = site.iter_ingest(
                *paths, exclude=exclude, dry_run=dry_run, outputs=outputs, rules=rules, observe=observe
            )
            tally = report_run(console, run)
    except BaseException as raised:
        if support:
            support.abort(raised)
        raise
    conclude(console, tally, "Dry run: nothing was stored." if dry_run else f"Stored in {store_label(store)}.")
    return exit_status([*tally.codes(), *(support.finish() if support else ())])
