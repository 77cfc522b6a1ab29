"""A slip on the command line or in the environment destroys nothing and changes no answer."""

import os
import shutil

import pytest

from tests.documents import cyclonedx
from tests.site import ROOT, Site

WRITERS = {
    "ingest --log": ["ingest", "drop", "--policy", "policy.yaml", "--log"],
    "ingest --bundle": ["ingest", "drop", "--policy", "policy.yaml", "--bundle"],
    "serve --log": ["serve", "--token-file", "absent", "--policy", "policy.yaml", "--log"],
    "export": ["export", "0", "--output"],
    "report": ["report", "--output"],
    "bundle create": ["bundle", "create", "--output"],
}


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("filled"))
    site.write("a.json", cyclonedx(), signed_by=site.trust())
    site.policy("{}")
    assert site.ingest().status == 0
    shutil.copy(site.store, site.folder / "other.db")
    (site.folder / "link").symlink_to(site.store)
    os.link(site.drop / "a.json", site.folder / "twin")
    return site


def contents(site):
    return {path: path.read_bytes() for path in site.folder.rglob("*") if path.is_file()}


def refusals(site, command, targets):
    before = contents(site)
    codes = {site.json(*command, target).error["message"].partition(" would ")[2][:7] for target in targets}
    assert contents(site) == before
    return codes


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_no_output_replaces_a_store_a_trust_root_or_its_key(filled, command):
    targets = "ingest-kit.db", "ingest-kit.db-journal", "link", "other.db", "root/root-0001.json", "root.key"
    assert refusals(filled, command, targets) == {"replace"}


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_no_output_becomes_a_version_of_a_trust_root(filled, command):
    targets = "root/root-0003.json", "root/ROOT-0009.JSON", "root/root-0003.json/inside"
    assert refusals(filled, command, targets) == {"be take"}


def test_no_output_replaces_an_input(filled):
    assert refusals(filled, WRITERS["ingest --log"], ["drop/a.json", "drop/a.json.sig", "twin"]) == {"replace"}
    assert refusals(filled, WRITERS["serve --log"], ["policy.yaml"]) == {"replace"}
    assert refusals(filled, ["serve", "--token-file", "vendor.pub", "--log"], ["vendor.pub"]) == {"replace"}


@pytest.mark.parametrize(
    "command", [["ingest", "drop"], ["recheck"], ["store", "merge", "other.db"], ["serve", "--token-file", "tokens"]]
)
def test_a_forgotten_trust_root_stops_the_run(filled, command):
    (filled.folder / "tokens").write_text("secret\n")
    before = filled.store.read_bytes()

    run = filled.json(*command)

    assert (run.status, run.error["code"]) == (5, "E4006")
    assert filled.store.read_bytes() == before


def test_a_merge_into_a_new_store_needs_the_root_too(filled):
    assert filled.json("store", "merge", "other.db", "--store", "new.db").error["code"] == "E4006"


def test_a_forgotten_root_does_not_get_round_its_scopes(site):
    site.trust(None, "--scope", "acme/*")
    site.write("a.json", cyclonedx())

    assert site.ingest().outcomes == {"a.json": "E2010"}
    assert site.json("ingest", "drop").error["code"] == "E4006"


def test_forgetting_the_demo_root_rejects_nothing_either(site):
    site.run("ingest", ROOT / "samples", "--trust-root", ROOT / "trust-roots" / "demo")

    assert site.json("ingest", ROOT / "samples").error["code"] == "E4006"


@pytest.mark.parametrize(
    ("name", "value"), [("VERSION", "0.1.0"), ("SEVERITY", "critical"), ("KIND", "license"), ("CSV", "1")]
)
def test_no_variable_narrows_an_answer(filled, name, value):
    assert filled.run("find", "log4j-core", **{f"INGEST_KIT_{name}": value}) == filled.run("find", "log4j-core")


def test_no_variable_loosens_a_check_or_drops_a_file(site):
    site.write("a.json", cyclonedx(), signed_by=site.trust(None, "--not-after", "2026-01-01"))
    site.write("b.json", cyclonedx("b"))
    site.write("b.json.sig", b"untrusted comment: minisign")
    loosening = {"AS_OF": "2025-01-01", "ALLOW_UNTRUSTED": "1", "EXCLUDE": "*.json", "DRY_RUN": "1"}

    run = site.ingest(**{f"INGEST_KIT_{name}": value for name, value in loosening.items()})

    assert run.outcomes == {"a.json": "E2004", "b.json": "E4009"}
    assert site.store.exists()


@pytest.mark.parametrize("option", ["--log", "--bundle"])
@pytest.mark.parametrize("side_file", ["a.json.sig", "SHA256SUMS"])
def test_no_output_replaces_a_side_file_of_a_named_input(site, option, side_file):
    document, side = site.write("a.json", cyclonedx()), site.write(side_file, "irreplaceable")

    assert site.ingest(option, side, path=document).error["code"] == "E4001"
    assert side.read_text() == "irreplaceable"
