"""The service's use of the store: uploads that wait together share one commit."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during
from kit.ingest.admission import admit_root
from kit.ingest.batch import start_run
from kit.ingest.rules import Rules
from kit.model.verdict import Summary
from kit.store.database import Store
from kit.store.pending import PendingVerdict
from kit.store.tables import Tables

T = TypeVar("T")
_READERS = 4
_LINGER_SECONDS = 0.03
"""A commit costs about as much as judging a document, so under load it waits this long for company."""


class _Waiting(NamedTuple):
    verdicts: list[PendingVerdict]
    more_coming: bool
    known: "asyncio.Future[bool]"


class _Committed(NamedTuple):
    run: int
    known: list[bool]


class Writer:
    def __init__(self, path: Path, rules: Rules) -> None:
        retries = rules.authority.policy.retries
        self._rules = rules
        with Store(path, create=True, retries=retries) as store:
            store.write(lambda db: admit_root(db, rules.authority.root))
        # A client that is told of a busy store waits without holding the service's memory.
        impatient = replace(retries, max_attempts={**retries.max_attempts, "E1006": 0})
        self._open = partial(Store, path, retries=impatient)
        self._store = self._open()
        self._run: int | None = None
        """Begun by the first upload, so that an idle service does not become the store's last run."""
        self._summary = Summary()
        self._writer, self._readers = ThreadPoolExecutor(1), ThreadPoolExecutor(_READERS)
        self._waiting: list[_Waiting] = []
        self._committing: asyncio.Task[None] | None = None
        self.conflict: KitError | None = None
        """Why the store no longer takes this trust root, once a commit has shown that."""

    async def save(self, verdicts: list[PendingVerdict], *, more_coming: bool) -> bool:
        """Return once they are on the disk, and say whether the store had accepted the first of them before."""
        waiting = _Waiting(verdicts, more_coming, asyncio.get_running_loop().create_future())
        self._waiting.append(waiting)
        self._committing = self._committing or asyncio.create_task(self._commit_all())
        return await waiting.known

    async def read(self, work: Callable[[Store], T]) -> T:
        def opened() -> T:
            with during(Stage.STORE), self._open() as store:
                return work(store)

        return await asyncio.wrap_future(self._readers.submit(opened))

    def close(self) -> None:
        self._readers.shutdown(wait=False, cancel_futures=True)
        with self._store:
            self._writer.shutdown()

    async def _commit_all(self) -> None:
        while self._waiting:
            if self._waiting[-1].more_coming:
                await asyncio.sleep(_LINGER_SECONDS)
            group, self._waiting, fault = self._waiting, [], None
            try:
                known = await asyncio.wrap_future(self._writer.submit(self._commit, [w.verdicts for w in group]))
            except KitError as error:
                fault = error
                if error.code is Code.STATE_CONFLICT:
                    self.conflict = copy(error)
            for position, waiting in enumerate(group):
                if waiting.known.cancelled():
                    continue
                if fault:
                    waiting.known.set_exception(copy(fault))
                else:
                    waiting.known.set_result(known[position])
        self._committing = None

    def _commit(self, uploads: list[list[PendingVerdict]]) -> list[bool]:
        rules = self._rules.at(datetime.now(UTC))
        if rules.basis != self._rules.basis:  # With `--as-of today`, each day is a run of its own.
            self._rules, self._run, self._summary = rules, None, Summary()
        summary = copy(self._summary)
        for verdicts in uploads:
            for pending in verdicts:
                summary.count(pending.verdict)

        def write(db: Tables) -> _Committed:
            admit_root(db, rules.authority.root)  # Another run may have shown the store a newer one since.
            run = self._run or start_run(db, rules)
            known = []
            for verdicts in uploads:
                known.append(bool(verdicts[0].hashes and db.arrivals.is_accepted(verdicts[0].hashes.hash)))
                db.save(run, verdicts)
            db.runs.finish(run, summary)
            return _Committed(run, known)

        def landed(db: Tables, done: _Committed) -> bool:
            return all(db.holds(done.run, verdicts) for verdicts in uploads)

        with during(Stage.STORE):
            done = self._store.write(write, landed)
        self._run, self._summary, self.conflict = done.run, summary, None
        return done.known
