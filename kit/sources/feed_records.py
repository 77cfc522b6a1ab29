"""Splits a feed's file into its records, holding little more than one at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Any, NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.feeds import FeedKind
from kit.parsing import compress, jsonio, tables
from kit.parsing.limits import MIB, Limits, past_fixed_limit
from kit.sources.containers import Member, damage_as_error
from kit.sources.feed_copies import LARGEST_IN_MEMORY, spooled
from kit.sources.feed_kinds import feed_kind, feed_members, given_kind, is_yaml
from kit.sources.sniff import HEAD_BYTES, container_of

Opener = Callable[[], IO[bytes]]
MAX_RECORD_BYTES = 32 * MIB
_LEAST_LINE = 64
"""A shorter line counts as this long against the limits, since an empty one costs as much time."""
_MEMBERS_LOOKED_AT = 32
_DEEPEST_ZIP = 2
"""The CVE Program publishes a zip in a zip."""
_MEMBER_NAME = re.compile(rf"\.(jsonl?|ndjson|csv|ya?ml|zip)({compress.SUFFIX_PATTERN})?$", re.IGNORECASE)
_LIST = re.compile(r'\s*(?:\[|\{(?:\s*"\w+"\s*:\s*(?:"[^"]*"|[\w.]+)\s*,)*\s*"(?:vulnerabilities|vulns)"\s*:\s*\[)')
_LINES = re.compile(r"\s*\{[^\n]*\}[ \t\r]*\n\s*\{")
_LINES_NAME = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$")
_YAML_LIST = re.compile(r"(?:\s|#[^\n]*\n|---)*+-\s")
_COUNT = re.compile(r'"count"\s*:\s*"?(\d{1,12})')
_SWALLOWED_ROW = re.compile(r"[\r\n]CVE-\d+-\d+[,;\t](?! )", re.IGNORECASE)
_GAP = re.compile(r"[\s,]*")
_SCORE_DATE = re.compile(r"score_date:([^,;\s\"]+)")


class RawRecord(NamedTuple):
    input: str
    data: bytes
    """JSON. A table's row becomes an object, named by its header in lower case."""
    fault: KitError | None = None
    """Why the data is missing, or only a part."""


class Content(NamedTuple):
    kind: FeedKind | None
    is_zip: bool


