"""Names that came from elsewhere, made fit to create on Linux, macOS, Windows and exFAT."""

import re
from unicodedata import normalize

_UNUSABLE = re.compile(
    r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]|[. ]\Z|^\.(?=\.\Z)'
    r"|^(?=(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|\Z))",  # Windows takes these for devices.
    re.IGNORECASE,
)
_HIDDEN_OR_AN_OPTION = re.compile(r"^[-. ~]")
_WITH_ROOM_FOR_A_SUFFIX = 200


def usable(name: str, most_bytes: int = 255) -> str:
    """One part of a path. A long one loses its start, since its end says what it is."""
    return _UNUSABLE.sub("_", name.encode()[-most_bytes:].decode(errors="ignore")) or "_"


def plain(name: str) -> str:
    """For a folder that holds other things too, where a name must also be visible and safe to type."""
    return _HIDDEN_OR_AN_OPTION.sub("_", usable(name, _WITH_ROOM_FOR_A_SUFFIX))


def folded(path: str) -> str:
    """Equal for paths that some file system takes for one."""
    return normalize("NFD", path).upper().casefold()
