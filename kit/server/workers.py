"""Worker processes that judge uploads, so that the event loop never does."""

import asyncio
import os
import queue
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.ingest.rules import Rules
from kit.ingest.workers import Worker, WorkerLost
from kit.parsing.limits import MIB
from kit.server.uploads import Upload, judge_upload
from kit.store.pending import PendingVerdict

_LARGE_BYTES = 8 * MIB
Outcome = list[PendingVerdict] | KitError


class Workers:
    """Large uploads queue for a process of their own. That bounds memory, and keeps the others free for small ones."""

    def __init__(self, rules: Rules, jobs: int) -> None:
        self._small, self._large = _Lane(rules, jobs), _Lane(rules, 1)

    @property
    def have_backlog(self) -> bool:
        return self._small.uploads > self._small.size

    async def judge(self, upload: Upload) -> list[PendingVerdict]:
        lane = self._large if len(upload.body) > _LARGE_BYTES else self._small
        lane.uploads += 1
        try:
            outcome = await asyncio.wrap_future(lane.threads.submit(lane.judge, upload))
        finally:
            lane.uploads -= 1
        if isinstance(outcome, KitError):
            raise outcome
        return outcome

    def close(self) -> None:
        self._small.close()
        self._large.close()


class _Lane:
    def __init__(self, rules: Rules, size: int) -> None:
        self.size, self.uploads = size, 0
        self.threads = ThreadPoolExecutor(size)
        self._work = partial(_work, rules)
        self._workers: list[Worker[Upload | None, Outcome]] = [Worker(self._work) for _ in range(size)]
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._closed = False
        for position in range(size):
            self._idle.put(position)

    def judge(self, upload: Upload) -> Outcome:
        position = self._idle.get()
        try:
            for _ in range(2):  # A worker may die for a reason other than this upload.
                try:
                    return self._workers[position].call(upload)
                except WorkerLost:
                    if self._closed:
                        return KitError(Code.SERVICE_UNAVAILABLE)
                    self._replace(position)
        finally:
            self._idle.put(position)
        return KitError(
            Code.INTERNAL_UNEXPECTED,
            "The process that read this upload was killed twice, perhaps for lack of memory.",
            remedy="Give the service more memory, or lower `limits` in its policy.",
        )

    def _replace(self, position: int) -> None:
        self._workers[position].stop()
        self._workers[position] = Worker(self._work)
        with suppress(WorkerLost):
            self._workers[position].call(None)

    def close(self) -> None:
        self._closed = True
        self.threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.stop()


def _work(rules: Rules, upload: Upload | None) -> Outcome:
    """None is the first task of a process that was started while the service had connections."""
    if upload is not None:
        return judge_upload(rules, upload)
    if sys.platform == "linux":
        _release_sockets()
    return []


def _release_sockets() -> None:
    """A forked process holds its parent's sockets, and a client would never see one of them close."""
    nothing = os.open(os.devnull, os.O_RDONLY)
    for descriptor in range(3, min(os.sysconf("SC_OPEN_MAX"), 1 << 16)):
        with suppress(OSError):
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                os.dup2(nothing, descriptor)
