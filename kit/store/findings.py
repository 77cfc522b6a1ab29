"""Each document's findings and statements, and the vulnerabilities that they name."""

from collections.abc import Iterable
from typing import NamedTuple

from kit.model.record import Finding
from kit.store.rows import Rows
from kit.store.table import Table, as_list, decoded, name_bounds


class StoredFinding(NamedTuple):
    document: int
    number: int
    position: int
    """Of its package, in the document's contents."""
    finding: Finding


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

    def any_statements(self) -> bool:
        return bool(self._row("SELECT 1 FROM statements"))

    def _select(self, source: str, *parameters: object) -> list[StoredFinding]:
        query = f"SELECT document, number, position, body FROM {source} ORDER BY document, number"
        rows = self._db.execute(query, parameters)
        return [StoredFinding(document, number, at, decoded(body, Finding)) for document, number, at, body in rows]

    def save(self, document: int, rows: Rows) -> None:
        if not rows.findings:
            return
        findings = ((document, number, *finding) for number, finding in enumerate(rows.findings))
        self._db.executemany("INSERT INTO findings VALUES (?, ?, ?, ?)", findings)
        self._db.executemany(f"INSERT INTO finding_names VALUES (?, {document}, ?)", rows.finding_names)
        self._db.executemany(f"INSERT INTO statements VALUES (?, {document}, ?)", rows.statements)

    def drop(self, document: int) -> None:
        for table in "findings", "finding_names", "statements":
            self._db.execute(f"DELETE FROM {table} WHERE document = ?", (document,))
