"""Which documents hold a package.

A row is one number, which SQLite inserts over twice as fast as three columns. From the top, its bits hold a block of
documents, the package, and the document's place in the block. With the block in front, a commit writes to the table's
end and not to every page.
"""

from collections.abc import Iterable

from kit.store.table import Table, as_list

_PLACE_BITS, _PACKAGE_BITS = 8, 31
_BLOCK_SHIFT = _PLACE_BITS + _PACKAGE_BITS
_LAST_PLACE = (1 << _PLACE_BITS) - 1
DOCUMENT = f"((occurrences.key >> {_BLOCK_SHIFT} << {_PLACE_BITS}) | (occurrences.key & {_LAST_PLACE}))"
_FIRST_KEY = f"((block.value << {_BLOCK_SHIFT}) | (package.value << {_PLACE_BITS}))"
_IN_BLOCKS_OF_PACKAGES = f"""json_each(?) AS block CROSS JOIN json_each(?) AS package
    CROSS JOIN occurrences ON occurrences.key BETWEEN {_FIRST_KEY} AND {_FIRST_KEY} + {_LAST_PLACE}"""


class Occurrences(Table):
    def blocks(self) -> range:
        return range(self._row(f"SELECT coalesce(max(key) >> {_BLOCK_SHIFT}, -1) FROM occurrences")[0] + 1)

    def documents_holding(self, packages: Iterable[int], blocks: Iterable[int]) -> list[int]:
        query = f"SELECT DISTINCT {DOCUMENT} FROM {_IN_BLOCKS_OF_PACKAGES}"
        return self._column(query, as_list(blocks), as_list(sorted(packages)))

    def one_in_use(self, packages: Iterable[int]) -> int | None:
        """One of them that an accepted document holds."""
        query = f"""SELECT package.value FROM {_IN_BLOCKS_OF_PACKAGES} CROSS JOIN documents ON documents.id = {DOCUMENT}
            WHERE EXISTS (SELECT 1 FROM arrivals WHERE arrivals.hash = documents.hash AND status = 'accepted')"""
        row = self._row(f"{query} LIMIT 1", as_list(self.blocks()), as_list(sorted(packages)))
        return int(row[0]) if row else None

    def save(self, document: int, packages: Iterable[int]) -> None:
        statement = f"INSERT OR IGNORE INTO occurrences SELECT ? | (value << {_PLACE_BITS}) FROM json_each(?)"
        self._db.execute(statement, (key_of(document, 0), as_list(sorted(packages))))

    def drop(self, document: int) -> None:
        statement = f"DELETE FROM occurrences WHERE key >= ?1 AND key < ?1 + (1 << {_BLOCK_SHIFT}) AND {DOCUMENT} = ?2"
        self._db.execute(statement, (key_of(document, 0), document))


def key_of(document: int, package: int) -> int:
    return (document >> _PLACE_BITS << _BLOCK_SHIFT) | (package << _PLACE_BITS) | (document & _LAST_PLACE)
