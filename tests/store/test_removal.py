"""`store remove`: nothing of the document stays in the file, and the history still verifies."""

import hashlib
import io
import lzma
import os
import pty
import random
import shutil
import sqlite3
import time
import zipfile
from contextlib import closing, suppress

import pytest

import kit
from kit.hashing import b3
from kit.ingest import batch, pipeline
from kit.ingest.withholding import Carriers, withhold
from kit.inventory.view import View
from kit.model.arrival import Arrival
from kit.model.policy import Policy
from kit.parsing import compress
from kit.store.database import Store
from kit.store.tables import Tables
from tests.documents import bulky, cyclonedx
from tests.judging import rules
from tests.server.serving import serving
from tests.site import ROOT, as_bytes, dsse, finish, statement
from tests.store.test_disks import small_disk, system  # noqa: F401

MARK = "zq7secret"


def secret(**changes):
    """With the marker in every kind of value that the store keeps somewhere."""
    package = {
        "type": "library",
        "bom-ref": "p",
        "name": f"{MARK}-lib",
        "version": "1",
        "purl": f"pkg:npm/{MARK}-purl@1",
        "licenses": [{"license": {"name": f"{MARK} licence"}}],
        "externalReferences": [{"type": "bom", "url": f"urn:cdx:11111111-2222-4333-8444-555555555555/1#{MARK}"}],
    }
    analysis = {"state": "not_affected", "detail": MARK}
    document = cyclonedx(
        f"{MARK}-product", vulnerabilities=[{"id": f"X-{MARK}", "affects": [{"ref": "p"}], "analysis": analysis}]
    )
    document["components"].append(package)
    document["metadata"]["tools"]["components"][0]["name"] = f"{MARK}-tool"
    return document | changes


def id_of(content):
    return b3(as_bytes(content))


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), as_bytes(content))
    return packed.getvalue()


def holds(store, marker=MARK):
    """In the file or beside it: plain, or in a compressed value, whether a row still leads to that or not."""
    raw = b"".join(path.read_bytes() for path in store.parent.glob(store.name + "*"))
    values = [raw]
    for piece in raw.split(b"\x28\xb5\x2f\xfd")[1:]:
        with suppress(compress.zstd.ZstdError):
            values.append(compress.zstd.ZstdDecompressor().decompress(b"\x28\xb5\x2f\xfd" + piece))
    with closing(sqlite3.connect(store)) as db:
        values += [
            compress.unpack(row[0]) for row in db.execute("SELECT packed FROM blobs UNION SELECT packed FROM records")
        ]
    return any(marker.encode() in value.lower() for value in values)


def remove(site, *arguments):
    return site.json("store", "remove", *arguments, "--reason", "Holds a password", schema="store-remove-output")


def assert_sound(site):
    opened = kit.open(site.store)
    opened.store_check(dry_run=True)
    for entry in opened.history():
        opened.history_entry(entry.number)


def listed(site):
    return [one.input for one in kit.open(site.store).list()]


def test_every_trace_goes_under_every_name_and_the_history_still_verifies(site):
    key = site.trust()
    subject = {"name": "sbom.json", "digest": {"sha256": hashlib.sha256(as_bytes(secret())).hexdigest()}}
    site.write("kept.json", cyclonedx())
    site.write("a/sbom.json", secret())
    site.write("a/sbom.json.att", dsse(statement(secret()) | {"subject": [subject]}, key))
    site.write("b/sbom.json", secret(), signed_by=key)
    site.write("c/forged.json", secret())
    site.write("c/forged.json.sig", "AAAA")
    site.write("invalid.json", secret(components={MARK: 1}))
    assert {"verified", "E2008"} <= set(site.ingest().outcomes.values())
    site.run("recheck", "--trust-root", "root", "--strict")
    site.run("recheck", "--trust-root", "root", *site.policy("{}"))
    site.rows("INSERT INTO deliveries VALUES ('t', 'i', ?, 'delivered', ?, '1', NULL, NULL)", id_of(secret()), MARK)
    with closing(sqlite3.connect(site.store)) as db:  # What a rebuild leaves where SQLite does not clear free pages.
        db.executescript("PRAGMA secure_delete = OFF; CREATE TABLE old AS SELECT * FROM packages; DROP TABLE old")
    pinned = kit.open(site.store).history()[-1].hash
    assert holds(site.store)

    [line] = remove(site, "b/sbom.json", "invalid.json").lines

    assert {one["input"] for one in line["erased"]["documents"]} >= {"a/sbom.json", "c/forged.json", "invalid.json"}
    assert (line["entry"]["kind"], line["entry"]["decision"]["reason"]) == ("remove", "Holds a password")
    assert line["entry"]["decision"]["documents"][0]["inputHash"] == id_of(secret())
    assert not holds(site.store)
    assert site.rows("SELECT hash FROM blobs") == [(id_of(cyclonedx()),)]
    assert site.run("store", "check", "--expect-history-hash", pinned).status == 0
    assert_sound(site)
    assert [match.input for match in kit.open(site.store).find("log4j-core").matches] == ["kept.json"]
    assert site.run("find", "Apache-2.0", "--exit-code").status == 20
    assert not kit.open(site.store).list_gaps()
    assert (
        site.run("report", "--output", "r.html").status == site.run("bundle", "create", "--output", "b.zip").status == 0
    )


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE verdicts SET crc = 0, line = x'', arrival = NULL",
        "DELETE FROM verdicts WHERE arrival IS NULL",
        "UPDATE verdicts SET (crc, line) = (SELECT crc, line FROM verdicts WHERE arrival) WHERE arrival IS NULL",
    ],
)
def test_the_check_accepts_only_what_the_entry_erased(site, edit):
    site.write("a.json", cyclonedx())
    site.write("b.json", secret())
    site.ingest()
    remove(site, "b.json")
    site.rows(edit)
    with pytest.raises(kit.KitError) as raised:
        kit.open(site.store).store_check(dry_run=True)
    assert "history" in [damage.part for damage in raised.value.damage]


