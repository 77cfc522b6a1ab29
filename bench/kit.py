"""the self-contained kit, beside the installed package"""

import os
import sys
from collections.abc import Iterator

from uv import find_uv_bin

from bench.harness import KIT, PROCESSES, ROOT, Bench, Row, median, timed


def rows(bench: Bench) -> Iterator[Row]:
    fleet, home, venv, uv = bench.fleet(), bench.scratch / "kit", bench.scratch / "venv", find_uv_bin()
    timed([uv, "venv", "--python", sys.executable, venv])
    timed([uv, "pip", "install", "-p", venv, "--compile-bytecode", ROOT, "-c", ROOT / "requirements.lock"])
    built = timed([*KIT, "build", home, "--trust-root", fleet.trust_root])
    size = sum(path.stat().st_size for path in home.rglob("*") if path.is_file())
    yield Row("build", f"{built.seconds:.1f} s")
    yield Row("size on the media", f"{size / 1e6:.1f} MB", target="at most 70 MB")

    os.environ["INGEST_KIT_CACHE"] = str(bench.scratch / "cache")
    kit, installed = ["sh", home / "ingest-kit"], [venv / "bin" / "ingest-kit"]
    yield Row("first start, which unpacks", f"{timed([*kit, 'verify']).seconds:.2f} s")

    ours = median(lambda: timed([*kit, "verify"]), 15).seconds
    theirs = median(lambda: timed([*installed, "verify", "--trust-root", fleet.trust_root]), 15).seconds
    yield Row("warm `verify`, cost against installed", f"{ours:.3f} s, {theirs:.3f} s", ours / theirs, "at most 3")

    options = "--trust-root", fleet.trust_root, "--jobs", PROCESSES
    ours = median(lambda: bench.ingest(fleet.folder, *options, command=kit), 5).seconds
    theirs = median(lambda: bench.ingest(fleet.folder, *options, command=installed), 5).seconds
    yield Row("the fleet, speed against installed", f"{ours:.2f} s, {theirs:.2f} s", theirs / ours, "at least 1")
