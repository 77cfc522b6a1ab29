"""Reads XML piece by piece. It resolves no entity and fetches nothing."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn, TypeVar
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers import expat

from kit.errors.exception import KitError, syntax_error
from kit.parsing import jsonio
from kit.parsing.limits import Limits, past_fixed_limit
from kit.parsing.replacement import declared_encoding

T = TypeVar("T")
_CHUNK_BYTES = 1 << 18
_LONGEST_NAMESPACE = 256
_LONG_NAMESPACE = re.compile(
    rb"""xmlns(?<=\sxmlns)(?::[^\s=]*+)?\s*+=\s*+(?:"[^"<]{%d}|'[^'<]{%d})""" % ((_LONGEST_NAMESPACE + 1,) * 2)
)
_CUT_SHORT = "The text ends too early: the file was cut short."
_CAUSES = {
    expat.errors.codes[problem]: cause
    for problem, cause in {
        expat.errors.XML_ERROR_NO_ELEMENTS: _CUT_SHORT,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN: _CUT_SHORT,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION: _CUT_SHORT,
        expat.errors.XML_ERROR_PARTIAL_CHAR: _CUT_SHORT,
        expat.errors.XML_ERROR_TAG_MISMATCH: "This end tag does not match the open element.",
        expat.errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT: "Other text follows the document.",
        expat.errors.XML_ERROR_UNDEFINED_ENTITY: "This entity is not one of XML's own.",
        expat.errors.XML_ERROR_UNBOUND_PREFIX: "This namespace prefix is not declared.",
    }.items()
}


class _RootFoundError(Exception):
    """Stops the parser at the first element."""


class _Text:
    """What the parser is given. A shell that saves output as UTF-16 leaves the declaration as it was."""

    def __init__(self, data: bytes) -> None:
        self.encoding = None if declared_encoding(data) else "utf-8"
        text = jsonio.to_utf8(data) if self.encoding else data
        self.body = text.lstrip()
        self.skipped_lines = text.count(b"\n", 0, len(text) - len(self.body))

    def fault(self, message: str, line: int, offset: int) -> KitError:
        return syntax_error("XML", message, line + self.skipped_lines, offset + 1)

    @contextmanager
    def parsing(self) -> Iterator[None]:
        try:
            yield
        except (ParseError, expat.ExpatError) as error:
            line, offset = error.position if isinstance(error, ParseError) else (error.lineno, error.offset)
            raise self.fault(_CAUSES.get(error.code, "This character is not valid here."), line, offset) from error
        except (LookupError, ValueError) as error:
            raise self.fault("The declared encoding is not supported. Save the file as UTF-8.", 1, 0) from error


def root_tag(data: bytes, limits: Limits) -> str:
    """The root element's `{namespace}name`. Refuses a document type that could change what the elements say."""
    text = _Text(data)
    _check_bulk(text.body, limits)
    parser = expat.ParserCreate(text.encoding, "}")

    def check_doctype(_name: str, system_id: str | None, _public_id: str | None, has_declarations: bool) -> None:
        if system_id or has_declarations:
            message = "A document type declaration is not accepted: no entity is resolved and nothing is fetched."
            raise text.fault(message, parser.CurrentLineNumber, parser.CurrentColumnNumber)

    def stop(name: str, _attributes: object) -> NoReturn:
        raise _RootFoundError("{" + name if "}" in name else name)

    parser.StartDoctypeDeclHandler, parser.StartElementHandler = check_doctype, stop
    try:
        with text.parsing():
            parser.Parse(text.body, True)
    except _RootFoundError as found:
        return str(found)
    raise AssertionError  # XML without an element is not well-formed.


def root_attributes(data: bytes) -> dict[str, str]:
    """`root_tag` must have passed."""
    text, found = _Text(data), {}
    parser = expat.ParserCreate(text.encoding, "}")

    def stop(_name: str, attributes: dict[str, str]) -> NoReturn:
        found.update(attributes)
        raise _RootFoundError

    parser.StartElementHandler = stop
    with suppress(_RootFoundError):
        parser.Parse(text.body, True)
    return found


def _check_bulk(body: bytes, limits: Limits) -> None:
    """An element counts as two values, and an attribute as one."""
    if 2 * len(body) > limits.max_values:
        limits.check_values(2 * (body.count(b"<") - body.count(b"</")) + body.count(b"="), len(body))
    if _LONG_NAMESPACE.search(body):  # The parser repeats a namespace in each name that uses it.
        message, remedy = "An XML namespace has a very long name.", "Ask the producer for the document as JSON."
        raise past_fixed_limit(message, remedy, "xmlNamespace", _LONGEST_NAMESPACE)


def entries(data: bytes, limits: Limits) -> Iterator[tuple[str, list[Element]]]:
    """The tag of each of the root's children, with some of its children at a time. `root_tag` must have passed."""

    def take(root: Element, finished: bool) -> Iterator[tuple[str, list[Element]]]:
        for section in root:
            if complete := _detached(section, 3, limits, is_open=not finished and section is root[-1]):
                yield section.tag, complete
        del root[:-1]

    return _in_pieces(data, limits, take)


def children(data: bytes, limits: Limits) -> Iterator[tuple[Element, list[Element]]]:
    """The root, with some of its children at a time, each of them whole. `root_tag` must have passed."""

    def take(root: Element, finished: bool) -> Iterator[tuple[Element, list[Element]]]:
        if complete := _detached(root, 2, limits, is_open=not finished):
            yield root, complete

    return _in_pieces(data, limits, take)


def _detached(parent: Element, depth: int, limits: Limits, *, is_open: bool) -> list[Element]:
    """Remove and return the children that have been read to their end."""
    complete = parent[:-1] if is_open else parent[:]
    del parent[: len(complete)]
    _check_depth(complete, depth, limits)
    return complete


def _in_pieces(data: bytes, limits: Limits, take: Callable[[Element, bool], Iterator[T]]) -> Iterator[T]:
    text, builder = _Text(data), TreeBuilder()
    holder = builder.start("", {})  # Gives access to the root while it is still being built.
    parser = XMLParser(target=builder, encoding=text.encoding)
    start, size, finished = 0, _CHUNK_BYTES, False
    while not finished:
        finished, found = start + size >= len(text.body), False
        with text.parsing():
            parser.feed(text.body[start : start + size])
            if finished:
                parser.close()
        _check_open_depth(holder, limits)
        for root in holder:
            for piece in take(root, finished):
                found = True
                yield piece
        # The parser scans an unfinished token again with each chunk, so a huge one needs growing chunks.
        start, size = start + size, _CHUNK_BYTES if found else min(2 * size, 64 * _CHUNK_BYTES)


def _check_open_depth(element: Element, limits: Limits) -> None:
    depth = 0
    while len(element) and depth <= limits.max_depth:
        element, depth = element[-1], depth + 1
    limits.check("max_depth", depth)


def _check_depth(level: list[Element], depth: int, limits: Limits) -> None:
    while level:
        limits.check("max_depth", depth)
        level, depth = [child for element in level if len(element) for child in element[:]], depth + 1
