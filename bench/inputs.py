"""the same signed documents as a zip, as a tar.gz and under --strict, against the plain directory"""

import shutil
from collections.abc import Iterator

from bench.harness import KIT, PROCESSES, Bench, Row, Timing, median, timed


def rows(bench: Bench) -> Iterator[Row]:
    fleet = bench.fleet()
    options = "--trust-root", fleet.trust_root, "--jobs", PROCESSES
    plain = median(lambda: bench.ingest(fleet.folder, *options))
    yield Row(f"directory, {len(fleet.documents()):,} files", _shown(plain))

    def row(label: str, timing: Timing) -> Row:
        return Row(f"{label}, over the directory's time", _shown(timing), timing.seconds / plain.seconds)

    for label, kind in ("zip", "zip"), ("tar.gz", "gztar"):
        archive = bench.scratch / f"fleet.{label}"
        shutil.make_archive(str(bench.scratch / "fleet"), kind, fleet.folder)
        yield row(label, median(lambda archive=archive: bench.ingest(archive, *options)))
        archive.unlink()

    def strictly() -> Timing:
        store = bench.new_store()  # Real documents fail their official schemas, so the status is not checked.
        timing = timed([*KIT, "ingest", fleet.folder, "--store", store, "--json", "--strict", *options], check=False)
        store.unlink(missing_ok=True)
        return timing

    yield row("--strict", median(strictly))


def _shown(timing: Timing) -> str:
    return f"{timing.seconds:.2f} s, {timing.peak_bytes / 1e6:.0f} MB"
