"""Keeps an output from destroying a store, a trust root or one of the command's inputs."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, shown_path

_EARLIER_OUTPUT = {"--log": re.compile(rb'\{"level":'), "--bundle": re.compile(rb".{30}summary\.md", re.DOTALL)}
"""A log or a bundle may be kept in the folder that is ingested, so the next run may replace it there."""
_IRREPLACEABLE = re.compile(rb'SQLite format 3\0|\{\n  "signed": \{\n    "format": |-----BEGIN [A-Z ]*PRIVATE KEY')
_STORE_FILES = ("", "-journal", "-wal", "-shm")


def refuse_overwriting(outputs: Mapping[str, Path], store: Path, inputs: Iterable[str | Path]) -> None:
    """`outputs` are by option. One may lie among the inputs only if it is new, or an earlier one of its kind."""
    taken: set[str] = set()
    read = ["/dev/stdin" if str(place) == "-" else place for place in inputs]
    for option, path in outputs.items():
        refuse_store(path, store)
        head, earlier = _head(path), _EARLIER_OUTPUT.get(option)
        is_input = head and not (earlier and earlier.match(head)) and _is_read(path, read)
        if (real := os.path.realpath(path).casefold()) in taken or is_input:
            raise KitError(
                Code.USAGE_INVALID,
                "An output would replace an input or another output.",
                remedy=f"Name another file with `{option}`: it is written, not read.",
                file=shown_path(path),
            )
        taken.add(real)


def refuse_store(path: Path, store: Path) -> None:
    """Raise if `path` is the store or its journal. Another store is spared too, since `--store` may be forgotten."""
    names = (f"{os.path.realpath(store)}{end}".casefold() for end in _STORE_FILES)
    linked = os.path.exists(path) and os.path.exists(store) and os.path.samefile(path, store)
    if linked or os.path.realpath(path).casefold() in names:
        message = "The output would replace the store."
    elif _IRREPLACEABLE.match(_head(path)):
        message = "The output would replace a store, a trust root or a private key."
    elif _joins_trust_root(Path(os.path.realpath(path))) or _joins_trust_root(path):
        message = "The output would be taken for a version of the trust root in its folder, and break it."
    else:
        return
    raise KitError(Code.USAGE_INVALID, message, remedy="Name another file to write.", file=shown_path(path))


def _joins_trust_root(path: Path) -> bool:
    """Any root is spared, named or not. A folder of such a name breaks it as a file does."""
    named = [place for place in (path, *path.parents) if place.name.lower().startswith("root-")]
    if not named:
        return False
    from kit.trust.root import is_version_name

    folders = (place.parent for place in named if is_version_name(place.name.rstrip(". ")))  # As Windows does.
    versions = (entry for folder in folders for entry in _listed(folder) if is_version_name(entry.name))
    return any(_IRREPLACEABLE.match(_head(Path(entry.path))) for entry in versions)


def _is_read(path: Path, inputs: list[str | Path]) -> bool:
    """A file that is named is read with the side files in its folder."""
    from kit.sources.pairing import may_be_side_file

    folders = [Path(place).parent for place in inputs if os.path.isfile(place)]
    beside = (entry.path for folder in set(folders) for entry in _listed(folder) if may_be_side_file(entry.name))
    return _lies_among(path, [*inputs, *beside])


def _listed(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:  # Reading the input will name the cause.
        return list(entries)
    return []


def _lies_among(path: Path, inputs: list[str | Path]) -> bool:
    """Compared as files, since letter case, links and mounts give one file many names."""
    real = Path(os.path.realpath(path))
    places = [place for place in inputs if os.path.exists(place)]
    may_be_linked = real.stat().st_nlink > 1 and any(map(os.path.isdir, places))
    return may_be_linked or any(os.path.samefile(own, place) for own in (real, *real.parents) for place in places)


def _head(path: Path) -> bytes:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:  # Writing it will name the cause.
            return file.read(64)
    return b""
