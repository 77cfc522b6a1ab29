"""What `find` and `scan` are asked, and what they answer."""

from typing import Literal

from msgspec import Struct

from kit.errors.catalogue import EXIT_FOUND, EXIT_INCOMPLETE, Code
from kit.hashing import Hash, TraceId
from kit.inventory.gaps import Gap
from kit.inventory.products import Standing
from kit.model.decisions import Release
from kit.model.findings import KnownFinding
from kit.model.names import How
from kit.model.record import CLEARING, Component, Severity, Target, VexStatus
from kit.model.verdict import Output, Provenance
from kit.parsing.dates import Instant

TermKind = Literal["name", "purl", "cpe", "hash", "license", "vulnerability"]
State = Literal["open", "overruled", "statement"]
"""Of a finding. `statement` is a line of a VEX document."""
LinkDoubt = Literal["checksum_differs", "other_revision", "other_signer", "target_absent"]
"""Why a document with the right serial may not be the one that a link means."""
Ignored = Literal[
    "unsigned",
    "not_authorized",
    "outdated",
    "contradicted",
    "other_cves",
    "no_alias",
    "future",
    "unreadable",
    "superseded",
    "triaged",
]


class Query(Struct, frozen=True):
    terms: tuple[str, ...]
    """Any of them."""
    version: str | None = None
    """A range, as people write them."""
    severity: Severity | None = None
    """Only findings at least this severe."""
    verified: bool = False
    """Only documents with a trusted signature."""
    trust_unsigned_vex: bool = False
    kind: TermKind | None = None
    """How to read the term, where its form and the store's content should not decide."""
    products: tuple[str, ...] = ()
    """Only these, each a REF."""
    latest: bool = False
    """Only each product's newest releases."""
    all: bool = False
    """Retired releases and superseded documents too."""


class ScanQuery(Struct, frozen=True):
    products: tuple[str, ...] = ()
    """Only these, each a REF."""
    severity: Severity | None = None
    exploited: bool = False
    """Only what is in KEV."""
    since: int | None = None
    """Only what is new after this entry of the history."""
    trust_unsigned_vex: bool = False
    latest: bool = False
    all: bool = False


class Subject(Output):
    name: str | None
    version: str | None

    @classmethod
    def of(cls, named: Component | Target | None) -> "Subject | None":
        return cls(named.name, named.version) if named else None


class Package(Output, gc=False):
    name: str | None
    version: str | None
    purl: str | None
    group: str | None = None
    licenses: tuple[str, ...] = ()
    version_uncertain: bool = False

    @classmethod
    def of(cls, package: Component) -> "Package":
        stated = package.version, package.purl, package.group, package.licenses, package.version_uncertain
        return cls(package.name or None, *stated)


class Statement(Output):
    """What somebody says about a finding."""

    status: VexStatus
    justification: str | None
    author: str | None
    timestamp: Instant | None
    input: str
    input_hash: Hash
    provenance: Provenance
    decides: bool
    """It counts, and the finding's state agrees with it."""
    vulnerability: str | None = None
    """The id that it names."""
    detail: str | None = None
    """Its reason, in its own words."""
    action: str | None = None
    ignored: Ignored | None = None
    """Why it does not decide."""


class Decided(Output):
    """The site's own word on a finding."""

    status: VexStatus
    reason: str
    by: str | None
    entry: int
    """Its number in the history."""
    vulnerability: str
    """The id that it names."""
    justification: str | None = None
    further_entries: tuple[int, ...] = ()
    """Of an advisory about several CVEs: the decisions about its others."""

    def __str__(self) -> str:
        why, who = f" ({self.justification})" if self.justification else "", f" by {self.by}" if self.by else ""
        return f"{self.status}{why}, decided{who} in entry {self.entry}: {self.reason}"


class MatchedAs(Output):
    """The further name of a package that a term matched, and the version that goes with it."""

    how: How
    name: str
    version: str | None


class FoundIn(Output):
    """The document that lists the component, where the match's own only links to it."""

    input: str
    input_hash: Hash
    provenance: Provenance
    doubt: LinkDoubt | None = None


class Match(Output, gc=False):
    input: str
    input_hash: Hash
    subject: Subject | None
    component: Package
    provenance: Provenance
    matched_by: TermKind
    dependency_path: list[str]
    """From the top down to the component. Empty if the document names nothing that depends on it."""
    version_uncompared: bool = False
    """A range was given, and this version may lie inside or outside it."""
    finding: KnownFinding | None = None
    state: State | None = None
    vex: tuple[Statement, ...] = ()
    found_in: FoundIn | None = None
    matched_as: MatchedAs | None = None
    """Absent if the term matched what the package itself is called."""
    uncertain: str | None = None
    """Why the match may not hold."""
    release: Release | None = None
    """The product and version that the document counts under, as a REF spells them."""
    newer_release: str | None = None
    """The product's newest version, if this is not it."""
    standing: Standing | None = None
    """Why only `--all` shows it."""
    decision: Decided | None = None

    @property
    def needs_attention(self) -> bool:
        clears = self.state == "statement" and self.finding is not None and self.finding.status in CLEARING
        return not clears and self.state != "overruled"


