"""Finds the VEX statements about a finding, and decides whether they overrule it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from kit.model import Component, Finding, Target
from kit.query.answer import CLEARING, Statement
from kit.query.excerpts import Heading
from kit.query.holdings import Holding, holdings, opened
from kit.query.selectors import names_of, parse_purl
from kit.store import index
from kit.store.database import Store
from kit.store.index import Field, Trait

Thing = Component | Target
_UNDATED = "0001-01-01T00:00:00Z"


class _Claim(NamedTuple):
    holding: Holding
    heading: Heading
    finding: Finding
    product: Thing | None
    """The only product that it speaks of. None if it speaks of its component wherever that occurs."""


def is_statement(finding: Finding, heading: Heading) -> bool:
    """In an SBOM or a scan, an entry with a status is both a finding and a statement about it."""
    return bool(finding.status) and not heading.inventory and not finding.suppressed


class Statements:
    """Reads the documents that hold statements as they become relevant."""

    def __init__(self, store: Store, trust_unsigned: bool) -> None:
        self._store = store
        self._trust_unsigned = trust_unsigned
        self._unread = set(store.read(lambda db: index.having(db, Trait.HAS_STATEMENTS)))
        self._looked_up: set[str] = set()
        self._claims: defaultdict[tuple[str, str], list[_Claim]] = defaultdict(list)
        """By a name of the vulnerability, and one of what the statement is about."""

    def about(
        self, finding: Finding, package: Thing | None, holding: Holding, subject: Thing | None
    ) -> list[Statement]:
        """The latest first."""
        names = {name.lower() for name in names_of(finding)}
        for name in sorted(names - self._looked_up):
            self._look_up(name)
        keys = {holding.input_hash, *_keys(package), *_keys(subject)}
        claims = {id(claim): claim for name in names for key in keys for claim in self._claims.get((name, key), ())}
        statements = [
            as_statement(claim.finding, claim.holding, claim.heading)
            for claim in claims.values()
            if (claim.finding == finding if _is_local(claim, holding) else _applies(claim, package, subject))
        ]
        statements.sort(key=lambda s: (s.input, s.input_hash, s.status, s.justification or "", s.timestamp or ""))
        # Of two at the same instant, the one that keeps the finding open decides.
        statements.sort(key=lambda s: (_instant(s), s.status not in CLEARING), reverse=True)
        if latest := next((s for s in statements if s.provenance.verified or self._trust_unsigned), None):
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
        keys = {claim.holding.input_hash}
        if claim.product or _speaks_of_all_products(claim):
            keys |= _keys(claim.product or claim.finding.component)
        for name in {name.lower() for name in names_of(claim.finding)}:
            for key in keys:
                self._claims[name, key].append(claim)


def _speaks_of_all_products(claim: _Claim) -> bool:
    """Not if it is part of an SBOM or a scan, or links into one that we cannot identify."""
    ref = claim.finding.component and claim.finding.component.ref
    return is_statement(claim.finding, claim.heading) and not (ref or "").startswith("urn:cdx:")


def _is_local(claim: _Claim, holding: Holding) -> bool:
    return claim.holding.document == holding.document and not is_statement(claim.finding, claim.heading)


def _applies(claim: _Claim, package: Thing | None, subject: Thing | None) -> bool:
    about = claim.finding.component
    if claim.product:
        return _covers(claim.product, subject) and (not about or _covers(about, package) or _covers(about, subject))
    return about is not None and _speaks_of_all_products(claim) and (_covers(about, package) or _covers(about, subject))


def _keys(thing: Thing | None) -> set[str]:
    if not thing:
        return set()
    stated = parse_purl(thing.purl) if thing.purl else None
    return {key.lower() for key in (thing.name, stated and stated.name, *_digests(thing)) if key}


def _digests(thing: Thing) -> Iterator[str]:
    """An image is named by its digest."""
    stated = parse_purl(thing.purl) if thing.purl else None
    versions = thing.version, stated and stated.version
    yield from (version for version in versions if version and version.startswith("sha256:"))
    if isinstance(thing, Component):
        yield from (digest for digest in thing.hashes if digest.startswith("sha256:"))


def _covers(named: Thing, thing: Thing | None) -> bool:
    """Whether what a statement names takes in `thing`. Without a version it names every version."""
    if not thing:
        return False
    if set(_digests(named)).intersection(_digests(thing)):
        return True
    wanted, stated = (parse_purl(each.purl) if each.purl else None for each in (named, thing))
    if wanted and stated:
        qualifiers = dict(stated.qualifiers)
        same = wanted[:3] == stated[:3] and all(qualifiers.get(key, value) == value for key, value in wanted.qualifiers)
    elif named.name:
        same = named.name.lower() in _keys(thing)
    else:  # A link into an SBOM: its address, then the component's ref.
        same = bool(thing.ref) and (named.ref or "").partition("#")[2] == thing.ref
    version = named.version or (wanted and wanted.version)
    return same and (not version or version in (thing.version, stated and stated.version))


def as_statement(finding: Finding, holding: Holding, heading: Heading) -> Statement:
    assert finding.status
    origin = holding.input, holding.input_hash, holding.provenance
    timestamp = finding.timestamp or heading.created
    return Statement(finding.status, finding.justification, heading.author, timestamp, *origin, decides=False)


def _instant(statement: Statement) -> datetime:
    return datetime.fromisoformat(statement.timestamp or _UNDATED)
