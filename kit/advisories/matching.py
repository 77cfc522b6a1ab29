"""Matches one package against a provider's entries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from msgspec import Struct

from kit.advisories import channels
from kit.advisories.folding import by_alias
from kit.advisories.lookups import Lookup
from kit.advisories.placing import Hit, Placer
from kit.advisories.spans import Ladder, first_fix, points
from kit.advisories.values import Advisory, Doubt, Entry, Match, Provider, Span, Upgrade
from kit.model.findings import highest
from kit.model.record import SEVERITIES
from kit.model.versions import sort_key

_DOUBTS = list(Doubt)
_OTHER_LINE = (Doubt.RELEASE, Doubt.STREAM, Doubt.PRODUCT, Doubt.ANCESTOR)
"""With these, the advisory's fix may be no upgrade of this package."""


class _Found(Struct, frozen=True, gc=False):
    advisory: Advisory
    entry: Entry
    lookup: Lookup
    hit: Hit
    entries: Mapping[str, Mapping[str, Sequence[Entry]]]
    """All that apply to the package, such as one for each release line: by each name of their advisory, then its id."""


class Placed(NamedTuple):
    """All that matches take from one lookup. Versions between the same bounds have the same."""

    lookup: Lookup
    """With a number for its version."""
    applying: tuple[int, ...]
    """Positions among the entries of its key."""
    hits: tuple[tuple[int, Hit], ...]
    backports: frozenset[str]


def matches_of(
    lookups: Iterable[Lookup], provider: Provider, known: dict[tuple[Placed, ...], list[Match]] | None = None
) -> list[Match]:
    """In the order of their ids. `known` remembers them for one provider, which spares most versions the folding."""
    versions: dict[str, int] = {}
    each = (_placed(one, versions.setdefault(one.version, len(versions)), provider) for one in lookups)
    placed, known = tuple(filter(None, each)), {} if known is None else known
    if (matches := known.get(placed)) is None:
        matches = known[placed] = _matches([found for one in placed for found in _found(one, provider)])
    return matches


def _matches(found: list[_Found]) -> list[Match]:
    by_id: dict[str, list[_Found]] = {}
    for each in found:
        by_id.setdefault(each.advisory.id, []).append(each)
    groups = by_alias(by_id.values(), lambda same: (same[0].advisory.id, *same[0].advisory.aliases))
    return sorted((_folded(list(chain.from_iterable(group))) for group in groups), key=lambda each: each.id)


def _placed(lookup: Lookup, version: int, provider: Provider) -> Placed | None:
    """None if no entry holds it."""
    if not (entries := list(provider.entries(lookup.key))):
        return None
    placer, release_has_it = Placer(lookup), not all(entry.channel for entry in entries)
    is_placeholder = _is_placeholder(lookup.version, entries)
    applying: list[int] = []
    hits: list[tuple[int, Hit]] = []
    backports: set[str] = set()
    for position, entry in enumerate(entries):
        if not (applies := channels.applies(entry, lookup, release_has_it)):
            continue
        applying.append(position)
        if hit := placer.anywhere(entry) if is_placeholder else placer.hit(entry):
            placeholder = Doubt.PLACEHOLDER if is_placeholder and hit.evidence != "*" else None
            hits.append((position, _doubted(hit, lookup.doubt, None if applies is True else applies, placeholder)))
        elif applies is True and entry.channel and channels.is_build_of(entry, lookup):
            backports.add(entry.advisory)
    if not hits:
        return None
    return Placed(lookup._replace(version=str(version)), tuple(applying), tuple(hits), frozenset(backports))


def _found(placed: Placed, provider: Provider) -> list[_Found]:
    lookup, entries, backports = placed.lookup, list(provider.entries(placed.lookup.key)), placed.backports
    applying: dict[str, list[Entry]] = {}
    for entry in map(entries.__getitem__, placed.applying):
        applying.setdefault(entry.advisory, []).append(entry)
    hits = [(entries[position], hit) for position, hit in placed.hits]
    standing = {id_: advisory for id_, advisory in provider.advisories(applying).items() if not advisory.withdrawn}
    by_name: dict[str, dict[str, list[Entry]]] = {}
    for id_, advisory in standing.items():
        # An unreadable one has no spans, which would take back the fix that an alias gives.
        for name in () if advisory.unreadable else (id_, *advisory.aliases):
            by_name.setdefault(name, {})[id_] = applying[id_]
    found = [
        _Found(standing[entry.advisory], entry, lookup, hit, by_name)
        for entry, hit in hits
        if entry.advisory in standing
    ]
    if lookup.order != "rpm":
        return found
    return _once_for_each_flaw(found, _cves(standing[id_] for id_ in backports if id_ in standing))


