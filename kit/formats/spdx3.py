"""SPDX 3 JSON-LD: the mapping of its graph. The context is never fetched."""

import re
from collections import defaultdict

from msgspec.structs import replace

from kit.formats import findings
from kit.formats.builder import RecordBuilder
from kit.formats.parties import party, tool
from kit.formats.spdx3_graph import Element, Graph, Links, Serialization, is_nothing, last_part
from kit.formats.spdx_names import file_names, source_in
from kit.formats.spdx_relationships import GENERATED_FROM, Meaning, Relationships
from kit.formats.versions import Versions
from kit.model import record as model
from kit.model.licenses import NO_ASSERTION, all_terms
from kit.parsing import jsonio

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(3, 0), current=(3, 0), newest=(3, 0))
_CONTEXT_VERSION = re.compile(rb"rdf\\?/(\d[\d.]*)")
_PACKAGE = "software_Package"
_UNCOUNTED_PACKAGES = ("ai_AIPackage", "dataset_DatasetPackage")
_COLLECTIONS = ("SpdxDocument", "software_Sbom", "Bom", "Bundle")
_OPERATORS = {"expandedlicensing_ConjunctiveLicenseSet": " AND ", "expandedlicensing_DisjunctiveLicenseSet": " OR "}
_LISTED_LICENSE = re.compile(r"https?://spdx\.org/licenses/([\w.+-]+?)(\.html|\.json)?")
_LONGEST_EXPRESSION = 4096
_DEEPEST_EXPRESSION = 32
_MEANINGS = {
    **dict.fromkeys(("dependson", "hasoptionaldependency", "hasprovideddependency", "hasprerequisite"), Meaning(None)),
    **dict.fromkeys(("contains", "hasoptionalcomponent", "expandsto"), Meaning("contains")),
    "packagedby": Meaning("contains", backward=True),
    "hasstaticlink": Meaning("static_links"),
    "hasdynamiclink": Meaning("dynamic_links"),
    "generates": GENERATED_FROM._replace(backward=True),
}
_STATUSES: dict[str, model.VexStatus] = {
    "affects": "affected",
    "doesnotaffect": "not_affected",
    "fixedin": "fixed",
    "underinvestigationfor": "under_investigation",
}


def validate(out: RecordBuilder) -> Graph:
    members = out.document.members
    context = _CONTEXT_VERSION.search(bytes(members.get("@context", b"")))
    if context and not context[1].startswith(b"3."):
        VERSIONS.check(context[1].decode(), "/@context", out)
    if "@graph" not in members and "type" in members:  # One element may stand alone, and hold the others.
        graph = Graph([out.decode(Element)], out)
    else:
        graph = Graph(out.decode(Serialization).graph, out)
    if graph.creation.spec_version:
        VERSIONS.check(graph.creation.spec_version, f"{graph.at(graph.creation)}/specVersion", out)
    elif context:
        VERSIONS.check(context[1].decode(), "/@context", out)
    return graph


def normalize(graph: Graph, out: RecordBuilder) -> None:
    creation = graph.creation
    out.created = out.instant(creation.created, f"{graph.at(creation)}/created")
    out.tool = next(filter(None, (tool(entry.name) for entry in graph.each(creation.created_using))), None)
    out.author = next(filter(None, (party(entry.name) for entry in graph.each(creation.created_by))), None)
    for sbom in graph.of_type("software_Sbom"):
        out.lifecycles += [sbom.sbom_type] if isinstance(sbom.sbom_type, str) else sbom.sbom_type
    licenses = _Licenses(graph, out)
    for element in graph.of_type(_PACKAGE, *_UNCOUNTED_PACKAGES):
        counted = element.type == _PACKAGE and graph.is_listed(element)
        (out.components if counted else out.extra_components).append(_package(element, licenses, graph, out))
    packages = out.by_ref()
    out.subject = _subject(graph, packages)
    out.serial = next((document.spdx_id for document in graph.of_type("SpdxDocument") if document.spdx_id), None)
    _relationships(graph, packages, out)
    _findings(graph, packages, out)


def _relationships(graph: Graph, packages: dict[str, model.Component], out: RecordBuilder) -> None:
    imports = _imports(graph, out)
    relationships = Relationships(packages, out, imports.get)
    for kind, (relation, backward) in _MEANINGS.items():
        for entry in graph.relationships[kind]:
            start, ends = graph.one(entry.start), list(graph.each(entry.to))
            if relation is None:
                for element in start, *ends:
                    graph.check_known(element, entry)
                if start.spdx_id and start.spdx_id not in imports:
                    out.edges[start.spdx_id] += ()
            for end in ends if start.spdx_id else ():
                if not is_nothing(end):
                    whole, part = (end, start) if backward else (start, end)
                    out.count_repeated(len(part.spdx_id))
                    relationships.add(whole.spdx_id, relation, part.spdx_id)
    relationships.finish(list(imports.values()), {collection.spdx_id for collection in graph.of_type(*_COLLECTIONS)})
    for entry in graph.relationships["hasdistributionartifact"]:
        if package := packages.get(graph.one(entry.start).spdx_id):
            names = file_names(graph.one(next(graph.each(entry.to), None)).name or "", package.name)
            out.count_repeated(sum(map(len, (*package.other_names, *names))))
            package.other_names = tuple(sorted({*package.other_names, *names}))


