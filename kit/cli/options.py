"""What commands share: `--json`, environment variables, the kit's check, and where the store is."""

import functools
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import click

from kit.api.base import STORE_NAME, store_path
from kit.cli.console import Console
from kit.errors.exception import shown_path
from kit.hashing import whole_hash
from kit.parsing.dates import parse_instant

VARIABLES = (
    *("--store", "--trust-root", "--policy", "--root-key", "--token-file", "--ca-file", "--tls-cert", "--tls-key"),
    *("--log", "--bundle", "--output", "--expect-kit-hash", "--expect-trust-root-hash", "--expect-history-hash"),
    *("--jobs", "--host", "--port", "--rate-limit", "--max-requests", "--timeout", "--wait"),
    *("--require-signature", "--strict", "--deny-word", "--json"),
)
"""The options that `INGEST_KIT_*` can set. A stray variable must never narrow an answer or loosen a check."""
Decorator = Callable[[Any], Any]


def command(
    name: str, group: click.Group | None = None, *, checks_kit_itself: bool = False
) -> Callable[[Callable[..., int | None]], click.Command]:
    """Make a command of a function that takes the console, then its options, and returns its exit status."""

    def decorate(function: Callable[..., int | None]) -> click.Command:
        @functools.wraps(function)
        def run(json: bool, **options: Any) -> int | None:
            console: Console = click.get_current_context().obj
            console.json = json
            if not checks_kit_itself:
                console.site.check_kit()
            return function(console, **options)

        made = (group.command if group else click.command)(name)(run)
        made.short_help = (made.help or "").partition("\n")[0]  # Wrapped, where click would cut it.
        made.params.append(click.Option(["--json"], is_flag=True, help="Print JSON Lines."))
        for option in made.params:
            if option.opts[-1] in VARIABLES:
                option.envvar = "INGEST_KIT_" + option.opts[-1].lstrip("-").replace("-", "_").upper()
        return made

    return decorate


def file_named(destination: str | None) -> str | None:
    """None for standard output, where nothing but the content may be printed."""
    return None if destination in ("", "-", "/dev/stdout") else destination


def together(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), function)


class _Date(click.ParamType[datetime]):
    name = "date"
    expected = "a date that starts with its year, such as 2026-03-01 or 2026-03-01T12:00:00Z"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        instant = value if isinstance(value, datetime) else parse_instant(value)
        return instant.replace(microsecond=0) if instant else self.fail("", param, ctx)


class _Hash(click.ParamType[str]):
    name = "hash"
    expected = "b3: and 64 hex digits"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return whole_hash(str(value)) or self.fail("", param, ctx)


class _DateOrToday(click.ParamType[datetime | Literal["today"]]):
    name = "date"
    expected = f"today, or {_Date.expected}"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> datetime | Literal["today"]:
        return "today" if str(value).strip().lower() == "today" else DATE.convert(value, param, ctx)


class _Path(click.Path):
    """Completes file names, and leaves the file's checks to the code that opens it and can name the cause."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # It comes from an unset variable, and would stand for the working directory.
            self.fail("The name is empty.", param, ctx)
        return super().convert(value, param, ctx)


DATE, DATE_OR_TODAY, HASH, PATH = _Date(), _DateOrToday(), _Hash(), _Path(path_type=Path, readable=False)


store_option = click.option(
    "--store", type=PATH, metavar="FILE", help=f"The store. Default: {STORE_NAME} in the working directory."
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Worker processes. Default: one for each core, up to 8.",
)


def store_label(given: Path | None) -> str:
    """Names the store without an absolute path."""
    path = store_path(given)
    if given or not path.is_absolute():
        return shown_path(path)
    if path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home()).as_posix()}"
    return f"ingest-kit/{STORE_NAME} in the user's data folder"


trust_root_option = click.option(
    "--trust-root", type=PATH, metavar="DIR", help="The trust root. Default: the one that came with the kit."
)
root_options = together(
    trust_root_option,
    click.option("--as-of", type=DATE_OR_TODAY, help="Judge at this date, or `today`. Default: the trust root's."),
    click.option("--expect-kit-hash", type=HASH, help="Stop unless the kit has this hash."),
    click.option("--expect-trust-root-hash", type=HASH, help="Stop unless the trust root has this hash."),
)
policy_option = click.option("--policy", type=PATH, metavar="FILE", help="A YAML policy file.")
rules_options = together(
    root_options,
    policy_option,
    click.option("--require-signature", is_flag=True, help="Reject what no trusted key signed."),
    click.option("--allow-untrusted", is_flag=True, help="Treat an unknown signer's document as unsigned."),
    click.option("--strict", is_flag=True, help="Also hold each document to its official schema."),
)
"""Their values are keyword arguments of `Console.open`."""
run_option = click.option("--run", type=int, metavar="N", help="Only the files of this entry in `history`.")
label_option = click.option("--label", metavar="TEXT", help="What the history calls this delivery, such as its ticket.")
decision_options = together(
    click.option(
        "--as-of", type=DATE_OR_TODAY, help="The decision's date, or `today`. Default: that of the last entry."
    ),
    store_option,
)
selection_options = together(
    click.option("--latest", is_flag=True, help="Only each product's newest releases."),
    click.option("--all", is_flag=True, help="Retired releases and superseded documents too."),
)
