"""Splits a JSON Lines file into its documents."""

import io
import re

import msgspec

from kit.errors.exception import KitError
from kit.model.arrival import Arrival
from kit.parsing import compress, jsonio
from kit.parsing.limits import Limits
from kit.sources import sniff
from kit.sources.source import KnownOutcome, SkippedFile
from kit.sources.statements import is_provenance, statements_in

_NAME = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)
_SPREAD_OVER_LINES = re.compile(rb"\s*[{\[]\s*?\n").match
_NEXT_OBJECT = re.compile(rb"\n[ \t]*\{").search
_PROVENANCE = "An attestation of provenance, which holds no SBOM."


def split(whole: Arrival, limits: Limits) -> list[Arrival | KnownOutcome]:
    """One arrival for each line, or `whole` alone unless it is several lines of JSON. Provenance is passed over."""
    lines = _lines(whole, limits)
    if len(lines) < 2:
        return [whole]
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


def _only_vouches(line: bytes, limits: Limits) -> bool:
    found = statements_in(line, limits) if b'"payloadType"' in line else None
    return bool(found and found[0] and is_provenance(found[0]))


def _lines(whole: Arrival, limits: Limits) -> list[bytes]:
    if _SPREAD_OVER_LINES(compress.content_head(whole.data, 64) or b""):
        return []
    try:
        text = jsonio.to_utf8(compress.decompress(whole.data, limits))
    except KitError as error:
        if "limit" in error.details:
            raise
        return []  # The pipeline will say what is wrong with it.
    if not _NEXT_OBJECT(text):
        return []
    by_name = bool(_NAME.search(whole.input))
    lines = []
    for line in io.BytesIO(text):
        if line := line.strip():
            if not (by_name or line.startswith(b"{")):
                return []
            lines.append(line)
            limits.check("max_archive_members", len(lines))
    # Under a JSON Lines name a broken first line costs only itself. A log in JSON is one file, not thousands.
    return lines if any(map(_is_document, lines if by_name else lines[:1])) else []


def _is_document(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=jsonio.Members)
    except (ValueError, RecursionError):
        return False
    return sniff.bears_signs(line)
