"""What changed between two documents, which may be in different formats."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cmp_to_key, lru_cache
from itertools import zip_longest
from typing import Literal, NamedTuple, get_args

from kit.inventory.answer import Decided, Package, State
from kit.inventory.identity import Identities, Identity, full_version
from kit.inventory.state import Assessment, cves
from kit.model import licenses
from kit.model.findings import KnownFinding
from kit.model.names import without_ref
from kit.model.record import SEVERITIES, Component, Finding, Record, Target
from kit.model.verdict import Output
from kit.model.versions import compare

ChangeKind = Literal[
    "added",
    "removed",
    "upgraded",
    "downgraded",
    "version_changed",
    "license_changed",
    "finding_added",
    "finding_removed",
    "finding_changed",
]
Caveat = Literal[
    "not_inventory",
    "partial_scan",
    "one_without_findings",
    "licenses_not_compared",
    "files_not_compared",
    "uncertain_versions",
]
_NOT_PACKAGES = ("file", "operating-system")
"""Some formats list these among the packages, and others apart."""

_UNCERTAIN = "?"
"""In front of a version, it leaves it in no order with any other."""

_Versions = dict[str, Package]


class Change(Output):
    """`version_changed` is for versions that cannot be put in order."""

    kind: ChangeKind
    name: str | None
    """The package's."""
    before: Package | None = None
    after: Package | None = None
    finding_before: Finding | None = None
    finding_after: Finding | None = None
    state_before: State | None = None
    state_after: State | None = None
    decision_before: Decided | None = None
    decision_after: Decided | None = None


class Difference(NamedTuple):
    changes: list[Change]
    """By kind, then by package."""
    caveats: list[Caveat]

    def counts(self) -> dict[ChangeKind, int]:
        counted = Counter(change.kind for change in self.changes)
        return {kind: counted[kind] for kind in get_args(ChangeKind)}


class _Assessed(NamedTuple):
    finding: Finding
    state: State | None = None
    decision: Decided | None = None


_Findings = dict[tuple[str, Identity], _Assessed]


def diff(
    before: Record, after: Record, *, states_before: Sequence[Assessment] = (), states_after: Sequence[Assessment] = ()
) -> Difference:
    """The states are those of each record's findings, in their order."""
    records = before, after
    across_formats = before.format != after.format
    listed = [_listed(before, after), _listed(after, before)]
    packages = [[p for p in side if p.purl or not (across_formats and p.type in _NOT_PACKAGES)] for side in listed]
    skips_licenses = across_formats and sum(any(p.licenses for p in side) for side in packages) == 1
    targets = [finding.component for record in records for finding in record.findings if finding.component]
    identities = Identities([*packages[0], *packages[1], *targets])

    old, new = (_by_identity(side, identities) for side in packages)
    changes = [
        change
        for identity in sorted(old.keys() | new.keys(), key=lambda identity: identity[::-1])
        for change in _package_changes(identity.ecosystem, old[identity], new[identity])
        if not (skips_licenses and change.kind == "license_changed")
    ]
    changes += _finding_changes(
        _by_package(before, states_before, identities), _by_package(after, states_after, identities)
    )
    caveats: dict[Caveat, bool] = {
        "not_inventory": not (before.inventory and after.inventory),
        "partial_scan": before.partial or after.partial,
        "one_without_findings": _states_findings(before) != _states_findings(after),
        "licenses_not_compared": skips_licenses,
        "files_not_compared": sum(map(len, packages)) < sum(map(len, listed)),
        "uncertain_versions": any(p.version_uncertain and not full_version(p) for side in packages for p in side),
    }
    changes.sort(key=lambda change: get_args(ChangeKind).index(change.kind))
    return Difference(changes, [caveat for caveat, holds in caveats.items() if holds])


def _states_findings(record: Record) -> bool:
    return any(not isinstance(one, KnownFinding) or "document" in one.found_by for one in record.findings)


def _listed(record: Record, other: Record) -> list[Component]:
    """Without the product itself, which only some formats list."""
    product = record.subject or other.subject
    identity = product and (product.name, product.version)
    return [p for p in (*record.components, *record.extra_components) if (p.name, p.version) != identity]


def _by_identity(packages: Sequence[Component], identities: Identities) -> defaultdict[Identity, _Versions]:
    """A package that is listed several times counts once, with all its licences."""
    grouped: defaultdict[Identity, _Versions] = defaultdict(dict)
    for p in packages:
        version = full_version(p) or (f"{_UNCERTAIN}{p.version}" if p.version_uncertain else "")
        first = grouped[identities.of(p)].setdefault(version, Package.of(p))
        if first.licenses != p.licenses:
            first.licenses = tuple(sorted({*first.licenses, *p.licenses}))
    return grouped