class Splitter:
    """For one file of `size` bytes."""

    def __init__(self, size: int, limits: Limits) -> None:
        self._size, self._limits, self._given = size, limits, 0
        self.stated_date = ""
        """From the comment above a table."""
        self._around = ""
        """What stands before and after the last list of records."""
        self._is_line_whole = True
        """Whether the line last read has its line break."""

    def content(self, name: str, stream: IO[bytes], depth: int = 0) -> Content:
        with _damage_named(name):
            head, _ = _opened(stream)
            if container_of(name, head) != "zip":
                return Content(given_kind(name, head), False)
            members = sorted(self._zipped(stream, depth), key=lambda each: is_yaml(each[0].path))
            kinds = (self._kind_of(*member, depth) for member in members[:_MEMBERS_LOOKED_AT])
            return Content(next(filter(None, kinds), None), True)

    def _kind_of(self, member: Member, opener: Opener, depth: int) -> FeedKind | None:
        try:
            with _damage_named(member.path):
                if not member.path.lower().endswith(".zip"):
                    return given_kind(member.path, compress.content_head(opener().read(MIB), HEAD_BYTES) or b"")
                with _seekable(member, opener) as inner:
                    return self.content(member.path, inner, depth + 1).kind
        except KitError as error:
            if error.code is not Code.SCHEMA_INVALID:
                raise
            return None

    def records(self, name: str, stream: IO[bytes], kind: FeedKind, depth: int = 0) -> Iterator[RawRecord]:
        """Raises if the file is damaged in a way that hides how many records are lost."""
        with _damage_named(name):
            head, content = _opened(stream)
            if container_of(name, head) == "zip":
                yield from self._members(name, stream, kind, depth)
                return
            lead = jsonio.lenient_text(head[:4096])
            is_table = kind in ("kev", "epss") and feed_kind(head) == kind and lead.lstrip()[0] not in "[{"
            if is_table or _LIST.match(lead) or _LINES.match(jsonio.lenient_text(head)) or _LINES_NAME.search(name):
                text = io.TextIOWrapper(content, json.detect_encoding(head), errors="replace")
                split = self._rows if is_table else self._items if _LIST.match(lead) else self._lines
                number, self._around = 0, ""
                try:
                    for number, data in enumerate(split(text), 1):
                        yield RawRecord(f"{name}#{number}", data)
                finally:
                    text.detach()
                if kind == "kev" and (stated := _COUNT.search(self._around)) and int(stated[1]) != number:
                    raise _miscounted(name, int(stated[1]), number)
            else:
                data = content.read(MAX_RECORD_BYTES + 1)
                self._count(len(data))
                if len(data) > MAX_RECORD_BYTES:
                    yield RawRecord(name, b"", _too_large())
                else:
                    yield from self._from_yaml(name, data) if is_yaml(name) else [RawRecord(name, data)]

    def _from_yaml(self, name: str, data: bytes) -> list[RawRecord]:
        from kit.parsing import yamlio

        try:
            value = yamlio.load(data, self._limits, as_text=True)
        except KitError as error:
            if error.code is Code.SCHEMA_INVALID and _YAML_LIST.match(jsonio.lenient_text(data[:HEAD_BYTES])):
                raise ValueError("A list of records is damaged.") from error
            return [RawRecord(name, b"", error)]
        if sign := _sign_of_a_cut(data, value):
            message, remedy = f"It seems cut short: {sign}.", "Download or copy it again. If it is whole, add that."
            cut = KitError(Code.SCHEMA_INVALID, message, remedy=remedy, file=name)
            if isinstance(value, list):
                raise cut
            return [RawRecord(name, jsonio.encode(value), cut)]
        listed = {f"{name}#{n}": one for n, one in enumerate(value, 1)} if isinstance(value, list) else {name: value}
        records = [RawRecord(own_name, jsonio.encode(one)) for own_name, one in listed.items()]
        self._count(max(0, sum(len(record.data) for record in records) - len(data)))  # Aliases are written out.
        return records

    def _members(self, name: str, stream: IO[bytes], kind: FeedKind, depth: int) -> Iterator[RawRecord]:
        for member, opener in self._zipped(stream, depth):
            if kind != "osv" and is_yaml(member.path):
                continue
            inner_name = f"{name}!/{member.path}"
            try:
                with _damage_named(inner_name), _seekable(member, opener) as inner:
                    yield from self.records(inner_name, inner, kind, depth + 1)
            except KitError as error:
                # A list of records, as NVD's files are, is far more than one record.
                is_one_record = kind in ("osv", "cve") and member.path.lower().endswith((".json", ".yaml", ".yml"))
                is_its_own = error.code is Code.SCHEMA_INVALID or error.details.get("limit") == "maxDepth"
                if not (is_its_own and is_one_record) or member.size >= MIB:
                    raise
                yield RawRecord(inner_name, b"", error)

    def _zipped(self, stream: IO[bytes], depth: int) -> list[tuple[Member, Opener]]:
        """The members that may be part of a feed, in the order of their names."""
        if depth >= _DEEPEST_ZIP:
            raise past_fixed_limit("The feed's zips are nested too deeply.", "Unpack it.", "feedDepth", _DEEPEST_ZIP)
        members = feed_members(stream, self._size, self._limits)
        self._check(sum(member.size for member in members))
        wanted = (each for each in members if _MEMBER_NAME.search(each.path))
        return [(each, each.open) for each in sorted(wanted, key=lambda each: each.path) if each.open]

    def _count(self, size: int) -> None:
        self._given += size
        self._check(self._given)

    def _check(self, size: int) -> None:
        self._limits.check("max_archive_bytes", size)
        self._limits.check_expansion(size, self._size)

    def _read(self, read: Callable[[int], str], size: int) -> str:
        text = read(size)
        self._count(len(text))
        return text

    def _text_lines(self, text: IO[str]) -> Iterator[str]:
        while line := self._read(text.readline, MAX_RECORD_BYTES + 1):
            if len(line) > MAX_RECORD_BYTES:
                raise _too_large()
            if len(line) < _LEAST_LINE:
                self._count(_LEAST_LINE - len(line))
            self._is_line_whole = line.endswith("\n")
            yield line

    def _lines(self, text: IO[str]) -> Iterator[bytes]:
        for line in filter(None, map(str.strip, self._text_lines(text))):
            if not self._is_line_whole:
                json.loads(line, strict=False)  # Raises if the file ends within a record.
            yield line.encode()

    def _rows(self, text: IO[str]) -> Iterator[bytes]:
        lines = self._text_lines(text)
        for header in lines:
            if stated := _SCORE_DATE.search(header):
                self.stated_date = stated[1]
            if header.strip() and not header.lstrip('"').startswith("#"):
                delimiter = max(",;\t", key=header.count)
                names = [name.strip().lower() for name in next(csv.reader([header], delimiter=delimiter))]
                # Unless strict, a stray quote would swallow the following rows in silence.
                rows = (row for row in csv.reader(lines, delimiter=delimiter, strict=True) if any(map(str.strip, row)))
                for row in rows:
                    if _SWALLOWED_ROW.search(delimiter.join(row)):
                        raise ValueError("Two stray quotes enclose rows.")
                    if len(row) < len(names) and not self._is_line_whole:
                        raise ValueError("The file ends within a row.")
                    # A short row was cut off, and its last value may be too.
                    yield jsonio.encode(dict(zip(names, row)) if len(row) >= len(names) else row)  # noqa: B905

    def _items(self, text: IO[str]) -> Iterator[bytes]:
        held = self._read(text.read, MIB)
        at, decode = _end(_LIST, held, 0), json.JSONDecoder(strict=False).raw_decode
        before = held[:at]
        while not held.startswith("]", at := _end(_GAP, held, at)):
            try:
                end = decode(held, at)[1]
            except RecursionError:
                raise self._limits.exceeded("max_depth", self._limits.max_depth) from None
            except ValueError:
                held, at = held[at:], 0
                if len(held) > MAX_RECORD_BYTES:
                    raise _too_large() from None
                if not (more := self._read(text.read, max(MIB, len(held)))):
                    raise
                held += more
            else:
                yield held[at:end].encode()
                at = end
        rest = held[at + 1 :] + self._read(text.read, MIB)  # To the end, where a compressed file has its checksum.
        if "[" in rest:
            raise ValueError("Another list follows.")
        self._around = before + rest


