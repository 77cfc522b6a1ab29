"""Parts of a canonical record, found by their text and decoded alone: many times faster than decoding all of it.

A quote inside a JSON string is escaped, so text such as `,"findings":[` can only be structure.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec
from msgspec import Struct

from kit.model.record import Component, Finding
from kit.parsing import jsonio

Clues = Sequence[bytes]
"""Pieces of text in lower case, the longest first, all of which an entry must hold."""

_BETWEEN_ENTRIES = b'},{"'
_components = msgspec.json.Decoder(list[Component]).decode
_findings = msgspec.json.Decoder(list[Finding]).decode
_LOOKUPS_BY_TEXT = 16
"""Each is a pass over the packages, so beyond this many it is faster to decode them all."""


class Heading(Struct):
    author: str | None
    created: str | None
    inventory: bool
    subject: Component | None
    is_vex: bool = False
    """It lists no packages, so its entries with a status are statements about other documents."""


def clues_in(pattern: str, *, with_hyphens: bool = False) -> Clues:
    """For a value that fits `pattern`. Only letters and digits are spelled alike in JSON, a purl and a CPE."""
    runs = re.findall(rb"[a-z0-9-]+" if with_hyphens else rb"[a-z0-9]+", pattern.encode(errors="replace").lower())
    return sorted(runs, key=len, reverse=True)


class Excerpts:
    def __init__(self, canonical: bytes) -> None:
        self._text = text = canonical
        self._unmapped = text.rindex(b',"unmapped":[')
        self._format = text.rindex(b'],"format":', 0, self._unmapped)
        self._findings = text.rindex(b'],"findings":[', 0, self._format)
        self._extra = text.rindex(b'],"extraComponents":[', 0, self._findings)
        self._dependencies = text.rindex(b',"dependencies":[', 0, self._extra)
        created = text.rindex(b'],"created":', 0, self._dependencies)
        components = text.index(b',"components":[')
        self._package_lists = self._items(components, created), self._items(self._extra, self._findings)
        self._looked_up: dict[str, Component | None] = {}
        heading = text[:components], text[created + 1 : self._dependencies]
        self.heading = _heading(b"".join([*heading, text[self._format + 1 : self._unmapped], b"}"]))
        self.heading.is_vex = not self.heading.inventory and all(start == end for start, end in self._package_lists)

    def _items(self, member: int, end: int) -> tuple[int, int]:
        """Where the inside of the array lies, whose member starts at `member`."""
        return self._text.index(b"[", member) + 1, end

    def dependencies(self) -> bytes:
        return self._array(*self._items(self._dependencies, self._extra))

    def packages(self, clues: Clues = ()) -> list[Component]:
        """Of `Record.packages()`, at least those that hold the clues."""
        listed = [package for span in self._package_lists for package in _components(self._array(*span, clues))]
        subject = self.heading.subject
        if subject and subject not in listed and _holds(jsonio.encode(subject).lower(), clues):
            listed.append(subject)
        return listed

    def findings(self, clues: Clues = ()) -> list[Finding]:
        return _findings(self._array(*self._items(self._findings, self._format), clues))

    def package(self, ref: str) -> Component | None:
        """The subject if it has this ref, else the first package that has."""
        if self.heading.subject and self.heading.subject.ref == ref:
            return self.heading.subject
        if ref not in self._looked_up:
            by_text = len(self._looked_up) < _LOOKUPS_BY_TEXT
            self._looked_up[ref] = self._first_with(ref) if by_text else self._by_ref.get(ref)
        return self._looked_up[ref]

    def _first_with(self, ref: str) -> Component | None:
        member = b',"ref":' + jsonio.encode(ref)
        for start, end in self._package_lists:
            if (found := self._text.find(member, start, end)) >= 0:
                return _components(self._array(*self._entry_at(found, start, end)))[0]
        return None

    @cached_property
    def _by_ref(self) -> dict[str | None, Component]:
        return {package.ref: package for package in reversed(self.packages())}

    def _array(self, start: int, end: int, clues: Clues = ()) -> bytes:
        """The entries in a span that hold the clues, as a JSON array."""
        return b"[%b]" % (b",".join(self._entries(start, end, clues)) if clues else self._text[start:end])

    def _entries(self, start: int, end: int, clues: Clues) -> Iterator[bytes]:
        lowered, at = self._text[start:end].lower(), 0
        while (found := lowered.find(clues[0], at)) >= 0:
            first, last = self._entry_at(start + found, start + at, end)
            if _holds(lowered[first - start : last - start], clues):
                yield self._text[first:last]
            at = last - start + 1

    def _entry_at(self, inside: int, start: int, end: int) -> tuple[int, int]:
        """The bounds of the entry around `inside`. A string may end in `},{`, but no member's name follows it."""
        text, before, after = self._text, inside, inside - 1
        while (before := text.rfind(_BETWEEN_ENTRIES, start, before)) >= 0 and not self._starts_entry(before):
            pass
        while (after := text.find(_BETWEEN_ENTRIES, after + 1, end)) >= 0 and not self._starts_entry(after):
            pass
        return before + 2 if before >= 0 else start, after + 1 if after >= 0 else end

    def _starts_entry(self, at: int) -> bool:
        return self._text[at + 4 : at + 5].isalpha()


_heading = msgspec.json.Decoder(Heading).decode


def _holds(lowered: bytes, clues: Clues) -> bool:
    return all(map(lowered.__contains__, clues))
