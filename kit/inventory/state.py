"""The one place that gives a finding its state, from the site's decisions and the VEX statements about it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from kit.inventory.answer import Decided, Ignored, State, Statement
from kit.inventory.products import Products
from kit.inventory.signers import Signers
from kit.inventory.statements import Index, Place, Stated, Things
from kit.inventory.triaged import Ruling, Rulings
from kit.inventory.view import AcceptedFile, View
from kit.model import tracking
from kit.model.record import CLEARING, Finding
from kit.model.summary import RecordSummary
from kit.model.verdict import Party
from kit.store.findings import StoredFinding
from kit.store.tables import Tables

_UNSIGNED: Party = ("unsigned",)
_MOST_UNSIFTED = 256
"""After so many names, one read of all that statements have spares most others their search."""
_ROWS_PER_READ = 2_000
"""A name's statements are read together, even if they are more."""
_FIRST, _LAST = "0001-01-01T00:00:00Z", "9999-12-31T00:00:00Z"


class Assessment(NamedTuple):
    state: State
    statements: tuple[Statement, ...] = ()
    """The latest first."""
    decision: Decided | None = None


_OPEN = Assessment("open")


def is_statement(finding: Finding, summary: RecordSummary) -> bool:
    """In an SBOM or a scan, an entry with a status is both a finding and a statement about it."""
    return bool(finding.status) and (summary.is_vex or finding.statement_only)


class States:
    """Reads the statements about each vulnerability when a finding first names it. Ask file by file."""

    def __init__(self, view: View, trust_unsigned: bool = False, products: Products | None = None) -> None:
        self._view, self._trust_unsigned, self._products = view, trust_unsigned, products or Products(view)
        self._any_statements = view.read(lambda db: db.findings.any_statements())
        self._indexes: dict[str, Index] = {}
        self._files: dict[int, list[AcceptedFile]] = {}
        self._spoken_of: dict[tuple[object, ...], list[Index]] = {}
        """By all the names of a finding. Few have any."""
        self._is_advisory: dict[str, bool] = {}
        self._things: Things = {}
        self._places: tuple[object, list[Place]] = None, []
        """Of the file that was last asked about."""

    def load(self, findings: Iterable[Finding]) -> None:
        """Read at once what `of` will need for these."""
        if not self._any_statements:
            return
        unseen = {key: names_of(one) for one in findings if (key := _key(one)) not in self._spoken_of}
        names = {name for some in unseen.values() for name in some if name not in self._indexes}
        if len(self._indexes) + len(names) > _MOST_UNSIFTED:
            names &= self._all_names
        unread = sorted(names, reverse=True)
        while unread:
            found = self._view.read(partial(_statements, unread))
            del unread[-len(found) :]
            self._add_indexes(found)
        for key, some in unseen.items():
            self._spoken_of[key] = [index for name in some if (index := self._indexes.get(name))]

    def of(self, file: AcceptedFile, finding: Finding, position: int, outer: AcceptedFile | None = None) -> Assessment:
        """`position` is that of its package in the file's contents. The finding need not be a stored one.

        `outer` is a product that links to the file, if the finding is to be judged as that product's.
        """
        if is_statement(finding, file.summary):
            line = _shown(Stated(file, finding))
            line.ignored = self._fault(Stated(file, finding))
            return Assessment("statement", (line,))
        holders = [outer, file] if outer else [file]
        found = self._about(file, finding, position, outer) if self._any_statements else []
        rulings = self._rulings_on(holders, finding, position) if self._products.decisions.triaged else []
        if not (found or rulings):
            return _OPEN
        # An advisory about several CVEs is judged once for each.
        parts: list[str | None] = [*sorted(cves_of(finding))] or [None]
        reasons: defaultdict[int, list[Ignored | None]] = defaultdict(list)
        cleared, deciding = [], []
        for part in parts:
            about = {n: stated for n, stated in enumerate(found) if self._speaks_of(stated, file, finding, part)}
            clears, ignored = self._weigh(about, holders)
            if ruling := next((one for one in rulings if self._rules_on(one, finding, part)), None):
                clears, ignored = ruling.triage.status in CLEARING, {n: ignored.get(n, "triaged") for n in about}
                deciding.append(ruling)
            cleared.append(clears)
            for number in about:
                reasons[number].append(ignored.get(number))
        shown = [_shown(stated) for stated in found]
        for number, line in enumerate(shown):
            stated = reasons.get(number, ["no_alias"])
            line.ignored = None if None in stated else stated[0]
            if not line.ignored and line.status in CLEARING and not all(cleared):
                line.ignored = "other_cves" if any(cleared) else "contradicted"
            line.decides = not line.ignored
        return Assessment("overruled" if all(cleared) else "open", tuple(shown), _decided(deciding))

    def aliases_decided(self, name: str, finding: Finding) -> tuple[str, ...] | None:
        """What else a decision that calls the finding by this name is about. None if it is no name of the finding."""
        name, own = name.upper(), cves_of(finding)
        if len(own) > 1:
            return () if name in own else tuple(sorted(own)) if name == finding.id.upper() else None
        is_advisory = name in map(str.upper, finding.related) or self._names_several(name)
        if name != finding.id.upper() and not cves([name]) and is_advisory:
            return None
        others = {other.upper(): other for other in (*own, *finding.names) if other.upper() != name}
        return tuple(sorted(other for key, other in others.items() if key in own or not self._names_several(key)))

    def _rulings_on(self, holders: list[AcceptedFile], finding: Finding, position: int) -> list[Ruling]:
        if not self._rulings.mention(names := names_of(finding)):
            return []
        [package] = self._view.packages([holders[-1].contents.packages[position]]).values()
        return list(self._rulings.about(names, package, (self._products.of(*one[:2]) for one in holders)))

    def _rules_on(self, ruling: Ruling, finding: Finding, cve: str | None) -> bool:
        """A CVE that an advisory gained since was not decided."""
        said = ruling.said
        return self._is_about(said, finding, cve) and (not cve or cve in (cves_of(said) or {cve}))

    def _weigh(self, about: dict[int, Stated], holders: list[AcceptedFile]) -> tuple[bool, dict[int, Ignored]]:
        """Whether these statements, latest first, clear one vulnerability, and why some of them do not count."""
        owners = {_UNSIGNED}.union(*(self._signers.parties(file.arrival.provenance) for file in holders))
        ignored: dict[int, Ignored] = {}
        heard: set[Party] = set()
        counting, objecting = [], {}
        for number, stated in about.items():
            if fault := self._fault(stated):
                ignored[number] = fault
                continue
            provenance = stated.file.arrival.provenance
            parties = self._signers.parties(provenance) or {_UNSIGNED}
            speakers = parties & owners.union(
                *(self._signers.granted(provenance, one.arrival.input) for one in holders)
            )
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
        can_be_replaced = not file.summary.is_vex or file.summary.format == tracking.FORMAT
        if can_be_replaced and self._products.of(file.arrival, file.summary).superseded_by:
            return "superseded"
        last_run, latest = self._unchecked
        if file.arrival.run <= last_run and finding.status in CLEARING and (_date(stated) or "") > latest:
            return "future"
        return None if file.arrival.provenance.verified or self._trust_unsigned else "unsigned"

    def _speaks_of(self, stated: Stated, file: AcceptedFile, finding: Finding, cve: str | None) -> bool:
        said = stated.finding
        is_own = stated.file.arrival.document == file.arrival.document and said.id == finding.id
        return (is_own and cves_of(said) == cves_of(finding)) or self._is_about(said, finding, cve)

    def _is_about(self, said: Finding, finding: Finding, cve: str | None) -> bool:
        """Whether a statement that shares a name with the finding speaks of this one of its CVEs."""
        name = said.id.upper()
        if cves([name]) and cve:
            return name == cve
        if name == finding.id.upper():
            return True
        own, theirs = cves_of(finding), cves_of(said)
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

    def _about(self, file: AcceptedFile, finding: Finding, position: int, outer: AcceptedFile | None) -> list[Stated]:
        """The latest first."""
        if (names := _key(finding)) not in self._spoken_of:
            self.load([finding])
        if not (indexes := self._spoken_of[names]):
            return []
        if self._places[0] != (key := (file.arrival.id, outer and outer.arrival.id)):
            self._places = key, [Place(self._view, one, self._things) for one in (file, *_as_part_of(file, outer))]
        _, places = self._places
        found = (stated for index in indexes for place in places for stated in index.about(place, finding, position))
        distinct = {(stated.file.arrival.id, stated.finding): stated for stated in found}
        if len(distinct) < 2:
            return list(distinct.values())
        return sorted(sorted(distinct.values(), key=_origin), key=_rank, reverse=True)

    def _add_indexes(self, found: dict[str, list[StoredFinding]]) -> None:
        if unread := {one.document for some in found.values() for one in some if one.document not in self._files}:
            self._files |= {document: [] for document in unread}
            for file in self._view.files(unread):
                self._files[file.arrival.document].append(file)
        for name, some in found.items():
            index = self._indexes[name] = Index()
            for stored in some:
                for file in self._files[stored.document]:
                    index.add(file, stored)

    @cached_property
    def _all_names(self) -> set[str]:
        return self._view.read(lambda db: db.findings.statement_names())

    @cached_property
    def _rulings(self) -> Rulings:
        return Rulings(self._products.decisions)

    @cached_property
    def _signers(self) -> Signers:
        return Signers(self._view)

    @cached_property
    def _unchecked(self) -> tuple[int, str]:
        return self._view.read(lambda db: db.settings.unchecked_dates())


