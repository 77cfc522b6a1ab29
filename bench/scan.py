"""a directory matched against advisories, beside trivy on the same records"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.harness import (
    KIT,
    PROCESSES,
    ROOT,
    Bench,
    Command,
    Fleet,
    Row,
    Timing,
    in_parallel,
    median,
    timed,
    without_network,
)

_SHARED = ROOT.parent / "shared"
_RECORDS, _TOOLS = _SHARED / "advisories" / "osv", _SHARED / "tools"
_OFFLINE = "--skip-db-update", "--skip-java-db-update", "--offline-scan", "--skip-version-check", "--disable-telemetry"


def rows(bench: Bench) -> Iterator[Row]:
    has_shared, with_feeds = _RECORDS.is_dir(), bench.new_store()
    if has_shared:
        fleet, feeds = _real_fleet(bench), [_RECORDS]
    else:
        fleet, feeds = bench.fleet(), [ROOT / "sample-feeds"]
        yield Row("../shared is absent", "only the sample feed is matched")
    files, options = fleet.documents(), ("--trust-root", fleet.trust_root, "--jobs", PROCESSES)
    adding = timed([*KIT, "feed", "add", *feeds, "--store", with_feeds, "--allow-untrusted", *options])
    yield Row("feed add (in no ratio, nor is making trivy's database)", f"{adding.seconds:.2f} s")

    def from_scratch(path: Path, store: Path) -> Timing:
        store.write_bytes(with_feeds.read_bytes())
        os.sync()  # Or the timed commit would wait for the copy.
        return Timing(bench.ingest(path, *options, store=store).seconds + _scan(store).seconds)

    one, store = sorted(files, key=lambda file: file.stat().st_size)[len(files) // 2], bench.new_store()
    single = median(lambda: from_scratch(one, store), 5).seconds
    whole = median(lambda: from_scratch(fleet.folder, store)).seconds
    further = ROOT / "sample-feeds" / "osv", "--name", "further", "--allow-untrusted"
    adding = timed([*KIT, "feed", "add", *further, "--store", store, *options])
    again = median(lambda: _scan(store))
    yield Row(f"{len(files):,} files ingested and scanned", f"{whole:.2f} s")
    yield Row("a small feed added to that store (in no ratio)", f"{adding.seconds:.2f} s")
    yield Row("scanned again", f"{again.seconds:.2f} s, {again.peak_bytes / 1e6:.0f} MB")
    yield Row("one SBOM of middling size ingested and scanned", f"{single:.2f} s")

    cache = bench.scratch / "trivy"
    if not (has_shared and (first := _trivy(one, cache))):
        yield Row("against trivy", "skipped: it or ../shared is absent")
        return
    timed([sys.executable, _TOOLS / "make_trivy_db.py", _RECORDS, cache])
    theirs = in_parallel([command for file in files if (command := _trivy(file, cache))])
    yield Row(f"trivy in {PROCESSES} processes", f"{theirs.seconds:.2f} s, {theirs.status} failed")
    yield Row("ingested and scanned, against trivy", "", theirs.seconds / whole, "must 8, goal 15")
    yield Row("scanned again, against trivy", "", theirs.seconds / again.seconds, "must 15, goal 40")
    alone = median(lambda: timed(first, check=False), 5).seconds
    yield Row("one SBOM, over trivy's time", f"trivy {alone:.2f} s", single / alone, "at most 3, goal 2")


def _real_fleet(bench: Bench) -> Fleet:
    """Our own generator invents its names, which no real advisory has."""
    if bench.input:
        return bench.fleet()
    count = bench.scaled(1000)
    if not (folder := bench.work / f"real-fleet{count}-seed{bench.seed}").exists():
        timed([sys.executable, _TOOLS / "make_fleet.py", folder, "--seed", bench.seed, "--documents", count, "--sign"])
    return bench.trusted(folder)


def _scan(store: Path) -> Timing:
    return timed([*KIT, "scan", "--json", "--store", store])


def _trivy(file: Path, cache: Path) -> Command | None:
    options = "--cache-dir", cache, "--cache-backend", "memory", *_OFFLINE, "-q", "-f", "json"
    return without_network("trivy", "sbom", file, *options)