def test_removed_bytes_stay_out_until_they_are_restored(site):
    site.write("sbom.json", secret())
    site.ingest()
    other = shutil.copy(site.store, site.folder / "other.db")
    remove(site, id_of(secret())[:15])

    with serving(site) as service:
        uploaded = service.put(secret())
    runs = site.ingest(), site.json("store", "merge", other, schema="store-merge-output")

    for line in uploaded.json, *(run.lines[0] for run in runs):
        assert "entry 2 " in line["skipped"]["reason"]
    assert [uploaded.status, *(run.status for run in runs)] == [200, 0, 0]
    assert not holds(site.store)
    assert not kit.open(site.store).list_gaps()
    assert remove(site, id_of(secret())).lines[0]["entry"]["number"] == 2

    assert (
        site.json("store", "restore", id_of(secret())[:15], schema="history-output").lines[0]["entry"]["kind"]
        == "restore"
    )
    assert site.json("store", "restore", id_of(secret())).error["code"] == "E4002"
    assert site.ingest().outcomes == {"sbom.json": "unsigned"}
    assert_sound(site)


def test_a_signed_archive_takes_its_other_members_along_and_cannot_carry_it_back(site):
    key = site.trust()
    site.write(
        "drop.zip", zipped({"s.json": secret(), "x.json": cyclonedx("x"), "y.json": cyclonedx("y")}), signed_by=key
    )
    site.write("y.json", cyclonedx("y"))
    site.ingest()

    said = site.run("store", "remove", "drop.zip!/s.json", "--reason", "r").text

    assert "drop.zip!/x.json" in said.partition("Taken along")[2]
    assert (holds(site.store), listed(site)) == (False, ["y.json"])
    assert [gap.input for gap in kit.open(site.store).list_gaps()] == ["drop.zip!/x.json"]
    assert_sound(site)

    site.write("new.zip", zipped({"in.zip": zipped({"t.json": secret()}), "z.json": cyclonedx("z")}), signed_by=key)
    again = site.ingest("--exclude", "in.zip")
    assert {name for name, outcome in again.outcomes.items() if outcome != "skipped"} == {"y.json"}
    assert "entry 3 " in again.by_input["new.zip!/z.json"]["skipped"]["reason"]
    assert not holds(site.store)

    site.write("x.json", cyclonedx("x"))
    site.ingest()
    assert [gap.input for gap in kit.open(site.store).list_gaps()] == ["new.zip!/z.json"]


def test_an_archive_goes_even_if_the_document_was_never_taken_from_it(site):
    site.write("drop.zip", zipped({"s.json": secret(), "x.json": cyclonedx("x")}), signed_by=site.trust())
    site.write("loose.json", secret())
    site.ingest("--exclude", "s.json")

    assert [one["input"] for one in remove(site, "loose.json").lines[0]["erased"]["takenAlong"]] == ["drop.zip!/x.json"]
    assert not holds(site.store)


