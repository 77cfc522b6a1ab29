"""Gaps, for people."""

from collections.abc import Iterator, Sequence

from kit.inventory.gaps import Gap
from kit.inventory.wording import GAP_TITLES

_NAMED = 3


def one_line(title: str, names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else ""
    return f"{title}: {len(names):,}" + (f" ({', '.join(names[:_NAMED])}{more})" if any(names) else "")


def summary_lines(gaps: Sequence[Gap]) -> Iterator[str]:
    """One for each kind, and how to close them."""
    for kind, title in GAP_TITLES.items():
        if names := [gap.input for gap in gaps if gap.kind == kind]:
            yield one_line(title, names)
    if len(gaps) == 1:
        yield f"To accept this gap: {gaps[0].dismiss}"
    elif gaps:
        yield "`ingest-kit list --gaps` lists these, each with the `store dismiss` command that closes it."
