"""Who may speak, about what, and that every command agrees."""

import json
import sqlite3

import pytest

import kit
from kit.model.grants import Grant, Grants
from kit.model.verdict import Signer
from tests.documents import LOG4J, MS, cyclonedx
from tests.inventory.stores import ask, bom, openvex, package, says, store_of, vulnerability
from tests.inventory.test_vex import CVE, GATEWAY, NOT_AFFECTED, scan

OTHER, SERIAL = "CVE-2021-45046", "11111111-2222-4333-8444-555555555555"


def judged(tmp_path, document, *others, term=CVE):
    with store_of(tmp_path, {"scan.json": document} | {f"v{n}.json": one for n, one in enumerate(others)}) as store:
        return [match for match in ask(store, term, trust_unsigned_vex=True).matches if match.input == "scan.json"]


def state(tmp_path, document, *others):
    [match] = judged(tmp_path, document, *others)
    return match.state


def on(month, status):
    return openvex(says(status, GATEWAY, timestamp=f"2026-0{month}-01T00:00:00Z"))


def cdx_vex(ref, analysis="not_affected", subject=None, **affected):
    entry = {"id": CVE, "analysis": {"state": analysis}, "affects": [{"ref": ref, **affected}]}
    metadata = {"timestamp": "2026-03-02T00:00:00Z", "component": subject}
    return {"bomFormat": "CycloneDX", "specVersion": "1.6", "metadata": metadata, "vulnerabilities": [entry]}


@pytest.mark.parametrize(
    ("said", "expected", "reasons"),
    [
        ([("stranger", 3, "fixed")], "open", ["not_authorized"]),
        ([("team", 3, "fixed")], "overruled", [None]),
        ([("owner", 3, "affected"), ("owner", 4, "fixed")], "overruled", [None, "outdated"]),
        ([("owner", 3, "affected"), ("team", 4, "fixed")], "open", ["contradicted", None]),
        ([("owner", 3, "fixed"), ("stranger", 4, "affected")], "open", [None, "contradicted"]),
        ([("stranger", 3, "affected"), ("owner", 4, "fixed")], "overruled", [None, "not_authorized"]),
        ([("owner", 3, "fixed"), (None, 4, "affected")], "overruled", ["unsigned", None]),
    ],
)
def test_who_may_speak(site, said, expected, reasons):
    keys = {name: site.trust(name=name) for name in ("owner", "stranger")}
    keys["team"] = site.trust(None, "--vex-for", "scan.*", name="team")
    site.write("scan.json", scan(), signed_by=keys["owner"])
    for who, month, status in said:
        site.write(f"vex-{month}.json", on(month, status), signed_by=keys.get(who))
    site.ingest()

    match = site.json("find", CVE).lines[0]["match"]

    assert (match["state"], [line.get("ignored") for line in match["vex"]]) == (expected, reasons)


def test_a_changed_grant_holds_for_stored_statements(site):
    key = site.trust(name="team")
    site.write("scan.json", scan())
    site.write("vex.json", on(3, "fixed"), signed_by=key)
    seen = []
    for options in ["--vex-for", "*"], ["--vex-for", "other/*"], ["--vex-for", "*"], [], ["--no-vex-for"]:
        site.trust(key, *options, name="team")
        site.ingest()
        seen.append(site.run("find", CVE, "--exit-code").status)
    assert seen == [21, 20, 21, 21, 20]  # No feed covers the SBOM, so an overruled finding is no all-clear.


def test_signers_that_are_one():
    grants = Grants(
        {"a": Grant(("x/*",)), "b": Grant(("x/*",)), "c": Grant(("x/*", "y/*")), "ca": Grant()}, {"ca.pem": "ca"}
    )
    a, b, c = (Signer("detached", key, key, scope="x/*").party(grants) for key in "abc")
    first, other = (
        Signer("x509", "1", "ca.pem", subject, authority="ca").party(grants) for subject in ("CN=a", "CN=b")
    )

    assert a == b != c
    assert first == Signer("x509", "2", "ca.pem", "CN=a").party(grants) != other


