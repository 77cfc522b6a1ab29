"""The list of commands, and the one place where a failure becomes output and an exit status."""

import signal
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import click

from kit import __version__
from kit.cli.console import Console
from kit.errors.catalogue import Code, exit_status
from kit.errors.exception import KitError, classify, printable_name
from kit.selfcheck import wants_json

_TASKS = {
    "Take a delivery": ("ingest", "quality", "report", "export", "feedback"),
    "Ask what the site holds": ("find", "list", "show", "diff"),
    "Answer a new vulnerability": ("feed", "scan", "triage"),
    "Keep the inventory, and face an audit": ("product", "history", "store", "recheck"),
    "Set up a site": ("build", "verify", "trust", "serve", "push"),
    "Get support": ("explain", "bundle"),
}
_COMMANDS = {name: "browse" if name in ("list", "show") else name for names in _TASKS.values() for name in names}
"""Each one's module, which is imported when it is run."""


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not (ctx.resilient_parsing or args[0].startswith("-")):
            raise click.NoSuchCommand(args[0], possibilities=list(_COMMANDS), ctx=ctx)
        return super().resolve_command(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        widest = max(map(len, _COMMANDS))
        for task, names in _TASKS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(task):
                formatter.write_dl([(f"{one.name:{widest}}", one.get_short_help_str(200)) for one in commands])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        members = vars(import_module(f"kit.cli.{_COMMANDS[cmd_name]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="ingest-kit", message="%(prog)s %(version)s")
def cli() -> None:
    """Verify, store and search SBOMs and scan reports, and match them against advisories, offline.

    The weekly job is `ingest DIR`, `feed add DIR` and `scan`. Every command takes --json. An option such as
    --trust-root can also be set as INGEST_KIT_TRUST_ROOT.
    """


class _Interrupted(BaseException):
    """Passes through click, which would answer KeyboardInterrupt itself."""


def _interrupt(*_: object) -> None:
    raise _Interrupted


def _on_interrupt(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, handler)


def main(arguments: Sequence[str], early_interrupts: Sequence[int] = ()) -> int:
    console = Console(json=wants_json(list(arguments)))
    try:
        _on_interrupt(_interrupt)
        if early_interrupts:
            _interrupt()
        try:
            status = cli.main(list(arguments), "ingest-kit", standalone_mode=False, obj=console)
            console.flush()
        finally:
            _on_interrupt(signal.SIG_IGN)  # The outcome is settled, and must still be reported.
        return status or 0
    except click.exceptions.NoArgsIsHelpError as bare:
        if not console.json:
            click.echo(bare.ctx.get_help(), err=True)
        error = KitError(Code.USAGE_INVALID, "No command was given.", remedy="Name one of the commands.")
    except click.UsageError as misuse:
        error = _usage_error(misuse)
    except (_Interrupted, click.Abort):
        error = KitError(Code.CANCELLED)
    except Exception as raised:
        error = classify(raised)
    console.fail(error)
    return exit_status([error.code])


def _usage_error(error: click.UsageError) -> KitError:
    remedy = f"`{error.ctx.command_path if error.ctx else 'ingest-kit'} --help` lists what it takes."
    details: dict[str, Any] = {}
    if isinstance(error, click.NoSuchOption):
        message, details = "There is no such option.", {"option": printable_name(error.option_name)}
    elif isinstance(error, click.BadParameter) and error.param:
        name = error.param.opts[-1] if isinstance(error.param, click.Option) else error.param.human_readable_name
        missing = isinstance(error, click.MissingParameter)
        message = "A required option or argument is missing." if missing else "An option's value is not valid."
        details = {"option": name, **_expected(error.param.type)}
    elif isinstance(error, click.BadOptionUsage):
        message, details = "An option lacks its value, or takes none.", {"option": error.option_name}
    elif isinstance(error, click.NoSuchCommand):
        message, details = "There is no such command.", {"command": printable_name(error.command_name)}
    else:
        message = "The command line has too many words, or lacks a command."
    if close := getattr(error, "possibilities", None):
        details["didYouMean"] = close[0]
    return KitError(Code.USAGE_INVALID, message, remedy=remedy, **details)


def _expected(kind: "click.ParamType[object]") -> dict[str, object]:
    if isinstance(kind, click.Choice):
        return {"expected": list(kind.choices)}
    if isinstance(kind, click.IntRange):
        return {"expected": f"a whole number from {kind.min}" + (f" to {kind.max}" if kind.max else "")}
    return {"expected": expected} if (expected := getattr(kind, "expected", None)) else {}
