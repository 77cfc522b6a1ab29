"""SPDX 3 JSON-LD: the shape that we rely on, and an index that follows its links."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from kit.caching import text_cache
from kit.formats.builder import RecordBuilder
from kit.model.licenses import NO_ASSERTION

_NOTHING = re.compile(r"(NoAssertion|None)(Element|License)?$|NOASSERTION$|\bNONE$")


class Element(Struct, rename="camel", gc=False):
    """The properties that we read, of every class. A link is an element's id, or the element written in place."""

    type: str = ""
    ld_type: str = field(default="", name="@type")
    spdx_id: str = ""
    ld_id: str = field(default="", name="@id")
    name: str | None = None
    creation_info: "Link | None" = None
    spec_version: str | None = None
    created: str | None = None
    created_by: "Links" = ()
    created_using: "Links" = ()
    root_element: "Links" = ()
    element: "Links" = ()
    imports: "Links" = field(default=(), name="import")
    external_spdx_id: str | None = None
    version: str | None = field(default=None, name="software_packageVersion")
    purl: str | None = field(default=None, name="software_packageUrl")
    purpose: str | None = field(default=None, name="software_primaryPurpose")
    source_info: str | None = field(default=None, name="software_sourceInfo")
    sbom_type: tuple[str, ...] | str = field(default=(), name="software_sbomType")
    supplied_by: "Link | None" = None
    external_identifier: "Links" = ()
    external_identifier_type: str = ""
    identifier: str = ""
    verified_using: "Links" = ()
    algorithm: str = ""
    hash_value: str = ""
    relationship_type: str = ""
    start: "Link | None" = field(default=None, name="from")
    to: "Links" = ()
    expression: str | None = field(default=None, name="simplelicensing_licenseExpression")
    members: "Links" = field(default=(), name="expandedlicensing_member")
    or_later: "Link | None" = field(default=None, name="expandedlicensing_subjectLicense")
    extended: "Link | None" = field(default=None, name="expandedlicensing_subjectExtendableLicense")
    addition: "Link | None" = field(default=None, name="expandedlicensing_subjectAddition")
    assessed: "Link | None" = field(default=None, name="security_assessedElement")
    score: str | float | None = field(default=None, name="security_score")
    severity: str | None = field(default=None, name="security_severity")
    justification: str | None = field(default=None, name="security_justificationType")
    impact: str | None = field(default=None, name="security_impactStatement")
    published: str | None = field(default=None, name="security_publishedTime")
    modified: str | None = field(default=None, name="security_modifiedTime")
    withdrawn: str | None = field(default=None, name="security_withdrawnTime")


Link = str | Element
Links = tuple[Link, ...] | Link
"""JSON-LD lets one value stand for a list of one."""


class Serialization(Struct):
    """The parts of an SPDX 3 document that we read."""

    context: Any = field(name="@context")
    graph: list[Element] = field(name="@graph")


SCHEMAS = {"input-spdx3": Serialization}


def last_part(iri: str) -> str:
    return iri.rpartition("/")[2].rpartition("#")[2]


def is_nothing(element: Element) -> bool:
    """Whether it stands for "none" or "no assertion"."""
    return element.name in NO_ASSERTION or bool(_NOTHING.search(element.spdx_id[-20:]))


@text_cache(256)
def _plain(relationship_type: str) -> str:
    """dependsOn and DEPENDS_ON are dependson."""
    return last_part(relationship_type).replace("_", "").lower()


class Graph:
    def __init__(self, listed: list[Element], out: RecordBuilder) -> None:
        self.relationships: defaultdict[str, list[Element]] = defaultdict(list)
        """By type, in lower case."""
        self._out = out
        self._listed = listed
        self._by_id: dict[str, Element] = {}
        self._by_type: defaultdict[str, list[Element]] = defaultdict(list)
        self._positions: dict[int, int] = {}
        """Of each element, or of the one that holds it."""
        for position, element in enumerate(listed):
            self._add(element, position)
        documents = self.of_type("SpdxDocument")
        self.imported = {e.external_spdx_id: e for d in documents for e in self.each(d.imports) if e.external_spdx_id}
        """By an element's id, the entry that says that another document defines it."""
        stated = (self.one(element.creation_info) for element in (*documents, *listed[:1]))
        self.creation = next(
            (e for e in (*stated, *self.of_type("CreationInfo")) if e.spec_version or e.created), Element()
        )

    def _add(self, element: Element, position: int) -> None:
        element.type = element.type or element.ld_type
        element.spdx_id = element.spdx_id or element.ld_id
        self._positions[id(element)] = position
        self._by_type[element.type].append(element)
        self._by_id[element.spdx_id] = self._by_id[element.ld_id] = element
        if element.relationship_type:
            self.relationships[_plain(element.relationship_type)].append(element)
        elif not element.type:
            self._out.unmapped(self.at(element), "type_missing", element.spdx_id)
        for links in element.creation_info, element.to, element.start, element.element, element.root_element:
            if links and not isinstance(links, str):
                for link in links if isinstance(links, tuple) else (links,):
                    if not isinstance(link, str) and (link.type or link.ld_type):
                        self._add(link, position)

    def of_type(self, *types: str) -> list[Element]:
        return [element for name in types for element in self._by_type[name]]

    def one(self, link: Link | None) -> Element:
        """The element that a link leads to. One that is not in the graph has an id and nothing else."""
        if isinstance(link, Element):
            if link.type or not link.ld_id:
                return link
            link = link.ld_id
        return (link and self._by_id.get(link)) or Element(spdx_id=link or "")

    def each(self, links: Links) -> Iterator[Element]:
        return map(self.one, links if isinstance(links, tuple) else (links,))

    def at(self, element: Element) -> str:
        position = self._positions.get(id(element))
        return f"/@graph/{position}" if position is not None and "@graph" in self._out.document.members else ""

    def is_listed(self, element: Element) -> bool:
        """Whether it is an item of `@graph`, or the document has no such list."""
        return self._listed[self._positions[id(element)]] is element or not self.at(element)

    def check_known(self, element: Element, relationship: Element) -> None:
        if not (element.type or element.spdx_id in self.imported or is_nothing(element)):
            self._out.unmapped(self.at(relationship), "ref_dangling", element.spdx_id)
