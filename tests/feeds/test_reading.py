"""Each kind of feed is told by its content, however it was saved."""

import gzip
import json

import pytest
import yaml

import kit
from kit.advisories.values import Key, Scope
from kit.sources import feed_kinds
from tests.documents import cyclonedx
from tests.feeds.making import (
    DATE,
    add,
    affected,
    cpe_match,
    cve5,
    export,
    kev,
    loaded,
    nvd,
    nvd_file,
    opened,
    osv,
    outcomes,
    zipped,
)
from tests.site import ROOT, SHARED, needs_shared

KEV_CSV = 'cveID,product,dateAdded,notes\nCVE-2099-1,Widget,2026-05-01,"two\nlines"\nCVE-2099-2,Widget,2026-04-01,\n'
EPSS = "#model_version:v1,score_date:2026-05-01T00:00:00+0000\ncve,epss,percentile\n"
EPSS += "CVE-2099-1,0.5,0.9\nCVE-2099-2,0.1,0.2\n"
TWO = [osv(1), osv(2)]
TEXTS = {
    "osv list": ("osv/Maven", json.dumps(TWO, indent=1)),
    "osv answer": ("osv/Maven", json.dumps({"vulns": TWO})),
    "osv lines": ("osv/Maven", "".join(json.dumps(record, sort_keys=True) + "\n" for record in TWO)),
    "kev": ("kev", json.dumps(kev(1, 2), indent=1)),
    "kev table": ("kev", KEV_CSV),
    "epss": ("epss", EPSS),
    "nvd": ("nvd", json.dumps(nvd_file(nvd(1, [cpe_match()]), nvd(2, [cpe_match()])), indent=1)),
    "cve": ("cve", json.dumps([cve5(1), cve5(2)])),
}
SAVED = {
    "plain": str.encode,
    "marked": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zip": lambda text: zipped({"inside.json": text, "README.md": "Read me"}),
    "zip in a zip": lambda text: zipped({"inner.zip": zipped({"inside.json": text})}),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("text", TEXTS)
def test_every_kind_as_people_save_it(site, text, saved):
    name, content = TEXTS[text]
    site.write("download", SAVED[saved](content))

    [line] = add(site)

    feed = line.result.feed
    assert (feed.name, feed.records, feed.unreadable, feed.date) == (name, 2, 0, DATE)


@pytest.mark.parametrize(
    "text",
    ["cve,epss\nCVE-2099-1,0.5\n", "cve,epss,percentile\nCVE-2099-1,0.5,0.9\n", EPSS, "CVE;EPSS\ncve-2099-1;0,5"],
)
def test_epss_layouts(site, text):
    site.write("scores.csv", text)
    add(site)
    with loaded(site) as feeds:
        assert feeds.epss(["CVE-2099-1", "CVE-2099-9"]) == {"CVE-2099-1": 0.5}
        assert feeds.covered == set()


def test_a_bad_record_costs_only_itself(site):
    bad = {
        "cut.json": '{"id": "TEST-9", "mod',
        "empty.json": "",
        "typed.json": osv(3, aliases=7),
        "deep.json": "[" * 9999,
    }
    packed = zipped({"TEST-1.json": osv(1), "flipped.json": osv(2), **bad})
    at = packed.index(b"flipped.json") + 20
    site.write("all.zip", packed[:at] + bytes([packed[at] ^ 0xFF]) + packed[at + 1 :])

    run = site.json("feed", "add", "drop", schema="feed-add-output")

    assert (run.status, run.only["feed"]["records"], run.only["feed"]["unreadable"]) == (0, 2, 5)
    assert {record["input"] for record in run.only["badRecords"]} == {f"all.zip!/{n}" for n in (*bad, "flipped.json")}
    assert "all.zip!/cut.json" in site.run("feed", "add", "drop").text


def test_loose_records_are_one_feed_and_a_broken_one_is_counted(site):
    for name, content in {"a/1.json": osv(1), "b/2.json": osv(2), "a/3.json": "{", "a/sbom.json": cyclonedx()}.items():
        site.write(name, content)
    site.write("kev.json", kev(1))

    lines = add(site, name="ours")

    feeds = {line.result.feed.name: line.result.feed for line in lines if line.result}
    assert (feeds["ours"].records, feeds["ours"].unreadable, feeds["kev"].records) == (2, 1, 1)
    assert [line.input for line in lines if line.skipped] == ["a/sbom.json"]


@pytest.mark.parametrize("saved", ["plain", "gzip", "zip"])
def test_a_list_that_is_cut_short_adds_nothing(site, saved):
    site.write("nvd-1.json", nvd_file(nvd(7, [cpe_match()])))
    site.write("nvd-2.json", SAVED[saved](TEXTS["nvd"][1][:-200]))
    assert set(outcomes(add(site))) == {"E2008"}
    assert opened(site).feed_list() == []


def test_a_list_longer_than_one_read(site):
    records = [nvd(number, [cpe_match()], descriptions=[{"value": "]}\u20ac" * 500}]) for number in range(800)]
    site.write("nvd.json", nvd_file(*records))
    one, two = (add(site, jobs=jobs, replace=True)[0].result for jobs in (1, 2))
    assert (one.feed.records, one.feed.unreadable, two.status) == (800, 0, "unchanged")


def test_an_export_covers_only_its_own_ecosystem(site):
    site.write("all.zip", export(osv(1), osv(2, affected(), affected("widget", ecosystem="npm"))))
    site.write("other.zip", export(*(osv(n, affected(ecosystem="Linux")) for n in range(20)), osv(30)))

    assert [line.result.feed.name for line in add(site)] == ["osv/Maven", "osv/Linux"]
    with loaded(site) as feeds:
        assert feeds.covered == {Scope("Maven")}
        assert len(feeds.osv.entries(Key("npm", "widget"))) == 1


def test_a_date_in_the_future_is_left_out(site):
    site.write("all.zip", export(osv(1), osv(2, modified="2999-01-01T00:00:00Z")))
    assert add(site)[0].result.feed.date == DATE


def test_of_several_snapshots_the_newest_is_taken(site):
    site.write("a.csv", EPSS)
    site.write("b.csv", EPSS.replace("2026-05", "2026-04"))
    site.write("c.zip", export(osv(1)))
    site.write("d.zip", export(osv(2, modified="2026-01-01T00:00:00Z")))
    assert outcomes(add(site)) == ["added", "skipped", "added", "E4006"]


def test_what_is_no_feed(site):
    site.write("sbom.json", cyclonedx())
    assert outcomes(add(site, "sbom.json")) == ["E4003"]
    with pytest.raises(kit.KitError, match="E4002"):
        add(site)
    with pytest.raises(kit.KitError, match="E4001"):
        add(site, name="../acme")
    assert not site.store.exists()
    site.write("all.zip", export(osv(1))[:-30])
    site.write("page.zip", "<html>Log in</html>")
    assert outcomes(add(site)) == ["E2008", "E4003", "skipped"]


def test_limits(site, monkeypatch):
    site.write("bomb.zip", zipped({"a.json": osv(1), "b.json": b" " * (40 << 20)}))
    site.write("bomb.gz", gzip.compress(b"cve,epss\n" + (b" " * 9999 + b"\n") * 4000))
    assert [line.error.details["limit"] for line in add(site)] == ["maxExpansion"] * 2
    monkeypatch.setattr(feed_kinds, "MAX_MEMBERS", 1)
    site.write("all.zip", export(*TWO))
    site.policy("limits: {maxArchiveMembers: 1}")
    assert add(site, "all.zip", policy=site.folder / "policy.yaml")[0].error.details["limit"] == "maxArchiveMembers"


def test_ingest_skips_feeds_and_leaves_no_gap(site):
    site.write("app.json", cyclonedx())
    site.write("all.zip", export(osv(1, details="It misreads spdxVersion."), osv(2)))
    site.write("mixed.zip", zipped({"a.json": osv(1), "b.json": cyclonedx("other")}))
    feeds = {"kev.csv": KEV_CSV, "kev.json": kev(1), "epss.csv.gz": gzip.compress(EPSS.encode()), "one.json": cve5(1)}
    for name, content in feeds.items():
        site.write(name, content)

    run = site.ingest()

    pointed = {name for name, line in run.by_input.items() if "feed add" in line.get("skipped", {}).get("reason", "")}
    assert (run.status, pointed) == (0, {"all.zip", "mixed.zip!/a.json", *feeds})
    assert site.run("find", "nothing-at-all", "--exit-code").status == 0
    assert "feed add" in site.ingest(path="drop/kev.json").only["remedy"]


def test_the_sample_feeds(site):
    lines = opened(site).feed_add(ROOT / "sample-feeds")
    assert {line.result.feed.name: line.result.feed.records for line in lines} == {"epss": 4, "kev": 1, "osv/Maven": 4}


@needs_shared
def test_the_publishers_files(site):
    folder = SHARED / "advisories"
    lines = opened(site).feed_add(folder / "kev", folder / "epss", folder / "cve", folder / "osv" / "NuGet")
    counts = {
        line.result.feed.name: (line.result.feed.records, line.result.feed.unreadable) for line in lines if line.result
    }
    assert counts == {"kev": (1404, 0), "epss": (29, 0), "cve": (71, 0), "nvd": (1945, 0), "osv/NuGet": (685, 0)}


def test_a_stray_quote_does_not_swallow_the_rows_after_it(site):
    site.write("kev.csv", 'cveID,dateAdded,notes\nCVE-2099-1,2026-01-01,"open\nCVE-2099-2,2026-01-01,lost\n')
    assert outcomes(add(site)) == ["E2008"]


def test_empty_lines_count_against_the_limit_on_expansion(site):
    site.write("epss.csv.gz", gzip.compress(b"cve,epss\n" + b"\n" * 1_000_000))
    assert outcomes(add(site)) == ["E4004"]


IN_YAML = """id: TEST-2
modified: 2026-05-01T00:00:00Z
withdrawn: false
affected:
- package: {ecosystem: Maven, name: "example:other"}
  ranges:
  - type: ECOSYSTEM
    events:
    - introduced: 0
    - fixed: 1.10
"""


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("first", [{"1.json": osv(1)}, {"1.yaml": yaml.safe_dump(osv(1))}], ids=["mixed", "all"])
def test_osv_records_in_yaml_are_read_or_counted(site, is_packed, first):
    files = first | {"2.YML": IN_YAML.encode("utf-16"), "3.yaml": yaml.safe_dump([osv(3), osv(4)]), "cut.yaml": "id: ["}
    for name, content in ({"all.zip": zipped(files)} if is_packed else files).items():
        site.write(name, content)

    [line] = add(site)

    assert (line.result.feed.records, line.result.feed.unreadable, line.result.feed.date) == (4, 1, DATE)
    with loaded(site) as feeds:
        assert not feeds.osv.advisories(["TEST-2"])["TEST-2"].withdrawn
        [entry] = feeds.osv.entries(Key("Maven", "example:other"))
        assert [(span.start, span.end) for span in entry.spans] == [(None, "1.10")]


CUT = {
    "in a version": (IN_YAML[:-2], "line break"),
    "in an indent": (IN_YAML + "  ", "line break"),
    "before affected": ("id: TEST-2\nmodified: 2026-05-01T00:00:00Z\n", "`affected`"),
    "before modified": (IN_YAML.replace("modified", "published"), "`modified`"),
    "before any sign of OSV": ("id: TEST-2\ndetails: A fla", "line break"),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("cut", CUT)
def test_a_yaml_record_that_is_cut_short_is_counted(site, cut, encoding):
    text, sign = CUT[cut]
    site.write("one/TEST-1.yaml", json.dumps(osv(1)))
    site.write("other/TEST-2.yaml", text.encode(encoding))

    [line] = add(site)

    assert (line.result.feed.records, line.result.feed.unreadable) == (1 + ("package:" in text), 1)
    assert sign in line.result.bad_records[0].reason


@pytest.mark.parametrize("end", ["- id: TEST-3\n", "- id: TES", "-\n", '- id: "TES'])
def test_a_yaml_list_that_is_cut_short_is_refused(site, end):
    site.write("1.json", osv(1))
    site.write("more.yaml", "# Ours\n---\n" + yaml.safe_dump([osv(2)]) + end)
    assert outcomes(add(site)) == ["E2008"]


def test_other_yaml_is_no_record(site):
    site.write("cves.zip", zipped({"1.json": cve5(1), **{f"0/{n}.yml": "name: build" for n in range(40)}}))
    site.write("settings.yaml", "name: build")

    cves, settings = add(site)

    assert (cves.result.feed.records, cves.result.feed.unreadable, bool(settings.skipped)) == (1, 0, True)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("is_last", [False, True])
def test_a_catalogue_must_have_as_many_entries_as_it_says(site, saved, count, is_last):
    catalogue = {name: value for name, value in kev(1, 2).items() if name != "count"}
    stated = catalogue | {"count": count} if is_last else {"count": count} | catalogue
    site.write("download", SAVED[saved](json.dumps(stated)))

    [line] = add(site)

    assert (line.error.code, line.error.details["count"], line.error.details["entries"]) == ("E2008", count, 2)
    assert opened(site).feed_list() == []


@pytest.mark.parametrize(
    ("name", "whole", "cut"),
    [
        ("kev.csv", KEV_CSV, "CVE-2099-3,Wid"),
        ("epss.csv", EPSS + "CVE-2099-1,0.5,0.5\nCVE-2099-2,0.5,0.5\n", "CVE-2099-3,0."),
        ("osv.jsonl", f"{json.dumps(osv(1))}\n{json.dumps(osv(2))}\n", '{"id": "TES'),
    ],
)
def test_a_file_that_ends_within_a_line_hides_how_much_is_lost(site, name, whole, cut):
    site.write(name, whole + cut)
    assert outcomes(add(site)) == ["E2008"]

    for end, unreadable in {"": 0, "\n  ": 0, f"\n{cut}\n": 1}.items():
        site.write(name, whole.rstrip() + end)
        [line] = add(site, replace=True)
        assert (line.result.feed.records, line.result.feed.unreadable) == (2, unreadable)


def test_two_stray_quotes_do_not_swallow_the_rows_between(site):
    site.write("kev.csv", 'cveID,dateAdded,notes\nCVE-2099-1,2026-01-01,"open\nCVE-2099-2,2026-01-01,disk 3"\n')
    assert outcomes(add(site)) == ["E2008"]
