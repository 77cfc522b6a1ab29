"""Puts U+FFFD in the place of each byte or escape that is not Unicode. No other encoding is tried."""

import json
import re
from typing import NamedTuple

from kit.parsing.jsonio import is_utf8

_HIGH, _LOW = r"\\u[dD][89abAB][0-9a-fA-F]{2}", r"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_ESCAPES = {
    "json": re.compile(rf"\\\\|{_HIGH}{_LOW}|(?P<bad>{_HIGH}|{_LOW})"),
    "yaml": re.compile(
        rf"\\\\|(?P<pair>{_HIGH}{_LOW})|(?P<bad>{_HIGH}|{_LOW}|\\U(?!000|0010)[0-9a-fA-F]{{8}}|\\U0000[dD][89a-fA-F]\w\w)"
    ),
    "xml": re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&#(?P<number>x[0-9a-fA-F]{4,12}|[0-9]{5,12});", re.DOTALL),
}
_MAY_BE_BAD_ESCAPE = {"xml": re.compile(rb"&#\w{5}").search} | dict.fromkeys(
    ("json", "yaml"), re.compile(rb"\\(u[dD]|U)").search
)
_DECLARED = re.compile(rb"""\s*<\?xml[^>]{1,200}?encoding\s*=\s*["'](?!utf|ucs|unicode)([\w.-]*)""", re.IGNORECASE)
_REPLACEMENT = "\ufffd"


class Place(NamedTuple):
    line: int
    column: int


def declared_encoding(xml: bytes) -> str | None:
    """What an XML declaration names, unless that is a form of Unicode."""
    found = _DECLARED.match(xml)
    return found[1].decode() if found else None


def replaced(data: bytes, syntax: str) -> tuple[bytes, Place | None]:
    """The text in UTF-8 and the place of a replacement, or `data` as it is if it needs none."""
    declared = declared_encoding(data) if syntax == "xml" else None
    encoding, offsets = declared or json.detect_encoding(data), []
    if encoding.startswith("utf-8") and is_utf8(data) and not (syntax in _ESCAPES and _MAY_BE_BAD_ESCAPE[syntax](data)):
        return data, None
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode(encoding, errors="replace")
        offsets.append(text.find(_REPLACEMENT))
    except (LookupError, ValueError):  # The XML reader names an encoding that it does not know.
        return data, None

    def substitute(escape: re.Match[str]) -> str:
        if escape.lastgroup == "pair":  # YAML has no such pairs, but writers that started with JSON use them.
            return str(json.loads(f'"{escape[0]}"'))
        if not escape.lastgroup or (escape.lastgroup == "number" and _is_unicode(escape["number"])):
            return escape[0]
        offsets[:] = [min([*offsets, escape.start()])]
        return _REPLACEMENT

    mended = _ESCAPES[syntax].sub(substitute, text) if syntax in _ESCAPES else text
    if not offsets and mended == text:
        return data, None
    if declared:
        mended = mended.replace(declared, "UTF-8", 1)
    return mended.encode(errors="replace"), _place(text[: offsets[0]]) if offsets else None


def _is_unicode(number: str) -> bool:
    point = int(number[1:], 16) if number[0] == "x" else int(number)
    return point < 0xD800 or 0xE000 <= point < 0xFFFE or 0x10000 <= point <= 0x10FFFF


def _place(before: str) -> Place:
    before = before.replace("\r\n", "\n").replace("\r", "\n")
    return Place(before.count("\n") + 1, len(before) - before.rfind("\n"))
