"""Finds the VEX statements that are about a finding's package and product."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from kit.inventory.covers import ByThing, Key, Thing, thing_of
from kit.inventory.view import LONGEST_PATH, AcceptedFile, View
from kit.model import bom_link
from kit.model.record import CLEARING, Component, Finding, Record, Target
from kit.model.version_index import VersionIndex
from kit.model.versions import DISTRIBUTIONS
from kit.store.findings import StoredFinding
from kit.store.rows import NO_PARENT


class Stated(NamedTuple):
    """A statement in one of its files."""

    file: AcceptedFile
    finding: Finding


class _Claim(NamedTuple):
    stated: Stated
    whole: Thing
    part: Thing | None
    """None if it speaks of all that is in `whole`."""


class _Linked(NamedTuple):
    stated: Stated
    revision: int | None
    versions: Thing
    """Those that it states for what the link names."""
    product: Thing | None
    part: Thing | None


Things = dict[int, tuple[Thing, set[Key]]]
"""By a package's id."""


class Place:
    """A document whose findings are being judged. Its record is read only if a statement needs it."""

    def __init__(self, view: View, file: AcceptedFile, things: Things | None = None) -> None:
        """Places that are given the same `things` work out each package once."""
        self._view, self.file = view, file
        self.subject = Thing(file.summary.subject) if file.summary.subject else None
        self.keyed_subject = [(self.subject, self.subject.keys())] if self.subject else []
        self._things = {} if things is None else things

    def at(self, position: int) -> tuple[Thing, set[Key]]:
        """The package, with its keys."""
        if (number := self.file.contents.packages[position]) not in self._things:
            self._things[number] = (thing := Thing(self._view.packages([number])[number])), thing.keys()
        return self._things[number]

    def above(self, position: int) -> list[int]:
        """The packages on one path to it. Whatever lies on every path is among them."""
        parents, steps = self.file.contents.parents, list[int]()
        while parents and (position := parents[position]) != NO_PARENT and len(steps) < LONGEST_PATH:
            steps.append(position)
        return steps

    def ref_at(self, position: int) -> str | None:
        """None also if another package has the same."""
        ref = self._packages[position].ref if position < len(self._packages) else None
        sharing = {self.file.contents.packages[other] for other in self._positions.get(ref, ())}
        return ref if len(sharing) == 1 else None

    def is_reached_only_through(self, position: int, is_module: Callable[[int], bool]) -> bool:
        if not (start := self.ref_at(position)):
            return False
        seen, waiting = {start}, [start]
        while waiting:
            ref = waiting.pop()
            if ref not in self._parents or (self._record.subject and ref == self._record.subject.ref):
                return False
            for parent in self._parents[ref] - seen:
                seen.add(parent)
                if not (parent in self._positions and all(map(is_module, self._positions[parent]))):
                    waiting.append(parent)
        return True

    def has_finding(self, position: int, names: tuple[str, ...]) -> bool:
        return any((position, name.upper()) in self._reported for name in names)

    @cached_property
    def _reported(self) -> set[tuple[int, str]]:
        found = self._view.findings(self.file)
        return {(stored.position, name.upper()) for stored, _ in found for name in stored.finding.names}

    @cached_property
    def _record(self) -> Record:
        return self._view.read(lambda db: db.documents.record(self.file.arrival.input_hash))

    @cached_property
    def _packages(self) -> list[Component]:
        return self._record.packages()

    @cached_property
    def _positions(self) -> dict[str | None, list[int]]:
        positions = defaultdict(list)
        for position, package in enumerate(self._packages):
            positions[package.ref].append(position)
        return dict(positions)

    @cached_property
    def _parents(self) -> dict[str, set[str]]:
        parents = defaultdict(set)
        for entry in self._record.dependencies:
            for child in entry.children():
                parents[child].add(entry.ref)
        return dict(parents)


