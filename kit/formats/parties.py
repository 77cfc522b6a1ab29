"""Tools, people and organizations that a format names in one line of text."""

import re

from kit.caching import text_cache
from kit.model.licenses import NO_ASSERTION
from kit.model.record import Tool

_KIND = re.compile(r"\s*(organi[sz]ation|person|tool)\s*:", re.IGNORECASE)
_NAME_AND_VERSION = re.compile(
    r"(.+?)(?:[-@]| (?:[-/] |[Vv]ersion:? )?\(?)(v?\d+(?:(?:\.|-\d)[^\s)]*)?|dev|[0-9a-f]{7,})\)?"
)
_LONGEST_TOOL = 300


@text_cache(4096)
def party(stated: str | None) -> str | None:
    """The name in `Organization: Harbor Ltd`."""
    kind = _KIND.match(stated or "")
    name = (stated or "")[kind.end() if kind else 0 :].strip()
    return None if name in NO_ASSERTION else name


def tool(stated: str | None) -> Tool | None:
    """The name and version in `Tool: my-scanner-1.2.0-rc1`."""
    name = party(stated)
    found = _NAME_AND_VERSION.fullmatch(name) if name and len(name) <= _LONGEST_TOOL else None
    return Tool(found[1], found[2]) if found else Tool(name) if name else None
