"""How well each SBOM describes its product: the minimum elements, and what can be matched against advisories."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kit.advisories.lookups import plan
from kit.errors.catalogue import EXIT_FOUND, Code
from kit.errors.exception import KitError
from kit.hashing import Hash
from kit.inventory.answer import Subject
from kit.inventory.products import ProductFile
from kit.inventory.refs import accepted_files
from kit.inventory.selection import Selection
from kit.inventory.view import View
from kit.model import elements
from kit.model.policy import Element, Standard
from kit.model.record import Component, Record
from kit.model.verdict import Output

NO_VERSION = "it has no version"


class Lacking(Output, gc=False):
    name: str | None
    version: str | None
    purl: str | None
    ref: str | None


class Missing(Output):
    element: Element
    standards: list[Standard]
    """Those that ask for it."""
    packages: list[Lacking]
    """Empty if it is the document as a whole that lacks it."""
    remedy: str


class Matching(Output):
    """Of the packages that the product contains. Whether a loaded feed covers them is a question for `scan`."""

    matchable: int
    unmatchable: dict[str, int]
    """By the reason."""


class Quality(Output):
    input: str
    input_hash: Hash
    subject: Subject | None
    packages: int
    """How many were held to the elements, with the product itself."""
    meets: dict[Standard, bool]
    missing: list[Missing]
    advisories: Matching


class QualitySummary(Output):
    documents: int
    incomplete: int
    """Those that lack an element."""
    meeting: dict[Standard, int]
    not_sboms: int
    """VEX documents, and reports that list only vulnerable packages."""
    retired: int
    superseded: int

    @property
    def exit_status(self) -> int:
        return EXIT_FOUND if self.incomplete else 0


class QualityReport(NamedTuple):
    documents: list[Quality]
    summary: QualitySummary


class QualityLine(Output):
    quality: Quality


class QualitySummaryLine(Output):
    summary: QualitySummary


SCHEMAS = {"quality-output": (QualityLine, QualitySummaryLine)}
ALL_STANDARDS = tuple(elements.STANDARDS)


def survey(
    view: View, refs: Sequence[str] = (), standards: Sequence[Standard] = ALL_STANDARDS, *, everything: bool = False
) -> QualityReport:
    """Of the SBOMs that the REFs stand for, or of all, in the order of their names."""
    selection = Selection(view, refs, everything=everything)
    asked = selection.named or (selection.products.of(file.arrival, file.summary) for file in view.files())
    files = sorted(set(asked), key=lambda file: (file.arrival.input, file.arrival.input_hash))
    sboms = [file for file in files if file.summary.inventory]
    shown = {file for file in sboms if not selection.left_out(file)}
    for ref in refs:  # Each must be answered: silence would read as a pass.
        meant = [file for file in accepted_files(view, selection.products, ref) if file.summary.inventory]
        if not meant:
            message = "This is a VEX document or a report of vulnerable packages, and has no minimum elements."
            raise KitError(Code.USAGE_INVALID, message, remedy="Name an SBOM.", ref=ref)
        shown.update(meant if shown.isdisjoint(meant) else ())
    documents = [quality_of(view, file, standards) for file in sboms if file in shown]
    left_out = Counter(selection.left_out(file) for file in sboms if file not in shown)
    summary = QualitySummary(
        len(documents),
        sum(bool(one.missing) for one in documents),
        {standard: sum(one.meets[standard] for one in documents) for standard in standards},
        len(files) - len(sboms),
        left_out["retired"],
        left_out["superseded"],
    )
    return QualityReport(documents, summary)


def quality_of(view: View, file: ProductFile, standards: Sequence[Standard] = ALL_STANDARDS) -> Quality:
    arrival = file.arrival
    record = view.read(lambda db: db.documents.record(arrival.input_hash))
    missing = missing_in(record, standards)
    meets = {standard: all(standard not in one.standards for one in missing) for standard in standards}
    subject, count = Subject.of(record.subject), len(elements.described(record))
    return Quality(arrival.input, arrival.input_hash, subject, count, meets, missing, matching_of(record))


def missing_in(record: Record, standards: Sequence[Standard] = ALL_STANDARDS) -> list[Missing]:
    return [
        Missing(
            element,
            [standard for standard in standards if element in elements.STANDARDS[standard]],
            [Lacking(package.name or None, package.version, package.purl, package.ref) for package in packages],
            elements.REMEDIES[element],
        )
        for element, packages in elements.lacks(record, elements.required(standards))
    ]


def matching_of(record: Record) -> Matching:
    contained = (package for package in elements.described(record) if package != record.subject)
    reasons = Counter(map(_why_unmatchable, contained))
    return Matching(reasons.pop("", 0), dict(sorted(reasons.items())))


def _why_unmatchable(package: Component) -> str:
    planned = plan(package)
    if planned.unchecked:
        return planned.unchecked.value
    return "" if any(elements.is_stated(lookup.version) for lookup in planned.lookups) else NO_VERSION
