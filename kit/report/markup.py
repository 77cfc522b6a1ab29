"""Builds HTML in which a plain string is always text."""

from collections.abc import Iterable
from html import escape
from typing import Union

from kit.text import visible

_VOID = frozenset({"input", "meta"})


class Html(str):
    """Markup of our own, which is not escaped again."""

    __slots__ = ()


Child = Union[str, None, Iterable["Child"]]  # noqa: UP007


def tag(element: str, /, *children: Child, **attributes: str | bool | None) -> Html:
    """`class_` is written `class`, and `aria_label` is written `aria-label`."""
    written = "".join(
        f" {name.rstrip('_').replace('_', '-')}" + ("" if value is True else f'="{escape(visible(value))}"')
        for name, value in attributes.items()
        if value
    )
    return Html(f"<{element}{written}>" + ("" if element in _VOID else f"{_joined(children)}</{element}>"))


def _joined(child: Child) -> str:
    if isinstance(child, str):
        return child if isinstance(child, Html) else escape(visible(child), quote=False)
    return "".join(map(_joined, child or ()))


def table(label: str, header: Iterable[str], rows: Iterable[Iterable[Child | int]]) -> Html:
    """It scrolls on a narrow screen, so it takes the focus. Numbers stand to the right."""
    body = [list(row) for row in rows]
    sides = ["number" if isinstance(cell, int) else None for cell in body[0]]
    head = tag("tr", (tag("th", name, scope="col", class_=side) for name, side in zip(header, sides, strict=True)))
    lines = (tag("tr", map(_cell, row)) for row in body)
    return scrolling(label, tag("table", tag("thead", head), tag("tbody", lines)))


def scrolling(label: str, content: Html) -> Html:
    return tag("div", content, class_="scrolls", role="group", aria_label=label, tabindex="0")


def _cell(value: Child | int) -> Html:
    return tag("td", f"{value:,}", class_="number") if isinstance(value, int) else tag("td", value)
