"""Matches a component that no purl covers by the CPEs that it states. No CPE is guessed."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from kit.advisories.spans import first_fix, overlaps, points
from kit.advisories.values import Advisory, Doubt, Key, Match, Outcome, Scope, Span, Unchecked
from kit.model.cpe import cpe_fields
from kit.model.record import Component
from kit.model.versions import as_precise_as, plain, sort_key, without_epoch

ECOSYSTEM = "CPE"
ORDER = "generic"
StoredDoubt = Literal["PLATFORM", "RANGE", "UNBOUNDED"] | None
"""The name of a `Doubt`, whose wording may change while this is stored."""
_DOUBTS = [None, *reversed(Doubt)]
_WITH_UPDATE = re.compile(r"(.*[0-9])[-_.]?((?:p|patch|rc|beta|alpha|pre)[0-9]+)")
"""CPEs write OpenSSH's 7.4p1 as version 7.4 with update p1."""
_BUILD = re.compile(r"[-+~_].*")
_PATCH = re.compile(r"\Apatch_?(?=[0-9])")
_NO_VERSION = "0.0.0"


class CpeEntry(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """What one CVE says about one product."""

    advisory: str
    spans: tuple[Span, ...] = ()
    versions: tuple[str, ...] = ()
    spared: tuple[str, ...] = ()
    """The starts of spans that are not themselves affected."""
    traits: tuple[str, ...] = ()
    doubt: StoredDoubt = None
    by_commit: bool = False


class CpeProvider(Protocol):
    def entries(self, key: Key) -> Iterable[CpeEntry]: ...

    def advisories(self, ids: Collection[str]) -> Mapping[str, Advisory]: ...


class Cpe(NamedTuple):
    key: Key
    """Without the part, since tools disagree on whether a kernel or a firmware is an application."""
    is_system: bool
    version: str
    """Empty if it names none."""
    traits: tuple[str, ...]
    """Update, edition, language, target and so on. `*` is any, and `-` none."""
    doubt: Doubt | None = None
    """Of a component's having this version."""


class _Hit(NamedTuple):
    doubt: Doubt | None
    evidence: str
    fixed: str | None


def parse_cpe(text: str) -> Cpe | None:
    """None unless it names a vendor and a product."""
    text = text.strip().lower()
    part, vendor, product, version, *traits = *cpe_fields(text), *"****"
    if not text.startswith(("cpe:2.3:", "cpe:/")) or not {vendor, product}.isdisjoint("*-"):
        return None
    if traits[1:] and traits[1].startswith("~"):  # The older form packs the later traits into the edition.
        edition, *later = (trait or "*" for trait in traits[1][1:].split("~"))
        traits = [traits[0], edition, traits[2], *later]
    while traits and traits[-1] == "*":
        traits.pop()
    return Cpe(Key(ECOSYSTEM, f"{vendor}:{product}"), part == "o", "" if version in "*-" else version, tuple(traits))


def keys(package: Component) -> list[Key]:
    return list(dict.fromkeys(cpe.key for cpe in _stated(package)))


def match(package: Component, provider: CpeProvider, version: str | None = None) -> Outcome:
    """In the order of their ids, at `version` if that is given. Each match's evidence begins with `CPE`."""
    if not (cpes := _stated(package)):
        return Outcome([], None, Unchecked.NO_PURL)
    if version:
        cpes = [_with_update(Cpe(cpe.key, cpe.is_system, _upstream(version), ("*", *cpe.traits[1:]))) for cpe in cpes]
    hits: dict[str, list[_Hit]] = {}
    spans: dict[str, set[Span]] = {}
    for cpe in cpes:
        for entry in provider.entries(cpe.key):
            if (traits := _traits_fit(entry, cpe)) is not False:
                spans.setdefault(entry.advisory, set()).update(entry.spans, points(ORDER, entry.versions))
                for evidence, fixed, doubt in _placed(entry, cpe):
                    doubts = doubt, Doubt[entry.doubt] if entry.doubt else None, _doubt(traits), cpe.doubt
                    hit = _Hit(max(doubts, key=_DOUBTS.index), f"{ECOSYSTEM} {cpe.key.name} {evidence}", fixed)
                    hits.setdefault(entry.advisory, []).append(hit)
    standing = (advisory for _, advisory in sorted(provider.advisories(hits).items()) if not advisory.withdrawn)
    return Outcome([_match(each, hits[each.id], spans[each.id]) for each in standing], Scope(ECOSYSTEM), None)


def _stated(package: Component) -> list[Cpe]:
    """Where a CPE names no version, the component's own counts."""
    own = (package.sure_version or "").lower()
    cpes = filter(None, map(parse_cpe, package.cpes))
    return list(dict.fromkeys(_with_update(one) for cpe in cpes for one in _readings(cpe, _upstream(own))))


def _upstream(version: str) -> str:
    return without_epoch(plain(version))


def _readings(cpe: Cpe, own: str) -> Iterator[Cpe]:
    version = _upstream(cpe.version) or own
    yield cpe._replace(version=version)
    if (release := _BUILD.sub("", version)) != version and _with_update(
        cpe._replace(version=version)
    ).version == version:
        yield cpe._replace(version=release, doubt=Doubt.BUILD)  # As in 5.10.120-yocto or 1.0.2k-fips.
    if sort_key(ORDER, own) and not _is_same(own, version) and own != version + _update(cpe.traits):
        yield cpe._replace(version=own, doubt=Doubt.TWO_VERSIONS)


def _with_update(cpe: Cpe) -> Cpe:
    if _update(cpe.traits) or not (split := _WITH_UPDATE.fullmatch(cpe.version)):
        return cpe
    return cpe._replace(version=split[1], traits=(split[2], *cpe.traits[1:]))


def _update(traits: tuple[str, ...]) -> str:
    """NVD writes sudo's p1 as patch1."""
    return _PATCH.sub("p", traits[0]) if traits and traits[0] not in "*-" else ""


def _traits_fit(entry: CpeEntry, cpe: Cpe) -> bool | Doubt:
    fit: bool | Doubt = True
    for position, (wanted, stated) in enumerate(zip_longest(entry.traits, cpe.traits, fillvalue="*")):
        wanted, stated = _PATCH.sub("p", wanted), _PATCH.sub("p", stated)
        if stated == "*" and wanted not in "*-":
            fit = Doubt.PLATFORM if position else Doubt.IMPRECISE
        elif stated != "*" and wanted not in ("*", stated):
            if position or wanted != "-" or not re.fullmatch("p[0-9]+", stated):
                return False
            fit = Doubt.IMPRECISE  # 7.4p1 is a port of 7.4.
    return fit


def _placed(entry: CpeEntry, cpe: Cpe) -> Iterator[tuple[str, str | None, Doubt | None]]:
    whole = cpe.version + _update(cpe.traits)
    for listed in entry.versions:
        if _is_same(cpe.version, listed) or _is_same(whole, listed):
            yield listed, None, None
        elif not sort_key(ORDER, cpe.version):
            yield listed, None, Doubt.VERSION
        elif cpe.version == _NO_VERSION:
            yield listed, None, Doubt.PLACEHOLDER
    if any(_is_same(whole, spared) for spared in entry.spared):
        return
    for span in entry.spans:
        if not (span.start or span.end):
            yield "*", None, None
        elif cpe.version == _NO_VERSION:
            yield str(span), None, Doubt.PLACEHOLDER
        elif cpe.doubt is Doubt.BUILD:  # Within a span, the whole version has its own place.
            if span.ending == "last_affected" and _is_same(cpe.version, span.end or ""):
                yield str(span), None, None
        elif inside := _inside(span, cpe.version, whole):
            yield str(span), None if inside in (Doubt.VERSION, Doubt.RANGE) else span.fixed, _doubt(inside)


def _doubt(inside: bool | Doubt) -> Doubt | None:
    return inside if isinstance(inside, Doubt) else None


def _is_same(version: str, listed: str) -> bool:
    key = sort_key(ORDER, as_precise_as(ORDER, version, listed))
    return version == plain(listed) or (key is not None and key == sort_key(ORDER, listed))


def _inside(span: Span, version: str, whole: str) -> bool | Doubt:
    """`whole` has the update too, which puts 7.4p1 after 7.4, and 3.0rc1 before 3.0."""
    if not (bare := sort_key(ORDER, version)):
        return Doubt.VERSION
    key = sort_key(ORDER, whole) or bare
    if (inside := overlaps(ORDER, span, key, key)) is None:
        return Doubt.RANGE
    if inside or (span.ending == "last_affected" and _is_same(version, span.end or "")):
        return True
    return key < bare and _is_same(version, span.start or "") and Doubt.IMPRECISE  # A preview of the first affected.


def _match(advisory: Advisory, hits: list[_Hit], spans: set[Span]) -> Match:
    best = min(hits, key=lambda hit: (_DOUBTS.index(hit.doubt), not hit.fixed, hit.evidence))
    fixes = [hit.fixed for hit in hits if hit.fixed and hit.doubt == best.doubt]
    return Match(
        id=advisory.id,
        aliases=(),
        advisories=(advisory.id,),
        cves=advisory.cves,
        severity=advisory.severity,
        score=advisory.score,
        summary=advisory.summary,
        fixed=first_fix(ORDER, fixes, spans),
        uncertain=best.doubt,
        evidence=best.evidence,
        order=ORDER,
        spans=tuple(sorted(spans, key=str)),
    )
