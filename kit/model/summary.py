"""What verdicts and answers need to know of a record, so that it need not be decoded or mapped again."""

from typing import Literal

from msgspec import Struct

from kit.model.decisions import Release
from kit.model.names import product_name
from kit.model.policy import Element
from kit.model.record import CLEARING, NOT_LISTED, Component, Record, Tool

_PLACES_NAMED = 10
BreachReason = Literal["denied", "not_allowed", "missing", "unreadable"]


class LicenseBreach(Struct, frozen=True, omit_defaults=True):
    package: str
    license: str | None
    """As it was stated."""
    reason: BreachReason
    uncertain: bool = False


class MissingElement(Struct, frozen=True):
    element: Element
    count: int
    """Of the packages that lack it. 0 if the document as a whole does."""
    packages: list[str]


class Unmet(Struct, frozen=True):
    """What a record falls short of in one policy. Only the first packages are named."""

    license_count: int
    licenses: list[LicenseBreach]
    elements: list[MissingElement]


class RecordSummary(Struct, frozen=True, kw_only=True):
    output_hash: str
    format: str
    spec_version: str | None
    deprecated: bool
    """A later version of the format has replaced this one."""
    adapter_version: str
    tool: Tool | None
    author: str | None
    created: str | None
    serial: str | None
    revision: int | None
    subject: Component | None
    component_count: int
    vulnerability_count: int
    has_findings: bool
    inventory: bool
    is_vex: bool
    partial: bool
    weakness: str | None
    """Why the document is too little to rely on, if it is."""
    unmapped_count: int
    unmapped: list[tuple[str, str]]
    latest_clearing: str | None
    """The date of its latest statement that clears a finding."""
    unmet: Unmet | None = None
    """Under the policy that the document was last read with, which its `reader` names. No answer may use it."""

    @property
    def release(self) -> Release | None:
        return stated_release(self.subject)


def stated_release(subject: Component | None) -> Release | None:
    name = product_name(subject)
    return Release(name, (subject.version or "").strip() or None) if name and subject else None


def summarize(record: Record, output_hash: str, adapter_version: str = "", deprecated: bool = False) -> RecordSummary:
    clearing = (finding for finding in record.findings if finding.status in CLEARING)
    reported = [finding for finding in record.findings if not finding.statement_only]
    return RecordSummary(
        output_hash=output_hash,
        format=record.format,
        spec_version=record.spec_version,
        deprecated=deprecated,
        adapter_version=adapter_version,
        tool=record.tool,
        author=record.author,
        created=record.created,
        serial=record.serial,
        revision=record.revision,
        subject=record.subject,
        component_count=len(record.components),
        vulnerability_count=len({finding.id for finding in reported if not finding.suppressed}),
        has_findings=bool(reported),
        inventory=record.inventory,
        is_vex=record.is_vex,
        partial=record.partial,
        weakness=_weakness(record),
        unmapped_count=record.unmapped_count(),
        unmapped=[
            (value.path, value.reason) for value in record.unmapped[:_PLACES_NAMED] if value.reason != NOT_LISTED
        ],
        latest_clearing=max((finding.timestamp or record.created or "" for finding in clearing), default=None),
    )


def _weakness(record: Record) -> str | None:
    if not record.inventory:
        return None
    if not record.components:
        return "no_components"
    packages = identified = 0
    for package in record.components:
        if package.type != "file":
            packages += 1
            identified += bool(package.purl or package.version or package.cpes or package.hashes)
            if 4 * identified >= len(record.components):  # The rest cannot change it.
                break
    return "mostly_unidentified" if 4 * identified < packages else None
