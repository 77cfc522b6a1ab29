"""`export`: a stored document in another format, or as it was received."""

import sys
from pathlib import Path
from typing import Literal, get_args

import click
import msgspec

from kit.api.outputs import ExportFormat
from kit.cli.console import Console
from kit.cli.options import command, file_named, store_option
from kit.export.exporting import Exported
from kit.model.verdict import Output
from kit.text import counted


class ExportLine(Output):
    export: Exported


class CycloneDxLine(Output):
    """Without `--output`, the document itself on one line. The official schema gives the rest."""

    bom_format: Literal["CycloneDX"]


class SpdxLine(Output):
    """Without `--output`, the document itself on one line. The official schema gives the rest."""

    spdx_version: Literal["SPDX-2.3"]


SCHEMAS = {"export-output": (ExportLine, CycloneDxLine, SpdxLine)}


@command("export")
@click.argument("identifier", metavar="REF")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(get_args(ExportFormat), case_sensitive=False),
    default="cyclonedx-json",
    show_default=True,
    help="`original` is the bytes as received, with their side files.",
)
@click.option(
    "-o",
    "--output",
    "destination",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Where to write. With `original`, a FOLDER/ keeps the received names. Default: standard output.",
)
@click.option("--trust-unsigned-vex", is_flag=True, help="Let unsigned VEX statements overrule findings.")
@store_option
def export(
    console: Console,
    identifier: str,
    format_name: ExportFormat,
    destination: str | None,
    trust_unsigned_vex: bool,
    store: Path | None,
) -> None:
    """Write a document as CycloneDX, SPDX or CSV, or as it was received."""
    _tell(
        console,
        console.open(store).export(
            identifier, format=format_name, output=file_named(destination), trust_unsigned_vex=trust_unsigned_vex
        ),
    )


def _tell(console: Console, exported: Exported) -> None:
    document, *sides = exported.files
    if console.json and document.content and exported.format.endswith("-json"):
        console.write(msgspec.json.format(document.content, indent=-1) + b"\n")
    elif console.json:
        console.line(ExportLine(exported))
    elif document.content is None:
        for file in exported.files:
            console.say(f"Wrote {file.name} ({counted(file.size, 'byte')})")
    else:
        _print(console, document.content)
        if sides:
            console.say(f"{counted(len(sides), 'side file')} not written. `--output` writes them too.", err=True)


def _print(console: Console, content: bytes) -> None:
    if not (sys.stdout and sys.stdout.isatty()):
        console.write(content)
        return
    for line in content.splitlines():  # A terminal would obey the document's control characters.
        console.say(line.decode(errors="backslashreplace").expandtabs())
