"""Opens the store, runs transactions, and gives SQLite's errors their codes."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, shown_path
from kit.errors.retries import Retries, with_retries
from kit.hashing import trace_id
from kit.store import schema
from kit.store.tables import Tables

T = TypeVar("T")
SQLITE_VERSION = sqlite3.sqlite_version
_BUSY_SECONDS = 2.0
_STEPS_BETWEEN_CHECKS = 1_000_000
_ELSEWHERE = "Name a file in a folder that you may write to, with `--store`."
_CAUSES = {  # A message and a remedy.
    sqlite3.SQLITE_FULL: ("The disk that holds the store is full.", "Free some space, then run the command again."),
    sqlite3.SQLITE_READONLY: ("The store is read-only.", _ELSEWHERE),
    sqlite3.SQLITE_CANTOPEN: (
        "The store cannot be opened: it is a folder, or its folder is missing, read-only or closed to this user.",
        _ELSEWHERE,
    ),
    sqlite3.SQLITE_NOTADB: ("The file is no store, or its start is damaged.", "Check the name, or restore a copy."),
    sqlite3.SQLITE_CORRUPT: (
        "The store is damaged.",
        "If `ingest-kit store check` cannot repair it, restore a copy, or ingest the media again into a new store.",
    ),
    sqlite3.SQLITE_IOERR: (
        "The disk that holds the store failed to read or write.",
        "Check that the media is seated and has room, then run `ingest-kit store check`.",
    ),
}


class Store:
    """One connection, for one thread at a time. Work goes through `read` and `write`, which retry a locked store."""

    def __init__(self, path: Path, *, create: bool = False, retries: Retries | None = None, kit_hash: str = "") -> None:
        """Groundwork counts only for the kit that laid it."""
        self.path, self.kit_hash = path, kit_hash
        self.retries = retries or Retries()
        self.is_detached = False
        self._cancelled: Callable[[], bool] = lambda: False
        if not create and not os.path.exists(path):
            remedy = "Run `ingest-kit ingest` first, or name the store with `--store`."
            raise KitError(
                Code.NOT_FOUND, "There is no store.", remedy=remedy, stage=Stage.STORE, file=shown_path(path)
            )
        with self._classified():
            self._connect(path.absolute())
        try:
            self._retried(self._configure)
            if not self.read(lambda _: self._has_tables()):
                self._start(create)
        except BaseException:
            self._db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def read(self, work: Callable[[Tables], T]) -> T:
        """Do `work` on one consistent state of the store. Writers wait meanwhile, so keep it short."""
        if self._cancelled():
            raise KitError(Code.CANCELLED)
        return self._retried(lambda: self._transaction("BEGIN", work))

    def write(self, work: Callable[[Tables], T], landed: Callable[[Tables, T], bool] | None = None) -> T:
        """Do `work` whole or not at all. It is on the disk when this returns. It may be run more than once.

        An I/O error during the commit hides whether it took effect. `landed` then looks for the work's result.
        """
        return self._retried(lambda: self._transaction("BEGIN IMMEDIATE", work, landed))

    def scrub(self) -> None:
        """After a removal, write the file anew: old content also lingers in free pages and between rows."""
        if not (mark := self.read(lambda db: db.settings.get("unscrubbed"))):
            return
        try:
            self._retried(lambda: self._db.execute("VACUUM"))
            self.write(lambda db: db.settings.clear("unscrubbed", mark))
        except KitError as error:
            raise KitError(
                error.code,
                f"A document was removed, but traces of it may still lie in the file. {error.message}",
                remedy="Run `ingest-kit store check` when the store is idle and writable. It needs room for a copy of "
                "the store beside it, and for another in the temporary folder.",
                stage=Stage.STORE,
                file=shown_path(self.path),
            ) from error

    def cancel_when(self, cancelled: Callable[[], bool]) -> None:
        """Once it gives true, the statement that is running and every later read raise `CANCELLED`."""
        self._cancelled = cancelled
        self._db.set_progress_handler(cancelled, _STEPS_BETWEEN_CHECKS)

    def detach(self) -> None:
        """Go on with a copy in a temporary file, so that the store itself is never written to."""
        original, self.is_detached = self._db, True
        with closing(original):
            self._connect("")
            self._retried(lambda: self._copy_of(original))

    def _copy_of(self, original: sqlite3.Connection) -> None:
        original.execute("BEGIN")
        try:
            original.execute("SELECT 1 FROM sqlite_master").fetchall()  # Takes the lock, for which `backup` would spin.
            original.backup(self._db)
        finally:
            original.rollback()

    def _connect(self, place: Path | str) -> None:
        self._db = sqlite3.connect(place, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        self._tables, self._data_version = Tables(self._db), 0

    def _retried(self, work: Callable[[], T]) -> T:
        def attempt() -> T:
            with self._classified():
                return work()

        return with_retries(attempt, self.retries, trace_id(None, Code.LOCK_CONTENTION))

    def _transaction(
        self, begin: str, work: Callable[[Tables], T], landed: Callable[[Tables, T], bool] | None = None
    ) -> T:
        self._db.execute(begin)
        try:
            if begin != "BEGIN":
                self._forget_if_others_wrote()
            result = work(self._tables)
            try:
                self._db.execute("COMMIT")
            except sqlite3.OperationalError as error:
                if not (landed and _cause(error) == sqlite3.SQLITE_IOERR and self._read_back(landed, result)):
                    raise
        except BaseException:
            self._tables = Tables(self._db)  # The ids that it remembers were rolled back.
            raise
        finally:
            with suppress(sqlite3.Error):  # The first error is the cause. The next reader finishes the rollback.
                self._db.rollback()
        return result

    def _forget_if_others_wrote(self) -> None:
        [version] = self._db.execute("PRAGMA data_version").fetchone()
        if version != self._data_version:
            self._tables, self._data_version = Tables(self._db), version

    def _read_back(self, landed: Callable[[Tables, T], bool], result: T) -> bool:
        try:
            self._db.rollback()
            return landed(self._tables, result)
        except sqlite3.Error as error:
            raise KitError(
                Code.OUTCOME_UNKNOWN,
                "The disk failed during a commit, and the store could not be read back.",
                remedy="Check the media, run `ingest-kit store check`, then run the command again.",
                stage=Stage.STORE,
                file=shown_path(self.path),
            ) from error

    @contextmanager
    def _classified(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.ProgrammingError):
                raise
            cause = _cause(error)
            if cause == sqlite3.SQLITE_INTERRUPT:
                raise KitError(Code.CANCELLED) from error
            if cause in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise KitError(Code.LOCK_CONTENTION, stage=Stage.STORE, file=shown_path(self.path)) from error
            message, remedy = _CAUSES.get(cause, _CAUSES[sqlite3.SQLITE_CORRUPT])
            raise KitError(
                Code.STORAGE_FAILED, message, remedy=remedy, stage=Stage.STORE, file=shown_path(self.path)
            ) from error

    def _configure(self) -> None:
        # The rollback journal, not WAL: the one file is then the whole store, and read-only media can be read.
        # EXTRA also syncs the journal's removal, which is what commits, in case the media is pulled right after.
        # On macOS only `fullfsync` reaches the drive.
        durable = "synchronous = EXTRA", "fullfsync = ON"
        for setting in "page_size = 16384", *durable, "cache_size = -32768", "trusted_schema = OFF":
            self._db.execute(f"PRAGMA {setting}")

    def _has_tables(self) -> bool:
        db = self._db
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        if db.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
            message, remedy = "The file is another program's database.", "Name another file with `--store`."
            raise KitError(Code.STORAGE_FAILED, message, remedy=remedy, stage=Stage.STORE, file=shown_path(self.path))
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > schema.FORMAT_VERSION:
            raise KitError(
                Code.STATE_CONFLICT,
                "A newer kit wrote this store. It was left untouched.",
                remedy="Use the newer kit, or name another store with `--store`.",
                stage=Stage.STORE,
                storeVersion=version,
                supportedVersion=schema.FORMAT_VERSION,
            )
        return True

    def _start(self, create: bool) -> None:
        if not create:  # A run was stopped before its first commit: an empty store, which a reader must not write to.
            self._db.close()
            self._connect(":memory:")
        self.write(self._create_tables)

    def _create_tables(self, tables: Tables) -> None:
        if self._has_tables():  # Another run was faster.
            return
        tables.start_anew()
        self._db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        self._db.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")


def _cause(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
