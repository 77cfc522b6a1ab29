"""A progress bar, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from kit.cli.console import Console


@contextmanager
def progress(console: "Console", label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Give the function that advances the bar. It is wiped at the end, and left out where JSON would run into it."""
    if sys.stderr is None or not sys.stderr.isatty() or (console.json and sys.stdout.isatty()):
        yield lambda steps: None
        return
    try:
        with click.progressbar(length=total, label=label, show_pos=True, file=sys.stderr) as bar:
            yield bar.update
    finally:
        console.write(b"\x1b[A\x1b[2K", err=True)
