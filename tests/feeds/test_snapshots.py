"""Which snapshot may replace which, and what survives a fault on the way."""

import hashlib
import os
import signal
import time
from pathlib import Path

import pytest

import kit
from kit.advisories.values import Key, Scope
from kit.ingest import feed_reading
from kit.parsing import compress
from kit.sources import feed_copies
from tests.documents import cyclonedx
from tests.feeds.making import add, affected, cpe_match, export, kev, loaded, nvd, nvd_file, opened, osv, outcomes
from tests.site import finish, new_key
from tests.store.test_disks import mounted

LATER = "2026-05-08T00:00:00Z"
FOUR = [osv(number) for number in range(4)]
WIDGET = Key("Maven", "example:widget")


def bulky(count, modified):
    return export(*(osv(n, affected(f"a:{n}"), modified=modified, details=os.urandom(500).hex()) for n in range(count)))


def test_the_same_snapshot_changes_nothing_however_it_is_packed(site):
    site.write("all.zip", export(*FOUR))
    add(site)
    before = site.store.read_bytes()
    site.write("all.zip", export(*reversed(FOUR)))
    assert outcomes(add(site)) == outcomes(add(site, replace=True)) == ["unchanged"]
    assert site.store.read_bytes() == before


@pytest.mark.parametrize(
    ("records", "why"),
    [
        ([osv(number, modified="2026-04-01T00:00:00Z") for number in range(4)], "older"),
        ([osv(0, modified=LATER)], "over half"),
        ([osv(number, modified=LATER) for number in range(3, 9)], "over half"),
    ],
)
def test_a_doubtful_snapshot_needs_replace(site, records, why):
    site.write("all.zip", export(*FOUR))
    add(site)
    site.write("all.zip", export(*records))

    refused = site.json("feed", "add", "drop", schema="feed-add-output")

    assert (refused.status, refused.only["code"], why in refused.only["message"]) == (5, "E4006", True)
    assert [feed.entry for feed in opened(site).feed_list()] == [1]
    assert outcomes(add(site, replace=True)) == ["replaced"]
    with loaded(site) as feeds:
        assert {entry.advisory for entry in feeds.osv.entries(WIDGET)} == {record["id"] for record in records}


def test_since_is_carried_over_until_the_ranges_change(site):
    site.write("all.zip", export(*FOUR))
    add(site)
    reworded = osv(1, affected() | {"ecosystem_specific": {"note": "new"}}, modified=LATER, summary="Reworded")
    site.write("all.zip", export(osv(0), reworded, osv(2, affected(fixed="2.1")), osv(4)))
    add(site)
    with loaded(site) as feeds:
        assert [feeds.osv.since([WIDGET], [f"TEST-{number}"]) for number in range(5)] == [1, 1, 2, 0, 2]


def test_the_provider(site):
    debian = [affected("zlib", ecosystem=f"Debian:{release}") for release in (11, 12)]
    site.write("debian.zip", export(osv(1, *debian), osv(2, *debian, withdrawn=LATER)))
    site.write("kev.json", kev(1))
    site.write("nvd.json", nvd_file(nvd(1, [cpe_match()])))
    add(site)
    with loaded(site) as feeds:
        keys = [Key("Debian", "zlib", release) for release in ("12", None, "10")]
        feeds.osv.load([*keys, *(Key("Debian", str(number), "12") for number in range(5000))])
        assert [len(feeds.osv.entries(key)) for key in keys] == [1, 1, 0]
        assert feeds.covered == {Scope("Debian", "11"), Scope("Debian", "12"), Scope("CPE")}
        assert [(each.id, each.withdrawn) for each in feeds.osv.named("cve-2099-2")] == [("TEST-2", True)]
        assert feeds.osv.names_like("test-*") == ["TEST-1", "TEST-2"]
        assert [each.id for each in feeds.cpe.named("CVE-2099-1")] == ["CVE-2099-1"]
        assert list(feeds.exploited(["CVE-2099-1", "CVE-2099-2"])) == ["CVE-2099-1"]
        opened(site).feed_remove("osv/Debian")
        with pytest.raises(kit.KitError, match="E1006"):
            feeds.osv.entries(Key("Debian", "other", "12"))


