"""Turns the workbook on standard input into lines of JSON. A program of its own, which imports nothing of the kit.

The library lays each sheet out in full, and ends the process if memory runs out. That must cost only the file.
"""

import io
import json
import sys
from contextlib import suppress
from datetime import datetime, time
from typing import Any

TOO_LARGE, ENCRYPTED, DAMAGED = 10, 11, 12
MEMORY_BYTES = 2 << 30


def _cell(value: Any) -> tuple[str, bool]:
    """Its text, and whether the spreadsheet holds it as something else."""
    if isinstance(value, str):
        return value, False
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return (f"{value:.15g}" if isinstance(value, float) else str(getattr(value, "value", value))), True


def _write_rows(most_cells: int, most_bytes: int) -> int:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    for number, about in enumerate(book.sheets_metadata):
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet, merged = _sheet(book, about.name)
        if not (sheet.start and sheet.end):
            continue
        top, left = sheet.start
        most_cells -= sheet.height * sheet.width + sum(last[0] - first[0] for first, last in merged)
        if most_cells < 0:
            return TOO_LARGE
        rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
        for (first, column), (last, _) in merged:  # A cell that spans rows holds for each of them.
            if first >= top and 0 <= column - left < sheet.width:
                for row in rows[first - top + 1 : last - top + 1]:
                    row[column - left] = rows[first - top][column - left]
        for index, row in enumerate(rows):
            if row.count("") < len(row):
                cells = {left + at: _cell(value) for at, value in enumerate(row) if value != ""}
                texts, converted = {at: cells[at][0] for at in cells}, [at for at in cells if cells[at][1]]
                most_bytes -= sys.stdout.write(json.dumps([number + 1, top + index + 1, texts, converted]) + "\n")
                if most_bytes < 0:
                    return TOO_LARGE
    return 0


def _sheet(book: Any, name: str) -> tuple[Any, list[tuple[tuple[int, int], tuple[int, int]]]]:
    """With the first and last cell of each range that is merged over several rows."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument.
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, [(first, last) for first, last in sheet.merged_cell_ranges if last[0] > first[0]]


def _main() -> int:
    from python_calamine import PasswordError

    if sys.platform != "win32":
        import resource

        for limit, most in (resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, MEMORY_BYTES):
            with suppress(ValueError, OSError):  # The host's own limit is lower, or it has none of this kind.
                resource.setrlimit(limit, (most, most))
    try:
        return _write_rows(*map(int, sys.argv[1:]))
    except MemoryError:
        return TOO_LARGE
    except PasswordError:
        return ENCRYPTED
    except BaseException as error:  # A panic in the library is no `Exception`.
        return TOO_LARGE if "limit exceeded" in str(error) else DAMAGED


if __name__ == "__main__":
    sys.exit(_main())
