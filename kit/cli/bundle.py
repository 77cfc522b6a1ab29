"""`bundle`: makes, shows and replays support bundles."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from kit.api.functions import bundle_replay, bundle_show
from kit.cli.bundle_options import announce, contents_options
from kit.cli.console import Console, Styled
from kit.cli.options import PATH, command, store_option, trust_root_option
from kit.hashing import Hash, b3
from kit.model.verdict import Output
from kit.support.contents import Includes
from kit.support.replay import Replayed
from kit.support.summary import described, disclosure
from kit.support.writing import WrittenBundle
from kit.text import counted


class WrittenLine(Output):
    bundle: WrittenBundle


class Shown(Output):
    name: str
    size: int
    hash: Hash
    text: str | None
    """Null for an included input that is not UTF-8 text."""


class ShownLine(Output):
    file: Shown


class Checked(Output):
    files: int
    includes: Includes


class CheckedLine(Output):
    summary: Checked


class ReplayLine(Output):
    replay: Replayed


class ReplayTotals(Output):
    reproduced: int
    fixed: int
    different: int
    not_replayable: int


class ReplayTotalsLine(Output):
    summary: ReplayTotals


SCHEMAS = {"bundle-output": (WrittenLine, ShownLine, CheckedLine, ReplayLine, ReplayTotalsLine)}
_COLORS = {"reproduced": "yellow", "fixed": "green", "different": "red", "not_replayable": None}
_bundle_argument = click.argument("file", type=PATH, metavar="FILE.zip")


@click.group()
def bundle() -> None:
    """Make, read and replay support bundles."""


@command("create", bundle)
@click.argument("identifiers", nargs=-1, metavar="[ID]...")
@click.option("--output", type=PATH, required=True, metavar="FILE.zip", help="The bundle to write.")
@store_option
@contents_options
def create(
    console: Console, identifiers: tuple[str, ...], store: Path | None, deny_word: tuple[str, ...], **options: Any
) -> None:
    """Write a bundle for the store's last run, or for the documents with these trace IDs."""
    written = console.open(store).bundle_create(*identifiers, deny_words=deny_word, **options)
    if console.json:
        console.line(WrittenLine(written))
    announce(console, written)


@command("show", bundle)
@_bundle_argument
def show(console: Console, file: Path) -> None:
    """Check a bundle against its manifest and schemas, and print every file in it."""
    opened = bundle_show(file)
    for name, content in opened.files.items():
        shown = Shown(name, len(content), b3(content), _as_text(content))
        if console.json:
            console.line(ShownLine(shown))
            continue
        console.say(Styled(f"===== {name} ({counted(shown.size, 'byte')}) =====", bold=True))
        for line in [f"Not UTF-8 text: {shown.hash}"] if shown.text is None else shown.text.split("\n"):
            console.say(line.removesuffix("\r").expandtabs())
    if console.json:
        console.line(CheckedLine(Checked(len(opened.files), opened.run.includes)))
        return
    console.say(
        Styled(f"That is all: {len(opened.files):,} files, which match the manifest and their schemas.", bold=True)
    )
    for statement in disclosure(opened.run.includes):
        console.say(statement.strip("*"))


def _as_text(content: bytes) -> str | None:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return None


@command("replay", bundle)
@_bundle_argument
@trust_root_option
def replay_bundle(console: Console, file: Path, trust_root: Path | None) -> None:
    """Judge a bundle's reproducers again, and say whether each failure is still there."""
    result, totals = bundle_replay(file, trust_root=trust_root), Counter[str]()
    for replayed in result.cases:
        totals[replayed.status] += 1
        if console.json:
            console.line(ReplayLine(replayed))
            continue
        status = Styled(f"{replayed.status.replace('_', ' '):<14}", _COLORS[replayed.status])
        console.say(f"{replayed.trace_id}  {replayed.code}  ", status, "  ", _remark(replayed))
    if console.json:
        console.line(ReplayTotalsLine(ReplayTotals(*(totals[status] for status in ReplayTotals.__struct_fields__))))
        return
    console.say(", ".join(f"{totals[status]:,} {status.replace('_', ' ')}" for status in _COLORS))
    is_same = result.basis.kit_hash == console.site.basis.kit_hash
    maker = "this same kit" if is_same else f"another kit, version {result.basis.kit_version}"
    console.say(f"The bundle was made by {maker}.")


def _remark(replayed: Replayed) -> str:
    now = replayed.now
    change = f"now {now.code} {described(now.place)}" if now and replayed.status == "different" else None
    return "  ".join(filter(None, (described(replayed.place), change, replayed.ran, replayed.reason)))
