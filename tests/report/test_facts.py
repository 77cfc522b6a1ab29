"""What Chromium shows for each product is what `scan`, `find` and `quality` say of it."""

from collections import Counter, defaultdict

from tests.inventory.advised import flaw, npm, product
from tests.report.reading import FINDINGS, GO, as_facts, finding_of, go, holding_of, holdings_shown
from tests.report.sites import CVES, Reported

_FOLLOW_EVERY_COUNT = f"""async (start) => {{
  const go = {GO}, views = new Set(start), claims = [], totals = new Map();
  for (const view of views) {{
    await go(view);
    const section = document.getElementById(view.slice(1).split("?")[0]) ?? document.querySelector(".shown");
    const total = section.querySelector("[data-total]"), list = total?.closest(".listing, section");
    const rows = list?.querySelectorAll(".listing > table > tbody, tr.on, article > .rows > li, .card > .rows > li");
    totals.set(view, [Number(total?.dataset.total), rows?.length]);
    for (const link of document.querySelectorAll(".shown a")) {{
      if (link.dataset.count) claims.push([link.hash, Number(link.dataset.count), link.textContent]);
      if (link.dataset.count || link.matches(".product, .id")) views.add(link.hash);
    }}
  }}
  return claims.map(([view, count, text]) => ({{ view, count, text, listed: totals.get(view) }}));
}}"""


def test_each_product_has_the_findings_that_scan_gives_it(conflicting, opened):
    page, by_product = opened(conflicting.report), defaultdict(list)
    for match in conflicting.matches("scan"):
        by_product[match["release"]["product"]].append(match)
    everything = [match for matches in by_product.values() for match in matches]
    assert {match["state"] for match in everything} == {"open", "overruled"}
    assert all(any(field in match for match in everything) for field in ("decision", "vex", "foundIn"))

    for name in (one.name for one in conflicting.site.product_list().products):
        go(page, "product", name=name, state="all")
        rows = page.evaluate(FINDINGS)
        assert as_facts(rows) == Counter(map(finding_of, by_product[name]))
        for match in by_product[name]:
            text = " ".join(row["text"] for row in rows if tuple(row["facts"]) == finding_of(match))
            reasons = [one.get(field) for one in match.get("vex", []) for field in ("input", "detail")]
            assert all(reason in text for reason in filter(None, [*reasons, match.get("decision", {}).get("reason")]))


def test_the_most_urgent_come_first_as_in_scan(conflicting, opened):
    expected = [finding_of(match) for match in conflicting.matches("scan") if match["state"] == "open"]
    page = opened(conflicting.report)
    assert page.inner_text("#first .id >> nth=0") == "CVE-2031-2000" == expected[0][3]

    go(page, "findings")
    shown = [row["facts"] for row in page.evaluate(FINDINGS)]
    assert [(row[4], row[-1]) for row in shown] == [(row[4], row[-1]) for row in expected[:50]]


def test_a_copy_that_another_vendor_signed_and_cleared_leaves_the_original_open(conflicting, opened):
    rows = opened(conflicting.report, f"#findings?product=truck&state=all&id={CVES[0]}").evaluate(FINDINGS)

    own = {row["facts"][2]: row["facts"][7] for row in rows if not row["facts"][9]}
    assert own == {"truck.json": "Open", "copy-of-truck.json": "Overruled"}


def test_a_search_lists_the_products_that_find_does(conflicting, opened):
    page = opened(conflicting.report)
    for kind, typed, asked in [
        ("packages", "LIB", ["lib"]),
        ("packages", "@angular/core", ["@angular/core"]),
        ("packages", "pkg:npm/zlib@2.0.0?arch=x", ["pkg:npm/zlib@2.0.0"]),
        ("packages", "left-pad 1.0", ["left-pad", "--version", "1.0.0"]),
        ("licences", "AGPL", ["AGPL-3.0"]),
        ("licences", "GPLv3", ["GPL-3.0"]),
    ]:
        page.fill("#query", typed)
        assert holdings_shown(page, kind) == set(map(holding_of, conflicting.matches("find", *asked))) != set(), typed
    for term in CVES[0], "GHSA-aaaa-bbbb-0002":
        page.fill("#query", term.lower())
        shown = as_facts(row for row in page.evaluate(FINDINGS) if row["facts"][7] != "Statement")
        assert shown == Counter(
            finding_of(one) for one in conflicting.matches("find", term) if one["state"] != "statement"
        )


