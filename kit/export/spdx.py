"""A record as SPDX 2.3 JSON. What the schema has no field for goes in comments."""

import re
from collections.abc import Iterator, Sequence

from kit import __version__
from kit.export import os_packages
from kit.export.fields import HASH_NAMES, Json, stated
from kit.export.identity import Refs, UniqueNames, document_uuid
from kit.export.license_list import all_of, is_official_expression, is_own_id
from kit.formats.spdx_names import VERSION_UNCERTAIN, is_archive
from kit.model import licenses
from kit.model.record import NO_INVENTORY_REMARK, PARTIAL_REMARK, Component, Link, LinkRelation, Record
from kit.parsing import jsonio

_DOCUMENT = "SPDXRef-DOCUMENT"
_UNKNOWN = "NOASSERTION"
_NO_DATE = "1970-01-01T00:00:00Z"
_MAX_ID_PART = 60
_ALGORITHMS = {name: spelled.replace("SHA-", "SHA") for name, spelled in HASH_NAMES.items()} | {
    name: name.upper() for name in ("adler32", "md2", "md4", "md6", "sha224")
}
_RELATIONSHIPS: dict[LinkRelation | None, str] = {
    None: "DEPENDS_ON",
    "contains": "CONTAINS",
    "dynamic_links": "DYNAMIC_LINK",
    "static_links": "STATIC_LINK",
    "generated_from": "GENERATED_FROM",
    "other": "OTHER",
}
_PURPOSES = {
    name: name.upper().replace("-", "_")
    for name in (
        *("application", "archive", "container", "device", "file", "firmware", "framework", "install", "library"),
        *("operating-system", "other", "source"),
    )
}


def render(record: Record, input_hash: str) -> bytes:
    listed = [*record.components, *(extra for extra in record.extra_components if extra.type != os_packages.SYSTEM)]
    arranged = os_packages.Arrangement(listed)
    packages = arranged.packages
    refs, names = Refs(record, _element_id), _LicenseNames(packages)
    ids = [refs.add(package) for package in packages]
    entries = [_package(package, ref, names) for package, ref in zip(packages, ids, strict=True)]
    for twin in arranged.twins:
        entries[twin]["attributionTexts"] = [f"PkgID: {ids[twin]}"]
    subject = record.subject
    # Every SPDX package counts as a component, so a subject that is not one is stood for by the document itself.
    root = ids[packages.index(subject)] if subject in packages else None
    if subject and not root:
        refs.add(subject, _DOCUMENT)
    edges = [
        (ref, _RELATIONSHIPS[relation], part)
        for ref, kinds in refs.dependencies()
        for relation, parts in kinds.items()
        for part in parts
    ]
    documents = _ExternalDocuments(record.links)
    edges += [documents.edge(link, refs.start_of(link) or _DOCUMENT) for link in record.links if _can_hold(link)]
    edges += [(ids[system], "CONTAINS", ids[position]) for system in arranged.systems for position in arranged.held]
    # A single described package would be taken for the product.
    described = [root] if root else ids if len(ids) > 1 else [_UNKNOWN]
    relationships = [
        {"spdxElementId": start, "relationshipType": kind, "relatedSpdxElement": end}
        for start, kind, end in [*((_DOCUMENT, "DESCRIBES", ref) for ref in described), *dict.fromkeys(edges)]
    ]
    return jsonio.pretty(
        {
            "spdxVersion": "SPDX-2.3",
            "dataLicense": "CC0-1.0",
            "SPDXID": _DOCUMENT,
            "name": (subject and subject.name) or input_hash,
            "documentNamespace": document_uuid(input_hash, "spdx").urn,
            "creationInfo": _creation(record),
            "comment": "\n".join(_remarks(record, input_hash, subject_is_listed=bool(root))),
            "packages": entries,
            "relationships": relationships,
        }
        | stated({"hasExtractedLicensingInfos": names.definitions(), "externalDocumentRefs": documents.entries()})
    )


def _can_hold(link: Link) -> bool:
    """SPDX refers to no document without its checksum."""
    return (link.checksum or "").rpartition(":")[0] in _ALGORITHMS


def _checksum(text: str) -> Json:
    algorithm, _, digest = text.rpartition(":")
    return {"algorithm": _ALGORITHMS[algorithm], "checksumValue": digest}


class _ExternalDocuments:
    def __init__(self, links: Sequence[Link]) -> None:
        distinct = dict.fromkeys(map(self._key, filter(_can_hold, links)))
        self._ids = {key: f"DocumentRef-{number}" for number, key in enumerate(distinct, 1)}

    @staticmethod
    def _key(link: Link) -> tuple[str, str]:
        return link.serial.partition("#")[0], link.checksum or ""

    def edge(self, link: Link, ours: str) -> tuple[str, str, str]:
        target = (link.target or "").rpartition("#")[2]
        element = target if re.fullmatch("SPDXRef-[A-Za-z0-9.-]+", target) else _DOCUMENT
        theirs = f"{self._ids[self._key(link)]}:{element}"
        kind = _RELATIONSHIPS[link.relation]
        return (theirs, kind, ours) if link.inward else (ours, kind, theirs)

    def entries(self) -> list[Json]:
        return [
            {"externalDocumentId": name, "spdxDocument": serial, "checksum": _checksum(checksum)}
            for (serial, checksum), name in self._ids.items()
        ]


