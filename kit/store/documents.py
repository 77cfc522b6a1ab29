"""Accepted documents: the record of each, its summary, and the product that it states."""

from collections.abc import Iterable
from typing import Literal
from zlib import crc32

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.model.decisions import Release
from kit.model.record import Record
from kit.model.summary import RecordSummary
from kit.parsing import jsonio
from kit.store.pending import Known, PendingRecord
from kit.store.table import Table, as_list, damaged, decoded, unpacked

Trait = Literal["is_inventory", "is_empty", "is_partial", "has_findings"]
_NO_LONGER_ACCEPTED = """SELECT DISTINCT documents.id FROM arrivals AS bad INDEXED BY rejections CROSS JOIN documents
    USING (hash) WHERE status = 'rejected'
    AND NOT EXISTS (SELECT 1 FROM arrivals WHERE hash = bad.hash AND status = 'accepted')"""


class Documents(Table):
    def summary(self, document: int) -> RecordSummary | None:
        if not (row := self._row("SELECT crc, summary FROM documents WHERE id = ?", document)):
            return None
        if not isinstance(row[1], bytes) or row[0] != crc32(row[1]):
            raise damaged()
        return decoded(row[1], RecordSummary)

    def ever_accepted(self) -> list[int]:
        return self._column("SELECT id FROM documents")

    def accepted(self) -> list[int]:
        return self._column(f"SELECT id FROM documents WHERE id NOT IN ({_NO_LONGER_ACCEPTED})")

    def entries_of(self, documents: Iterable[int]) -> int:
        """How many packages they hold."""
        query = "SELECT total(present) FROM contents WHERE document IN (SELECT value FROM json_each(?))"
        return int(self._row(query, as_list(documents))[0])

    def having(self, trait: Trait) -> list[int]:
        return self._column(f"SELECT id FROM documents WHERE {trait}")

    def reports(self) -> list[int]:
        """Those that are no inventory. An advisory is no report on a product, so it leaves nothing out."""
        is_advisory = "EXISTS (SELECT 1 FROM product_keys WHERE document = id)"
        return self._column(f"SELECT id FROM documents WHERE NOT is_inventory AND NOT {is_advisory}")

    def record(self, input_hash: str) -> Record:
        return decoded(self.record_bytes(input_hash), Record)

    def record_bytes(self, input_hash: str) -> bytes:
        """The canonical record of a document that is accepted."""
        codes = self._column("SELECT coalesce(error_code, status) FROM arrivals WHERE hash = ?", input_hash)
        if "accepted" not in codes:
            raise KitError(
                Code.NOT_FOUND,
                "The document is not accepted, so it has no record.",
                remedy="`ingest-kit list --rejected` shows why.",
                stage=Stage.STORE,
                rejectedAs=sorted(set(codes)),
            )
        return self._kept(input_hash)

    def recorded(self) -> set[str]:
        """The hashes of all that was ever accepted, which the history still speaks of."""
        return set(self._column("SELECT hash FROM records"))

    def kept_record(self, input_hash: str) -> Record:
        """Also of a document that was accepted once, and is no longer."""
        return decoded(self._kept(input_hash), Record)

    def _kept(self, input_hash: str) -> bytes:
        if not (row := self._row("SELECT packed, output_hash FROM records WHERE hash = ?", input_hash)):
            raise damaged()
        return unpacked(*row)

    def known(self, inputs: Iterable[str]) -> dict[str, Known]:
        """The document that last arrived under each of these names, unless it is found to be damaged."""
        query = """SELECT hash, reader, summary, crc FROM arrivals JOIN documents USING (hash) JOIN blobs USING (hash)
            WHERE input = ? AND size >= 0 ORDER BY run DESC, verdict DESC LIMIT 1"""
        rows = ((name, self._row(query, name)) for name in inputs)
        return {name: Known(*row[:3]) for name, row in rows if row and crc32(row[2]) == row[3]}

    def id_of(self, input_hash: str) -> int | None:
        row = self._row("SELECT id FROM documents WHERE hash = ?", input_hash)
        return row[0] if row else None

    def refresh(self, document: int, record: PendingRecord) -> bool:
        """Note who read the document last. False if the stored record is another than this one."""
        query = """UPDATE documents SET (reader, crc, summary) = (?, ?, ?)
            WHERE id = ? AND (SELECT output_hash FROM records WHERE hash = documents.hash) = ?"""
        return self._db.execute(query, (*_reading(record), document, record.summary.output_hash)).rowcount > 0

    def save(self, input_hash: str, record: PendingRecord) -> int:
        summary = record.summary
        values = input_hash, *traits(summary), *_reading(record)
        document = self._insert("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", *values)
        self._db.execute(
            """INSERT INTO records VALUES (?, ?, ?) ON CONFLICT (hash)
            DO UPDATE SET (output_hash, packed) = (excluded.output_hash, excluded.packed)
            WHERE (output_hash, packed) <> (excluded.output_hash, excluded.packed)""",
            (input_hash, summary.output_hash, record.packed),
        )
        if release := summary.release:
            self._db.execute("INSERT INTO products VALUES (?, ?, ?)", (document, release.product, release.version))
        return document

    def of_products(self, names: Iterable[str]) -> list[int]:
        return self._column(
            "SELECT document FROM products WHERE name IN (SELECT value FROM json_each(?))", as_list(names)
        )

    def products_called(self, name: str) -> list[str]:
        """Those with this name in any letter case, in any group or none."""
        query = "SELECT DISTINCT name FROM products WHERE lower(?1) IN (lower(name), lower(substr(name, -length(?1))))"
        return [found for found in self._column(query, name) if found[: -len(name)][-1:] in ("", "/")]

    def rejected_release(self, input_hash: str) -> Release | None:
        row = self._row("SELECT name, version FROM rejected_releases WHERE hash = ?", input_hash)
        return row and Release(*row)

    def save_rejected_release(self, input_hash: str, release: Release) -> None:
        values = input_hash, release.product, release.version
        self._db.execute("INSERT OR IGNORE INTO rejected_releases VALUES (?, ?, ?)", values)

    def drop(self, document: int) -> None:
        self._db.execute("DELETE FROM products WHERE document = ?", (document,))
        self._db.execute("DELETE FROM documents WHERE id = ?", (document,))


def traits(summary: RecordSummary) -> tuple[bool, ...]:
    """In the order of the columns."""
    return summary.inventory, summary.inventory and not summary.component_count, summary.partial, summary.has_findings


def _reading(record: PendingRecord) -> tuple[str, int, bytes]:
    summary = jsonio.encode(record.summary)
    return record.reader, crc32(summary), summary
