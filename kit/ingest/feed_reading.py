"""Reads one snapshot into a temporary file, and verifies the very bytes that it reads."""

from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import IO

from blake3 import blake3

from kit.advisories import ecosystems
from kit.advisories.values import Scope
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, classify, during
from kit.hashing import PREFIX
from kit.ingest.feed_rows import Batch, Rows, rows_of
from kit.ingest.workers import Pool
from kit.model.feeds import BadRecord
from kit.model.progress import Advance
from kit.model.verdict import Signer
from kit.parsing.dates import parse_instant, rfc3339
from kit.parsing.limits import MIB, past_fixed_limit
from kit.sources.feed_copies import held
from kit.sources.feed_files import Snapshot
from kit.sources.feed_records import RawRecord, Splitter
from kit.sources.input_file import InputFile
from kit.sources.reader import Reader
from kit.store.feed_staging import Staging
from kit.trust import schemes
from kit.trust.authority import Authority
from kit.trust.claims import Outcome, Signed
from kit.trust.verify import Verification, conclude, raise_if_hopeless

MAX_RECORDS = 5_000_000
_BATCH_BYTES = MIB
_BATCH_RECORDS = 10_000
_PARALLEL_FROM_BYTES = MIB // 2
_BYTES_IN_WORK = 32 * MIB
_BAD_RECORDS_NAMED = 10


