"""What the headings of a component list mean, and which row is its header."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from msgspec.structs import asdict

from kit.model.policy import ListColumns
from kit.parsing import tables
from kit.parsing.tables import Row

_HEAD_BYTES = 1 << 16
_LONGEST_HEADING = 100
_CHOSEN, _EXACT, _USUAL, _LOOSE = range(4)
"""How surely a heading has its meaning. The policy's come first."""
_THINGS = "component|package|library|software|software component|oss|oss component|soup|soup item|dependency|module"
_HEADINGS = {
    ("name", _EXACT): "|".join(f"{thing} name" for thing in _THINGS.split("|")) + "|name of component",
    ("name", _USUAL): "name|component|components|package|packages|library|software|software component|oss component",
    ("name", _LOOSE): "product|product name|module|dependency|soup|soup item|oss|artifact|artifact id|komponente",
    ("version", _EXACT): "|".join(f"{thing} version" for thing in _THINGS.split("|")) + "|component version name",
    ("version", _USUAL): "version|versions|ver|version number|version no|version string|version info|installed version|"
    "current version|used version|version used|version in use|version of the component",
    ("version", _LOOSE): "product version|release|revision",
    ("supplier", _USUAL): "supplier|supplier name|component supplier|package supplier|lieferant",
    ("supplier", _LOOSE): "manufacturer|manufacturer name|vendor|vendor name|publisher|producer|hersteller",
    ("license", _USUAL): "license|licenses|license name|license names|license id|license type|license expression|"
    "spdx license|declared license|license declared|concluded license|license concluded|lizenz",
    ("purl", _USUAL): "purl|purls|package url",
    ("cpe", _USUAL): "cpe|cpes|cpe 2.3|cpe 2.2|cpe name|cpe id",
    ("identifier", _USUAL): "identifier|unique identifier|unique identifiers|other unique identifiers",
    ("group", _USUAL): "group id",
}
_OF_OUR_EXPORT = "group", "type", "hashes", "role", "product", "productversion", "inputhash"
_NOT_SPELLING = re.compile(r"\(.*?\)|[\W_]+")
_IS_VALUE = re.compile(r"\s*(v?\d|pkg:|cpe:|b3:)", re.IGNORECASE).match


def _key(heading: str, *, with_remarks: bool = False) -> str:
    text = heading[:_LONGEST_HEADING].casefold().replace("licence", "license")
    return _NOT_SPELLING.sub("", text.replace("(", "") if with_remarks else text)


_MEANINGS = {_key(heading): meaning for meaning, headings in _HEADINGS.items() for heading in headings.split("|")}


class Header(NamedTuple):
    row: Row
    columns: dict[str, list[int]]
    """By meaning, the surest first."""
    rivals: dict[str, list[int]]
    """For the name and the version: the columns that are equally sure to hold it, if there are several."""
    is_export: bool


class Headings:
    def __init__(self, further: ListColumns) -> None:
        self._chosen = {
            _key(heading, with_remarks=True): (meaning, _CHOSEN)
            for meaning, headings in asdict(further).items()
            for heading in headings
        }

    def _meaning(self, heading: str) -> tuple[str, int] | None:
        chosen = self._chosen.get(_key(heading, with_remarks=True)) if self._chosen else None
        return chosen or _MEANINGS.get(_key(heading))

    def header(self, row: Row, *, is_further: bool = False) -> Header | None:
        """None unless the row heads a component list. A further one must be told from a package called `purl`."""
        cells = row.cells
        if is_further and any(_IS_VALUE(text) and not self._meaning(text) for text in cells.values()):
            return None
        ranked: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for column, text in cells.items():
            if found := self._meaning(text):
                ranked[found[0]].append((found[1], column))
        if len(ranked) < 1 + is_further or not _heads_a_list(cells, ranked):
            return None
        columns = {meaning: [column for _, column in sorted(found)] for meaning, found in ranked.items()}
        surest = {meaning: _surest(ranked[meaning]) for meaning in ("name", "version") if meaning in columns}
        keys = {_key(text): column for column, text in cells.items()}
        is_export = all(key in keys for key in _OF_OUR_EXPORT)
        if is_export:
            columns |= {key: [keys[key]] for key in _OF_OUR_EXPORT}
        return Header(row, columns, {meaning: found for meaning, found in surest.items() if found[1:]}, is_export)

    def first(self, rows: Iterable[Row]) -> Header | None:
        return next(filter(None, map(self.header, rows)), None)

    def delimiter(self, text: bytes) -> str | None:
        """The one under which the start of the text has a header, and the most known headings."""
        head = text[:_HEAD_BYTES]
        found: list[tuple[int, int, int, str]] = []
        for delimiter in tables.DELIMITERS:
            if header := self.first(islice(tables.text_rows(head, delimiter, strict=False), 1000)):
                found.append((-len(header.columns), -len(header.row.cells), len(found), delimiter))
        return min(found)[-1] if found else None


def _surest(ranked: list[tuple[int, int]]) -> list[int]:
    best, _ = min(ranked)
    return [column for rank, column in ranked if rank == best]


def _heads_a_list(cells: dict[int, str], ranked: dict[str, list[tuple[int, int]]]) -> bool:
    if any(_IS_VALUE(cells.get(column + 1, "")) for _, column in ranked.get("version", ())):
        return False  # A title, such as: Product, Pump, Version, 3.0.
    if "purl" in ranked or ("cpe" in ranked and len(ranked) > 1):
        return True
    if "name" not in ranked:
        return False
    rank, column = min(ranked["name"])
    if rank == _CHOSEN or (rank != _LOOSE and _key(cells[column]) != "name"):
        return len(ranked) > 1
    # People and goods have names and suppliers too, and a document's history has a version, a date and a name.
    version_rank, version = min(ranked.get("version", [(_LOOSE, 0)]))
    is_history = len(ranked) == 2 and version < column and "date" in map(_key, cells.values())
    return "license" in ranked or ("version" in ranked and not is_history and (version_rank < _LOOSE or rank == _LOOSE))
