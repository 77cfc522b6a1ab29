"""A site with feeds of invented advisories."""

import json

from tests.advisories.feeds import fixed_in
from tests.inventory.deliveries import Deliveries
from tests.inventory.stores import bom, package

CVE, GHSA = "CVE-2031-1001", "GHSA-aaaa-bbbb-cccc"


def npm(name, version="1.0.0", **members):
    return package(name, version, f"pkg:npm/{name}@{version}", **members)


def product(name, *packages, version="1.0", **changes):
    document = bom(*packages, product=name, **changes)
    document["metadata"]["component"] |= {"version": version, "purl": f"pkg:generic/{name}@{version}"}
    return document


def flaw(id_=GHSA, name="lib", fixed="2.0.0", severity="HIGH", aliases=(CVE,), ecosystem="npm", **more):
    rating = {"database_specific": {"severity": severity}} if severity else {}
    dated = {"modified": "2026-01-01T00:00:00Z"}
    return fixed_in(id_, ecosystem, name, fixed, aliases=list(aliases), **dated | rating | more)


class Advised(Deliveries):
    def feed(self, *records, name="ours"):
        return self.add({f"{record['id']}.json": record for record in records}, name=name)

    def kev(self, *cves):
        entries = [{"cveID": cve, "dateAdded": "2026-01-02", "vulnerabilityName": "A flaw"} for cve in cves]
        catalogue = {"catalogVersion": "2026.01.02", "dateReleased": "2026-01-02T00:00:00Z", "vulnerabilities": entries}
        return self.add({"kev.json": json.dumps(catalogue)})

    def epss(self, scores):
        return self.add({"epss_scores-2026-01-03.csv": "cve,epss\n" + "".join(f"{c},{s}\n" for c, s in scores.items())})

    def add(self, files, **options):
        self.site.feed_add(self.write(files), replace=True, **options)
        return self.site
