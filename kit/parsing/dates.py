"""Instants: read as people and tools spell them, written as UTC."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from msgspec import Meta

Instant = Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")]
CLOCK_SLACK = timedelta(days=1)
"""What is dated further ahead of the host's clock lies in the future."""
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_ZONE_NAME = re.compile(r"(?<=[+-]\d{4}) [A-Z]+$|(?<=\d) ?(UTC|GMT)$")


def parse_instant(text: str) -> datetime | None:
    """Read a date that starts with its year; without a zone it is UTC. 01/02/2024 is ambiguous, so it gives None."""
    text = _ZONE_NAME.sub("", text.strip().upper())
    if date := _YEAR_FIRST.match(text):
        text = f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}{text[date.end() :]}"
    try:
        instant = datetime.fromisoformat(text)
        return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def rfc3339(instant: datetime) -> str:
    """Whole seconds in UTC, so that the order of the texts is the order of the instants."""
    return instant.astimezone(UTC).replace(microsecond=0, tzinfo=None).isoformat() + "Z"


def start_of_day(instant: datetime) -> datetime:
    return instant.replace(hour=0, minute=0, second=0, microsecond=0)
