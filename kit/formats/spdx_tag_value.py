"""SPDX 2 tag-value, rewritten as its JSON form, whose validation and mapping it shares. Pointers name that form."""

import re
from collections.abc import Iterator
from typing import Any

from kit import jsonio
from kit.errors import KitError, syntax_error
from kit.formats import spdx
from kit.formats.builder import RecordBuilder
from kit.formats.document import members_of
from kit.formats.spdx import ADAPTER_VERSION, normalize

__all__ = ["ADAPTER_VERSION", "normalize", "validate"]

Json = dict[str, Any]
_LINE = re.compile(
    r"""^[ \t]*+(?:
        ([A-Za-z][A-Za-z0-9]*+) [ \t]*+ : (?: \s*+ <text> ((?s:.*?)) (</text>|\Z) | (.*+) )
        | ([^\s\#].*+)
    )""",
    re.MULTILINE | re.VERBOSE,
)
"""A tag with a text block or a value, or a line that is neither a tag nor a comment."""
_DOCUMENT_FIELDS = {"spdxversion": "spdxVersion", "documentname": "name"}
_PACKAGE_FIELDS = {
    "packageversion": "versionInfo",
    "packagesupplier": "supplier",
    "packagelicensedeclared": "licenseDeclared",
    "packagelicenseconcluded": "licenseConcluded",
    "primarypackagepurpose": "primaryPackagePurpose",
}
_PROSE_ENDINGS = ("comment", "comments", "text", "summary", "description", "notice", "sourceinfo")
_CUT_SHORT = "The text ends too early: the file was cut short."


def validate(out: RecordBuilder) -> spdx.Sbom:
    data = jsonio.to_utf8(bytes(out.document.data))
    text = data.decode() if b"\n" in data else data.decode().replace("\r", "\n")
    members = members_of(_as_json(text, out))
    spdx.VERSIONS.check_member(members.get("spdxVersion"), "/spdxVersion", out, prefix="SPDX-")
    return out.decode(spdx.Sbom, members)


def _fault(message: str, text: str, offset: int) -> KitError:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return syntax_error("SPDX tag-value", message, line, column)


def _pairs(text: str, out: RecordBuilder) -> Iterator[tuple[str, str]]:
    """Each tag in lower case, and its value."""
    tag = ""
    for line in _LINE.finditer(text):
        name, block, closed, value, stray = line.groups()
        if name:
            if value is None and not closed:
                raise _fault("This <text> is never closed: the file may have been cut short.", text, line.start())
            tag = name.lower()
            yield tag, (block if value is None else value).strip()
        elif tag.endswith(_PROSE_ENDINGS):
            continue  # Some tools write prose over several lines without <text>.
        elif line.end() == len(text) and stray.isalpha():
            raise _fault(_CUT_SHORT, text, len(text))
        else:
            out.unmapped("", "line_unread", stray.strip())


def _as_json(text: str, out: RecordBuilder) -> Json:
    packages: list[Json] = []
    files: list[Json] = []
    extracted: list[Json] = []
    relationships: list[Json] = []
    creation: Json = {"creators": []}
    document: Json = {"creationInfo": creation, "hasExtractedLicensingInfos": extracted}
    element = document  # What the next SPDXID names.
    package: Json | None = None

    def owner(member: str = "") -> Json:
        """The open package. A field that comes before any, or a second time, shows that a PackageName was lost."""
        nonlocal package
        if package is None or member in package:
            packages.append(package := {})
        return package

    for tag, value in _pairs(text, out):
        if tag == "externalref":
            _, kind, locator = [*value.split(None, 2), None, None, None][:3]
            owner().setdefault("externalRefs", []).append({"referenceType": kind, "referenceLocator": locator})
        elif member := _PACKAGE_FIELDS.get(tag):
            if (package or {}).get(member) != value:
                owner(member)[member] = value
        elif tag == "relationship":
            names = "spdxElementId", "relationshipType", "relatedSpdxElement"
            relationships.append(dict(zip(names, value.split(), strict=False)))
        elif tag == "spdxid":
            element.setdefault("SPDXID", value)
        elif tag == "packagename":
            packages.append(element := {"name": value})
            package = element
        elif tag == "packagechecksum":
            algorithm, colon, digest = value.partition(":")
            owner().setdefault("checksums", []).append(
                {"algorithm": algorithm, "checksumValue": digest if colon else None}
            )
        elif tag in ("filename", "snippetspdxid"):
            files.append(element := {} if tag == "filename" else {"SPDXID": value})
        elif tag == "licenseid":
            extracted.append({"licenseId": value})
        elif tag == "licensename" and extracted:
            extracted[-1]["name"] = value
        elif tag == "creator":
            creation["creators"].append(value)
        elif tag == "created":
            creation["created"] = value
        elif member := _DOCUMENT_FIELDS.get(tag):
            document.setdefault(member, value)
    if element is package and "SPDXID" not in element and not text.endswith("\n") and "SPDXID" in document:
        raise _fault(_CUT_SHORT, text, len(text))
    return document | {"packages": packages, "files": files, "relationships": relationships}
