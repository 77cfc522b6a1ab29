"""What a run changed, for people."""

from collections import Counter

from kit.cli.console import Console, Styled
from kit.inventory.deliveries import ProductChange, RunChanges
from kit.inventory.wording import NOVELTIES, described_change, gap_cause
from kit.text import counted, titled

FEW = 12
"""Up to this many documents get a row each at the end of an ingest."""
_OF_PACKAGES = "added", "removed", "upgraded", "downgraded"
_FINDINGS = {"finding_added": "new", "finding_removed": "gone"}


def show_short(console: Console, number: int, changes: RunChanges) -> None:
    if 0 < len(changes.products) <= FEW:
        rows = (
            [
                change.product,
                change.version,
                f"{change.components:,}",
                ", ".join(change.signers) or "unverified",
                _what(change),
            ]
            for change in changes.products
        )
        console.table(["PRODUCT", "RELEASE", "COMPONENTS", "SIGNED BY", "WHAT IS NEW"], rows)
        console.say()
    kinds = Counter(change.kind for change in changes.products)
    parts = [counted(kinds[kind], *words) for kind, words in NOVELTIES.items() if kinds[kind]]
    parts += [
        f"{counted(len(gaps), 'gap')} {how}"
        for how, gaps in (("opened", changes.gaps_opened), ("closed", changes.gaps_closed))
        if gaps
    ]
    console.say(
        f"History entry {number}: {', '.join(parts) or 'no product changed'}. See `ingest-kit history {number}`."
    )


def show_changes(console: Console, changes: RunChanges) -> None:
    for kind, (_, title) in NOVELTIES.items():
        if listed := [change for change in changes.products if change.kind == kind]:
            _heading(console, title.capitalize(), len(listed))
        for change in listed:
            origin = f"signed by {', '.join(change.signers)}" if change.signers else "unverified"
            console.say("  ", Styled(titled(change.product, change.version), bold=True), f"  {change.input}  {origin}")
            if other := change.compared_with:
                name = other.input if kind == "correction" else other.version or other.input
                console.say(f"    against {name}:" + ("" if change.changes else " no differences"))
            for difference in change.changes:
                console.say(f"      {difference.kind.replace('_', ' '):<16} {described_change(difference)}")
    for title, gaps in ("Gaps opened", changes.gaps_opened), ("Gaps closed", changes.gaps_closed):
        if gaps:
            _heading(console, title, len(gaps))
        for gap in gaps:
            console.say(f"  {gap.input}  {gap_cause(gap)}")


def _heading(console: Console, title: str, number: int) -> None:
    console.say()
    console.say(Styled(f"{title} ({number:,})", bold=True))


def _what(change: ProductChange) -> str:
    counts = [f"{number:,} {kind}" for kind, number in change.counts.items() if kind in _OF_PACKAGES]
    counts += [f"{counted(n, 'finding')} {_FINDINGS[kind]}" for kind, n in change.counts.items() if kind in _FINDINGS]
    return NOVELTIES[change.kind][0] + (f": {', '.join(counts)}" if counts else "")
