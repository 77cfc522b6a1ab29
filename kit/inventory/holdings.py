"""The accepted documents, under the names that they arrived by."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.inventory.excerpts import Excerpts
from kit.model.verdict import Provenance
from kit.parsing import jsonio
from kit.store import reader
from kit.store.database import Store

_BYTES_PER_READ = 1 << 20
"""An ingest cannot commit during a read, so a search makes many short ones."""


class Holding(NamedTuple):
    input: str
    input_hash: str
    document: int
    verdict: int
    provenance: Provenance


def holdings_of(db: sqlite3.Connection, input_hash: str) -> list[Holding]:
    return holdings(db, [row[0] for row in db.execute("SELECT id FROM documents WHERE hash = ?", (input_hash,))])


def holdings(db: sqlite3.Connection, documents: Iterable[int]) -> list[Holding]:
    """In the order of their names. If the same file came both with and without a signature, the signed one counts."""
    query = """SELECT input, hash, documents.id, verdict, provenance
        FROM json_each(?) CROSS JOIN documents ON documents.id = value CROSS JOIN arrivals USING (hash)
        WHERE error_code IS NULL ORDER BY input, hash, evidence_hash"""
    chosen: dict[tuple[str, str], Holding] = {}
    for name, input_hash, document, verdict, stated in db.execute(query, (jsonio.encode(list(documents)).decode(),)):
        earlier, provenance = chosen.get((name, input_hash)), _provenance(stated)
        if not earlier or len(provenance.signers) > len(earlier.provenance.signers):
            chosen[name, input_hash] = Holding(name, input_hash, document, verdict, provenance)
    return list(chosen.values())


@lru_cache(maxsize=256)
def _provenance(stated: bytes) -> Provenance:
    return reader.decoded(stated, Provenance)


def opened(store: Store, wanted: Sequence[Holding]) -> Iterator[tuple[Holding, Excerpts]]:
    done = 0
    while done < len(wanted):
        for row in store.read(partial(_packed_records, wanted[done : done + 256])):
            yield wanted[done], Excerpts(reader.intact(row))
            done += 1


def _packed_records(wanted: Sequence[Holding], db: sqlite3.Connection) -> list[tuple[bytes, str]]:
    query = "SELECT packed, output_hash FROM documents LEFT JOIN records ON document = id WHERE id = ?"
    rows, size = [], 0
    for holding in wanted:
        if not (row := db.execute(query, (holding.document,)).fetchone()):
            raise KitError(Code.LOCK_CONTENTION, "Another run replaced a record during the search.", stage=Stage.STORE)
        if not isinstance(row[0], bytes):
            raise reader.damaged()
        rows.append(row)
        if (size := size + len(row[0])) > _BYTES_PER_READ:
            break
    return rows
