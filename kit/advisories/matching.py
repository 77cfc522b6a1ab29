"""Matches one package against a provider's entries."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kit.advisories import channels
from kit.advisories.folding import by_alias
from kit.advisories.lookups import Lookup, plan
from kit.advisories.placing import Hit, Placer
from kit.advisories.spans import overlaps
from kit.advisories.values import Advisory, Doubt, Entry, Match, Outcome, Provider, Unchecked, Upgrade
from kit.formats.findings import highest
from kit.model.record import SEVERITIES, Component
from kit.model.versions import sort_key

_DOUBTS = list(Doubt)
_OTHER_LINE = (Doubt.RELEASE, Doubt.STREAM, Doubt.PRODUCT, Doubt.ANCESTOR)
"""With these, the advisory's fix may be no upgrade of this package."""


class _Found(NamedTuple):
    advisory: Advisory
    entry: Entry
    lookup: Lookup
    hit: Hit
    entries: Sequence[Entry]
    """All of the advisory's that apply to the package, such as one for each release line."""


def match(package: Component, provider: Provider) -> Outcome:
    """The same package and entries always give the same matches, in the order of their ids."""
    lookups, needs, unchecked = plan(package)
    if any(lookup.looks_binary and not list(provider.entries(lookup.key)) for lookup in lookups):
        unchecked = Unchecked.NO_SOURCE
    return Outcome(matches_of(lookups, provider), needs, unchecked)


def matches_of(lookups: Iterable[Lookup], provider: Provider) -> list[Match]:
    found: list[_Found] = []
    for lookup in lookups:
        if entries := list(provider.entries(lookup.key)):
            found += _found(lookup, entries, provider)
    groups = by_alias(found, lambda each: (each.advisory.id, *each.advisory.aliases)) if found else []
    return sorted(map(_folded, groups), key=lambda each: each.id)


def _found(lookup: Lookup, entries: Sequence[Entry], provider: Provider) -> list[_Found]:
    placer, release_has_it = Placer(lookup), not all(entry.channel for entry in entries)
    is_placeholder = _is_placeholder(lookup.version, entries)
    applying: dict[str, list[Entry]] = {}
    hits: list[tuple[Entry, Hit]] = []
    backports: set[str] = set()
    for entry in entries:
        if not (applies := channels.applies(entry, lookup, release_has_it)):
            continue
        applying.setdefault(entry.advisory, []).append(entry)
        if hit := placer.hit(entry):
            placeholder = Doubt.PLACEHOLDER if is_placeholder and hit.evidence != "*" else None
            hits.append((entry, _doubted(hit, lookup.doubt, None if applies is True else applies, placeholder)))
        elif applies is True and entry.channel and channels.is_build_of(entry, lookup):
            backports.add(entry.advisory)
    if not hits:
        return []
    known = provider.advisories({entry.advisory for entry, _ in hits} | backports)
    standing = {id_: advisory for id_, advisory in known.items() if not advisory.withdrawn}
    found = [
        _Found(standing[entry.advisory], entry, lookup, hit, applying[entry.advisory])
        for entry, hit in hits
        if entry.advisory in standing
    ]
    return _once_for_each_flaw(found, _cves(standing[id_] for id_ in backports if id_ in standing))


def _doubted(hit: Hit, *further: Doubt | None) -> Hit:
    doubts = list(filter(None, [hit.doubt, *further]))
    fixed = None if any(doubt in _OTHER_LINE for doubt in doubts) else hit.fixed
    return Hit(hit.evidence, fixed, min(doubts, key=_DOUBTS.index, default=None))


def _once_for_each_flaw(found: list[_Found], backported: set[str]) -> list[_Found]:
    """Red Hat fixes a flaw twice: in the release, and under a lower version in a minor release's extended support."""

    def is_among(each: _Found, cves: set[str]) -> bool:
        return bool(each.advisory.cves) and cves.issuperset(each.advisory.cves)

    extended = [each for each in found if channels.is_extended(each.entry)]
    others = [each for each in found if not (channels.is_extended(each.entry) or is_among(each, backported))]
    reported = _cves(each.advisory for each in others if not each.entry.channel)
    return others + [each for each in extended if not is_among(each, reported)]


def _cves(advisories: Iterable[Advisory]) -> set[str]:
    return {cve for advisory in advisories for cve in advisory.cves}


def _is_placeholder(version: str, entries: Iterable[Entry]) -> bool:
    """A build without a tag is called 0.0.0. Only where fixes bear such versions too does its date place it."""
    if version == "0.0.0" or version.startswith("0.0.0-00010101"):
        return True
    ends = (span.end or "" for entry in entries for span in entry.spans)
    return version.startswith("0.0.0-") and not any(end.startswith("0.0.0-") for end in ends)


def _surest_first(found: _Found) -> tuple[int, str, str]:
    doubt = found.hit.doubt
    return -(_DOUBTS.index(doubt) if doubt else len(_DOUBTS)), found.advisory.id, found.hit.evidence


def _folded(group: list[_Found]) -> Match:
    group.sort(key=_surest_first)
    best = group[0]
    names = sorted({name for each in group for name in (each.advisory.id, *each.advisory.aliases)})
    cves = [name for name in names if name.startswith("CVE-")]
    id_ = cves[0] if len(cves) == 1 else min(each.advisory.id for each in group)
    alike = [each for each in group if each.hit.doubt == best.hit.doubt and each.lookup == best.lookup]
    fixes = [each.hit.fixed for each in alike if each.hit.fixed]
    ecosystem, name, release = best.lookup.key
    return Match(
        id=id_,
        aliases=tuple(name for name in names if name != id_),
        advisories=tuple(sorted({each.advisory.id for each in group})),
        cves=tuple(sorted(_cves(each.advisory for each in group))),
        severity=min((each.entry.severity or each.advisory.severity for each in group), key=SEVERITIES.index),
        score=highest(each.advisory.score for each in group),
        summary=next((each.advisory.summary for each in group if each.advisory.summary), ""),
        fixed=max(fixes, key=lambda fix: sort_key(best.lookup.order, fix) or (), default=None),
        uncertain=best.hit.doubt,
        evidence=f"{ecosystem}{':' + release if release else ''} {name} {best.hit.evidence}",
        order=best.lookup.order,
        spans=tuple(sorted({span for each in alike for entry in each.entries for span in entry.spans}, key=str)),
    )


def best_upgrade(matches: Sequence[Match]) -> Upgrade | None:
    """The lowest fixed version that clears most of one package's matches. A later version may bring one back."""
    order = next((each.order for each in matches if each.fixed), None)
    if order is None:
        return None
    placed = [each for each in matches if each.order == order and each.spans and each.uncertain not in _OTHER_LINE]
    lowest = min(sort_key(order, each.fixed) or () for each in matches if each.fixed and each.order == order)
    fixes = {span.fixed for each in placed for span in each.spans if span.fixed}
    best = None
    for key, version in sorted((key, fix) for fix in fixes if (key := sort_key(order, fix)) and key >= lowest):
        clears = tuple(
            each.id for each in placed if all(overlaps(order, span, key, key) is False for span in each.spans)
        )
        if len(clears) > (len(best.clears) if best else 0):
            best = Upgrade(version, clears)
    return best
