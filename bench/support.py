"""what a support bundle adds to a run of 1,000 failures, and its size"""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.harness import KIT, PROCESSES, Bench, Row, Timing, median, timed

_LISTS = "components", "packages", "artifacts", "matches"


def rows(bench: Bench) -> Iterator[Row]:
    fleet, broken, bundle = bench.fleet(), bench.scratch / "broken", bench.scratch / "support.zip"
    count = _write_broken(fleet.documents(), broken, random.Random(bench.seed))

    def ingest(folder: Path, *options: object) -> Timing:
        store = bench.new_store()
        timing = timed([*KIT, "ingest", folder, "--store", store, "--jobs", PROCESSES, "--json", *options], check=False)
        store.unlink(missing_ok=True)
        return timing

    def compared(label: str, folder: Path, *options: object) -> Row:
        plain = median(lambda: ingest(folder, *options)).seconds
        bundled = median(lambda: ingest(folder, *options, "--bundle", bundle)).seconds
        return Row(label, f"{plain:.2f} s, {bundled:.2f} s with it", bundled / plain, "time with over time without")

    yield compared("--bundle, on the signed directory", fleet.folder, "--trust-root", fleet.trust_root)
    yield compared(f"--bundle, on {count:,} damaged documents", broken)
    yield Row("size of that bundle", f"{bundle.stat().st_size / 1000:.0f} kB", None, "under 1,000 kB")
    yield Row("bundle replay", f"{median(lambda: timed([*KIT, 'bundle', 'replay', bundle])).seconds:.2f} s")


def _write_broken(documents: list[Path], folder: Path, choices: random.Random) -> int:
    folder.mkdir(exist_ok=True)
    for number, path in enumerate(documents):
        (folder / f"{number}-{path.name}").write_bytes(_damaged(path.read_bytes(), choices))
    return len(documents)


def _damaged(data: bytes, choices: random.Random) -> bytes:
    """An entry becomes something that is no object, or the file is cut short."""
    document: Any = json.loads(data) if data.startswith(b"{") else {}
    member = next((name for name in _LISTS if isinstance(document.get(name), list) and document[name]), None)
    if member is None or choices.random() < 0.2:
        return data[: choices.randrange(len(data) // 2, len(data) - 20)]
    document[member][choices.randrange(len(document[member]))] = choices.choice([7, "see sheet", []])
    return json.dumps(document).encode()
