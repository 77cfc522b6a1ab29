"""The index: the words in each document's record. It narrows a search to a few documents; the records decide."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from enum import StrEnum
from unicodedata import normalize
from urllib.parse import unquote

from kit.model.record import Component, Record, Target

# A word is a run of letters, digits, these characters and all that is not ASCII.
_WORD_CHARACTERS = "-_.+|"
_WORD = re.compile(r"[^\x00-),/:-^`{}-\x7f]+")
"""The same in lower case, and `*`. Written by what it leaves out, which compiles far faster."""
TABLES = [
    f"""CREATE VIRTUAL TABLE terms USING fts5(
        words, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '{_WORD_CHARACTERS}'")""",
    "CREATE VIRTUAL TABLE vocabulary USING fts5vocab(terms, row)",
]

HASH_DIGITS = 8
"""A digest is indexed by its end, and a record's shortest is this long."""
_DOTTED_PYPI_NAME = re.compile(r"pkg:pypi/([^ .]*+\.[^ ]*+)")
_CPE_PART = r"(?:[^:\\\n]++|\\.)*+"
_CPE_NAME = re.compile(rf"\n(?i:cpe):(?:2\.3:|/)[^:\n]*+:({_CPE_PART}(?::{_CPE_PART})?)")
"""The vendor and the product."""
_LICENSE_REF = re.compile("licenseref-", re.IGNORECASE)
_IMAGE_DIGEST = re.compile("(?<![^ @])sha256:[0-9a-f]{64}")
_WIDE_SPACE = re.compile(r"[^\S\x00-\x7f]")
_MOST_EXPANSIONS = 500
_SLICE = 2000
_LONG_TEXT = 1 << 20
"""A list of all its words, repeats included, could take twenty times its size."""


class Field(StrEnum):
    """What a word was taken from. The value goes in front of the word."""

    NAME = ""
    CPE = "|c"
    HASH = "|h"
    LICENSE = "|l"
    VULNERABILITY = "|v"


class Trait(StrEnum):
    """A word about a document as a whole."""

    EMPTY = "|is-empty"
    PARTIAL = "|is-partial"
    NO_INVENTORY = "|is-report"
    HAS_FINDINGS = "|with-findings"
    HAS_ALIASES = "|with-aliases"
    HAS_STATEMENTS = "|with-statements"


def add(db: sqlite3.Connection, document_id: int, words: str) -> None:
    db.execute("INSERT INTO terms (rowid, words) VALUES (?, ?)", (document_id, words))


def pypi_spelling(name: str) -> str:
    """PyPI takes these three characters for the same."""
    return name.replace("_", "-").replace(".", "-")


def without_ref(text: str) -> str:
    """SPDX writes a licence that is not on its list, such as BSD, as `LicenseRef-BSD`."""
    return _LICENSE_REF.sub("", text)


def image_digests(package: Component | Target) -> list[str]:
    """An image states its digest as its version."""
    return _IMAGE_DIGEST.findall(f"{package.version} {package.purl}")


def terms(record: Record) -> str:
    """Text that SQLite splits into words. It lowers ASCII letters and drops repeats far faster than we could."""
    packages = [*record.components, *record.extra_components, *filter(None, [record.subject])]
    traits = {
        Trait.EMPTY: record.inventory and not record.components,
        Trait.PARTIAL: record.partial,
        Trait.NO_INVENTORY: not record.inventory,
        Trait.HAS_FINDINGS: bool(record.findings),
        Trait.HAS_ALIASES: any(finding.aliases for finding in record.findings),
        Trait.HAS_STATEMENTS: any(finding.status for finding in record.findings),
    }
    parts = [
        # In slices that stay in the processor's cache for all the passes over them.
        *(_package_words(packages[start : start + _SLICE]) for start in range(0, len(packages), _SLICE)),
        _name_words(list({finding.component for finding in record.findings if finding.component})),
        _marked(Field.VULNERABILITY, {name for f in record.findings for name in (f.id, *f.aliases)}),
        *(trait for trait, holds in traits.items() if holds),
    ]
    text = " ".join(parts)
    return text if text.isascii() else _folded(text)


def _package_words(packages: list[Component]) -> str:
    digests = [digest for p in packages for digest in p.hashes]
    images = [p for p in packages if (p.purl and "@sha256:" in p.purl) or (p.version and "sha256:" in p.version)]
    digests += [digest for image in images for digest in image_digests(image)]
    cpes = set(_CPE_NAME.findall("\n".join(["", *[cpe for p in packages for cpe in p.cpes]])))
    parts = [
        _name_words(packages),
        *{p.group for p in packages if p.group},
        f" {Field.HASH}".join(["", *[digest[-HASH_DIGITS:] for digest in digests]]),
        _marked(Field.CPE, [_unquoted(" ".join(cpes)).replace("\\", "")]),
        _marked(Field.LICENSE, {without_ref(text) for stated in {p.licenses for p in packages} for text in stated}),
    ]
    return " ".join(parts)


