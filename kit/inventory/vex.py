"""Finds the VEX statements about a finding, and decides whether they overrule it."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from kit.errors.exception import KitError
from kit.inventory.answer import Statement
from kit.inventory.excerpts import Heading
from kit.inventory.holdings import Holding, holdings, opened
from kit.inventory.selectors import names_of, parse_purl
from kit.model.ranges import Range
from kit.model.record import CLEARING, Component, Finding, Target
from kit.model.versions import plain
from kit.store import index
from kit.store.database import Store
from kit.store.index import Field, Trait
from kit.trust import scopes

Thing = Component | Target
_LINK = "urn:cdx:"
"""Starts a link into an SBOM: its serial number, then `#` and a component's ref."""
_UNDATED = "0001-01-01T00:00:00Z"


class _Claim(NamedTuple):
    holding: Holding
    heading: Heading
    finding: Finding
    product: Thing | None
    """The only product that it speaks of. None if it speaks of its component wherever that occurs."""


def is_statement(finding: Finding, heading: Heading) -> bool:
    """In an SBOM or a scan, an entry with a status is both a finding and a statement about it."""
    return bool(finding.status) and heading.is_vex


def may_speak_for(statement: Statement, path: str) -> bool:
    """A scoped key vouches for nothing outside its scope, so one vendor cannot clear another's finding."""
    return any(not signer.scope or scopes.matching([signer.scope], path) for signer in statement.provenance.signers)


class Statements:
    """Reads the documents that hold statements as they become relevant."""

    def __init__(self, store: Store, trust_unsigned: bool) -> None:
        self._store = store
        self._trust_unsigned = trust_unsigned
        self._unread = set(store.read(lambda db: index.having(db, Trait.HAS_STATEMENTS)))
        self._looked_up: set[str] = set()
        self._claims: defaultdict[tuple[str, object], list[_Claim]] = defaultdict(list)
        """By a name of the vulnerability, and one of what the statement is about."""

    def about(
        self, finding: Finding, package: Thing | None, holding: Holding, subject: Thing | None
    ) -> list[Statement]:
        """The latest first."""
        names = {name.lower() for name in names_of(finding)}
        for name in sorted(names - self._looked_up):
            self._look_up(name)
        keys = {_place(holding, finding), *_keys(package), *_keys(subject)}
        claims = {id(claim): claim for name in names for key in keys for claim in self._claims.get((name, key), ())}
        statements = [
            as_statement(claim.finding, claim.holding, claim.heading)
            for claim in claims.values()
            if _place(claim.holding, claim.finding) == _place(holding, finding) or _applies(claim, package, subject)
        ]
        statements.sort(key=lambda s: (s.input, s.input_hash, s.status, s.justification or "", s.timestamp or ""))
        # Of two at the same instant, the one that keeps the finding open decides.
        statements.sort(key=lambda s: (_instant(s), s.status not in CLEARING), reverse=True)
        if latest := next((s for s in statements if may_speak_for(s, holding.input) or self._trust_unsigned), None):
            latest.decides = True
        return statements

    def _look_up(self, name: str) -> None:
        self._looked_up.add(name)
        if not self._unread:
            return
        wanted = self._unread.intersection(self._store.read(lambda db: index.candidates(db, Field.VULNERABILITY, name)))
        self._unread -= wanted
        for holding, document in opened(self._store, self._store.read(lambda db: holdings(db, wanted))):
            for finding in document.findings([b'"status":']):
                self._remember(_Claim(holding, document.heading, finding, finding.product or document.heading.subject))

    def _remember(self, claim: _Claim) -> None:
        keys: set[object] = {_place(claim.holding, claim.finding)}
        if claim.product or _speaks_of_all_products(claim):
            keys |= _keys(claim.product or claim.finding.component)
        for name in {name.lower() for name in names_of(claim.finding)}:
            for key in keys:
                self._claims[name, key].append(claim)


def _speaks_of_all_products(claim: _Claim) -> bool:
    """Not if it is part of an SBOM or a scan, or links into one that we cannot identify."""
    ref = claim.finding.component and claim.finding.component.ref
    return is_statement(claim.finding, claim.heading) and not (ref or "").startswith(_LINK)


def _place(holding: Holding, finding: Finding) -> tuple[int, Target | None]:
    """A statement always holds for its own component in its own document."""
    return holding.document, finding.component


def _applies(claim: _Claim, package: Thing | None, subject: Thing | None) -> bool:
    about, product = claim.finding.component, claim.product
    if not product:
        return bool(about and _speaks_of_all_products(claim) and (_covers(about, package) or _covers(about, subject)))
    # What an SBOM or a scan says of `app` or `.` is no statement about every other `app` or `.`.
    is_definite = claim.heading.is_vex or bool(product.version or _digests(product))
    return (
        is_definite and _covers(product, subject) and (not about or _covers(about, package) or _covers(about, subject))
    )


def _keys(thing: Thing | None) -> set[str]:
    """Whatever `_covers` takes for the same has one of these in common."""
    return _names(thing) | _digests(thing) if thing else set()


def _names(thing: Thing) -> set[str]:
    stated = parse_purl(thing.purl) if thing.purl else None
    others = thing.cpes if isinstance(thing, Component) else [thing.ref]
    return {name.lower() for name in (thing.name, stated and stated.name, *others) if name}


def _versions(thing: Thing) -> list[str]:
    stated = parse_purl(thing.purl) if thing.purl else None
    return [plain(version) for version in (thing.version, stated and stated.version) if version]


def _digests(thing: Thing) -> set[str]:
    """An image is named by its digest."""
    stated = [*_versions(thing), thing.ref or "", *(thing.hashes if isinstance(thing, Component) else ())]
    return {text for text in stated if text.startswith("sha256:")}


def _covers(named: Thing, thing: Thing | None) -> bool:
    """Whether what a statement names takes in `thing`. Without a version or a digest it names every version."""
    if not thing:
        return False
    if _digests(named) and (_digests(thing) or not named.version):
        return bool(_digests(named) & _digests(thing))
    wanted, stated = (parse_purl(each.purl) if each.purl else None for each in (named, thing))
    if wanted and stated:
        qualifiers = dict(stated.qualifiers)
        same = wanted[:3] == stated[:3] and all(qualifiers.get(key, value) == value for key, value in wanted.qualifiers)
    elif named.name or not (named.ref or "").startswith(_LINK):
        same = (named.name or named.ref or "").lower() in _names(thing)
    else:
        same = bool(thing.ref) and (named.ref or "").partition("#")[2] == thing.ref
    ecosystem = stated.type if stated else None
    return same and (not named.version or any(_takes_in(named, ecosystem, version) for version in _versions(thing)))


def _takes_in(named: Thing, ecosystem: str | None, version: str) -> bool:
    if not (named.version and named.version.startswith("vers:")):
        return version in _versions(named)
    try:
        return Range(named.version).place(ecosystem, version) == "inside"
    except KitError:  # A range that cannot be read covers nothing.
        return False


def as_statement(finding: Finding, holding: Holding, heading: Heading) -> Statement:
    assert finding.status
    origin = holding.input, holding.input_hash, holding.provenance
    timestamp = finding.timestamp or heading.created
    return Statement(finding.status, finding.justification, heading.author, timestamp, *origin, decides=False)


def _instant(statement: Statement) -> datetime:
    return datetime.fromisoformat(statement.timestamp or _UNDATED)
