"""Keeps `--log` and `--bundle` from destroying a file that the run needs."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from kit.catalogue import Code
from kit.errors import KitError, file_errors, shown_path
from kit.export.output import refuse_store

_OWN_MARKS = {"--log": (0, b'{"level":'), "--bundle": (30, b"summary.md")}
"""The offset and bytes by which an earlier run's output is known."""


def refuse_overwriting(outputs: Mapping[str, Path], store: Path, inputs: Iterable[str | Path]) -> None:
    """`outputs` are by option. One may lie among the inputs only if it is new, or an earlier one of its kind."""
    taken, read = set(), list(map(os.path.realpath, inputs))
    for option, path in outputs.items():
        refuse_store(path, store)
        real = os.path.realpath(path)
        is_input = any(Path(real).is_relative_to(place) for place in read) and _is_foreign(path, *_OWN_MARKS[option])
        if real in taken or is_input:
            raise KitError(
                Code.USAGE_INVALID,
                "An output would replace an input or another output.",
                remedy=f"Name another file with `{option}`: it is written, not read.",
                file=shown_path(path),
            )
        taken.add(real)


def _is_foreign(path: Path, offset: int, mark: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    with file_errors(shown_path(path)), open(path, "rb") as file:
        head = file.read(offset + len(mark))
    return bool(head) and head[offset:] != mark
