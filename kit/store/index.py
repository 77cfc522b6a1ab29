"""The index of packages: one row of search terms for each document. It narrows a search; the record decides."""

import re
import sqlite3
import string

from kit import licenses
from kit.model import Record

_TERM_CHARACTERS = (string.punctuation + " ").replace("'", "''''").replace('"', '""').replace("''''", "''")
TABLES = [
    f"""CREATE VIRTUAL TABLE terms USING fts5(
        words, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '{_TERM_CHARACTERS}'")"""
]
HASH_DIGITS = 12
_PURL_NAME = re.compile(r"/([^/@?#\n]++)(?:[@?#].*)?$", re.MULTILINE)
_CPE_PRODUCT = re.compile(r"^cpe:(?:2\.3:|/)[^:\n]*:[^:\n]*:([^:\n]*)", re.MULTILINE)
_HASH_START = re.compile(rf":(\w{{1,{HASH_DIGITS}}})")


def terms(record: Record) -> str:
    """One term a line, in lower case, after a letter for its kind."""
    packages = record.packages()
    purls = "\n".join([package.purl for package in packages if package.purl])
    by_kind = {
        "n": {package.name for package in packages}.union(_PURL_NAME.findall(purls)),
        "c": set(_CPE_PRODUCT.findall("\n".join([cpe for package in packages for cpe in package.cpes]))),
        "h": set(_HASH_START.findall("\n".join([digest for package in packages for digest in package.hashes]))),
        "l": {name for stated in {p.licenses for p in packages} for text in stated for name in licenses.ids_in(text)},
        "v": {name for finding in record.findings for name in (finding.id, *finding.aliases)},
    }
    return "\n".join(kind + f"\n{kind}".join(sorted(words)) for kind, words in by_kind.items() if words).lower()


def add(db: sqlite3.Connection, document_id: int, words: str) -> None:
    db.execute("INSERT INTO terms (rowid, words) VALUES (?, ?)", (document_id, words))
