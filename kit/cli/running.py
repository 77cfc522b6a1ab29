"""A batch as the user sees it: progress, a line for each file, and the summary."""

from collections.abc import Callable, Sequence
from contextlib import closing

from kit.cli.console import Console
from kit.cli.progress import progress
from kit.cli.summary import Tally
from kit.ingest import batch
from kit.ingest.pipeline import Rules
from kit.ingest.recheck import apply_revocations
from kit.model.verdict import SummaryLine
from kit.sources.source import Source
from kit.store.database import Store
from kit.store.pending import PendingVerdict


def judge_all(
    console: Console,
    sources: Sequence[Source],
    rules: Rules,
    store: Store | None,
    jobs: int,
    observe: Callable[[PendingVerdict], None] = lambda judgement: None,
) -> Tally:
    if store:
        catch_up(console, store, rules, jobs)
    tally = Tally()
    with (
        progress(console, "Ingesting", len(sources)) as advance,
        closing(batch.run(sources, rules, store, jobs, advance)) as judgements,
    ):
        for judgement in judgements:
            tally.add(judgement.verdict)
            observe(judgement)
            if console.json:
                console.line(judgement.verdict)
    return tally


def catch_up(console: Console, store: Store, rules: Rules, jobs: int) -> None:
    for change in apply_revocations(store, rules, jobs):
        if change.error:
            console.say(f"Stored earlier and now {change.error.code} {change.error.category}: {change.input}", err=True)


def conclude(console: Console, tally: Tally, rules: Rules, where: str) -> None:
    if console.json:
        console.line(SummaryLine(tally.summary))
    else:
        tally.show(console)
        console.say(f"{where} Judged as of {rules.basis.as_of}.")
