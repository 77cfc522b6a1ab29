"""Invented feeds, and short ways to add them."""

import io
import json
import zipfile
from contextlib import contextmanager

import kit
from kit.inventory.feeds import LoadedFeeds
from kit.inventory.view import View

DATE = "2026-05-01T00:00:00Z"


def affected(name="example:widget", fixed="2.0", ecosystem="Maven"):
    ranges = [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": fixed}]}]
    return {"package": {"ecosystem": ecosystem, "name": name}, "ranges": ranges}


def osv(number, *entries, modified=DATE, **members):
    stated = {"id": f"TEST-{number}", "modified": modified, "aliases": [f"CVE-2099-{number}"]}
    return stated | {"affected": list(entries or [affected()])} | members


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, bytes | str) else json.dumps(content))
    return packed.getvalue()


def export(*records):
    return zipped({f"{record['id']}.json": record for record in records})


def kev(*numbers):
    entries = [{"cveID": f"CVE-2099-{number}", "dateAdded": DATE[:10]} for number in numbers]
    return {"title": "Invented", "catalogVersion": "1", "count": len(entries), "vulnerabilities": entries}


def cpe_match(product="widget", version="*", vulnerable=True, update="*", **bounds):
    return {
        "vulnerable": vulnerable,
        "criteria": f"cpe:2.3:a:example:{product}:{version}:{update}:*:*:*:*:*:*",
    } | bounds


def nvd(number, *nodes, operator=None, **members):
    configuration = {"operator": operator, "nodes": [{"operator": "OR", "cpeMatch": node} for node in nodes]}
    stated = {"id": f"CVE-2099-{number}", "lastModified": DATE, "vulnStatus": "Analyzed"}
    return {"cve": stated | {"configurations": [configuration]} | members}


def nvd_file(*records):
    return {"resultsPerPage": len(records), "format": "NVD_CVE", "version": "2.0", "vulnerabilities": list(records)}


def cve5(number, *versions, state="PUBLISHED", **members):
    product = {"cpes": ["cpe:2.3:a:example:widget:*:*:*:*:*:*:*:*"], "versions": list(versions)} | members
    about = {"cveId": f"CVE-2099-{number}", "state": state, "dateUpdated": DATE}
    return {"dataType": "CVE_RECORD", "cveMetadata": about, "containers": {"cna": {"affected": [product]}}}


def opened(site, **options):
    return kit.open(site.store, trust_root=site.root if site.root.exists() else None, **options)


def add(site, path="", *, name=None, replace=False, **options):
    return opened(site, **options).feed_add(site.drop / path, name=name, replace=replace)


def outcomes(lines):
    return [line.result.status if line.result else line.error.code if line.error else "skipped" for line in lines]


@contextmanager
def loaded(site):
    with opened(site).opened() as store:
        yield LoadedFeeds(View(store))
