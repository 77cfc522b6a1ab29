"""What one run remembers between the files that it reads."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import TYPE_CHECKING, Any, TypeVar, cast

from kit.errors.exception import KitError
from kit.errors.retries import is_retryable, with_retries
from kit.hashing import trace_id
from kit.model.arrival import SideFile
from kit.model.policy import Policy

if TYPE_CHECKING:
    from kit.sources.input_file import InputFile

T = TypeVar("T")
_KEPT_FROM_BYTES = 1 << 14


class Reader:
    """For one thread of one run, so that a later run reads every file anew. Close it when the run ends."""

    def __init__(self, policy: Policy, sleep: Callable[[float], None] = time.sleep) -> None:
        self.policy, self.limits, self._sleep = policy, policy.limits, sleep
        self.splits_late = False
        """The caller gives each rejected file to `lines.split_late`."""
        self._side_files: deque[tuple[InputFile, SideFile]] = deque(maxlen=4)
        self._stack = ExitStack()
        self._open: tuple[object, Any] | None = None

    def attempt(self, name: str, work: Callable[[], T]) -> T:
        """Retry a read. Once waiting has failed for one file, none waits again: a dead mount may have thousands."""
        try:
            return with_retries(work, self.policy.retries, trace_id(None, name), self._sleep)
        except KitError as error:
            if is_retryable(error.code):
                self._sleep = lambda seconds: None
            raise

    def side_file(self, file: "InputFile") -> SideFile:
        """The last large ones are kept: reading a checksum list for each file in it would take quadratic time."""
        for known, side_file in self._side_files:
            if known == file:
                return side_file
        side_file = SideFile(file.input, file.read_side_file(self))
        if file.size >= _KEPT_FROM_BYTES:
            self._side_files.append((file, side_file))
        return side_file

    def keep_open(self, key: object, opener: Callable[[], AbstractContextManager[T]]) -> T:
        """What `opener` gives, which stays open until another key is asked for."""
        if not self._open or self._open[0] != key:
            self.close()
            self._open = key, self._stack.enter_context(opener())
        return cast(T, self._open[1])

    def close(self) -> None:
        self._open = None
        with suppress(KitError):
            self._stack.close()
