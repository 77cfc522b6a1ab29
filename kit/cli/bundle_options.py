"""What `ingest --bundle` and `bundle create` share. It imports little, since every `ingest` loads it."""

from typing import TYPE_CHECKING

import click

from kit.cli.console import Console
from kit.cli.options import together
from kit.errors.exception import KitError
from kit.text import counted

if TYPE_CHECKING:
    from kit.support.writing import WrittenBundle

contents_options = together(
    click.option("--deny-word", multiple=True, metavar="WORD", help="Write no bundle that holds it. May be repeated."),
    click.option("--include-names", is_flag=True, help="Put the names of the failing files in the bundle."),
    click.option("--include-inputs", is_flag=True, help="Put the failing files themselves in the bundle, unmasked."),
)


def announce(console: Console, written: "WrittenBundle | KitError", *, err: bool = False) -> None:
    if isinstance(written, KitError):
        console.fail(written)
    elif not console.json:
        advice = f"`ingest-kit bundle show {written.file}` prints all that it holds."
        console.say(f"Wrote the support bundle {written.file} ({counted(written.size, 'byte')}). {advice}", err=err)
