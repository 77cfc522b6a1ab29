"""A supplier's list of components, as CSV, TSV or a workbook. Pointers read `/sheets/1/rows/4`, counted from 1."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, FaultCode, KitError
from kit.formats.builder import RecordBuilder
from kit.model import licenses, purl
from kit.model.columns import Header, Headings
from kit.model.record import Component
from kit.parsing import jsonio, tables
from kit.parsing.limits import OBJECT_WEIGHT, line_count
from kit.parsing.tables import Row

ADAPTER_VERSION = "1"
_NOT_STATED = frozenset(
    {"-", "--", "\u2013", "\u2014", "?", "n/a", "na", "n.a.", "none", "null", "unknown", "tbd", "noassertion"}
)
_MONTH = r"(jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_LOOKS_CONVERTED = re.compile(
    rf"\d{{1,4}}\.?[- /]?{_MONTH}([- /]\d{{2,4}})?|{_MONTH}[- /]\d.*"
    r"|(\d{1,4}/\d\d?(/\d{1,4})?|\d{4}-\d\d-\d\d|\d\d[.-]\d\d[.-]\d{4})([ T]\d\d?:.*)?"
    r"|\d+([.,]\d+)?e[-+]\d+|\d+,\d+|#.*",
    re.IGNORECASE,
).fullmatch
"""How a spreadsheet writes, as text, what it took for a date or a number."""
_SEVERAL_VERSIONS = re.compile(r"\d\.\d.*?(\s|[,;/&])v?\d+\.\d").search
_VERSIONS_IN_A_TITLE = 2
"""The product's and the list's own. More suggest a list whose headings we do not know."""
_VERSION_LIKE = re.compile(r"v?\d+\.\d[\w.+~-]*").fullmatch
_GUARD = re.compile(r"""^'(?=[\t\r\n\d]|\s*+[-=+@\uff0d\uff1d\uff0b\uff20])|(?<=[;\t])'(?=[ "]*+[-=+@])""")
"""The apostrophe that keeps a cell from being taken for a formula or a number."""
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))
_IDENTIFIERS = re.compile(r"[;,\s]\s*(?=pkg:|cpe:)", re.IGNORECASE)


def validate(out: RecordBuilder) -> list[tuple[Header, Row]]:
    """Each entry, with the header that it stands under."""
    headings, header, entries = Headings(out.list_columns), None, []
    has_header, unread = False, Counter[int]()
    for row in _rows(headings, out):
        header = header if header and header.row.sheet == row.sheet else None
        if found := headings.header(row, is_further=header is not None):
            _require_one_meaning(found)
            header, has_header = found, True
        elif header:
            if header.row.width and max(row.cells) >= header.row.width:
                cause = "This row has more cells than the header, so its columns may have shifted."
                raise _ambiguous(row, cause, "Put a cell that holds the separator in quotation marks.")
            entries.append((header, row))
            out.limits.check_values(OBJECT_WEIGHT * len(entries), len(out.document.data))
        elif any(_VERSION_LIKE(text.strip()) for text in row.cells.values()):
            unread[row.sheet] += 1
    if not has_header:
        raise KitError(
            Code.FORMAT_UNKNOWN,
            "The file is no component list: no row has headings such as Component and Version.",
            remedy="If it is one, add its headings under `listColumns` in the policy.",
        )
    for sheet, count in unread.items():
        if count > _VERSIONS_IN_A_TITLE:
            out.unmapped(f"/sheets/{sheet}", "rows_unread", str(count))
            out.partial = True
    return entries


def _rows(headings: Headings, out: RecordBuilder) -> Iterable[Row]:
    data = bytes(out.document.data)
    if out.document.syntax == "workbook":
        return tables.workbook_rows(data, out.limits)
    delimiter = headings.delimiter(data)
    if not delimiter:
        return ()
    out.limits.check_values(line_count(jsonio.to_utf8(data)), len(data))
    return tables.text_rows(data, delimiter)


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


def normalize(entries: list[tuple[Header, Row]], out: RecordBuilder) -> None:
    products = set()
    for header, row in entries:
        entry = _Entry(header, row)
        if package := _package(entry, out):
            (out.extra_components if entry.first("role") in ("extra", "mentioned") else out.components).append(package)
            products.add((entry.first("product"), entry.first("productversion")))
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

    def names(self) -> list[str]:
        """A cell may list several, one on each line."""
        cells = (self.row.cells.get(column, "") for column in self.header.columns.get("name", ()))
        lines = (line.strip() for text in cells if "\n" in text for line in text.splitlines())
        return [*self.all("name"), *filter(None, lines)]

    def parts(self, meaning: str) -> Iterator[str]:
        return (part.strip() for text in self.all(meaning) for part in text.split(";") if part.strip())

    def identifiers(self, meaning: str, scheme: str) -> list[str]:
        others = (text for text in self._split("identifier") if text.lower().startswith(scheme))
        return [*self._split(meaning), *others]

    def _split(self, meaning: str) -> Iterator[str]:
        return (part.rstrip(";, ") for text in self.all(meaning) for part in _IDENTIFIERS.split(text))


def _package(entry: _Entry, out: RecordBuilder) -> Component | None:
    at, name, version = _at(entry.row), entry.first("name"), entry.first("version")
    version = None if version and version.lower() in _NOT_STATED and not entry.header.is_export else version
    purls = [found for text in entry.identifiers("purl", "pkg:") if (found := out.purl(text, at, "/purl"))]
    cpes, names = entry.identifiers("cpe", "cpe:"), entry.names()
    if not (version or purls or cpes or any(map(str.isalnum, name or ""))):
        return None  # A remark, or a rule.
    stated = purl.parse(purls[0]) if purls else None
    is_uncertain = bool(version) and _is_uncertain(version or "", entry)
    if is_uncertain:
        out.unmapped(f"{at}/version", "version_uncertain", version or "")
    if not name:
        name = stated.name if stated else out.name_missing(None, f"{at}/name")
    return Component(
        cpes=tuple(sorted(set(cpes))),
        group=entry.first("group"),
        hashes=out.hashes([text.partition(":")[::2] for text in entry.parts("hashes")], at, "/hashes"),
        licenses=licenses.all_terms(entry.parts("license")),
        name=name,
        other_names=() if entry.header.is_export else tuple(sorted(set(names) - {name})),
        other_purls=tuple(sorted(set(purls[1:]) - {purls[0]})) if purls else (),
        purl=purls[0] if purls else None,
        supplier=next(iter(entry.all("supplier")), None),
        type=entry.first("type"),
        version=version or (stated.version if stated and not entry.header.is_export else None),
        version_uncertain=is_uncertain,
    )


def _is_uncertain(version: str, entry: _Entry) -> bool:
    if entry.header.columns["version"][0] in entry.row.converted:
        return True
    start, is_text_file = version[:100], entry.row.width is not None
    return bool(_SEVERAL_VERSIONS(start) or (is_text_file and _LOOKS_CONVERTED(start)))