def test_a_ref_must_name_one_document_and_what_that_superseded_returns(site):
    corrected = cyclonedx(components=cyclonedx()["components"][1:], dependencies=[])
    for document in cyclonedx(), corrected:
        site.write("gateway.json", document)
        site.ingest()
    assert not kit.open(site.store).find("log4j-core").matches

    for ref in "gateway", "gateway@1.0.0", "gateway.json", id_of(corrected)[3:6]:
        assert remove(site, ref).error["code"] == "E4001"
    assert remove(site, id_of(corrected), "absent").error["code"] == "E4002"
    assert len(listed(site)) == 2

    remove(site, id_of(corrected))
    assert [match.input_hash for match in kit.open(site.store).find("log4j-core").matches] == [id_of(cyclonedx())]
    assert_sound(site)


def test_an_attestation_that_is_a_document_of_its_own_is_named_and_kept(site):
    site.write("a.json", secret())
    site.write("b.att.json", dsse(statement(secret()), site.trust()))
    site.ingest()
    assert (
        [one["input"] for one in remove(site, "a.json").lines[0]["erased"]["similar"]] == listed(site) == ["b.att.json"]
    )


@pytest.mark.parametrize("taken_along", [False, True])
def test_what_was_erased_and_arrives_again_does_not_supersede_its_correction(site, taken_along):
    key, opened = site.trust(), kit.open(site.store)
    serial = {"serialNumber": "urn:uuid:11111111-2222-4333-8444-555555555555"}
    old, corrected = cyclonedx(components=cyclonedx()["components"][1:], dependencies=[], **serial), cyclonedx(**serial)
    first = ("a.zip", zipped({"old.json": old, "s.json": secret()})) if taken_along else ("old.json", old)
    for name, content in first, ("new.json", corrected):
        site.write(name, content, signed_by=key)
        site.ingest()
    opened.store_remove(erased := id_of(secret() if taken_along else old), reason="r")
    opened.store_restore(erased)
    site.ingest()
    assert [one.input_hash for one in opened.list() if one.standing] == [id_of(old)]


def test_its_statements_stop_counting(site):
    key, finding = site.trust(), {"id": "CVE-2021-44228", "affects": [{"ref": "log4j"}]}
    serial = "11111111-2222-4333-8444-555555555555"
    site.write("a.json", cyclonedx(serialNumber=f"urn:uuid:{serial}", vulnerabilities=[finding]), signed_by=key)
    cleared = finding | {"affects": [{"ref": f"urn:cdx:{serial}/1#log4j"}], "analysis": {"state": "not_affected"}}
    site.write(
        "vex.json", {"bomFormat": "CycloneDX", "specVersion": "1.6", "vulnerabilities": [cleared]}, signed_by=key
    )
    site.ingest()
    assert site.run("find", "CVE-2021-44228", "--exit-code").status == 21  # Overruled, but no feed covers it.
    remove(site, "vex.json")
    assert site.run("find", "CVE-2021-44228", "--exit-code").status == 20


@pytest.mark.parametrize(("typed", "status", "left"), [(b"\n", 12, ["a.json"]), (b"y\n", 0, [])])
def test_it_asks_first_on_a_terminal(site, typed, status, left):
    site.write("a.json", secret())
    site.ingest()
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    run = finish(site.start("store", "remove", "a.json", "--reason", "r", stdin=theirs))
    os.close(ours), os.close(theirs)
    assert (run.status, b"a.json" in run.stderr, listed(site)) == (status, True, left)


def test_a_store_of_the_first_release_keeps_nothing_of_a_removed_document(site):
    site.store.write_bytes(lzma.decompress((ROOT / "tests/released/0.1.0/store.db.xz").read_bytes()))
    opened = kit.open(site.store)
    hashes = {one.input_hash for one in (*opened.list(), *opened.list_rejected()) if one.input_hash}
    name = opened.show(opened.list()[0].input_hash).record.components[0].name.lower()
    assert holds(site.store, name)
    opened.store_remove(*hashes, reason="r")
    assert (holds(site.store, name), site.rows("SELECT hash FROM blobs")) == (False, [])
    assert_sound(site)


