"""The words that may leave a site: those in `allowlist.txt`, and no others."""

import re
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

ALLOWLIST = Path(__file__).with_name("allowlist.txt")
WORD = re.compile(r"[A-Za-z0-9]+")


class Group(StrEnum):
    """The list's headings. It says under each what the group is for."""

    SYNTAX = "syntax words"
    DOCUMENT_NAMES = "document names"
    DOCUMENT_WORDS = "document words"
    SCHEMA_NAMES = "schema names"
    MESSAGE_WORDS = "message words"


class Vocabulary(NamedTuple):
    names: frozenset[str]
    """Field names and fixed values, folded."""
    words: frozenset[str]
    """In lower case."""

    @classmethod
    def of(cls, names: list[str], words: list[str]) -> "Vocabulary":
        return cls(frozenset(map(_folded, names)), frozenset(WORD.findall(" ".join(names + words).lower())))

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
    groups = _groups()
    names = groups[Group.SYNTAX] + groups[Group.DOCUMENT_NAMES] + (groups[Group.SCHEMA_NAMES] if strict else [])
    return Vocabulary.of(names, groups[Group.DOCUMENT_WORDS])


@cache
def of_messages() -> Vocabulary:
    """Everything that the kit can say while it ingests."""
    return Vocabulary.of([], _groups()[Group.MESSAGE_WORDS])


def is_syntax_word(word: str) -> bool:
    return word.lower() in _groups()[Group.SYNTAX]


@cache
def _groups() -> dict[Group, list[str]]:
    groups: dict[Group, list[str]] = {}
    entries: list[str] = []
    for line in ALLOWLIST.read_text("ascii").splitlines():
        if line.startswith("["):
            entries = groups[Group(line.strip("[]"))] = []
        elif line and not line.startswith("#"):
            entries.append(line)
    return groups
