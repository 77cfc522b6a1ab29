"""`export`: a stored document in another format or as it was received, or all that were accepted."""

import sys
from pathlib import Path
from typing import Any, Literal, get_args

import click
import msgspec
from click.core import ParameterSource

from kit.api.outputs import ExportFormat
from kit.cli.console import Console, Styled
from kit.cli.options import command, file_named, run_option, store_option
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.export.exporting import Exported
from kit.export.release.lines import CaveatLine, LeftOutLine, Released, ReleasedLine, ReleaseSummaryLine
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


SCHEMAS = {
    "export-output": (ExportLine, CycloneDxLine, SpdxLine, ReleasedLine, LeftOutLine, CaveatLine, ReleaseSummaryLine)
}
_NO_PLACE = "accepted, but no path here keeps its verdict: release its own delivery with --run"
_CAVEATS = {
    "holds": "{file} must stay whole to be verified, and holds {what}.",
    "names": "{file} must stay whole to be verified, and names {what}. An ingest reports that as absent (E4002).",
    "trimmed": "{file} is unsigned, and lost its lines about files that are not released.",
    "differs": "{file} does not read back as it was received, and may get another verdict.",
}


@command("export")
@click.argument("identifier", metavar="[REF]", required=False)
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
@click.option("--accepted", is_flag=True, help="Release all accepted originals into the new folder `--output`.")
@run_option
@click.option("--all", "everything", is_flag=True, help="With --accepted: retired and superseded documents too.")
@store_option
def export(
    console: Console,
    identifier: str | None,
    format_name: ExportFormat,
    destination: str | None,
    trust_unsigned_vex: bool,
    accepted: bool,
    run: int | None,
    everything: bool,
    store: Path | None,
) -> int:
    """Write a document as CycloneDX, SPDX or CSV or as it was received, or release all accepted ones."""
    if accepted:
        is_default = click.get_current_context().get_parameter_source("format_name") is ParameterSource.DEFAULT
        if identifier is not None or trust_unsigned_vex or not (is_default or format_name == "original"):
            raise _misuse("`--accepted` releases originals, and takes no REF, other format or VEX option.")
        if not (folder := file_named(destination)):
            raise _misuse("`--accepted` needs a folder to write to.", option="--output")
        released = console.open(store).export_accepted(output=folder, run=run, all=everything)
        _tell_released(console, released)
        return released.summary.exit_status
    if identifier is None:
        raise _misuse("A required option or argument is missing.", option="REF")
    if run is not None or everything:
        raise _misuse("`--run` and `--all` go with `--accepted`.")
    _tell(
        console,
        console.open(store).export(
            identifier, format=format_name, output=file_named(destination), trust_unsigned_vex=trust_unsigned_vex
        ),
    )
    return 0


def _misuse(message: str, **details: Any) -> KitError:
    remedy = "Give `export REF` for one document, or `export --accepted --output DIR` for all."
    return KitError(Code.USAGE_INVALID, message, remedy=remedy, **details)


def _tell_released(console: Console, released: Released) -> None:
    documents, left_out, caveats, summary = released
    if console.json:
        lines = *map(ReleasedLine, documents), *map(LeftOutLine, left_out), *map(CaveatLine, caveats)
        for line in (*lines, ReleaseSummaryLine(summary)):
            console.line(line)
        return
    for document in documents:
        if document.path != document.input:
            console.say(f"Moved: {document.input} is {document.path}, since its name is taken or unusable.")
        if document.standing:
            console.say(f"Released, though {document.standing}: {document.input}")
    for one in left_out:
        why = _NO_PLACE if one.reason == "no_place" else " ".join(filter(None, (one.reason, one.code)))
        console.say(f"Left out: {one.input} ({why})")
    for caveat in caveats:
        what = (
            f"the rejected {caveat.input} ({caveat.code})" if caveat.code else f"{caveat.input}, which is not released"
        )
        console.say(Styled("Note: ", "yellow"), _CAVEATS[caveat.kind].format(file=caveat.file, what=what))
    counts = ", ".join(f"{count:,} {why.replace('no_', 'with no ')}" for why, count in sorted(summary.left_out.items()))
    console.say(
        f"Released {counted(summary.released, 'document')} in {counted(summary.files, 'file')} to {summary.folder}.",
        f" Left out: {counts}." if counts else "",
    )
    if summary.unfinished:
        console.say(Styled("An ingest did not finish, so part of the delivery may be missing.", "yellow"))
    if not summary.complete:
        console.say(Styled("The release is incomplete (E4006): see above.", "red", True))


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
