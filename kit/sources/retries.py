"""Retries a read, but does not wait for a dead mount once for each of its files."""

import time
from collections.abc import Callable
from typing import TypeVar

from kit.errors.exception import KitError
from kit.errors.retries import Retries, is_retryable, with_retries
from kit.hashing import trace_id

T = TypeVar("T")


class ReadRetries:
    """Once waiting has failed for one file the run must be repeated anyway, so later retries follow at once."""

    def __init__(self, sleep: Callable[[float], None] = time.sleep) -> None:
        self._sleep = sleep

    def attempt(self, name: str, work: Callable[[], T], retries: Retries) -> T:
        try:
            return with_retries(work, retries, trace_id(None, name), self._sleep)
        except KitError as error:
            if is_retryable(error.code):
                self._sleep = lambda seconds: None
            raise


attempt = ReadRetries().attempt
"""One for each process, which workers inherit."""
