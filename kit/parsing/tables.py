"""The rows of delimited text and of workbooks. Every cell is text."""

import csv
import io
import re
import sys
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, syntax_error
from kit.parsing import jsonio, workbook_program
from kit.parsing.limits import MIB, Limits, past_fixed_limit

DELIMITERS = ",", ";", "\t", "|"
MOST_CELLS = 1 << 24
"""Between the first and the last cell of each sheet, empty ones included. A full `.xls` sheet has this many."""
MOST_COLUMNS = 1 << 14
"""As many as a spreadsheet has."""
_MOST_TEXT = 128 * MIB
_UNSAVED_FORMULA = re.compile(rb'<c(?: [rs]="\w+"| t="n")*+><f\b[^<]*+(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_SAVE_AS_CSV = "Save the sheet that holds the list as CSV, and ingest that."


class Row(Struct, array_like=True, gc=False):
    """One that is not empty. Sheets and rows count from 1, and columns from 0."""

    sheet: int
    number: int
    cells: dict[int, str]
    converted: tuple[int, ...] = ()
    """The columns in which a workbook holds a number, a date or anything else that is not text."""
    width: int | None = None
    """The cells of a line of text, empty ones included."""


def text_rows(data: bytes, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    """A row's number is that of the line on which it starts."""
    text = io.StringIO(jsonio.lenient_text(data), newline=None)
    lines = (_unless_far_too_wide(line, delimiter) for line in text) if strict else text
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict), 1
    try:
        for cells in reader:
            if strict and len(cells) > MOST_COLUMNS:
                raise _too_wide()
            if filled := {column: cell for column, cell in enumerate(cells) if cell and not cell.isspace()}:
                yield Row(1, number, filled, width=len(cells))
            number = reader.line_num + 1
    except csv.Error as error:
        if not strict:
            return
        raise_if_past_limit(error)
        cause = "A quoted cell in this row is never closed, or text follows its closing mark."
        raise syntax_error("CSV", cause, number, 1) from error


def raise_if_past_limit(error: csv.Error) -> None:
    if "field limit" in str(error):
        message, remedy = "A cell is longer than the limit.", "Look for a quotation mark that is never closed."
        raise past_fixed_limit(message, remedy, "cellCharacters", csv.field_size_limit()) from error


def _unless_far_too_wide(line: str, delimiter: str) -> str:
    """Before it is split, which takes many times its size."""
    if len(line) > MIB and line.count(delimiter) > MIB:
        raise _too_wide()
    return line


def _too_wide() -> KitError:
    message, remedy = "A row has more cells than the limit.", "Look for line breaks that were lost."
    return past_fixed_limit(message, remedy, "rowCells", MOST_COLUMNS)


def workbook_rows(data: bytes, limits: Limits) -> list[Row]:
    """Of every sheet, hidden ones too. A formula gives the value that was saved with it."""
    import subprocess

    if data.startswith(b"PK"):
        _check_expansion(data, limits)
    most_text = min(_MOST_TEXT, limits.most_repeated(len(data)))
    command = [sys.executable, "-B", "-P", workbook_program.__file__, str(MOST_CELLS), str(most_text)]
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    if done.returncode == workbook_program.TOO_LARGE or b"memory allocation" in done.stderr:
        message, remedy = "The workbook spans more cells, or holds more text, than the limit.", _SAVE_AS_CSV
        raise past_fixed_limit(message, remedy, "workbookCells", MOST_CELLS)
    if done.returncode == workbook_program.ENCRYPTED:
        raise KitError(Code.NOT_IMPLEMENTED, "The workbook is encrypted.", remedy="Save it without its password.")
    if done.returncode == workbook_program.DAMAGED:
        raise _damaged()
    if done.returncode:
        raise ChildProcessError
    limits.check_values(done.stdout.count(b'": "'), len(data))
    return msgspec.json.Decoder(Row).decode_lines(done.stdout)


def unsaved_formulas(workbook: bytes) -> int:
    """Programs that write `.xlsx` work out no values, and such a cell reads as empty."""
    import zipfile
    import zlib

    if not workbook.startswith(b"PK"):
        return 0
    try:
        with zipfile.ZipFile(io.BytesIO(workbook)) as book:
            sheets = (name for name in set(book.namelist()) if name.startswith("xl/worksheets/"))
            return sum(1 for name in sheets for _ in _UNSAVED_FORMULA.finditer(book.read(name)))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise _damaged() from error


def _check_expansion(data: bytes, limits: Limits) -> None:
    import zipfile

    limits.check("max_archive_members", data.count(b"PK\x01\x02"))
    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise _damaged() from error
    limits.check("max_decompressed_bytes", size)
    limits.check_expansion(size, len(data))


def _damaged() -> KitError:
    remedy = f"Copy the file again from its source. Or: {_SAVE_AS_CSV}"
    return KitError(Code.SCHEMA_INVALID, "The workbook is damaged or cut short.", remedy=remedy)
