"""Bytes to a document whose syntax is known."""

import re
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, syntax_error
from kit.formats import unread
from kit.model.policy import ListColumns
from kit.parsing import jsonio
from kit.parsing.compress import SUFFIX_PATTERN
from kit.parsing.jsonio import Members
from kit.parsing.limits import Limits, line_count
from kit.parsing.replacement import Place, replaced
from kit.sources import sniff
from kit.sources.sniff import Syntax

_SUFFIXES: dict[str, Syntax] = {"json": "json", "jsonl": "json", "xml": "xml", "yaml": "yaml", "yml": "yaml"}
_SUFFIX = re.compile(rf"\.(\w+?)({SUFFIX_PATTERN})?(#\d+)?$")
_SPDX_TAG = re.compile(rb"^(PackageName|DocumentName|PackageVersion)[ \t]*:", re.MULTILINE | re.IGNORECASE)
_XML_DOCUMENT = re.compile(rb"<\?xml\b|<(\w+:)?bom\b")


class Document(Struct, frozen=True):
    syntax: Syntax
    data: bytes | Raw
    """The text. JSON is in UTF-8 without a byte order mark."""
    members: Members = {}
    """The top level of a JSON object, or of a YAML mapping with every scalar as a string."""
    items: list[Raw] | None = None
    """The top level of a JSON array."""
    at: str = ""
    """Where it lies inside its wrapper, as a JSON Pointer."""
    root: str = ""
    """The root element of XML, as `{namespace}name`."""
    attested: Raw | None = None
    """The `subject` of the in-toto statement around it."""
    replaced: Place | None = None
    """Of the first byte or escape that was not Unicode. `data` then differs from what was received."""


def parse(name: str, data: bytes, limits: Limits, at: str = "", members: Members | None = None) -> Document:
    """Recognise the syntax of decompressed bytes. The name counts only where the content does not tell.

    `members` is their top level, where that is known.
    """
    if sniff.is_workbook(name, data):
        return Document("workbook", data, at=at)
    syntax = sniff.syntax_of(data[: sniff.HEAD_BYTES])
    if syntax is None or syntax == "yaml":
        syntax = _unclear_syntax(name, data, syntax)
    if syntax in ("json", "yaml"):  # Their readers find what is not Unicode, so a sound text is decoded only once.
        try:
            return _parsed(syntax, data, limits, at, members)
        except KitError as error:
            if error.code is not Code.SCHEMA_INVALID or (mended := replaced(data, syntax))[0] is data:
                raise
    else:
        mended = replaced(data, syntax)
    return replace(_parsed(syntax, mended[0], limits, at), replaced=mended[1])


def _parsed(syntax: Syntax, data: bytes, limits: Limits, at: str, members: Members | None = None) -> Document:
    if syntax == "xml":
        from kit.parsing import xmlio

        return Document(syntax, data, at=at, root=xmlio.root_tag(data, limits))
    if syntax == "yaml":
        from kit.parsing import yamlio

        value = yamlio.load(data, limits, as_text=True)
        return Document(syntax, data, members_of(value) if isinstance(value, dict) else {}, at=at)
    if syntax == "table":
        return Document(syntax, data, at=at)
    if syntax == "tag-value":
        limits.check_values(2 * line_count(data), len(data))  # A line is a tag and a value.
        return Document(syntax, data, at=at)
    text = jsonio.to_utf8(data)
    top = jsonio.parse(text, limits, members)
    return Document("json", text, top, at=at) if isinstance(top, dict) else Document("json", text, items=top, at=at)


def _unclear_syntax(name: str, data: bytes, sniffed: Syntax | None) -> Syntax:
    """The syntax whose reader can best say what is wrong with the file, if anything is."""
    if known := unread.name_by_start(data[: sniff.HEAD_BYTES]):
        raise unread.not_read(known)
    if data and not data.strip(b"\0"):
        raise _no_text("The file holds only zero bytes: it was not written out in full.")
    head = jsonio.lenient_text(data[: sniff.HEAD_BYTES]).encode()
    if not head.strip() and len(data) <= sniff.HEAD_BYTES:
        raise _no_text("The file is empty.")
    if _SPDX_TAG.search(head):
        return "tag-value"
    if sniffed:
        return sniffed
    if sniff.holds_json_document(data):
        return "json"
    suffix = _SUFFIX.search(name.lower())
    named = _SUFFIXES.get(suffix[1]) if suffix else None
    if named and b"\0" in head:
        raise _no_text("The file is binary data, not text.", *jsonio.position(head, head.index(b"\0")))
    if named or _XML_DOCUMENT.search(head):
        return named or "xml"
    if b"\0" not in head and (sniff.is_table_name(name) or _has_usual_header(head)):
        return "table"
    raise KitError(Code.FORMAT_UNKNOWN, "The file is binary data in no known format." if b"\0" in head else None)


def _has_usual_header(head: bytes) -> bool:
    from kit.model.columns import Headings

    return Headings(ListColumns()).delimiter(head) is not None


def _no_text(cause: str, line: int = 1, column: int = 1) -> KitError:
    error = syntax_error("text", cause, line, column)
    error.message = cause
    return error


def members_of(value: dict[str, Any]) -> Members:
    """Plain data as a JSON object, so that another syntax can share a JSON format's validation and mapping."""
    return {name: Raw(jsonio.encode(member)) for name, member in value.items()}
