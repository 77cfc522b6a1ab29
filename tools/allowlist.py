"""Makes the list of words that a support bundle may hold, from the source of the code that ingests."""

import ast
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from kit.errors.catalogue import Code
from kit.formats.strict import OFFICIAL, schema_path
from kit.support.vocabulary import WORD, Group

# What each file or folder adds to the list. For a file, the nearest entry above it holds.
#   "documents": its field names and fixed values may stay in a masked document, and its words in a message.
#   "messages":  its words may stay in a message.
#   "nothing":   it does not run during ingest, or its words are not to leave.
SOURCES = {
    "kit": "messages",
    "kit/formats": "documents",
    "kit/parsing/envelope.py": "documents",
    "kit/model/licenses.py": "documents",
    "kit/model/purl.py": "documents",
    "kit/sources/sniff.py": "documents",
    "kit/parsing/xmlio.py": "documents",
    "kit/parsing/yamlio.py": "documents",
    "kit/push": "nothing",
    "kit/export": "nothing",
    "kit/inventory": "nothing",
    "kit/portable": "nothing",
    "kit/portable/integrity.py": "messages",
    "kit/portable/media.py": "messages",
    "kit/report": "nothing",
    "kit/server": "nothing",
    "kit/support": "nothing",
    "kit/trust/schemes/__init__.py": "nothing",
}

_SYNTAX = {
    *("true", "false", "null", "none", "nan", "infinity"),
    *("xml", "xmlns", "doctype", "entity", "cdata", "utf", "text"),
}
_INTRODUCTION = """\
The words that a support bundle may keep from a document, a message or the ending of a file's name.
Any other word becomes "x". The manual's page on support bundles says where each of these can appear.

The kit reads this file, and the kit hash covers it. `make generated` writes it from the kit's source.
Each group has a heading in brackets, and then one entry on a line. Letter case is ignored.
A word is a run of ASCII letters and digits. A name also matches with or without "_" and a leading "@"."""
_EXPLANATIONS = {
    Group.SYNTAX: """\
Keywords of JSON, XML and YAML. They count as document names, and stay where a syntax error is at one.""",
    Group.DOCUMENT_NAMES: """\
The field names and fixed values in the kit's format readers. A document's key stays if it is one of these.
In a value, one of these or a word of one stays only if the failure goes away without it.""",
    Group.DOCUMENT_WORDS: """\
Further words from the patterns that the format readers look for. They stay like the words of document names.""",
    Group.SCHEMA_NAMES: """\
Further field names and fixed values from the official CycloneDX, SPDX and CSAF schemas.
They count as document names under `--strict`, and otherwise not at all.""",
    Group.MESSAGE_WORDS: """\
The words in the kit's own texts. They stay in a message, in an error's details and as the ending of a side file's name.
They keep nothing in a reproducer or a path.""",
}
_NAME = re.compile(r"[@$_]?[A-Za-z0-9][A-Za-z0-9_.:/#+-]*")
_PROSE = re.compile(r"^`?[A-Z][\w-]*,? [a-z]|[a-z] [a-z].*[.:] ?\s*$", re.DOTALL)
_XSD_TERM = re.compile(r'\b(?:name|value)="([\w.-]+)"')


def allowlist(root: Path) -> bytes:
    texts = _texts_by_use(root)
    terms = {term for text in texts["documents"] if not _PROSE.search(text) for term in text.split()}
    terms = {term for term in terms if not term.isdigit()}
    names = {term.lower() for term in terms if _NAME.fullmatch(term)} | _SYNTAX
    groups = {
        Group.SYNTAX: _SYNTAX,
        Group.DOCUMENT_NAMES: names - _SYNTAX,
        Group.DOCUMENT_WORDS: _words(terms) - _words(names),
        Group.SCHEMA_NAMES: {term.lower() for term in _official_terms() if not term.isdigit()} - names,
        Group.MESSAGE_WORDS: _words([*texts["documents"], *texts["messages"], *(code.category for code in Code)]),
    }
    lines = _comment(_INTRODUCTION)
    for group, entries in groups.items():
        lines += ["", f"[{group}]", *_comment(_EXPLANATIONS[group]), *sorted(entries)]
    return "\n".join(lines).encode("ascii") + b"\n"


def _comment(text: str) -> list[str]:
    return [f"# {line}".rstrip() for line in text.splitlines()]


def _words(texts: Iterable[str]) -> set[str]:
    return {word.lower() for text in texts for word in WORD.findall(text)}


def _texts_by_use(root: Path) -> dict[str, set[str]]:
    uses: dict[Path, str] = {}
    for entry in sorted(SOURCES, key=len):
        path = root / entry
        modules = [path] if path.is_file() else list(path.rglob("*.py"))
        if not modules:  # A move leaves a folder of byte code behind.
            raise FileNotFoundError(f"{entry} holds no source. Give its new place in SOURCES, in tools/allowlist.py.")
        uses |= dict.fromkeys(modules, SOURCES[entry])
    texts: dict[str, set[str]] = {"documents": set(), "messages": set(), "nothing": set()}
    for module, use in uses.items():
        texts[use].update(_texts(ast.parse(module.read_bytes())))
    return texts


def _texts(node: ast.AST) -> Iterator[str]:
    """Literals, the fields of classes, and keyword arguments, which name an error's details.

    They are read from source, since byte code differs between versions of Python.
    """
    match node:
        case ast.Expr(value=ast.Constant()):  # A docstring.
            return
        case ast.Constant(value=str(text)) | ast.keyword(arg=str(text)):
            yield text
        case ast.Constant(value=bytes(data)):
            yield data.decode("latin-1")
        case ast.ClassDef(body=body):
            yield from (ast.unparse(field.target) for field in body if isinstance(field, ast.AnnAssign))
    for inner in ast.iter_child_nodes(node):
        yield from _texts(inner)


def _official_terms() -> Iterator[str]:
    for path in {schema_path(name, version) for name, versions in OFFICIAL.items() for version in versions}:
        text = path.read_text("utf-8")
        terms = _XSD_TERM.findall(text) if path.suffix == ".xsd" else _schema_terms(msgspec.json.decode(text))
        yield from filter(_NAME.fullmatch, terms)


def _schema_terms(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        choices = schema["enum"] if isinstance(schema.get("enum"), list) else [schema.get("const")]
        yield from (choice for choice in choices if isinstance(choice, str))
    for inner in schema.values() if isinstance(schema, dict) else schema:
        if isinstance(inner, dict | list):
            yield from _schema_terms(inner)
