"""`history`: each run that changed something, each feed and each decision."""

from pathlib import Path

import click

from kit.cli.changes_text import show_changes
from kit.cli.console import Console, Styled
from kit.cli.options import command, store_option
from kit.cli.tables import short_id
from kit.inventory.deliveries import EntryLine
from kit.model.decisions import Dismiss, Readmit, Release, Remove, Rename, Restore, Retire, Triage, Undo
from kit.model.history import HistoryEntry
from kit.text import counted

_NAMED = 5


@command("history")
@click.argument("number", metavar="[N]", type=int, required=False)
@store_option
def history(console: Console, number: int | None, store: Path | None) -> None:
    """List the history, or show entry N and what it changed."""
    site = console.open(store)
    if number is not None:
        line = EntryLine(*site.history_entry(number))
        return console.line(line) if console.json else _show_entry(console, line)
    entries = site.history()
    if console.json:
        for entry in entries:
            console.line(EntryLine(entry))
    elif entries:
        rows = ([str(e.number), e.kind, e.as_of and e.as_of[:10], e.label, described(e)] for e in entries)
        console.table(["N", "KIND", "AS OF", "LABEL", "WHAT"], rows)
        console.say()
        console.say(f"The hash of entry {entries[-1].number} is {entries[-1].hash}")
        console.say(
            "Keep it outside the store: `ingest-kit store check --expect-history-hash` holds the history to it."
        )
    else:
        console.say("The history is empty.")
    return None


def report_decision(console: Console, entry: HistoryEntry) -> None:
    if console.json:
        console.line(EntryLine(entry))
    else:
        console.say(Styled(described(entry), bold=True))
        _show_triaged(console, entry)
        console.say(f"This is entry {entry.number} of the history.")


def described(entry: HistoryEntry) -> str:
    if change := entry.feed_change:
        action = "Revoked a signer of" if change.action == "revoked" else change.action.capitalize()
        return f"{action} feed {change.feed.name}: {counted(change.feed.records, 'record')}"
    match entry.decision:
        case Retire(releases=retired):
            return f"Retired {_some([str(one.release) for one in retired])}"
        case Restore(releases=releases):
            return f"Restored {_some(list(map(str, releases)))}"
        case Rename(to=to, product=product, documents=documents):
            return f"Renamed {product or _some([document.input for document in documents])} to {to}"
        case Triage() as made:
            about, who = Release(made.product, made.version), f" by {made.by}" if made.by else ""
            return f"Set {made.vulnerability} in {about} to {made.status}{who}: {made.reason}"
        case Undo(entry=number):
            return f"Undid the decision of entry {number}"
        case Dismiss(gaps=gaps, reason=reason):
            return f"Dismissed {_some([gap.input or 'an ingest that did not finish' for gap in gaps])}: {reason}"
        case Remove(documents=removed, reason=reason, taken_along=along):
            others = f", which took {len(along):,} more along" if along else ""
            return f"Removed {', '.join(short_id(one.input_hash) for one in removed)}{others}: {reason}"
        case Readmit(input_hash=input_hash):
            return f"Restored {short_id(input_hash)}, which is stored when it next arrives"
    counts = ", ".join(f"{number:,} {name}" for name, number in entry.counts.items() if number and name != "changed")
    return counts + ("" if entry.finished else " (it did not finish)")


def _show_triaged(console: Console, entry: HistoryEntry) -> None:
    if isinstance(made := entry.decision, Triage):
        for one in made.findings:
            unsigned = "" if any(one.signers) else "  unverified"
            console.say(f"  {one.package} in {Release(made.product, one.version)}  {one.document.input}{unsigned}")
        if made.carries_over:
            console.say("It carries over to the same signer's later releases while the package's version is unchanged.")


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else "")


def _show_entry(console: Console, line: EntryLine) -> None:
    entry, change = line.entry, line.entry.feed_change
    basis = change.feed.basis if change else entry.basis
    facts = {
        "Entry": f"{entry.number}, {entry.kind}",
        "Label": entry.label,
        "As of": entry.as_of,
        "What": described(entry),
        "Kit": basis and f"{basis.kit_version} {basis.kit_hash}",
        "Trust root": basis and basis.trust_root_hash,
        "Policy": basis and basis.policy_hash,
        "Hash": entry.hash,
    }
    for name, value in facts.items():
        if value:
            console.say(Styled(f"{name:<12}", bold=True), value)
    _show_triaged(console, entry)
    if line.changes:
        show_changes(console, line.changes)
