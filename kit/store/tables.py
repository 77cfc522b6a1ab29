"""What a transaction works with: the typed methods of each table, and the changes that span several."""

import sqlite3
from collections.abc import Mapping, Sequence

from kit.model.record import MAPPING_VERSION
from kit.model.verdict import Summary
from kit.store import schema
from kit.store.arrivals import Arrivals, StoredArrival
from kit.store.blobs import Blobs
from kit.store.deliveries import Deliveries
from kit.store.documents import Documents
from kit.store.erasure import Erasure
from kit.store.feeds import Feeds
from kit.store.findings import Findings
from kit.store.groundwork import stamp_of
from kit.store.history import History
from kit.store.links import Links
from kit.store.marks import Marks
from kit.store.occurrences import Occurrences
from kit.store.packages import Packages
from kit.store.pending import PendingRecord, PendingVerdict
from kit.store.runs import Runs
from kit.store.settings import Settings
from kit.store.table import Table
from kit.store.unfinished import Unfinished

_PLACED_BY_QUESTIONS = 200
"""Verdicts. A question places the files of so many in a few milliseconds."""
_LEFT_TO_QUESTIONS = 2000
"""Packages. A question gets through so many sooner than a writer commits."""


class Tables(Table):
    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(connection)
        self.arrivals = Arrivals(connection)
        self.blobs = Blobs(connection)
        self.deliveries = Deliveries(connection)
        self.documents = Documents(connection)
        self.feeds = Feeds(connection)
        self.erasure = Erasure(connection)
        self.findings = Findings(connection)
        self.history = History(connection)
        self.links = Links(connection)
        self.marks = Marks(connection)
        self.occurrences = Occurrences(connection)
        self.packages = Packages(connection)
        self.runs = Runs(connection)
        self.settings = Settings(connection)
        self.unfinished = Unfinished(connection)

    def save(self, run: int, verdicts: Sequence[PendingVerdict]) -> list[int]:
        """Gives the verdicts' ids, for `finish_run`."""
        self.blobs.save(blob for pending in verdicts for blob in pending.blobs)
        self.save_records({one.hashes.hash: one.record for one in verdicts if one.hashes and one.record})
        for pending in verdicts:
            if pending.hashes and pending.rejected_release:
                self.documents.save_rejected_release(pending.hashes.hash, pending.rejected_release)
        given = [self.arrivals.save(run, pending) for pending in verdicts]
        for pending in verdicts:
            if pending.first_run is not None:
                self.arrivals.backdate(pending, run, pending.first_run)
        return given

    def finish_run(self, run: int, summary: Summary, given: Sequence[int] = ()) -> int | None:
        """Gives its entry in the history, unless it changed nothing."""
        self.runs.finish(run, summary)
        return self.history.chain_run(run, given)

    def holds(self, run: int, verdicts: Sequence[PendingVerdict]) -> bool:
        """Whether `save` has landed, for a commit that failed in a way that hides it."""
        arrivals = (self.arrivals.under_name(pending.verdict.input) for pending in verdicts)
        return all(any(arrival.run == run for arrival in named) for named in arrivals)

    def save_records(self, records: Mapping[str, PendingRecord]) -> None:
        """By their documents' hashes."""
        added = {}
        self._note_own_mapping()
        for input_hash, record in records.items():
            if document := self.documents.id_of(input_hash):
                if self.documents.refresh(document, record):
                    continue
                self._drop(document)  # Another kit mapped it differently.
                self.settings.drop("census")
            added[self.documents.save(input_hash, record)] = record.rows
        for document, contents in self.packages.save(added).items():
            self.occurrences.save(document, contents.packages[: contents.present])
        for document, rows in added.items():
            self.findings.save(document, rows)
            self.links.save(document, rows)

    def _drop(self, document: int) -> None:
        for table in self.findings, self.links, self.occurrences, self.packages, self.documents:
            table.drop(document)

    def erase(self, arrivals: Sequence[StoredArrival], verdicts: Sequence[int]) -> None:
        """With all that no other arrival needs. The history must get an entry that lists the verdicts."""
        self._db.execute("PRAGMA secure_delete = ON")  # Most is then gone even if there is no room to scrub.
        self._note_own_mapping()
        self.erasure.erase_arrivals(arrivals, verdicts)
        touched = {arrival.input_hash: arrival.document for arrival in arrivals}
        gone = {input_hash for input_hash in touched if not self.arrivals.with_hash(input_hash)}
        for document in filter(None, map(touched.__getitem__, gone)):
            self._drop(document)
        self.erasure.erase_documents(gone)
        self.erasure.erase_unneeded_blobs()
        self.erasure.erase_unused_packages()
        self.packages = Packages(self._db)
        self.settings.drop("groundwork")
        self.settings.drop("census")
        self.settings.set("unscrubbed", b"%d" % self.generation())

    def needs_migration(self) -> bool:
        return bool(self._row("PRAGMA user_version")[0] < schema.FORMAT_VERSION)

    def is_outdated(self) -> bool:
        """Whether an older kit laid out the tables or mapped the documents."""
        return self.needs_migration() or self._mapping_version() < MAPPING_VERSION

    def _mapping_version(self) -> int:
        """Of the oldest kit that wrote derived rows."""
        stated = self.settings.get("mapping_version")
        return int(stated) if isinstance(stated, bytes) and stated.isdigit() else 0

    def _note_own_mapping(self) -> None:
        """A newer kit must derive again what this one writes, or its questions would miss it."""
        if self._mapping_version() > MAPPING_VERSION:
            self.settings.set("mapping_version", b"%d" % MAPPING_VERSION)

    def generation(self) -> int:
        """Changes when the derived rows are built anew, and so get other ids."""
        return int(self._row("PRAGMA schema_version")[0])

    def lacks_groundwork(self, kit_hash: str) -> bool:
        """Whether there are feeds, and so much is left to each question that it would be felt."""
        if not (feeds := self.feeds.all()):
            return False
        laid = self.settings.groundwork(stamp_of(kit_hash, self.generation(), feeds))
        documents = set(self.documents.accepted()) - laid.tallies().keys()
        packages = self.packages.highest_id() - laid.last_package
        return packages + len(documents) + self.documents.entries_of(documents) > _LEFT_TO_QUESTIONS

    def census_stamp(self, kit_hash: str) -> str:
        """Of all that a census rests on besides verdicts: the rules, the ids, the site's decisions, and who is who."""
        [decided] = self._row("SELECT max(number) FROM history WHERE kind IN ('retire', 'restore', 'rename')")
        return f"{kit_hash} {self.generation()} {decided} {self.settings.root_seal().decode()}"

    def lacks_census(self, kit_hash: str) -> bool:
        """Whether it is behind, in a store so large that a question would feel it."""
        last = self.arrivals.last_verdict()
        return last > _PLACED_BY_QUESTIONS and self.settings.census(self.census_stamp(kit_hash)).last_verdict != last

    def start_anew(self) -> None:
        """Leave the evidence, and empty derived tables. `save_records` must follow for the accepted documents."""
        for table in schema.DERIVED:
            self._db.execute(f"DROP TABLE IF EXISTS {table}")
        for statement in schema.statements(schema.EVIDENCE | schema.DERIVED):
            self._db.execute(statement)
        self.packages = Packages(self._db)
        self.arrivals.restate()
        self.settings.drop("groundwork")
        self.settings.drop("census")
        self._db.execute("DELETE FROM records WHERE hash NOT IN (SELECT hash FROM arrivals WHERE hash NOT NULL)")
        self.settings.set("mapping_version", b"%d" % MAPPING_VERSION)

    def migrate(self) -> None:
        """Bring the evidence to today's format. `start_anew` must follow."""
        if self.needs_migration():
            from kit.store.migration import from_format_1

            from_format_1(self._db)
            self._db.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")
