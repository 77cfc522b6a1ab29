"""checking, judging again, merging and migrating a store, beside the ingest of the same documents"""

import io
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

from bench.harness import KIT, ROOT, Bench, Row, Timing, median, timed

_RELEASE_OF_FORMAT_1 = "5a7bb23"


def rows(bench: Bench) -> Iterator[Row]:
    fleet, store = bench.fleet(), bench.new_store()
    trust = "--trust-root", fleet.trust_root
    ingest = median(lambda: bench.ingest(fleet.folder, *trust)).seconds
    bench.ingest(fleet.folder, *trust, store=store)

    def row(label: str, start: Path | None, *arguments: object) -> Row:
        def once() -> Timing:
            used = bench.new_store()
            if start:
                shutil.copy(start, used)
            timing = timed([*KIT, *arguments, "--store", used], check=not bench.input)
            used.unlink()
            return timing

        seconds = median(once).seconds
        return Row(f"{label}, over the ingest's time", f"{seconds:.2f} s", seconds / ingest, "at most 2, goal 1")

    yield row("store check", store, "store", "check")
    yield row("recheck", store, "recheck", *trust)
    yield row("store merge into a new store", None, "store", "merge", store, *trust)
    if released := _released_command(bench.scratch / "released"):
        old = bench.new_store()
        bench.ingest(fleet.folder, *trust, store=old, command=released)
        yield row("migration from format 1", old, "find", "absent-package")
    else:
        yield Row("migration from format 1", "needs the git history")


def _released_command(folder: Path) -> list[object] | None:
    archive = subprocess.run(["git", "-C", ROOT, "archive", _RELEASE_OF_FORMAT_1], capture_output=True, check=False)
    if archive.returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-P", "-m", "kit"]
