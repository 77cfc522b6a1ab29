import os
import sqlite3
import threading
from contextlib import closing

import pytest

from kit.model.arrival import Arrival, SideFile
from kit.store.pending import Blob, hashes_of, packing_once
from tests.documents import cyclonedx, spdx
from tests.site import NO_WAIT, finish


def test_content_is_stored_once_and_each_arrival_keeps_its_verdict(site):
    site.write("signed.json", cyclonedx(), signed_by=site.trust())
    site.write("copy.json", cyclonedx())
    site.write("broken.json", "{")

    runs = [site.ingest() for _ in range(2)]

    assert runs[1].outcomes == {"broken.json": "E2008", "copy.json": "unsigned", "signed.json": "verified"}
    counts = [
        site.rows(f"SELECT count(*) FROM {name}")[0][0] for name in ("documents", "blobs", "arrivals", "verdicts")
    ]
    assert counts == [1, 3, 3, 3]


def test_a_stored_document_is_judged_by_todays_root_policy_and_side_files(site):
    path = site.write("a.json", cyclonedx(), signed_by=site.trust())
    assert site.ingest().outcomes == {"a.json": "verified"}

    assert site.ingest(*site.policy("acceptedTools: [{name: other}]")).outcomes == {"a.json": "E2009"}
    assert site.ingest().outcomes == {"a.json": "verified"}
    path.with_suffix(".json.sig").unlink()
    assert site.ingest("--require-signature").outcomes == {"a.json": "E2010"}


def test_other_bytes_under_a_known_name_are_read(site):
    site.write("a.json", cyclonedx())
    site.ingest()
    site.write("a.json", spdx())

    assert site.ingest().only["output"]["format"] == "spdx-json"
    assert site.rows("SELECT count(*) FROM documents") == [(2,)]


def test_a_dry_run_writes_nothing(site):
    site.write("a.json", cyclonedx())

    assert site.ingest("--dry-run").status == 0
    assert not site.store.exists()


def test_a_lock_that_stays_is_e1006_after_its_retries(site):
    site.write("a.json", cyclonedx())
    site.ingest()
    with closing(sqlite3.connect(site.store)) as other:
        other.execute("BEGIN EXCLUSIVE")

        run = site.ingest(*site.policy("retries: {exponential: {initialMs: 10}, maxAttempts: {E1006: 1}}"))

    assert (run.status, run.error["code"], run.error["retryable"]) == (10, "E1006", True)
    assert (run.error["attempt"], run.error["maxAttempts"]) == (1, 1)
    assert 10 <= run.error["retryAfter"] <= 11


def test_a_lock_that_passes_is_waited_out(site):
    site.write("a.json", cyclonedx())
    expected = site.ingest(*site.policy(NO_WAIT))
    other = sqlite3.connect(site.store, check_same_thread=False)
    other.execute("BEGIN EXCLUSIVE")
    threading.Timer(3, other.close).start()

    assert finish(site.start("ingest", "drop", "--json", *site.policy(NO_WAIT))) == expected


@pytest.mark.parametrize(("change", "code"), [("user_version = 3", "E4006"), ("application_id = 7", "E4005")])
@pytest.mark.parametrize("command", [["ingest", "drop"], ["list"], ["store", "check"]])
def test_a_newer_store_or_another_programs_is_refused_untouched(site, change, code, command):
    site.write("a.json", cyclonedx())
    site.ingest()
    site.rows(f"PRAGMA {change}")
    before = site.store.read_bytes()

    assert site.json(*command).error["code"] == code
    assert site.store.read_bytes() == before


def test_a_file_that_is_no_store_is_left_alone(site):
    path = site.write("a.json", cyclonedx())
    before = path.read_bytes()
    site.write("b.json", spdx())

    assert site.ingest("--store", path).error["code"] == "E4005"
    assert path.read_bytes() == before


def test_reading_creates_no_store(site):
    assert site.json("list").error["code"] == "E4002"
    assert not site.store.exists()


def test_what_many_documents_share_is_packed_once():
    listing = SideFile("SHA256SUMS", os.urandom(1 << 16))
    carrier = Arrival("drop.zip", os.urandom(1 << 16), (listing,))

    pack = packing_once()
    blobs = [hashes_of(Arrival(name, b"{}", (), carrier), Blob.of(b"{}"), pack)[1] for name in ("a", "b")]

    assert [one is other for one, other in zip(*blobs, strict=True)] == [False, True, True]


def test_documents_that_share_more_packages_than_are_looked_up_at_once(site):
    packages = [{"name": f"lib{chr(97 + n % 26)}", "version": f"1.{n}"} for n in range(24_000)]
    site.write("a.json", cyclonedx("a", components=packages[:16_000], dependencies=[]))
    site.write("b.json", cyclonedx("b", components=packages[4_000:] + packages[-3:], dependencies=[]))

    site.ingest()

    assert site.rows("SELECT count(*) FROM packages") == [(24_000 + 2,)]
    assert site.rows("SELECT count(*) FROM occurrences") == [(16_000 + 20_000 + 2,)]
    assert site.run("store", "check").status == 0
