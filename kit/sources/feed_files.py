"""Sorts the files that `feed add` is given into snapshots."""

import os
from collections.abc import Collection, Sequence
from functools import partial

from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during
from kit.model.feeds import FeedKind
from kit.sources import sniff
from kit.sources.feed_kinds import is_yaml
from kit.sources.feed_records import Content, Splitter
from kit.sources.input_file import InputFile
from kit.sources.pairing import ABSENT
from kit.sources.reader import Reader
from kit.sources.source import SkippedFile, Unread
from kit.sources.walk import listings

FeedFile = tuple[InputFile, tuple[InputFile, ...]]
"""With its side files."""
EDITIONS = ".editions"
"""What `feed fetch` notes for each file: a line of its path, the hash of its address, its checksum and validators."""
_NO_FEED = "Not a feed that this kit reads."


class Snapshot(Struct):
    kind: FeedKind
    files: list[FeedFile]
    is_gathered: bool
    """It is all files of its kind, so it cannot show by itself that one is missing."""
    gap: Unread | None = None

    @property
    def input(self) -> str:
        return self.files[0][0].input


def snapshots(
    paths: Sequence[str], own_files: Collection[str], is_named: bool, reader: Reader
) -> tuple[list[Snapshot], list[SkippedFile | Unread]]:
    """With a line for each other file. An OSV zip is a snapshot of its own, unless the feed `is_named`."""
    found: list[Snapshot] = []
    gathered: dict[FeedKind, Snapshot] = {}
    lines: list[SkippedFile | Unread] = []
    unknown: list[FeedFile] = []
    for listing, were_named in listings(paths, own_files, reader):
        lines += (_missing(line) if _is_absent_feed(line) else line for line in listing.outcomes)
        for file, sides in sorted(listing.documents, key=lambda each: each[0].input):
            try:
                with during(Stage.READ):
                    kind, is_zip = reader.attempt(file.input, partial(_content, file, reader))
            except KitError as error:
                lines.append(Unread(file.input, error))
                continue
            if kind in ("kev", "epss") or (kind == "osv" and is_zip and not is_named):
                found.append(Snapshot(kind, [(file, sides)], False))
            elif kind:
                gathered.setdefault(kind, Snapshot(kind, [], True)).files.append((file, sides))
            elif were_named:
                lines.append(Unread(file.input, _unknown()))
            else:
                unknown.append((file, sides))
    lines += _not_among_records(unknown, [each for kind, each in gathered.items() if kind != "nvd"], reader)
    for snapshot in gathered.values():
        snapshot.files.sort(key=lambda each: each[0].input)
        suffixes = {"", *(_suffix(file.input) for file, _ in snapshot.files)}
        gaps = (line for line in lines if isinstance(line, Unread) and line.error.code is not Code.FORMAT_UNKNOWN)
        snapshot.gap = next((line for line in gaps if _suffix(line.input) in suffixes), None)
    return sorted([*found, *gathered.values()], key=lambda each: each.input), lines


def _content(file: InputFile, reader: Reader) -> Content:
    with file.open(reader) as stream:
        content = Splitter(file.size, reader.limits).content(file.input, stream)
    if content == (None, False) and _suffix(file.input) in (".zip", ".gz") and not file.input.endswith(".tar.gz"):
        raise _unknown()  # Such as a proxy's error page, saved under the feed's name.
    return content


def _not_among_records(unknown: list[FeedFile], loose: list[Snapshot], reader: Reader) -> list[SkippedFile]:
    """A JSON or YAML file beside loose records, or named like them, is one of them, too damaged to be recognised."""
    by_folder = {os.path.dirname(file.input): snapshot for snapshot in loose for file, _ in snapshot.files}
    by_prefix = {prefix: each for each in loose for file, _ in each.files if (prefix := _id_prefix(file.input))}
    lines = []
    for file, sides in unknown:
        snapshot = by_folder.get(os.path.dirname(file.input)) or by_prefix.get(_id_prefix(file.input))
        may_be_record = _suffix(file.input) == ".json" or (snapshot and snapshot.kind == "osv" and is_yaml(file.input))
        if snapshot and may_be_record and not _is_document(file, reader):
            snapshot.files.append((file, sides))
        elif os.path.basename(file.input) != EDITIONS:
            lines.append(SkippedFile(file.input, _NO_FEED))
    return lines


def _id_prefix(name: str) -> str:
    """Some databases give each record or package a folder."""
    prefix, dash, _ = os.path.basename(name).partition("-")
    return prefix if dash and prefix.isupper() else ""


def _is_document(file: InputFile, reader: Reader) -> bool:
    with file.open(reader) as stream:
        return sniff.bears_signs(stream.read(sniff.HEAD_BYTES))


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _is_absent_feed(line: SkippedFile | Unread) -> bool:
    return isinstance(line, SkippedFile) and line.reason == ABSENT and _suffix(line.input) in (".zip", ".gz", ".csv")


def _missing(line: SkippedFile | Unread) -> Unread:
    message = "A checksum list names this file, but it is not there: the transfer was incomplete."
    return Unread(line.input, KitError(Code.NOT_FOUND, message, remedy="Copy it again."))


def _unknown() -> KitError:
    remedy = "Give OSV, KEV, EPSS, NVD 2.0 or CVE 5 files. SBOMs, scan reports and CSAF go to `ingest-kit ingest`."
    return KitError(Code.FORMAT_UNKNOWN, "The file is no feed that this kit reads.", remedy=remedy)
