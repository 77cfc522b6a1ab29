"""Whether a version is among those that a VEX statement names."""

from kit.caching import text_cache
from kit.errors.exception import KitError
from kit.model.ranges import Outline, Range
from kit.model.versions import is_version, plain, without_epoch


def is_range(stated: str) -> bool:
    return stated.lower().startswith("vers:")


def is_readable(stated: str) -> bool:
    return _range(stated) is not None


def takes_in(stated: str, ecosystem: str | None, version: str) -> bool | None:
    """`stated` is a version or a `vers:` range, and takes in nothing if it is unreadable. None if there is no order."""
    if not is_range(stated) and plain(stated) == plain(version):
        return True
    wanted = _range(stated)
    place = wanted.place(ecosystem, version) if wanted else "outside"
    return None if place == "unknown" and is_range(stated) else place == "inside"


def intervals(stated: str) -> list[tuple[str | None, str | None, bool]]:
    """As `Range.intervals`, and none if it is unreadable."""
    return list(wanted.intervals()) if (wanted := _range(stated)) else []


def outlines(stated: str) -> set[Outline]:
    """As `Range.outlines`, and none if it is unreadable."""
    if not (wanted := _range(stated)):
        return set()
    itself = () if is_range(stated) else (plain(stated), without_epoch(plain(stated)))
    return {*wanted.outlines(), *(Outline(version, version) for version in itself)}


@text_cache(8192)
def _range(stated: str) -> Range | None:
    try:
        return Range(stated) if is_range(stated) or is_version(plain(stated)) else None
    except KitError:
        return None
