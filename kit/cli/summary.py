"""A run's summary for people: failures grouped by cause, each with its file, trace ID and next step."""

from collections import Counter
from collections.abc import Generator, Sequence

from kit.cli.console import Console, Styled
from kit.errors.catalogue import WARNINGS, Code
from kit.model.facts import facts_of, unmet_lines
from kit.model.verdict import Failure, Summary, SummaryLine, Verdict
from kit.text import counted

_FILES_SHOWN = 20


class Tally:
    """Counts verdicts, and keeps only as many as it shows."""

    def __init__(self) -> None:
        self.summary = Summary()
        self.failures: Counter[tuple[Code, str]] = Counter()
        self._examples: dict[tuple[Code, str], list[tuple[str, Failure]]] = {}
        self._warnings: Counter[Code] = Counter()
        self._warned: dict[Code, list[str]] = {}
        self._skipped: list[str] = []
        self._verified = self._components = 0

    def add(self, verdict: Verdict) -> None:
        self.summary.count(verdict)
        if error := verdict.error:
            cause = error.code, error.message
            self.failures[cause] += 1
            if self.failures[cause] <= _FILES_SHOWN:
                self._examples.setdefault(cause, []).append((verdict.input, error))
        elif result := verdict.result:
            self._verified += result.output.provenance.verified
            self._components += result.output.component_count
            for warning in result.warnings:
                self._warnings[warning.code] += 1
                if warning.code not in self._warned:
                    facts = (f"  {line}" for line in unmet_lines(warning.details))
                    self._warned[warning.code] = [f"{verdict.input}  {result.diagnostics.trace_id}", *facts]
        elif verdict.skipped and len(self._skipped) < _FILES_SHOWN:
            self._skipped.append(f"{verdict.input}: {verdict.skipped.reason}")

    def codes(self) -> set[Code]:
        return {code for code, _ in self.failures}

    def show_causes(self, console: Console) -> None:
        self.show_failures(console)
        for code, number in sorted(self._warnings.items()):
            console.say(Styled(f"{code} {code.category}", "yellow", True), f": {WARNINGS[code].message}")
            for line in self._warned[code]:
                console.say(f"  {line}")
            _more(console, number - 1)
            console.say(f"  Next: {WARNINGS[code].remedy}")
            console.say()
        if self._skipped:
            console.say(Styled("Skipped", bold=True))
            for line in self._skipped:
                console.say(f"  {line}")
            _more(console, self.summary.skipped - len(self._skipped))
            console.say()

    def show_totals(self, console: Console) -> None:
        totals = self.summary
        console.say(
            Styled(f"{totals.accepted + totals.accepted_with_warnings:,} accepted", "green", True),
            f" ({self._verified:,} verified, {totals.accepted_with_warnings:,} with warnings,",
            f" {counted(self._components, 'component')}), ",
            Styled(f"{totals.rejected:,} rejected", "red" if totals.rejected else None, totals.rejected > 0),
            f", {totals.skipped:,} skipped",
        )

    def show_failures(self, console: Console) -> None:
        for (code, message), examples in sorted(self._examples.items()):
            console.say(Styled(f"{code} {code.category}", "red", True), f": {message}")
            facts = [list(facts_of(error)) for _, error in examples]
            shared = [fact for fact in facts[0] if examples[1:] and all(fact in own for own in facts)]
            for (name, error), own in zip(examples, facts, strict=True):
                console.say(f"  {name}  {error.diagnostics.trace_id}")
                for fact in own:
                    if fact not in shared:
                        console.say(f"    {fact}")
            _more(console, self.failures[code, message] - len(examples))
            for fact in shared:
                console.say(f"  For each that is named, {fact}")
            for remedy in dict.fromkeys(error.remedy for _, error in examples):
                console.say(f"  Next: {remedy}")
            console.say()


def _more(console: Console, not_shown: int) -> None:
    if not_shown:
        console.say(f"  and {not_shown:,} more, which --json lists")


def report_run(console: Console, verdicts: Generator[Verdict, None, None]) -> Tally:
    """Print each verdict's line as it comes."""
    tally = Tally()
    try:
        for verdict in verdicts:
            tally.add(verdict)
            if console.json:
                console.line(verdict)
    except BaseException as raised:
        verdicts.throw(raised)  # So that the log and the bundle name what stopped the run. It raises it again.
        raise
    return tally


def conclude(console: Console, tally: Tally, where: str, entries: Sequence[int] = ()) -> None:
    """`entries` has the run's number in the history, if it changed something."""
    if console.json:
        console.line(SummaryLine(tally.summary))
        return
    tally.show_causes(console)
    for number in entries:
        from kit.cli.changes_text import FEW, show_short

        if changes := console.site.history_entry(number, most_compared=FEW)[1]:
            show_short(console, number, changes)
    tally.show_totals(console)
    console.say(f"{where} Judged as of {console.site.basis.as_of}.")
