"""each format, small and large, beside the peers that read it"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.format_inputs import WRITERS
from bench.harness import Bench, Command, Row, Timing, lib4sbom, median, syft, timed, trivy

SMALL, LARGE = 300, 30_000
"""Packages in a document."""
_SBOMS = {"cyclonedx-json", "spdx-json", "spdx-tag-value"}


def _trivy_convert(file: Path) -> Command | None:
    command = trivy(file)
    return command and [*command[: command.index("sbom")], "convert", file, "--format", "json"]


PEERS: list[tuple[str, Callable[[Path], Command | None], set[str]]] = [
    ("syft", syft, {*_SBOMS, "cyclonedx-xml", "syft-json"}),
    ("trivy", trivy, _SBOMS),
    ("trivy", _trivy_convert, {"trivy-json"}),
    ("lib4sbom", lib4sbom, {*_SBOMS, "cyclonedx-xml", "spdx-yaml", "spdx3-json"}),
]


def rows(bench: Bench) -> Iterator[Row]:
    for name in WRITERS:
        small, quarter, large = (_input(bench, name, n) for n in (SMALL, bench.scaled(LARGE) // 4, bench.scaled(LARGE)))
        ours = {file: median(lambda file=file: bench.ingest(file)) for file in (small, quarter, large)}
        yield Row(f"{name}, small: {_megabytes(small):.2f} MB", f"{ours[small].seconds:.2f} s")
        yield from _against_peers(name, small, ours[small], runs=3)
        measured = f"{ours[large].seconds:.2f} s, {ours[large].peak_bytes / 1e6:.0f} MB"
        growth = ours[large].seconds / ours[quarter].seconds
        yield Row(f"{name}, large: {_megabytes(large):.1f} MB", measured, growth, "of a quarter's time: at most 4")
        yield from _against_peers(name, large, ours[large], runs=1)


def _input(bench: Bench, name: str, count: int) -> Path:
    file = bench.work / f"format-{count}.{WRITERS[name].suffix}"
    if not file.exists():
        # In a process of its own: a child's peak memory starts from its parent's.
        timed([sys.executable, "-m", "bench.format_inputs", name, count, file])
    return file


def _megabytes(file: Path) -> float:
    return file.stat().st_size / 1e6


def _against_peers(name: str, file: Path, ours: Timing, runs: int) -> Iterator[Row]:
    for peer, command_for, formats in PEERS:
        if name not in formats:
            continue
        if not (command := command_for(file)):
            yield Row(f"  against {peer}", "not installed")
            continue
        theirs = median(lambda command=command: timed(command, check=False), runs)
        if theirs.status:
            yield Row(f"  against {peer}", "could not read it")
        else:
            yield Row(f"  against {peer}", f"{theirs.seconds:.2f} s", theirs.seconds / ours.seconds, "must 1")
