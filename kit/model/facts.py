"""A failure's details and faults in words, for the terminal and the report."""

from collections.abc import Iterator
from typing import Any

from kit.model.verdict import Failure
from kit.parsing import jsonio
from kit.text import counted


def facts_of(error: Failure, faults_shown: int = 5, where_more: str = ", which --json lists") -> Iterator[str]:
    yield from unmet_lines(error.details)
    for name, value in sorted(error.details.items()):
        if value not in (None, []) and name not in ("licenseCount", "licenses", "missingElements"):
            yield f"{name}: {_plain(value)}"
    for fault in error.errors[:faults_shown]:
        location = fault.path or (f"line {fault.line}, column {fault.column}" if fault.line else "top level")
        yield f"{location}: {fault.message}"
    if len(error.errors) > faults_shown:
        yield f"and {counted(len(error.errors) - faults_shown, 'more fault')}{where_more}"


def unmet_lines(details: dict[str, Any], shown: int = 5) -> Iterator[str]:
    """What the details of a W3006 say."""
    for breach in details.get("licenses", [])[:shown]:
        reason = ("possibly " if breach.get("uncertain") else "") + breach["reason"].replace("_", " ")
        yield f"{breach['package']}: {breach['license'] or 'licence'} is {reason}"
    if (more := details.get("licenseCount", 0) - shown) > 0:
        yield f"and {counted(more, 'more licence')}"
    for missing in details.get("missingElements", []):
        names = ", ".join(missing["packages"][:shown]) + (", ..." if missing["count"] > shown else "")
        where = f" in {counted(missing['count'], 'package')}: {names}" if names else ""
        yield f"{missing['element']} is missing{where}"


def _plain(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_plain, value))
    return str(value) if isinstance(value, str) else jsonio.encode(value).decode()
