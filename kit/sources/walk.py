"""Turns the paths on a command line into sources, in the order of their names."""

import heapq
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, printable_name, shown_path
from kit.model.arrival import Arrival
from kit.model.policy import Policy
from kit.model.skipping import NOT_A_FILE
from kit.sources import sniff
from kit.sources.files import DiskFile, drained
from kit.sources.input_file import InputFile
from kit.sources.leave_out import reason_to_leave_out
from kit.sources.listing import Listing, sort_out
from kit.sources.reader import Reader
from kit.sources.reading import FileSource, Origin, sources_of
from kit.sources.source import KnownOutcome, SkippedFile, Source, Unread

T = TypeVar("T")
STANDARD_INPUT = "-"
_SHARED_ARCHIVES = 4
"""The largest are opened before the run, so that all workers share their members. The others go to one worker each."""
_SHARED_FROM_BYTES = 1 << 18


def discover(paths: Sequence[str], exclude: Sequence[str], own_files: Collection[str], policy: Policy) -> list[Source]:
    """`own_files` are what this run writes. They get no line, since a first run would not have seen them."""
    with closing(Reader(policy)) as reader:
        sources = _sources(paths, _Walk(tuple(exclude), {os.path.realpath(path) for path in own_files}, reader))
        _share_archives(sources, reader)
    return sorted(sources, key=lambda source: source.input)


def listings(paths: Sequence[str], own_files: Collection[str], reader: Reader) -> Iterator[tuple[Listing, bool]]:
    """The files of each path as they are, and whether they were named on the command line."""
    walk = _Walk((), {os.path.realpath(path) for path in own_files}, reader)
    distinct = {os.path.abspath(path): path for path in paths}
    named: defaultdict[str, list[DiskFile]] = defaultdict(list)
    for whole, path in distinct.items():
        status, (folder, name) = walk.retried(shown_path(path), partial(os.stat, path)), os.path.split(whole)
        if stat.S_ISDIR(status.st_mode):
            yield walk.folder_listing(path, printable_name(name) if len(distinct) > 1 else None), False
        elif stat.S_ISREG(status.st_mode):
            folder = os.path.realpath(folder)
            named[folder].append(DiskFile(printable_name(name), status.st_size, folder, name))
        else:
            raise KitError(Code.USAGE_INVALID, "A pipe, device or socket was named.", remedy="Name a file or a folder.")
    yield from ((walk.named_listing(folder, files), True) for folder, files in named.items())


def _sources(paths: Sequence[str], walk: "_Walk") -> list[Source]:
    distinct = {path if path == STANDARD_INPUT else os.path.abspath(path): path for path in paths}.values()
    sources: list[Source] = []
    named: defaultdict[str, list[DiskFile]] = defaultdict(list)
    for path in distinct:
        if path == STANDARD_INPUT:
            sources.append(walk.pipe(path, 0))
            continue
        status = walk.retried(shown_path(path), partial(os.stat, path))
        folder, name = os.path.split(os.path.abspath(path) if stat.S_ISDIR(status.st_mode) else path)
        if stat.S_ISDIR(status.st_mode):
            sources += walk.folder(path, printable_name(name) if len(distinct) > 1 else None)
        elif stat.S_ISREG(status.st_mode):
            folder = os.path.realpath(folder)
            named[folder].append(DiskFile(printable_name(name), status.st_size, folder, name))
        elif stat.S_ISFIFO(status.st_mode):
            sources.append(walk.pipe(printable_name(name), path))
        else:
            error = KitError(Code.USAGE_INVALID, "A device or socket was named.", remedy="Name a file or a folder.")
            sources.append(KnownOutcome(Unread(printable_name(name), error)))
    for folder, files in named.items():
        sources += walk.files(folder, files)
    return sources


def _share_archives(sources: list[Source], reader: Reader) -> None:
    # One with side files stays whole, since each of its members takes all of it along as its carrier.
    archives = (
        (source.file.size, position, source)
        for position, source in enumerate(sources)
        if isinstance(source, FileSource) and source.file.size >= _SHARED_FROM_BYTES and not source.side_files
        if sniff.is_archive_name(source.input)
    )
    for _, position, archive in heapq.nlargest(_SHARED_ARCHIVES, archives):
        parts = archive.parts(reader)
        members = [part for part in parts if not isinstance(part, Arrival)]
        if members and len(members) == len(parts):
            sources[position] = members.pop()
            sources += members


