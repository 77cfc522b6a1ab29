"""each format, small and large, beside the peers that read it"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from bench.format_inputs import WRITERS
from bench.harness import Bench, Command, Row, Timing, lib4sbom, median, syft, timed, trivy

SMALL, LARGE = 300, 30_000
"""Packages in a document."""
SMALL_FILES = 40
_SBOMS = {"cyclonedx-json", "spdx-json", "spdx-tag-value"}
Commands = Sequence[Command | None]


def _trivy_convert(file: Path) -> Command | None:
    command = trivy(file)
    return command and [*command[: command.index("sbom")], "convert", file, "--format", "json"]


PEERS: list[tuple[str, Callable[[list[Path]], Commands], set[str]]] = [
    ("syft", lambda files: list(map(syft, files)), {*_SBOMS, "cyclonedx-xml", "syft-json"}),
    ("trivy", lambda files: list(map(trivy, files)), _SBOMS),
    ("trivy", lambda files: list(map(_trivy_convert, files)), {"trivy-json"}),
    ("lib4sbom", lambda files: [lib4sbom(*files)], {*_SBOMS, "cyclonedx-xml", "spdx-yaml", "spdx3-json"}),
]


def rows(bench: Bench) -> Iterator[Row]:
    """Every program gets one process. Files differ in their number of packages, so none is stored only once."""
    yield from _compare(
        bench, "cyclonedx-json", "one small file, mostly start-up", _folder(bench, "cyclonedx-json", [SMALL])
    )
    for name in WRITERS:
        small = _folder(bench, name, range(SMALL, SMALL + bench.scaled(SMALL_FILES)))
        yield from _compare(bench, name, f"{bench.scaled(SMALL_FILES)} small files", small)
        quarter = _ours(bench, _folder(bench, name, [bench.scaled(LARGE // 4)]))
        yield from _compare(bench, name, "one large file", _folder(bench, name, [bench.scaled(LARGE)]), quarter)


def _folder(bench: Bench, name: str, counts: Sequence[int]) -> Path:
    folder = bench.work / f"{name}-{counts[0]}x{len(counts)}"
    if not folder.exists():
        # In a process of its own: a child's peak memory starts from its parent's.
        timed([sys.executable, "-m", "bench.format_inputs", name, folder, *counts])
    return folder


def _ours(bench: Bench, folder: Path) -> Timing:
    return median(partial(bench.ingest, folder, "--jobs", 1))


def _compare(bench: Bench, name: str, what: str, folder: Path, quarter: Timing | None = None) -> Iterator[Row]:
    files, ours = sorted(folder.iterdir()), _ours(bench, folder)
    label = f"{name}, {what}, {sum(file.stat().st_size for file in files) / 1e6:.1f} MB"
    growth = (ours.seconds / quarter.seconds, "of a quarter's time; at most 4") if quarter else ()
    yield Row(label, f"{ours.seconds:.2f} s, {ours.peak_bytes / 1e6:.0f} MB", *growth)
    for peer, commands_for, formats in PEERS:
        if name in formats:
            yield _against(peer, commands_for(files), ours)


def _against(peer: str, commands: Commands, ours: Timing) -> Row:
    timings = [timed(command, check=False) for command in commands if command]
    if not timings or any(timing.status for timing in timings):
        return Row(f"  against {peer}", "could not read it" if timings else "not installed")
    seconds = sum(timing.seconds for timing in timings)
    return Row(f"  against {peer}", f"{seconds:.2f} s", seconds / ours.seconds, "must 1")
