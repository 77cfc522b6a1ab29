"""Fills a folder whole or not at all. What a kill leaves behind says that it is unfinished."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import IO

from kit import disk
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, shown_path
from kit.sources.leave_out import is_clutter

UNFINISHED = "UNFINISHED-DO-NOT-USE.json"
"""Named as a document, so that an ingest of such a folder fails."""
_WARNING = b"The command that wrote this folder did not finish. Delete the folder, and run the command again.\n"
_SYNCS_AT_ONCE = 16


def require_empty(target: Path) -> None:
    """A drive's own clutter does not count, so its top folder will do."""
    name = shown_path(target)
    if not os.path.lexists(target):
        return
    if not os.path.isdir(target):
        message, remedy = "A file was named where a folder is needed.", "Name a new or empty folder."
        raise KitError(Code.USAGE_INVALID, message, remedy=remedy, file=name)
    with file_errors(name):
        present = [entry for entry in os.listdir(target) if not is_clutter(entry)]
    if present:
        raise _taken(target, "holds what a stopped command left" if UNFINISHED in present else "is not empty")


def _taken(target: Path, cause: str = "was taken by another command") -> KitError:
    message, remedy = f"The folder {cause}. Nothing was written.", "Empty it, or name a new folder."
    return KitError(Code.STATE_CONFLICT, message, remedy=remedy, file=shown_path(target))


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Gives a folder to `create` files in, which become the target's once all are on the disk."""
    require_empty(target)
    exists = os.path.isdir(target)  # It may be a mount point, which cannot be replaced.
    stage = (target if exists else target.parent) / f".ingest-kit-{token_hex(4)}.part"
    marker, own = (target if exists else stage) / UNFINISHED, [stage]
    try:
        with file_errors(shown_path(target), writing=True):
            with _claimed(marker, target) as file:
                own.append(marker)
                file.write(_WARNING)
            if not all(name == UNFINISHED or is_clutter(name) for name in os.listdir(marker.parent)):
                raise _taken(target)
            _sync_file(marker)
            stage.mkdir(exist_ok=True)
            yield stage
            _sync_tree(stage)
            if exists:
                for name in os.listdir(stage):
                    own.insert(0, target / name)
                    os.rename(stage / name, target / name)
                stage.rmdir()
                _sync_folder(target)
            marker.unlink()
            if not exists:
                _sync_folder(stage)
                _rename_folder(stage, target)
            _sync_folder(stage.parent)
    except BaseException:
        with suppress(OSError):  # The marker goes last, and stays if anything else does.
            for path in filter(os.path.lexists, own):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise


def _claimed(marker: Path, target: Path) -> IO[bytes]:
    """Of several commands, only one can create it."""
    try:
        return create(marker)
    except FileExistsError:
        if not os.path.lexists(marker):  # A file stands in the place of a folder above it.
            raise
        raise _taken(target) from None


def _rename_folder(stage: Path, target: Path) -> None:
    try:
        os.rename(stage, target)
    except OSError:
        require_empty(target)
        raise


def create(path: Path) -> IO[bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return open(path, "xb")


def inside(folder: Path, name: str) -> Path:
    """The name is written as UTF-8 in every locale."""
    return folder / os.fsdecode(name.encode())


def _sync_tree(top: Path) -> None:
    """Many at once, since a file system then serves them with one flush of the drive."""
    from concurrent.futures import ThreadPoolExecutor

    folders = {folder: names for folder, _, names in os.walk(top, onerror=_raise)}
    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
        list(pool.map(_sync_file, (Path(folder, name) for folder, names in folders.items() for name in names)))
        list(pool.map(_sync_folder, folders))


def _raise(error: OSError) -> None:
    raise error


def _sync_file(path: Path) -> None:
    with open(path, "r+b") as file:  # Windows syncs only what is open for writing.
        disk.sync(file.fileno())


def _sync_folder(path: str | Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            disk.sync(descriptor)
        finally:
            os.close(descriptor)