class _Walk:
    def __init__(self, exclude: tuple[str, ...], own_files: set[str], reader: Reader) -> None:
        self._exclude, self._own_files, self._reader = exclude, own_files, reader

    def retried(self, name: str, work: Callable[[], T]) -> T:
        def classified() -> T:
            with file_errors(name):
                return work()

        return self._reader.attempt(name, classified)

    def pipe(self, name: str, pipe: str | int) -> Source:
        try:
            return FileSource(drained(name, pipe, self._reader.limits), (), Origin(self._exclude, named=True))
        except KitError as error:
            return KnownOutcome(Unread(name, error))

    def folder(self, path: str, label: str | None) -> list[Source]:
        """`label` goes in front of its files' names when it is one of several PATHs."""
        sources = list(sources_of(self.folder_listing(path, label), Origin(self._exclude)))
        if label is not None and not any(map(self._gives_verdict, sources)):  # It must not hide behind the others.
            remedy = "Check that the media is mounted, and that this is the right folder."
            error = KitError(Code.NOT_FOUND, "The folder holds no SBOM or scan report.", remedy=remedy)
            sources.append(KnownOutcome(Unread(label, error)))
        return sources

    def folder_listing(self, path: str, label: str | None) -> Listing:
        return sort_out(*self._tree(path, "" if label is None else label + "/"), self._read_side_file)

    def files(self, folder: str, named: list[DiskFile]) -> Iterator[Source]:
        return sources_of(self.named_listing(folder, named), Origin(self._exclude, named=True))

    def named_listing(self, folder: str, named: list[DiskFile]) -> Listing:
        """Files named on the command line take their side files from their folder."""
        try:
            beside, rest = self.retried(named[0].input, partial(self._beside, folder))
        except KitError as error:  # They may have signatures, which must not go unchecked.
            return Listing([], [Unread(file.input, error) for file in named])
        names = {file.input for file in named}
        listing = sort_out([*named, *(file for file in beside if file.input not in names)], rest, self._read_side_file)
        return listing.only(named)

    def _gives_verdict(self, source: Source) -> bool:
        if isinstance(source, FileSource):
            return not source.is_skipped(self._reader, but_feeds=True)
        return isinstance(source, KnownOutcome) and isinstance(source.found, Unread)

    def _read_side_file(self, file: InputFile) -> bytes:
        return self.retried(file.input, partial(file.read_side_file, self._reader))

    def _tree(self, top: str, top_prefix: str) -> tuple[list[DiskFile], list[SkippedFile | Unread]]:
        files: list[DiskFile] = []
        unseen: list[SkippedFile | Unread] = []
        pending = [(os.path.realpath(top), top_prefix)]
        while pending:
            folder, prefix = pending.pop()
            name = shown_path(top) if prefix == top_prefix else prefix.removesuffix("/")
            try:
                found, passed, folders = self.retried(name, partial(self._list, folder, prefix))
            except KitError as error:
                if prefix == top_prefix:
                    raise
                unseen.append(Unread(name, error))
            else:
                files += found
                unseen += passed
                pending += folders
        return files, unseen

    def _list(self, folder: str, prefix: str) -> tuple[list[DiskFile], list[SkippedFile], list[tuple[str, str]]]:
        files, passed, folders = [], [], []
        with os.scandir(folder) as entries:
            for entry in entries:
                name = prefix + printable_name(entry.name)
                if entry.path in self._own_files:
                    continue
                if reason := reason_to_leave_out(name, self._exclude):
                    passed.append(SkippedFile(name, reason))
                elif entry.is_dir(follow_symlinks=False):
                    folders.append((entry.path, name + "/"))
                elif entry.is_file(follow_symlinks=False):
                    files.append(_file(name, folder, entry))
                else:
                    passed.append(SkippedFile(name, NOT_A_FILE))
        return files, passed, folders

    def _beside(self, folder: str) -> tuple[list[DiskFile], list[SkippedFile]]:
        """A folder's files, and what else is in it. Links are followed, as a named one is."""
        files, rest = [], []
        with os.scandir(folder) as entries:
            for entry in entries:
                name = printable_name(entry.name)
                if reason_to_leave_out(name, self._exclude) or not os.path.isfile(entry):
                    rest.append(SkippedFile(name, NOT_A_FILE))
                else:
                    files.append(_file(name, folder, entry))
        return files, rest


def _file(name: str, folder: str, entry: os.DirEntry[str]) -> DiskFile:
    try:
        size = entry.stat().st_size
    except OSError:
        size = 0  # Reading it will name the cause.
    return DiskFile(name, size, folder, None if entry.name.isascii() else entry.name)
