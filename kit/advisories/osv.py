"""Reads one OSV record. It need not fit the whole schema: only what matching uses is looked at."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from kit.advisories import ecosystems
from kit.advisories.channels import in_stream, is_modular
from kit.advisories.spans import Event, Ladder, holds, is_ordered, spans_of
from kit.advisories.values import Advisory, Entry, Key, Span, is_malicious
from kit.caching import text_cache
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.formats.findings import SEVERITIES, newest_highest, rated
from kit.model.record import Severity
from kit.model.versions import sort_key
from kit.parsing import jsonio
from kit.parsing.dates import parse_instant, rfc3339

_LONGEST_SUMMARY = 160
_FEW_SPANS = 8
"""Up to this many, trying each is quicker than sorting the versions."""
_CVE = re.compile(r"(?:[A-Z]+-)?(CVE-[0-9]{4}-[0-9]+)")
"""Also as a distribution calls its record of one, such as ALPINE-CVE-2031-1."""
_STREAM = re.compile(r"(?<![\w.+-])[A-Za-z0-9][\w.+-]{0,60}:\w(?:[\w.-]{0,30}\w)?")
_LAST_KNOWN = re.compile(r"<(=?) *(\S+)")


class _Wire(Struct, gc=False):
    pass


class _Rating(_Wire):
    type: str | None = None
    score: Any = None


class _Event(_Wire):
    introduced: str | None = None
    fixed: str | None = None
    last_affected: str | None = None
    limit: str | None = None


class _Range(_Wire):
    type: str | None = None
    events: list[_Event] | None = None


class _Specific(_Wire):
    """Each publisher has its own members here, of any type."""

    severity: Any = None
    urgency: Any = None
    ubuntu_priority: Any = None
    informational: Any = None
    last_known_affected_version_range: Any = None
    custom_ranges: Raw = Raw(b"null")


class _Package(_Wire):
    ecosystem: str | None = None
    name: str | None = None


class _Affected(_Wire):
    package: _Package | None = None
    ranges: list[_Range] | None = None
    versions: Raw = Raw(b"null")
    severity: list[_Rating] | None = None
    ecosystem_specific: _Specific | None = None
    database_specific: _Specific | None = None


class _Record(_Wire):
    id: str
    modified: str | None = None
    withdrawn: str | None = None
    aliases: list[str] | None = None
    upstream: list[str] | None = None
    related: list[str] | None = None
    summary: str | None = None
    details: str | None = None
    severity: list[_Rating] | None = None
    affected: list[_Affected] | None = None
    database_specific: _Specific | None = None


_NOTHING = _Specific()
_decode_record = msgspec.json.Decoder(_Record).decode
_decode_versions = msgspec.json.Decoder(list[str] | None).decode


class Read(NamedTuple):
    advisory: Advisory
    entries: list[tuple[Key, Entry]]
    """None of a withdrawn record, and none for ecosystems that we do not match."""


def read(data: bytes) -> Read:
    """Raises a KitError for what is no OSV record."""
    try:
        record = _decode_record(jsonio.to_utf8(data))
        if not record.id.strip() or not (record.modified or record.affected):
            raise ValueError("It needs an `id`, and `modified` or `affected`.")
        entries = [] if _is_withdrawn(record) else list(dict.fromkeys(_entries(record)))
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        remedy = "Download the feed again, or ask its publisher to mend the record."
        cause = jsonio.clipped(str(error), 200)
        raise KitError(Code.SCHEMA_INVALID, "This is no OSV record.", remedy=remedy, reason=cause) from error
    return Read(_advisory(record, entries), entries)


def _advisory(record: _Record, entries: list[tuple[Key, Entry]]) -> Advisory:
    aliases = {*(record.aliases or ()), *_cves([record.id])} - {record.id, ""}
    cves = _cves([record.id, *aliases, *(record.upstream or ())])
    if not cves and any(key.ecosystem not in ecosystems.LANGUAGES.values() for key, _ in entries):
        cves = _cves(record.related or ())  # Where distributions' notices had them before there was `upstream`.
    title = (record.summary or record.details or "").strip()[: 2 * _LONGEST_SUMMARY].partition("\n")[0]
    ratings = record.severity or [rating for each in record.affected or () for rating in each.severity or ()]
    words = [(record.database_specific or _NOTHING).severity, *(rating.score for rating in ratings)]
    if record.id.startswith(("AL", "RL", "RX")):  # AlmaLinux and Rocky begin the title with their rating.
        words.append(title.partition(":")[0])
    vectors = [rating for rating in ratings if isinstance(rating.score, str) and "/" in rating.score]
    score = newest_highest((not each.score.startswith("CVSS:"), _score(each.score)) for each in vectors)
    rating = rated([record.id], ["critical" if is_malicious(record.id) else _rating(words) or "unknown"], score)
    modified = parse_instant(record.modified or "")
    return Advisory(
        record.id,
        tuple(sorted(aliases)),
        cves,
        rfc3339(modified) if modified else None,
        _is_withdrawn(record),
        rating.severity,
        rating.score,
        jsonio.clipped(title, _LONGEST_SUMMARY),
    )


def _cves(ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({found[1] for found in map(_CVE.fullmatch, ids) if found}))


def _rating(words: Iterable[Any]) -> Severity | None:
    known = (SEVERITIES.get(word.lower().rstrip("*")) for word in words if isinstance(word, str))
    return next((severity for severity in known if severity and severity != "unknown"), None)


def _is_withdrawn(record: _Record) -> bool:
    """By a date, and not by YAML's `false`."""
    return (record.withdrawn or "").strip()[:1].isdigit()


