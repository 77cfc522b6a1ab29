"""CSV (RFC 4180) in UTF-8, whose cells no spreadsheet takes for formulas."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

Cell = str | int | float | None
# In many locales a spreadsheet starts a new cell at a semicolon or a tab, so what follows one is guarded too.
_FORMULA_START = re.compile(r'^(?=[\t\r]|\s*+[-=+@\uff0d\uff1d\uff0b\uff20])|(?<=[;\t])(?=[ "]*+[-=+@])')


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """Text that would start a formula gets an apostrophe in front. None is an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows([_FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")
