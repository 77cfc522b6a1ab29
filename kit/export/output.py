"""Writes output files whole or not at all, and never over the store."""

import os
import shutil
import stat
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from secrets import token_hex

from kit import disk
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, shown_path
from kit.export.overwriting import refuse_store


def refuse_other_content(path: Path, data: bytes) -> None:
    """For a name that came with a document and not from the user: raise if it is taken by anything else."""
    with file_errors(shown_path(path)):
        if not os.path.lexists(path) or (path.is_file() and not path.is_symlink() and _holds(path, data)):
            return
    raise KitError(
        Code.STATE_CONFLICT,
        "A different file has a name that the export needs. Nothing was written.",
        remedy="Move that file away, or export to an empty folder.",
        file=shown_path(path),
    )


def _holds(path: Path, data: bytes) -> bool:
    return path.stat().st_size == len(data) and path.read_bytes() == data


def write_all(files: Mapping[Path, Iterable[bytes]], store: Path) -> None:
    """Each file is written under a temporary name, and none takes its own until all are on the disk."""
    for path in files:
        refuse_store(path, store)
    with ExitStack() as clean_up:
        staged = {}
        for path, parts in files.items():
            with file_errors(shown_path(path), writing=True):
                if os.path.exists(path) and not stat.S_ISREG(os.stat(path).st_mode):  # A pipe or a device.
                    with open(path, "wb") as stream:
                        stream.writelines(parts)
                else:
                    staged[path] = _stage(Path(os.path.realpath(path)), parts, clean_up)
        for path, temporary in reversed(staged.items()):  # The document last: once it is there, so are its side files.
            with file_errors(shown_path(path), writing=True):
                os.replace(temporary, os.path.realpath(path))


def _stage(path: Path, parts: Iterable[bytes], clean_up: ExitStack) -> Path:
    temporary = path.with_name(f".ingest-kit-{token_hex(8)}.part")
    clean_up.callback(_discard, temporary)
    with open(temporary, "xb") as file:
        with suppress(OSError):  # A file that is replaced stays as private as it was, where the disk has modes.
            shutil.copymode(path, temporary)
        file.writelines(parts)
        file.flush()
        disk.sync(file.fileno())
    return temporary


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
