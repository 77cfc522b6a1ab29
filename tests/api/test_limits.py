"""Past its limit, each input beside the documents is E4004, which names the limit."""

import json

import pytest

import kit
from tests.csaf import advisory, flaw, product
from tests.feeds.making import add, cpe_match, cve5, kev, nvd, nvd_file, osv, outcomes, zipped
from tests.inventory.advised import CVE

CELL, TEXT = "1" * 131_073, "x" * 4001
DEEP = "@"


def nested(value, depth):
    return json.dumps(value).replace(f'"{DEEP}"', "[" * depth + "]" * depth)


def limit_of(error):
    assert error.code == "E4004", error
    return error.details["limit"]


def refusal(call, *arguments, **options):
    with pytest.raises(kit.KitError) as raised:
        call(*arguments, **options)
    return limit_of(raised.value)


def refused_feed(site, name, content):
    site.write(name, content)
    [line] = add(site, name="ours")
    return limit_of(line.error)


@pytest.mark.parametrize(
    "table",
    [
        f"cve,epss\nCVE-2099-1,0.5\nCVE-2099-2,{CELL}\n",
        f"cve,epss,{CELL}\nCVE-2099-1,0.5,1\n",
        f"cveID,vendorProject,product,vulnerabilityName,dateAdded\nCVE-2099-1,a,b,{CELL},2026-01-01\n",
    ],
    ids=["epss", "heading", "kev"],
)
def test_a_long_cell_in_a_feed(site, table):
    assert refused_feed(site, "feed.csv", table) == "cellCharacters"


@pytest.mark.parametrize("depth", [201, 100_000])
@pytest.mark.parametrize(
    "feed",
    [
        osv(1, more=DEEP),
        [osv(1, more=DEEP)],
        cve5(1, more=DEEP),
        nvd_file(nvd(1, [cpe_match()], more=DEEP)),
        kev(1) | {"vulnerabilities": [kev(1)["vulnerabilities"][0] | {"more": DEEP}]},
    ],
    ids=["osv", "list", "cve", "nvd", "kev"],
)
def test_deep_nesting_in_a_feed(site, feed, depth):
    assert refused_feed(site, "feed.json", nested(feed, depth)) == "maxDepth"


def test_deep_nesting_in_a_feeds_yaml(site):
    record = f"id: GHSA-1\nmodified: 2026-01-01T00:00:00Z\naffected: []\nmore: {nested(DEEP, 201)}"

    assert refused_feed(site, "feed.yaml", record) == "maxDepth"


def test_a_large_record(site):
    assert refused_feed(site, "feed.json", osv(1, details="x" * (32 << 20))) == "feedRecordBytes"


def test_a_record_that_multiplies(site):
    versions = [{"version": f"1.{n}", "status": "affected"} for n in range(500)]
    cpes = [f"cpe:2.3:a:example:widget{n}:*:*:*:*:*:*:*:*" for n in range(500)]

    assert refused_feed(site, "feed.json", cve5(1, *versions, cpes=cpes)) == "feedRecordPairs"


@pytest.mark.parametrize("jobs", [1, 2])
def test_among_others_a_record_past_a_limit_is_counted_and_named(site, jobs):
    records = {f"{depth}.json": nested(osv(depth, more=DEEP), depth) for depth in (199, 200)}
    site.write("all.zip", zipped(records | {"a.yaml": f"more: {nested(DEEP, 201)}"}))
    site.write("more.json", osv(1, details="[" * 600_000))

    [line] = add(site, name="ours", jobs=jobs)

    assert (outcomes([line]), line.result.feed.records, line.result.feed.unreadable) == (["added"], 3, 2)
    assert [bad.reason for bad in line.result.bad_records] == ["The document is nested too deeply."] * 2


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("list.csv", f"Component,Version\nlwIP,{CELL}\n", "cellCharacters"),
        ("list.csv", "Component,Version" + ",x" * 16_383 + "\nlwIP,1\n", "rowCells"),
        ("list.csv", "Component,Version\nlwIP,1" + ",x" * 2_000_000, "rowCells"),
        ("csaf.json", nested(advisory(flaw(more={"more": DEEP})), 201), "maxDepth"),
    ],
    ids=["cell", "wide", "far too wide", "csaf"],
)
def test_a_component_list_or_an_advisory(site, name, content, limit):
    [verdict] = kit.open(site.store, jobs=1).ingest(site.write(name, content))

    assert limit_of(verdict.error) == limit


def test_an_advisory_that_multiplies(site):
    many = product("p", purls=[f"pkg:npm/part{n}@1" for n in range(1000)])
    flaws = (flaw(f"CVE-2099-{1000 + n}", known_affected=["p"]) for n in range(1000))

    [verdict] = kit.open(site.store, jobs=1).ingest(site.write("a.json", advisory(*flaws, full_product_names=[many])))

    assert limit_of(verdict.error) in ("maxValues", "maxRepeatedBytes")


@pytest.mark.parametrize(
    ("policy", "limit"),
    [("#" * ((1 << 20) + 1), "policyBytes"), (f"limits: {nested(DEEP, 201)}", "maxDepth")],
    ids=["large", "deep"],
)
def test_a_policy(site, policy, limit):
    assert refusal(kit.open(site.store, policy=site.write("policy.yaml", policy)).policy) == limit


def test_texts_and_terms(site):
    opened = kit.open(site.store, jobs=1)
    opened.ingest(site.write("list.csv", "Component,Version\nlwIP,1\n"))
    decision = {"product": "list.csv", "status": "affected", "reason": "unused"}

    assert {
        refusal(opened.triage_set, CVE, **decision | {"reason": TEXT}),
        refusal(opened.triage_set, CVE, **decision, by=TEXT),
        refusal(opened.triage_export, author=TEXT),
        refusal(opened.product_rename, "list.csv", TEXT),
        refusal(opened.store_dismiss, "list.csv", reason=TEXT),
        refusal(opened.store_remove, "list.csv", reason=TEXT),
        refusal(lambda: list(opened.ingest(site.drop, label=TEXT))),
    } == {"textCharacters"}
    assert refusal(opened.find, *map(str, range(20_001))) == "terms"
