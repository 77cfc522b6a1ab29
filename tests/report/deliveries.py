"""A delivery with every kind of verdict, and with markup wherever a document can put text."""

from tests import documents
from tests.site import Site

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!-- &amp; '"
FINDING = {"id": "CVE-2021-44228", "ratings": [{"severity": "critical"}], "affects": [{"ref": "log4j"}]}
OTHER_FINDING = {
    "id": "GHSA-xxxx",
    "references": [{"id": "CVE-2020-1"}],
    "ratings": [{"severity": "low"}],
    "affects": [{"ref": "ms"}],
}
BULK = 45


def vex(author, vulnerability, purl):
    claim = {"vulnerability": {"name": vulnerability}, "products": [{"@id": purl}], "status": "fixed"}
    heading = {"@context": "https://openvex.dev/ns/v0.2.0", "@id": "urn:vex:1", "timestamp": "2026-04-01T00:00:00Z"}
    return heading | {"author": author, "version": 1, "statements": [claim]}


def delivered(folder):
    site = Site(folder)
    key = site.trust()
    odd = {"name": MARKUP, "version": "1\u202e0", "licenses": [{"license": {"name": MARKUP}}], "bom-ref": "odd"}
    bulk = [{"name": "left-pad", "version": f"1.{n}", "purl": f"pkg:npm/left-pad@1.{n}"} for n in range(BULK)]
    odd_finding = {"id": MARKUP, "affects": [{"ref": "odd"}]}
    site.write(
        "gateway.json", documents.cyclonedx(vulnerabilities=[FINDING, OTHER_FINDING]) | _with_clean_package(), key
    )
    site.write("billing.json", documents.spdx("billing"), key)
    site.write(
        "odd &amp; '.json",
        documents.cyclonedx(MARKUP, components=[odd, *bulk], dependencies=[], vulnerabilities=[odd_finding]),
    )
    site.write("vex-signed.json", vex("Acme", "CVE-2020-1", documents.MS), key)
    site.write("vex-unsigned.json", vex(MARKUP, "CVE-2021-44228", documents.LOG4J))
    site.write("future.json", documents.cyclonedx(specVersion="9.0"))
    for number in range(12):
        site.write(f"cut-{number:02}.json", "{" + " " * number)
    site.write("manual.pdf", b"%PDF-1.7\n")
    site.first_run = site.ingest()
    assert site.run("report", "--output", "report.html").status == 0
    return site


def _with_clean_package():
    return {"components": [*documents.cyclonedx()["components"], {"name": "zlib", "version": "1.3"}]}
