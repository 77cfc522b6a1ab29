"""`export`: a stored document in another format, or as it was received."""

import os
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Literal

import click
import msgspec

from kit.cli.console import Console
from kit.cli.options import command, store_option
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, shown_path
from kit.export import original, output
from kit.hashing import Hash, b3
from kit.inventory import documents
from kit.model.arrival import Arrival
from kit.model.record import Record
from kit.model.verdict import Output
from kit.text import counted

_WRITERS = {"cyclonedx-json": "cyclonedx", "spdx-json": "spdx", "csv": "table"}


class ExportedFile(Output):
    name: str
    size: int
    hash: Hash
    content: bytes | None = None
    """Without `--output`: the file itself."""


class Exported(Output):
    input_hash: Hash
    format: str
    files: list[ExportedFile]
    """The document, then its side files."""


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
@click.argument("identifier", metavar="ID")
@click.option(
    "--format",
    "format_name",
    type=click.Choice([*_WRITERS, "original"], case_sensitive=False),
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
@store_option
def export(console: Console, identifier: str, format_name: str, destination: str | None, store: Path | None) -> None:
    """Write a document as CycloneDX, SPDX or CSV, or as it was received."""
    site, target = console.open(store), output.file_named(destination)
    names_folder = str(destination).endswith(("/", os.sep))
    if target and names_folder and format_name != "original":
        raise KitError(Code.USAGE_INVALID, "A folder was named where a file is needed.", file=shown_path(target))
    with site.opened() as opened:
        input_hash = opened.read(lambda db: db.arrivals.resolve(identifier))
        if format_name == "original":
            arrival = opened.read(lambda db: documents.original(db, input_hash))
            files = _original_files(arrival, target, names_folder)
        else:
            record = opened.read(lambda db: db.documents.record(input_hash))
            render: Callable[[Record, str], bytes] = import_module(f"kit.export.{_WRITERS[format_name]}").render
            files = {target or Path("-"): render(record, input_hash)}
            if format_name == "spdx-json" and record.findings and not console.json:
                console.say("SPDX 2.3 cannot hold findings. The other formats keep them.", err=True)
    if target:
        output.write_all({path: [data] for path, data in files.items()}, site.store_path)
    described = [
        ExportedFile(shown_path(p), len(data), b3(data), None if target else data) for p, data in files.items()
    ]
    _tell(console, Exported(input_hash, format_name, described))


def _original_files(arrival: Arrival, target: Path | None, names_folder: bool) -> dict[Path, bytes]:
    if target and not names_folder and not os.path.isdir(target):
        if os.path.exists(target) and not os.path.isfile(target):  # Nothing lies beside a pipe or a device.
            return {target: arrival.data}
        files = {target.with_name(name): data for name, data in original.beside(arrival, target.name).items()}
        for path, data in files.items():
            if path != target and (not path.name.startswith(target.name + ".") or path.is_symlink()):
                output.refuse_other_content(path, data)
        return files
    files = {(target or Path()) / name: data for name, data in original.in_folder(arrival).items()}
    if target:
        for path, data in files.items():
            output.refuse_other_content(path, data)
        with file_errors(shown_path(target), writing=True):
            for path in files:
                path.parent.mkdir(parents=True, exist_ok=True)
    return files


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
