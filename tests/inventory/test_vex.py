import pytest

from tests.documents import LOG4J, MS, cyclonedx
from tests.inventory.stores import ask, openvex, says, store_of, vulnerability

CVE, GHSA = "CVE-2021-44228", "GHSA-jfh8-c2jp-5v3q"
GATEWAY, DIGEST = "pkg:generic/gateway@1.0.0", "cd" * 32
NOT_AFFECTED = {"analysis": {"state": "not_affected", "justification": "code_not_reachable"}}


def scan(product="gateway", version="1.0.0", **members):
    document = cyclonedx(product, vulnerabilities=[vulnerability(GHSA, "log4j", aliases=[CVE], **members)])
    document["metadata"]["component"] |= {"version": version}
    return document


def states(tmp_path, documents):
    with store_of(tmp_path, documents) as store:
        matches = ask(store, CVE, trust_unsigned_vex=True).matches
    return {match.input: match.state for match in matches}


@pytest.mark.parametrize(
    ("statements", "state"),
    [
        pytest.param([says("not_affected", GATEWAY, LOG4J)], "overruled", id="the package in the product"),
        pytest.param([says("fixed", GATEWAY)], "overruled", id="the whole product"),
        pytest.param([says("not_affected", "gateway")], "overruled", id="the product by name"),
        pytest.param([says("not_affected", LOG4J)], "overruled", id="the package anywhere"),
        pytest.param([says("not_affected", LOG4J.partition("@")[0])], "overruled", id="every version"),
        pytest.param([says("not_affected", f"pkg:oci/image@sha256%3A{DIGEST}")], "overruled", id="an image's digest"),
        pytest.param([says("not_affected", GATEWAY, name=GHSA)], "overruled", id="under another name"),
        pytest.param([says("not_affected", f"pkg:oci/gateway@sha256%3A{'ef' * 32}")], "open", id="another image"),
        pytest.param([says("not_affected", "pkg:generic/portal@1.0.0", LOG4J)], "open", id="another product"),
        pytest.param([says("not_affected", "pkg:generic/gateway@2.0.0", LOG4J)], "open", id="another release"),
        pytest.param([says("not_affected", GATEWAY, MS)], "open", id="another package"),
        pytest.param([says("fixed", LOG4J.replace("14", "17"))], "open", id="another version"),
        pytest.param([says("not_affected", GATEWAY, name="CVE-2021-45046")], "open", id="another vulnerability"),
        pytest.param([says("under_investigation", GATEWAY)], "open", id="undecided"),
        pytest.param([says("not_affected", GATEWAY), says("affected", GATEWAY)], "open", id="a tie"),
        pytest.param(
            [says("affected", GATEWAY), says("fixed", GATEWAY, timestamp="2026-03-01T23:30:00-01:00")],
            "overruled",
            id="the later instant",
        ),
    ],
)
def test_what_a_statement_covers(tmp_path, statements, state):
    document = scan()
    document["metadata"]["component"]["hashes"] = [{"alg": "SHA-256", "content": DIGEST}]
    assert states(tmp_path, {"scan.json": document, "vex.json": openvex(*statements)})["scan.json"] == state


def test_an_sbom_speaks_for_its_own_product_only(tmp_path):
    documents = {
        "own.json": scan(**NOT_AFFECTED),
        "same-release.json": scan(),
        "next-release.json": scan(version="2.0.0"),
        "other.json": scan("portal"),
        "folder.json": scan(".", "", **NOT_AFFECTED),
        "other-folder.json": scan(".", ""),
    }
    overruled = {name for name, state in states(tmp_path, documents).items() if state == "overruled"}
    assert overruled == {"own.json", "same-release.json", "folder.json"}


def test_a_statement_may_name_a_range(tmp_path):
    affects = [{"ref": "app", "versions": [{"range": "vers:generic/>=1.0|<2.0", "status": "unaffected"}]}]
    findings = [vulnerability(CVE, "app", affects=affects, **NOT_AFFECTED)]
    vex = scan(version="") | {"components": [], "dependencies": [], "vulnerabilities": findings}
    documents = {"1.json": scan(), "2.json": scan(version="2.0.0"), "vex.json": vex}
    assert states(tmp_path, documents) == {"1.json": "overruled", "2.json": "open", "vex.json": "statement"}


def test_a_statement_does_not_say_that_a_package_is_there(tmp_path):
    with store_of(tmp_path, {"vex.json": openvex(says("not_affected", GATEWAY, LOG4J))}) as store:
        assert ask(store, "log4j-core").matches == []


def test_only_a_signed_statement_overrules_and_nothing_is_hidden(site):
    key, vex = site.trust(), openvex(says("not_affected", GATEWAY, LOG4J, justification="component_not_present"))
    site.write("scan.json", scan(), signed_by=key)
    site.write("vex.json", vex)
    site.ingest()

    unsigned = site.json("find", CVE, "--exit-code")
    finding, statement = (line["match"] for line in unsigned.lines[:-1])
    assert (unsigned.status, finding["state"], statement["state"]) == (20, "open", "statement")
    assert [(s["author"], s["provenance"]["verified"], s["decides"]) for s in finding["vex"]] == [
        ("Gateway PSIRT", False, False)
    ]
    assert "does not overrule" in site.run("find", CVE).text
    assert site.run("find", CVE, "--exit-code", "--trust-unsigned-vex").status == 21  # No feed covers the SBOM.
    site.run("store", "dismiss", "scan.json", "--reason", "Its supplier scans it.")
    assert site.run("find", CVE, "--exit-code", "--trust-unsigned-vex").status == 0

    site.write("vex.json", vex, signed_by=key)
    site.ingest()

    signed = site.run("find", CVE, "--exit-code")
    assert signed.status == 0
    assert "log4j-core 2.14.1  OVERRULED" in signed.text
    assert (
        "not_affected (component_not_present), says Gateway PSIRT on 2026-03-02 in vex.json, signed by vendor"
        in signed.text
    )
    assert site.json("find", "log4j-core", "--severity", "high").lines[0]["match"]["state"] == "overruled"


def test_a_scoped_signer_overrules_only_within_its_scope(site):
    acme, birch = (site.trust(None, "--scope", f"{name}/*", name=name) for name in ("acme", "birch"))
    site.write("acme/scan.json", scan("gateway"), signed_by=acme)
    site.write("birch/scan.json", scan("portal"), signed_by=birch)
    site.write("birch/vex.json", openvex(says("not_affected", LOG4J)), signed_by=birch)
    site.ingest()

    matches = [line["match"] for line in site.json("find", CVE).lines[:-1]]

    assert [match["state"] for match in matches] == ["open", "overruled", "statement"]
    assert "outside its signer's scope" in site.run("find", CVE).text


def test_the_same_words_under_two_ids_are_printed_once(site):
    site.write("scan.json", scan())
    site.write("vex.json", openvex(*(says("not_affected", GATEWAY, LOG4J, name=name) for name in (CVE, GHSA))))
    site.ingest()

    assert len(site.json("scan").lines[0]["match"]["vex"]) == 2
    assert site.run("scan").text.count("VEX: not_affected") == 1
