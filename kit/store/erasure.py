"""Deletes all that the store holds of some arrivals. `Store.scrub` then clears the space that it took."""

from collections.abc import Collection, Iterable

from kit.model.verdict import Verdict
from kit.store import schema
from kit.store.arrivals import StoredArrival
from kit.store.marks import Marks, in_order
from kit.store.packages import Packages, licenses_of
from kit.store.pending import ArrivalHashes
from kit.store.table import Table, as_list, decoded

ERASED = b""
"""The line of an erased verdict. Its row stays, so that its id is never given to another."""
_AMONG = "IN (SELECT value FROM json_each(?))"
_PACKAGES_PER_READ = 20_000


class Erasure(Table):
    def dependent(self) -> dict[int, ArrivalHashes]:
        """By id, the arrivals that need other bytes than their own."""
        rows = self._db.execute("SELECT id, hashes FROM arrivals WHERE hashes IS NOT NULL ORDER BY id")
        return {number: hashes for number, stated in rows if (hashes := decoded(stated, ArrivalHashes)).shared()}

    def similar_documents(self, hashes: Collection[str]) -> list[int]:
        """Those with the record or the release of one of these."""
        query = f"""SELECT id FROM documents JOIN records USING (hash)
            WHERE output_hash IN (SELECT output_hash FROM records WHERE hash {_AMONG})
            UNION SELECT other.document FROM documents JOIN products AS own ON own.document = id
            JOIN products AS other ON other.name = own.name AND other.version IS own.version WHERE hash {_AMONG}"""
        return self._column(query, as_list(hashes), as_list(hashes))

    def verdicts_of(self, arrivals: Collection[StoredArrival]) -> list[int]:
        found = self._column(f"SELECT id FROM verdicts WHERE arrival {_AMONG}", as_list(one.id for one in arrivals))
        hashes = {arrival.input_hash for arrival in arrivals}
        # Format 1 did not note whose an earlier verdict was, and the migration could not place every one.
        for number, line in self._db.execute("SELECT id, line FROM verdicts WHERE arrival IS NULL AND length(line)"):
            if (facts := decoded(line, Verdict).diagnostics) and facts.input_hash in hashes:
                found.append(number)
        return sorted(found)

    def erase_arrivals(self, arrivals: Iterable[StoredArrival], verdicts: Iterable[int]) -> None:
        self._db.execute(f"DELETE FROM arrivals WHERE id {_AMONG}", (as_list(one.id for one in arrivals),))
        update = f"UPDATE verdicts SET (crc, line, arrival) = (0, ?, NULL) WHERE id {_AMONG}"
        self._db.execute(update, (ERASED, as_list(verdicts)))

    def erase_documents(self, hashes: Collection[str]) -> None:
        """What is kept by their hash, but for the bytes, which may be another's side file."""
        for table in "records", "rejected_releases", "deliveries":
            self._db.execute(f"DELETE FROM {table} WHERE hash {_AMONG}", (as_list(hashes),))

    def erase_unneeded_blobs(self) -> None:
        shared = {blob for hashes in self.dependent().values() for blob in hashes.shared()}
        own = "SELECT hash FROM arrivals WHERE hashes IS NOT NULL AND hash IS NOT NULL"
        unneeded = set(self._column(f"SELECT hash FROM blobs WHERE hash NOT IN ({own})")) - shared
        self._db.execute(f"DELETE FROM blobs WHERE hash {_AMONG}", (as_list(unneeded),))

    def erase_unused_packages(self) -> None:
        """With their names, licences and marks. Those of a document's earlier mapping go too."""
        packages, unused = Packages(self._db), set(self._column("SELECT id FROM packages"))
        for document in self._column("SELECT document FROM contents"):
            if contents := packages.contents(document):
                unused.difference_update(contents.packages)
        self._db.execute(f"DELETE FROM packages WHERE id {_AMONG}", (as_list(unused),))
        self._db.execute(f"DELETE FROM package_names WHERE package {_AMONG}", (as_list(unused),))
        # Making a table anew also changes the generation, which stops a question that remembers the erased ids.
        self._db.execute("DROP TABLE licenses")
        for statement in schema.statements(schema.DERIVED):
            self._db.execute(statement)
        self._db.execute("DELETE FROM marks")
        every_id = range(1, packages.highest_id() + 1)
        for ids in (every_id[at : at + _PACKAGES_PER_READ] for at in range(0, len(every_id), _PACKAGES_PER_READ)):
            left = packages.mentioning("", ids)
            self._db.executemany("INSERT OR IGNORE INTO licenses VALUES (?)", zip(licenses_of(left.values())))
            Marks(self._db).save(ids, in_order(ids, left))
