"""Globs of input paths, which tie a key to a supplier's folder."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from kit.errors.catalogue import Code
from kit.errors.exception import KitError

_LINE_NUMBER = re.compile(r"#\d+$")
_NO_INPUT_PATH = re.compile(r"[A-Za-z]:/|~/|'.*'$")
"""A drive, the home folder, or the single quotes that cmd.exe passes on."""


def normalized(glob: str, option: str = "--scope") -> str:
    """A scope as people type it, in the form of an input path."""
    glob = _as_input_path(glob)
    if _NO_INPUT_PATH.match(glob) or {"", ".", ".."} & set(glob.split("/")):
        remedy = 'Write it relative to the folder that is ingested, in double quotes, such as "acme/*".'
        raise KitError(Code.USAGE_INVALID, "A scope must be a relative path or glob.", remedy=remedy, option=option)
    return glob


def _as_input_path(glob: str) -> str:
    glob = glob.replace("\\", "/").removeprefix("./")
    return f"{glob}*" if glob.endswith("/") else glob


def without_line_number(path: str) -> str:
    return _LINE_NUMBER.sub("", path)


def matching(globs: Iterable[str], path: str) -> str | None:
    """The first glob that names the path or a folder above it. `*` crosses folders, and `**/` may stand for none."""
    if ".." in path.replace("\\", "/").split("/"):
        return None
    names = {path, without_line_number(path)}
    for glob in globs:
        if any(fnmatchcase(name, form) or name.startswith(f"{form}/") for name in names for form in _forms(glob)):
            return glob
    return None


@lru_cache(maxsize=4096)
def _forms(glob: str) -> frozenset[str]:
    """A policy's globs are as people typed them."""
    return frozenset(form for one in (glob, _as_input_path(glob)) for form in (one, one.replace("**/", "")))
