"""Text for people, in a terminal or on a page."""

import re

_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff]")


def visible(text: str) -> str:
    """Spell out control characters, and those that would hide or reorder text."""
    return text if text.isprintable() else _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def titled(name: str | None, version: str | None) -> str:
    return " ".join(filter(None, [name, version]))