def _sign_of_a_cut(data: bytes, value: Any) -> str | None:
    """YAML has no closing bracket, so most of its beginnings are valid too."""
    text, last = jsonio.to_utf8(data), value[-1] if value and isinstance(value, list) else value
    if not (value and isinstance(value, list | dict)) or text.lstrip().startswith(b"{"):
        return None
    if not text.endswith((b"\n", b"\r")):
        return "it lacks a line break at its end"
    members = last if isinstance(last, dict) else {}
    if not members.get("modified"):
        return "it lacks `modified`"
    return None if members.get("affected") or members.get("withdrawn") else "it lacks `affected`"


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _opened(stream: IO[bytes]) -> tuple[bytes, Any]:
    """The start of the content, and a reader of all of it."""
    head = stream.read(HEAD_BYTES)
    stream.seek(0)
    if not compress.is_compressed(head):
        return head, stream
    content = compress.open_decompressed(stream, head)
    head = content.read(HEAD_BYTES)
    content.seek(0)
    return head, content


def _seekable(member: Member, opener: Opener) -> AbstractContextManager[IO[bytes]]:
    """Each step back in a zip's member would inflate it anew."""
    stream = opener()
    return io.BytesIO(stream.read(member.size + 1)) if member.size <= LARGEST_IN_MEMORY else spooled(stream)


def _miscounted(name: str, stated: int, found: int) -> KitError:
    message = "The catalogue's `count` is not the number of its entries: it was cut short or edited."
    remedy = "Download it again. If it was edited on purpose, correct `count`."
    return KitError(Code.SCHEMA_INVALID, message, remedy=remedy, file=name, count=stated, entries=found)


def _too_large() -> KitError:
    remedy = "Download the file again: it may be damaged."
    return past_fixed_limit("A record is larger than the limit.", remedy, "feedRecordBytes", MAX_RECORD_BYTES)


@contextmanager
def _damage_named(name: str) -> Iterator[None]:
    try:
        with damage_as_error():
            yield
    except (KitError, csv.Error, ValueError, RecursionError) as error:
        if isinstance(error, KitError) and (error.code is not Code.SCHEMA_INVALID or error.details):
            raise
        if isinstance(error, csv.Error):
            tables.raise_if_past_limit(error)
        message, remedy = "The feed's file is damaged or cut short.", "Download or copy it again."
        raise KitError(Code.SCHEMA_INVALID, message, remedy=remedy, file=name) from error
