"""`ingest`: the main job."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kit.cli.bundle_options import announce, contents_options
from kit.cli.console import Console
from kit.cli.options import PATH, command, jobs_option, label_option, rules_options, store_label, store_option
from kit.cli.summary import conclude, report_run
from kit.errors.catalogue import exit_status
from kit.errors.exception import KitError

if TYPE_CHECKING:
    from kit.support.writing import WrittenBundle


@command("ingest", checks_kit_itself=True)
@click.argument("paths", type=click.Path(readable=False, allow_dash=True), nargs=-1, required=True, metavar="PATH...")
@store_option
@rules_options
@click.option("--exclude", multiple=True, metavar="GLOB", help="Skip matching files and folders. May be repeated.")
@label_option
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
    label: str | None,
    dry_run: bool,
    log: Path | None,
    bundle: Path | None,
    deny_word: tuple[str, ...],
    include_names: bool,
    include_inputs: bool,
    **options: Any,
) -> int:
    """Validate, verify, normalize and store the SBOMs and scan reports in each PATH."""
    bundles: list[WrittenBundle | KitError] = []
    entries: list[int] = []
    run = console.open(store, **options).iter_ingest(
        *paths,
        exclude=exclude,
        label=label,
        dry_run=dry_run,
        log=console.log(log),
        bundle=bundle,
        deny_words=deny_word,
        include_names=include_names,
        include_inputs=include_inputs,
        on_bundle=bundles.append,
        on_entry=entries.append,
    )
    try:
        tally = report_run(console, run)
    except BaseException:
        for written in bundles:
            announce(console, written, err=True)
        raise
    conclude(console, tally, "Dry run: nothing was stored." if dry_run else f"Stored in {store_label(store)}.", entries)
    for written in bundles:
        announce(console, written)
    return exit_status([*tally.codes(), *(error.code for error in bundles if isinstance(error, KitError))])
