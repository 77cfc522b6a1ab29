"""A supplier's list of components, as CSV, TSV or a workbook. Pointers read `/sheets/1/rows/4`, counted from 1."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, FaultCode, KitError
from kit.formats import list_cells
from kit.formats.builder import RecordBuilder
from kit.model import licenses, purl
from kit.model.columns import Header, Headings
from kit.model.record import Component, SourcePackage
from kit.parsing import jsonio, tables
from kit.parsing.limits import OBJECT_WEIGHT, line_count
from kit.parsing.tables import Row

ADAPTER_VERSION = "1"
_NOT_STATED = frozenset(
    {"-", "--", "\u2013", "\u2014", "?", "n/a", "na", "n.a.", "none", "null", "unknown", "tbd", "noassertion"}
)
_VERSIONS_IN_A_TITLE = 2
"""The product's and the list's own. More suggest a list whose headings we do not know."""
_LONGEST_REPEATED_NAME = 200
_GUARD = re.compile(r"""^'(?=[\t\r\n\d]|\s*+[-=+@\uff0d\uff1d\uff0b\uff20])|(?<=[;\t])'(?=[ "]*+[-=+@])""")
"""The apostrophe that keeps a cell from being taken for a formula or a number."""
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))
_IDENTIFIERS = re.compile(r"[;,\s]\s*(?=pkg:|cpe:)", re.IGNORECASE)


class Table(NamedTuple):
    entries: list[tuple[Header, Row]]
    """Each with the header that it stands under."""
    unread: Counter[int]
    """By sheet, the rows that may list components and stand under no header."""
    swallowing: list[Row]
    """Those with a cell that seems to hold further rows."""


def validate(out: RecordBuilder) -> Table:
    headings, headers, table = Headings(out.list_columns), list[Header](), Table([], Counter(), [])
    with_header, with_version, like_entries = set[int](), Counter[int](), Counter[int]()
    rows, delimiters = _rows(headings, out)
    unjudged: list[Row] = []
    for row in rows:
        headers = headers if headers and headers[0].row.sheet == row.sheet else []
        if found := headings.headers(row, is_further=bool(headers)):
            for header in (headers := found):
                _require_one_meaning(header)
            with_header.add(row.sheet)
            spanned = set[int]().union(*(header.spanned for header in headers))
        elif headers:
            if headers[0].row.width and max(row.cells) >= headers[0].row.width:
                cause = "This row has more cells than the header, so its columns may have shifted."
                raise _ambiguous(row, cause, "Put a cell that holds the separator in quotation marks.")
            table.entries.extend((header, row) for header in headers)
            out.limits.check_values(OBJECT_WEIGHT * len(table.entries), len(out.document.data))
            if list_cells.is_like_an_entry(text for column, text in row.cells.items() if column not in spanned):
                table.unread[row.sheet] += 1
        elif any(map(list_cells.is_version_like, row.cells.values())):
            with_version[row.sheet] += 1
            like_entries[row.sheet] += list_cells.is_like_an_entry(row.cells.values())
        if any("\n" in text for text in row.cells.values()):
            unjudged.append(row)
        if headers and unjudged:  # A row above the header waits for it.
            own = (one for one in unjudged if one.sheet == row.sheet)
            table.swallowing.extend(one for one in own if _swallows_rows(one, headers, delimiters))
            unjudged.clear()
    if not with_header:
        raise KitError(
            Code.FORMAT_UNKNOWN,
            "The file is no component list: no row has headings such as Component and Version.",
            remedy="If it is one, add its headings under `listColumns` in the policy.",
        )
    for sheet, count in with_version.items():
        if count > _VERSIONS_IN_A_TITLE or (like_entries[sheet] and sheet not in with_header):
            table.unread[sheet] += count
    return table


def _rows(headings: Headings, out: RecordBuilder) -> tuple[Iterable[Row], Iterable[str]]:
    """With what may separate cells. A workbook may have been saved from CSV."""
    data = bytes(out.document.data)
    if out.document.syntax == "workbook":
        return tables.workbook_rows(data, out.limits), ",;"
    delimiter = headings.delimiter(data)
    if not delimiter:
        return (), ()
    text = jsonio.to_utf8(data)
    out.limits.check_values(line_count(text), len(data))
    is_spaced = 10 * text.count(f"{delimiter} ".encode()) >= 9 * text.count(delimiter.encode())
    return tables.text_rows(data, delimiter), [delimiter, f"{delimiter} "] if is_spaced else [delimiter]


