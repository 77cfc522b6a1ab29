"""What the headings of a component list mean, and which row is its header."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby, islice
from typing import NamedTuple

from msgspec.structs import asdict, replace

from kit.model.policy import ListColumns
from kit.parsing import tables
from kit.parsing.tables import Row

_HEAD_BYTES = 1 << 16
_LONGEST_HEADING = 100
_CHOSEN, _EXACT, _USUAL, _QUALIFIED, _LOOSE = range(5)
"""How surely a heading has its meaning. The policy's come first."""
_THINGS = "component|package|library|software|software component|oss|oss component|soup|soup item|dependency|module"
_HEADINGS = {
    ("name", _EXACT): "|".join(f"{thing} name" for thing in _THINGS.split("|")) + "|name of component|"
    "komponentenname|paketname|softwarename",
    ("name", _USUAL): "name|component|components|package|packages|library|software|software component|oss component|"
    "komponente|softwarekomponente|bibliothek|paket|softwarepaket|fremdsoftware",
    ("name", _LOOSE): "product|product name|module|dependency|soup|soup item|oss|artifact|artifact id|produkt|"
    "produktname|modul|bezeichnung",
    ("version", _EXACT): "|".join(f"{thing} version" for thing in _THINGS.split("|")) + "|component version name",
    ("version", _USUAL): "version|versions|ver|version number|version no|version string|version info|installed version|"
    "current version|used version|version used|version in use|version of the component|versionsnummer|versionsnr|"
    "versionsstand",
    ("version", _LOOSE): "product version|produktversion|release|revision",
    ("supplier", _USUAL): "supplier|supplier name|component supplier|package supplier|lieferant",
    ("supplier", _LOOSE): "manufacturer|manufacturer name|vendor|vendor name|publisher|producer|hersteller",
    ("license", _USUAL): "license|licenses|license name|license names|license id|license type|license expression|"
    "spdx license|declared license|license declared|concluded license|license concluded|lizenz|lizenzen|"
    "lizenztyp|lizenzart",
    ("purl", _USUAL): "purl|purls|package url",
    ("cpe", _USUAL): "cpe|cpes|cpe 2.3|cpe 2.2|cpe name|cpe id",
    ("identifier", _USUAL): "identifier|unique identifier|unique identifiers|other unique identifiers",
    ("group", _USUAL): "group id",
}
_OF_OUR_EXPORT = "group", "type", "hashes", "role", "product", "productversion", "inputhash"
_OF_SOME_EXPORTS = (
    *("versionuncertain", "othernames", "otherpurls", "ancestors"),
    *("sourcename", "sourceversion", "distro", "rpmmodule", "partial"),
)
_NOT_SPELLING = re.compile(r"\(.*?\)|[\W_]")
_QUALIFIERS = re.compile(r"\A(?:thirdparty|3rdparty|opensource|f?oss|c?ots|soup|software|sw|external|included|used)+")
_OF_ANOTHER_VERSION = re.compile(r"\(.*?(?:latest|new|avail|fix|target|plan|prev|old|min|max|neu|product)", re.I).search
_PRODUCT = "product", "produkt"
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
    further_versions: list[int]
    """Columns that may hold the version instead."""
    further_names: list[int]
    """Columns with unknown headings that may hold the name, where its own heading may mean the product."""
    spanned: set[int]
    """The columns of the table. Others stand beyond an empty one, or under no heading."""


