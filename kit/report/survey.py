"""What `find`, `scan` and `quality` say of each document, asked once for all of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Raw, Struct, field

from kit.inventory.aliases import Aliases
from kit.inventory.answer import LinkDoubt, ScanQuery
from kit.inventory.asking import Asking
from kit.inventory.coverage import Checker, is_gap
from kit.inventory.feeds import LoadedFeeds
from kit.inventory.findings import Found
from kit.inventory.gaps import Gap, unchecked
from kit.inventory.links import Route
from kit.inventory.products import ProductFile, Standing, newest_first
from kit.inventory.state import is_statement
from kit.inventory.view import AcceptedFile, View
from kit.model import elements, tracking
from kit.model.policy import Element, Standard
from kit.model.record import CLEARING
from kit.model.verdict import Verdict
from kit.report.checking import Checked, how_checked
from kit.report.findings import FindingTable
from kit.report.numbering import Numbering
from kit.report.packages import Packages, steps

MOST_JUDGED = 2000
"""Minimum elements are judged from whole records, and reading more of those would double the report's time."""


class Linked(Struct, omit_defaults=True):
    """A document that another links to, and whose packages are therefore that one's too."""

    input: str
    packages: Raw
    doubt: LinkDoubt | None = None


class Document(Struct, kw_only=True, rename="camel", omit_defaults=True):
    """An accepted document under one of its names."""

    product: str
    version: str | None
    input: str
    hash: str
    format: str
    signers: list[str]
    standing: Standing | None = None
    newer: str | None = None
    left_out: bool = False
    is_loose: bool = False
    """A VEX document that names no product, and so stands as none."""
    is_sbom: bool = False
    packages: Raw | None = None
    """As `steps`."""
    linked: list[Linked] = field(default_factory=list)
    findings: list[int] = field(default_factory=list)
    """Three numbers for each, as `FindingTable.numbers` gives them."""
    checked: Checked | None = None
    """None if it does not say what its product holds."""
    checked_by: list[int] = field(default_factory=list)
    """Numbers of sentences."""
    meets: dict[Standard, bool] | None = None
    """None if it is no SBOM, or was not judged."""
    described: int = 0
    missing: list[tuple[Element, int]] = field(default_factory=list)
    """With the number of packages that lack each, or 0 if the document as a whole does."""