def test_no_label_reason_or_removed_document_enters_a_bundle(site):
    site.write("a.json", secret())
    site.write("b.json", cyclonedx())
    site.write("c.json", "{")
    site.ingest("--label", f"{MARK} label")
    site.run("store", "dismiss", "c.json", "--reason", f"{MARK} dismissed")
    site.run("store", "remove", "a.json", "--reason", f"{MARK} reason")
    everything = "--include-names", "--include-inputs"
    site.run("bundle", "create", "--output", "1.zip", *everything)
    site.ingest("--label", f"{MARK} again", "--bundle", "2.zip", *everything)
    site.run("bundle", "create", "--output", "3.zip", *everything)
    for name in "123":
        with zipfile.ZipFile(site.folder / f"{name}.zip") as bundle:
            contents = [bundle.read(member) for member in bundle.namelist()]
        plain = [compress.unpack(data) if compress.is_compressed(data) else data for data in contents]
        assert plain and not any(MARK.encode() in data for data in plain)


def fill(site, *options):
    for number in range(6):
        site.write(
            f"{number}.json",
            bulky(number) | {"properties": [{"name": "n", "value": random.Random(number).randbytes(300_000).hex()}]},
        )
    site.write("s.json", secret())
    assert site.ingest(*options).status == 0


def test_a_kill_at_any_moment_leaves_it_whole_or_gone(site):
    fill(site)
    before, journal = site.store.read_bytes(), site.store.with_name(site.store.name + "-journal")
    for delay in 0, 0.003, 0.01, 0.03, 0.1:
        site.store.write_bytes(before)
        process = site.start("store", "remove", "s.json", "--reason", "r")
        while process.poll() is None and not journal.exists():
            time.sleep(0.0002)
        time.sleep(delay)
        process.kill()
        finish(process)

        kit.open(site.store).store_check()
        assert holds(site.store) == ("s.json" in listed(site))
        kit.open(site.store).store_remove(id_of(secret()), reason="r")
        assert not holds(site.store)
        assert [entry.kind for entry in kit.open(site.store).history()] == ["ingest", "remove"]


def test_a_full_or_read_only_disk_is_named_and_the_next_writer_finishes(site, small_disk):  # noqa: F811
    system("mount", "-o", "remount,size=64m", small_disk)
    at = "--store", site.store
    fill(site, *at)
    system("mount", "-o", "remount,ro", small_disk)
    assert (remove(site, "s.json", *at).error["code"], "s.json" in listed(site)) == ("E4005", True)

    system("mount", "-o", f"remount,rw,size={site.store.stat().st_size}", small_disk)
    assert (remove(site, "s.json", *at).error["code"], "s.json" in listed(site)) == ("E4005", True)

    system("mount", "-o", f"remount,size={site.store.stat().st_size + 900_000}", small_disk)
    error = remove(site, "s.json", *at).error
    assert (error["code"], "traces" in error["message"], "s.json" in listed(site)) == ("E4005", True, False)
    checked = site.json("store", "check", *at, schema="store-check-output")
    assert checked.lines[0]["damage"]["part"] == "removal"

    system("mount", "-o", "remount,size=64m", small_disk)
    assert site.ingest(*at).status == 0
    assert not holds(site.store)
    assert_sound(site)


def test_a_search_that_began_before_is_stopped_and_not_answered_wrongly(site):
    site.write("s.json", secret())
    site.ingest()
    with Store(site.store) as store:
        view = View(store)
        [file] = view.files()
        kit.open(site.store).store_remove("s.json", reason="r")
        for read in lambda: list(view.files()), lambda: view.packages(file.contents.packages):
            with pytest.raises(kit.KitError) as raised:
                read()
            assert raised.value.code == "E1006"


def test_an_ingest_that_read_it_before_does_not_store_it_after(site):
    site.write("s.json", secret())
    site.ingest()
    opened, carriers = kit.open(site.store), Carriers(Policy())
    with Store(site.store) as store:
        [known] = store.read(lambda db: db.documents.known(["s.json"])).values()
        store.write(lambda db: batch.start_run(db, rules()))
        judged = [pipeline.judge(Arrival("s.json", as_bytes(secret())), rules(), known)]
        opened.store_remove("s.json", reason="r")
        assert store.read(lambda db: withhold(db, judged, carriers))[0].verdict.skipped
        opened.store_restore(id_of(secret()))
        with pytest.raises(kit.KitError, match="erased"):  # It counts on bytes that are no longer there.
            withhold(Tables(store._db), judged, carriers)


def test_beside_an_ingest_and_a_search(site):
    fill(site)
    site.write("new.json", cyclonedx("new"))
    commands = ("ingest", "drop"), ("store", "remove", "s.json", "--reason", "r"), ("find", "log4j-core")
    ingest, removal, search = map(finish, [site.start(*command) for command in commands])
    assert (ingest.status, removal.status, search.status in (0, 10)) == (0, 0, True)
    assert not holds(site.store)
    assert "new.json" in listed(site)
    assert_sound(site)
