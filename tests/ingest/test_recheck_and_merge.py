import pytest

from tests.documents import cyclonedx, spdx
from tests.site import Site, dsse, new_key, statement

SIGNING = "--root-key", "root.key", "--date", "2026-07-01"


def recheck(site, *options):
    return site.json("recheck", "--trust-root", "root", *options)


def verified_matches(site):
    matches = [line["match"] for line in site.json("find", "log4j-core").lines if "match" in line]
    return {match["input"]: match["provenance"]["verified"] for match in matches}


@pytest.fixture
def two_vendors(site):
    first, second = site.trust(name="first"), site.trust(name="second")
    site.write("first/a.json", cyclonedx("a"), signed_by=first)
    site.write("first/b.json", dsse(statement(cyclonedx("b")), first))
    site.write("second/c.json", spdx("c"), signed_by=second)
    assert site.ingest().status == 0
    return site


def test_a_revocation_reaches_what_is_stored_without_the_media(two_vendors):
    site = two_vendors
    site.drop.rename(site.folder / "gone")
    site.run("trust", "revoke", "root", "first.pub", *SIGNING)

    run = recheck(site)

    assert (run.status, run.outcomes) == (3, {"first/a.json": "E2005", "first/b.json": "E2005"})
    assert run.lines[-1]["summary"]["changed"] == 2
    assert verified_matches(site) == {"second/c.json": True}
    assert recheck(site).lines[-1]["summary"]["changed"] == 0


def test_an_ingest_under_a_root_with_a_new_revocation_applies_it_to_the_whole_store(two_vendors):
    site = two_vendors
    site.run("trust", "revoke", "root", "first.pub", *SIGNING)

    run = site.ingest(path=site.write("d.json", cyclonedx("d")))

    assert (run.status, run.outcomes) == (0, {"d.json": "unsigned"})
    assert b"first/a.json" in run.stderr
    assert verified_matches(site) == {"d.json": False, "second/c.json": True}


def test_forgetting_the_trust_root_rejects_nothing(two_vendors):
    assert two_vendors.json("recheck").error["code"] == "E4006"
    assert set(verified_matches(two_vendors).values()) == {True}


def test_a_rejection_is_lifted_once_its_signer_is_trusted(site):
    site.trust(name="other")
    late = new_key()
    site.write("a.json", cyclonedx(), signed_by=late)
    assert site.ingest().outcomes == {"a.json": "E2003"}
    site.trust(late)

    run = recheck(site)

    assert (run.status, run.outcomes) == (0, {"a.json": "verified"})
    assert run.lines[0]["previous"] == {"code": "E2003", "signers": [], "warnings": [], "unmet": None}
    assert verified_matches(site) == {"a.json": True}


def test_each_document_keeps_its_policy_unless_one_is_given(site):
    site.trust()
    site.ingest("--require-signature", path=site.write("unsigned.json", cyclonedx("a")))
    site.ingest("--allow-untrusted", path=site.write("stranger.json", cyclonedx("b"), signed_by=new_key()))

    assert recheck(site).outcomes == {}
    assert recheck(site, *site.policy("{}")).outcomes == {"stranger.json": "E2003", "unsigned.json": "unsigned"}


def test_a_warning_that_comes_or_goes_is_a_change(site):
    site.write("a.json", cyclonedx("a"), signed_by=site.trust())
    site.ingest()
    dated = "--as-of", "2027-01-01"

    run = site.run("recheck", "--trust-root", "root", *dated, *site.policy("freshness: {maxAgeDays: 1}"))

    assert run.status == 0
    assert run.text.splitlines()[1].split("  ") == ["a.json", "verified by 1 key", "verified by 1 key, W3003"]
    assert "W3003 stale_data" in run.text
    assert "1 changed of 1 file" in run.text
    assert recheck(site, "--as-of", "2027-03-01").outcomes == {}
    assert recheck(site, *site.policy("{}")).lines[0]["previous"]["warnings"] == ["W3003"]


def test_a_further_unmet_rule_is_a_change_though_its_warning_is_old(site):
    parts = [{"name": name, "version": "1", "licenses": [{"license": {"id": name}}]} for name in ("MIT", "ISC")]
    site.trust()
    site.write("a.json", cyclonedx("a") | {"components": parts})
    site.ingest(*site.policy("licenses: {deny: [MIT]}"))
    assert recheck(site).outcomes == {}

    text = site.run("recheck", "--trust-root", "root", *site.policy("licenses: {deny: [MIT, ISC]}")).text

    assert all(part in text for part in ("W3006 for other reasons", "ISC is denied", "1 changed"))
    assert "W3001 provenance_unknown" not in text


def test_a_merge_judges_by_the_receiving_root_and_only_reads_the_other(two_vendors, tmp_path_factory):
    sender, receiver = two_vendors, Site(tmp_path_factory.mktemp("receiver"))
    sender.write("absent.json.sig", "AAAA")
    sender.ingest()
    receiver.trust(name="own")
    receiver.run("trust", "add", "root", sender.folder / "second.pub", *SIGNING)
    before = sender.store.read_bytes()

    runs = [receiver.json("store", "merge", sender.store, "--trust-root", "root", schema="ingest-output") for _ in "12"]

    assert runs[0] == runs[1]
    assert runs[0].outcomes == {
        "absent.json": "E4002",
        "first/a.json": "E2003",
        "first/b.json": "E2003",
        "second/c.json": "verified",
    }
    assert verified_matches(receiver) == {"second/c.json": True}
    assert sender.store.read_bytes() == before


def test_a_store_is_not_merged_into_itself(two_vendors):
    assert two_vendors.json("store", "merge", "ingest-kit.db").error["code"] == "E4001"


def test_a_flag_or_its_variable_adds_to_each_documents_policy(site):
    once = site.write("a.json", cyclonedx("a"), signed_by=site.trust())
    assert site.ingest(*site.policy("signatures: {threshold: 2}"), path=once).outcomes == {"a.json": "E2010"}
    site.ingest(path=site.write("b.json", cyclonedx("b")))

    run = site.json("recheck", "--trust-root", "root", INGEST_KIT_REQUIRE_SIGNATURE="1")

    assert run.outcomes == {"b.json": "E2010"}
    assert verified_matches(site) == {}