def test_the_latest_edition_counts_unless_only_the_other_is_verified(site):
    key = site.trust()
    site.write("a.zip", export(osv(1)))
    site.write("b.zip", export(osv(1, affected(fixed="1.5"), modified=LATER)))
    add(site, "a.zip"), add(site, "b.zip", name="other")
    with loaded(site) as feeds:
        assert [str(entry.spans[0]) for entry in feeds.osv.entries(WIDGET)] == ["<1.5"]
    site.write("a.zip", export(osv(1)), signed_by=key)
    assert outcomes(add(site, "a.zip")) == ["replaced"]
    with loaded(site) as feeds:
        assert [str(entry.spans[0]) for entry in feeds.osv.entries(WIDGET)] == ["<2.0"]


def test_each_change_is_one_entry_of_the_history(site):
    site.write("kev.json", kev(1))
    site.run("feed", "add", "drop", "--label", "week 1")
    site.write("kev.json", kev(1, 2))
    add(site), add(site)
    assert site.json("feed", "list", schema="feed-list-output").lines[0]["feed"]["records"] == 2
    assert site.json("feed", "remove", "kve").error["details"]["feeds"] == ["kev"]
    assert "Removed feed kev" in site.run("feed", "remove", "kev").text

    entries = [line["entry"] for line in site.json("history").lines]

    assert [(each["kind"], each["feedChange"]["action"], each["label"]) for each in entries] == [
        ("feed", "added", "week 1"),
        ("feed", "replaced", None),
        ("feed", "removed", None),
    ]
    assert "Replaced feed kev: 2 records" in site.run("history", "2").text
    assert site.rows("SELECT count(*) FROM feed_records") == [(0,)]
    assert site.run("store", "check").status == 0


def test_the_records_are_kept_as_they_came(site):
    original = site.write("one.json", osv(1, references=[{"url": "https://advisory.example"}])).read_bytes()
    add(site)
    [(packed,)] = site.rows("SELECT packed FROM feed_originals")
    assert compress.unpack(packed) == b"%d\n%b" % (len(original), original)


def test_weekly_snapshots_do_not_grow_the_store(site):
    sizes = []
    for week in range(1, 7):
        site.write("all.zip", bulky(1000, f"2026-05-0{week}T00:00:00Z"))
        add(site)
        sizes.append(site.store.stat().st_size)
    assert sizes[-1] <= 1.05 * sizes[1]
    assert [path.name for path in site.folder.glob("ingest-kit.db*")] == ["ingest-kit.db"]


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM feed_entries WHERE id = 'TEST-1'",
        "UPDATE feed_entries SET since = 0",
        "UPDATE feed_records SET body = x'5b5d'",
        "DELETE FROM feed_names",
        "UPDATE feed_originals SET packed = x'00'",
        "UPDATE feeds SET body = CAST(replace(body, '2026-05', '2026-06') AS BLOB)",
        "UPDATE feeds SET body = x'00'",
        "UPDATE feeds SET entry = 9",
        "DELETE FROM feeds",
    ],
)
def test_store_check_finds_damage_and_replace_mends_it(site, damage):
    site.write("all.zip", export(*FOUR))
    add(site)
    site.rows(damage)
    with pytest.raises(kit.KitError) as raised:
        opened(site).store_check()
    assert [(each.part, each.inputs, each.repaired) for each in raised.value.damage] == [("feed", ["osv/Maven"], False)]
    add(site, replace=True)
    assert opened(site).store_check().entries == 2
    assert site.rows("SELECT DISTINCT feed, since > 0 FROM feed_entries") == [(2, 1)]


def test_a_rebuild_leaves_feeds_alone(site):
    site.write("all.zip", export(*FOUR))
    site.write("app.json", cyclonedx())
    site.ingest(), add(site)
    site.rows("DELETE FROM package_names")
    assert "repaired" in site.run("store", "check").text
    assert opened(site).store_check().entries == 2


def test_a_kill_during_the_commit_leaves_the_old_snapshot(site):
    site.write("all.zip", export(*FOUR))
    add(site)
    site.write("all.zip", bulky(20_000, LATER))
    process, journal = site.start("feed", "add", "drop"), Path(f"{site.store}-journal")
    while not journal.exists() and process.poll() is None:
        time.sleep(0.001)
    os.killpg(process.pid, signal.SIGKILL)

    assert finish(process).status == -signal.SIGKILL
    [feed] = opened(site).feed_list()
    assert (feed.records, opened(site).store_check().entries) in ((4, 1), (20_000, 2))


def test_a_full_disk_leaves_the_old_snapshot(site):
    with mounted(site.folder / "disk", "mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs") as disk:
        site.store = disk / "store.db"
        site.write("all.zip", export(*FOUR))
        add(site)
        site.write("all.zip", bulky(8000, LATER))

        assert outcomes(add(site)) == ["E4005"]
        assert ([feed.records for feed in opened(site).feed_list()], opened(site).store_check().entries) == ([4], 1)
        run = site.json("feed", "add", "drop", schema="feed-add-output", TMPDIR=str(disk))
        assert "temporary" in run.only["message"]