def _name_words(named: Sequence[Component | Target]) -> str:
    purls = _unquoted(" ".join({p.purl.partition("@")[0] for p in named if p.purl}))
    return " ".join(
        [purls, pypi_spelling(" ".join(_DOTTED_PYPI_NAME.findall(purls))), *{p.name for p in named if p.name}]
    )


def _folded(text: str) -> str:
    """One spelling for a letter and its accent, and a plain space for a no-break one."""
    return text.lower() if text.isascii() else _WIDE_SPACE.sub(" ", normalize("NFC", text).casefold())


def _unquoted(text: str) -> str:
    """`unquote` is slow, and most escapes are an npm scope's."""
    return unquote(text.replace("%40", "@")) if "%" in text else text


def _marked(field: Field, values: Iterable[str]) -> str:
    text = _folded(" ".join(values).replace("*", " "))
    words = _WORD.findall(text) if len(text) < _LONG_TEXT else dict.fromkeys(word[0] for word in _WORD.finditer(text))
    return f" {field}".join(["", *words])


def _matching(db: sqlite3.Connection, expression: str) -> list[int]:
    return [row[0] for row in db.execute("SELECT rowid FROM terms WHERE terms MATCH ?", (expression,))]


def having(db: sqlite3.Connection, trait: Trait) -> list[int]:
    """The words of a record that was replaced stay behind, so their ids are left out here."""
    query = "SELECT id FROM terms CROSS JOIN documents ON id = terms.rowid WHERE terms MATCH ?"
    return [row[0] for row in db.execute(query, (f'"{trait}"',))]


def candidates(db: sqlite3.Connection, field: Field, pattern: str) -> list[int]:
    """Documents among which are all those with a value that fits `pattern`, in which `*` stands for anything."""
    words = _WORD.findall(_folded(pattern).encode(errors="replace").decode())
    starts = [word.partition("*") for word in words if not word.startswith("*")]
    if starts:
        return _matching(db, " AND ".join(f'"{field}{start}"{star}' for start, star, _ in starts))
    if inner := max((part for word in words for part in word.split("*")), key=len, default=""):
        fitting = _words_holding(db, field, inner)
        if len(fitting) <= _MOST_EXPANSIONS:
            return _matching(db, " OR ".join(f'"{word}"' for word in fitting)) if fitting else []
    if field is Field.VULNERABILITY:
        return having(db, Trait.HAS_FINDINGS)
    return [row[0] for row in db.execute("SELECT id FROM documents ORDER BY id")]


def _words_holding(db: sqlite3.Connection, field: Field, part: str) -> list[str]:
    # Reading the vocabulary is what takes time, so that of names leaves out the hashes.
    spans = [(field, field + "\U0010ffff")] if field else [("", Field.HASH), ("|i", "\U0010ffff")]
    query = f"SELECT term FROM vocabulary WHERE term >= ? AND term < ? AND instr(term, ?) LIMIT {_MOST_EXPANSIONS + 1}"
    return [row[0] for span in spans for row in db.execute(query, (*span, part))]


def clear(db: sqlite3.Connection) -> None:
    """Empty the index, however damaged it is. `add` must then be called for every document."""
    # FTS5 refuses every command while its format's number, or its list of segments in row 10, is damaged.
    db.execute("DELETE FROM terms_config")
    db.execute("INSERT INTO terms_config VALUES ('version', 4)")
    db.execute("INSERT OR REPLACE INTO terms_data VALUES (10, zeroblob(7))")
    db.execute("INSERT INTO terms (terms) VALUES ('delete-all')")


def is_intact(db: sqlite3.Connection, records: Iterable[tuple[int, Record]]) -> bool:
    """Whether the index answers for these documents, given by id in ascending order, as a new one would.

    It writes nothing to the store, and holds one record at a time.
    """
    with closing(sqlite3.connect("")) as expected:
        for statement in TABLES:
            expected.execute(statement)
        documents = set()
        for document_id, record in records:
            add(expected, document_id, terms(record))
            documents.add(document_id)
        expected.commit()
        try:
            return _same_words(db, expected, documents)
        except sqlite3.DatabaseError:
            return False


def _same_words(db: sqlite3.Connection, expected: sqlite3.Connection, documents: set[int]) -> bool:
    """Both ways of reading are tried: a look-up of each word, and a pass over all of them."""
    listed = (row[0] for row in db.execute("SELECT CAST(term AS BLOB) FROM vocabulary"))
    for (word,) in expected.execute("SELECT CAST(term AS BLOB) FROM vocabulary"):
        phrase = f'"{word.decode(errors="ignore")}"'
        if word not in listed or documents.intersection(_matching(db, phrase)) != set(_matching(expected, phrase)):
            return False
    return True