class Index:
    """The statements about one vulnerability, by what they name, so that a finding meets only those that may apply."""

    def __init__(self) -> None:
        self._own: defaultdict[tuple[int, int | None], list[Stated]] = defaultdict(list)
        """By document, and by the package's position or None for the whole."""
        self._linked: dict[str, dict[str | None, VersionIndex[_Linked]]] = {}
        self._named: ByThing[ByThing[list[_Claim]]] = ByThing(_by_part)
        """By the whole, and then by the part."""
        self._any_vex = False

    def __bool__(self) -> bool:
        return bool(self._own)

    def add(self, file: AcceptedFile, stored: StoredFinding) -> None:
        finding, summary = stored.finding, file.summary
        stated, about, subject = Stated(file, finding), finding.component, summary.subject
        is_whole = not about or _is(about, subject)
        self._own[stored.document, None if is_whole else stored.position].append(stated)
        product = finding.product or (None if summary.is_vex else subject) or (None if about else subject)
        # A subject has more names than a finding repeats.
        whole, part = (_thing(subject if one and _is(one, subject) else one) for one in (product, about))
        for end, outer, inner in (about, whole, None), (finding.product, None, part):
            if end and (end.ref or "").lower().startswith(bom_link.PREFIX):
                if link := bom_link.parse(end.ref or ""):
                    linked = _Linked(stated, link.revision, Thing(Target(version=end.version)), outer, inner)
                    by_version = self._linked.setdefault(link.serial, {}).setdefault(link.ref, VersionIndex())
                    by_version.add(linked, next(iter(linked.versions.versions), None))
                return
        if not whole or is_whole or (about and subject and about.ref and about.ref == subject.ref):
            whole, part = part or whole, None
        # What a scan says of `app` or `.` is no statement about every other `app` or `.`.
        if whole and (summary.is_vex or (product and whole.is_definite)):
            self._any_vex |= summary.is_vex
            in_doubt = finding.status not in CLEARING
            for by_part in self._named.slots(whole, in_doubt):
                for claims in by_part.slots(part, in_doubt):
                    claims.append(_Claim(stated, whole, part))

    def refs_in(self, file: AcceptedFile) -> set[str]:
        """Those that BOM-Links name."""
        return set(filter(None, self._linked.get(file.summary.serial or "", ())))

    def about(self, place: Place, finding: Finding, position: int) -> Iterator[Stated]:
        document = place.file.arrival.document
        yield from self._own.get((document, position), ())
        yield from self._own.get((document, None), ())
        if by_ref := self._linked.get(place.file.summary.serial or ""):
            yield from _by_link(by_ref, place, position)
        if not self._named:
            return
        above = place.above(position) if self._any_vex else []
        inner = [place.at(position), *place.keyed_subject]
        by_part = self._named.find([*inner, *map(place.at, above)])
        for claim in {id(one.stated): one for parts in by_part for some in parts.find(inner) for one in some}.values():
            if claim.stated.file.arrival.document != document and _applies(claim, place, finding, position, above):
                yield claim.stated


def _by_part() -> ByThing[list[_Claim]]:
    return ByThing(list)


def _thing(named: Target | Component | None) -> Thing | None:
    return Thing(named) if isinstance(named, Component) else thing_of(named) if named else None


def _is(named: Target | Component, subject: Component | None) -> bool:
    if not subject:
        return False
    return (named.name, named.version, named.purl, named.ref) == (
        subject.name,
        subject.version,
        subject.purl,
        subject.ref,
    )


def _by_link(by_ref: dict[str | None, VersionIndex[_Linked]], place: Place, position: int) -> Iterator[Stated]:
    summary = place.file.summary
    named = dict.fromkeys([None, summary.subject.ref if summary.subject else None], place.subject)
    if ref := place.ref_at(position):
        named[ref] = place.at(position)[0]
    for ref, thing in named.items():
        if ref not in by_ref:
            continue
        for stated, revision, versions, product, part in (
            thing.near(by_ref[ref]) if thing else by_ref[ref].near(None, "")
        ):
            in_doubt = stated.finding.status not in CLEARING
            # A template gives many products one serial number.
            pairs = (product, place.subject), (part, place.at(position)[0])
            agrees = all(one.covers(other, by_name=True, in_doubt=in_doubt) for one, other in pairs if one and other)
            has_version = not versions.is_definite or (thing and versions.has_version_of(thing, in_doubt))
            if revision in (None, summary.revision or 1) and has_version and agrees:
                yield stated


def _applies(claim: _Claim, place: Place, finding: Finding, position: int, above: list[int]) -> bool:
    stated, whole, part = claim
    in_doubt, (package, _) = stated.finding.status not in CLEARING, place.at(position)

    def is_named(named: Thing, thing: Thing | None, by_name: bool = False) -> bool:
        return thing is not None and named.covers(thing, by_name=by_name, in_doubt=in_doubt)

    if is_named(whole, place.subject, by_name=True):
        return not part or is_named(part, package, by_name=True) or is_named(part, place.subject)
    if not stated.file.summary.is_vex or (part and not is_named(part, package, by_name=True)):
        return False
    if is_named(whole, package):
        return True

    def is_module(step: int) -> bool:
        module, _ = place.at(step)
        if not is_named(whole, module):
            return False
        # Any program may use what a system package depends on. And a statement that names no part of a module with
        # this finding is about the module's own.
        is_system = module.purl and module.purl.type in DISTRIBUTIONS
        return bool(part) or not (is_system or place.has_finding(step, finding.names))

    return any(map(is_module, above)) and (in_doubt or place.is_reached_only_through(position, is_module))
