"""Bar charts. The figures are text and the bars are SVG, which prints even when backgrounds do not."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kit.report.markup import Html, tag

_BARS = 7
_THINNEST_PERCENT = 0.6


class Bar(NamedTuple):
    label: str
    number: int
    tone: str = "plain"


def commonest(counts: Counter[str], unstated: str) -> list[Bar]:
    """The largest groups, then all the others as one, then the group whose name is empty."""
    ranked = sorted((Bar(name, number) for name, number in counts.items() if name), key=lambda b: (-b.number, b.label))
    if len(ranked) > _BARS:
        rest = ranked[_BARS - 1 :]
        ranked[_BARS - 1 :] = [Bar(f"{len(rest):,} others", sum(bar.number for bar in rest), "muted")]
    return [*ranked, Bar(unstated, counts[""], "muted")] if counts[""] else ranked


def chart(title: str, note: str, bars: Sequence[Bar], when_empty: str) -> Html:
    longest = max((bar.number for bar in bars), default=0)
    caption = tag("figcaption", tag("h3", title), tag("p", note if longest else when_empty, class_="note"))
    rows = (
        tag(
            "tr",
            tag("th", bar.label, scope="row", title=bar.label),
            tag("td", _drawing([bar], longest)),
            tag("td", f"{bar.number:,}", class_="number"),
        )
        for bar in bars
    )
    return tag("figure", caption, tag("table", rows, aria_label=title) if longest else None, class_="card chart")


def shares(bars: Sequence[Bar]) -> Html:
    """One bar that is divided among all."""
    return _drawing(bars, sum(bar.number for bar in bars))


def _drawing(bars: Sequence[Bar], whole: int) -> Html:
    widths = [(bar, max(100 * bar.number / whole, _THINNEST_PERCENT)) for bar in bars if bar.number]
    scale, start, parts = 100 / max(100, sum(width for _, width in widths)), 0.0, []
    for bar, width in widths:
        parts.append(tag("rect", x=f"{start:.2f}%", width=f"{width * scale:.2f}%", height="100%", class_=bar.tone))
        start += width * scale
    return tag("svg", parts, class_="bar", aria_hidden="true")
