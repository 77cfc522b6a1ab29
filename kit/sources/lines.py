"""Splits a file of several JSON documents: JSON Lines, one after another, or buildx's for several platforms."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec
from msgspec.structs import replace

from kit.errors.exception import KitError, Stage, during
from kit.model.arrival import Arrival
from kit.parsing import compress, jsonio
from kit.parsing.limits import Limits
from kit.parsing.replacement import replaced
from kit.sources import sniff
from kit.sources.source import Found, KnownOutcome, SkippedFile, Unread
from kit.sources.statements import is_provenance, statements_in

_NAME = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)
_SPREAD_OVER_LINES = re.compile(rb"\s*[{\[]\s*?\n").match
_LINE_THEN_OBJECT = re.compile(rb"\n[ \t]*\{").search
_FIRST_MEMBER = re.compile(rb'\s*\{\s*"([\w/.+()]{1,80})"').match
_OF_BUILDX = b"SPDX", b"AdditionalSPDXs"
_MEMBER_BYTES = 256
"""The memory that it takes to keep one member of an object."""
_PROVENANCE = "An attestation of provenance, which holds no SBOM."


def split(whole: Arrival, limits: Limits) -> list[Arrival | KnownOutcome]:
    """One arrival for each document, or `whole` alone unless it holds several. Provenance is passed over."""
    members = jsonio.lone_object(whole.data, limits)
    lines = _documents(whole, limits, is_lone=bool(members))
    if len(lines) < 2:
        is_light = members and len(members) * _MEMBER_BYTES < len(whole.data)  # An archive's arrivals may all be held.
        return [replace(whole, members=members) if is_light else whole]
    carrier = whole if whole.side_files else whole.carrier
    names = [whole.input, *(f"{whole.input}#{number}" for number in range(2, len(lines) + 1))]
    vouching = [_only_vouches(line, limits) for line in lines]
    has_document = not all(vouching)
    return [
        KnownOutcome(SkippedFile(name, _PROVENANCE))
        if vouches and has_document
        else Arrival(name, line, carrier=carrier)
        for name, line, vouches in zip(names, lines, vouching, strict=True)
    ]


def is_likely_one(whole: Arrival) -> bool:
    """Whether to judge it before looking for further documents, so that bytes which the store knows are not parsed."""
    first = _FIRST_MEMBER(whole.data) if whole.input.endswith(".json") else None
    return first is not None and first[1] not in _OF_BUILDX and not sniff.is_platform(first[1].decode())


def split_late(rejected: Found, limits: Limits) -> list[Found]:
    """The documents of a file that was taken for one. Nothing if it is one."""
    if not (isinstance(rejected, Arrival) and is_likely_one(rejected)):
        return []
    try:
        with during(Stage.READ):
            parts = split(rejected, limits)
    except KitError as error:
        return [Unread(rejected.input, error)]
    return [part if isinstance(part, Arrival) else part.found for part in parts] if parts[1:] else []


def _only_vouches(line: bytes, limits: Limits) -> bool:
    found = statements_in(line, limits) if b'"payloadType"' in line else None
    return bool(found and found[0] and is_provenance(found[0]))


def _documents(whole: Arrival, limits: Limits, *, is_lone: bool) -> list[bytes]:
    try:
        text = jsonio.to_utf8(compress.decompress(whole.data, limits))
    except KitError as error:
        if "limit" in error.details:
            raise
        return []  # The pipeline will say what is wrong with it.
    found = [text] if is_lone else _limited(jsonio.one_after_another(text), limits)
    if len(found) == 1 and (built := _limited(_of_buildx(text), limits)):
        return built
    # A broken line costs only itself, under a JSON Lines name even the first.
    if found and not is_lone and not _SPREAD_OVER_LINES(found[-1]) and _is_broken_lines(found[-1]):
        lines = _limited(filter(None, map(bytes.strip, io.BytesIO(found[-1]))), limits)
        if _named(whole) or all(line.startswith(b"{") for line in lines):
            found = _limited([*found[:-1], *lines], limits)
    if len(found) < 2 or not (_named(whole) or found[1].startswith(b"{")):
        return []
    # A log in JSON is one file, not thousands.
    return found if any(map(_is_document, found if _named(whole) else found[:1])) else []


def _is_broken_lines(rest: bytes) -> bool:
    return bool(_LINE_THEN_OBJECT(rest)) and not jsonio.pairs(rest)


def _named(whole: Arrival) -> bool:
    return bool(_NAME.search(whole.input))


def _limited(documents: Iterable[bytes], limits: Limits) -> list[bytes]:
    taken = list(islice(documents, limits.max_archive_members + 1))
    limits.check("max_archive_members", len(taken))
    return taken


def _of_buildx(text: bytes) -> Iterator[bytes]:
    """Each platform's SBOM, and those of further build stages, in the form that buildx gives to a single one."""
    first = _FIRST_MEMBER(text)
    if first and sniff.is_platform(first[1].decode()):
        platforms = jsonio.pairs(text)
        for name, value in platforms if all(sniff.is_platform(name) for name, _ in platforms) else ():
            yield from (b'{"%b": %b}' % (name.encode(), stage) for stage in _stages(bytes(value)))
    elif first and first[1] in _OF_BUILDX:
        yield from _stages(text)


def _stages(text: bytes) -> Iterator[bytes]:
    members = jsonio.pairs(text) if b'"AdditionalSPDXs"' in text else []
    further = jsonio.peek(dict(members).get("AdditionalSPDXs"), list[msgspec.Raw])
    if further and sorted(name for name, _ in members) == ["AdditionalSPDXs", "SPDX"]:
        yield from (b'{"SPDX": %b}' % bytes(one) for one in (dict(members)["SPDX"], *further))
    else:
        yield text


def _is_document(text: bytes) -> bool:
    try:
        msgspec.json.decode(replaced(text, "json")[0], type=jsonio.Members)
    except (ValueError, RecursionError):
        return False
    return sniff.bears_signs(text)