def test_a_search_that_finds_nothing_is_no_all_clear(conflicting, opened):
    page = opened(conflicting.report, "#search?q=CVE-2031-999")

    assert page.inner_text(".shown h1") == "No product is known to have “CVE-2031-999”"
    assert "not fully checked" in page.inner_text(".caveat") and "left out" in page.inner_text(".caveat")
    page.fill("#query", "lib <2")
    assert page.inner_text(".shown h1") == "This page cannot search for “lib <2”"


def test_a_product_that_nothing_checked_never_looks_clean(conflicting, opened):
    page = opened(conflicting.report, "#product?name=clean")
    assert page.inner_text(".shown .lead") == "No open finding"

    go(page, "product", name="unchecked")
    assert page.inner_text(".shown .lead") == "Not checked" and "no feed covers PyPI" in page.inner_text(".shown")
    go(page, "search", q="requests")
    assert "Not checked" in page.inner_text(".holding")
    go(page, "product", name="old")
    assert page.inner_text(".shown .lead") == "Not checked" and "retired" in page.inner_text(".shown h3")


def test_each_sbom_lacks_what_quality_says(conflicting, opened):
    page = opened(conflicting.report, "#product?name=engine")
    [line, _] = conflicting.command.json("quality", "engine").lines
    quality, names = line["quality"], {"license": "licence", "generationContext": "generation context"}

    expected = [
        names.get(one["element"], one["element"])
        + f" ({len(one['packages'])} of {quality['packages']})" * bool(one["packages"])
        for one in quality["missing"]
    ]
    assert page.locator(".lack").all_inner_texts() == expected != []


def _assert_counts_hold(page, start):
    links = page.evaluate(_FOLLOW_EVERY_COUNT, start)
    assert [
        one for one in links if one["listed"] != [one["count"], min(one["count"], 50)] and one["view"] != "#gaps"
    ] == []
    assert all(one["listed"] == [one["count"]] * 2 for one in links if one["view"] == "#gaps")
    assert all(f"{one['count']:,}" in one["text"] or "code=" in one["view"] for one in links)
    return len(links)


def test_every_count_equals_the_list_that_it_opens(conflicting, opened):
    start = ["#overview", "#products", "#licences", "#blind-spots", "#record", "#search?q=lib", "#search?q=MIT"]
    assert _assert_counts_hold(opened(conflicting.report), start) > 200


def test_so_do_the_counts_of_files(delivered, opened):
    assert _assert_counts_hold(opened(delivered.report), ["#overview", "#record", "#search?q=left-pad"]) > 20
    assert _assert_counts_hold(opened(delivered.delivery), ["#record"]) > 5


def test_the_gaps_are_those_that_scan_gives(conflicting, opened):
    gaps = conflicting.site.scan().summary.blind_spots.gaps
    page = opened(conflicting.report, "#gaps")

    assert "unchecked.json" in [gap.input for gap in gaps]
    assert page.locator("#gaps li code").all_text_contents() == [gap.dismiss for gap in gaps]


def test_a_product_is_no_better_checked_than_the_documents_that_it_links_to(tmp_path, opened):
    serials = [f"3e671687-395b-41f5-a30f-a58921a69b7{number}" for number in range(4)]

    def linking(name, to):
        return product(name, npm("part", externalReferences=[{"type": "bom", "url": f"urn:cdx:{serials[to]}/1"}]))

    inner = [product("whole", npm("harmless")), linking("broken", 3), product("empty", components=[])]
    files = {f"inner-{n}.json": one | {"serialNumber": f"urn:uuid:{serials[n]}"} for n, one in enumerate(inner)}
    files |= {f"outer-{n}.json": linking(f"outer-{n}", n) for n in range(3)}
    reported = Reported(tmp_path)
    reported.deliver({name: (document, "acme") for name, document in files.items()})
    reported.feed(flaw())
    page = opened(reported.page())

    for number, expected in enumerate(["No open finding", "Partly checked", "Partly checked"]):
        go(page, "product", name=f"outer-{number}")
        assert page.inner_text(".shown .lead") == expected
