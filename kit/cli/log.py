"""`--log`: JSON lines about each verdict."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kit import jsonio
from kit.cli.console import Console
from kit.errors import KitError, file_errors, shown_path
from kit.verdict import Failure, Result, log_lines


@contextmanager
def logging_to(path: Path | None, console: Console) -> Iterator[Callable[[Result | Failure], None]]:
    """Give the function that logs an outcome. A failure of the whole command is logged too. `-` is standard error."""
    if path is None:
        yield lambda outcome: None
        return

    def append(data: bytes, mode: str = "ab") -> None:
        if str(path) == "-":
            console.write(data, err=True)
            return
        with file_errors(shown_path(path), writing=True), open(path, mode) as file:
            file.write(data)

    def log(outcome: Result | Failure) -> None:
        append(b"".join(jsonio.encode(line) + b"\n" for line in log_lines(outcome)))

    append(b"", "wb")
    try:
        yield log
    except KitError as error:
        log(console.describe(error))
        raise
