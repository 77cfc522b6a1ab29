"""The words that may leave a site: those that the kit's own code spells out.

They are read from the compiled modules, so a new format brings its field names and markers with it.
"""

import os
import pkgutil
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from types import CodeType
from typing import Any, NamedTuple

import msgspec

import kit
from kit.catalogue import Code
from kit.errors import KitError

WORD = re.compile(r"[A-Za-z0-9]+")
SYNTAX_WORDS = frozenset(
    {"true", "false", "null", "none", "nan", "infinity", "xml", "xmlns", "doctype", "entity", "cdata", "utf", "text"}
)
_READERS = ("formats", "envelope", "sniff", "purl", "licenses", "xmlio", "yamlio")
"""What they spell out is the vocabulary of documents."""
_NOT_IN_INGEST = frozenset({"delivery", "export", "query", "release", "report", "server", "support"})
_XSD_TERM = re.compile(r'\b(?:name|value)="([\w.-]+)"')
_PROSE = re.compile(r"^`?[A-Z][\w-]*,? [a-z]|[a-z] [a-z].*[.:] ?\s*$", re.DOTALL)


class Vocabulary(NamedTuple):
    names: frozenset[str]
    """Field names and fixed values, folded."""
    words: frozenset[str]
    """The words in them, in lower case."""

    @classmethod
    def of(cls, terms: set[str]) -> "Vocabulary":
        return cls(frozenset(map(_folded, terms)), frozenset(WORD.findall(" ".join(terms).lower())))

    def has_name(self, text: str) -> bool:
        return text.isascii() and _folded(text) in self.names

    def has_word(self, word: str) -> bool:
        return word.isascii() and word.lower() in self.words


def _folded(name: str) -> str:
    """A struct's `spec_version` is a document's `specVersion`, and a pointer writes an XML attribute with `@`."""
    return name.removeprefix("@").replace("_", "").lower()


@cache
def of_documents(strict: bool) -> Vocabulary:
    """Under `--strict`, the official schemas' field names and fixed values count too."""
    terms = {text for name, texts in _literals().items() if name.split(".")[1] in _READERS for text in texts}
    terms = {term for text in terms if not _PROSE.search(text) for term in text.split()} | SYNTAX_WORDS
    return Vocabulary.of({term for term in (terms | _official_terms() if strict else terms) if not term.isdigit()})


@cache
def of_messages() -> Vocabulary:
    """Everything that the kit can say while it ingests."""
    return Vocabulary.of({code.category for code in Code}.union(*_literals().values()))


def _official_terms() -> set[str]:
    from kit.formats.strict import OFFICIAL, schema_path

    terms: set[str] = set()
    with suppress(KitError):  # Without the schemas, no document was held to them.
        for path in {schema_path(name, version) for name, versions in OFFICIAL.items() for version in versions}:
            text = path.read_text("utf-8")
            terms.update(_XSD_TERM.findall(text) if path.suffix == ".xsd" else _schema_terms(msgspec.json.decode(text)))
    return terms


def _schema_terms(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        choices = schema["enum"] if isinstance(schema.get("enum"), list) else [schema.get("const")]
        yield from (choice for choice in choices if isinstance(choice, str))
    for inner in schema.values() if isinstance(schema, dict) else schema:
        if isinstance(inner, dict | list):
            yield from _schema_terms(inner)


@cache
def _literals() -> dict[str, list[str]]:
    return {name: list(_texts(code)) for name, code in _modules(kit.__path__[0], "kit.")}


def _modules(folder: str, prefix: str) -> Iterator[tuple[str, CodeType | None]]:
    """Nothing is imported, as some modules load heavy libraries."""
    for finder, name, is_package in pkgutil.iter_modules([folder], prefix):
        last = name.rpartition(".")[2]
        if is_package and last not in _NOT_IN_INGEST:
            yield from _modules(os.path.join(folder, last), f"{name}.")
        elif not is_package:
            spec: Any = finder.find_spec(name, None)
            with suppress(SyntaxError, ImportError, OSError, EOFError, ValueError):  # A damaged kit needs a bundle too.
                yield name, spec.loader.get_code(name)


def _texts(constant: object) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, bytes):
        yield constant.decode("latin-1")
    elif isinstance(constant, CodeType | tuple | frozenset):
        for inner in constant.co_consts if isinstance(constant, CodeType) else constant:
            yield from _texts(inner)
