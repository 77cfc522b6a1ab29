"""What the store's tables share: the connection, and decoding that takes a fault for damage."""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, TypeVar

import msgspec

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.hashing import b3
from kit.parsing import compress, jsonio

T = TypeVar("T")
_ROWS_PER_STATEMENT = 16


class Table:
    """Its methods run inside `Store.read` or `Store.write`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def _column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self._db.execute(query, parameters)]

    def _row(self, query: str, *parameters: object) -> Any:
        return self._db.execute(query, parameters).fetchone()

    def _insert(self, statement: str, *parameters: object) -> int:
        return self._db.execute(statement, parameters).lastrowid or 0

    def _insert_all(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Several to a statement, which takes a third less time than one by one."""
        if not rows:
            return
        width, rest = len(rows[0]), len(rows) % _ROWS_PER_STATEMENT
        values = chain.from_iterable(rows[rest:])
        # OR FAIL spares SQLite a journal for undoing half a statement. A failure undoes the whole transaction.
        start, row = f"INSERT OR FAIL INTO {table} VALUES ", f"({','.join('?' * width)})"
        self._db.executemany(start + row, rows[:rest])
        groups = zip(*[values] * (width * _ROWS_PER_STATEMENT), strict=True)
        self._db.executemany(start + ",".join([row] * _ROWS_PER_STATEMENT), groups)


def as_list(values: Iterable[object]) -> str:
    """A parameter for `json_each`."""
    return jsonio.encode(list(values)).decode()


def damaged() -> KitError:
    remedy = "Run `ingest-kit store check`."
    return KitError(Code.STORAGE_FAILED, "The store is damaged.", remedy=remedy, stage=Stage.STORE)


def decoded(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (ValueError, TypeError) as error:
        raise damaged() from error


def unpacked(packed: bytes, expected_hash: str) -> bytes:
    try:
        data = compress.unpack(packed)
    except (ValueError, TypeError) as error:
        raise damaged() from error
    if b3(data) != expected_hash:
        raise damaged()
    return data


def name_bounds(pattern: str) -> tuple[str, str, str]:
    """For `name >= ? AND name <= ? AND name GLOB ?`, where only `*` is special in the pattern."""
    start, glob = pattern.partition("*")[0], pattern.replace("[", "[[]").replace("?", "[?]")
    return start, start + "\U0010ffff" * ("*" in pattern), glob
