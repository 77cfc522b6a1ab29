"""What is passed over by its name alone: operating systems' clutter, and what `--exclude` names."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from kit.model.skipping import CLUTTER, EXCLUDED

_CLUTTER = re.compile(
    r"\._.*|\.DS_Store|\.Spotlight-V100|\.fseventsd|\.TemporaryItems|\.DocumentRevisions-V100|\.apdisk|\.localized"
    r"|\.metadata_never_index|\.VolumeIcon\.icns|\.AppleDouble|__MACOSX|\.Trash(es|-\d+)?|\.directory|lost\+found"
    r"|LOST\.DIR|System Volume Information|\$RECYCLE\.BIN|RECYCLER|FOUND\.\d{3}|(eh)?Thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)


def is_clutter(name: str) -> bool:
    """What file managers and disk checkers leave on a drive. A kit tolerates these too, so list nothing that runs."""
    return bool(_CLUTTER.fullmatch(name))


def reason_to_leave_out(name: str, exclude: Sequence[str]) -> str | None:
    """For a file or folder with this input path. A glob may match the whole path, or its end from any `/`."""
    if is_clutter(name.rpartition("/")[2]) or name.lower().endswith(":zone.identifier"):
        return CLUTTER
    for glob in exclude:
        pattern = glob.removeprefix("./").removesuffix("/")
        if fnmatchcase(name, pattern) or fnmatchcase(name, "*/" + pattern):
            return EXCLUDED
    return None


def left_out_part(prefix: str, path: str, exclude: Sequence[str]) -> tuple[str, str] | None:
    """The first folder on `path`, or the file itself, that is left out, and why. For lists that name no folders."""
    parts = path.split("/", 255)
    for count in range(1, len(parts) + 1):
        name = prefix + "/".join(parts[:count])
        if reason := reason_to_leave_out(name, exclude):
            return name, reason
    return None
