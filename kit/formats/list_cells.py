"""What people and spreadsheets make of names and versions in the cells of a component list."""

import re
from collections.abc import Collection, Iterable, Iterator

_LONGEST_VERSION = 100
_LONGEST_NAMES = 2000
_MONTH = r"(jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_CONVERTED = re.compile(
    rf"\d{{1,4}}\.?[- /]?{_MONTH}([- /]\d{{2,4}})?|{_MONTH}[- /]\d.*"
    r"|(\d{1,4}/\d\d?(/\d{1,4})?|\d{4}-\d\d-\d\d|\d\d[.-]\d\d[.-]\d{4})([ T]\d\d?:.*)?"
    r"|\d+([.,]\d+)?e[-+]\d+|\d+,\d+|4\d{4}|#.*",
    re.IGNORECASE,
)
"""How a spreadsheet writes, as text, what it took for a date or a number. It counts this century's days from 36,526."""
_SEVERAL_VERSIONS = re.compile(r"\d\.\d.*?(\s|[,;/&\u2013])v?\d+\.\d|\d\+\Z")
_SPAN = re.compile(r"(\d+)\.(\d+)[\d.]*-\1\.(\d+)[\d.]*")
_VERSION = re.compile(r"v?\d+\.\d[\w.+~-]*", re.IGNORECASE)
_LABEL = re.compile(r"version|\b(ver|rev|revision|release|firmware|build|stand|date|datum)\b", re.IGNORECASE)
_BETWEEN_NAMES = re.compile(r"[\n,;()]| (?:/|&|\+|and|und) ")
_PUBLISHERS = frozenset({"apache", "eclipse", "gnu", "google", "microsoft", "mozilla", "oracle"})
_FEW_WORDS = re.compile(r"[^\W\d]\w*( [^\W\d]\w*){1,3}")


def is_version_like(text: str) -> bool:
    return bool(_VERSION.fullmatch(text.strip()))


def is_name(text: str) -> bool:
    """Neither a number, a version, a ditto mark nor a formula's error."""
    return any(map(str.isalpha, text)) and not text.startswith("#") and not is_version_like(text)


def is_like_an_entry(cells: Iterable[str]) -> bool:
    """A version follows a name, and not a label as in `Firmware version: 3.0`."""
    name = ""
    for text in cells:
        if name and is_version_like(text) and not _LABEL.search(name):
            return True
        name = text if is_name(text) else name
    return False


def holds_rows(cell: str, column: int, delimiter: str, width: int, identifying: Collection[int]) -> bool:
    """Whether its lines are rows of a table of this width, taken in by two stray quotation marks.

    A row shows two of three signs: a version or an identifier in an `identifying` column, the table's width, and
    none of the spaces that prose has after a comma.
    """
    for number, line in enumerate(cell.splitlines()):
        first, parts = 0 if number else column, line.split(delimiter, width)
        if not parts[1:]:
            continue
        texts = (parts[at - first].strip() for at in identifying if 0 <= at - first < len(parts))
        is_identified = any(is_version_like(text) or text.lower().startswith(("pkg:", "cpe:")) for text in texts)
        fills = len(parts) == width and number > 0 and bool(parts[0])
        if is_identified + fills + (not any(part.startswith(" ") for part in parts[1:])) >= 2:
            return True
    return False


def looks_converted(version: str) -> bool:
    return bool(_CONVERTED.fullmatch(version[:_LONGEST_VERSION]))


def is_no_single_version(version: str) -> bool:
    """Such as `1.0 / 1.1`, `2.17+` and `2.10-2.14`."""
    span = _SPAN.fullmatch(start := version[:_LONGEST_VERSION])
    return bool(_SEVERAL_VERSIONS.search(start) or (span and int(span[3]) > int(span[2])))


def names_in(cell: str) -> list[str]:
    """A cell may list several, or add a remark in brackets."""
    parts = _BETWEEN_NAMES.split(cell) if len(cell) <= _LONGEST_NAMES else cell.splitlines()
    return [" ".join(part.split()) for part in parts if is_name(part)] if parts[1:] else []


def spellings(name: str, supplier: str | None) -> Iterator[str]:
    """People write `Apache Commons Text` for what is searched as `commons-text`."""
    first, _, rest = name.partition(" ")
    is_publisher = first.lower() in _PUBLISHERS or first.lower() == (supplier or "").lower().partition(" ")[0]
    for form in (name, rest) if is_publisher and is_name(rest) else (name,):
        yield form
        if _FEW_WORDS.fullmatch(form):
            yield form.lower().replace(" ", "-")