class Survey(Asking):
    def __init__(self, view: View, refs: Sequence[str], *, everything: bool) -> None:
        super().__init__(view, ScanQuery(tuple(refs), all=everything))
        self.refs, self.named, self.blind_spots = refs, self._selection.named, self._spots
        self._open_gaps = {(gap.input, gap.trace_id) for gap in self._spots.gaps}
        feeds = self._findings.feeds.loaded if self._findings.feeds else LoadedFeeds(view)
        self.feeds, self._checker = feeds.feeds, Checker(view, feeds)
        self._packages, self.findings = Packages(view), FindingTable()
        self.licenses: defaultdict[str, set[str]] = defaultdict(set)
        """By licence, the products that state it."""
        self._surveyed: dict[ProductFile, Document] = {}
        self.advised: defaultdict[str, set[str]] = defaultdict(set)
        """By vulnerability, the CSAF advisories that do not clear it, whether or not a product is the one meant."""
        self._checked: defaultdict[ProductFile, Counter[str | None]] = defaultdict(Counter)
        """How many packages no feed could check, by cause, with None for those that one did."""
        self._uncovered: dict[int, Gap] = {}
        """By arrival."""
        self._loose_ends = {link.input_hash for link in self._spots.missing_links}
        self._with_weak_link: set[ProductFile] = set()
        """Those that link to a document which may not list all that it stands for."""
        for placed, file, found, route in self._placed(self._with_findings()):
            self._add(placed, file, found.findings, route)
        self._add_gaps(list(self._uncovered.values()))
        self._add_unanswered(self._findings.vex_lines())
        self.packages = self._packages.table()
        del self._packages, self._checker  # What they remember of each package is a third of the memory in use.
        names = (name for claim in self.findings.claims for name in (claim.id, *claim.aliases, *claim.related))
        self.aliases = Aliases(view, self._findings).leading_to(names)
        del self._findings  # With feeds, it holds each package that has an advisory.
        self.sentences: Numbering[str] = Numbering()
        self.documents = list(self._by_product())
        """By product, and its newest release first."""

    def is_settled(self, rejected: Verdict) -> bool:
        """Whether its gap has been closed."""
        return not rejected.diagnostics or (rejected.input, rejected.diagnostics.trace_id) not in self._open_gaps

    def _with_findings(self) -> Iterator[tuple[AcceptedFile, "_Held"]]:
        """A CSAF advisory is no product: it shows in the findings of those that it is about."""
        return ((file, _Held(found)) for file, found in self._findings.of_files(self._without_advisories()))

    def _without_advisories(self) -> Iterator[AcceptedFile]:
        for file in self._view.files(self._only):
            if file.summary.format != tracking.FORMAT:
                yield file
            elif not self._selection.left_out(self._selection.products.of(file.arrival, file.summary)):
                said = (stored.finding for stored, _ in self._view.findings(file, None))
                for name in {name for finding in said if finding.status not in CLEARING for name in finding.names}:
                    self.advised[name.upper()].add(file.arrival.input)

    def _add(self, placed: ProductFile, file: AcceptedFile, found: list[Found], route: Route | None) -> None:
        """`file` is the one that is `placed` or, with a `route`, one that it links to."""
        document = self._surveyed.get(placed) or self._surveyed.setdefault(placed, self._document(placed))
        if document.left_out:
            return
        self._checker.load([file])
        causes, lacks_feed = self._checker.of(file)
        self._checked[placed].update(causes)
        # Without feeds every SBOM would be one, and the overview says so once.
        if self.feeds and is_gap(file.summary, causes[None], lacks_feed=lacks_feed):
            self._uncovered[file.arrival.id] = unchecked(file.arrival.input, file.arrival.input_hash)
        numbers = self._packages.numbers(file)
        for name in self._packages.license_names(numbers):
            self.licenses[name].add(document.product)
        if route:
            document.linked.append(Linked(file.arrival.input, steps(numbers), route.doubt))
            summary = file.summary
            is_whole = summary.inventory and summary.component_count and not summary.partial
            if not summary.is_vex and (not is_whole or file.arrival.input_hash in self._loose_ends):
                self._with_weak_link.add(placed)
        else:
            document.packages = steps(numbers)
        self._findings.load_states(file, found)
        for one in found:
            # A line that clears is shown with the findings that it is about.
            if not (one.finding.status in CLEARING and is_statement(one.finding, file.summary)):
                match = self._match(placed, file, one.position, one.package, "vulnerability")
                self._add_finding(match, file, one, route)
                document.findings += self.findings.numbers(route.applied(match) if route else match)

    def _document(self, file: ProductFile) -> Document:
        arrival = file.arrival
        return Document(
            product=file.release.product,
            version=file.release.version,
            input=arrival.input,
            hash=arrival.input_hash,
            format=file.summary.format,
            signers=sorted({signer.name for signer in arrival.provenance.signers}),
            standing=file.standing,
            newer=file.newer_release,
            left_out=bool(self._selection.left_out(file)),
            is_loose=file.kind == "vex" and not file.summary.release and file.release.product == arrival.input,
            is_sbom=file.summary.inventory,
        )

    def _by_product(self) -> Iterator[Document]:
        by_product: defaultdict[str, list[ProductFile]] = defaultdict(list)
        for file in self._surveyed:
            by_product[file.release.product].append(file)
        sboms = [file for file, document in self._surveyed.items() if document.is_sbom and not document.left_out]
        for file in sboms if len(sboms) <= MOST_JUDGED else ():
            self._judge_quality(file)
        described = {(file.release, file.signers) for file in sboms}
        for name in sorted(by_product, key=lambda name: (name.lower(), name)):
            for file in newest_first(by_product[name]):
                document = self._surveyed[file]
                # A report beside its release's SBOM only adds findings to that.
                speaks = document.is_sbom or (file.kind != "vex" and (file.release, file.signers) not in described)
                if speaks and not document.left_out:
                    document.checked, why = how_checked(
                        file,
                        self._checked[file],
                        has_loose_end=document.hash in self._loose_ends,
                        has_weak_link=file in self._with_weak_link,
                    )
                    document.checked_by = [self.sentences[sentence] for sentence in why]
                yield document

    def _judge_quality(self, file: ProductFile) -> None:
        document, record = (
            self._surveyed[file],
            self._view.read(lambda db: db.documents.record(file.arrival.input_hash)),
        )
        missing = {lack.element: len(lack.packages) for lack in elements.lacks(record, elements.REMEDIES)}
        document.missing = list(missing.items())
        document.meets = {name: missing.keys().isdisjoint(asked) for name, asked in elements.STANDARDS.items()}
        document.described = len(elements.described(record))


class _Held(NamedTuple):
    """Unlike an empty list it is never false, so links are followed to a document without findings too."""

    findings: list[Found]
