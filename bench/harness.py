"""Inputs, timing and rows, shared by the suites."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

ROOT = Path(__file__).resolve().parent.parent
KIT = [sys.executable, "-m", "kit"]
PROCESSES = 2
Command = Sequence[object]

_LIB4SBOM = """
import sys
from lib4sbom.parser import SBOMParser
for name in sys.argv[1:]:
    SBOMParser().parse_file(name)
"""


class Timing(NamedTuple):
    seconds: float
    peak_bytes: int = 0
    """Of the largest process."""
    status: int = 0


class Row(NamedTuple):
    label: str
    measured: str
    ratio: float | None = None
    target: str = ""

    def __str__(self) -> str:
        ratio = "" if self.ratio is None else f"{self.ratio:.2f}x"
        return f"{self.label:<58}{self.measured:<32}{ratio:>8}  {self.target}".rstrip()


def timed(command: Command, *, check: bool = True) -> Timing:
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if check and process.returncode:
        sys.exit(f"status {process.returncode} from: {' '.join(map(str, command))[:300]}")
    return Timing(time.perf_counter() - start, usage.ru_maxrss * 1024, process.returncode)


def median(measure: Callable[[], Timing], runs: int = 3) -> Timing:
    return sorted(measure() for _ in range(runs))[runs // 2]


def in_parallel(commands: Sequence[Command]) -> Timing:
    """Run commands, `PROCESSES` at a time. The status is the number that failed."""
    start = time.perf_counter()
    with ThreadPoolExecutor(PROCESSES) as pool:
        timings = list(pool.map(lambda command: timed(command, check=False), commands))
    failed = sum(timing.status != 0 for timing in timings)
    return Timing(time.perf_counter() - start, max(timing.peak_bytes for timing in timings), failed)


def without_network(program: str, *arguments: object) -> Command | None:
    """Peers call out by default, so they run in a network namespace of their own. None if one is not installed."""
    if not (shutil.which(program) and shutil.which("unshare")):
        return None
    return ["unshare", "-n" if os.geteuid() == 0 else "-rn", program, *arguments]


def syft(file: Path) -> Command | None:
    os.environ["SYFT_CHECK_FOR_APP_UPDATE"] = "false"
    return without_network("syft", "convert", file, "-o", "syft-json")


def trivy(file: Path) -> Command | None:
    return without_network(
        "trivy", "sbom", file, "--scanners", "license", "--format", "json", "--cache-backend", "memory"
    )


def lib4sbom(*files: Path) -> Command:
    return [sys.executable, "-c", _LIB4SBOM, *files]


class Fleet(NamedTuple):
    folder: Path
    trust_root: Path

    def documents(self) -> list[Path]:
        return sorted(path for path in self.folder.rglob("*") if path.is_file() and path.suffix != ".sig")


@dataclass
class Bench:
    work: Path
    """Generated inputs."""
    scratch: Path
    input: Path | None
    seed: int
    scale: float

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))

    def new_store(self) -> Path:
        return self.scratch / f"store-{uuid4()}.db"

    def generate(self, name: str, *options: object) -> Path:
        """A folder written by `generator.py`, once."""
        folder = self.work / f"{name}-seed{self.seed}"
        if not folder.exists():
            timed([sys.executable, "-m", "bench.generator", folder, "--seed", self.seed, *options])
            os.sync()  # Or the first timed commit would wait for all of it.
        return folder

    def fleet(self, documents: int = 1000) -> Fleet:
        """Signed documents with a root that trusts their signer, or the user's own directory."""
        if self.input:
            return Fleet(self.input, Path(os.environ.get("INGEST_KIT_TRUST_ROOT", ROOT / "trust-roots" / "default")))
        return self.trusted(self.generate(f"fleet{self.scaled(documents)}", "--documents", self.scaled(documents)))

    def trusted(self, folder: Path) -> Fleet:
        """With a root that trusts the key beside the folder."""
        root, signing = Path(f"{folder}.root"), ["--root-key", f"{folder}.key"]
        if not root.exists():
            timed([*KIT, "trust", "init", root, *signing])
            timed([*KIT, "trust", "add", root, f"{folder}.pub", *signing])
        return Fleet(folder, root)

    def ingest(self, path: Path, *options: object, store: Path | None = None, command: Command = KIT) -> Timing:
        """Time a run, into a store that is then removed unless one is given. Generated input must be accepted."""
        used = store or self.new_store()
        timing = timed([*command, "ingest", path, "--store", used, "--json", *options], check=not self.input)
        if not store:
            used.unlink(missing_ok=True)
        return timing