def _package_changes(ecosystem: str, old: _Versions, new: _Versions) -> Iterator[Change]:
    gone, come = [v for v in old if v not in new], [v for v in new if v not in old]
    pairs = [(version, version) for version in old if version in new]
    if gone and come:
        pairs += _take_pairs(ecosystem, gone, come)
    for was, now in pairs:
        order = compare(ecosystem, was, now)
        if order != 0:
            kind: ChangeKind = "version_changed" if order is None else "upgraded" if order < 0 else "downgraded"
            yield Change(kind, new[now].name, old[was], new[now])
        if _license_terms(old[was].licenses) != _license_terms(new[now].licenses):
            yield Change("license_changed", new[now].name, old[was], new[now])
    yield from (Change("removed", old[version].name, before=old[version]) for version in gone)
    yield from (Change("added", new[version].name, after=new[version]) for version in come)


def _take_pairs(ecosystem: str, gone: list[str], come: list[str]) -> list[tuple[str, str]]:
    """Pair versions of the same minor series, then of the same major one, then the newest. The rest stay behind."""

    def order(first: str, second: str) -> int:
        return compare(ecosystem, first, second) or 0

    gone.sort(key=cmp_to_key(order))
    come.sort(key=cmp_to_key(order))
    pairs: list[tuple[str, str]] = []
    for numbers in 2, 1, 0:
        waiting = defaultdict(list)
        for version in come:
            waiting[tuple(version.split(".")[:numbers])].append(version)
        found = {was: series.pop() for was in gone[::-1] if (series := waiting[tuple(was.split(".")[:numbers])])}
        taken = set(found.values())
        gone[:], come[:] = [v for v in gone if v not in found], [v for v in come if v not in taken]
        pairs += reversed(found.items())
    return pairs


@lru_cache(maxsize=4096)
def _license_terms(stated: tuple[str, ...]) -> set[frozenset[str]]:
    """In one spelling: `BSD style` in one format is `LicenseRef-BSD-style` in another."""
    return {
        frozenset(re.sub(r"[^\w+]", "", without_ref(name).lower()) for name in licenses.ids_in(text)) for text in stated
    }


def _by_package(record: Record, states: Sequence[Assessment], identities: Identities) -> _Findings:
    """A finding follows its package through an upgrade. Of several with one id, the worst that is open counts."""
    found = [
        _Assessed(finding, one and one.state, one and one.decision)
        for finding, one in zip_longest(record.findings, states)
    ]
    found.sort(key=lambda one: (one.state != "open", SEVERITIES.index(one.finding.severity)), reverse=True)
    return dict(
        sorted({(one.finding.id, identities.of(one.finding.component or Target())): one for one in found}.items())
    )


def _finding_changes(old: _Findings, new: _Findings) -> Iterator[Change]:
    old_names, new_names = (
        {(name.upper(), package): one for (_, package), one in side.items() for name in one.finding.names}
        for side in (old, new)
    )
    gone = {(name, package) for (name, package), one in old.items() if not _namesake(one.finding, package, new_names)}
    for key, (finding, state, decision) in old.items():
        if key in gone:
            yield Change(
                "finding_removed",
                _package_name(finding),
                finding_before=finding,
                state_before=state,
                decision_before=decision,
            )
    for key, now in new.items():
        change = Change("finding_added", _package_name(now.finding), finding_after=now.finding, state_after=now.state)
        change.decision_after = now.decision
        was = (namesake := _namesake(now.finding, key[1], old_names)) and old.get(key, namesake)
        # What is left of an advisory that is no longer listed must not seem to have gone with it.
        if was and (was.finding.id, key[1]) not in gone:
            change.kind, (change.finding_before, change.state_before, change.decision_before) = "finding_changed", was
        if not was or not change.finding_before or _compared(*was) != _compared(*now):
            yield change


def _compared(finding: Finding, state: State | None, decision: Decided | None) -> tuple[object, ...]:
    return finding.severity, finding.status, finding.suppressed, state, decision and decision.status


def _namesake(finding: Finding, package: Identity, others: _Findings) -> _Assessed | None:
    """Two CVEs that share an advisory are two findings, and an advisory is new if one of its CVEs is."""
    own = cves(finding.names)
    has_all = all((cve, package) in others for cve in own)
    sharing = filter(None, (others.get((name.upper(), package)) for name in finding.names))
    return next(
        (one for one in sharing if not (own and (theirs := cves(one.finding.names))) or (has_all and own & theirs)),
        None,
    )


def _package_name(finding: Finding) -> str | None:
    return finding.component.name if finding.component else None