def _imports(graph: Graph, out: RecordBuilder) -> dict[str, model.Link]:
    """By id, the elements of other documents. One that serves as a licence or a party brings in no package."""
    if not graph.imported:
        return {}
    no_packages = [
        *(entry.to for kind in ("hasdeclaredlicense", "hasconcludedlicense") for entry in graph.relationships[kind]),
        *(links for info in graph.of_type("CreationInfo") for links in (info.created_by, info.created_using)),
        *(package.supplied_by or () for package in graph.of_type(_PACKAGE)),
    ]
    passed_over = {element.spdx_id for links in no_packages for element in graph.each(links)}
    found = {}
    for name, entry in graph.imported.items():
        if name not in passed_over and not graph.one(name).type:
            checksums = out.hashes(_hashes(entry, graph), graph.at(entry), "/import")
            found[name] = model.Link(serial=name, target=name, checksum=checksums[-1] if checksums else None)
    return found


def _hashes(element: Element, graph: Graph) -> list[tuple[str, str]]:
    stated = (e for e in graph.each(element.verified_using) if "Hash" in (e.type, e.ld_type))
    return list(dict.fromkeys((e.algorithm, e.hash_value) for e in stated))


def _identifiers(element: Element, graph: Graph, start: str, *kinds: str) -> list[str]:
    """Those that have one of these types, or that plainly start as one does."""
    stated = (
        (e.identifier, e.external_identifier_type.strip().lower()) for e in graph.each(element.external_identifier)
    )
    return list(dict.fromkeys(text for text, kind in stated if text and (kind in kinds or text.startswith(start))))


def _package(element: Element, licenses: "_Licenses", graph: Graph, out: RecordBuilder) -> model.Component:
    at = graph.at(element)
    if not element.name:
        out.unmapped(f"{at}/name", "name_missing", "")
    version = element.version or out.number_at(at, "/software_packageVersion")
    others = [
        out.purl(text, at, "/externalIdentifier") for text in _identifiers(element, graph, "pkg:", "packageurl", "purl")
    ]
    purls = list(dict.fromkeys(filter(None, [out.purl(element.purl, at, "/software_packageUrl"), *others])))
    package = model.Component(
        cpes=tuple(sorted(set(_identifiers(element, graph, "cpe:", "cpe22", "cpe23")))),
        hashes=out.hashes(_hashes(element, graph), at, "/verifiedUsing"),
        licenses=licenses.of(element),
        name=element.name or element.spdx_id,
        other_ids=tuple(sorted(_identifiers(element, graph, "swh:", "swid", "swhid", "gitoid"))),
        other_purls=tuple(sorted(purls[1:])),
        purl=purls[0] if purls else None,
        ref=element.spdx_id or None,
        source=source_in(element.source_info) if element.source_info else None,
        supplier=party(graph.one(element.supplied_by).name),
        type=element.purpose and re.sub("(?<=[a-z])(?=[A-Z])|_", "-", element.purpose).lower(),
        version=None if version in NO_ASSERTION else version,
    )
    out.count_repeated(len(jsonio.encode(package)))
    return package


def _subject(graph: Graph, packages: dict[str, model.Component]) -> model.Component | None:
    collections = list(graph.of_type(*_COLLECTIONS))
    roots = {root.spdx_id for collection in collections for root in graph.each(collection.root_element)}
    for entry in graph.relationships["describes"]:
        if graph.one(entry.start).type in ("", *_COLLECTIONS):
            roots.update(end.spdx_id for end in graph.each(entry.to))
    if len(described := roots & packages.keys()) == 1:
        return packages[described.pop()]
    named = (
        model.Component(name=c.name, purl=None, ref=c.spdx_id or None, version=None) for c in collections if c.name
    )
    return next(named, None)


