"""Text that stays text in Markdown, and on one line."""

import re

from kit.text import visible

_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$@]|:(?=//)|(?<=www)\.")
_BACKTICKS = re.compile("`+")


def text(sentence: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(sentence))


def code(value: str) -> str:
    """For whatever a file states. Only in a code span does no renderer make a link of an address."""
    shown = visible(value) or " "
    fence = "`" * (max(map(len, _BACKTICKS.findall(shown)), default=0) + 1)
    return f"{fence} {shown} {fence}" if len(fence) > 1 else f"`{shown}`"
