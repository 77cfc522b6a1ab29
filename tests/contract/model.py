"""A plain, slow model of a site's inventory. It shares no code with the kit, and works everything out on each question.

Where the rules leave a choice, it makes the one that docs/products.md and vex.md state.
"""

from dataclasses import dataclass, field
from fnmatch import fnmatch
from typing import NamedTuple

A, B, FED = "CVE-2031-1001", "CVE-2031-1002", "CVE-2031-1003"
ALIAS, ADVISORY = "GHSA-aaaa-bbbb-cccc", "DSA-1-1"
CVES = {A: {A}, B: {B}, FED: {FED}, ALIAS: {A}, ADVISORY: {A, B}}
FED_PACKAGE = "zip", "1.0.0"
"""The one package that the site's feed says is vulnerable."""
CLEARING = "not_affected", "fixed"
FUTURE = "2099-01-01"
OF_SIGNATURES = "E2003", "E2005"


class Key(NamedTuple):
    name: str
    scope: str | None = None
    vex_for: str | None = None

    @property
    def signer(self):
        return self.scope or self.name


class Said(NamedTuple):
    """A VEX statement. Without a version or a package it is about all."""

    vulnerability: str
    status: str
    date: str | None
    product: str | None
    version: str | None
    package: tuple | None


class Reported(NamedTuple):
    vulnerability: str
    package: tuple
    status: str | None = None


class Document(NamedTuple):
    kind: str
    """sbom, report, vex or broken."""
    number: int
    """Makes its bytes its own."""
    product: str | None = None
    version: str | None = None
    date: str | None = None
    serial: int | None = None
    revision: int = 1
    packages: tuple = ()
    reported: tuple = ()
    statements: tuple = ()

    @property
    def is_empty(self):
        return self.kind == "sbom" and not self.packages


class File(NamedTuple):
    input: str
    document: Document


class Arrival(NamedTuple):
    file: File
    key: Key | None


class Finding(NamedTuple):
    file: File
    vulnerability: str
    package: tuple


@dataclass
class Decision:
    entry: int
    cve: str
    product: str
    carries_over: bool
    status: str
    made_on: list
    """Each a finding, with its release's version and its signer at the time."""


def is_real(version):
    return version not in (None, "latest")


def is_later(version, than):
    return is_real(version) and is_real(than) and [*map(int, version.split("."))] > [*map(int, than.split("."))]


