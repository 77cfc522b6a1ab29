"""What `export --accepted` says that it did."""

from typing import Literal, NamedTuple

from kit.errors.catalogue import Code, exit_status
from kit.hashing import Hash
from kit.inventory.products import Standing
from kit.model.verdict import Output


class ReleasedDocument(Output):
    input: str
    input_hash: Hash
    path: str
    """Its `input` when the folder is ingested."""
    standing: Standing | None = None


class LeftOut(Output):
    input: str
    input_hash: Hash | None
    reason: Literal["rejected", "unread", "retired", "superseded", "no_place"]
    """With `no_place` it is accepted, but no path in this folder would give it the same verdict."""
    code: Code | None = None


class Caveat(Output):
    kind: Literal["holds", "names", "trimmed", "differs"]
    """A signed file `holds` or `names` what is not released. An unsigned list was `trimmed` of such lines.
    A released document `differs` if it was not found as expected when the folder was read back."""
    file: str
    input: str | None = None
    """What it holds or names, as an ingest of the folder calls it."""
    code: Code | None = None
    """Why that was rejected, if it was."""


class ReleaseSummary(Output):
    folder: str
    released: int
    files: int
    left_out: dict[str, int]
    """By the reason. `removed` counts the run's files that have been erased since."""
    caveats: int
    complete: bool
    """False if an accepted document has no place, or differs."""
    unfinished: bool
    """An ingest stopped before it had seen the whole delivery."""

    @property
    def exit_status(self) -> int:
        return exit_status([] if self.complete else [Code.STATE_CONFLICT])


class Released(NamedTuple):
    documents: list[ReleasedDocument]
    left_out: list[LeftOut]
    caveats: list[Caveat]
    summary: ReleaseSummary


class ReleasedLine(Output):
    released: ReleasedDocument


class LeftOutLine(Output):
    left_out: LeftOut


class CaveatLine(Output):
    caveat: Caveat


class ReleaseSummaryLine(Output):
    summary: ReleaseSummary
