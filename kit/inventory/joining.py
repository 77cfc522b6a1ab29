"""Makes one finding of what a document and the advisories say about the same flaw in the same package."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from kit.advisories import firmware
from kit.advisories.values import Match
from kit.inventory.findings import Found
from kit.inventory.state import cves
from kit.model.findings import KnownFinding, highest
from kit.model.record import SEVERITIES, Target


def finding_of(match: Match, package: Target) -> KnownFinding:
    return KnownFinding(
        id=match.id,
        aliases=match.aliases,
        related=tuple(sorted({*match.cves, *match.advisories} - {match.id, *match.aliases})),
        component=package,
        severity=match.severity,
        score=match.score,
        fixed_version=match.fixed,
        advisories=match.advisories,
        evidence=match.evidence,
        found_by=("cpe" if match.evidence.startswith(f"{firmware.ECOSYSTEM} ") else "purl",),
        uncertain=match.uncertain and match.uncertain.value,
    )


def join(stated: list[Found], matched: Mapping[int, list[Found]], is_finding: Callable[[Found], bool]) -> list[Found]:
    """The stated ones with what advisories add, then those that only advisories give. `matched` is by position."""
    own: dict[int, Found] = dict(enumerate(stated))
    by_name: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
    for number, one in own.items():
        for name in _names(one) if one.position in matched and is_finding(one) else ():
            by_name[one.position, name].append(number)

    def named(position: int, names: Iterable[str]) -> list[int]:
        return sorted({number for name in names for number in by_name.get((position, name), ()) if number in own})

    further = []
    for position, advised in matched.items():
        for one in advised:
            names = _names(one)
            about = cves((*names, *one.finding.related))
            same = [number for number in named(position, names) if not _are_other_cves(own[number], about)]
            parts = named(position, about)
            if same and (not same[1:] or len(about | cves(name for each in same for name in _names(own[each]))) < 2):
                _fold(own, same, one)
                continue
            # A notice about several CVEs is no alias of each. It needs no finding of its own if each has one.
            for number in {*same, *parts}:
                is_itself = number in same and not cves(_names(own[number]))
                own[number] = _with(own[number], one) if is_itself else _under_notice(own[number], one)
            if not (about and about <= {name for number in {*same, *parts} for name in _all_names(own[number])}):
                further.append(one)
    return [*own.values(), *further]


def _fold(own: dict[int, Found], same: list[int], advised: Found) -> None:
    """The advisory shows that these are one flaw. They stay apart where the document says different things of them."""
    firsts: dict[tuple[object, ...], int] = {}
    for number in same:
        finding = own[number].finding
        first = firsts.setdefault((finding.status, finding.suppressed, finding.product), number)
        own[first] = _with(own[first], advised if first == number else own.pop(number))


def _with(stated: Found, other: Found) -> Found:
    own, more = stated.finding, other.finding
    names = {*own.names, *more.names}
    finding = replace(
        _under_notice(stated, other).finding,
        aliases=tuple(sorted(name for name in names if name.upper() != own.id.upper())),
        related=tuple(sorted({*own.related, *more.related} - names)),
        severity=min(own.severity, more.severity, key=SEVERITIES.index),
        score=highest([own.score, more.score]),
        action=own.action or more.action,
        uncertain=more.uncertain and own.uncertain,
    )
    return Found(stated.position, stated.package, finding, (*stated.matches, *other.matches))


def _under_notice(stated: Found, notice: Found) -> Found:
    own, more = stated.finding, notice.finding
    finding = replace(
        own,
        related=tuple(sorted({*own.related, *more.advisories} - {*own.names} - cves(more.advisories))),
        severity=more.severity if own.severity == "unknown" else own.severity,
        fixed_version=own.fixed_version or more.fixed_version,
        advisories=tuple(sorted({*own.advisories, *more.advisories})),
        evidence=own.evidence or more.evidence,
        found_by=tuple(dict.fromkeys([*own.found_by, *more.found_by])),
    )
    return Found(stated.position, stated.package, finding, (*stated.matches, *notice.matches))


def _names(found: Found) -> set[str]:
    return set(map(str.upper, found.finding.names))


def _all_names(found: Found) -> set[str]:
    return _names(found) | cves(found.finding.related)


def _are_other_cves(stated: Found, about: set[str]) -> bool:
    """Two CVEs that share an advisory are two findings."""
    own = cves(_names(stated))
    return bool(own and about) and own.isdisjoint(about)
