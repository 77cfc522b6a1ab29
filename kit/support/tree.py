"""A document in any syntax as one kind of tree, which opens only where it is looked at and can be written back."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import msgspec
from msgspec import Raw

from kit.errors.exception import KitError
from kit.formats import document
from kit.parsing import jsonio
from kit.parsing.limits import Limits
from kit.sources import sniff
from kit.support.masks import MASK, as_bytes, as_text

_DEEPEST = Limits(max_depth=250)
_INLINE_TAGS = 4
_object = msgspec.json.Decoder(dict[str, Raw]).decode
_array = msgspec.json.Decoder(list[Raw]).decode
_TAG_LINE = re.compile(r"^[ \t]*(?:([^:\n#]*):[ \t]*)?(<text>.*?</text>|[^\r\n]*)", re.MULTILINE | re.DOTALL)


class Node:
    """A leaf has `text`; any other node has `children`. An item of a list has no name."""

    ending = "txt"
    """Of a file that has this node as its root."""
    text: str | None = None
    is_quoted = True
    """False for a number, a boolean and null."""
    repeat = 1
    """How many times it is written."""
    is_numbered = False
    """Its copies differ, for a list whose entries must be unique."""

    def __init__(self, name: str | None = None, text: str | None = None) -> None:
        self.name = name
        self.text = text

    @cached_property
    def children(self) -> "list[Node]":
        return self._open()

    @property
    def is_open(self) -> bool:
        return "children" in vars(self)

    @property
    def size(self) -> int:
        """About how many bytes it came from, if that is cheap to know."""
        return 0

    def _open(self) -> "list[Node]":
        return []

    def write(self, indent: str = "") -> str:
        raise NotImplementedError

    def written_children(self, indent: str, separator: str) -> Iterator[tuple["Node", str]]:
        return ((child, separator.join(child._copies(indent))) for child in self.children)

    def _copies(self, indent: str) -> list[str]:
        text = self.write(indent)
        if self.is_numbered:
            return [text.replace(f'"{MASK}"', f'"{MASK}{number}"', 1) for number in range(self.repeat)]
        return [text] * self.repeat

    def walk(self) -> "Iterator[Node]":
        yield self
        for child in self.children:
            yield from child.walk()

    def child(self, token: str) -> "Node | None":
        """The child that a token of a JSON Pointer leads to."""
        if token.isdecimal() and self.children and self.children[0].name is None:
            return self.children[int(token)] if int(token) < len(self.children) else None
        return next((child for child in self.children if child.name == token), None)


def parse(name: str, data: bytes) -> Node | None:
    """The tree of a decompressed document, or None if its syntax is broken."""
    try:
        parsed = document.parse(name, data, _DEEPEST)
        match parsed.syntax:
            case "xml":
                return _parse_xml(data)
            case "table" | "workbook":  # No cell may leave the site.
                return None
            case "tag-value":
                return _Lines(as_text(jsonio.to_utf8(data)))
            case "yaml":
                from kit.parsing import yamlio

                return _Yaml(None, Raw(msgspec.json.encode(yamlio.load(data, _DEEPEST) if parsed.members else {})))
            case _:
                return _Json(None, Raw(bytes(parsed.data).strip()))
    except (KitError, SyntaxError):
        return None


def is_position(root: Node | None, tokens: list[str]) -> bool:
    """Whether the last of a pointer's tokens counts entries, and is no key that the document's author chose."""
    if not isinstance(root, _Json):
        return root is not None  # XML and tag-value have no maps.
    node: Node | None = root
    for token in tokens:
        node = node and node.child(token)
    return node is not None and node.name is None


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _json_node(name: str | None, raw: Raw) -> Node:
    first = memoryview(raw)[0]
    if first in b"{[":
        return _Json(name, raw)
    if first != ord('"'):
        return _Literal(name, bytes(raw).decode())
    text = json.loads(as_text(raw))
    is_document = ("\n" in text or text.startswith(("{", "<"))) and sniff.syntax_of(as_bytes(text))
    inner = parse("", as_bytes(text)) if is_document else None
    return _Embedded(name, inner) if inner else _String(name, text)


class _String(Node):
    def write(self, indent: str = "") -> str:
        return _quoted(self.text or "")


class _Literal(Node):
    is_quoted = False

    def write(self, indent: str = "") -> str:
        return self.text or ""


class _Embedded(Node):
    """A string that holds a document, as an attestation's predicate may."""

    def __init__(self, name: str | None, inner: Node) -> None:
        super().__init__(name)
        self.children = [inner]

    def write(self, indent: str = "") -> str:
        return _quoted("".join(child.write() for child in self.children))

    def child(self, token: str) -> Node | None:
        return self.children[0].child(token) if self.children else None