def _doubted(hit: Hit, *further: Doubt | None) -> Hit:
    if not (doubts := list(filter(None, [hit.doubt, *further]))):
        return hit
    fixed = None if any(doubt in _OTHER_LINE for doubt in doubts) else hit.fixed
    return Hit(hit.evidence, fixed, min(doubts, key=_DOUBTS.index))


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
    advisories = {each.advisory.id: each.advisory for each in group}
    names = sorted({name for advisory in advisories.values() for name in (advisory.id, *advisory.aliases)})
    cves = [name for name in names if name.startswith("CVE-")]
    # A record about only some of several CVEs is no name for them all, or clearing it would clear the rest.
    whole = [each for each in advisories.values() if len(cves) < 2 or {each.id, *each.aliases}.issuperset(cves)]
    partial = set(names).difference(*((each.id, *each.aliases) for each in whole), cves)
    partial.update(advisories.keys() - {each.id for each in whole} - {*cves})
    id_ = cves[0] if len(cves) == 1 or not whole else min(each.id for each in whole)
    alike = [each for each in group if each.hit.doubt == best.hit.doubt and each.lookup == best.lookup]
    fixes = [each.hit.fixed for each in alike if each.hit.fixed]
    spans = set(_affected(group, names))
    ecosystem, name, release = best.lookup.key
    return Match(
        id=id_,
        aliases=tuple(name for name in names if name != id_ and name not in partial),
        advisories=tuple(sorted(advisories)),
        cves=tuple(sorted(_cves(advisories.values()))),
        severity=min((each.entry.severity or each.advisory.severity for each in group), key=SEVERITIES.index),
        score=highest(each.advisory.score for each in group),
        summary=next((each.advisory.summary for each in group if each.advisory.summary), ""),
        fixed=first_fix(best.lookup.order, fixes, spans),
        uncertain=best.hit.doubt,
        evidence=f"{ecosystem}{':' + release if release else ''} {name} {best.hit.evidence}",
        order=best.lookup.order,
        spans=tuple(sorted(spans, key=str)),
    )


def _affected(group: list[_Found], names: list[str]) -> Iterator[Span]:
    """Every version at which the flaw would be reported, also by a record that does not hold this one."""
    best = group[0].lookup
    for lookup, by_name in {each.lookup: each.entries for each in group}.items():
        if lookup == best or (lookup.order == best.order and lookup.doubt not in _OTHER_LINE):
            by_id = {id_: entries for name in names for id_, entries in by_name.get(name, {}).items()}
            for entry in (entry for entries in by_id.values() for entry in entries):
                yield from entry.spans if entry.spans or entry.versions else [Span()]
                yield from points(lookup.order, entry.versions)


def is_placed(match: Match, order: str) -> bool:
    """Whether its spans say which upgrades have it."""
    return match.order == order and bool(match.spans) and match.uncertain not in _OTHER_LINE


def best_upgrade(matches: Sequence[Match], others: Sequence[Match] = ()) -> Upgrade | None:
    """The fixed version that clears most of one package's matches. A later version may bring one back.

    Of several, it is the one with the fewest `others` of each severity from the highest down, and then the lowest.
    """
    order = next((each.order for each in matches if each.fixed), "")
    placed, avoided = ([each for each in some if is_placed(each, order)] for some in (matches, others))
    if not (lowest := min(filter(None, (sort_key(order, each.fixed or "") for each in placed)), default=None)):
        return None
    fixes = {span.fixed for each in placed + avoided for span in each.spans if span.fixed}
    ladder = Ladder(order, (fix for fix in fixes if (sort_key(order, fix) or ()) >= lowest))
    cleared = [(each.id, run) for each in placed for run in ladder.outside(each.spans)]
    if not cleared:
        return None
    # One of each rank outweighs all below it.
    top, *weights = ((len(avoided) + 1) ** rank for rank in range(len(SEVERITIES), -1, -1))
    gains = [(top, run) for _, run in cleared]
    gains += [(weights[SEVERITIES.index(each.severity)], run) for each in avoided for run in ladder.outside(each.spans)]
    changes = [0] * (len(ladder.versions) + 1)
    for weight, run in gains:
        changes[run.start] += weight
        changes[run.stop] -= weight
    scores = list(accumulate(changes))
    best = scores.index(max(scores))
    return Upgrade(ladder.versions[best], tuple(id_ for id_, run in cleared if best in run))