def test_a_signed_feed_keeps_its_signer(site):
    key, other = site.trust(), site.trust(name="other")
    site.write("all.zip", export(*FOUR), signed_by=key)
    assert add(site, require_signature=True)[0].result.feed.provenance.verified
    newer = export(*FOUR, osv(5, modified=LATER))
    site.write("all.zip", newer)
    assert outcomes(add(site)) == ["E2003"]
    site.write("all.zip", newer, signed_by=other)
    assert outcomes(add(site)) == ["E4006"]
    (site.drop / "all.zip.sig").unlink()
    assert outcomes(add(site)) == ["E4006"]
    assert outcomes(add(site, replace=True, require_signature=True)) == ["E2010"]
    site.write("all.zip", newer, signed_by=key)
    assert outcomes(add(site)) == ["replaced"]
    assert site.json("feed", "add", "drop").error["code"] == "E4006"  # The kit's own root.


def test_scopes_are_matched_against_the_feeds_name(site):
    key = site.trust(None, "--scope", "feeds/osv/*")
    site.write("acme/all.zip", export(*FOUR), signed_by=key)
    site.write("feeds/osv/kev.json", kev(1), signed_by=key)
    site.write("scores.csv", "cve,epss\nCVE-2099-1,0.5\n")
    assert outcomes(add(site)) == ["added", "E4008", "E2010"]


@pytest.mark.parametrize("largest_in_memory", [0, 1 << 20])
def test_a_signed_list_vouches_for_all_of_a_feeds_files_or_none(site, monkeypatch, largest_in_memory):
    monkeypatch.setattr(feed_copies, "LARGEST_IN_MEMORY", largest_in_memory)
    key = site.trust()
    files = [site.write(f"{number}.json", osv(number)) for number in range(3)]
    sums = "".join(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in files)
    site.write("SHA256SUMS", sums, signed_by=key)
    assert add(site, name="whole")[0].result.feed.provenance.verified
    extra = site.write("9.json", osv(9))
    assert not add(site, name="extra")[0].result.feed.provenance.verified
    extra.replace(files[0])
    assert outcomes(add(site, name="changed")) == ["E2007"]
    files[0].unlink()
    assert outcomes(add(site, name="missing")) == ["E4002", "E4002"]


def test_a_large_files_own_signature_is_checked_against_its_bytes(site, monkeypatch):
    monkeypatch.setattr(feed_copies, "LARGEST_IN_MEMORY", 0)
    site.write("all.zip", b"", signed_by=site.trust())
    path = site.write("all.zip", export(osv(1)))
    site.write("SHA256SUMS", f"{hashlib.sha256(path.read_bytes()).hexdigest()}  all.zip")
    assert outcomes(add(site)) == ["E2003"]


@pytest.mark.parametrize("is_listed", [False, True])
def test_what_is_stored_is_what_was_verified(site, monkeypatch, is_listed):
    monkeypatch.setattr(feed_copies, "LARGEST_IN_MEMORY", 0)
    key = site.trust()
    path = site.write("all.zip", export(osv(1)), signed_by=None if is_listed else key)
    if is_listed:
        site.write("SHA256SUMS", f"{hashlib.sha256(path.read_bytes()).hexdigest()}  all.zip", signed_by=key)
    check = feed_reading.raise_if_hopeless
    monkeypatch.setattr(feed_reading, "raise_if_hopeless", lambda *a: (check(*a), site.write("all.zip", export(*FOUR))))
    assert add(site)[0].result.feed.records == 1


def test_a_revocation_reaches_a_feed(site):
    site.write("all.zip", export(*FOUR), signed_by=site.trust())
    successor = site.trust(new_key(), name="successor")
    add(site)
    site.run("trust", "revoke", "root", "vendor.pub", "--root-key", "root.key", "--date", "2026-06-02")
    opened(site).recheck()

    [feed] = opened(site).feed_list()
    assert (feed.provenance.verified, feed.covers, len(feed.revoked)) == (False, [], 1)
    assert "revoked" in site.run("feed", "list").text
    assert opened(site).store_check().entries == 2
    assert outcomes(add(site)) == ["E2005"]
    site.write("all.zip", export(*FOUR), signed_by=successor)
    assert add(site)[0].result.feed.covers == ["Maven"]
