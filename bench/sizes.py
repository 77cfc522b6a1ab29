"""one small and one very large document, and growth with the number of documents"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.harness import PROCESSES, Bench, Row, lib4sbom, median, syft, timed


def rows(bench: Bench) -> Iterator[Row]:
    yield from _small(bench)
    yield from _large(bench)
    fleets = [bench.fleet(count) for count in (1000, 10_000)]
    yield from _growth(bench, "signed", [(f.folder, len(f.documents()), "--trust-root", f.trust_root) for f in fleets])
    yield from _growth(bench, "tiny", [(_tiny(bench, n), n) for n in map(bench.scaled, (10_000, 100_000))])


def _small(bench: Bench) -> Iterator[Row]:
    fleet = bench.fleet()
    file = min(fleet.documents(), key=lambda path: path.stat().st_size)
    ours = median(lambda: bench.ingest(file, "--trust-root", fleet.trust_root), 15).seconds
    label = f"one signed {file.stat().st_size // 1000} kB SBOM, over syft convert's time"
    if peer := syft(file):
        theirs = median(lambda: timed(peer), 15).seconds
        yield Row(label, f"{ours:.3f} s, syft {theirs:.3f} s", ours / theirs, "at most 2.5, goal 1.5")
    else:
        yield Row(label, f"{ours:.3f} s, syft not installed")


def _large(bench: Bench) -> Iterator[Row]:
    megabytes = bench.scaled(100)
    for file in sorted(bench.generate(f"large{megabytes}", "--megabytes", megabytes).iterdir()):
        ours, theirs = median(partial(bench.ingest, file)), median(partial(timed, lib4sbom(file)))
        size = file.stat().st_size
        measured = f"{ours.seconds:.2f} s, lib4sbom {theirs.seconds:.2f} s"
        yield Row(f"{file.name}, {size / 1e6:.0f} MB", measured, theirs.seconds / ours.seconds, "must 3.5, goal 5")
        memory = f"{ours.peak_bytes / 1e6:.0f} MB, lib4sbom {theirs.peak_bytes / 1e6:.0f} MB"
        yield Row("  peak memory over its size", memory, ours.peak_bytes / size, "at most 3.5, goal 2.5")


def _growth(bench: Bench, kind: str, inputs: list[tuple]) -> Iterator[Row]:
    each, peaks = [], []
    for folder, count, *options in inputs:
        timing = median(partial(bench.ingest, folder, "--jobs", PROCESSES, *options))
        each.append(timing.seconds / count)
        peaks.append(timing.peak_bytes)
    label = f"time per document at {count:,} {kind}, over a tenth as many"
    yield Row(label, f"{each[1] * 1e3:.3f} ms, {each[0] * 1e3:.3f} ms", each[1] / each[0], "at most 1.2, goal 1")
    yield Row("  peak memory", f"{peaks[1] / 1e6:.0f} MB, {peaks[0] / 1e6:.0f} MB", peaks[1] / peaks[0], "goal 1")


def _tiny(bench: Bench, count: int) -> Path:
    folder = bench.work / f"tiny{count}"
    for number in range(0 if folder.exists() else count):
        name, version = f"lib{number % 977}", f"1.{number % 53}.0"
        document = {
            "bomFormat": "CycloneDX",
            "specVersion": "1.6",
            "metadata": {"component": {"type": "application", "name": f"product-{number}"}},
            "components": [{"type": "library", "name": name, "version": version, "purl": f"pkg:npm/{name}@{version}"}],
        }
        path = folder / f"{number % 100:02}" / f"{number}.cdx.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(document))
    return folder
