"""Turns the paths on a command line into sources, in the order of their names."""

import os
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from kit.errors import KitError, file_errors, printable_name, shown_path
from kit.limits import Limits
from kit.sources.files import File, FileSource
from kit.sources.pairing import pair
from kit.sources.source import Passed, Settled, Source, Unread


def discover(paths: Sequence[str], exclude: Sequence[str], own_files: Collection[str], limits: Limits) -> list[Source]:
    """`own_files` are what this run writes. They get no line, since a first run would not have seen them."""
    walk = _Walk(exclude, {os.path.realpath(path) for path in own_files}, limits)
    sources: list[Source] = []
    for path in dict.fromkeys(paths):
        with file_errors(shown_path(path)):
            if os.path.isdir(path):
                prefix = printable_name(os.path.basename(os.path.abspath(path))) + "/" if len(paths) > 1 else ""
                sources += walk.folder(os.path.realpath(path), prefix)
            else:
                sources += walk.file(path)
    return sorted(sources, key=lambda source: source.input)


class _Walk:
    def __init__(self, exclude: Sequence[str], own_files: set[str], limits: Limits) -> None:
        self.exclude = exclude
        self.own_files = own_files
        self.limits = limits

    def folder(self, path: str, prefix: str) -> Iterator[Source]:
        files = {}
        for entry in self._entries(path, prefix):
            if isinstance(entry, File):
                files[entry.input] = entry
            else:
                yield Settled(entry)
        pairing = pair(files, lambda name: files[name].read(self.limits, "max_side_file_bytes"))
        yield from map(Settled, pairing.leftovers)
        for name, sides in pairing.documents.items():
            yield FileSource(files[name], tuple(files[side] for side in sides), named=False)

    def file(self, path: str) -> Iterator[Source]:
        """A file takes its side files from its folder."""
        folder, name = os.path.split(path)
        own = File(printable_name(name), path, os.stat(path).st_size)
        files = {own.input: own}
        for entry in os.scandir(folder or "."):
            if entry.name.startswith(name + ".") and entry.is_file():
                files[printable_name(entry.name)] = File(printable_name(entry.name), entry.path, 0)
        pairing = pair(files, lambda name: files[name].read(self.limits, "max_side_file_bytes"))
        yield FileSource(own, tuple(files[side] for side in pairing.documents.get(own.input, ())), named=True)

    def _entries(self, top: str, prefix: str) -> Iterator[File | Passed | Unread]:
        pending = [(top, prefix)]
        while pending:
            folder, prefix = pending.pop()
            try:
                with file_errors():
                    entries = list(os.scandir(folder))
            except KitError as error:
                if folder == top:
                    raise
                yield Unread(prefix.removesuffix("/"), error)
                continue
            for entry in entries:
                name = prefix + printable_name(entry.name)
                if entry.path in self.own_files:
                    continue
                if any(fnmatchcase(name, glob) or fnmatchcase(entry.name, glob) for glob in self.exclude):
                    yield Passed(name, "Left out by --exclude.")
                elif entry.is_dir(follow_symlinks=False):
                    pending.append((entry.path, name + "/"))
                elif entry.is_file(follow_symlinks=False):
                    yield File(name, entry.path, _size(entry))
                else:
                    yield Passed(name, "A link, pipe or device, which is not followed.")


def _size(entry: os.DirEntry[str]) -> int:
    try:
        return entry.stat().st_size
    except OSError:
        return 0  # Reading it will name the cause.
