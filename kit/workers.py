"""Worker processes joined by plain pipes.

The standard pools need /dev/shm, lose all pending work when one worker is killed, and outlive a killed parent.
"""

import gc
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, NamedTuple, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_QUEUED_PER_WORKER = 6
"""Enough that workers stay busy while the parent waits for the disk."""
_AHEAD_PER_WORKER = 32
"""How many results may wait for an earlier, slower one."""


class _Job(NamedTuple):
    number: int
    task: Any
    weight: int


class _Worker:
    def __init__(self, work: Callable[[Any], Any]) -> None:
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        their_tasks, self.tasks = context.Pipe(duplex=False)
        self.results, their_results = context.Pipe(duplex=False)
        self.jobs: deque[_Job] = deque()
        self.process = context.Process(target=_serve, args=(work, their_tasks, their_results), daemon=True)
        self.process.start()
        their_tasks.close()
        their_results.close()

    def give(self, job: _Job) -> None:
        self.jobs.append(job)
        with suppress(OSError):  # Its death shows when its results end.
            self.tasks.send(job.task)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.tasks.close()
        self.results.close()


def _serve(work: Callable[[Any], Any], tasks: Connection, results: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.freeze()
    outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def send() -> None:
        with suppress(OSError):
            while True:
                results.send(outbox.get())

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    for helper in send, end_with_parent:
        threading.Thread(target=helper, daemon=True).start()
    with suppress(EOFError):
        while True:
            outbox.put(work(tasks.recv()))


class Pool(Generic[Task, Result]):
    """Does tasks in `size` processes, and gives the results in the tasks' order."""

    def __init__(self, work: Callable[[Task], Result], lost: Callable[[Task], Result], size: int, budget: int) -> None:
        """`lost` answers for a task that killed two workers. Running tasks weigh at most `budget`, or run alone."""
        self._work, self._lost, self._size, self._budget = work, lost, size, budget
        self._workers: list[_Worker] = []
        self._done: dict[int, Result] = {}
        self._tried: set[int] = set()

    def map(self, tasks: Iterable[tuple[Task, int]]) -> Iterator[Result]:
        """Take tasks with their weights. Closing the iterator ends the workers."""
        jobs = (_Job(number, task, weight) for number, (task, weight) in enumerate(tasks))
        waiting, expected = next(jobs, None), 0
        try:
            for _ in range(self._size):
                self._workers.append(_Worker(self._work))
            while waiting or any(worker.jobs for worker in self._workers):
                while waiting and waiting.number < expected + _AHEAD_PER_WORKER * self._size and self._place(waiting):
                    waiting = next(jobs, None)
                self._collect()
                while expected in self._done:
                    yield self._done.pop(expected)
                    expected += 1
        finally:
            for worker in self._workers:
                worker.stop()

    def _place(self, job: _Job) -> bool:
        worker = min(self._workers, key=lambda worker: sum(queued.weight for queued in worker.jobs))
        others = sum(max(queued.weight for queued in w.jobs) for w in self._workers if w.jobs and w is not worker)
        if len(worker.jobs) >= _QUEUED_PER_WORKER or (others and others + job.weight > self._budget):
            return False
        worker.give(job)
        return True

    def _collect(self) -> None:
        ready = wait([worker.results for worker in self._workers])
        for position, worker in enumerate(self._workers):
            if worker.results in ready:
                try:
                    result = worker.results.recv()
                except (EOFError, OSError):
                    self._replace(position)
                else:
                    self._done[worker.jobs.popleft().number] = result

    def _replace(self, position: int) -> None:
        dead = self._workers[position]
        dead.stop()
        self._workers[position] = _Worker(self._work)
        if dead.jobs and dead.jobs[0].number in self._tried:
            job = dead.jobs.popleft()
            self._done[job.number] = self._lost(job.task)
        elif dead.jobs:
            self._tried.add(dead.jobs[0].number)
        for job in dead.jobs:
            self._workers[position].give(job)
