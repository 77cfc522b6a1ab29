"""Links between documents, and the serials that each document answers to."""

from collections.abc import Iterable
from typing import NamedTuple

from kit.model.record import Link
from kit.store.rows import Rows
from kit.store.table import Table, as_list, decoded


class StoredLink(NamedTuple):
    document: int
    position: int | None
    """Of our end in the document's contents. None for the document as a whole."""
    link: Link


class Links(Table):
    def all(self) -> list[StoredLink]:
        rows = self._db.execute("SELECT document, position, body FROM links ORDER BY document, number")
        return [StoredLink(document, position, decoded(body, Link)) for document, position, body in rows]

    def claiming(self, serials: Iterable[str]) -> list[tuple[str, int]]:
        """Each of these serials, in its plain form, with each document that answers to it."""
        query = "SELECT serial, document FROM serials WHERE serial IN (SELECT value FROM json_each(?))"
        return self._db.execute(query, (as_list(serials),)).fetchall()

    def save(self, document: int, rows: Rows) -> None:
        self._db.executemany("INSERT INTO serials VALUES (?, ?)", [(serial, document) for serial in rows.serials])
        if rows.links:
            numbered = ((document, number, *row) for number, row in enumerate(rows.links))
            self._db.executemany("INSERT INTO links VALUES (?, ?, ?, ?)", numbered)

    def drop(self, document: int) -> None:
        self._db.execute("DELETE FROM serials WHERE document = ?", (document,))
        self._db.execute("DELETE FROM links WHERE document = ?", (document,))
