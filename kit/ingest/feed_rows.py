"""Turns a batch of a feed's records into the store's rows. Pure: workers do it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from zlib import crc32

import msgspec
from msgspec.structs import replace

from kit.advisories import cve_records, exploitation, osv, remains
from kit.advisories.values import Advisory, Key, Scope
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, classify
from kit.model.feeds import BadRecord, FeedKind
from kit.parsing import compress, jsonio
from kit.parsing.limits import Limits
from kit.sources.feed_records import RawRecord
from kit.store.feed_staging import EntryRow, RecordRow

READER_VERSION = 3
"""Raise it when a record gives other rows, so that adding the same snapshot reads it anew."""
_ECOSYSTEM = re.compile(rb'"ecosystem"\s*:\s*"([\w .-]{1,40})[":]')


class Batch(NamedTuple):
    kind: FeedKind
    latest_date: str
    """What is later lies in the future."""
    records: list[RawRecord]
    limits: Limits


class Rows(NamedTuple):
    packed_originals: bytes
    """Each record as it came, after a line with its length."""
    records: list[RecordRow]
    bad: list[BadRecord]
    remains: list[RecordRow]
    """What the bad ones still name."""
    past_limit: KitError | None
    """Of the first of those that is left out for a limit."""
    date: str
    scopes: Counter[Scope]
    """How many entries each has."""
    ecosystems: Counter[frozenset[str]]
    """How many records name just these, whether or not we match them."""


def rows_of(batch: Batch) -> Rows | KitError:
    try:
        return _rows_of(batch)
    except Exception as error:
        return classify(error)


def _rows_of(batch: Batch) -> Rows:
    read, records, bad, partly_read = _READERS[batch.kind], [], [], []
    ecosystems: Counter[frozenset[str]] = Counter()
    past_limit = None
    for name, data, stated_fault in batch.records:
        fault: Exception | None = stated_fault
        if not fault:
            try:
                jsonio.check_depth(text := jsonio.to_utf8(data), batch.limits)
                records.append(read(text))
            except RecursionError:
                fault = batch.limits.exceeded("max_depth", batch.limits.max_depth)
            except (KitError, ValueError, msgspec.MsgspecError) as error:
                fault = error
        if fault:
            bad.append(BadRecord(name, _reason(fault)))
            if batch.kind in _REMAINS and (named := _REMAINS[batch.kind](name, data)):
                partly_read.append(_advisory_row(replace(named.advisory, unreadable=True), named.entries))
            if not past_limit and isinstance(fault, KitError) and fault.code is Code.LIMIT_EXCEEDED:
                past_limit = fault
                past_limit.details["file"] = name
        elif batch.kind == "osv":
            ecosystems[frozenset(map(bytes.decode, set(_ECOSYSTEM.findall(text))))] += 1
    originals = (b"" if fault else data for _, data, fault in batch.records)  # A part would pass for the whole.
    packed = compress.pack(b"".join(b"%d\n%b" % (len(data), data) for data in originals))
    date = max((row.modified for row in records if row.modified <= batch.latest_date), default="")
    scopes = Counter((entry.ecosystem, entry.release) for row in records for entry in row.entries if entry.body)
    by_scope = Counter({Scope(*each): n for each, n in scopes.items()})
    return Rows(packed, records, bad, partly_read, past_limit, date, by_scope, ecosystems)


def _reason(error: Exception) -> str:
    text = error.details.get("reason", error.message) if isinstance(error, KitError) else str(error)
    return jsonio.clipped(text, 200)


def _advisory_row(advisory: Advisory, entries: Iterable[tuple[Key, Any]]) -> RecordRow:
    by_key: dict[Key, list[Any]] = {}
    for key, entry in entries:
        by_key.setdefault(key, []).append(entry)
    rows = tuple(
        EntryRow(key.ecosystem, key.name, key.release or "", _ranges(advisory, own), jsonio.encode(own))
        for key, own in by_key.items()
    )
    names = tuple(sorted({name.upper() for name in (advisory.id, *advisory.aliases, *advisory.cves)}))
    return RecordRow(advisory.id, advisory.modified or "", advisory.withdrawn, jsonio.encode(advisory), names, rows)


def _ranges(advisory: Advisory, entries: list[Any]) -> int:
    """What makes a finding news: its versions and their conditions, severity and CVEs. Words and order do not."""
    parts: set[bytes] = set()
    for entry in entries:
        conditions = b"%d" % crc32(jsonio.encode(replace(entry, spans=(), versions=())))
        parts.update(conditions + jsonio.encode(part) for part in (*entry.spans, *entry.versions) or [None])
    severities = sorted({getattr(entry, "severity", None) or advisory.severity for entry in entries})
    return crc32(b"".join(sorted(parts)) + jsonio.encode([severities, advisory.cves, advisory.withdrawn]))


def _kev(data: bytes) -> RecordRow:
    cve, exploited = exploitation.read_kev(data)
    listed = EntryRow(exploitation.KEV, cve, "", 0, b"")
    return RecordRow(cve, exploited.added or "", False, jsonio.encode(exploited), (), (listed,))


def _epss(data: bytes) -> RecordRow:
    cve, score = exploitation.read_epss(data)
    return RecordRow(cve, "", False, jsonio.encode(score))


_READERS: dict[FeedKind, Callable[[bytes], RecordRow]] = {
    "osv": lambda data: _advisory_row(*osv.read(data)),
    "nvd": lambda data: _advisory_row(*cve_records.read_nvd(data)),
    "cve": lambda data: _advisory_row(*cve_records.read_cve5(data)),
    "kev": _kev,
    "epss": _epss,
}
_REMAINS: dict[FeedKind, Callable[[str, bytes], osv.Read | cve_records.Read | None]]
_REMAINS = {"osv": remains.of_osv, "nvd": remains.of_cve, "cve": remains.of_cve}
