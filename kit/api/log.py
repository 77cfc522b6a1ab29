"""`--log`: JSON lines about each verdict."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from kit.api.calls import AnyPath
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, classify, file_errors, shown_path
from kit.model.verdict import Failure, Result, log_lines
from kit.parsing import jsonio

Log = AnyPath | Callable[[bytes], None]
"""A file, or a function that takes whole lines."""


def log_file(target: Log | None) -> AnyPath | None:
    return None if callable(target) else target


@contextmanager
def logging_to(
    target: Log | None, describe: Callable[[KitError], Failure]
) -> Iterator[Callable[[Result | Failure], None]]:
    """Give the function that logs an outcome. A failure of the whole command is logged too."""
    if target is None:
        yield lambda outcome: None
        return
    with nullcontext(target) if callable(target) else _writer(Path(target)) as write:

        def log(outcome: Result | Failure) -> None:
            write(b"".join(jsonio.encode(line) + b"\n" for line in log_lines(outcome)))

        try:
            yield log
        except BaseException as raised:
            with suppress(KitError):  # The log may be what failed.
                log(describe(what_stopped(raised)))
            raise


def what_stopped(raised: BaseException) -> KitError:
    """The error that a command ends with. Anything but an `Exception` is an interrupt."""
    return classify(raised) if isinstance(raised, Exception) else KitError(Code.CANCELLED)


@contextmanager
def _writer(path: Path) -> Iterator[Callable[[bytes], None]]:
    errors = partial(file_errors, shown_path(path), writing=True)
    with errors():
        file = path.open("wb")

    def write(data: bytes) -> None:
        with errors():
            file.write(data)
            file.flush()  # So that the log of a run that is killed goes as far as the run did.

    try:
        yield write
    finally:
        with suppress(OSError):  # Only a write that has been reported already can still be pending.
            file.close()
