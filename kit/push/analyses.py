"""What the site holds of each finding in a project, as Dependency-Track's analyses. Nothing here sends anything."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from kit.export.cyclonedx import analysis_of
from kit.export.fields import Json, stated
from kit.export.states import standing
from kit.inventory.state import Assessment, States
from kit.inventory.view import AcceptedFile, View
from kit.model import purl
from kit.model.record import CLEARING, Component, Finding
from kit.parsing import jsonio
from kit.push.run import NotApplied, WhyNot

OURS = "ingest-kit: "
"""Starts the detail of each analysis that we send, which tells it from an analyst's own."""
_WITHDRAWN = {"state": "in_triage", "detail": OURS + "What was said of this finding no longer holds."}
_Identity = tuple[str | None, ...]
_SOURCES = {"CVE": "NVD", "GHSA": "GITHUB", "SNYK": "SNYK"}


class Package(Struct, frozen=True):
    name: str = ""
    group: str | None = None
    version: str | None = None
    purl: str | None = None

    def identities(self) -> Iterator[_Identity]:
        """Dependency-Track takes packages for the same if they share one of these."""
        yield tuple((part or "").strip() for part in (self.group, self.name, self.version))
        if parts := purl.parse(self.purl) if self.purl else None:
            yield parts.type, parts.namespace, parts.name, parts.version


class _Vulnerability(Struct, rename="camel"):
    vuln_id: str
    source: str
    aliases: list[dict[str, str | None]] = []


class _Analysis(Struct):
    state: str | None = None
    detail: str | None = None


class TheirFinding(Struct):
    """An item of `GET /api/v1/finding/project/UUID`."""

    component: Package
    vulnerability: _Vulnerability
    analysis: _Analysis | None = None


class Analysis(Struct, frozen=True):
    vulnerability: str
    source: str
    package: Package
    body: Json

    def not_applied(self, why: WhyNot) -> NotApplied:
        name = "@".join(filter(None, [self.package.name, self.package.version]))
        return NotApplied(self.vulnerability, self.package.purl or name or None, self.body["state"], why)


class Plan(NamedTuple):
    to_send: list[Analysis]
    applied: int
    not_applied: list[NotApplied]


class _Judged(NamedTuple):
    finding: Finding
    position: int
    body: Json | None
    """None if nobody who counts has said anything."""


class Speakers:
    """What the VEX documents of one push name, and which of them were heard."""

    def __init__(self, view: View, documents: Iterable[int]) -> None:
        self._view, self._documents = view, documents
        self.heard: set[str] = set()
        """The hash of each document whose statement decides a finding."""
        self.decisions: set[int] = set()
        """The entry of each triage decision that does."""

    @cached_property
    def named(self) -> dict[_Identity, set[str]]:
        """The vulnerabilities that statements name in each package."""
        found = defaultdict(set)
        for file in self._view.files(self._documents):
            for row, component in self._view.findings(file):
                for identity in _package(component).identities():
                    found[identity].add(row.finding.id)
        return found