class Rejected(Output):
    input: str
    trace_id: TraceId
    code: Code


class Named(Output):
    input: str
    input_hash: Hash


class MissingLink(Output):
    input: str
    input_hash: Hash
    serial: str
    """What the file calls the document that it links to."""
    reason: Literal["absent"] | LinkDoubt


class Unanswered(Struct, frozen=True, rename="camel"):
    """A VEX statement that leaves a release exposed to a vulnerability of which it has no finding."""

    input: str
    input_hash: Hash
    vulnerability: str
    status: VexStatus
    release: Release

    def __str__(self) -> str:
        return f"{self.release} has no finding of {self.vulnerability}, but {self.input} says {self.status}."


class SearchBlindSpots(Struct, rename="camel"):
    """The store's blind spots, and those of one question."""

    rejected: list[Rejected]
    """Files that were rejected and never replaced."""
    empty: list[Named]
    """SBOMs that list no components."""
    partial: list[Named]
    """Scans that failed in part."""
    missing_links: list[MissingLink]
    """Links to documents that are absent or rejected, or that only a doubtful one answers to."""
    not_inventory: list[Named]
    """Reports that list only vulnerable packages, and VEX."""
    without_findings: int
    """Searched documents that state no vulnerabilities at all, and may never have been scanned."""
    unfinished_run: bool
    """An ingest is still running, or was stopped."""
    gaps: list[Gap]
    """Every open gap, with the command that dismisses it."""
    uncompared_versions: int
    """Matches that are shown although their version could not be compared."""
    outside_by_epoch: list[str]
    """Packages that only their epoch puts outside a range that names one."""
    unverified: int
    """Matches that were left out for lack of a trusted signature."""
    unrated: int
    """Findings that were left out because they state no severity."""
    without_kev: bool = False
    """`--exploited` was asked, and no KEV is loaded that can be relied on."""
    statements: int = 0
    """Lines of VEX documents that do not clear. They are no findings, so `scan` leaves them to `find`."""
    unanswered: tuple[Unanswered, ...] = ()
    """From `scan`, and from `find` where named products or `--severity` leave statements out."""


class FeedDate(Output):
    name: str
    date: Instant | None
    verified: bool
    revoked: bool = False
    unreadable: int = 0
    """Its records that could not be read."""


class UncheckedPackages(Output):
    cause: str
    packages: int
    documents: int


class Coverage(Output):
    """What the feeds could check, in the documents that the question is about."""

    feeds: list[FeedDate]
    packages: int
    """Counted once in each document."""
    unchecked: list[UncheckedPackages]
    """The commonest cause first."""


class Upgrade(Output):
    """The version that clears most of a package's open findings in the answer, with the fewest other known flaws."""

    component: Package
    version: str
    clears: list[str]
    leaves: list[str]
    others: list[str]
    """The further vulnerabilities that the feeds and CSAF advisories know in that version."""


class Summary(Output):
    read_as: list[TermKind]
    matches: int
    needing_attention: int
    """Matches besides overruled findings, and VEX statements that clear one."""
    documents: int
    documents_searched: int
    """Those in which a match would be shown, and so none that the answer leaves out."""
    outside_range: int
    """Packages and findings that fit the term, at other versions."""
    similar_names: list[str]
    """Of packages that did not match but may be meant, the nearest first."""
    blind_spots: SearchBlindSpots
    terms_not_found: tuple[str, ...] = ()
    """Of several terms, those that gave no match."""
    retired: int = 0
    superseded: int = 0
    older: int = 0
    """Matches that were left out: in retired releases, in superseded documents, and by `--latest`."""
    without_advisory: tuple[str, ...] = ()
    """The vulnerabilities asked for, for which no loaded feed names a package or product."""

    @property
    def exit_status(self) -> int:
        """For `--exit-code`."""
        spots = self.blind_spots
        return (
            EXIT_FOUND
            if self.needing_attention
            else EXIT_INCOMPLETE
            if spots.gaps or spots.unverified or spots.unrated or spots.without_kev or spots.unanswered
            else 0
        )

    also_licenses: tuple[str, ...] = ()
    """Terms in lower case that name both a package and a licence, and were taken only for the package."""
    coverage: Coverage | None = None
    """For a question about vulnerabilities."""
    upgrades: tuple[Upgrade, ...] = ()
    """From `scan`. Documents that hold a package with the same open findings share one."""
    not_new: int = 0
    """Findings that `--since` left out."""


class Answer(Output):
    matches: list[Match]
    summary: Summary


class MatchLine(Output):
    match: Match


class SummaryLine(Output):
    summary: Summary


SCHEMAS = dict.fromkeys(("find-output", "scan-output"), (MatchLine, SummaryLine))