def cves(names: Iterable[str]) -> set[str]:
    return {name for name in map(str.upper, names) if name.startswith("CVE-")}


def cves_of(finding: Finding) -> set[str]:
    return cves((*finding.names, *finding.related))


def names_of(finding: Finding) -> set[str]:
    return {*map(str.upper, finding.names), *cves_of(finding)}


def _key(finding: Finding) -> tuple[object, ...]:
    return finding.id, finding.aliases, finding.related


def _statements(names: list[str], db: Tables) -> dict[str, list[StoredFinding]]:
    """Of the last few names."""
    found, rows = {}, 0
    for name in reversed(names):
        found[name] = db.findings.statements(name)
        if (rows := rows + 1 + len(found[name])) >= _ROWS_PER_READ:
            break
    return found


def _as_part_of(file: AcceptedFile, outer: AcceptedFile | None) -> list[AcceptedFile]:
    """The file as if the outer product were its subject, so that statements about that product reach its packages."""
    if not (outer and outer.summary.subject):
        return []
    own = file.summary.subject
    subject = replace(outer.summary.subject, ref=own.ref if own else None)  # A ref holds only in its own document.
    return [file._replace(summary=replace(file.summary, subject=subject))]


def _decided(rulings: list[Ruling]) -> Decided | None:
    """Of those on an advisory's CVEs, one that keeps it open goes first, and then the latest."""
    if not rulings:
        return None
    first = max(rulings, key=lambda ruling: (ruling.triage.status not in CLEARING, ruling.entry))
    entry, triage = first.entry, first.triage
    further = tuple(sorted({ruling.entry for ruling in rulings} - {entry}))
    return Decided(triage.status, triage.reason, triage.by, entry, triage.vulnerability, triage.justification, further)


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