class Analyses:
    """For one document."""

    def __init__(self, view: View, states: States, file: AcceptedFile, speakers: Speakers) -> None:
        self._states, self._file, self._speakers = states, file, speakers
        known = view.packages(file.contents.packages)
        self._packages = [_package(known[number]) for number in file.contents.packages]
        self._positions = defaultdict[_Identity, list[int]](list)
        for position, package in enumerate(self._packages[: file.contents.present]):
            for identity in package.identities():
                self._positions[identity].append(position)
        self._own = defaultdict[tuple[int, str], list[_Judged]](list)
        self._reported = [
            self._judged(row.finding, row.position) for row, _ in view.findings(file) if not row.finding.statement_only
        ]
        for judged in self._reported:
            for name in judged.finding.names:
                self._own[judged.position, name.upper()].append(judged)

    def against(self, theirs: list[TheirFinding]) -> Plan:
        """Each of their findings is judged as one of ours would be, whether the document states it or not."""
        to_send, applied, left, reached = [], 0, [], set[int]()
        for found in theirs:
            name, now = found.vulnerability.vuln_id, found.analysis or _Analysis()
            aliases = {alias for named in found.vulnerability.aliases for alias in named.values() if alias} - {name}
            judged = self._about(Finding(id=name, aliases=tuple(sorted(aliases)), severity="unknown"), found.component)
            reached.update(map(id, judged))
            is_ours, is_unset = (now.detail or "").startswith(OURS), now.state in (None, "NOT_SET")
            body, is_disputed = _agreed(judged)
            analysis = Analysis(name, found.vulnerability.source, found.component, body or _WITHDRAWN)
            if is_disputed:
                left += _left(analysis, judged, "indistinct")
            if not (body or is_ours):
                continue
            same_state = analysis.body["state"] == (now.state or "").lower()
            if same_state and (not is_ours or analysis.body["detail"].strip() == (now.detail or "").strip()):
                applied += bool(body)
            elif is_ours or is_unset:
                to_send.append(analysis)
            else:
                left.append(analysis.not_applied("analysed_there"))
        unreached = (one for one in self._reported if one.body and id(one) not in reached)
        return Plan(to_send, applied, [*left, *(self._guessed(one).not_applied("no_finding") for one in unreached)])

    def unseen(self, sent_before: Iterable[Analysis]) -> Plan:
        """Where their findings cannot be read, those that the document or a statement names stand in."""
        stated_only = (
            self._judged(Finding(id=name, severity="unknown"), position)
            for identity, positions in self._positions.items()
            for name in sorted(self._speakers.named.get(identity, ()))
            for position in positions
            if (position, name.upper()) not in self._own
        )
        to_send, left = {}, []
        for one in filter(lambda one: one.body, [*self._reported, *stated_only]):
            analysis = self._guessed(one)
            if one.position >= self._file.contents.present:
                left.append(analysis.not_applied("no_finding"))
            elif not _agreed(self._about(one.finding, analysis.package))[0]:
                left.append(analysis.not_applied("indistinct"))
            else:
                to_send[analysis.vulnerability, analysis.package] = analysis
        for old in sent_before:
            withdrawn = Analysis(old.vulnerability, old.source, old.package, _WITHDRAWN)
            finding = Finding(id=old.vulnerability, severity="unknown")
            body, _ = _agreed(self._about(finding, old.package))
            to_send.setdefault((old.vulnerability, old.package), replace(withdrawn, body=body or _WITHDRAWN))
        return Plan(list(to_send.values()), 0, left)

    def _guessed(self, judged: _Judged) -> Analysis:
        """An id does not always tell its source."""
        name = judged.finding.id
        source = _SOURCES.get(name.partition("-")[0], "OSV")
        return Analysis(name, source, self._packages[judged.position], judged.body or _WITHDRAWN)

    def _about(self, finding: Finding, package: Package) -> list[_Judged]:
        """In each of our packages that an analysis of this one would reach."""
        positions = sorted({at for identity in package.identities() for at in self._positions.get(identity, ())})
        names = [name.upper() for name in finding.names]
        judged = []
        for position in positions:
            # Under its own id or, if that is no CVE, an alias: their aliases join an advisory's CVEs.
            usable = names[:1] if names[0].startswith("CVE-") or (position, names[0]) in self._own else names
            own = [one for name in usable for one in self._own.get((position, name), ())]
            covers = own and {name for name in usable if name.startswith("CVE-")} <= _names(own)
            judged += own if covers else [self._judged(finding, position)]
        return judged

    def _judged(self, finding: Finding, position: int) -> _Judged:
        assessment = self._states.of(self._file, finding, position)
        return _Judged(finding, position, self._body(finding, assessment))

    def _body(self, finding: Finding, assessment: Assessment) -> Json | None:
        if assessment.state == "statement":
            return None
        said = standing(replace(finding, status=None), assessment)
        if not said.status or (said.status in CLEARING) != (assessment.state == "overruled"):
            return None
        self._speakers.heard.update(statement.input_hash for statement in assessment.statements if statement.decides)
        if decided := assessment.decision:
            self._speakers.decisions.update([decided.entry, *decided.further_entries])
        body = analysis_of(said)
        return body | {"detail": OURS + body.get("detail", said.status)}


def _names(judged: list[_Judged]) -> set[str]:
    return {name.upper() for one in judged for name in one.finding.names}


def _agreed(judged: list[_Judged]) -> tuple[Json | None, bool]:
    """One analysis reaches all, so it clears only what is cleared in each. Also says whether they differ."""
    states = {one.body and one.body["state"] for one in judged}
    if states <= {"not_affected", "resolved"} or len(states) == 1:
        return next((one.body for one in judged), None), False
    return None, True


def _left(analysis: Analysis, judged: list[_Judged], why: WhyNot) -> list[NotApplied]:
    return [replace(analysis, body=one.body).not_applied(why) for one in judged if one.body][:1]


def _package(component: Component) -> Package:
    return Package(component.name, component.group, component.version, component.purl)


def vex(analyses: list[Analysis]) -> bytes:
    """An entry counts only with a source, and its `affects` only if the VEX itself lists the package."""
    refs = {package: f"p{number}" for number, package in enumerate(dict.fromkeys(one.package for one in analyses))}
    components = [{"type": "library", "bom-ref": ref, "name": ""} | stated(asdict(one)) for one, ref in refs.items()]
    vulnerabilities = [
        {
            "id": one.vulnerability,
            "source": {"name": one.source},
            "analysis": one.body,
            "affects": [{"ref": refs[one.package]}],
        }
        for one in analyses
    ]
    start = {"bomFormat": "CycloneDX", "specVersion": "1.6", "version": 1}
    return jsonio.encode(start | {"components": components, "vulnerabilities": vulnerabilities})
