"""The findings that CSAF advisories give a document: on its packages, where they are in the products that are named."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from kit.advisories.folding import by_alias
from kit.advisories.spans import first_fix
from kit.advisories.values import Doubt, Match
from kit.formats.findings import target
from kit.inventory.csaf_fit import Advised, Candidate, Fit, Flaw, titled
from kit.inventory.csaf_index import Rack, Shelf, bearing_on
from kit.inventory.csaf_judging import Affected, Said, judge, presumed, spans_from
from kit.inventory.csaf_statements import About, CsafStatements
from kit.inventory.findings import Found, Positions
from kit.inventory.joining import finding_of, join
from kit.inventory.products import Products
from kit.inventory.state import cves, is_statement
from kit.inventory.statements import Place
from kit.inventory.view import AcceptedFile, View
from kit.model import product_keys
from kit.model.findings import KnownFinding, highest
from kit.model.record import SEVERITIES, Component, Target

_Lines = frozenset[tuple[Target | None, Doubt | None]]
"""The products that a package is or may be in."""
_Matched = list[tuple[KnownFinding, tuple[Match]]]
_Judged = list[tuple[Flaw, Affected]]


class _Asked(NamedTuple):
    """A package, with all that decides which statements are looked at for it."""

    number: int
    shelves: frozenset[Shelf]
    is_subject: bool
    in_release: bool
    version: str | None = None
    """One that it may be upgraded to."""
    flaws: frozenset[Flaw] = frozenset()
    """Those that it has before the upgrade, and that have a fix."""


class _Case(NamedTuple):
    asked: _Asked
    lines: tuple[_Lines, ...]
    parts: tuple[tuple[Advised, Said], ...]


class CsafFindings:
    def __init__(self, view: View, products: Products) -> None:
        self._view, self.statements = view, CsafStatements(view, products)
        self._last: _Document | None = None
        self._about: dict[_Asked, About] = {}
        self._matched: dict[_Case, tuple[_Matched, frozenset[Flaw]]] = {}
        """With the flaws that have a fix."""

    def joined(self, file: AcceptedFile, positions: Positions, stated: list[Found]) -> list[Found]:
        ids, count = file.contents.packages, file.matchable
        places = range(count) if positions is None else sorted(one for one in positions if one < count)
        self.statements.load([ids[at] for at in places])
        document, known = _Document(self._view, file, self.statements), self.statements.racks
        matched = {
            at: [Found(at, self.statements.candidate(ids[at]).package, *one) for one in found]
            for at in places
            if ids[at] in known and (found := self._of(document, at, document.asked(at))[0])
        }
        return join(stated, matched, lambda one: not is_statement(one.finding, file.summary)) if matched else stated

    def by_version(self, file: AcceptedFile, position: int) -> Callable[[str], list[Match]] | None:
        """Gives those that it would have there after an upgrade to a version. Ask file by file, after `joined`."""
        if position >= file.matchable or file.contents.packages[position] not in self.statements.racks:
            return None
        if not (self._last and self._last.file is file):
            self._last = _Document(self._view, file, self.statements)
        return partial(self._upgraded, self._last, position)

    def _upgraded(self, document: "_Document", position: int, version: str) -> list[Match]:
        asked = document.asked(position)
        _, flaws = self._of(document, position, asked)
        return [match for _, (match,) in self._of(document, position, asked._replace(version=version, flaws=flaws))[0]]

    def _of(self, document: "_Document", position: int, asked: _Asked) -> tuple[_Matched, frozenset[Flaw]]:
        if not (about := self._about.get(asked)):
            about = self._about[asked] = self._look_up(asked)
        places = {product: document.place(position, about.candidate, product) for product in about.by_product}
        lines = frozenset((product, None if place is True else place) for product, place in places.items() if place)
        parts = tuple(document.unlisted(about.parts, asked.version)) if asked.is_subject else ()
        # A system package's version names one build and its release, so it is the same in every product.
        apart = (lines,) if about.candidate.distribution else document.by_holder(position, lines)
        if (case := _Case(asked, apart, parts)) not in self._matched:
            judged = [one for some in case.lines for one in _judged([*_said(about, some), *parts], asked)]
            groups = by_alias(judged, lambda one: one[1].said.statement.names)
            matched = [_folded(about.candidate.package, group, asked.version) for group in groups]
            self._matched[case] = matched, frozenset(flaw for flaw, one in judged if one.fixed)
        return self._matched[case]

    def _look_up(self, asked: _Asked) -> About:
        package, racks = self.statements.candidate(asked.number), self.statements.racks[asked.number]
        package = package.upgraded(asked.version) if asked.version else package
        further = [advised for rack in racks if asked.is_subject for advised in rack.about_parts(package)]
        further += (advised for rack in racks if not asked.in_release for advised in rack.in_any_product.near(package))
        return About(package, bearing_on(package, asked.shelves, further, asked.flaws))


class _Document:
    def __init__(self, view: View, file: AcceptedFile, statements: CsafStatements) -> None:
        self.file, self._view, self._statements = file, view, statements
        self.subject = file.summary.subject and replace(file.summary.subject, ref=None)
        self._found: dict[Target, dict[int, Fit]] = {}
        self._listed: dict[Rack, set[Target]] = {}

    def asked(self, position: int) -> _Asked:
        number = self.file.contents.packages[position]
        package, racks = self._statements.candidate(number), self._statements.racks[number]
        shelves = [shelf for rack in racks for shelf in rack.shelves(package, self._products(rack))]
        shelves += (shelf for rack in racks if rack.platforms for shelf in rack.platforms.shelves(self._by_key.keys()))
        return _Asked(number, frozenset(shelves), package.package == self.subject, bool(self.file.summary.release))

    def place(self, position: int, package: Candidate, product: Target | None) -> bool | Doubt:
        """Whether the package is in this product, or why that is open."""
        if not product:
            return True
        if not (holders := self._holders(position, product)):
            unknown = Doubt.PLATFORM if self.file.summary.release else Doubt.UNNAMED
            return Doubt.HOLDER if package.is_built_for(product) else not self._fits(product) and unknown
        above = Place(self._view, self.file).above(position)
        doubts = [
            (fit.place if fit.place is not True else fit.doubt)
            or (None if at in above or self._is_around_all(at) else Doubt.HOLDER)
            for at, fit in holders.items()
        ]
        return doubts[0] or True if all(doubts) else True

    def by_holder(self, position: int, lines: _Lines) -> tuple[_Lines, ...]:
        """Apart for each entry that may hold the package, since a fix in one product says nothing of another."""
        if len(lines) < 2:
            return (lines,)
        held = defaultdict[int, set[tuple[Target | None, Doubt | None]]](set)
        for product, doubt in lines:
            for at in self._holders(position, product) if product else ():
                held[at].add((product, doubt))
        anywhere = lines.difference(*held.values())
        return tuple(dict.fromkeys(anywhere | held[at] for at in sorted(held))) or (lines,)

    def unlisted(self, parts: list[tuple[Advised, Fit]], upgrade: str | None) -> Iterator[tuple[Advised, Said]]:
        """The vendor knows of a part that the product's own document leaves out. It lists none of an upgrade's."""
        for advised, fit in parts:
            if advised.statement.component and (upgrade or not self._fits(advised.statement.component)):
                yield advised, Said(replace(advised.statement, edge=None), fit._replace(doubt=Doubt.UNLISTED))

    def _products(self, rack: Rack) -> set[Target]:
        """Those that it may list."""
        if rack not in self._listed:
            keys = rack.products.keys() & self._by_key.keys() if rack.products else ()
            alike = ((rack.products[key], number) for key in keys for _, number in self._by_key[key])
            self._listed[rack] = {
                one for named, number in alike for one in named.near(self._statements.candidate(number))
            }
        return self._listed[rack]

    def _is_around_all(self, position: int) -> bool:
        [package] = self._view.packages([self.file.contents.packages[position]]).values()
        return package.type == "operating-system" or package == self.subject

    def _holders(self, position: int, product: Target) -> dict[int, Fit]:
        return {at: fit for at, fit in self._fits(product).items() if fit.place and at != position}

    def _fits(self, named: Target) -> dict[int, Fit]:
        if named not in self._found:
            alike = {one for key in product_keys.keys_of_target(named) for one in self._by_key.get(key, ())}
            self._found[named] = {
                at: fit for at, number in sorted(alike) if (fit := self._statements.fit(number, named))
            }
        return self._found[named]

    @cached_property
    def _by_key(self) -> dict[str, list[tuple[int, int]]]:
        """The position and id of each package that a statement may name."""
        found, (present, ids, _) = defaultdict(list), self.file.contents
        for position, (number, keys) in enumerate(self._statements.keys_of(ids[:present])):
            for key in self._statements.named_keys.intersection(keys):
                found[key].append((position, number))
        return found


def _said(about: About, lines: _Lines) -> Iterator[tuple[Advised, Said]]:
    """An SBOM seldom says what its product is installed on. What it is a part of, it does."""
    for product, doubt in lines:
        for advised, fit in about.by_product[product]:
            is_one_build = fit.basis == "hash" or (fit.basis == "purl" and fit.stated and fit.place is True)
            may_be_in_it = is_one_build if doubt is Doubt.UNNAMED else doubt is not Doubt.PLATFORM
            if may_be_in_it or advised.statement.installed:
                yield advised, Said(advised.statement, fit, doubt)


def _judged(said: Iterable[tuple[Advised, Said]], asked: _Asked) -> _Judged:
    """Each platform apart, since a fix on one says nothing of another."""
    by_flaw: defaultdict[Flaw, list[Said]] = defaultdict(list)
    for advised, line in sorted(said, key=lambda one: one[0].number):
        by_flaw[advised.flaw].append(line)
    for flaw in [one for one in by_flaw if one.platform]:
        by_flaw[flaw] += by_flaw.get(flaw.general, ())
    return [
        (flaw, found)
        for flaw, lines in sorted(by_flaw.items(), key=lambda one: one[0].general)
        if (found := judge(lines) or (presumed(lines) if flaw in asked.flaws else None))
    ]


def _folded(package: Component, group: _Judged, upgrade: str | None) -> tuple[KnownFinding, tuple[Match]]:
    its_flaw, best = min(group, key=lambda one: _surest_first(one[1]))
    order = best.said.fit.ecosystem or "generic"
    elsewhere = (one for flaw, one in group if flaw.platform or flaw == its_flaw)
    fixes = [one.fixed for one in elsewhere if one.fixed and one.doubt == best.doubt]
    statements, first = [one.said.statement for _, one in group], best.said.statement
    names = {name for one in statements for name in one.names}
    id_ = min(cves(names), default=first.id)
    spans = (spans_from(upgrade, one) if upgrade else one.spans for _, one in group)
    match = Match(
        id=id_,
        aliases=tuple(sorted(names - {id_})),
        advisories=tuple(sorted({flaw.advisory for flaw, _ in group})),
        cves=tuple(sorted(cves(names))),
        severity=min((one.severity for one in statements), key=SEVERITIES.index),
        score=highest(one.score for one in statements),
        summary=first.detail or "",
        fixed=best.fixed and first_fix(order, [best.fixed, *fixes], ()),
        uncertain=best.doubt,
        evidence=_evidence(best.said),
        order=order,
        spans=tuple(dict.fromkeys(span for some in spans for span in some)) if upgrade or best.fixed else (),
    )
    finding = replace(
        finding_of(match, replace(target(package), ref=None)),
        related=tuple(sorted({name for one in statements for name in one.related} - names)),
        action=first.action,
        found_by=(best.said.fit.basis,),
    )
    return finding, (match,)


def _surest_first(found: Affected) -> tuple[bool, bool, bool, str]:
    is_unlisted = found.doubt is Doubt.PLATFORM
    return bool(found.doubt), is_unlisted, not found.fixed, _evidence(found.said)


def _evidence(said: Said) -> str:
    statement = said.statement
    named = map(titled, filter(None, [statement.component, statement.product]))
    status = " ".join(filter(None, [statement.edge, statement.status]))
    return f"{status}: {(' on ' if statement.installed else ' in ').join(named)}"
