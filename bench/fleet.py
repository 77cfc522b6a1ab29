"""a signed directory, verified and stored, beside peers that do neither"""

from collections.abc import Iterator

from bench.harness import PROCESSES, Bench, Row, in_parallel, lib4sbom, median, syft, trivy


def rows(bench: Bench) -> Iterator[Row]:
    fleet = bench.fleet()
    files, options = fleet.documents(), ("--trust-root", fleet.trust_root, "--jobs", PROCESSES)
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    ours = median(lambda: bench.ingest(fleet.folder, *options), 5).seconds
    yield Row(f"ingest-kit, {len(files):,} files, {megabytes:.0f} MB", f"{ours:.2f} s, {megabytes / ours:.0f} MB/s")

    store = bench.new_store()
    bench.ingest(fleet.folder, *options, store=store)
    again = median(lambda: bench.ingest(fleet.folder, *options, store=store), 5).seconds
    yield Row("the same directory again", f"{again:.2f} s", ours / again, "must 4, goal 8")

    peers = [
        ("lib4sbom", [lib4sbom(*files[part::PROCESSES]) for part in range(PROCESSES)], "must 4, goal 6"),
        ("syft convert", [syft(file) for file in files], "must 19, goal 30"),
        ("trivy sbom", [trivy(file) for file in files], ""),
    ]
    for name, commands, target in peers:
        if None in commands:
            yield Row(f"against {name}", "not installed")
            continue
        theirs = in_parallel(commands)
        failed = f", {theirs.status} failed" if theirs.status else ""
        yield Row(f"against {name}", f"{theirs.seconds:.2f} s{failed}", theirs.seconds / ours, target)
