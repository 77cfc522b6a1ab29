"""What a target gets of the site's inventory, and what it is said not to get."""

import json

import pytest

import kit
from tests.documents import LOG4J, cyclonedx
from tests.push import pushing
from tests.push.pushing import OPTIONS, outcomes
from tests.push.stand_in import KEY, after_import, drop
from tests.server.serving import WRITER, serving
from tests.site import Site

GATEWAY, CVE = ("gateway", "1.0.0"), "CVE-2021-44228"
REPORTED = [{"id": CVE, "affects": [{"ref": "log4j"}]}]


def push(site, target, *options):
    return pushing.push(site, target.url, *options, to="dependency-track")


def openvex(status="not_affected", package=LOG4J):
    said = {"vulnerability": {"name": CVE}, "products": [{"@id": package}], "status": status}
    said |= {"justification": "vulnerable_code_not_present"} if status == "not_affected" else {}
    head = {"@context": "https://openvex.dev/ns/v0.2.0", "@id": "urn:x", "author": "Acme", "version": 1}
    return head | {"timestamp": "2026-03-02T00:00:00Z", "statements": [said]}


@pytest.fixture
def cleared(site, sender, target):
    """Delivers an SBOM, with its signer's VEX."""
    target.advisories["NVD", CVE] = {"log4j-core"}, []

    def deliver(vex=None, **changes):
        key = site.trust()
        site.write("gateway.json", cyclonedx(**changes), signed_by=key)
        site.write("vex.json", vex or openvex(), signed_by=key)
        assert site.ingest().status == 0

    return deliver


def states(target):
    return [one["analysis"].get("state") for one in target.findings(GATEWAY)]


def analyses(run):
    outcome = run.by_input["gateway.json"]["delivery"]["analyses"]
    return outcome["applied"], outcome["unconfirmed"], [one["why"] for one in outcome["notApplied"]]


def test_documents_go_in_first_seen_order_without_the_retired_and_superseded(site, sender, target):
    opened = kit.open(site.store)
    for name, document in ("z", cyclonedx("z")), ("m", cyclonedx("m")), ("a", cyclonedx("a")), ("r", cyclonedx("r")):
        opened.ingest(site.write(f"{name}.json", document))
    opened.ingest(site.write("m.json", cyclonedx("m", version=2)), site.write("broken.json", "{"))
    retired = opened.product_retire("r")

    run = push(site, target)

    assert [name for name, _ in target.projects] == ["z", "a", "m"]
    assert sorted(line["skipped"]["reason"][:10] for line in run.lines if "skipped" in line) == [
        "Retired: r",
        "Superseded",
    ]
    summary = run.lines[-1]["summary"]
    assert [gap["input"] for gap in summary["gapsLeft"]] == ["broken.json"]
    assert summary["decisionsLeft"] == [{"entry": retired.number, "kind": "retire"}]
    text = site.run("push", target.url, *OPTIONS, "--to", "dependency-track").text
    assert all(
        words in text for words in ("Retired: r@1.0.0", "broken.json: rejected", f"entry {retired.number}, retire")
    )


def test_every_licence_arrives_in_one_entry_and_a_new_id_fails_nothing(site, sender, target):
    stated = {
        "both": ["MIT", "Apache-2.0"],
        "new": ["Zlib"],
        "mixed": ["MIT", "Acme terms (2020)"],
        "text": ["Acme terms"],
    }
    components = [
        {"type": "library", "name": name, "version": "1", "licenses": [{"license": {"name": text}} for text in texts]}
        for name, texts in stated.items()
    ]
    site.write("gateway.json", cyclonedx(components=components, dependencies=[]))
    site.ingest()
    target.newer_licenses = {"Zlib"}

    assert outcomes(push(site, target)) == ["delivered"]
    assert {name: set(text.split(" AND ")) for name, text in target.licenses(GATEWAY).items()} == {
        "both": {"MIT", "Apache-2.0"},
        "new": {"Zlib"},
        "mixed": {"MIT", "LicenseRef-Acme-terms-2020"},
        "text": {"Acme terms"},
    }


@pytest.mark.parametrize("reported", [[], REPORTED], ids=["found only there", "reported here too"])
def test_a_statement_arrives_once_and_is_withdrawn_when_it_stops_counting(site, target, cleared, reported):
    cleared(vulnerabilities=reported)
    for _ in range(2):
        run = push(site, target)
        assert (analyses(run), states(target), len(target.uploads)) == ((1, 0, []), ["NOT_AFFECTED"], 2)
    assert list(target.projects) == [GATEWAY]
    assert "go with" in run.by_input["vex.json"]["skipped"]["reason"]

    kit.open(site.store).store_remove("vex.json", reason="Sent in error")
    assert (push(site, target).status, states(target)) == (0, ["IN_TRIAGE"])


def test_a_statement_that_does_not_count_here_clears_nothing_there(site, sender, target):
    target.advisories["NVD", CVE] = {"log4j-core"}, []
    site.write("gateway.json", cyclonedx(vulnerabilities=[REPORTED[0] | {"analysis": {"state": "not_affected"}}]))
    site.write("vex.json", openvex())
    site.ingest()
    run = push(site, target)
    assert (states(target), len(target.uploads), run.by_input["gateway.json"]["delivery"]["findingsLeft"]) == (
        [None],
        1,
        1,
    )
    assert "none of its statements" in run.by_input["vex.json"]["skipped"]["reason"]


