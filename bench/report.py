"""`export` and `report` on a store of 10,000 documents, beside a store of 10"""

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.harness import KIT, Bench, Row, median, timed

_FEW = 10


def rows(bench: Bench) -> Iterator[Row]:
    fleet, few = bench.fleet(10_000), bench.scratch / "few"
    files, trusting = fleet.documents(), ("--trust-root", fleet.trust_root)
    few.mkdir()
    for number, file in enumerate(files[:_FEW]):
        shutil.copy(file, few / f"{number}-{file.name}")
    large, small = bench.new_store(), bench.new_store()
    ingest = bench.ingest(fleet.folder, *trusting, store=large).seconds
    bench.ingest(few, store=small)

    identifier = _first_document(small)
    for format_name in "cyclonedx-json", "spdx-json", "csv", "original":
        among_few, among_all = (_export_seconds(identifier, format_name, store) for store in (small, large))
        label = f"export {format_name}, {len(files):,} files against {_FEW}"
        yield Row(label, f"{among_all:.2f} s against {among_few:.2f} s", among_all / among_few, "at most 2")

    page = bench.scratch / "report.html"
    report = median(lambda: timed([*KIT, "report", "--store", large, "--output", page]))
    measured = f"{report.seconds:.1f} s, {report.peak_bytes / 1e6:.0f} MB of memory"
    yield Row(f"report on {len(files):,} files, against their ingest", measured, report.seconds / ingest)
    yield Row("size of the report", f"{page.stat().st_size / 1e6:.1f} MB")


def _first_document(store: Path) -> str:
    listed = subprocess.run([*KIT, "list", "--json", "--store", store], capture_output=True, check=True)
    return json.loads(listed.stdout.splitlines()[0])["inputHash"]


def _export_seconds(identifier: str, format_name: str, store: Path) -> float:
    return median(lambda: timed([*KIT, "export", identifier, "--format", format_name, "--store", store]), 7).seconds
