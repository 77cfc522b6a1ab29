"""The files that a stopped or running ingest has not got to."""

from collections.abc import Sequence

from kit.parsing import compress, jsonio
from kit.store.table import Table, damaged, decoded

File = tuple[str, int]
"""A name and a size, since another supplier's file may have the same name."""


class Unfinished(Table):
    def begin(self, run: int, files: Sequence[File]) -> None:
        values = run, compress.pack(jsonio.encode(files))
        self._db.execute("INSERT OR REPLACE INTO unfinished VALUES (?, 0, ?)", values)

    def advance(self, run: int, done: int) -> None:
        self._db.execute("UPDATE unfinished SET done = ? WHERE run = ?", (done, run))

    def finish(self, run: int, files: Sequence[File]) -> None:
        """The run has ingested all these files, and so has finished that much of earlier runs."""
        self._db.execute("DELETE FROM unfinished WHERE run = ?", (run,))
        ingested = set(files)
        for other, waiting in self.all().items():
            left = [file for file in waiting if file not in ingested]
            if not left:
                self._db.execute("DELETE FROM unfinished WHERE run = ?", (other,))
            elif len(left) < len(waiting):
                self._keep(other, left)

    def all(self) -> dict[int, list[File]]:
        """By run. A list is empty where an older kit did not note the files."""
        rows = self._db.execute("SELECT run, done, files FROM unfinished ORDER BY run")
        return {run: [file for file in _listed(files)[done:] if file] for run, done, files in rows}

    def _keep(self, run: int, left: list[File]) -> None:
        """The list keeps its positions, since the run may still be counting along it."""
        [packed], wanted = self._row("SELECT files FROM unfinished WHERE run = ?", run), set(left)
        files = [file if file in wanted else None for file in _listed(packed)]
        self._db.execute("UPDATE unfinished SET files = ? WHERE run = ?", (compress.pack(jsonio.encode(files)), run))


def _listed(packed: bytes) -> list[File | None]:
    try:
        return decoded(compress.unpack(packed), list[File | None])
    except (TypeError, ValueError) as error:
        raise damaged() from error
