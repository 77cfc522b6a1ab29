"""The one place that gives a finding its state, from the VEX statements about it."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from kit.inventory.answer import State, Statement
from kit.inventory.covers import LINK, Key, Thing, covers, is_definite, keys_naming, keys_of
from kit.inventory.view import AcceptedFile, View
from kit.model.record import CLEARING, Component, Finding, Target
from kit.model.summary import RecordSummary
from kit.store.findings import StoredFinding
from kit.trust import scopes

_UNDATED = "0001-01-01T00:00:00Z"


class Assessment(NamedTuple):
    state: State
    statements: tuple[Statement, ...] = ()
    """The latest first."""


class _Stated(NamedTuple):
    """A statement in one of its files."""

    file: AcceptedFile
    finding: Finding

    @property
    def product(self) -> Thing | None:
        """The only product that it speaks of. None if it speaks of its component wherever that occurs."""
        return self.finding.product or self.file.summary.subject


class _Index:
    """The statements about one vulnerability, by what they name, so that a finding meets only those that may apply."""

    def __init__(self) -> None:
        self.in_own_document: defaultdict[tuple[int, Target | None], list[_Stated]] = defaultdict(list)
        self.by_product: defaultdict[Key | None, defaultdict[Key | None, list[_Stated]]] = defaultdict(
            lambda: defaultdict(list)
        )

    def add(self, stated: _Stated) -> None:
        product, about = stated.product, stated.finding.component
        self.in_own_document[stated.file.arrival.document, about].append(stated)
        if _speaks_of_others(stated):
            for product_key in keys_naming(product) if product else [None]:
                for package_key in keys_naming(about) if about else [None]:
                    self.by_product[product_key][package_key].append(stated)

    def about(self, subject: Thing | None, package: Thing) -> list[_Stated]:
        products = [self.by_product[key] for key in (None, *keys_of(subject)) if key in self.by_product]
        keys = [None, *keys_of(package), *keys_of(subject)] if products else []
        return [stated for named in products for key in keys for stated in named.get(key, ())]


def is_statement(finding: Finding, summary: RecordSummary) -> bool:
    """In an SBOM or a scan, an entry with a status is both a finding and a statement about it."""
    return bool(finding.status) and summary.is_vex


def may_speak_for(statement: Statement, path: str) -> bool:
    """A scoped key vouches for nothing outside its scope, so one vendor cannot clear another's finding."""
    return any(not signer.scope or scopes.matching([signer.scope], path) for signer in statement.provenance.signers)


class States:
    """Reads the statements about each vulnerability when a finding first names it."""

    def __init__(self, view: View, trust_unsigned: bool = False) -> None:
        self._view, self._trust_unsigned = view, trust_unsigned
        self._any_statements = view.read(lambda db: db.findings.any_statements())
        self._indexes: dict[str, _Index] = {}
        self._files: dict[int, list[AcceptedFile]] = {}

    def of(self, file: AcceptedFile, stored: StoredFinding, package: Component) -> Assessment:
        finding = stored.finding
        if is_statement(finding, file.summary):
            return Assessment("statement", (_shown(_Stated(file, finding)),))
        if not self._any_statements:
            return Assessment("open")
        statements = [_shown(stated) for stated in self._about(file, finding, package)]
        statements.sort(key=lambda s: (s.input, s.input_hash, s.status, s.justification or "", s.timestamp or ""))
        # Of two at the same instant, the one that keeps the finding open decides.
        statements.sort(key=lambda s: (_instant(s), s.status not in CLEARING), reverse=True)
        latest = next((s for s in statements if may_speak_for(s, file.arrival.input) or self._trust_unsigned), None)
        if latest:
            latest.decides = True
        return Assessment("overruled" if latest and latest.status in CLEARING else "open", tuple(statements))

    def _about(self, file: AcceptedFile, finding: Finding, package: Component) -> list[_Stated]:
        subject, found = file.summary.subject, list[_Stated]()
        package = replace(package, ref=finding.component and finding.component.ref)
        for index in map(self._index_of, {name.upper() for name in finding.names}):
            found += index.in_own_document.get((file.arrival.document, finding.component), ())
            found += [stated for stated in index.about(subject, package) if _applies(stated, package, subject)]
        return list({(stated.file.arrival.id, stated.finding): stated for stated in found}.values())

    def _index_of(self, name: str) -> _Index:
        if name not in self._indexes:
            index = self._indexes[name] = _Index()
            found = self._view.read(lambda db: db.findings.statements(name))
            if unread := {stored.document for stored in found if stored.document not in self._files}:
                self._files |= {document: [] for document in unread}
                for file in self._view.files(unread):
                    self._files[file.arrival.document].append(file)
            for stored in found:
                for file in self._files[stored.document]:
                    index.add(_Stated(file, stored.finding))
        return self._indexes[name]


def _speaks_of_others(stated: _Stated) -> bool:
    """Whether it reaches beyond its own document."""
    summary, about = stated.file.summary, stated.finding.component
    if product := stated.product:  # What a scan says of `app` or `.` is no statement about every other `app` or `.`.
        return summary.is_vex or is_definite(product)
    return summary.is_vex and about is not None and not (about.ref or "").startswith(LINK)


def _applies(stated: _Stated, package: Thing, subject: Thing | None) -> bool:
    about, product = stated.finding.component, stated.product
    return (not product or covers(product, subject)) and (not about or covers(about, package) or covers(about, subject))


def _shown(stated: _Stated) -> Statement:
    (arrival, summary, _), finding = stated
    assert finding.status
    origin, timestamp = (arrival.input, arrival.input_hash, arrival.provenance), finding.timestamp or summary.created
    return Statement(finding.status, finding.justification, summary.author, timestamp, *origin, decides=False)


def _instant(statement: Statement) -> datetime:
    return datetime.fromisoformat(statement.timestamp or _UNDATED)
