"""Bytes to a document whose syntax is known."""

from msgspec import Raw, Struct

from kit import jsonio, sniff
from kit.catalogue import Code
from kit.errors import KitError, syntax_error
from kit.jsonio import Members
from kit.limits import Limits
from kit.sniff import Syntax


class Document(Struct, frozen=True):
    syntax: Syntax
    data: bytes | Raw
    """The text. JSON is in UTF-8 without a byte order mark."""
    members: Members = {}
    """The top level of a JSON object."""
    items: list[Raw] | None = None
    """The top level of a JSON array."""
    at: str = ""
    """Where it lies inside its wrapper, as a JSON Pointer."""


def parse(name: str, data: bytes, limits: Limits, at: str = "") -> Document:
    """Recognise the syntax of decompressed bytes. The name only decides how to word a failure."""
    syntax = sniff.syntax_of(data[: sniff.HEAD_BYTES])
    if syntax not in (None, "json"):
        return Document(syntax, data, at=at)
    if not data or data.isspace():
        raise syntax_error("JSON", "The file is empty.", 1, 1)
    if syntax is None and ".json" not in name.lower() and not sniff.holds_json_document(data):
        raise KitError(Code.FORMAT_UNKNOWN)
    text = jsonio.to_utf8(data)
    top = jsonio.parse(text, limits)
    return Document("json", text, top, at=at) if isinstance(top, dict) else Document("json", text, items=top, at=at)
