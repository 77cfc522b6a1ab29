"""Reads documents, arrivals and verdicts. Each function runs inside `Store.read`."""

import re
import sqlite3
from collections.abc import Iterable
from typing import TypeVar

import msgspec
from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.hashing import PREFIX, b3
from kit.model.arrival import Arrival, SideFile
from kit.model.record import Record
from kit.model.verdict import Verdict
from kit.parsing import compress
from kit.store.pending import ArrivalHashes

T = TypeVar("T")


class StoredArrival(Struct, frozen=True):
    id: int
    verdict: Verdict
    """The latest one."""
    evidence: ArrivalHashes | None


def damaged() -> KitError:
    remedy = "Run `ingest-kit store check`."
    return KitError(Code.STORAGE_FAILED, "The store is damaged.", remedy=remedy, stage=Stage.STORE)


def decoded(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (ValueError, TypeError) as error:
        raise damaged() from error


def resolve(db: sqlite3.Connection, identifier: str) -> str:
    """The input hash that starts with `identifier`, with or without `b3:`."""
    digits = identifier.strip().lower().removeprefix(PREFIX)
    if not re.fullmatch("[0-9a-f]{1,64}", digits):
        remedy = "Give an input hash or trace ID, or its start. `ingest-kit list` shows them."
        raise KitError(Code.USAGE_INVALID, "This is no document ID.", remedy=remedy)
    start = PREFIX + digits
    query = "SELECT DISTINCT hash FROM arrivals WHERE hash >= ? AND hash < ? ORDER BY hash LIMIT 5"
    hashes: list[str] = [row[0] for row in db.execute(query, (start, start + "g"))]
    if len(hashes) > 1:
        raise KitError(
            Code.USAGE_INVALID, "Several documents have this ID.", remedy="Give more digits.", matches=hashes
        )
    if not hashes:
        remedy = "`ingest-kit list` shows what the store holds."
        raise KitError(Code.NOT_FOUND, "No stored document has this ID.", remedy=remedy, stage=Stage.STORE, id=start)
    return hashes[0]


def arrivals(db: sqlite3.Connection, where: str = "1", parameters: Iterable[object] = ()) -> list[StoredArrival]:
    """Arrivals in the order of their names. `where` is SQL of our own."""
    query = f"""SELECT arrivals.id, line, evidence FROM arrivals JOIN verdicts ON verdicts.id = verdict
        WHERE {where} ORDER BY input, hash, evidence_hash"""
    return [
        StoredArrival(number, decoded(line, Verdict), evidence and decoded(evidence, ArrivalHashes))
        for number, line, evidence in db.execute(query, tuple(parameters))
    ]


def record_bytes(db: sqlite3.Connection, input_hash: str) -> bytes:
    """The canonical record of a document, which at least one of its arrivals must have had accepted last."""
    codes = [row[0] for row in db.execute("SELECT error_code FROM arrivals WHERE hash = ?", (input_hash,))]
    if None not in codes:
        raise KitError(
            Code.NOT_FOUND,
            "The document is not accepted, so it has no record.",
            remedy="`ingest-kit list --rejected` shows why.",
            stage=Stage.STORE,
            rejectedAs=sorted(set(codes)),
        )
    query = "SELECT packed, output_hash FROM documents JOIN records ON document = id WHERE hash = ?"
    return intact(db.execute(query, (input_hash,)).fetchone())


def record(db: sqlite3.Connection, input_hash: str) -> Record:
    return decoded(record_bytes(db, input_hash), Record)


def blob(db: sqlite3.Connection, blob_hash: str) -> bytes:
    return intact(db.execute("SELECT packed, hash FROM blobs WHERE hash = ?", (blob_hash,)).fetchone())


def intact(row: tuple[bytes, str] | None) -> bytes:
    """Unpack bytes that must have this hash."""
    if row is None or b3(data := compress.unpack(row[0])) != row[1]:
        raise damaged()
    return data


def restore(db: sqlite3.Connection, evidence: ArrivalHashes) -> Arrival:
    """The bytes and side files as they arrived."""
    side_files = tuple(SideFile(name, blob(db, side_hash)) for name, side_hash in evidence.side_files)
    carrier = restore(db, evidence.carrier) if evidence.carrier else None
    return Arrival(evidence.input, blob(db, evidence.hash), side_files, carrier)
