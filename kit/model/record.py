"""The normalized record: one shape for every format.

Fields stand in the order of their JSON names, so that the plain encoding is the canonical one (RFC 8785).
"""

from collections.abc import Sequence
from typing import Literal, get_args

from msgspec import Struct

from kit.parsing.dates import Instant

MAPPING_VERSION = 3
"""Raise it whenever a document maps to another record or to other rows. Stores then map their documents again."""

Severity = Literal["critical", "high", "medium", "low", "negligible", "none", "unknown"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""Worst first."""
VexStatus = Literal["affected", "not_affected", "fixed", "under_investigation"]
CLEARING: tuple[VexStatus, ...] = ("not_affected", "fixed")
NOT_LISTED = "not_listed"
"""The reason of a last entry in `unmapped`, whose value is the number of further ones."""


class SourcePackage(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a distribution built a package from."""

    name: str
    version: str | None = None
    """With its epoch and release, where the document states them."""


class Component(Struct, kw_only=True, rename="camel", omit_defaults=True, gc=False):
    """A package, or the product that a document describes."""

    ancestors: tuple[str, ...] = ()
    """What its pedigree says that it was forked from: each a purl, or else `name` or `name@version`."""
    cpes: tuple[str, ...] = ()
    distro: str | None = None
    """The distribution and release that its document gives, such as `debian-12`, where its purl has none."""
    group: str | None = None
    hashes: tuple[str, ...] = ()
    """Each is `algorithm:hex` in lower case, such as `sha256:ab12…`."""
    licenses: tuple[str, ...] = ()
    """All that apply. Each is an SPDX id, an expression with no outer AND, or a licence's name."""
    module: str | None = None
    """The label of the rpm module that it is from, such as `nodejs:18:9040020240422:rhel9`."""
    name: str
    other_ids: tuple[str, ...] = ()
    """Its identifiers besides purls and CPEs, such as a SWID tag's id, a SWHID or an OmniBOR id."""
    other_names: tuple[str, ...] = ()
    """Further names that the document gives it, such as an archive's file name."""
    other_purls: tuple[str, ...] = ()
    """Further purls that the document gives it, in their canonical form."""
    packaged_as: str | None = None
    """The deb, rpm or apk package of the same document that holds this language package."""
    purl: str | None
    purl_derived: bool = False
    """The document stated the parts, and we built the purl."""
    ref: str | None = None
    """What `dependencies` and `findings` call it."""
    source: SourcePackage | None = None
    supplier: str | None = None
    type: str | None = None
    version: str | None
    version_uncertain: bool = False
    """A spreadsheet made a number or a date of it, so 2.1 may have been 2.10. It is compared with no other."""

    @property
    def sure_version(self) -> str | None:
        """What may be compared."""
        return None if self.version_uncertain else self.version


Relation = Literal["contains", "dynamic_links", "static_links"]
"""The kinds of relationship besides depending on."""
LinkRelation = Relation | Literal["generated_from", "other"]


class Dependency(Struct, kw_only=True, rename="camel", omit_defaults=True, gc=False):
    """What one package brings in, by the kind of relationship."""

    contains: tuple[str, ...] = ()
    depends_on: list[str]
    dynamic_links: tuple[str, ...] = ()
    ref: str
    static_links: tuple[str, ...] = ()

    def by_relation(self) -> dict[Relation | None, Sequence[str]]:
        """None stands for depending on."""
        return {
            None: self.depends_on,
            "contains": self.contains,
            "dynamic_links": self.dynamic_links,
            "static_links": self.static_links,
        }

    def children(self) -> list[str]:
        others = self.contains or self.dynamic_links or self.static_links
        return (
            [*self.depends_on, *self.contains, *self.dynamic_links, *self.static_links] if others else self.depends_on
        )


class Link(Struct, kw_only=True, frozen=True, omit_defaults=True, gc=False):
    """A relationship that leads into another document."""

    checksum: str | None = None
    """Of the other document's bytes, as `algorithm:hex`."""
    inward: bool = False
    """The other document's package brings in ours, and not the other way round."""
    ref: str | None = None
    """Our end. None stands for this document as a whole."""
    relation: LinkRelation | None = None
    """None for depending on."""
    revision: int | None = None
    serial: str
    """What the other document calls itself."""
    target: str | None = None
    """The other end, as a ref of that document. None stands for the whole of it."""


class Target(Struct, kw_only=True, frozen=True, rename="camel", omit_defaults=True):
    """What a finding is about, as far as the document says."""

    cpes: tuple[str, ...] = ()
    group: str | None = None
    """Only where there is no purl."""
    hashes: tuple[str, ...] = ()
    name: str | None = None
    other_names: tuple[str, ...] = ()
    purl: str | None = None
    ref: str | None = None
    supplier: str | None = None
    version: str | None = None


class Finding(Struct, kw_only=True, frozen=True, rename="camel", omit_defaults=True):
    """One vulnerability in one component, or a VEX statement about it."""

    action: str | None = None
    """What the statement says to do."""
    aliases: tuple[str, ...] = ()
    component: Target | None = None
    detail: str | None = None
    """The statement's reason, in its own words."""
    edge: Literal["first", "last"] | None = None
    """The version is the first or the last of its release line to have this status."""
    fixed_version: str | None = None
    id: str
    installed: bool = False
    """The component is installed on or with `product`, and is no part of it."""
    justification: str | None = None
    product: Target | None = None
    """For a VEX statement about a component inside a product: that product."""
    related: tuple[str, ...] = ()
    """Ids that find it but do not stand for it, such as a distribution's advisory, which may cover several."""
    score: int | float | None = None
    severity: Severity
    statement_only: bool = False
    """An SBOM states it without reporting the vulnerability, as a pedigree's patch does. It is no finding."""
    status: VexStatus | None = None
    """Set only where the document makes a VEX statement. A scanner's "a fix exists" is `fixedVersion`."""
    suppressed: bool = False
    """The scanner was told to ignore it, or ruled it out. It is left out of `vulnerabilityCount`."""
    timestamp: Instant | None = None
    """When `status` was stated."""
    unreadable: bool = False
    """A part of the statement is malformed or ambiguous, so it clears nothing."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.id, *self.aliases


class Tool(Struct, frozen=True):
    name: str
    version: str | None = None


class Unmapped(Struct, kw_only=True, frozen=True):
    """A stated value that could not be used, kept as it was stated."""

    path: str
    reason: str
    value: str


PARTIAL_PROPERTY = "ingest-kit:partial"
PARTIAL_REMARK = "The source is a scan that failed in part, or a list that was read in part."
NO_INVENTORY_REMARK = "The source is no inventory, so the list of packages is incomplete."
"""How our CycloneDX and SPDX exports say what a record lacks, so that the next site does not take it for whole."""


class Record(Struct, kw_only=True, rename="camel"):
    """What a document says, in a stable order."""

    author: str | None
    components: list[Component]
    """The entries as listed: their number is `componentCount`."""
    created: Instant | None
    dependencies: list[Dependency]
    extra_components: list[Component]
    """Packages that are not counted but can be searched for, such as the subject's own parts."""
    findings: list[Finding]
    format: str
    inventory: bool
    """False for a report that lists only vulnerable packages, and for VEX."""
    lifecycles: tuple[str, ...] = ()
    """The phases of the product's life that the document was made in, as it names them."""
    links: tuple[Link, ...] = ()
    partial: bool
    """The scan says that it failed in part, or a part of a component list could not be read."""
    revision: int | None = None
    """Which edition of the document with this serial it is."""
    serial: str | None = None
    """What the document calls itself: a serial number, a namespace or an id."""
    spec_version: str | None
    subject: Component | None
    tool: Tool | None
    unmapped: list[Unmapped]

    def unmapped_count(self) -> int:
        return sum(int(entry.value) if entry.reason == NOT_LISTED else 1 for entry in self.unmapped)

    @property
    def is_vex(self) -> bool:
        """It lists no packages, so its entries with a status are statements about other documents."""
        return not (self.inventory or self.components or self.extra_components)

    def packages(self) -> list[Component]:
        """Everything that a search looks at. An SPDX subject is one of the listed packages, and comes once."""
        listed = [*self.components, *self.extra_components]
        return listed if self.subject is None or self.subject in listed else [*listed, self.subject]


SCHEMAS = {"record": Record}