def test_a_future_statement_that_an_old_release_stored(tmp_path):
    with store_of(tmp_path, {"scan.json": scan(), "1.json": on(3, "affected"), "2.json": on(5, "fixed")}) as store:
        path = store.path
    db = sqlite3.connect(path)
    with db:
        db.execute("INSERT INTO settings VALUES ('unchecked_dates', ?)", [b'[1,"2026-04-01T00:00:00Z"]'])
    db.close()

    match = kit.open(path).find(CVE, trust_unsigned_vex=True).matches[-1]

    assert (match.state, [line.ignored for line in match.vex]) == ("open", ["future", None])


@pytest.mark.parametrize(
    ("cleared", "expected"),
    [([OTHER], "open"), ([CVE], "open"), ([CVE, OTHER], "overruled"), (["ALAS-1"], "overruled")],
)
def test_an_advisory_is_cleared_when_all_its_cves_are(tmp_path, cleared, expected):
    document = cyclonedx(vulnerabilities=[vulnerability("ALAS-1", "log4j", aliases=[CVE, OTHER])])
    assert state(tmp_path, document, openvex(*(says("fixed", LOG4J, name=name) for name in cleared))) == expected


@pytest.mark.parametrize(
    "named", [{"name": OTHER, "aliases": ["X-1"]}, {"name": "X-1"}, {"name": "Y-1", "aliases": [CVE, OTHER]}]
)
def test_a_shared_advisory_is_no_alias(tmp_path, named):
    document = cyclonedx(vulnerabilities=[vulnerability(name, "log4j", aliases=["X-1"]) for name in (CVE, OTHER)])
    matches = judged(tmp_path, document, openvex(says("fixed", LOG4J, vulnerability=named)))
    assert [match.state for match in matches if match.finding.id == CVE] == ["open"]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (says("fixed", LOG4J + "?classifier=tests"), "open"),
        (says("fixed", LOG4J + "?type=jar&repository_id=x"), "overruled"),
        (says("fixed", "pkg:maven/another/log4j-core@2.14.1"), "open"),
        (says("fixed", "log4j-core"), "open"),
        (says("fixed", "pkg:npm/gateway"), "open"),
        (says("fixed", LOG4J, timestamp="soon"), "open"),
        (says("fixed", LOG4J, products=[{"@id": LOG4J, "hashes": ["ab"]}]), "open"),
        (says("fixed", LOG4J, products=[{"@id": LOG4J, "hashes": {"sha-256": "ef" * 32}}]), "open"),
        (says("fixed", LOG4J, vulnerability={"@id": f"https://nvd.example/vuln-detail/{CVE}"}), "overruled"),
        (says("fixed", "", products=[{"@id": "urn:x", "identifiers": {"cpe22": "cpe:/a:h:gw:1.0.0"}}]), "overruled"),
        (says("fixed", "", products=[{"@id": "urn:x", "identifiers": {"cpe22": "cpe:/a:h:gw:2.0.0"}}]), "open"),
    ],
)
def test_identifiers(tmp_path, statement, expected):
    document = scan()
    document["metadata"]["component"]["cpe"] = "cpe:2.3:a:h:gw:1.0.0:*:*:*:*:*:*:*"
    assert state(tmp_path, document, openvex(statement)) == expected


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        ("pkg:oci/gw", "overruled"),
        ("pkg:oci/gw?repository_url=r.example/h/gw&tag=1.0", "overruled"),
        ("pkg:docker/h/gw@1.0?repository_url=r.example", "overruled"),
        ("r.example/h/gw:1.0", "overruled"),
        ("pkg:oci/gw?tag=1.0.0", "open"),
        ("pkg:oci/gw?repository_url=r.example/other/gw", "open"),
        (f"pkg:oci/gw@sha256:{'ef' * 32}?tag=1.0", "open"),
    ],
)
def test_images(tmp_path, named, expected):
    document = scan()
    document["metadata"]["component"] = {"type": "container", "name": "r.example/h/gw:1.0", "bom-ref": "app"}
    assert state(tmp_path, document, openvex(says("fixed", named, LOG4J))) == expected


@pytest.mark.parametrize(("direct", "expected"), [(["ms"], "overruled"), (["ms", "side"], "open")])
def test_an_inner_module(tmp_path, direct, expected):
    edges = {"app": direct, "ms": ["log4j"]} | ({"side": ["log4j"]} if "side" in direct else {})
    document = scan() | {"dependencies": [{"ref": ref, "dependsOn": on} for ref, on in edges.items()]}
    document["components"].append({"name": "side", "bom-ref": "side"})
    assert state(tmp_path, document, openvex(says("not_affected", MS, LOG4J))) == expected


