"""A store of format 1 opens whole. `several-runs` holds one, with the answers that release 0.1.0 gave from it."""

import json
import lzma
import shutil
import subprocess
import sys

import pytest

import kit
from kit.formats.builder import RecordBuilder
from kit.model.record import MAPPING_VERSION
from tests.documents import cyclonedx
from tests.site import ROOT, environment
from tests.store.test_disks import mounted, system

RELEASED = ROOT / "tests" / "released" / "0.1.0" / "several-runs"
STORE = lzma.decompress((RELEASED / "store.db.xz").read_bytes())
ANSWERS = json.loads(lzma.decompress((RELEASED / "answers.json.xz").read_bytes()))
# Release 0.1.0 let acme's statement clear an unsigned copy of its SBOM too.
_, _, _, COPY, _ = ANSWERS["find CVE-2099-0001"]
COPY["match"]["state"], COPY["match"]["vex"][0]["decides"] = "open", False
ANSWERS["find CVE-2099-0001"][-1]["summary"]["needingAttention"] += 1
KILLED = """
import os, sys, kit
from kit.store.database import Store
from kit.store.occurrences import Occurrences
steps, save = [], Occurrences.save
def counting(*record):
    steps.append(save(*record))
    len(steps) == int(sys.argv[1]) and os.kill(os.getpid(), 9)
Occurrences.save = counting
Store._configure = lambda self: self._db.execute("PRAGMA cache_size = 1")  # So that changes reach the file at once.
kit.open().list()
"""


@pytest.fixture
def old(site):
    site.store.write_bytes(STORE)
    shutil.copytree(RELEASED / "trust-root", site.root)
    return site


def includes(new, old):
    """Whether all that the old answer said is still said. A record's hash follows today's mapping."""
    if isinstance(old, dict):
        return all(name == "outputHash" or (name in new and includes(new[name], old[name])) for name in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(includes, new, old))
    return new == old


def assert_answers_as_before(site, *options):
    for question, lines in ANSWERS.items():
        now = site.json(*question.split(), *options).lines
        assert includes(now, lines), question


def format_of(site):
    return site.rows("PRAGMA user_version")[0][0]


def test_it_migrates_in_place_and_loses_no_answer(old):
    deliveries = old.rows("SELECT * FROM deliveries")

    assert b"up to date" in old.run("list").stderr

    assert format_of(old) == 2
    assert_answers_as_before(old)
    assert old.rows("SELECT * FROM deliveries") == deliveries != []
    assert old.run("store", "check").status == 0
    assert old.run("list").stderr == b""


def test_it_keeps_its_root_its_policies_and_its_runs(old):
    old.write("new.json", cyclonedx("new"))
    site = kit.open(old.store, trust_root=old.root)

    assert old.json("ingest", "drop").error["code"] == "E4006"
    assert len(site.history()) == 5
    assert site.recheck().changes == []  # One needs `--allow-untrusted` to stay in, and one its policy to stay out.
    assert {(gap.kind, gap.input) for gap in site.list_gaps()} == {
        ("rejected", "birch/broken.json"),
        ("rejected", "cedar/relay.spdx.json"),
        ("rejected", "late.json"),
        ("unread", "birch/parts.xlsb"),
        ("empty", "birch/empty.json"),
    }
    assert [change.kind for change in site.history_entry(4)[1].products] == ["withdrawn"]


@pytest.mark.parametrize("documents", [1, 4])
def test_a_kill_leaves_format_1_as_it_was(old, documents):
    killed = subprocess.run([sys.executable, "-c", KILLED, str(documents)], cwd=old.folder, env=environment())

    assert killed.returncode == -9
    assert old.store.read_bytes() != STORE
    assert (format_of(old), old.rows("PRAGMA integrity_check")) == (1, [("ok",)])
    assert_answers_as_before(old)


@pytest.mark.parametrize("trouble", ["ro", f"size={len(STORE) + 65536}"], ids=["read-only", "full"])
def test_where_it_cannot_be_written_it_still_answers(old, trouble):
    old.write("new.json", cyclonedx("new"))
    with mounted(old.folder / "disk", "mount", "-t", "tmpfs", "tmpfs") as disk:
        store = shutil.copy(old.store, disk)
        system("mount", "-o", f"remount,{trouble}", disk)

        assert_answers_as_before(old, "--store", store)
        assert old.run("store", "check", "--store", store).status == 0
        assert old.ingest("--store", store).error["code"] == "E4005"
        assert (disk / old.store.name).read_bytes() == STORE


def test_a_dry_check_and_a_merge_only_read_it(old):
    merged = old.json("store", "merge", old.store, "--store", "new.db", "--trust-root", "root", schema="ingest-output")

    assert old.run("store", "check", "--dry-run").status == 0
    assert old.store.read_bytes() == STORE
    assert (merged.outcomes["birch/drop.zip!/portal.json"], merged.outcomes["birch/parts.xlsb"]) == (
        "verified",
        "skipped",
    )


def test_a_sqlite_without_the_old_index_module_opens_it(old):
    old.store.write_bytes(STORE.replace(b"USING fts5", b"USING none"))

    assert_answers_as_before(old)
    assert old.run("store", "check").status == 0


def test_a_damaged_original_keeps_its_record(old):
    old.rows("UPDATE blobs SET packed = substr(packed, 1, 20) WHERE hash IN (SELECT hash FROM documents)")

    assert includes(old.json("find", "log4j-core").lines[:-1], ANSWERS["find log4j-core"][:-1])


def map_better(patch):
    def build(out):
        for package in out.components:
            package.purl = package.purl.replace("npm/ms", "npm/better")
        return usual(out)

    usual = RecordBuilder.build
    patch.setattr(RecordBuilder, "build", build)


def test_a_better_mapping_reaches_stored_records_without_the_media(site, monkeypatch):
    site.write("a.json", cyclonedx())
    site.ingest()
    shutil.rmtree(site.drop)
    map_better(monkeypatch)
    opened = kit.open(site.store)
    assert opened.find("pkg:npm/better").matches == []

    monkeypatch.setattr("kit.store.tables.MAPPING_VERSION", MAPPING_VERSION + 1)

    [match] = opened.find("pkg:npm/better").matches
    [listed] = opened.list()
    assert match.component.purl == "pkg:npm/better@2.1.3"
    assert listed.result.output.output_hash == kit.hashing.b3(opened.show("gateway").canonical)
    assert opened.store_check().documents == 1


@pytest.mark.parametrize("removes", [False, True])
def test_what_an_older_kit_writes_after_a_newer_one_is_derived_again(site, monkeypatch, removes):
    def as_newer(ask):
        with monkeypatch.context() as patch:
            patch.setattr("kit.store.tables.MAPPING_VERSION", MAPPING_VERSION + 1)
            map_better(patch)
            return ask()

    opened, mark = kit.open(site.store, jobs=1), "SELECT value FROM settings WHERE name = 'mapping_version'"
    as_newer(lambda: opened.ingest(site.write("a.json", cyclonedx())))
    opened.find("ms")
    assert int(site.rows(mark)[0][0]) == MAPPING_VERSION + 1

    opened.store_remove("gateway", reason="unused") if removes else opened.ingest(site.write("b.json", cyclonedx("b")))

    assert int(site.rows(mark)[0][0]) == MAPPING_VERSION
    assert len(as_newer(lambda: opened.find("pkg:npm/better").matches)) == (0 if removes else 2)