def _swallows_rows(row: Row, headers: list[Header], delimiters: Iterable[str]) -> bool:
    cells = [(column, text) for column, text in row.cells.items() if "\n" in text]
    meanings = "version", "purl", "cpe", "identifier"
    identifying = [column for header in headers for meaning in meanings for column in header.columns.get(meaning, ())]
    width = headers[-1].row.width or max(headers[-1].row.cells) + 1
    return any(list_cells.holds_rows(text, at, one, width, identifying) for at, text in cells for one in delimiters)


def _at(row: Row) -> str:
    return f"/sheets/{row.sheet}/rows/{row.number}"


def _require_one_meaning(header: Header) -> None:
    for meaning, columns in header.rivals.items():
        cause = f"Columns {columns[0] + 1} and {columns[1] + 1} could each hold the {meaning}."
        remedy = "Give the right column's heading under `listColumns` in the policy, or rename the other."
        raise _ambiguous(header.row, cause, remedy)


def _ambiguous(row: Row, cause: str, remedy: str) -> KitError:
    fault = Fault(_at(row), FaultCode.FORMAT_INVALID, cause)
    return KitError(Code.SCHEMA_INVALID, "The component list is ambiguous.", remedy=remedy, faults=[fault])


def normalize(table: Table, out: RecordBuilder) -> None:
    products, above = set(), dict[int, Component]()
    further: dict[int, tuple[Component, list[str]]] = {}
    for header, row in table.entries:
        entry = _Entry(header, row)
        previous = above.get(id(header))
        if package := _package(entry, previous, out):
            (out.extra_components if entry.first("role") in ("extra", "mentioned") else out.components).append(package)
            products.add((entry.first("product"), entry.first("productversion")))
            if list_cells.is_name(package.name):
                above[id(header)] = package
            if not (header.is_export or package.purl or package.cpes or entry.fits()):
                table.unread[row.sheet] += 1
        elif previous and not header.is_export:  # A list may give each further licence a row.
            further.setdefault(id(previous), (previous, []))[1].extend(entry.parts("license"))
    for package, texts in further.values():
        package.licenses = licenses.all_terms([*package.licenses, *texts])
    for sheet, count in sorted(table.unread.items()):
        out.unmapped(f"/sheets/{sheet}", "rows_unread", str(count))
    for row in table.swallowing:
        out.unmapped(_at(row), "rows_in_quotes", "")
    formulas = tables.unsaved_formulas(bytes(out.document.data)) if out.document.syntax == "workbook" else 0
    if formulas:
        out.unmapped("/sheets", "formulas_unsaved", str(formulas))
    was_partial = any(_Entry(*entry).is_true("partial") for entry in table.entries if "partial" in entry[0].columns)
    out.partial = bool(table.unread or table.swallowing or formulas or was_partial)
    # Our export of a report, or of VEX, lists only what findings name.
    out.inventory = bool(out.components) or not out.extra_components
    if len(products) == 1 and (product := products.pop())[0]:
        out.subject = Component(name=product[0], purl=None, version=product[1])


