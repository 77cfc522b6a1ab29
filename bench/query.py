"""questions to a store of 10,000 documents, beside a store of 10 and beside grep"""

import json
import shutil
import subprocess
from collections import Counter, deque
from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from pathlib import Path

from bench.format_inputs import CREATED
from bench.harness import KIT, ROOT, Bench, Row, median, timed
from kit.advisories.lookups import plain_scope, plan
from kit.model.record import Component

SMALL_STORE = 10
MOST_MATCHES = 750
ABSENT, ABSENT_CVE, ADVISED_CVE = "absent-package", "CVE-1999-99999", "CVE-2099-7777"


def _lines(*arguments: object) -> Iterator[bytes]:
    """One at a time, since what this process holds counts in the peak memory of those that it starts."""
    with subprocess.Popen([*KIT, *map(str, arguments), "--json"], stdout=subprocess.PIPE) as process:
        yield from process.stdout
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)


def _advised_as(purl: str | None) -> dict[str, str] | None:
    """How an OSV record names this package of a language."""
    package = Component(name="", version=None, purl=purl)
    key = plan(package).lookups[0].key if plain_scope(package) else None
    return key and {"ecosystem": key.ecosystem, "name": key.name}


def _advisory(purl: str) -> str:
    """One about every version."""
    affected = {"package": _advised_as(purl), "ranges": [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}]}]}
    return json.dumps({"id": "BENCH-1", "aliases": [ADVISED_CVE], "modified": CREATED, "affected": [affected]})


def _terms(store: Path, documents: list[str], most: int) -> dict[str, list[str]]:
    """For each kind, a term from these documents with as many matches as the target allows, or the fewest above."""
    records = [json.loads(*_lines("show", document, "--store", store)) for document in documents]
    packages = [package for record in records for package in record["components"]]
    choices = {
        "name": [[p["name"]] for p in packages],
        "name and range": [
            [p["name"], "--version", f"<={p['version']}"]
            for p in packages
            if p["version"] and p["version"][0].isdigit()
        ],
        "glob": [[f"*{p['name'][1:]}"] for p in packages if len(p["name"]) > 8],
        "purl": [[p["purl"].partition("@")[0]] for p in packages if _advised_as(p["purl"])],
        "CPE": [[":".join(cpe.split(":")[:5])] for p in packages for cpe in p.get("cpes", ())],
        "hash": [[digest] for p in packages for digest in p.get("hashes", ())],
        "licence": [[text] for p in packages for text in p.get("licenses", ())],
        "vulnerability": [[finding["id"]] for record in records for finding in record["findings"]],
    }

    def distance(term: list[str]) -> tuple[bool, int]:
        matches = _matches(store, term)
        return matches > most, abs(most - matches)

    chosen = {}
    for kind, terms in choices.items():
        rarest_first = sorted(Counter(map(tuple, terms)).items(), key=itemgetter(1))
        rarest = [list(term) for term, count in rarest_first if count == rarest_first[0][1]]
        if rarest:
            chosen[kind] = min(rarest[:: len(rarest) // 4 + 1], key=distance)
    return chosen


def _matches(store: Path, term: list[str]) -> int:
    return json.loads(*deque(_lines("find", *term, "--store", store), maxlen=1))["summary"]["matches"]


def rows(bench: Bench) -> Iterator[Row]:
    fleet, small, large = bench.fleet(10_000), bench.new_store(), bench.new_store()
    files, few = fleet.documents(), bench.scratch / "query-few"
    few.mkdir()
    for number, file in enumerate(sorted(files, key=lambda file: file.name)[:SMALL_STORE]):
        shutil.copy(file, few / f"{number}-{file.name}")
    bench.ingest(few, store=small)
    ingest = bench.ingest(fleet.folder, "--trust-root", fleet.trust_root, store=large).seconds
    documents = [json.loads(line)["inputHash"] for line in _lines("list", "--store", small)]

    def seconds(store: Path, *arguments: object) -> float:
        return median(lambda: timed([*KIT, *arguments, "--store", store]), 5).seconds

    def against_small(label: str, *arguments: object) -> Row:
        many, few = seconds(large, *arguments), seconds(small, *arguments)
        return Row(label, f"{many:.3f} s, on {len(documents)}: {few:.3f} s", many / few, "at most 2.5, goal 1.5")

    terms = _terms(large, documents, bench.scaled(MOST_MATCHES))
    for kind, term in terms.items():
        yield against_small(f"find by {kind}, {_matches(large, term):,} matches in {len(files):,} files", "find", *term)
    yield against_small("find, no match", "find", ABSENT)
    yield against_small("show", "show", documents[0])
    yield against_small("diff", "diff", documents[0], documents[-1])
    for form in "cyclonedx-json", "spdx-json", "csv", "original":
        yield against_small(f"export as {form}", "export", documents[0], "--format", form)

    page = bench.scratch / "report.html"
    report = median(lambda: timed([*KIT, "report", "--store", large, "--output", page]))
    measured = f"{report.seconds:.1f} s, {report.peak_bytes / 1e6:.0f} MB of memory"
    yield Row(
        f"report of {page.stat().st_size / 1e6:.1f} MB, over the ingest's time", measured, report.seconds / ingest
    )

    names = {"a common name": terms["name"][0], "an absent name": ABSENT} if shutil.which("grep") else {}
    for label, name in names.items():
        # Through a pipe, since grep may stop early when it writes to /dev/null.
        grep = partial(timed, ["sh", "-c", 'grep -rlF -e "$0" "$1" | cat', name, fleet.folder])
        theirs, ours = median(grep).seconds, seconds(large, "find", name)
        yield Row(f"find {label}, against grep -rl", f"{theirs:.2f} s", theirs / ours, "at least 20")

    feeds = [ROOT / "sample-feeds"]
    if "purl" in terms:  # A directory of one's own may have no package of a language.
        feeds.append(record := bench.scratch / "advisory.json")
        record.write_text(_advisory(terms["purl"][0]))
    for store, root in (small, ()), (large, ("--trust-root", fleet.trust_root)):
        adding = timed([*KIT, "feed", "add", *feeds, "--name", "bench", "--allow-untrusted", "--store", store, *root])
    yield Row("feed add, over the ingest's time", f"{adding.seconds:.1f} s", adding.seconds / ingest)
    yield against_small("find by vulnerability with a feed, no match", "find", ABSENT_CVE)
    if matches := _matches(large, [ADVISED_CVE]):
        yield against_small(f"find by vulnerability with a feed, {matches:,} matches", "find", ADVISED_CVE)
    large.unlink()
