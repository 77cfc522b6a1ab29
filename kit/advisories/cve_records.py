"""Reads one NVD 2.0 or CVE 5 record, for the products that it names by CPE. Each raises ValueError."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

from kit.advisories.exploitation import cve_id
from kit.advisories.firmware import ORDER, CpeEntry, StoredDoubt, parse_cpe
from kit.advisories.spans import is_ordered
from kit.advisories.values import Advisory, Key, Span
from kit.formats.findings import SEVERITIES, newest_highest, rated
from kit.model.versions import sort_key
from kit.parsing import jsonio
from kit.parsing.dates import parse_instant, rfc3339
from kit.parsing.limits import past_fixed_limit

_LONGEST_SUMMARY = 160
_MOST_ENTRIES = 200_000
_OPEN_ENDS = (None, "", "0", "*", "-", "n/a", "unspecified", "all")
_SERIES = re.compile(r"(.*?)([0-9]{1,18})\.?\*")


class _Wire(Struct, rename="camel", gc=False):
    pass


class _CpeMatch(_Wire):
    criteria: str
    vulnerable: bool = True
    version_start_including: str | None = None
    version_start_excluding: str | None = None
    version_end_including: str | None = None
    version_end_excluding: str | None = None


class _Node(_Wire):
    """A configuration too."""

    operator: str | None = None
    negate: bool = False
    nodes: list["_Node"] = field(default_factory=list)
    cpe_match: list[_CpeMatch] = field(default_factory=list)


class _Change(_Wire):
    at: str
    status: str


class _Version(_Wire):
    version: str = ""
    status: str = "unknown"
    version_type: str = ""
    less_than: str | None = None
    less_than_or_equal: str | None = None
    changes: list[_Change] = field(default_factory=list)


class _Affected(_Wire):
    cpes: list[str] = field(default_factory=list)
    versions: list[_Version] = field(default_factory=list)
    default_status: str = "unknown"
    package_name: str | None = None
    platforms: list[str] = field(default_factory=list)


class _Text(_Wire):
    lang: str = "en"
    value: str = ""


class _Stated(_Wire):
    affected_data: list[_Affected] = field(default_factory=list)


class _Nvd(_Wire):
    id: str | None = None
    cve: "_Nvd | None" = None
    last_modified: str = ""
    vuln_status: str = ""
    descriptions: list[_Text] = field(default_factory=list)
    metrics: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    configurations: list[_Node] = field(default_factory=list)
    affected: list[_Stated] = field(default_factory=list)


class _Container(_Wire):
    title: str = ""
    descriptions: list[_Text] = field(default_factory=list)
    metrics: list[dict[str, Any]] = field(default_factory=list)
    affected: list[_Affected] = field(default_factory=list)
    cpe_applicability: list[_Node] = field(default_factory=list)


class _Containers(_Wire):
    cna: _Container = field(default_factory=_Container)
    adp: list[_Container] = field(default_factory=list)


class _Metadata(_Wire):
    cve_id: str
    state: str = ""
    date_updated: str = ""
    date_published: str = ""


class _Cve5(_Wire):
    cve_metadata: _Metadata
    containers: _Containers = field(default_factory=_Containers)


class Read(NamedTuple):
    advisory: Advisory
    entries: list[tuple[Key, CpeEntry]]


def read_nvd(data: bytes) -> Read:
    outer = msgspec.json.decode(data, type=_Nvd)
    record = outer.cve or outer
    title, id_ = _english(record.descriptions), cve_id(record.id)
    is_rejected = record.vuln_status.lower() == "rejected" or title.startswith(("** REJECT **", "Rejected reason:"))
    ratings = [(kind, each.get("cvssData")) for kind, listed in record.metrics.items() for each in listed]
    # What the CVE's own authority stated counts until NVD has analysed it.
    affected = [] if record.configurations else [each for one in record.affected for each in one.affected_data]
    return _read(_advisory(id_, record.last_modified, is_rejected, title, ratings), record.configurations, affected)


def read_cve5(data: bytes) -> Read:
    record = msgspec.json.decode(data, type=_Cve5)
    about, cna = record.cve_metadata, record.containers.cna
    containers = cna, *record.containers.adp
    advisory = _advisory(
        cve_id(about.cve_id),
        about.date_updated or about.date_published,
        about.state.upper() == "REJECTED",
        cna.title or _english(cna.descriptions),
        [rating for each in containers for metric in each.metrics for rating in metric.items()],
    )
    configurations = [node for each in containers for node in each.cpe_applicability]
    return _read(advisory, configurations, [one for each in containers for one in each.affected])


def _english(texts: list[_Text]) -> str:
    return next((text.value for text in texts if text.lang.lower().startswith("en")), "")


def _advisory(id_: str, modified: str, is_rejected: bool, title: str, ratings: list[tuple[str, Any]]) -> Advisory:
    cvss = [("V2" in kind, each) for kind, each in ratings if kind.startswith("cvss") and isinstance(each, dict)]
    scores = ((is_v2, each.get("baseScore")) for is_v2, each in cvss)
    score = newest_highest((is_v2, number) for is_v2, number in scores if isinstance(number, int | float))
    words = (SEVERITIES.get(str(each.get("baseSeverity", "")).lower(), "unknown") for is_v2, each in cvss if not is_v2)
    rating, date = rated([id_], words, score), parse_instant(modified)
    summary = jsonio.clipped(title.strip().partition("\n")[0], _LONGEST_SUMMARY)
    return Advisory(
        id_, (), (id_,), rfc3339(date) if date else None, is_rejected, rating.severity, rating.score, summary
    )


def _read(advisory: Advisory, configurations: list[_Node], affected: list[_Affected]) -> Read:
    if advisory.withdrawn:
        return Read(advisory, [])
    if sum(len(each.cpes) * sum(1 + len(one.changes) for one in each.versions) for each in affected) > _MOST_ENTRIES:
        message = "A record's CPEs and versions multiply into more than 200,000 pairs."
        raise past_fixed_limit(message, "Download the file again: it may be damaged.", "feedRecordPairs", _MOST_ENTRIES)
    entries = [entry for node in configurations for entry in _of_node(advisory.id, node, False)]
    entries += [entry for each in affected for entry in _of_affected(advisory.id, each)]
    # Linux states each flaw twice: by commits, and by releases.
    ranged = {key for key, entry in entries if entry.doubt != "RANGE" and any(map(_is_bounded, entry.spans))}
    kept = ((key, entry) for key, entry in entries if not (entry.by_commit and key in ranged))
    return Read(advisory, list(dict.fromkeys(kept)))


def _is_bounded(span: Span) -> bool:
    return bool(span.start or span.end)


def _of_node(id_: str, node: _Node, is_conditional: bool) -> Iterator[tuple[Key, CpeEntry]]:
    joins = (node.operator or "").upper() == "AND" and len(node.nodes) + len(node.cpe_match) > 1
    is_conditional = is_conditional or joins or node.negate
    for inner in node.nodes:
        yield from _of_node(id_, inner, is_conditional)
    for stated in node.cpe_match:
        if not (stated.vulnerable and (cpe := parse_cpe(stated.criteria))):
            continue
        after, last = stated.version_start_excluding, stated.version_end_including
        start, end = stated.version_start_including or after, stated.version_end_excluding or last
        span = Span(None if start in _OPEN_ENDS else start, end, "last_affected" if last and end == last else "fixed")
        spans, versions = ((), (cpe.version,)) if cpe.version and not (start or end) else ((span,), ())
        doubt: StoredDoubt = "PLATFORM" if is_conditional else "UNBOUNDED" if spans and not end else None
        if node.negate:
            spans, versions = (Span(),), ()
        yield cpe.key, CpeEntry(id_, spans, versions, (after,) if after else (), cpe.traits, doubt)


def _of_affected(id_: str, affected: _Affected) -> Iterator[tuple[Key, CpeEntry]]:
    for cpe in filter(None, map(parse_cpe, affected.cpes)):
        entries = list(_of_versions(id_, affected))
        if affected.package_name and cpe.version and cpe.is_system:  # The CPE names a distribution with the package.
            is_affected = entries or (not affected.versions and affected.default_status != "unaffected")
            entries = [CpeEntry(id_, versions=(cpe.version,), doubt="PLATFORM")] if is_affected else []
        elif not affected.versions and affected.default_status != "unaffected":
            stated = CpeEntry(id_, versions=(cpe.version,))
            entries = [stated if cpe.version else CpeEntry(id_, (Span(),), doubt="UNBOUNDED")]
        platform: StoredDoubt = (
            "PLATFORM" if any(name.lower() not in _OPEN_ENDS for name in affected.platforms) else None
        )
        for entry in entries:
            yield cpe.key, msgspec.structs.replace(entry, traits=cpe.traits, doubt=entry.doubt or platform)


def _of_versions(id_: str, affected: _Affected) -> Iterator[CpeEntry]:
    cleared: list[Span] = []
    unread = False
    for stated in affected.versions:
        parts = list(_parts(stated))
        if stated.version_type == "git" or not all(is_ordered(ORDER, span) for span, _ in parts):
            unread |= stated.version_type != "git"
            if any(status != "unaffected" for _, status in parts):
                yield CpeEntry(id_, (Span(),), doubt="RANGE", by_commit=_is_commit(stated))
            continue
        for span, status in parts:
            doubt: StoredDoubt = "UNBOUNDED" if status != "affected" or not span.end else None
            if status == "unaffected":
                cleared.append(span)
            elif span.start and span.start == span.end:
                yield CpeEntry(id_, versions=(span.start,), doubt=doubt)
            else:
                yield CpeEntry(id_, (span,), doubt=doubt)
    if affected.default_status == "affected" and affected.versions:
        spared = {span.end for span in cleared if span.ending == "last_affected"}
        for gap in _gaps(cleared):
            doubt = "RANGE" if unread else None if gap.end else "UNBOUNDED"
            yield CpeEntry(id_, (gap,), spared=(gap.start,) if gap.start and gap.start in spared else (), doubt=doubt)


def _is_commit(stated: _Version) -> bool:
    return stated.version_type == "git" or bool(re.fullmatch("[0-9a-f]{12,40}", stated.version))


def _parts(stated: _Version) -> Iterator[tuple[Span, str]]:
    """Each stretch of one status. A single version is a span from itself to itself."""
    start = None if stated.version.strip().lower() in _OPEN_ENDS else stated.version
    bound = stated.less_than or stated.less_than_or_equal
    if not bound:
        yield Span(start, start, "last_affected"), stated.status
        return
    if start == bound:  # As many authorities write "all before this".
        start = None
    last = Span(None, None if bound.lower() in _OPEN_ENDS else bound, "fixed" if stated.less_than else "last_affected")
    if series := _SERIES.fullmatch(bound):  # 5.10.* ends where 5.11 begins.
        last = Span(None, f"{series[1]}{int(series[2]) + 1}", "limit")
    changes = sorted(stated.changes, key=lambda change: sort_key(ORDER, change.at) or ())
    steps = [(start, stated.status), *((change.at, change.status) for change in changes)]
    yield from ((Span(begin, end), status) for (begin, status), (end, _) in pairwise(steps))
    yield Span(steps[-1][0], last.end, last.ending), steps[-1][1]


def _gaps(cleared: Iterable[Span]) -> Iterator[Span]:
    def position(version: str | None) -> tuple[Any, ...]:
        return sort_key(ORDER, version) or () if version else ()

    reached: str | None = None
    for span in sorted(cleared, key=lambda span: position(span.start)):
        if position(span.start) > position(reached):
            yield Span(reached, span.start)
        if not span.end:
            return
        reached = max(reached, span.end, key=position)
    yield Span(reached)
