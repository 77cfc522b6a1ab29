"""`--log`: JSON lines about each verdict."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from kit.cli.console import Console
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, classify, file_errors, shown_path
from kit.model.verdict import Failure, Result, log_lines
from kit.parsing import jsonio

STANDARD_ERROR = Path("-")


@contextmanager
def logging_to(path: Path | None, console: Console) -> Iterator[Callable[[Result | Failure], None]]:
    """Give the function that logs an outcome. A failure of the whole command is logged too."""
    if path is None:
        yield lambda outcome: None
        return
    with _writer(path, console) as write:

        def log(outcome: Result | Failure) -> None:
            write(b"".join(jsonio.encode(line) + b"\n" for line in log_lines(outcome)))

        try:
            yield log
        except BaseException as raised:
            with suppress(KitError):  # The log may be what failed.
                log(console.describe(what_stopped(raised)))
            raise


def what_stopped(raised: BaseException) -> KitError:
    """The error that a command ends with. What is no `Exception` is an interrupt."""
    return classify(raised) if isinstance(raised, Exception) else KitError(Code.CANCELLED)


@contextmanager
def _writer(path: Path, console: Console) -> Iterator[Callable[[bytes], None]]:
    if path == STANDARD_ERROR:
        yield partial(console.write, err=True)
        return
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