@text_cache(8192)
def _score(vector: str) -> float | None:
    from cvss import CVSS2, CVSS3, CVSS4, CVSSError

    kind = CVSS4 if vector.startswith("CVSS:4") else CVSS3 if vector.startswith("CVSS:3") else CVSS2
    try:
        return float(kind(vector.strip().rstrip("/")).base_score)
    except CVSSError:
        return None


def _entries(record: _Record) -> Iterator[tuple[Key, Entry]]:
    beyond_spans: dict[tuple[str, bytes, tuple[Span, ...]], tuple[str, ...]] = {}
    """A record repeats one long list of versions for each release."""
    for affected in record.affected or ():
        package = affected.package or _Package()
        ecosystem, release, channel = ecosystems.place(package.ecosystem or "")
        if not (package.name and (order := ecosystems.ORDERS.get(ecosystem))):
            continue
        ranges = [each for each in affected.ranges or () if each.type != "GIT" and each.events]
        spans = _spans(order, ranges)
        listed = order, bytes(affected.versions), spans
        if listed not in beyond_spans:
            beyond_spans[listed] = _beyond_spans(*listed)
        if ranges and not (spans or beyond_spans[listed]):  # Such as Alpine's "fixed in 0".
            continue
        fix = next((span.end for span in spans if span.end), "")
        if channel == "product":
            release = release or ecosystems.rhel_release(fix)
        entry = Entry(
            record.id,
            spans,
            beyond_spans[listed],
            _own_rating(affected),
            channel,
            _streams(record.summary or "", fix) if order == "rpm" and is_modular(fix) else (),
            _last_known(order, affected) if any(span.end is None for span in spans) else None,
        )
        yield ecosystems.key(ecosystem, package.name, release), entry


def _spans(order: str, ranges: Iterable[_Range]) -> tuple[Span, ...]:
    return tuple(span for each in ranges for span in spans_of(order, list(_events(each))))


def _events(stated: _Range) -> Iterator[Event]:
    for event in stated.events or ():
        if event.introduced:
            yield "introduced", event.introduced
        if event.fixed:
            yield "fixed", event.fixed
        if event.last_affected:
            yield "last_affected", event.last_affected
        if event.limit:
            yield "limit", event.limit


def _beyond_spans(order: str, listed: bytes, spans: tuple[Span, ...]) -> tuple[str, ...]:
    """Most lists only spell out the spans, and would be nine tenths of what is stored."""
    if Span() in spans:
        return ()
    versions = _decode_versions(listed) or []
    if len(spans) <= _FEW_SPANS:
        keys = ((version, sort_key(order, version)) for version in versions)
        return tuple(version for version, key in keys if key is None or not holds(order, spans, key))
    ladder = Ladder(order, versions)
    outside = {ladder.versions[at] for run in ladder.outside(filter(partial(is_ordered, order), spans)) for at in run}
    return tuple(version for version in versions if version in outside or not sort_key(order, version))


def _own_rating(affected: _Affected) -> Severity | None:
    specific, database = affected.ecosystem_specific or _NOTHING, affected.database_specific or _NOTHING
    if database.informational in ("unmaintained", "notice"):
        return "negligible"
    return _rating([specific.urgency, specific.ubuntu_priority, specific.severity])


def _last_known(order: str, affected: _Affected) -> Span | None:
    """GitHub says so where no fix is published, and Go where the project's versions are not the module's."""
    stated = (affected.database_specific or _NOTHING).last_known_affected_version_range
    if isinstance(stated, str) and (bound := _LAST_KNOWN.search(stated)):
        return Span(None, bound[2], "last_affected" if bound[1] else "limit")
    custom = (affected.ecosystem_specific or _NOTHING).custom_ranges
    spans = _spans(order, jsonio.peek(custom, list[_Range]) or ()) if custom is not _NOTHING.custom_ranges else ()
    return Span(None, spans[-1].end, spans[-1].ending) if spans and spans[-1].end else None


def _streams(title: str, fix: str) -> tuple[str, ...]:
    """Only the title names them: "nodejs:18 security update"."""
    streams = _STREAM.findall(title[:1000])
    return tuple([stream for stream in streams if in_stream(fix, stream)] or streams)
