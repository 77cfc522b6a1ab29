"""a directory matched against advisories, beside trivy on the same records"""

import sys
from collections.abc import Iterator
from pathlib import Path

from bench.harness import KIT, PROCESSES, ROOT, Bench, Command, Row, Timing, in_parallel, median, timed, without_network

_SHARED = ROOT.parent / "shared"
_RECORDS, _CONVERTER = _SHARED / "advisories" / "osv", _SHARED / "tools" / "make_trivy_db.py"
_OFFLINE = "--skip-db-update", "--skip-java-db-update", "--offline-scan", "--skip-version-check", "--disable-telemetry"


def rows(bench: Bench) -> Iterator[Row]:
    fleet, records = bench.fleet(), _RECORDS if _RECORDS.is_dir() else ROOT / "samples-feed"
    files, options = fleet.documents(), ("--trust-root", fleet.trust_root, "--jobs", PROCESSES)
    if records != _RECORDS:
        yield Row("advisories", "../shared is absent: the samples' few, and no peer")
    with_feeds = bench.new_store()
    adding = timed(
        [*KIT, "feed", "add", records, "--name", "samples"][: 6 if records == _RECORDS else 8] + ["--store", with_feeds]
    )
    yield Row("feed add, like trivy's database left out of the ratios", f"{adding.seconds:.2f} s")

    def from_scratch(path: Path, store: Path) -> Timing:
        store.write_bytes(with_feeds.read_bytes())
        return Timing(bench.ingest(path, *options, store=store).seconds + _scan(store).seconds)

    one, store = sorted(files, key=lambda file: file.stat().st_size)[len(files) // 2], bench.new_store()
    single = median(lambda: from_scratch(one, store), 5).seconds
    whole = median(lambda: from_scratch(fleet.folder, store)).seconds
    # No answer is kept, so a scan after a new feed does the same work as this.
    again = median(lambda: _scan(store))
    yield Row(f"{len(files):,} files ingested and scanned", f"{whole:.2f} s")
    yield Row("scanned again", f"{again.seconds:.2f} s, {again.peak_bytes / 1e6:.0f} MB")
    yield Row("one SBOM of middling size ingested and scanned", f"{single:.2f} s")

    cache = bench.scratch / "trivy"
    if not (_CONVERTER.exists() and records == _RECORDS and (first := _trivy(one, cache))):
        yield Row("against trivy", "skipped: it or ../shared is absent")
        return
    timed([sys.executable, _CONVERTER, records, cache])
    theirs = in_parallel([command for file in files if (command := _trivy(file, cache))])
    yield Row(f"trivy in {PROCESSES} processes", f"{theirs.seconds:.2f} s, {theirs.status} failed")
    yield Row("ingested and scanned, against trivy", "", theirs.seconds / whole, "must 8, goal 15")
    yield Row("scanned again, against trivy", "", theirs.seconds / again.seconds, "must 15, goal 40")
    alone = median(lambda: timed(first, check=False), 5).seconds
    yield Row("one SBOM, over trivy's time", f"trivy {alone:.2f} s", single / alone, "at most 3, goal 2")


def _scan(store: Path) -> Timing:
    return timed([*KIT, "scan", "--json", "--store", store])


def _trivy(file: Path, cache: Path) -> Command | None:
    options = "--cache-dir", cache, "--cache-backend", "memory", *_OFFLINE, "-q", "-f", "json"
    return without_network("trivy", "sbom", file, *options)
