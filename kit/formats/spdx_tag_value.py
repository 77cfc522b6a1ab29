"""SPDX 2 tag-value, rewritten as its JSON form, whose validation and mapping it shares. Pointers name that form."""

import re
from collections.abc import Iterator
from typing import Any

from kit.errors.exception import KitError, syntax_error
from kit.formats import spdx
from kit.formats.builder import RecordBuilder
from kit.formats.document import members_of
from kit.formats.spdx import ADAPTER_VERSION, normalize
from kit.parsing import jsonio

__all__ = ["ADAPTER_VERSION", "normalize", "validate"]

Json = dict[str, Any]
_LINE = re.compile(
    r"""^[ \t]*+(?:
        ([A-Za-z][A-Za-z0-9]*+) [ \t]*+ : (?: \s*+ <text> ( (?: [^<]++ | <(?!/text>) )*+ ) (</text>|\Z) | (.*+) )
        | ([^\s\#].*+)
    )""",
    re.MULTILINE | re.VERBOSE,
)
"""A tag with a text block or a value, or a line that is neither a tag nor a comment."""
_RELATIONSHIP_WITHOUT_COLON = re.compile(r"Relationship ++(SPDXRef-\S++ ++[A-Z_]++ ++\S++)\s*")
"""As spdx-sbom-generator writes it."""
_RELATIONSHIP_MEMBERS = "spdxElementId", "relationshipType", "relatedSpdxElement"
_PACKAGE_FIELDS = {
    "packageversion": "versionInfo",
    "packagefilename": "packageFileName",
    "packagesourceinfo": "sourceInfo",
    "packagesupplier": "supplier",
    "packagelicensedeclared": "licenseDeclared",
    "packagelicenseconcluded": "licenseConcluded",
    "primarypackagepurpose": "primaryPackagePurpose",
}
_PROSE_ENDINGS = ("comment", "comments", "text", "summary", "description", "notice", "sourceinfo")
_CUT_SHORT = "The text ends too early: the file was cut short."


def validate(out: RecordBuilder) -> spdx.Sbom:
    text = jsonio.to_utf8(bytes(out.document.data)).decode().replace("\r\n", "\n").replace("\r", "\n")
    return spdx.validate_members(members_of(_Reader(out).read(text)), out)


def _fault(message: str, text: str, offset: int) -> KitError:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return syntax_error("SPDX tag-value", message, line, column)


def _pairs(text: str, out: RecordBuilder) -> Iterator[tuple[str, str]]:
    """Each tag in lower case, and its value."""
    tag = ""
    for line in _LINE.finditer(text):
        name, block, closed, value, stray = line.groups()
        if name:
            if value is None and (not closed or ("<text>" in block and "\nPackageName:" in block)):
                raise _fault("This <text> is never closed: the file may have been cut short.", text, line.start())
            tag = name.lower()
            yield tag, (block if value is None else value).strip()
        elif relationship := _RELATIONSHIP_WITHOUT_COLON.fullmatch(stray):
            yield (tag := "relationship"), relationship[1]
        elif tag.endswith(_PROSE_ENDINGS):
            continue  # Some tools write prose over several lines without <text>.
        elif line.end() == len(text) and stray.isalpha():
            raise _fault(_CUT_SHORT, text, len(text))
        else:
            out.unmapped("", "line_unread", stray.strip())


def _checksum(value: str) -> Json:
    algorithm, _, digest = value.partition(":")
    return {"algorithm": algorithm, "checksumValue": digest or None}


def _external_document(value: str) -> Json:
    name, serial, checksum = [*value.split(None, 2), "", "", ""][:3]
    return {"externalDocumentId": name, "spdxDocument": serial, "checksum": _checksum(checksum) if checksum else None}


class _Reader:
    """Tags belong to the package, file or licence that was last opened."""

    def __init__(self, out: RecordBuilder) -> None:
        self.out = out
        self.packages: list[Json] = []
        self.files: list[Json] = []
        self.licenses: list[Json] = []
        self.relationships: list[Json] = []
        self.creation: Json = {"creators": []}
        self.document: Json = {}
        self.element = self.document
        """What the next SPDXID names."""
        self.unnamed: Json | None = None
        """An element that began with its SPDXID. Syft leaves out the tag of an empty name."""

    def read(self, text: str) -> Json:
        for tag, value in _pairs(text, self.out):
            if tag == "externalref":
                _, kind, locator = [*value.split(None, 2), None, None, None][:3]
                self._package().setdefault("externalRefs", []).append(
                    {"referenceType": kind, "referenceLocator": locator}
                )
            elif member := _PACKAGE_FIELDS.get(tag):
                if self._package().setdefault(member, value) != value:
                    self.out.unmapped(f"/packages/{len(self.packages) - 1}/{member}", "stated_twice", value)
            elif tag == "relationship":
                self.relationships.append(dict(zip(_RELATIONSHIP_MEMBERS, value.split(), strict=False)))
            elif tag == "packagechecksum":
                self._package().setdefault("checksums", []).append(_checksum(value))
            else:
                self._structure(tag, value)
        is_package = bool(self.packages) and self.element is self.packages[-1]
        if is_package and "SPDXID" not in self.element and not text.endswith("\n"):
            raise _fault(_CUT_SHORT, text, len(text))
        return self.document | {
            "creationInfo": self.creation,
            "files": self.files,
            "hasExtractedLicensingInfos": self.licenses,
            "packages": self.packages,
            "relationships": self.relationships,
        }

    def _structure(self, tag: str, value: str) -> None:
        match tag:
            case "spdxid":
                if self.element.setdefault("SPDXID", value) != value:
                    self.element = self.unnamed = {"SPDXID": value}
            case "packagename":
                self._open({"name": value}, self.packages)
            case "filename":
                self._open({}, self.files)
            case "snippetspdxid":
                self._open({"SPDXID": value}, self.files)
            case "licenseid":
                self.licenses.append({"licenseId": value})
            case "licensename" if self.licenses:
                self.licenses[-1]["name"] = value
            case "creator":
                self.creation["creators"].append(value)
            case "creatorcomment":
                self.creation["comment"] = value
            case "created":
                self.creation["created"] = value
            case "spdxversion":
                self.document.setdefault("spdxVersion", value)
            case "documentnamespace":
                self.document.setdefault("documentNamespace", value)
            case "externaldocumentref":
                self.document.setdefault("externalDocumentRefs", []).append(_external_document(value))
            case "documentname":
                self.document.setdefault("name", value)

    def _open(self, element: Json, among: list[Json]) -> None:
        among.append(element)
        self.element, self.unnamed = element, None

    def _package(self) -> Json:
        if self.unnamed or not self.packages:
            self._open(self.unnamed or {}, self.packages)
        return self.packages[-1]