def test_it_goes_under_the_id_that_the_target_knows_and_clears_no_other_cve(site, target, cleared):
    cleared(vulnerabilities=REPORTED)
    target.advisories = {
        ("GITHUB", "GHSA-jfh8-c2jp-5v3q"): ({"log4j-core"}, [{"cveId": CVE, "ghsaId": "GHSA-jfh8-c2jp-5v3q"}]),
        ("OSV", "DSA-1"): ({"log4j-core"}, [{"cveId": CVE}, {"cveId": "CVE-2021-45046"}]),
        ("NVD", "CVE-2021-45046"): ({"log4j-core"}, [{"cveId": CVE}]),
    }
    push(site, target)
    assert states(target) == ["NOT_AFFECTED", None, None]


def test_what_does_not_arrive_is_named(site, target, cleared):
    cleared(vulnerabilities=REPORTED)
    known, target.advisories = target.advisories, {}
    assert analyses(push(site, target)) == (0, 0, ["no_finding"])

    target.advisories, target.denied = known, {"VULNERABILITY_ANALYSIS"}
    assert analyses(push(site, target)) == (0, 0, ["not_permitted"])
    assert "lacks VULNERABILITY_ANALYSIS" in site.run("push", target.url, *OPTIONS, "--to", "dependency-track").text

    target.denied, target.analyses[GATEWAY, "log4j", CVE] = set(), {"state": "EXPLOITABLE", "isSuppressed": False}
    assert (analyses(push(site, target)), states(target)) == ((0, 0, ["analysed_there"]), ["EXPLOITABLE"])


def test_a_package_that_the_target_cannot_tell_from_another_is_not_cleared(site, target, cleared):
    log4j = cyclonedx()["components"][0]
    twin = log4j | {"bom-ref": "twin", "purl": f"{LOG4J}?classifier=tests"}
    cleared(openvex(package=twin["purl"]), components=[log4j, twin], dependencies=[])
    assert (set(analyses(push(site, target))[2]), states(target)) == ({"indistinct"}, [None, None])


@pytest.mark.parametrize("reported", [[], REPORTED])
def test_without_sight_of_the_findings_what_is_named_here_is_sent_once(site, target, cleared, reported):
    cleared(vulnerabilities=reported)
    target.denied = {"VIEW_VULNERABILITY"}
    for _ in range(2):
        assert (analyses(push(site, target)), states(target), len(target.uploads)) == ((0, 1, []), ["NOT_AFFECTED"], 2)
    kit.open(site.store).store_remove("vex.json", reason="Sent in error")
    assert (push(site, target).status, states(target)) == (0, ["IN_TRIAGE"])


@pytest.mark.parametrize(("fault", "status"), [(drop, 13), (after_import(drop), 0)])
def test_a_lost_answer_is_read_back_and_not_sent_again(site, target, cleared, fault, status):
    cleared()
    target.script = [None, fault]
    assert [(push(site, target).status, len(target.uploads)) for _ in range(2)] == [(status, 2)] * 2


def test_the_reasons_for_a_400_are_escaped_details(site, sender, target):
    sender()
    problem = {"title": "The uploaded BOM is invalid", "errors": [f"$.a: \x1b[2J\n{KEY}", *["x" * 9000] * 30]}
    target.always = lambda exchange: exchange.answer(400, problem)

    error = push(site, target).only
    text = site.run("push", target.url, *OPTIONS, "--to", "dependency-track").text

    assert (error["code"], error["details"]["remoteReasons"][0]) == ("E4013", problem["title"])
    assert (error["details"]["moreRemoteReasons"], len(json.dumps(error)) < 12_000) == (12, True)
    assert "$.a: " in text and "\x1b" not in text and KEY not in text


def test_a_kit_that_has_removed_a_document_refuses_it_and_takes_the_others(site, sender, tmp_path_factory):
    sender(3)
    other = Site(tmp_path_factory.mktemp("other"))
    opened = kit.open(other.store)
    opened.ingest(other.write("a.json", cyclonedx()))
    opened.store_remove("a.json", reason="r")
    (site.folder / "key").write_text(WRITER)
    with serving(other) as server:
        assert outcomes(pushing.push(site, server.url)) == ["E4013", "delivered", "delivered"]


def test_triage_arrives_with_its_reason_and_leaves_when_undone(site, target, cleared):
    cleared(openvex("under_investigation"), vulnerabilities=REPORTED)
    opened = kit.open(site.store)
    decided = opened.triage_set(CVE, product="gateway", status="not_affected", reason="JNDI is off")

    run = push(site, target)
    assert target.analyses[GATEWAY, "log4j", CVE]["detail"] == "ingest-kit: JNDI is off"
    assert (states(target), "decisionsLeft" in run.lines[-1]["summary"]) == (["NOT_AFFECTED"], False)

    opened.triage_undo(decided.number)
    assert (push(site, target).status, states(target)) == (0, ["IN_TRIAGE"])