class Headings:
    def __init__(self, further: ListColumns) -> None:
        self._chosen = {
            _key(heading, with_remarks=True): (meaning, _CHOSEN)
            for meaning, headings in asdict(further).items()
            for heading in headings
        }

    def _meaning(self, heading: str) -> tuple[str, int] | None:
        if self._chosen and (chosen := self._chosen.get(_key(heading, with_remarks=True))):
            return chosen
        key, has_remark = _key(heading), "(" in heading
        if not (found := _MEANINGS.get(key) or _without_qualifiers(key)):
            return None
        if has_remark and found[0] == "version" and _OF_ANOTHER_VERSION(heading[:_LONGEST_HEADING]):
            return None
        return (found[0], max(found[1], _QUALIFIED)) if has_remark else found

    def headers(self, row: Row, *, is_further: bool = False) -> list[Header]:
        """Of the lists that the row heads, side by side. A further one must be told from a package called `purl`."""
        if is_further and any(_IS_VALUE(text) and not self._meaning(text) for text in row.cells.values()):
            return []
        if not (whole := self._header(row, 1 + is_further)):
            return []
        parts = (self._header(replace(row, cells=cells), 2) for cells in _blocks(row.cells))
        lists = [part for part in parts if part and {"name", "version"} <= part.columns.keys()]
        return lists if lists[1:] else [whole]

    def _header(self, row: Row, fewest: int) -> Header | None:
        cells, ranked = row.cells, defaultdict[str, list[tuple[int, int]]](list)
        for column, text in cells.items():
            if found := self._meaning(text):
                ranked[found[0]].append((found[1], column))
        if len(ranked) < fewest or not _heads_a_list(cells, ranked):
            return None
        known = {column for found in ranked.values() for _, column in found}
        keys = {column: _key(text) for column, text in cells.items()}
        name_rank, name = min(ranked.get("name", [(_CHOSEN, -1)]))
        if name in keys and not keys[name].startswith(_PRODUCT):  # Then a product's version is no package's.
            ranked["version"] = [v for v in ranked["version"] if v[0] == _CHOSEN or not keys[v[1]].startswith(_PRODUCT)]
        columns = {meaning: [column for _, column in sorted(found)] for meaning, found in ranked.items() if found}
        surest = {meaning: _surest(ranked[meaning]) for meaning in ("name", "version") if meaning in columns}
        by_key = {key: column for column, key in keys.items()}
        if is_export := all(key in by_key for key in _OF_OUR_EXPORT):
            columns |= {key: [by_key[key]] for key in (*_OF_OUR_EXPORT, *_OF_SOME_EXPORTS) if key in by_key}
        first, *others = sorted(ranked["version"]) or [(_CHOSEN, -1)]
        is_settled = first[0] == _CHOSEN or keys[first[1]] == keys.get(name, "").removesuffix("name") + "version"
        return Header(
            row,
            columns,
            {meaning: found for meaning, found in surest.items() if found[1:]},
            is_export,
            [column for rank, column in others if rank != _LOOSE and not is_settled],
            [column for column in cells if name_rank == _LOOSE and column < first[1] and column not in known],
            {column for block in _blocks(cells) if not known.isdisjoint(block) for column in block},
        )

    def first(self, rows: Iterable[Row]) -> Header | None:
        return next(filter(None, (self._header(row, 1) for row in rows)), None)

    def delimiter(self, text: bytes) -> str | None:
        """The one under which the start of the text has a header, and the most known headings."""
        head = text[:_HEAD_BYTES]
        found: list[tuple[int, int, int, str]] = []
        for delimiter in tables.DELIMITERS:
            if header := self.first(islice(tables.text_rows(head, delimiter, strict=False), 1000)):
                found.append((-len(header.columns), -len(header.row.cells), len(found), delimiter))
        return min(found)[-1] if found else None


def _without_qualifiers(key: str) -> tuple[str, int] | None:
    """As in `Third-party component` and `OTS software`."""
    bare = _QUALIFIERS.sub("", key)
    found = _MEANINGS.get(bare or ("software" if key.endswith(("software", "sw")) else ""))
    return (found[0], _QUALIFIED if found[0] == "name" else max(found[1], _QUALIFIED)) if found else None


def _blocks(cells: dict[int, str]) -> list[dict[int, str]]:
    """Each run of cells between empty ones."""
    runs = groupby(enumerate(sorted(cells)), key=lambda pair: pair[1] - pair[0])
    return [{column: cells[column] for _, column in run} for _, run in runs]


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
