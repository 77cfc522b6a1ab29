"""Gaps, for people."""

from collections.abc import Iterator, Sequence

from kit.inventory.gaps import Gap
from kit.model.decisions import GapKind
from kit.text import counted

_NAMED = 3
_TITLES: dict[GapKind, str] = {
    "rejected": "Rejected and never replaced",
    "unread": "Not read, and may list components",
    "empty": "SBOMs that list no components",
    "partial": "Scans that failed in part, and lists read in part",
    "unfinished": "Ingests that did not finish",
    "unchecked": "SBOMs that the feeds do not cover",
}


def cause(gap: Gap) -> str:
    if gap.kind == "unfinished":
        return (
            f"an ingest did not finish: {counted(gap.files, 'file')} left" if gap.files else "an ingest did not finish"
        )
    causes = {
        "unread": "not read, and may list components",
        "empty": "lists no components",
        "partial": "scanned or read only in part",
    }
    return (
        f"rejected, {gap.code} {gap.code.category}" if gap.code else causes.get(gap.kind, "the feeds do not cover it")
    )


def one_line(title: str, names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else ""
    return f"{title}: {len(names):,}" + (f" ({', '.join(names[:_NAMED])}{more})" if any(names) else "")


def summary_lines(gaps: Sequence[Gap]) -> Iterator[str]:
    """One for each kind, and how to close them."""
    for kind, title in _TITLES.items():
        if names := [gap.input for gap in gaps if gap.kind == kind]:
            yield one_line(title, names)
    if len(gaps) == 1:
        yield f"To accept this gap: {gaps[0].dismiss}"
    elif gaps:
        yield "`ingest-kit list --gaps` lists these, each with the `store dismiss` command that closes it."
