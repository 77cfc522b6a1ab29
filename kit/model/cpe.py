"""CPE names."""

import re
from urllib.parse import unquote

_CPE_FIELD = re.compile(r"(?:^|:)((?:[^:\\]|\\.)*+)")


def cpe_fields(cpe: str) -> list[str]:
    """From the part on, unescaped, of a CPE in the 2.3 form or the older URI form. An empty one is `*`."""
    if cpe[4:5] == "/":
        return [unquote(field) or "*" for field in cpe[5:].split(":")[:5]]
    if "\\" not in cpe:
        return [field or "*" for field in cpe[8:].split(":")]
    return [field.replace("\\", "") or "*" for field in _CPE_FIELD.findall(cpe[8:])]
