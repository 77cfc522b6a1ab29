"""The site's decisions as OpenVEX, for scanners and for other sites."""

import json
import subprocess
import sys
import zipfile

import pytest

import kit
from tests.export.checks import NO_NETWORK, require
from tests.inventory.advised import CVE, GHSA, Advised, flaw, npm, product
from tests.inventory.test_triage import REASON, clear, scan, states
from tests.site import SHARED, as_bytes, needs_shared


@pytest.mark.parametrize(
    ("status", "member"),
    [("not_affected", "impact_statement"), ("affected", "action_statement"), ("fixed", "status_notes")],
)
def test_a_statement_names_each_release_that_is_decided_now(tmp_path, status, member):
    desk = Advised(tmp_path)
    site = desk.deliver({"a.json": scan(aliases=[GHSA])})
    site.triage_undo(clear(site, status="under_investigation").number)
    clear(kit.open(site.store_path, as_of="2026-07-01"), status=status, by="Ops")
    desk.deliver({"b.json": scan("2.0"), "c.json": scan("3.0", lib="1.0.1")})

    document = json.loads(content := site.triage_export())

    parts = [{"@id": "pkg:npm/lib@1.0.0"}]
    products = [{"@id": f"pkg:generic/gateway@{one}", "subcomponents": parts} for one in ("1.0", "2.0")]
    for_trivy = parts[0] | {"subcomponents": parts, "identifiers": {"purl": "pkg:generic/gateway@2.0"}}
    assert document["statements"] == [
        {
            "vulnerability": {"name": CVE, "aliases": [GHSA]},
            "timestamp": "2026-07-01T00:00:00Z",
            "products": products + [for_trivy] * (status != "affected"),
            "status": status,
            member: REASON,
        }
    ]
    assert (document["timestamp"], site.triage_export()) == ("2026-07-01T00:00:00Z", content)


def test_without_decisions_nothing_is_written(tmp_path):
    with pytest.raises(kit.KitError) as refusal:
        Advised(tmp_path).deliver({"a.json": scan()}).triage_export(output=tmp_path / "vex.json")

    assert (refusal.value.code, (tmp_path / "vex.json").exists()) == ("E4002", False)


@pytest.mark.parametrize("purl", ["pkg:generic/gateway@1.0", "pkg:npm/gateway", None])
def test_read_back_it_clears_what_was_decided_and_no_more(tmp_path, purl):
    files = {"a.json": scan(), "b.json": scan("2.0"), "c.json": scan(name="billing")}
    files["a.json"]["metadata"]["component"]["purl"] = purl
    files["b.json"]["metadata"]["component"]["purl"] = purl and purl.replace("1.0", "2.0")
    desk = Advised(tmp_path)
    site = desk.deliver({"a.json": files["a.json"]})
    decision = clear(site, ref="gateway@1.0")
    exported = site.triage_export()
    site.triage_undo(decision.number)

    desk.deliver(files | {"vex.json": exported})

    assert states(site, trust_unsigned_vex=True) == {"a.json": "overruled", "b.json": "open", "c.json": "open"}


@needs_shared
@pytest.mark.parametrize("has_graph", [True, False])
@pytest.mark.parametrize("has_purl", [True, False])
def test_trivy_applies_it_to_the_same_sbom_alone(tmp_path, has_purl, has_graph):
    require("trivy")
    records = flaw(), flaw("GHSA-dddd-eeee-ffff", "other", aliases=["CVE-2031-1002"])
    (tmp_path / "osv/npm").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "osv/npm/all.zip", "w") as archive:
        for record in records:
            archive.writestr(f"{record['id']}.json", as_bytes(record))
    subprocess.run([sys.executable, SHARED / "tools/make_trivy_db.py", "osv", "cache"], cwd=tmp_path, check=True)
    graph = [{"ref": "app", "dependsOn": ["other@1.0.0"]}, {"ref": "other@1.0.0", "dependsOn": ["lib@1.0.0"]}]
    files = {name: product(name, npm("lib"), npm("other"), dependencies=graph * has_graph) for name in ("a", "b")}
    if not has_purl:
        del files["a"]["metadata"]["component"]["purl"]
    desk = Advised(tmp_path)
    drop = desk.write({f"{name}.json": file for name, file in files.items()})
    desk.site.ingest(drop / "a.json")
    clear(site := desk.feed(*records), ref="a")

    def left(name):
        offline = "--cache-dir cache --cache-backend memory --skip-db-update --offline-scan --skip-version-check"
        command = [*NO_NETWORK, "trivy", "sbom", drop / name, *offline.split(), "-f", "json", "--vex", "vex.json"]
        report = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
        return sorted(one["PkgName"] for result in report["Results"] for one in result.get("Vulnerabilities", []))

    site.triage_export(output=tmp_path / "vex.json")
    assert left("a.json") == ["other"]
    site.ingest(drop / "b.json")
    site.triage_export(output=tmp_path / "vex.json")
    assert left("b.json") == ["lib", "other"]
    site.triage_export(output=tmp_path / "vex.json", product="a@1.0")
    assert left("a.json") == ["other"]
