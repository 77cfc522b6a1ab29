"""Standard output and error: always UTF-8, with users' text escaped."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import click

from kit.api.site import Site
from kit.cli.progress import progress
from kit.errors.exception import KitError, file_errors
from kit.model.verdict import ErrorLine
from kit.parsing import jsonio
from kit.text import visible

_LINES_AT_ONCE = 256
_COLUMN_WIDTH = 60
"""A longer cell pushes its own row aside, and is never cut."""


class Styled(NamedTuple):
    text: str
    color: str | None = None
    bold: bool = False


Text = str | Styled


class Console:
    def __init__(self, json: bool) -> None:
        self.json = json
        self.site = Site()
        """Replaced by `open`. A failure is reported with the hashes that it has verified."""

    def open(self, store: Path | None = None, **options: Any) -> Site:
        checked = self.site.basis
        self.site = Site(store, progress=partial(progress, self), notify=partial(self.say, err=True), **options)
        self.site.basis = checked
        return self.site

    def line(self, value: Any) -> None:
        """One JSON line on standard output."""
        self.write(jsonio.encode(value) + b"\n")

    def lines(self, values: Iterable[Any]) -> None:
        """Many JSON lines."""
        stream = iter(values)
        while some := list(islice(stream, _LINES_AT_ONCE)):
            self.write(jsonio.encode_lines(some))

    def say(self, *parts: Text, err: bool = False) -> None:
        """One line of text. Every part is escaped."""
        stream = sys.stderr if err else sys.stdout
        colored = stream is not None and stream.isatty() and not os.environ.get("NO_COLOR")
        colored = colored and os.environ.get("TERM") != "dumb"
        self.write("".join(_rendered(part, colored) for part in parts).rstrip().encode() + b"\n", err=err)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str | None]], indent: str = "") -> None:
        cells = [list(header), *([visible(cell or "-") for cell in row] for row in rows)]
        widths = [min(max(map(len, column)), _COLUMN_WIDTH) for column in zip(*cells, strict=True)]
        for row in cells:
            text = indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
            self.say(Styled(text.rstrip(), bold=row is cells[0]))

    def write(self, data: bytes, *, err: bool = False) -> None:
        stream = sys.stderr if err else sys.stdout
        if stream is not None:
            with _closed_pipe_ignored(stream):
                stream.buffer.write(data)
                if err or stream.line_buffering:
                    stream.buffer.flush()

    def flush(self) -> None:
        if sys.stdout is not None:
            with _closed_pipe_ignored(sys.stdout):
                sys.stdout.flush()

    def log(self, path: Path | None) -> Path | Callable[[bytes], None] | None:
        """Where `--log` goes: `-` is standard error."""
        return partial(self.write, err=True) if str(path) == "-" else path

    def fail(self, error: KitError) -> None:
        from kit.model.facts import facts_of

        described = self.site.describe(error)
        with suppress(KitError):  # Standard output may be what failed.
            if self.json:
                self.line(ErrorLine(described))
            self.flush()
        if self.json:
            return
        with suppress(KitError):
            self.say(Styled(f"{error.code} {error.code.category}", "red", True), f": {error.message}", err=True)
            for fact in facts_of(described):
                self.say(f"  {fact}", err=True)
            self.say(f"  Next: {error.remedy}", err=True)
            self.say(f"  Trace ID {described.diagnostics.trace_id}, stage {described.diagnostics.stage}", err=True)


def _rendered(part: Text, colored: bool) -> str:
    if isinstance(part, str):
        return visible(part)
    styled = colored and (part.color or part.bold)
    return click.style(visible(part.text), fg=part.color, bold=part.bold or None) if styled else visible(part.text)


@contextmanager
def _closed_pipe_ignored(stream: TextIO) -> Iterator[None]:
    """A reader that has seen enough must not stop a run half-way, so the rest of the output is discarded."""
    try:
        yield
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            with file_errors("standard output", writing=True):
                raise
