"""each command at ten times the documents, releases, statements, advisories or ranges"""

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.format_inputs import CREATED, Json, Package, cyclonedx_json, openvex, packages
from bench.harness import KIT, Bench, Row, timed

_PACKAGES = 30
_RANGED, _RANGED_FLAW = "pkg:npm/part-1", "CVE-2026-10001"
Files = dict[str, Json]


def _sbom(name: str, version: str, parts: list[Package]) -> Json:
    document: Json = json.loads(cyclonedx_json(parts))
    document["metadata"]["component"] |= {"name": name, "version": version, "purl": f"pkg:generic/{name}@{version}"}
    return document


def _advisory(number: int, part: Package) -> Json:
    ranges = [{"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": f"9.{number}.0"}]}]
    affected = [{"package": {"ecosystem": "npm", "name": part.name}, "ranges": ranges}]
    return {
        "id": f"BENCH-{number}",
        "modified": CREATED,
        "aliases": [f"CVE-2026-{10000 + number}"],
        "affected": affected,
    }


def _site(sboms: dict[tuple[str, str], int], advisories: int, statements: int) -> Files:
    """`sboms` gives the number of packages in each release. One of them is gateway 1.0.0."""
    parts = packages(max(sboms.values()))
    files = {f"drop/{name}/{at}.json": _sbom(name, at, parts[:size]) for (name, at), size in sboms.items()}
    files["drop/gateway/vex.json"] = json.loads(openvex(parts[:statements]))
    return files | {f"feed/{n}.json": _advisory(n, parts[n % len(parts)]) for n in range(advisories)}


def _ranges(count: int, statements: Callable[[int], Json]) -> Files:
    """Each release has its own version of one package, and one of as many ranges takes it in."""
    first, second, *others = packages(5)
    files = _site({("gateway", "1.0.0"): 5}, 5, 3)
    for n in range(count):
        part = second._replace(version=f"1.{n}.1", purl=f"pkg:npm/{second.name}@1.{n}.1")
        files[f"drop/gateway/1.{n}.0.json"] = _sbom("gateway", f"1.{n}.0", [first, part, *others])
    return files | {"drop/gateway/ranges.json": statements(count)}


def _narrow(count: int) -> list[str]:
    return [f"vers:npm/>=1.{n}.0|<1.{n}.5" for n in range(count)]


def _vex(count: int) -> Json:
    affects = [{"ref": _RANGED, "versions": [{"range": stated} for stated in _narrow(count)]}]
    cleared = {"id": _RANGED_FLAW, "analysis": {"state": "not_affected"}, "affects": affects}
    return {"bomFormat": "CycloneDX", "specVersion": "1.6", "version": 1, "vulnerabilities": [cleared]}


def _csaf_ranges(count: int) -> Json:
    return _csaf("product_version_range", known_affected=_narrow(count))


def _csaf_edges(count: int) -> Json:
    """It lists no stored version: each lies between a first affected one and a fix."""
    starts, fixes = ([f"1.{n}.{patch}" for n in range(count)] for patch in (0, 5))
    return _csaf("product_version", first_affected=starts, first_fixed=fixes)


def _csaf_platforms(count: int) -> Json:
    """Each release line is installed on a platform of its own, which no document lists."""
    document = _csaf_edges(count)
    statuses = document["vulnerabilities"][0]["product_status"]
    pairs = [(version, f"platform{n}") for some in statuses.values() for n, version in enumerate(some)]
    document["product_tree"]["full_product_names"] = [_product(f"platform{n}") for n in range(count)]
    document["product_tree"]["relationships"] = [
        {
            "category": "installed_on",
            "product_reference": version,
            "relates_to_product_reference": platform,
            "full_product_name": _product(f"{version} installed"),
        }
        for version, platform in pairs
    ]
    statuses |= {status: [f"{version} installed" for version in some] for status, some in statuses.items()}
    return document


def _product(name: str) -> Json:
    return {"product_id": name, "name": name}


def _csaf(category: str, **statuses: list[str]) -> Json:
    named = {"name": "part-1", "product_identification_helper": {"purl": _RANGED}}
    versions = (version for some in statuses.values() for version in some)
    branches = [{"category": category, "name": one, "product": named | {"product_id": one}} for one in versions]
    publisher = {"category": "vendor", "name": "Harbor", "namespace": "https://harbor.example"}
    tracking = {"id": "HARBOR-1", "version": "1", "current_release_date": CREATED}
    return {
        "document": {"category": "csaf_vex", "csaf_version": "2.0", "publisher": publisher, "tracking": tracking},
        "product_tree": {"branches": branches},
        "vulnerabilities": [{"cve": _RANGED_FLAW, "product_status": statuses}],
    }


_GATEWAY = {("gateway", "1.0.0"): _PACKAGES, ("gateway", "1.1.0"): _PACKAGES}
_AXES: dict[str, Callable[[int], Files]] = {
    "documents": lambda n: _site({(f"product-{i}", "1.0.0"): _PACKAGES for i in range(n)} | _GATEWAY, 5, 3),
    "releases": lambda n: _site({("gateway", f"1.{i}.0"): _PACKAGES for i in range(n)}, 5, 3),
    "statements": lambda n: _site(dict.fromkeys(_GATEWAY, 5 * n), 5 * n, 5 * n),
    "advisories": lambda n: _site(_GATEWAY, 5 * n, 3),
    "VEX ranges and versions": lambda n: _ranges(n, _vex),
    "CSAF ranges and versions": lambda n: _ranges(n, _csaf_ranges),
    "CSAF fixes and implied versions": lambda n: _ranges(n, _csaf_edges),
    "CSAF platforms and versions": lambda n: _ranges(n, _csaf_platforms),
}
_COMMANDS = [
    "ingest {}/drop",
    "feed add {}/feed",
    "find part-1",
    "find CVE-2026-10001 --trust-unsigned-vex",
    "scan --trust-unsigned-vex",
    "list",
    "product list",
    "history 1",
    "quality",
    "diff gateway",
    "triage set CVE-2026-10004 --product gateway --status not_affected --reason unused",
    "triage export --output {}/triage.json",
    "export gateway@1.0.0 --format cyclonedx-json",
    "export --accepted --output {}/released",
    "feedback --output {}/notes",
    "report --output {}/report.html",
    "product retire gateway --older",
    "recheck",
    "store check",
    "store remove gateway@1.0.0 --reason unused",
]


def _seconds(bench: Bench, files: Files) -> list[float]:
    folder = bench.scratch / "growth"
    for name, content in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(json.dumps(content))
    lines = [[word.format(folder) for word in command.split()] for command in _COMMANDS]
    seconds = [timed([*KIT, *line, "--store", folder / "site.db", "--json"]).seconds for line in lines]
    shutil.rmtree(folder)
    return seconds


def rows(bench: Bench) -> Iterator[Row]:
    count = max(2, bench.scaled(500))
    for axis, files in _AXES.items():
        few, many = _seconds(bench, files(count)), _seconds(bench, files(10 * count))
        ratios = sorted(zip(_COMMANDS, few, many, strict=True), key=lambda row: row[1] / row[2])
        for command, short, long in ratios[:3]:
            label = f"{axis}: {' '.join(command.split()[:2]).partition(' {')[0]}"
            yield Row(label, f"{long:.2f} s, {short:.2f} s at a tenth", long / short, "at most 12, goal 10")
