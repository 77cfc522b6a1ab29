"""Stores the service's verdicts. Uploads that wait together share one commit."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from typing import NamedTuple

from msgspec.structs import replace

from kit.api.base import take_census
from kit.api.site import Site
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during
from kit.errors.retries import Retries
from kit.ingest.admission import admit_root
from kit.ingest.batch import start_run
from kit.ingest.rules import Rules
from kit.ingest.withholding import Carriers, withhold
from kit.model.verdict import Summary, Verdict
from kit.store.database import Store
from kit.store.pending import PendingVerdict
from kit.store.tables import Tables

_CENSUS_EVERY = 200
"""Verdicts. It takes a commit of its own."""
_LINGER_SECONDS = 0.03
"""A commit costs about as much as judging a document, so under load it waits this long for more uploads."""


class Saved(NamedTuple):
    verdicts: list[Verdict]
    """What was removed is skipped."""
    known: bool
    """The store had accepted the first of them before."""


class _Waiting(NamedTuple):
    verdicts: list[PendingVerdict]
    more_coming: bool
    saved: "asyncio.Future[Saved]"


class _Committed(NamedTuple):
    run: int
    summary: Summary
    uploads: list[Saved]


def without_waiting(retries: Retries) -> Retries:
    """Tell the client at once that the store is busy, so that its request holds no memory here while it waits."""
    return replace(retries, max_attempts={**retries.max_attempts, "E1006": 0})


class Writer:
    def __init__(self, site: Site, rules: Rules) -> None:
        self._rules, self._clock = rules, site.clock
        with site.opened("create") as store:
            store.write(lambda db: admit_root(db, rules.authority.root))
        self._store = Store(site.store_path, retries=without_waiting(site.retries), kit_hash=store.kit_hash)
        self._since_census = 0
        self._run: int | None = None
        """Begun by the first upload, so that an idle service does not become the store's last run."""
        self._summary = Summary()
        self._writer = ThreadPoolExecutor(1)
        self._waiting: list[_Waiting] = []
        self._committing: asyncio.Task[None] | None = None
        self.conflict: KitError | None = None
        """Why the store no longer takes this trust root, once a commit has shown that."""

    async def save(self, verdicts: list[PendingVerdict], *, more_coming: bool) -> Saved:
        """Return once they are on the disk."""
        waiting = _Waiting(verdicts, more_coming, asyncio.get_running_loop().create_future())
        self._waiting.append(waiting)
        self._committing = self._committing or asyncio.create_task(self._commit_all())
        return await waiting.saved

    def close(self) -> None:
        with self._store:
            self._writer.shutdown()

    async def _commit_all(self) -> None:
        while self._waiting:
            if self._waiting[-1].more_coming:
                await asyncio.sleep(_LINGER_SECONDS)
            group, self._waiting, fault = self._waiting, [], None
            try:
                saved = await asyncio.wrap_future(self._writer.submit(self._commit, [w.verdicts for w in group]))
            except KitError as error:
                fault = error
                if error.code is Code.STATE_CONFLICT:
                    self.conflict = copy(error)
            for position, waiting in enumerate(group):
                if waiting.saved.cancelled():
                    continue
                if fault:
                    waiting.saved.set_exception(copy(fault))
                else:
                    waiting.saved.set_result(saved[position])
        self._committing = None

    def _commit(self, uploads: list[list[PendingVerdict]]) -> list[Saved]:
        rules = self._rules.at(self._clock())
        if rules.basis != self._rules.basis:  # With `--as-of today`, each day is a run of its own.
            self._rules, self._run, self._summary = rules, None, Summary()

        def write(db: Tables) -> _Committed:
            admit_root(db, rules.authority.root)  # Another run may have shown the store a newer one since.
            run = self._run or start_run(db, rules, "upload")
            summary, saved = copy(self._summary), []
            for judged in uploads:
                verdicts = withhold(db, judged, Carriers(rules.authority.policy))
                known = bool(verdicts[0].hashes and db.arrivals.is_accepted(verdicts[0].hashes.hash))
                saved.append(Saved([pending.verdict for pending in verdicts], known))
                db.save(run, verdicts)
                for pending in verdicts:
                    summary.count(pending.verdict)
            db.finish_run(run, summary)
            return _Committed(run, summary, saved)

        def landed(db: Tables, done: _Committed) -> bool:
            return all(db.holds(done.run, verdicts) for verdicts in uploads)

        with during(Stage.STORE):
            done = self._store.write(write, landed)
        self._run, self._summary, self.conflict = done.run, done.summary, None
        self._since_census += sum(map(len, uploads))
        if self._since_census > _CENSUS_EVERY:
            self._since_census = 0
            take_census(self._store)
        return done.uploads
