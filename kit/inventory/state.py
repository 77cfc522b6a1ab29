"""The one place that gives a finding its state, from the VEX statements about it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from kit.inventory.answer import Ignored, State, Statement
from kit.inventory.signers import Signers
from kit.inventory.statements import Index, Place, Stated
from kit.inventory.view import AcceptedFile, View
from kit.model.record import CLEARING, Finding
from kit.model.summary import RecordSummary
from kit.model.verdict import Party

_UNSIGNED: Party = ("unsigned",)
_FIRST, _LAST = "0001-01-01T00:00:00Z", "9999-12-31T00:00:00Z"


class Assessment(NamedTuple):
    state: State
    statements: tuple[Statement, ...] = ()
    """The latest first."""


def is_statement(finding: Finding, summary: RecordSummary) -> bool:
    """In an SBOM or a scan, an entry with a status is both a finding and a statement about it."""
    return bool(finding.status) and (summary.is_vex or finding.statement_only)


class States:
    """Reads the statements about each vulnerability when a finding first names it. Ask file by file."""

    def __init__(self, view: View, trust_unsigned: bool = False) -> None:
        self._view, self._trust_unsigned = view, trust_unsigned
        self._any_statements = view.read(lambda db: db.findings.any_statements())
        self._indexes: dict[str, Index] = {}
        self._files: dict[int, list[AcceptedFile]] = {}
        self._is_advisory: dict[str, bool] = {}
        self._place: Place | None = None

    def of(self, file: AcceptedFile, finding: Finding, position: int) -> Assessment:
        """`position` is that of its package in the file's contents. The finding need not be a stored one."""
        if is_statement(finding, file.summary):
            line = _shown(Stated(file, finding))
            line.ignored = self._fault(Stated(file, finding))
            return Assessment("statement", (line,))
        if not self._any_statements or not (found := self._about(file, finding, position)):
            return Assessment("open")
        shown = [_shown(stated) for stated in found]
        # An advisory about several CVEs is judged once for each.
        parts: list[str | None] = [*sorted(_cves_of(finding))] or [None]
        reasons: defaultdict[int, list[Ignored | None]] = defaultdict(list)
        cleared = []
        for part in parts:
            about = {n: stated for n, stated in enumerate(found) if self._is_about(stated, file, finding, part)}
            clears, ignored = self._weigh(about, file)
            cleared.append(clears)
            for number in about:
                reasons[number].append(ignored.get(number))
        for number, stated in reasons.items():
            line = shown[number]
            line.ignored = None if None in stated else stated[0]
            if not line.ignored and line.status in CLEARING and not all(cleared):
                line.ignored = "other_cves" if any(cleared) else "contradicted"
            line.decides = not line.ignored
        for number, line in enumerate(shown):
            if number not in reasons:
                line.ignored = "no_alias"
        return Assessment("overruled" if all(cleared) else "open", tuple(shown))

    def _weigh(self, about: dict[int, Stated], file: AcceptedFile) -> tuple[bool, dict[int, Ignored]]:
        """Whether these statements, latest first, clear one vulnerability, and why some of them do not count."""
        owners = self._signers.parties(file.arrival.provenance)
        ignored: dict[int, Ignored] = {}
        heard: set[Party] = set()
        counting, objecting = [], {}
        for number, stated in about.items():
            if fault := self._fault(stated):
                ignored[number] = fault
                continue
            provenance = stated.file.arrival.provenance
            parties = self._signers.parties(provenance) or {_UNSIGNED}
            speakers = parties & (owners | self._signers.granted(provenance, file.arrival.input) | {_UNSIGNED})
            if speakers - heard:
                counting.append(stated)
            else:
                ignored[number] = "outdated" if speakers else "not_authorized"
                if parties - heard and stated.finding.status == "affected":
                    objecting[number] = stated
            heard |= parties
        if not counting or any(stated.finding.status not in CLEARING for stated in counting):
            return False, ignored
        since = {number for number, stated in objecting.items() if _rank(stated) > _rank(counting[-1])}
        return not since, {number: reason for number, reason in ignored.items() if number not in since}

    def _fault(self, stated: Stated) -> Ignored | None:
        """Why it counts for no finding at all."""
        file, finding = stated
        if finding.unreadable:
            return "unreadable"
        last_run, latest = self._unchecked
        if file.arrival.run <= last_run and finding.status in CLEARING and (_date(stated) or "") > latest:
            return "future"
        return None if file.arrival.provenance.verified or self._trust_unsigned else "unsigned"

    def _is_about(self, stated: Stated, file: AcceptedFile, finding: Finding, cve: str | None) -> bool:
        """Whether a statement that shares a name with the finding speaks of this one of its CVEs."""
        said, name = stated.finding, stated.finding.id.upper()
        is_own = stated.file.arrival.document == file.arrival.document and said.id == finding.id
        if is_own and _cves_of(said) == _cves_of(finding):
            return True
        if cves([name]) and cve:
            return name == cve
        if name == finding.id.upper():
            return True
        own, theirs = _cves_of(finding), _cves_of(said)
        if said.status not in CLEARING:
            return not (cve and theirs) or cve in theirs
        if cve and theirs:
            return theirs == {cve}
        shared = {one.upper() for one in said.names} & {one.upper() for one in finding.names}
        return len(own | theirs) < 2 and not all(map(self._names_several, shared))

    def _names_several(self, name: str) -> bool:
        """Whether stored documents give this name to more than one CVE, as Trivy does a distribution's advisory."""
        if name not in self._is_advisory:
            beside = self._view.read(lambda db: db.findings.names_beside(name))
            self._is_advisory[name] = len(cves(other for names in beside for other in names)) > 1
        return self._is_advisory[name]

    def _about(self, file: AcceptedFile, finding: Finding, position: int) -> list[Stated]:
        """The latest first."""
        if not self._place or self._place.file.arrival.id != file.arrival.id:
            self._place = Place(self._view, file)
        indexes = map(self._index_of, {*map(str.upper, finding.names), *_cves_of(finding)})
        found = (stated for index in indexes for stated in index.about(self._place, finding, position))
        distinct = {(stated.file.arrival.id, stated.finding): stated for stated in found}
        return sorted(sorted(distinct.values(), key=_origin), key=_rank, reverse=True)

    def _index_of(self, name: str) -> Index:
        if name not in self._indexes:
            index = self._indexes[name] = Index()
            found = self._view.read(lambda db: db.findings.statements(name))
            if unread := {stored.document for stored in found if stored.document not in self._files}:
                self._files |= {document: [] for document in unread}
                for file in self._view.files(unread):
                    self._files[file.arrival.document].append(file)
            for stored in found:
                for file in self._files[stored.document]:
                    index.add(file, stored)
        return self._indexes[name]

    @cached_property
    def _signers(self) -> Signers:
        return Signers(self._view)

    @cached_property
    def _unchecked(self) -> tuple[int, str]:
        return self._view.read(lambda db: db.settings.unchecked_dates())


def cves(names: Iterable[str]) -> set[str]:
    return {name for name in map(str.upper, names) if name.startswith("CVE-")}


def _cves_of(finding: Finding) -> set[str]:
    return cves((*finding.names, *finding.related))


def _date(stated: Stated) -> str | None:
    return stated.finding.timestamp or stated.file.summary.created


def _rank(stated: Stated) -> tuple[datetime, bool, bool]:
    """Where dates do not order two statements, the one that keeps the finding open is the later."""
    keeps_open = stated.finding.status not in CLEARING
    instant = datetime.fromisoformat(_date(stated) or (_LAST if keeps_open else _FIRST))
    return instant, keeps_open, stated.finding.status == "affected"


def _origin(stated: Stated) -> tuple[str, ...]:
    return stated.file.arrival.input, stated.file.arrival.input_hash, repr(stated.finding)


def _shown(stated: Stated) -> Statement:
    arrival, finding = stated.file.arrival, stated.finding
    assert finding.status
    said = finding.status, finding.justification, stated.file.summary.author, _date(stated)
    origin = arrival.input, arrival.input_hash, arrival.provenance
    return Statement(*said, *origin, False, finding.id, finding.detail, finding.action)