@dataclass
class Model:
    keys: list
    revoked: set = field(default_factory=set)
    runs: int = 0
    arrivals: dict = field(default_factory=dict)
    """The run in which each first came, in that order."""
    removed: set = field(default_factory=set)
    places: dict = field(default_factory=dict)
    """When each document that was ever removed was first seen: bytes that arrive again change no order."""
    names: dict = field(default_factory=dict)
    """Of each product that documents state: its name today."""
    named: dict = field(default_factory=dict)
    """Of files that state none: their release."""
    retired: list = field(default_factory=list)
    """Each a product, a version, a signer and, where the version is no real one, a document."""
    dismissed: set = field(default_factory=set)
    decisions: list = field(default_factory=list)

    # Verdicts

    def deliver(self, arrivals):
        self.runs += 1
        for arrival in arrivals:
            if arrival.file.document not in self.removed:
                self.arrivals.setdefault(arrival, self.places.get(arrival.file.document, self.runs))

    def remove(self, document):
        self.removed.add(document)
        self.places[document] = self.first_seen(document)
        self.arrivals = {one: run for one, run in self.arrivals.items() if one.file.document != document}

    def code(self, arrival):
        """Of its rejection."""
        file, key = arrival
        if file.document.kind == "broken":
            return "E2008"
        if not key:
            return "E2010" if any(one.scope for one in self.keys) else None
        if key not in self.keys:
            return "E2003"
        if key in self.revoked:
            return "E2005"
        return "E4008" if key.scope and not fnmatch(file.input, key.scope) else None

    def files(self):
        return list(dict.fromkeys(one.file for one in self.arrivals if not self.code(one)))

    def key(self, file):
        """Of its first verified arrival."""
        return next((one.key for one in self.arrivals if one.file == file and one.key and not self.code(one)), None)

    def signer(self, file):
        return (key := self.key(file)) and key.signer

    def first_seen(self, document):
        return min(run for one, run in self.arrivals.items() if one.file.document == document)

    # Products

    def release(self, file):
        document = file.document
        if document.product:
            return self.names[document.product], document.version
        return self.named.get(file, (file.input, None))

    def rename(self, old, new):
        self.names = {stated: new if name == old else name for stated, name in self.names.items()}
        self.named = {file: (new if name == old else name, version) for file, (name, version) in self.named.items()}
        self.retired = [(new if name == old else name, *rest) for name, *rest in self.retired]
        for decision in self.decisions:
            decision.product = new if decision.product == old else decision.product

    def retirement(self, file):
        product, version = self.release(file)
        return product, version, self.signer(file), None if is_real(version) else file.document

    def is_retired(self, file):
        return self.retirement(file) in self.retired

    def supersedes(self, new, old):
        now, was = new.document, old.document
        same_serial = now.serial and now.serial == was.serial
        orders = {now.date > was.date} if now.date and was.date and now.date != was.date else set()
        orders |= {now.revision > was.revision} if same_serial and now.revision != was.revision else set()
        return (
            (now.product, now.version, now.kind) == (was.product, was.version, was.kind)
            and is_real(now.version)
            and (new.input == old.input or (same_serial and self.signer(old)))
            and self.signer(old) in (None, self.signer(new))
            and (orders == {True} if orders else self.first_seen(now) > self.first_seen(was))
            and not (now.is_empty or now.date == FUTURE)
            and (self.is_retired(old) or not self.is_retired(new))
        )

    def corrections(self, file):
        return [other for other in self.files() if self.supersedes(other, file)]

    def circle(self):
        """The files that lead into one, where dates and the order of arrival contradict each other."""
        left = self.files()
        while last := [file for file in left if not any(self.supersedes(other, file) for other in left)]:
            left = [file for file in left if file not in last]
        return left

    def standing(self, file):
        return "retired" if self.is_retired(file) else "superseded" if self.corrections(file) else None

    def newer_release(self, file):
        product, newest = self.release(file)
        for other in self.files():
            name, version = self.release(other)
            if name == product and is_later(version, newest):
                counts = self.signer(file) in (None, self.signer(other)) and not self.standing(other)
                newest = version if counts else newest
        return newest if newest != self.release(file)[1] else None

    # Gaps

    def gaps(self):
        """Each a file, with the code of its rejection or else None."""
        missing = {(one.file, code) for one in self.arrivals if (code := self.code(one))}
        missing |= {(file, None) for file in self.files() if file.document.is_empty}
        return {gap for gap in missing if gap not in self.dismissed and not self._is_closed(*gap)}

    def _is_closed(self, missing, code):
        was = missing.document
        came = min(run for one, run in self.arrivals.items() if one.file == missing and self.code(one) == code)
        for file in self.files():
            if code in OF_SIGNATURES and not self.key(file):
                continue
            now = file.document
            same_release = (now.product, now.version) == (was.product, was.version)
            is_later_one = now != was and file.input == missing.input and self.first_seen(now) > came
            if (code and now == was) or (is_later_one and (same_release if was.product else "/" in file.input)):
                return True
        return False

    # Findings

    def findings(self, file):
        found = {Finding(file, one.vulnerability, one.package) for one in file.document.reported}
        return found | ({Finding(file, FED, FED_PACKAGE)} if FED_PACKAGE in file.document.packages else set())

    def decision(self, finding, cve):
        about = [one for one in self.decisions if one.cve == cve and self._covers(one, finding)]
        return about[-1] if about else None

    def _covers(self, decision, finding):
        file, (product, version) = finding.file, self.release(finding.file)
        for decided, its_version, its_signer in decision.made_on:
            same_release = is_real(version) and version == its_version
            is_successor = same_release or (decision.carries_over and not is_later(its_version, version))
            is_of_product = product == decision.product and (
                file.document == decided.file.document or (is_successor and self.signer(file) == its_signer)
            )
            if finding.package == decided.package and (file == decided.file or is_of_product):
                return True
        return False

    def state(self, finding, trust_unsigned=False):
        def is_cleared(cve):
            decision = self.decision(finding, cve)
            return decision.status in CLEARING if decision else self._is_cleared_by_vex(finding, cve, trust_unsigned)

        return "overruled" if all(map(is_cleared, CVES[finding.vulnerability])) else "open"

    def _statements(self, finding, cve):
        """Each with its file."""
        target = finding.file.document
        for file in self.files():
            source = file.document
            for one in source.statements:
                fits = one.product == target.product and one.version in (None, target.version)
                if CVES[one.vulnerability] == {cve} and fits and one.package in (None, finding.package):
                    yield one.status, one.date, file
            same_release = source.product and (source.product, source.version) == (target.product, target.version)
            for one in source.reported:
                fits = one.package == finding.package and (source == target or same_release)
                if one.status and CVES[one.vulnerability] == {cve} and fits and not self.corrections(file):
                    yield one.status, source.date, file

    def _is_cleared_by_vex(self, finding, cve, trust_unsigned):
        latest, speakers = {}, set()
        for status, date, file in self._statements(finding, cve):
            key, signer = self.key(file), self.signer(file)
            if not (key or trust_unsigned):
                continue
            keeps_open = status not in CLEARING
            said = date or ("9" if keeps_open else "0"), keeps_open, status == "affected"
            latest[signer] = max(said, latest.get(signer, said))
            globs = filter(None, (key.scope, key.vex_for) if key else "*")
            if signer == self.signer(finding.file) or any(fnmatch(finding.file.input, glob) for glob in globs):
                speakers.add(signer)
        counting = [latest[signer] for signer in speakers]
        if not counting or any(keeps_open for _, keeps_open, _ in counting):
            return False
        return not any(said[2] and said > min(counting) for said in latest.values())

    # Questions

    def find(self, term, *, latest=False, all=False, verified=False, trust_unsigned_vex=False, products=()):
        """The matches, the numbers left out by their reason, and the exit status."""
        matches, left_out, attention = [], dict.fromkeys(["retired", "superseded", "older", "unverified"], 0), False
        in_doubt = bool(self.gaps())
        for file in self.files():
            if products and self.release(file)[0] not in products:
                continue
            for package, state, entry, needs_attention in self._hits(file, term, trust_unsigned_vex):
                standing, newer = self.standing(file), self.newer_release(file)
                if reason := (not all and standing) or (latest and newer and "older"):
                    left_out[reason] += 1
                elif verified and not self.key(file):
                    left_out["unverified"] += 1
                else:
                    matches.append((file, self.release(file), newer, standing, package, state, entry))
                    attention |= needs_attention
            is_shown = not ((not all and self.standing(file)) or (latest and self.newer_release(file)))
            in_doubt |= bool(products) and is_shown and self._is_exposed(file, term, trust_unsigned_vex)
        return matches, left_out, 20 if attention else 21 if in_doubt or left_out["unverified"] else 0

    def _is_exposed(self, file, cve, trust_unsigned):
        """By a VEX document's word, where its release has no such finding."""
        own, release = file.document, self.release(file)
        alike = (one for one in self.files() if self.release(one) == release and not self.corrections(one))
        if any(cve in CVES[found.vulnerability] for one in alike for found in self.findings(one)):
            return False
        for said in (one for source in self.files() for one in source.document.statements):
            fits = said.product == own.product and said.version in (None, own.version)
            if fits and said.status not in CLEARING and cve in CVES[said.vulnerability]:
                is_listed = said.package in (None, *own.packages)
                if is_listed or (said.status == "affected" and said.version):
                    supposed = Finding(file, said.vulnerability, said.package if is_listed else None)
                    if self.state(supposed, trust_unsigned) == "open":
                        return True
        return False

    def _hits(self, file, term, trust_unsigned):
        if term not in CVES:
            yield from ((package, None, None, True) for package in file.document.packages if package[0] == term)
            return
        for finding in self.findings(file):
            if term in CVES[finding.vulnerability]:
                state = self.state(finding, trust_unsigned)
                decisions = filter(None, (self.decision(finding, cve) for cve in CVES[finding.vulnerability]))
                yield finding.package, state, {one.entry for one in decisions} or None, state == "open"
        for said in file.document.statements:
            if term in CVES[said.vulnerability]:
                yield None, "statement", None, said.status not in CLEARING

    def open_findings(self, file):
        return [one for one in self.findings(file) if self.state(one) == "open"]
