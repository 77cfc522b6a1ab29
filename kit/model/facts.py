"""A failure's details and faults in words, for the terminal and the report."""

from collections.abc import Iterator

from kit.model.verdict import Failure
from kit.parsing import jsonio
from kit.text import counted


def facts_of(error: Failure, faults_shown: int = 5, where_more: str = ", which --json lists") -> Iterator[str]:
    for name, value in sorted(error.details.items()):
        if value not in (None, []):
            yield f"{name}: {_plain(value)}"
    for fault in error.errors[:faults_shown]:
        location = fault.path or (f"line {fault.line}, column {fault.column}" if fault.line else "top level")
        yield f"{location}: {fault.message}"
    if len(error.errors) > faults_shown:
        yield f"and {counted(len(error.errors) - faults_shown, 'more fault')}{where_more}"


def _plain(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_plain, value))
    return str(value) if isinstance(value, str) else jsonio.encode(value).decode()
