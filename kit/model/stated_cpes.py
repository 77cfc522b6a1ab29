"""A CPE as a statement or an advisory names a product by it."""

import re
from urllib.parse import unquote

ANY = "", "*"
_FIELD = re.compile(r"(?<!\\):")


def fields(text: str) -> list[str]:
    """Part, vendor, product, version and the rest, in either notation. Empty if it names no product."""
    text = text.strip().lower()
    if text.startswith("cpe:2.3:"):
        found = [field.replace("\\", "") for field in _FIELD.split(text.removeprefix("cpe:2.3:"))]
    else:
        found = list(map(unquote, text.removeprefix("cpe:/").split(":")))
    return [*found, ""] if len(found) > 2 and found[2] not in ANY else []