GW = {"name": "gateway", "bom-ref": "p"}


@pytest.mark.parametrize(
    ("vex", "expected"),
    [
        (cdx_vex(f"urn:cdx:{SERIAL}/1#log4j"), "overruled"),
        (cdx_vex(f"urn:cdx:{SERIAL}/1"), "overruled"),
        (openvex(says("fixed", f"urn:cdx:{SERIAL}/1", LOG4J)), "overruled"),
        (openvex(says("fixed", f"urn:cdx:{SERIAL}/1", MS)), "open"),
        (cdx_vex(f"urn:cdx:{SERIAL}/2#log4j"), "open"),
        (cdx_vex(f"urn:cdx:{SERIAL}/1#ms"), "open"),
        (cdx_vex(f"urn:cdx:{SERIAL}/1#log4j", versions=[{"version": "2.17.0"}]), "open"),
        (cdx_vex(f"urn:cdx:{SERIAL.replace('1', '9')}/1#{LOG4J}", subject=GW), "open"),
        (cdx_vex("p", subject=GW, versions=[{"version": "1.0.0"}]), "overruled"),
        (cdx_vex("p", "resolved", GW, versions=[{"range": "vers:generic/<2", "status": "affected"}]), "open"),
        (cdx_vex("p", subject=GW | {"version": "1.0.0"}, versions=[{"version": "2.0.0"}]), "open"),
        (cdx_vex("p", subject=GW, versions=["2.0"]), "open"),
        (cdx_vex("p", subject=GW, versions=[{}]), "open"),
        (cdx_vex("p", subject=GW, versions=[{"range": "vers:generic/"}]), "open"),
        (cdx_vex(7, subject=GW), "open"),
    ],
)
def test_cyclonedx_statements(tmp_path, vex, expected):
    assert state(tmp_path, scan() | {"serialNumber": f"urn:uuid:{SERIAL}"}, vex) == expected


def test_a_patch_clears_another_documents_finding(tmp_path):
    sbom = scan() | {"vulnerabilities": []}
    sbom["components"][0]["pedigree"] = {"patches": [{"resolves": [{"type": "security", "id": CVE}]}]}
    assert state(tmp_path, scan(), sbom) == "overruled"


def test_a_clashing_ref_has_the_finding_twice_and_clears_neither(tmp_path):
    twins = [package(name, "1", **{"bom-ref": "c"}) for name in "ab"]
    matches = judged(tmp_path, bom(*twins, vulnerabilities=[vulnerability(CVE, "c", **NOT_AFFECTED)]))
    assert [(match.component.name, match.state) for match in matches] == [("a", "open"), ("b", "open")]


def test_canonicals_header_and_a_statements_words(tmp_path):
    vex = openvex(says("affected", LOG4J, action_statement="Upgrade.", impact_statement="Reachable."))
    [match] = judged(tmp_path, scan(), {"statements": vex.pop("statements"), "metadata": vex})
    assert [(s.author, s.detail, s.action) for s in match.vex] == [("Gateway PSIRT", "Reachable.", "Upgrade.")]


@pytest.mark.parametrize(
    ("trusted", "expected", "analysis"), [(False, "open", "in_triage"), (True, "overruled", "not_affected")]
)
def test_diff_and_export_give_the_state(tmp_path, trusted, expected, analysis):
    with store_of(tmp_path, {"1.json": scan(version="0.9"), "2.json": scan(**NOT_AFFECTED)}) as store:
        site = kit.open(store.path)
        old, new = (file.input_hash for file in site.list())
        [change] = site.diff(old, new, trust_unsigned_vex=trusted).changes
        exported, table = (
            site.export(new, format=name, trust_unsigned_vex=trusted).files[0].content
            for name in ("cyclonedx-json", "csv")
        )

    [entry] = json.loads(exported)["vulnerabilities"]
    assert (change.state_before, change.state_after) == ("open", expected)
    assert (entry["analysis"]["state"], entry["affects"]) == (analysis, [{"ref": "log4j"}])
    assert {"name": "ingest-kit:state", "value": expected} in entry["properties"]
    assert f"{expected})".encode() in table
