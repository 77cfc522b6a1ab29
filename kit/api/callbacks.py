"""A fault in a function that the caller gave is a usage error, with the caller's exception as its cause."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from typing import Any

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.progress import Advance, Progress

_SHAPES = {
    "progress": "It takes a label and a total, and gives a context manager whose value is called with the steps done.",
    "clock": "It takes nothing, and gives a `datetime` with a time zone.",
}


def guarded(name: str, given: Any) -> Any:
    """For an argument that may be a function. The kit's own stay as they are, since their faults are ours."""
    module = getattr(given.func if isinstance(given, partial) else given, "__module__", None)
    if isinstance(given, str | os.PathLike | None) or str(module).startswith("kit."):
        return given
    if name == "progress":
        return partial(_progress, given)
    return partial(_call, name, partial(_aware_time, given) if name == "clock" else given)


def _call(name: str, function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except KitError:
        raise
    except Exception as raised:
        message = f"The function given as `{name}` failed."
        remedy = f"Correct it: its exception is this error's `__cause__`. {_SHAPES.get(name, '')}".strip()
        raise KitError(Code.USAGE_INVALID, message, remedy=remedy, argument=name) from raised


@contextmanager
def _progress(given: Progress, label: str, total: int) -> Iterator[Advance]:
    """The caller's context manager hears of our errors, but cannot swallow them."""
    stack, call = ExitStack(), partial(_call, "progress")
    advance = call(lambda: stack.enter_context(given(label, total)))
    try:
        yield partial(call, advance)
    except BaseException as raised:
        call(stack.__exit__, type(raised), raised, raised.__traceback__)
        raise
    call(stack.close)


def _aware_time(clock: Callable[[], datetime]) -> datetime:
    if (now := clock()).utcoffset() is None:
        raise ValueError("The time has no time zone.")
    return now