class _Licenses:
    """A licence is an element, or a tree of them, at the end of a relationship."""

    def __init__(self, graph: Graph, out: RecordBuilder) -> None:
        self.graph, self.out = graph, out
        self._stated: defaultdict[str, list[Element]] = defaultdict(list)
        self._written: dict[str | int, str] = {}
        for entry in (*graph.relationships["hasdeclaredlicense"], *graph.relationships["hasconcludedlicense"]):
            self._stated[graph.one(entry.start).spdx_id].append(entry)

    def of(self, package: Element) -> tuple[str, ...]:
        found: set[str] = set()
        for entry in self._stated.pop(package.spdx_id, ()):
            for end in self.graph.each(entry.to):
                if end.expression:
                    at = self.graph.at(end)
                    found.update(self.out.licenses((end.expression,), at, "/simplelicensing_licenseExpression"))
                elif text := self._write(end, 0):
                    found.update(all_terms([text]))
                elif not is_nothing(end):
                    self.out.unmapped(f"{self.graph.at(entry)}/to", "license_invalid", end.spdx_id)
        return tuple(sorted(found))

    def _write(self, element: Element, depth: int) -> str:
        """As an expression or a name. Empty if a part is unknown, or if the parts loop or multiply."""
        key = element.spdx_id or id(element)
        if key not in self._written:
            text = self._compose(element, depth + 1) if depth < _DEEPEST_EXPRESSION else ""
            self._written[key] = text if len(text) <= _LONGEST_EXPRESSION else ""
        return self._written[key]

    def _compose(self, element: Element, depth: int) -> str:
        def joined(operator: str, links: Links, form: str = "{}") -> str:
            parts = []
            for part in self.graph.each(links):
                parts.append(self._write(part, depth))
                self.out.count_repeated(len(parts[-1]))
                if not parts[-1]:
                    return ""
            return form.format(operator.join(parts)) if parts else ""

        if element.type in _OPERATORS:
            return joined(_OPERATORS[element.type], element.members, "({})")
        if element.or_later:
            return joined("", element.or_later, "{}+")
        if element.extended and element.addition:
            return joined(" WITH ", (element.extended, element.addition))
        if element.expression:
            return f"({element.expression})"
        if is_nothing(element):
            return ""
        listed = _LISTED_LICENSE.fullmatch(element.spdx_id)
        return listed[1] if listed else element.name or (last_part(element.spdx_id) if element.type else "")


def _findings(graph: Graph, packages: dict[str, model.Component], out: RecordBuilder) -> None:
    def target(element: Element) -> model.Target:
        if element.spdx_id in packages:
            return findings.target(packages[element.spdx_id])
        return findings.purl_target(element.spdx_id) or model.Target(name=element.name, ref=element.spdx_id)

    unplaced = _rated(graph, out)
    rated = dict(unplaced)
    for entry in graph.relationships["hasassociatedvulnerability"]:
        for end in graph.each(entry.to):
            graph.check_known(end, entry)
            if finding := rated.get(end.spdx_id):
                unplaced.pop(end.spdx_id, None)
                out.add_finding(replace(finding, component=target(graph.one(entry.start))))
    for kind, status in _STATUSES.items():
        for entry in graph.relationships[kind]:
            start = graph.one(entry.start)
            graph.check_known(start, entry)
            if entry.withdrawn or not (finding := rated.get(start.spdx_id)):
                continue
            unplaced.pop(start.spdx_id, None)
            stated_on = entry.modified or entry.published or graph.one(entry.creation_info).created
            timestamp = out.instant(stated_on, graph.at(entry)) or out.created
            finding = replace(
                finding, justification=entry.justification or entry.impact, status=status, timestamp=timestamp
            )
            part = target(graph.one(entry.assessed)) if entry.assessed else None
            for product in map(target, graph.each(entry.to)):
                out.add_finding(replace(finding, component=part or product, product=product if part else None))
    for finding in unplaced.values():
        out.add_finding(finding)
    if rated:
        out.inventory = out.lists_unaffected_packages()


def _rated(graph: Graph, out: RecordBuilder) -> dict[str, model.Finding]:
    """Each vulnerability by its element's id, with what its CVSS assessments say."""
    assessments = defaultdict(list)
    for entry in graph.relationships["hasassessmentfor"]:
        if "Cvss" in entry.type:
            assessments[graph.one(entry.start).spdx_id].append(entry)
    rated = {}
    for element in graph.of_type("security_Vulnerability"):
        ids = [*_identifiers(element, graph, "CVE-", "cve"), *filter(None, [element.name])][:1] or [element.spdx_id]
        stated = assessments[element.spdx_id]
        scores = [(e.type, findings.number(e.score, f"{graph.at(e)}/security_score", out)) for e in stated]
        rated[element.spdx_id] = findings.rated(
            [*ids, *_identifiers(element, graph, "CVE-", "cve", "securityother")],
            [findings.severity(e.severity, f"{graph.at(e)}/security_severity", out) for e in stated],
            findings.newest_highest(("CvssV2" in kind, score) for kind, score in scores),
        )
    return rated
