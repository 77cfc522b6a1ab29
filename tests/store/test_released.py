"""What a release wrote must open in every later one. The folders under tests/released are never made again."""

import lzma
import shutil

import pytest

from tests.documents import cyclonedx
from tests.site import ROOT

TAMPERED = "acme/scheduler-5.0.3-tampered.cdx.json"


@pytest.fixture(params=sorted((ROOT / "tests" / "released").iterdir()), ids=lambda folder: folder.name)
def old(request, site):
    site.store.write_bytes(lzma.decompress((request.param / "store.db.xz").read_bytes()))
    shutil.copytree(request.param / "trust-root", site.root)
    shutil.copy(request.param / "bundle.zip", site.folder)
    return site


def test_the_store_is_whole_and_answers(old):
    matches = [line["match"] for line in old.json("find", "log4j-core", "--version", "<2.17").lines[:-1]]

    assert old.run("store", "check", "--dry-run").status == 0
    assert [(m["component"]["version"], m["provenance"]["verified"]) for m in matches] == [
        ("2.16.0", True),
        ("2.14.1", True),
        ("2.9.1", False),
    ]
    assert TAMPERED in old.run("list", "--rejected").text
    assert old.run("export", matches[0]["inputHash"], "--format", "original", "--output", "out/").status == 0
    assert old.ingest("--dry-run", path="out").only["output"]["provenance"]["verified"]
    assert old.run("report", "--output", "report.html").status == 0
    assert old.run("bundle", "create", "--output", "later.zip").status == 0


def test_its_verdicts_stand_under_its_trust_root_and_it_takes_more(old):
    old.write("new.json", cyclonedx())

    assert old.json("recheck", "--trust-root", "root").lines == [
        {"summary": {"accepted": 3, "acceptedWithWarnings": 1, "rejected": 2, "skipped": 0, "changed": 0}}
    ]
    assert old.ingest().outcomes == {"new.json": "unsigned"}
    assert old.run("store", "check").status == 0


def test_the_bundle_is_shown_and_replays(old):
    assert old.run("bundle", "show", "bundle.zip").status == 0
    assert "1 reproduced, 0 fixed, 0 different" in old.run("bundle", "replay", "bundle.zip").text


def test_feeds_and_decisions_survive(site):
    site.store.write_bytes(lzma.decompress((ROOT / "tests/released/0.2.0/store.db.xz").read_bytes()))

    matches = [line["match"] for line in site.json("scan", "billing").lines[:-1]]

    assert {match["finding"]["id"]: match["state"] for match in matches} == {
        "CVE-2099-0002": "overruled",
        "CVE-2099-0004": "open",
    }
    assert "portal" not in site.run("list", "--gaps").text
