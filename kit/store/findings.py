"""Each document's findings and statements, and the vulnerabilities that they name."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from kit.model.record import Finding
from kit.store.rows import Rows
from kit.store.schema import IS_UNDECIDED
from kit.store.table import Table, as_list, decoded, name_bounds


class StoredFinding(NamedTuple):
    document: int
    number: int
    position: int
    """Of its package, in the document's contents."""
    finding: Finding


def names_by_table(rows: Rows) -> dict[str, list[tuple[str, int]]]:
    return {"finding_names": rows.finding_names, "statements": rows.statements, "product_keys": rows.product_keys}


class Findings(Table):
    def of_document(self, document: int, positions: Iterable[int] | None = None) -> list[StoredFinding]:
        if positions is None:
            return self._select("findings WHERE document = ?", document)
        chosen = "findings WHERE document = ? AND position IN (SELECT value FROM json_each(?))"
        return self._select(chosen, document, as_list(positions))

    def named(self, pattern: str) -> list[tuple[int, int]]:
        """The document and package's position of each with an id or alias in upper case. `*` stands for anything."""
        query = """SELECT DISTINCT document, position FROM finding_names JOIN findings USING (document, number)
            WHERE name >= ? AND name <= ? AND name GLOB ?"""
        return self._db.execute(query, name_bounds(pattern)).fetchall()

    def names_beside(self, name: str) -> set[tuple[str, ...]]:
        """The id and aliases of each finding that has this one, in upper case, among them."""
        query = "SELECT DISTINCT body FROM finding_names JOIN findings USING (document, number) WHERE name = ?"
        return {decoded(body, Finding).names for body in self._column(query, name)}

    def statements(self, name: str) -> list[StoredFinding]:
        """The entries that give a VEX status for this id or alias, in upper case."""
        return self._select("statements JOIN findings USING (document, number) WHERE name = ?", name)

    def undecided(self) -> dict[int, set[int]]:
        """By document, the positions of the packages that it says are under investigation."""
        found = defaultdict[int, set[int]](set)
        for document, position in self._db.execute(f"SELECT document, position FROM findings WHERE {IS_UNDECIDED}"):
            found[document].add(position)
        return found

    def statement_names(self) -> set[str]:
        return set(self._column("SELECT DISTINCT name FROM statements"))

    def any_statements(self) -> bool:
        return bool(self._row("SELECT 1 FROM statements"))

    def any_product_keys(self) -> bool:
        return bool(self._row("SELECT 1 FROM product_keys"))

    def product_keys(self, pattern: str | None = None) -> list[str]:
        """Of all CSAF advisories, or of their statements with such an id or alias in upper case."""
        if pattern is None:
            return self._column("SELECT DISTINCT name FROM product_keys")
        query = """SELECT DISTINCT product_keys.name FROM statements AS s
            CROSS JOIN product_keys USING (document, number) WHERE s.name >= ? AND s.name <= ? AND s.name GLOB ?"""
        return self._column(query, *name_bounds(pattern))

    def by_product_keys(self, keys: Iterable[str]) -> list[tuple[str, StoredFinding]]:
        query = """SELECT name, document, number, position, body FROM product_keys
            JOIN findings USING (document, number) WHERE name IN (SELECT value FROM json_each(?))
            ORDER BY name, document, number"""
        rows = self._db.execute(query, (as_list(keys),))
        return [(key, StoredFinding(document, n, at, decoded(body, Finding))) for key, document, n, at, body in rows]

    def _select(self, source: str, *parameters: object) -> list[StoredFinding]:
        query = f"SELECT document, number, position, body FROM {source} ORDER BY document, number"
        rows = self._db.execute(query, parameters)
        return [StoredFinding(document, number, at, decoded(body, Finding)) for document, number, at, body in rows]

    def save(self, document: int, rows: Rows) -> None:
        if not rows.findings:
            return
        findings = ((document, number, *finding) for number, finding in enumerate(rows.findings))
        self._db.executemany("INSERT INTO findings VALUES (?, ?, ?, ?)", findings)
        for table, names in names_by_table(rows).items():
            self._db.executemany(f"INSERT INTO {table} VALUES (?, {document}, ?)", names)

    def drop(self, document: int) -> None:
        for table in "findings", "finding_names", "statements", "product_keys":
            self._db.execute(f"DELETE FROM {table} WHERE document = ?", (document,))