class _Entry:
    def __init__(self, header: Header, row: Row) -> None:
        self.header, self.row = header, row

    def _text(self, column: int) -> str:
        text = self.row.cells.get(column, "")
        text = _GUARD.sub("", text) if "'" in text else text
        if text.startswith('="') and text.endswith('"'):  # Another way to keep 2.10 from becoming 2.1.
            text = text[2:-1]
        return " ".join((text if text.isascii() else text.translate(_INVISIBLE)).split())

    def all(self, meaning: str) -> list[str]:
        texts = filter(None, map(self._text, self.header.columns.get(meaning, ())))
        takes_any = meaning == "name" or self.header.is_export
        return [text for text in texts if takes_any or text.lower() not in _NOT_STATED]

    def first(self, meaning: str) -> str | None:
        """From the surest column alone: another may hold the product's name or version."""
        columns = self.header.columns.get(meaning)
        return (self._text(columns[0]) or None) if columns else None

    def is_true(self, meaning: str) -> bool:
        return (self.first(meaning) or "false").lower() != "false"

    def names(self) -> list[str]:
        columns, supplier = self.header.columns.get("name", []), self.first("supplier")
        cells = (self.row.cells.get(column, "") for column in columns)
        stated = [*self.all("name"), *filter(list_cells.is_name, map(self._text, self.header.further_names))]
        listed = (name for text in cells for name in list_cells.names_in(text))
        return [form for name in (*stated, *listed) for form in list_cells.spellings(name, supplier)]

    def indented_name(self) -> str | None:
        """A part may stand one or more columns to the right, under no heading."""
        column = self.header.columns.get("name", [-1])[0]
        beside = min((other for other in self.row.cells if other > column), default=None)
        return None if beside is None or beside in self.header.row.cells else self._text(beside)

    def fits(self) -> bool:
        """False if its cells seem to stand in other columns than the header says."""
        if not list_cells.is_name(self.first("name") or ""):
            return False
        version = next(iter(self.all("version")), "0")
        return any(map(str.isdigit, version)) or not any(map(list_cells.is_version_like, self.row.cells.values()))

    def is_uncertain(self, version: str) -> bool:
        header, row, column = self.header, self.row, self.header.columns["version"][0]
        if column in row.converted or self.is_true("versionuncertain"):
            return True
        if any(self._text(other) not in ("", version) for other in header.further_versions):
            return True
        if (row.width or 0) > (header.row.width or 0) and (version + self._text(column + 1)).isdigit():
            return True  # A decimal comma outside quotation marks.
        if "\n" in row.cells[column].strip() or list_cells.is_no_single_version(version):
            return True
        return row.width is not None and list_cells.looks_converted(version)

    def parts(self, meaning: str) -> Iterator[str]:
        return (part.strip() for text in self.all(meaning) for part in text.split(";") if part.strip())

    def identifiers(self, meaning: str, scheme: str) -> list[str]:
        others = (text for text in self._split("identifier") if text.lower().startswith(scheme))
        return [*self._split(meaning), *others]

    def _split(self, meaning: str) -> Iterator[str]:
        return (part.rstrip(";, ") for text in self.all(meaning) for part in _IDENTIFIERS.split(text))


def _package(entry: _Entry, previous: Component | None, out: RecordBuilder) -> Component | None:
    at, name, version = _at(entry.row), entry.first("name"), entry.first("version")
    version = None if version and version.lower() in _NOT_STATED and not entry.header.is_export else version
    purls = [found for text in entry.identifiers("purl", "pkg:") if (found := out.purl(text, at, "/purl"))]
    cpes, names = entry.identifiers("cpe", "cpe:"), [] if entry.header.is_export else entry.names()
    if not (version or purls or cpes or any(map(str.isalnum, name or ""))):
        return None  # A remark, or a rule.
    stated = purl.parse(purls[0]) if purls else None
    is_uncertain = bool(version) and entry.is_uncertain(version or "")
    if is_uncertain:
        out.unmapped(f"{at}/version", "version_uncertain", version or "")
    if not (stated or entry.header.is_export or any(map(str.isalnum, name or ""))):  # Empty, or a ditto mark.
        names += filter(None, [entry.indented_name() or (previous.name[:_LONGEST_REPEATED_NAME] if previous else None)])
    if not name:
        name = stated.name if stated else out.name_missing(None, f"{at}/name")
    package = Component(
        cpes=tuple(sorted(set(cpes))),
        group=entry.first("group"),
        hashes=out.hashes([text.partition(":")[::2] for text in entry.parts("hashes")], at, "/hashes"),
        licenses=licenses.all_terms(entry.parts("license")),
        name=name,
        other_names=tuple(sorted(set(names) - {name})),
        other_purls=tuple(sorted(set(purls[1:]) - {purls[0]})) if purls else (),
        purl=purls[0] if purls else None,
        supplier=next(iter(entry.all("supplier")), None),
        type=entry.first("type"),
        version=version or (stated.version if stated and not entry.header.is_export else None),
        version_uncertain=is_uncertain,
    )
    if entry.header.is_export:
        _add_exported(package, entry, out)
    return package


def _add_exported(package: Component, entry: _Entry, out: RecordBuilder) -> None:
    purls = (out.purl(text, _at(entry.row), "/otherPurls") for text in entry.identifiers("otherpurls", "pkg:"))
    package.other_purls = tuple(sorted({*package.other_purls, *filter(None, purls)}))
    package.other_names, package.ancestors = tuple(entry.parts("othernames")), tuple(entry.parts("ancestors"))
    package.distro, package.module = entry.first("distro"), entry.first("rpmmodule")
    if source := entry.first("sourcename"):
        package.source = SourcePackage(source, entry.first("sourceversion"))
