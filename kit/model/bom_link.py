"""BOM-Link: `urn:cdx:SERIAL/VERSION#REF`, by which a CycloneDX document names another, or a component in it."""

import re
from typing import NamedTuple
from urllib.parse import unquote

PREFIX = "urn:cdx:"
_FORM = re.compile(r"urn:cdx:([^/#]+)(?:/([0-9]{1,15}))?(?:#(.+))?", re.IGNORECASE | re.DOTALL)


class BomLink(NamedTuple):
    serial: str
    revision: int | None
    ref: str | None


def serial(stated: str) -> str:
    """A serial number in one spelling."""
    return "urn:uuid:" + stated.strip().lower().removeprefix("urn:uuid:")


def parse(text: str) -> BomLink | None:
    found = _FORM.fullmatch(text)
    return found and BomLink(serial(found[1]), int(found[2]) if found[2] else None, found[3] and unquote(found[3]))
