"""Sites to report on: one with every kind of verdict, and generated ones whose documents contradict each other."""

from random import Random
from shutil import copytree

from tests import documents
from tests.inventory.advised import Advised, flaw, npm, product
from tests.inventory.stores import openvex, package, says, vulnerability
from tests.site import Site

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!-- &amp; ' #?&=%41"
LABEL = f"Drive 14 {MARKUP}"
CUT, FAULTS, BULK = 60, 9, 70
CVES = [f"CVE-2031-100{number}" for number in range(4)]
NAMES = ["lib", "lib-extra", "zlib", "core", "left-pad"]
LICENSES = ["MIT", "Apache-2.0", "AGPL-3.0-only", "GPL-3.0-or-later", "MIT OR LGPL-3.0-only", None]
_SERIAL = "3e671687-395b-41f5-a30f-a58921a69b79"


class Reported(Advised):
    """Filled in this process, and asked through the real command."""

    def __init__(self, folder):
        super().__init__(folder)
        self.command = Site(folder)

    def write_beside(self, earlier, files):
        """With the very signatures of an earlier drop, so that its files get their verdicts again."""
        return copytree(earlier, self.write(files), dirs_exist_ok=True)

    def page(self, *refs, name="report.html", **options):
        self.site.report(*refs, output=self.folder / name, **options)
        return self.folder / name

    def matches(self, *arguments):
        return [line["match"] for line in self.command.json(*arguments).lines[:-1]]


def delivered(folder):
    """Two deliveries, with markup wherever a document can put text. The second is entry 2 of the history."""
    reported = Reported(folder)
    odd = package(MARKUP, "1\u202e0", licenses=[{"license": {"name": MARKUP}}])
    bulk = [npm("left-pad", f"1.{number}") for number in range(BULK)]
    again = reported.write({"billing.json": (documents.spdx("billing"), "acme")})
    first = {"gateway-1.json": (product("gateway", npm("lib")), "acme")}
    reported.site.ingest(reported.write_beside(again, first), label="The first")
    second = {
        "gateway-2.json": (product("gateway", npm("lib", "2.0.0"), *bulk, version="2.0"), "acme"),
        "odd &amp; '.json": documents.cyclonedx(
            MARKUP, components=[odd], dependencies=[], vulnerabilities=[vulnerability(MARKUP, odd["bom-ref"])]
        ),
        "vex.json": openvex(says("affected", "pkg:generic/gateway@2.0", name="CVE-2031-7", action_statement=MARKUP)),
        "faulty.json": documents.cyclonedx(components=[*range(FAULTS)]),
        "future.json": documents.cyclonedx(specVersion="9.0"),
        "manual.pdf": b"%PDF-1.7\n",
        **{f"cut-{number:02}.json": "{" + " " * number for number in range(CUT)},
    }
    reported.second = list(reported.site.ingest(reported.write_beside(again, second), label=LABEL))
    return reported


def conflicting(folder, seed):
    """Each document has its own idea of a package's licence, and of a vulnerability's severity and fix."""
    reported, random = Reported(folder), Random(seed)
    files = {}
    for name in "car", "van", "bus", "tram", "ferry":
        signer = random.choice(["acme", "acme", "birch", None])
        for version in random.sample(["1.0", "1.1", "2.0"], random.randint(1, 2)):
            files[f"{name}-{version}.json"] = _sbom(random, name, version), signer
    inner = _sbom(random, "engine", "1.0") | {"serialNumber": f"urn:uuid:{_SERIAL}"}
    link = npm("engine", externalReferences=[{"type": "bom", "url": f"urn:cdx:{_SERIAL}/1"}])
    scoped = package("core", "17.0.0", "pkg:npm/%40angular/core@17.0.0", group="@angular")
    own = link, scoped, npm("lib"), package("zlib", "2.0.0")
    truck = product("truck", *own, vulnerabilities=[vulnerability(CVES[0], "lib@1.0.0", "low")])
    files |= {
        "engine.json": (inner, "acme"),
        "truck.json": (truck, "acme"),
        "copy-of-truck.json": (truck, "birch"),
        "birch-clears-truck.json": (openvex(says("fixed", "pkg:generic/truck@1.0", name=CVES[0])), "birch"),
        "clean.json": (product("clean", npm("harmless")), "acme"),
        "unchecked.json": (product("unchecked", package("requests", "2.0", "pkg:pypi/requests@2.0")), "acme"),
        "old.json": (_sbom(random, "old", "1.0"), "acme"),
    }
    for number, (document, _) in enumerate(random.sample([*files.values()][:6], 4)):
        about, status = document["metadata"]["component"]["purl"], random.choice(["not_affected", "fixed", "affected"])
        said = [says(status, about, name=cve, impact_statement=f"Reason {number}") for cve in random.sample(CVES, 3)]
        files[f"vex-{number}.json"] = openvex(*said), random.choice(["acme", "acme", "birch", None])
    reported.deliver(files)
    reported.feed(
        flaw("GHSA-aaaa-bbbb-0001", "lib", "1.5.0", "CRITICAL", [CVES[0]]),
        flaw("GHSA-aaaa-bbbb-0002", "zlib", "3.0.0", "MODERATE", ["CVE-2031-2000"]),
    )
    reported.kev("CVE-2031-2000")
    reported.epss({CVES[1]: 0.5})
    reported.site.product_retire("old")
    last = next(
        one for one in reversed(reported.site.scan().matches) if one.state == "open" and "truck" not in one.input
    )
    reported.site.triage_set(last.finding.id, product=last.input, status="fixed", reason="Patched here", by="Ops")
    return reported


def _sbom(random, name, version):
    packages, found = [], []
    for each in random.sample(NAMES, 4):
        licence = random.choice(LICENSES)
        packages.append(npm(each, random.choice(["1.0.0", "2.0.0"]), licenses=licence and [{"expression": licence}]))
    for cve in random.sample(CVES, random.randint(1, 3)):
        ref, fix = random.choice(packages)["bom-ref"], f"{random.randint(3, 9)}.0.0"
        affects = [{"ref": ref, "versions": [{"version": fix, "status": "unaffected"}]}]
        found.append(vulnerability(cve, ref, random.choice(["critical", "high", "low", "unknown"]), affects=affects))
    return product(name, *packages, version=version, vulnerabilities=found)