class StagedSnapshot:
    def __init__(self, snapshot: Snapshot, authority: Authority, reader: Reader) -> None:
        self.snapshot, self._authority, self._reader = snapshot, authority, reader
        self.staging = Staging()
        self.records = self.withdrawn = self.readable = self.unreadable = 0
        self.bad_records: list[BadRecord] = []
        self.date = ""
        self.matched_in: set[str] = set()
        """The ecosystems that have entries. Those of unreadable records are matched, but cover nothing."""
        self._scopes: Counter[Scope] = Counter()
        self._ecosystems: Counter[frozenset[str]] = Counter()
        self._hasher = blake3()
        self._outcomes: list[tuple[str, list[Outcome]]] = []
        """What the files' side files came to. They are judged once the feed's name is known."""

    def close(self) -> None:
        self.staging.close()

    @property
    def hash(self) -> str:
        return PREFIX + self._hasher.hexdigest()

    def read(self, jobs: int, advance: Advance) -> None:
        past_limit = None
        with closing(self._batches(advance)) as batches, closing(self._worked(batches, jobs)) as worked:
            for rows in worked:
                if isinstance(rows, KitError):
                    raise rows
                self.staging.add(rows.packed_originals, rows.records, rows.remains)
                self.readable += len(rows.records)
                self.unreadable += len(rows.bad)
                past_limit = past_limit or rows.past_limit
                self.bad_records += rows.bad[: _BAD_RECORDS_NAMED - len(self.bad_records)]
                self.date = max(self.date, rows.date)
                self._scopes += rows.scopes
                self.matched_in.update(scope.ecosystem for scope in rows.scopes)
                self.matched_in.update(entry.ecosystem for row in rows.remains for entry in row.entries)
                self._ecosystems += rows.ecosystems
        self.records, self.withdrawn = self.staging.finish()
        if not self.readable and past_limit:
            raise past_limit
        if not self.readable:
            first = {"file": self.bad_records[0].input, "reason": self.bad_records[0].reason} if self.unreadable else {}
            message, remedy = "The feed holds no record that can be read.", "Download or copy it again."
            raise KitError(Code.SCHEMA_INVALID, message, remedy=remedy, stage=Stage.SCHEMA, faults=(), **first)

    def own_name(self) -> str:
        return f"osv/{self._main_ecosystem()}" if self.snapshot.kind == "osv" else self.snapshot.kind

    def covers(self, is_named: bool) -> set[Scope]:
        """One ecosystem's export names others too, but only in the records that they share with it."""
        if self.snapshot.kind != "osv":
            return set(self._scopes)
        main = self._main_ecosystem()
        with_main = sum(count for names, count in self._ecosystems.items() if main in names or not names)
        own = {main}
        if is_named or 10 * with_main < 9 * self._ecosystems.total():
            own.update(*(names for names in self._ecosystems if main not in names))
        return {scope for scope in ecosystems.covered(self._scopes) if scope.ecosystem in own}

    def verification(self, name: str) -> Verification:
        """Verified only if every file is."""
        verifications = [self._judged(file, outcomes, f"feeds/{name}") for file, outcomes in self._outcomes]
        if unsigned := next((each for each in verifications if not each.signers), None):
            return unsigned
        signers: dict[str, Signer] = {signer.key_id: signer for each in verifications for signer in each.signers}
        return Verification([signers[key] for key in sorted(signers)])

    def _main_ecosystem(self) -> str:
        """Of two that as many records name, the one that fewer share. osv.dev files a record with none under GIT."""
        named: Counter[str] = Counter()
        alone: Counter[str] = Counter()
        for names, count in self._ecosystems.items():
            named.update(dict.fromkeys(names or ["GIT"], count))
            alone.update(dict.fromkeys(names, count * (len(names) == 1)))
        return max(sorted(named), key=lambda name: (named[name], alone[name]))

    def _judged(self, file: str, outcomes: list[Outcome], path: str) -> Verification:
        try:
            with during(Stage.SIGNATURE):
                return conclude(outcomes, path, self._authority)
        except KitError as error:
            error.details.setdefault("file", file)
            if error.code is Code.ACCESS_DENIED:
                error.remedy = f'If the key may sign this feed, add it again with `--scope "{path}"`.'
            raise

    def _worked(self, batches: Iterator[tuple[Batch, int]], jobs: int) -> Generator[Rows | KitError, None, None]:
        if jobs > 1 and sum(file.size for file, _ in self.snapshot.files) >= _PARALLEL_FROM_BYTES:
            pool = Pool(rows_of, lambda _: classify(MemoryError()), jobs, _BYTES_IN_WORK, queued=2)
            yield from pool.map(batches)
        else:
            yield from (rows_of(batch) for batch, _ in batches)

    def _batches(self, advance: Advance) -> Generator[tuple[Batch, int], None, None]:
        batch: list[RawRecord] = []
        size = 0
        for number, record in enumerate(self._raw_records(advance), 1):
            if number > MAX_RECORDS:
                message, remedy = (
                    "The feed has more records than the limit.",
                    "Split it, and give each part a `--name`.",
                )
                raise past_fixed_limit(message, remedy, "feedRecords", MAX_RECORDS)
            self._hasher.update(b"%d\n" % len(record.data)).update(record.data)
            batch.append(record)
            size += len(record.data)
            if size >= _BATCH_BYTES or len(batch) >= _BATCH_RECORDS:
                yield Batch(self.snapshot.kind, self._authority.latest_start, batch, self._reader.limits), size
                batch, size = [], 0
        if batch:
            yield Batch(self.snapshot.kind, self._authority.latest_start, batch, self._reader.limits), size

    def _raw_records(self, advance: Advance) -> Iterator[RawRecord]:
        for file, sides in self.snapshot.files:
            splitter, done = Splitter(file.size, self._reader.limits), 0
            with self._opened(file, sides) as stream:
                for number, record in enumerate(splitter.records(file.input, stream, self.snapshot.kind), 1):
                    yield record
                    if not number % 256 and (further := min(stream.tell(), file.size) - done) > 0:
                        advance(further)
                        done += further
            advance(file.size - done)
            if stated := parse_instant(splitter.stated_date):
                self._hasher.update(rfc3339(stated).encode())
                if rfc3339(stated) <= self._authority.latest_start:
                    self.date = max(self.date, rfc3339(stated))

    @contextmanager
    def _opened(self, file: InputFile, sides: tuple[InputFile, ...]) -> Iterator[IO[bytes]]:
        with held(file, tuple(map(self._reader.side_file, sides)), self._reader) as (arrival, stream):
            with during(Stage.SIGNATURE):
                outcomes = schemes.outcomes(Signed(arrival), self._authority.keyring)
                try:
                    raise_if_hopeless(outcomes, self._authority)
                except KitError as error:
                    error.details["input"] = file.input
                    raise
            if not self._outcomes or self._outcomes[-1][1] != outcomes:
                self._outcomes.append((file.input, outcomes))
            yield stream
