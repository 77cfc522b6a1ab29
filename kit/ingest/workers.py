"""Worker processes joined by plain pipes.

The standard pools need /dev/shm, lose all pending work when one worker is killed, and outlive a killed parent.
"""

import atexit
import gc
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, NamedTuple, TypeVar, cast

Task = TypeVar("Task")
Result = TypeVar("Result")

_QUEUED_PER_WORKER = 16
"""Enough that workers stay busy while the parent waits for the disk."""
_AHEAD_PER_WORKER = 32
"""How many results may wait for an earlier, slower one."""
_PIPE_BYTES = 1 << 20
_REUSED_BYTES = 16 << 20


class _Job(NamedTuple):
    number: int
    task: Any
    weight: int


class WorkerLost(Exception):  # noqa: N818
    """The process died before it answered, or there was no memory for its answer."""


class Worker(Generic[Task, Result]):
    """A process that does tasks in the order given, and ends when its parent does."""

    def __init__(self, work: Callable[[Task], Result]) -> None:
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        their_tasks, self._tasks = context.Pipe(duplex=False)
        self.results, their_results = context.Pipe(duplex=False)
        _widen(self.results)
        self._process = context.Process(target=_serve, args=(work, their_tasks, their_results), daemon=True)
        with _signals_held():
            self._process.start()
            atexit.register(self._process.kill)  # An interrupt may come before the caller can take charge of it.
        their_tasks.close()
        their_results.close()

    def give(self, task: Task) -> None:
        with suppress(OSError):  # Its death shows in `take`.
            self._tasks.send(task)

    def take(self) -> Result:
        try:
            return cast(Result, self.results.recv())
        except (EOFError, OSError, MemoryError) as error:  # After half an answer, the pipe is of no more use.
            raise WorkerLost from error

    def call(self, task: Task) -> Result:
        self.give(task)
        return self.take()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        atexit.unregister(self._process.kill)
        self._tasks.close()
        self.results.close()


def _widen(pipe: Connection) -> None:
    """A result then passes in one piece, and neither end waits for the other every 64 kB."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # The host may allow less.
            fcntl.fcntl(pipe.fileno(), fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _reuse_buffers() -> None:
    """Once glibc has freed a block of this size, it keeps smaller ones for reuse. That halves a run's page faults."""
    bytes(_REUSED_BYTES)


@contextmanager
def _signals_held() -> Iterator[None]:
    """A child inherits the mask, so the parent's handler for Ctrl-C never runs in it."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(work: Callable[[Any], Any], tasks: Connection, results: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    gc.freeze()
    outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def send() -> None:
        try:
            while True:
                results.send(outbox.get())
        finally:  # Such as for lack of memory. The parent would wait for this answer for ever.
            os._exit(1)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    for helper in send, end_with_parent:
        threading.Thread(target=helper, daemon=True).start()
    with suppress(EOFError, MemoryError):
        while True:
            outbox.put(work(tasks.recv()))


class Pool(Generic[Task, Result]):
    """Does tasks in `size` processes, and gives the results in the tasks' order."""

    def __init__(
        self,
        work: Callable[[Task], Result],
        lost: Callable[[Task], Result],
        size: int,
        budget: int,
        queued: int = _QUEUED_PER_WORKER,
    ) -> None:
        """`lost` answers for a task that killed two workers. Running tasks weigh at most `budget`, or run alone."""
        self._queued = queued
        self._work, self._lost, self._size, self._budget = work, lost, size, budget
        self._queues: dict[Worker[Task, Result], deque[_Job]] = {}
        self._done: dict[int, Result] = {}

    def map(self, tasks: Iterable[tuple[Task, int]]) -> Iterator[Result]:
        """Take tasks with their weights. Closing the iterator ends the workers."""
        jobs = (_Job(number, task, weight) for number, (task, weight) in enumerate(tasks))
        waiting, expected = next(jobs, None), 0
        _reuse_buffers()  # A forked worker inherits it.
        try:
            for _ in range(self._size):
                self._queues[Worker(self._work)] = deque()
            while waiting or any(self._queues.values()):
                while waiting and waiting.number < expected + _AHEAD_PER_WORKER * self._size and self._place(waiting):
                    waiting = next(jobs, None)
                self._collect()
                while expected in self._done:
                    yield self._done.pop(expected)
                    expected += 1
        finally:
            for worker in self._queues:
                worker.stop()

    def _place(self, job: _Job) -> bool:
        worker, jobs = min(self._queues.items(), key=lambda item: sum(queued.weight for queued in item[1]))
        others = sum(max(q.weight for q in other) for other in self._queues.values() if other and other is not jobs)
        if len(jobs) >= self._queued or (others and others + job.weight > self._budget):
            return False
        jobs.append(job)
        worker.give(job.task)
        return True

    def _collect(self) -> None:
        ready = wait([worker.results for worker in self._queues])
        for worker in [worker for worker in self._queues if worker.results in ready]:
            try:
                result = worker.take()
            except WorkerLost:
                self._replace(worker)
            else:
                self._done[self._queues[worker].popleft().number] = result

    def _replace(self, dead: Worker[Task, Result]) -> None:
        """Any of a dead worker's tasks may have killed it, so each is tried again alone."""
        jobs, fresh = self._queues[dead], self._renew(dead)
        for job in jobs:
            try:
                self._done[job.number] = fresh.call(job.task)
            except WorkerLost:
                self._done[job.number] = self._lost(job.task)
                fresh = self._renew(fresh)

    def _renew(self, dead: Worker[Task, Result]) -> Worker[Task, Result]:
        del self._queues[dead]
        dead.stop()
        fresh = Worker(self._work)
        self._queues[fresh] = deque()
        return fresh
