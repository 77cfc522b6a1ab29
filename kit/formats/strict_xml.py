"""A document's faults against an XSD, in our own words."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from lxml import etree

from kit.errors.exception import Fault, FaultCode
from kit.parsing import jsonio

_PIECE = 1 << 14
_SAFE: dict[str, Any] = {"resolve_entities": False, "no_network": True, "load_dtd": False, "huge_tree": True}
_WRONG_VALUE = FaultCode.FORMAT_INVALID, "The value does not have the form that this field requires."
_SENTENCES = {
    "CVC_ENUMERATION_VALID": (FaultCode.FORMAT_INVALID, "The value is not one that this field allows."),
    "CVC_COMPLEX_TYPE_4": (FaultCode.REQUIRED_MISSING, "A required attribute is missing."),
    "CVC_COMPLEX_TYPE_3_2_1": (FaultCode.UNKNOWN_FIELD, "The schema has no such attribute here."),
    "CVC_COMPLEX_TYPE_3_2_2": (FaultCode.UNKNOWN_FIELD, "The schema has no such attribute here."),
    "CVC_COMPLEX_TYPE_2_3": (FaultCode.TYPE_MISMATCH, "Expected elements, found text."),
    "CVC_TYPE_3_1_2": (FaultCode.TYPE_MISMATCH, "Expected text, found elements."),
    "ELEMENT_CONTENT": (FaultCode.UNKNOWN_FIELD, "The schema allows no such element at this place."),
    "CVC_IDC": (FaultCode.CONSTRAINT_VIOLATED, "An identifier occurs twice."),
    "CVC_DATATYPE_VALID_1_2_1": _WRONG_VALUE,
    "CVC_DATATYPE_VALID_1_2_3": _WRONG_VALUE,
    "CVC_MINLENGTH_VALID": (FaultCode.CONSTRAINT_VIOLATED, "The text is too short."),
    "CVC_MAXLENGTH_VALID": (FaultCode.CONSTRAINT_VIOLATED, "The text is too long."),
    "CVC_PATTERN_VALID": _WRONG_VALUE,
}
_OTHER = FaultCode.CONSTRAINT_VIOLATED, "The element breaks a rule of the schema."
_DECLARATION = re.compile(rb"""\s*(<\?xml\s[^>]*?(?:encoding\s*=\s*["']([^"']*)[^>]*)?\?>)""")
_ATTRIBUTE = re.compile(r"Element '[^']*'(?:, attribute|: The attribute) '(?:\{[^}]*\})?([^']*)'")


@cache
def _load(path: Path) -> etree.XMLSchema:
    return etree.XMLSchema(etree.parse(path, etree.XMLParser(**_SAFE)))


def faults(data: bytes, schema_path: Path, most: int) -> Iterator[Fault]:
    """At least the first `most` and one, if there are so many."""
    schema, text = _load(schema_path), _in_utf8(data)
    end = _end_of_faults(text, schema, most)
    if end is None:
        return
    # Only a tree gives the places, but finding each takes time by the tree's size, so it ends soon after enough.
    root = etree.fromstring(text[:end], etree.XMLParser(recover=True, **_SAFE))
    schema.validate(root)
    places = _Places(root)
    for error in cast(Any, schema.error_log):
        yield _fault(places, error)


def _in_utf8(data: bytes) -> bytes:
    """The text as our reader takes it: a shell that saves output as UTF-16 leaves the declaration as it was."""
    text = jsonio.to_utf8(data)
    if declaration := _DECLARATION.match(text):
        is_legacy = text is data and declaration[2] and not declaration[2].lower().startswith((b"utf", b"ucs", b"uni"))
        return (declaration[1] if is_legacy else b"") + b"\n" * declaration[0].count(b"\n") + text[declaration.end() :]
    return text


def _end_of_faults(data: bytes, schema: etree.XMLSchema, most: int) -> int | None:
    """How much of the text holds more than `most` faults, or all of them. None if there are none."""
    parser: Any = etree.XMLParser(schema=schema, target=cast(Any, _Nothing()), **_SAFE)
    with suppress(etree.XMLSyntaxError):
        for start in range(0, len(data), _PIECE):
            parser.feed(data[start : start + _PIECE])
            if len(parser.feed_error_log.filter_from_errors()) > most:
                return start + _PIECE
        parser.close()
    return len(data) if parser.feed_error_log.filter_from_errors() else None


class _Nothing:
    """A parser target that builds no tree."""

    def close(self) -> None:
        pass


def _fault(places: "_Places", error: Any) -> Fault:
    code, message = _SENTENCES.get(error.type_name.removeprefix("SCHEMAV_"), _OTHER)
    if ": Missing child element" in error.message[:300]:
        code, message = FaultCode.REQUIRED_MISSING, "A required child element is missing."
    attribute = _ATTRIBUTE.match(error.message)
    path = places.pointer(error.path or "") + (f"/@{attribute[1]}" if attribute else "")
    return Fault(path, code, message, error.line or None)


class _Places:
    """Turns XPaths into names from the root down, with a position from 0 after each that has namesakes."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._children = cache(lambda parent, tag: list(parent.iterchildren(tag)))

    def pointer(self, xpath: str) -> str:
        element, steps = self._root, []
        for step in xpath.split("/")[2:]:
            name, _, position = step.removesuffix("]").partition("[")
            prefix, _, local = name.rpartition(":")
            same = self._children(element, "*" if name == "*" else "{*}" + local)
            same = same if name == "*" else [child for child in same if (child.prefix or "") == prefix]
            if int(position or 1) > len(same):
                break
            parent, element = element, same[int(position or 1) - 1]
            steps.append(etree.QName(element).localname)
            if len(namesakes := self._children(parent, element.tag)) > 1:
                steps.append(str(namesakes.index(element)))
        return "".join("/" + step for step in steps)
