"""How a CSAF advisory's publisher, tracking id and version stand in its record's `serial` and `revision`."""

import re

FORMAT = "csaf"
_VERSION = re.compile(r"([0-9]{1,15})|([0-9]{1,9})\.([0-9]{1,3})(?:\.([0-9]{1,3}))?(-[^+]+)?(?:\+.+)?")


def serial(namespace: str, tracking_id: str) -> str:
    """An id is unique only for its publisher: many call an advisory by its CVE."""
    return f"{namespace.strip().rstrip('/').replace(' ', '%20')} {tracking_id.strip()}"


def id_in(stated_serial: str | None) -> str:
    return (stated_serial or "").partition(" ")[2]


def revision(version: str | int | None) -> int | None:
    """1.2.3 is 1002003. A pre-release is a draft, and comes before all others."""
    if not (found := _VERSION.fullmatch(str(version).strip())):
        return None
    whole, major, minor, patch, draft = found.groups()
    return int(whole) if whole else 0 if draft else int(f"{major}{minor:0>3}{patch or '':0>3}")