class _Json(Node):
    ending = "json"

    def __init__(self, name: str | None, raw: Raw) -> None:
        self.name = name
        self.raw = raw

    @property
    def size(self) -> int:
        return len(self.raw)

    @property
    def _brackets(self) -> str:
        return "{}" if memoryview(self.raw)[0] == ord("{") else "[]"

    def _open(self) -> list[Node]:
        if self._brackets == "{}":
            return [_json_node(name, raw) for name, raw in _object(self.raw).items()]
        return [_json_node(None, raw) for raw in _array(self.raw)]

    def write(self, indent: str = "") -> str:
        if not self.is_open:
            return as_text(self.raw)
        (start, end), inner = tuple(self._brackets), indent + "  "
        parts = [
            text if child.name is None else f"{_quoted(child.name)}: {text}"
            for child, text in self.written_children(inner, ", ")
        ]
        if indent and len(parts) < 4 and not any("\n" in part for part in parts):
            return start + ", ".join(parts) + end
        return f"{start}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{end}" if parts else start + end


class _Yaml(_Json):
    """The top level of a YAML document. JSON is valid YAML for all that lies below it."""

    ending = "yaml"

    def write(self, indent: str = "") -> str:
        return "\n".join(f"{_key(child.name or '')}: {text}" for child, text in self.written_children(" ", ""))


def _key(name: str) -> str:
    return name if name.isalnum() else _quoted(name)


class _Lines(Node):
    ending = "spdx"

    def __init__(self, text: str) -> None:
        super().__init__()
        self.children = [_Line(found[1], found[2]) for found in _TAG_LINE.finditer(text) if found[0].strip()]

    def write(self, indent: str = "") -> str:
        return "\n".join(text for _, text in self.written_children("", "\n"))


class _Line(Node):
    def write(self, indent: str = "") -> str:
        return f"{self.name}: {self.text}" if self.name is not None else self.text or ""


def _parse_xml(data: bytes) -> Node:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    return _Element(etree.fromstring(data, parser), "")


class _Attribute(Node):
    def write(self, indent: str = "") -> str:
        return f" {self.name}={quoteattr(self.text or '')}"


class _Characters(Node):
    def write(self, indent: str = "") -> str:
        return escape(self.text or "")


class _Element(Node):
    """Prefixes are dropped: an element in another namespace than its parent's declares it as the default."""

    ending = "xml"

    def __init__(self, element: Any, inherited: str) -> None:
        namespace, _, self.name = element.tag.rpartition("}")
        self.element, self.namespace, self.inherited = element, namespace[1:], inherited

    def _open(self) -> list[Node]:
        attributes = {name: value for name, value in self.element.items() if not name.startswith("{")}
        declared = {"xmlns": self.namespace} if self.namespace != self.inherited else {}
        text = "".join([self.element.text or "", *(inner.tail or "" for inner in self.element)]).strip()
        return [
            *(_Attribute(name, value) for name, value in (declared | attributes).items()),
            *([_Characters(None, text)] if text else []),
            *(_Element(inner, self.namespace) for inner in self.element if isinstance(inner.tag, str)),
        ]

    def child(self, token: str) -> Node | None:
        return None  # A place in XML is a pointer into its JSON form.

    def write(self, indent: str = "") -> str:
        start = f"\n{indent}" if indent else ""
        if not self.is_open:
            from lxml import etree

            return start + etree.tostring(self.element, encoding="unicode", with_tail=False)
        written = list(self.written_children(indent + "  ", ""))
        attributes = "".join(text for child, text in written if isinstance(child, _Attribute))
        content = "".join(text for child, text in written if not isinstance(child, _Attribute))
        if indent and content.count("<") <= _INLINE_TAGS:
            content = re.sub(r"\n *<", "<", content)
        end = f"\n{indent}" if "\n" in content and content.endswith(">") else ""
        return f"{start}<{self.name}{attributes}" + (f">{content}{end}</{self.name}>" if content else "/>")