def _id_part(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.]+", "-", text[:_MAX_ID_PART]).strip("-") or "unnamed"


def _element_id(package: Component) -> str:
    kind = "OperatingSystem" if package.type == os_packages.SYSTEM else "Package"  # Trivy tells them apart by this.
    return f"SPDXRef-{kind}-{_id_part(' '.join(filter(None, [package.name, package.version])))}"


def _creation(record: Record) -> Json:
    tools = (
        ["-".join(filter(None, [record.tool.name, record.tool.version]))] if record.tool and record.tool.name else []
    )
    creators = [f"Tool: {tool}" for tool in dict.fromkeys([*tools, f"ingest-kit-{__version__}"])]
    return stated(
        {
            "created": record.created or _NO_DATE,
            "creators": [f"Organization: {record.author}", *creators] if record.author else creators,
            "comment": None if record.created else "The source states no date.",
        }
    )


def _remarks(record: Record, input_hash: str, *, subject_is_listed: bool) -> Iterator[str]:
    yield f"Exported from the {record.format} document {input_hash}."
    if (subject := record.subject) and not subject_is_listed:
        yield "Product: " + " ".join(filter(None, [subject.name, subject.version, subject.purl, *subject.hashes]))
    for system in (extra for extra in record.extra_components if extra.type == os_packages.SYSTEM):
        yield "Operating system: " + " ".join(filter(None, [system.name, system.version]))
    for serial in dict.fromkeys(link.serial for link in record.links if not _can_hold(link)):
        yield f"Linked document: {serial}"
    if not record.inventory:
        yield NO_INVENTORY_REMARK
    if record.partial:
        yield PARTIAL_REMARK
    if record.findings:
        yield "The source has findings or VEX statements, which SPDX 2.3 cannot hold."


class _LicenseNames:
    """Makes expressions that other tools can parse: other text becomes a `LicenseRef-` that the document defines."""

    def __init__(self, packages: Sequence[Component]) -> None:
        texts = sorted({text for package in packages for text in package.licenses})
        official = list(filter(is_official_expression, texts))
        own_ids = sorted({name for text in official for name in licenses.ids_in(text) if is_own_id(name)})
        taken = UniqueNames()
        self._defined = {taken.take(name): name for name in own_ids}
        self._spelled = {text: text for text in official}
        for text in texts:
            if text not in self._spelled:
                self._spelled[text] = taken.take(f"LicenseRef-{_id_part(text)}")
                self._defined[self._spelled[text]] = text

    def expression(self, texts: tuple[str, ...]) -> str:
        return all_of([self._spelled[text] for text in texts]) or _UNKNOWN

    def definitions(self) -> list[Json]:
        return [{"licenseId": name, "name": text, "extractedText": text} for name, text in self._defined.items()]


def _source_info(package: Component) -> str | None:
    if package.version_uncertain:
        return VERSION_UNCERTAIN
    source = package.source
    return f"built package from: {source.name} {source.version or ''}".rstrip() if source else None


def _package(package: Component, ref: str, names: _LicenseNames) -> Json:
    checksums, unfit = [], []
    for text in package.hashes:
        if text.rpartition(":")[0] in _ALGORITHMS:
            checksums.append(_checksum(text))
        else:
            unfit.append(f"Hash: {text}")
    if package.group:
        unfit.append(f"Group: {package.group}")
    file_name = next(filter(is_archive, package.other_names), None)
    unfit += [f"Also named: {name}" for name in package.other_names if name != file_name]
    unfit += [f"Forked from: {ancestor}" for ancestor in package.ancestors]
    # Syft takes a described file for the thing scanned, and would not list it.
    purpose = None if package.purl and package.type == "file" else _PURPOSES.get(package.type or "")
    if package.type and not purpose:
        unfit.append(f"Type: {package.type}")
    references = [("PACKAGE-MANAGER", "purl", purl) for purl in (package.purl, *package.other_purls) if purl]
    references += [("SECURITY", "cpe22Type" if cpe.startswith("cpe:/") else "cpe23Type", cpe) for cpe in package.cpes]
    return {"name": package.name, "filesAnalyzed": False} | stated(
        {
            "SPDXID": ref,
            "versionInfo": package.version,
            "packageFileName": file_name,
            "sourceInfo": _source_info(package),
            "supplier": f"Organization: {package.supplier}" if package.supplier else _UNKNOWN,  # Syft needs one.
            "downloadLocation": _UNKNOWN,
            "licenseConcluded": _UNKNOWN,
            "licenseDeclared": names.expression(package.licenses),
            "primaryPackagePurpose": purpose,
            "checksums": checksums,
            "externalRefs": [
                {"referenceCategory": category, "referenceType": kind, "referenceLocator": locator}
                for category, kind, locator in references
            ],
            "comment": "\n".join(unfit),
        }
    )
