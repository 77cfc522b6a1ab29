"""SPDX 2 XML, rewritten as its JSON form, whose validation and mapping it shares. Pointers name that form."""

from collections import defaultdict
from typing import Any
from xml.etree.ElementTree import Element

from msgspec import Raw

from kit.formats import spdx
from kit.formats.builder import RecordBuilder
from kit.formats.spdx import ADAPTER_VERSION, normalize
from kit.parsing import jsonio, xmlio

__all__ = ["ADAPTER_VERSION", "normalize", "validate"]

_OBJECT_LISTS = frozenset(
    {"packages", "files", "snippets", "relationships", "externalDocumentRefs", "hasExtractedLicensingInfos"}
)
_LISTS = _OBJECT_LISTS | {"checksums", "externalRefs", "creators", "documentDescribes"}
"""The elements that are repeated, once for each item."""


def validate(out: RecordBuilder) -> spdx.Sbom:
    items: defaultdict[str, list[bytes]] = defaultdict(list)  # As JSON, which takes far less memory.
    misplaced = False
    for _, elements in xmlio.children(bytes(out.document.data), out.limits):
        for element in elements:
            name = _name(element)
            items[name].append(jsonio.encode(_value(element) or ({} if name in _OBJECT_LISTS else None)))
            misplaced = misplaced or name == "package" or any(_name(e) in ("package", "packages") for e in element)
    members = {name: Raw(b"[%b]" % b",".join(found) if name in _LISTS else found[0]) for name, found in items.items()}
    if misplaced:  # A fault in the structure: to pass over them would hide packages.
        members["packages"] = Raw(b"{}")
    return spdx.validate_members(members, out)


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _value(element: Element) -> Any:
    if not len(element):
        return (element.text or "").strip()
    members: dict[str, Any] = {}
    for child in element:
        if (name := _name(child)) in _LISTS:
            members.setdefault(name, []).append(_value(child))
        else:
            members.setdefault(name, _value(child))
    return members
