"""Whether to try again, and how long to wait first."""

import time
from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct

from kit.errors.catalogue import ERRORS, Code, Kind
from kit.errors.exception import KitError
from kit.hashing import PREFIX, b3

T = TypeVar("T")
Milliseconds = Annotated[int, Meta(ge=0, le=3_600_000)]
TransientCode = Literal["E1001", "E1002", "E1003", "E1004", "E1005", "E1006"]


class _Section(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class Exponential(_Section, frozen=True):
    initial_ms: Milliseconds = 1000
    factor: Annotated[int, Meta(ge=1)] = 2
    max_ms: Milliseconds = 60_000
    jitter_percent: Annotated[int, Meta(ge=0, le=100)] = 10


class Linear(_Section, frozen=True):
    initial_ms: Milliseconds = 1000
    step_ms: Milliseconds = 1000
    max_ms: Milliseconds = 30_000


class Fixed(_Section, frozen=True):
    delay_ms: Milliseconds = 5000


class Retries(_Section, frozen=True):
    exponential: Exponential = Exponential()
    linear: Linear = Linear()
    fixed: Fixed = Fixed()
    max_attempts: dict[TransientCode, Annotated[int, Meta(ge=0, le=100)]] = {}


def is_retryable(code: Code) -> bool:
    return ERRORS[code].kind is Kind.TRANSIENT


def max_attempts(code: Code, retries: Retries) -> int:
    return next((count for name, count in retries.max_attempts.items() if name == code), ERRORS[code].retries)


def delay_ms(code: Code, retry: int, trace_id: str, retries: Retries) -> int:
    """The wait before a retry, counted from 0. Jitter comes from the trace ID, so it is the same on every run."""
    match ERRORS[code].backoff:
        case "exponential":
            rule = retries.exponential
            base: int = min(rule.initial_ms * rule.factor**retry, rule.max_ms)
            draw = int(b3(f"{trace_id}:{retry}".encode()).removeprefix(PREFIX), 16)
            return min(base + draw % (base * rule.jitter_percent // 100 + 1), rule.max_ms)
        case "linear":
            return min(retries.linear.initial_ms + retries.linear.step_ms * retry, retries.linear.max_ms)
        case _:
            return retries.fixed.delay_ms


def with_retries(
    work: Callable[[], T], retries: Retries, trace_id: str, sleep: Callable[[float], None] = time.sleep
) -> T:
    """Do `work`, and again after each transient failure until its code's retries are used up."""
    retry = 0
    while True:
        try:
            return work()
        except KitError as error:
            error.attempt = retry
            if not is_retryable(error.code) or retry >= max_attempts(error.code, retries):
                raise
            sleep(max(delay_ms(error.code, retry, trace_id, retries), error.retry_after or 0) / 1000)
        retry += 1
