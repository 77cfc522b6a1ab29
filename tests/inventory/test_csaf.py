"""The findings that CSAF advisories give, and those that they clear."""

import io
import zipfile
from hashlib import sha256, sha512

import pytest

import kit
from kit.advisories.values import Doubt
from tests.csaf import ADVISORY, CVE, advisory, file_hash, flaw, inside, product, release
from tests.inventory import advised
from tests.inventory.stores import ask, bom, package, store_of, vulnerability
from tests.site import SHARED, as_bytes, needs_shared

LIB, DIGEST = "pkg:npm/lib@1.5.0", "ab" * 32
GATEWAY_CPE = "cpe:2.3:a:acme:gateway:2.1:*:*:*:*:*:*:*"


def sbom(*packages, name="gateway", version="2.1", **subject):
    document = bom(*packages or [package("lib", "1.5.0", LIB)], product=name)
    document["metadata"]["component"] = {
        "type": "application",
        "bom-ref": "it",
        "name": name,
        "version": version,
    } | subject
    return document


def matches(tmp_path, document, *advisories, term=CVE, **options):
    with store_of(tmp_path, {"sbom.json": document} | {f"a{n}.json": one for n, one in enumerate(advisories)}) as store:
        return [match for match in ask(store, term, **options).matches if match.state != "statement"]


def reached(tmp_path, document, *advisories):
    return [(match.component.name, match.uncertain) for match in matches(tmp_path, document, *advisories)]


def affecting(name="p", **identifiers):
    return advisory(flaw(known_affected=["p"]), full_product_names=[product("p", name, **identifiers)])


def hashed(digest):
    return {"hashes": [{"alg": "SHA-256", "content": digest}]}


@pytest.mark.parametrize(
    ("listed", "named", "doubt"),
    [
        ({"purl": LIB}, {"purl": LIB}, None),
        ({"purl": LIB}, {"purl": "pkg:npm/lib"}, None),
        ({"purl": LIB}, {"purl": "pkg:npm/lib@1.5.1"}, False),
        ({"purl": LIB}, {"purl": "pkg:pypi/lib@1.5.0"}, False),
        ({"purl": LIB}, {"purl": "pkg:npm/%40other/lib@1.5.0"}, False),
        ({"purl": "pkg:npm/lib", "version": None}, {"purl": LIB}, Doubt.VERSION),
        ({}, {"purl": LIB}, Doubt.NAME),
        ({"cpe": "cpe:2.3:a:acme:parser:1.5.0:*:*:*:*:*:*:*"}, {"cpe": "cpe:/a:acme:parser:1.5.0"}, None),
        ({"cpe": "cpe:/a:acme:parser"}, {"cpe": "cpe:/a:acme:parser:1.5.0"}, None),
        ({"cpe": "cpe:/a:acme:parser:1"}, {"cpe": "cpe:/a:acme:parser:1"}, None),
        ({"cpe": "cpe:/a:acme:parser:1.5.0"}, {"cpe": "cpe:/a:acme:parser:1"}, Doubt.SERIES),
        ({"cpe": "cpe:/a:acme:parser:1.5.0"}, {"cpe": "cpe:/a:acme:parser:1.5.0:sp1"}, Doubt.BUILD),
        ({"cpe": "cpe:/a:acme:parser:1.5.0:sp2"}, {"cpe": "cpe:/a:acme:parser:1.5.0:sp1"}, False),
        ({"cpe": "cpe:/a:acme:parser:1.5.0"}, {"cpe": "cpe:/a:acme:parser:1.6"}, False),
        ({"cpe": "cpe:/a:other:parser:1.5.0"}, {"cpe": "cpe:/a:acme:parser:1.5.0"}, False),
        (hashed(DIGEST), {"hashes": file_hash(DIGEST.upper())}, None),
        (hashed("cd" * 32), {"name": "lib", "hashes": file_hash(DIGEST)}, False),
        (hashed("cd" * 32) | {"purl": LIB}, {"purl": LIB, "hashes": file_hash(DIGEST)}, Doubt.BUILD),
        ({"purl": f"pkg:oci/lib@sha256:{DIGEST}"}, {"purl": f"pkg:oci/lib@sha256:{DIGEST}?tag=1"}, None),
        ({"purl": f"pkg:oci/lib@sha256:{'cd' * 32}"}, {"purl": f"pkg:oci/lib@sha256:{DIGEST}"}, False),
        ({"purl": "pkg:rpm/acme/lib@1.5.0?upstream=kit-1.5.0-1.src.rpm"}, {"purl": "pkg:rpm/acme/kit?arch=src"}, None),
        ({"purl": "pkg:maven/org.acme/lib@1.5.0"}, {"name": "org.acme/lib"}, Doubt.NAME),
        ({"purl": "pkg:maven/org.other/lib@1.5.0"}, {"name": "org.acme/lib"}, False),
    ],
)
def test_what_names_a_package(tmp_path, listed, named, doubt):
    document = sbom(package(**{"name": "lib", "version": "1.5.0"} | listed))
    assert reached(tmp_path, document, affecting(**named)) == ([] if doubt is False else [("lib", doubt)])


@pytest.mark.parametrize(
    ("name", "versions", "doubt"),
    [
        ("Gateway", "All versions", Doubt.NAME),
        ("ACME-gateway", "vers:all/<V2.2", Doubt.NAME),
        ("Gateway", "2.1 and prior", Doubt.NAME),
        ("Gateway", "< 2.1", False),
        ("Gateway", "2.0", False),
        ("Gateway", "<= 1.0 SP2", Doubt.RANGE),
        ("Gateway", "vers:all/<V1 Update 4", Doubt.RANGE),
        ("Gateway Pro", "All versions", False),
    ],
)
def test_an_industrial_advisory_is_uncertain_and_shown_in_any_case(tmp_path, name, versions, doubt):
    stated = advisory(flaw(known_affected=["p"]), branches=[release("p", "Acme, Inc.", "Gateway", versions)])
    with store_of(tmp_path, {"a.json": stated, "sbom.json": sbom(name=name)}) as store:
        line, *found = ask(store, CVE).matches

    assert (line.input, line.state, line.finding.status) == ("a.json", "statement", "affected")
    assert [(match.component.name, match.uncertain) for match in found] == ([(name, doubt)] if doubt else [])


@pytest.mark.parametrize(("purl", "expected"), [(None, 1), ("pkg:npm/%40acme/edge@1", 1), ("pkg:npm/edge@1", 0)])
def test_a_name_without_its_vendor_is_not_each_library_of_that_name(tmp_path, purl, expected):
    stated = advisory(flaw(known_affected=["p"]), branches=[release("p", "Acme GmbH", "Acme Edge", "all versions")])
    assert len(reached(tmp_path, sbom(package("edge", "1", purl)), stated)) == expected


def test_text_counts_most_of_a_long_list_of_fixed_products(site):
    products = [product(f"part{number}-1.0") for number in range(60)]
    site.write("a.json", advisory(flaw(fixed=[one["name"] for one in products]), full_product_names=products))
    site.ingest()

    text = site.run("find", CVE).text

    assert (text.count("(a VEX statement)"), "a.json has 10 more clearing statements" in text) == (50, True)


def lib_in_gateway(category="default_component_of", status="known_affected", purl=LIB, cpe=GATEWAY_CPE):
    products = [product("lib", purl=purl), product("g", "The box", cpe=cpe)]
    return advisory(
        flaw(**{status: ["g:lib"]}), full_product_names=products, relationships=[inside("lib", "g", category)]
    )


@pytest.mark.parametrize(
    ("document", "category", "expected"),
    [
        (sbom(cpe=GATEWAY_CPE), "default_component_of", [("lib", None)]),
        (sbom(name="The Box"), "optional_component_of", [("lib", Doubt.NAME)]),
        (sbom(version="3.0", cpe=GATEWAY_CPE.replace("2.1", "3.0")), "default_component_of", []),
        (sbom(name="router"), "default_component_of", []),
        (sbom(name="."), "default_component_of", [("lib", Doubt.UNNAMED)]),
        (sbom(name="router"), "installed_on", [("lib", Doubt.PLATFORM)]),
        (
            sbom(package("lib", "1.5.0", LIB), package("g", "2.1", cpe=GATEWAY_CPE)),
            "default_component_of",
            [("lib", Doubt.HOLDER)],
        ),
    ],
)
def test_relationships(tmp_path, document, category, expected):
    assert reached(tmp_path, document, lib_in_gateway(category)) == expected


def test_a_part_that_the_sbom_leaves_out_keeps_the_product_in_the_answer(tmp_path):
    tree = {"branches": [release("g", "Acme", "Gateway", "2.1")], "full_product_names": [product("tls")]}
    stated = advisory(flaw(known_affected=["g:tls"]), relationships=[inside("tls", "g")], **tree)

    assert reached(tmp_path, sbom(), stated) == [("gateway", Doubt.UNLISTED)]


@pytest.mark.parametrize(("version", "expected"), [("1.0-3.el9", ["1.0-4.el9"]), ("1.0-4.el9", []), ("1.0-3.el8", [])])
def test_a_distributions_fix_names_the_older_packages_of_its_release(tmp_path, version, expected):
    fix = {"purl": "pkg:rpm/redhat/tls@1.0-4.el9", "cpe": "cpe:/o:redhat:enterprise_linux:9::baseos"}
    document = sbom(package("tls", version, f"pkg:rpm/redhat/tls@{version}"))
    found = matches(tmp_path, document, lib_in_gateway(status="fixed", **fix))

    assert [(match.uncertain, match.finding.fixed_version) for match in found] == [
        (Doubt.OLDER, one) for one in expected
    ]


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ({"first_affected": ["1.0.0"], "last_affected": ["1.9.0"]}, [(None, None)]),
        ({"first_affected": ["1.0.0"], "first_fixed": ["1.6.0"], "fixed": ["2.0.0"]}, [(None, "1.6.0")]),
        ({"first_affected": ["1.0.0"]}, [(Doubt.UNBOUNDED, None)]),
        ({"first_affected": ["1.0.0", "2.0.0"], "fixed": ["1.4.0", "2.1.0"]}, []),
        ({"first_affected": ["1.6.0"], "first_fixed": ["1.7.0"]}, []),
        ({"first_affected": ["1.0.0"], "known_not_affected": ["1.5.0"]}, []),
        ({"last_affected": ["1.9.0"]}, [(Doubt.OLDER, None)]),
        ({"last_affected": ["1.4.0", "2.3.0"]}, []),
        ({"first_fixed": ["1.6.0"]}, [(Doubt.OLDER, "1.6.0")]),
        ({"known_affected": ["1.5.0"], "recommended": ["1.8.0"]}, [(None, "1.8.0")]),
        ({"known_affected": ["1.4.0"], "fixed": ["1.6.0"]}, []),
        ({"under_investigation": ["1.5.0"]}, []),
    ],
)
def test_versions_between_those_that_are_listed(tmp_path, statuses, expected):
    products = [product(version, purl=f"pkg:npm/lib@{version}") for listed in statuses.values() for version in listed]
    found = matches(tmp_path, sbom(), advisory(flaw(**statuses), full_product_names=products))

    assert [(match.uncertain, match.finding.fixed_version) for match in found] == expected


ON_WINDOWS = {"first_affected": ["windows:1.0.0"], "fixed": ["windows:1.8.0"]}
ANYWHERE = {"first_affected": ["1.0.0"], "fixed": ["1.8.0"]}


@pytest.mark.parametrize("listed", [[], ["windows"]])
@pytest.mark.parametrize(
    ("statuses", "on_linux", "fixes"),
    [
        (ON_WINDOWS, {"first_affected": "1.0.0", "fixed": "1.2.0"}, ["1.8.0"]),
        (ON_WINDOWS, {"first_affected": "1.0.0", "fixed": "1.6.0"}, ["1.8.0"]),
        (ON_WINDOWS, {"known_not_affected": "1.5.0"}, ["1.8.0"]),
        (ANYWHERE, {"known_not_affected": "1.5.0"}, ["1.8.0"]),
        ({"first_affected": ["1.0.0"]}, {"fixed": "1.2.0"}, [None]),
        ({"first_affected": ["windows:1.0.0"], "fixed": ["1.4.0"]}, {"first_affected": "1.1.0"}, []),
    ],
)
def test_what_is_said_of_one_platform_clears_no_other(tmp_path, listed, statuses, on_linux, fixes):
    statuses = statuses | {status: [*statuses.get(status, ()), f"linux:{at}"] for status, at in on_linux.items()}
    pairs = [one.rpartition(":")[::2] for some in statuses.values() for one in some]
    products = [product(at, purl=f"pkg:npm/lib@{at}") for at in sorted({at for _, at in pairs})]
    related = [inside(at, platform, "installed_on") for platform, at in pairs if platform]
    tree = {"full_product_names": [*products, product("windows"), product("linux")], "relationships": related}
    document = sbom(package("lib", "1.5.0", LIB), *(package(name, "10") for name in listed))

    with store_of(tmp_path, {"sbom.json": document, "a.json": advisory(flaw(**statuses), **tree)}) as store:
        answer = kit.open(store.path).scan()

    assert [match.finding.fixed_version for match in answer.matches] == fixes
    assert [upgrade.version for upgrade in answer.summary.upgrades] == list(filter(None, fixes))


@pytest.mark.parametrize(
    ("in_agent", "fixed"),
    [
        ({"first_affected": "1.0.0", "fixed": "1.2.0"}, "1.8.0"),
        ({"first_affected": "1.0.0", "fixed": "1.6.0"}, "1.8.0"),
        ({"first_affected": "1.0.0", "fixed": "1.9.0"}, "1.9.0"),
        ({"known_not_affected": "1.5.0"}, "1.8.0"),
    ],
)
def test_what_is_said_of_one_listed_product_clears_no_other(tmp_path, in_agent, fixed):
    said = {"engine": {"first_affected": "1.0.0", "fixed": "1.8.0"}, "agent": in_agent}
    lines = [(status, whole, at) for whole, some in said.items() for status, at in some.items()]
    statuses = {status: [f"{whole}:{at}" for its, whole, at in lines if its == status] for status, *_ in lines}
    products = [product(at, purl=f"pkg:npm/lib@{at}") for at in sorted({at for *_, at in lines})]
    products += [product(name, purl=f"pkg:npm/{name}@10") for name in said]
    tree = {"full_product_names": products, "relationships": [inside(at, whole) for _, whole, at in lines]}
    document = sbom(package("lib", "1.5.0", LIB), *(package(name, "10", f"pkg:npm/{name}@10") for name in said))

    [match] = matches(tmp_path, document, advisory(flaw(**statuses), **tree))

    assert (match.component.name, match.finding.fixed_version) == ("lib", fixed)


@pytest.mark.parametrize(
    ("version", "fixes"), [("1.0-7.el8_8.2", ["1.0-7.el8_8.3"]), ("1.0-7.el8_8.3", []), ("1.0-7.el8_8.4", [])]
)
def test_a_system_package_is_not_held_against_another_listed_products_later_fix(tmp_path, version, fixes):
    builds = {"rhel_eus:8.8": "1.0-7.el8_8.3", "enterprise_linux:8": "1.0-8.el8_9.3"}
    products = [product(at, purl=f"pkg:rpm/redhat/tls@{at}") for at in builds.values()]
    products += [product(name, cpe=f"cpe:/o:redhat:{name}::baseos") for name in builds]
    tree = {"full_product_names": products, "relationships": [inside(at, name) for name, at in builds.items()]}
    listed = ({"type": "operating-system", "name": name, "cpe": f"cpe:/o:redhat:{name}::baseos"} for name in builds)
    document = sbom(package("tls", version, f"pkg:rpm/redhat/tls@{version}"), *listed)

    found = matches(tmp_path, document, advisory(flaw(fixed=[f"{name}:{at}" for name, at in builds.items()]), **tree))

    assert [match.finding.fixed_version for match in found] == fixes


def test_one_finding_however_many_state_it(tmp_path):
    scan = sbom() | {"vulnerabilities": [vulnerability(CVE, "lib@1.5.0", "low")]}
    by_name = advisory(flaw(known_affected=["lib"]), id_="CERT-7", full_product_names=[product("lib")])

    [match] = matches(tmp_path, scan, affecting(purl=LIB), by_name)

    assert (match.finding.advisories, match.uncertain) == ((ADVISORY, "CERT-7"), None)


def test_every_answer_has_the_finding_and_the_advisory_is_no_product(tmp_path):
    with store_of(tmp_path, {"a.json": affecting(purl=LIB), "sbom.json": sbom()}) as store:
        site = kit.open(store.path)
        [listed] = site.product_list().products
        by_id, by_package = ask(store, ADVISORY), ask(store, "lib", severity="unknown")

    assert (listed.name, listed.releases[0].open_findings) == ("gateway", 1)
    assert (
        [match.state for match in by_id.matches]
        == [match.state for match in by_package.matches]
        == ["statement", "open"]
    )
    assert by_id.summary.blind_spots.not_inventory == []


@pytest.mark.parametrize(("versions", "state"), [("< 3", "overruled"), ("< 2", "open"), ("< 3 SP1", "open")])
def test_an_unreadable_range_clears_nothing(tmp_path, versions, state):
    safe = advisory(
        flaw(known_not_affected=["g"]), id_="B", date="2026-04-01", branches=[release("g", "Acme", "Gateway", versions)]
    )
    [match] = matches(tmp_path, sbom(), affecting(purl=LIB), safe, trust_unsigned_vex=True)
    assert match.state == state


@pytest.mark.parametrize(("supplier", "state"), [("ACME Ltd", "overruled"), ("Birch", "open")])
def test_a_name_does_not_clear_another_vendors_namesake(tmp_path, supplier, state):
    tree = [release("g", "Acme, Inc.", "Gateway", "2.1")]
    safe = advisory(flaw(known_not_affected=["g"]), id_="B", date="2026-04-01", branches=tree)
    [match] = matches(tmp_path, sbom(supplier={"name": supplier}), affecting(purl=LIB), safe, trust_unsigned_vex=True)
    assert match.state == state


def test_a_feed_and_an_advisory_give_one_finding_which_is_as_sure_as_either(tmp_path):
    here = advised.Advised(tmp_path)
    here.deliver({"sbom.json": sbom(), "a.json": affecting("lib")})
    here.kev(CVE)
    [alone] = here.site.scan().matches
    [both] = here.feed(advised.flaw(aliases=[CVE])).scan().matches

    assert (alone.uncertain, alone.finding.exploited) == (Doubt.NAME, True)
    assert (both.uncertain, both.finding.advisories) == (None, (ADVISORY, advised.GHSA))


def revision(number, status, **changes):
    products = [product("p", purl=LIB), product("other")]
    stated = flaw(**{status: ["p"]}) if status else flaw(known_affected=["other"])
    return advisory(
        stated, **{"version": str(number), "date": f"2026-0{number}-01"} | changes, full_product_names=products
    )


@pytest.mark.parametrize(
    ("first", "second", "name", "changes", "states"),
    [
        ("vendor", "vendor", "later.json", {}, []),
        (None, None, "a.json", {}, []),
        (None, None, "later.json", {}, ["open"]),
        ("vendor", None, "a.json", {}, ["open"]),
        ("vendor", "stranger", "a.json", {}, ["open"]),
        ("vendor", "vendor", "a.json", {"publisher": "https://other.example"}, ["open"]),
        ("vendor", "vendor", "a.json", {"version": "1"}, ["open"]),
        ("vendor", "vendor", "a.json", {"version": "3.0.0-rc1"}, ["open"]),
    ],
)
def test_which_revision_replaces_an_earlier_one(site, first, second, name, changes, states):
    keys = {who: site.trust(name=who) for who in {first, second} - {None}}
    site.write("sbom.json", sbom())
    site.write("a.json", revision(2, "known_affected"), signed_by=keys.get(first))
    site.ingest()
    (site.drop / "a.json").unlink()
    (site.drop / "a.json.sig").unlink(missing_ok=True)
    site.write(name, revision(3, None, **changes), signed_by=keys.get(second))
    site.ingest()

    *lines, last = site.json("find", CVE).lines

    assert [line["match"]["state"] for line in lines if line["match"]["input"] == "sbom.json"] == states
    assert last["summary"].get("superseded", 0) == (not states)


def test_only_who_may_speak_clears_and_a_revision_takes_it_back(site):
    vendor, stranger = site.trust(name="vendor"), site.trust(name="stranger")
    site.write("sbom.json", sbom(), signed_by=vendor)
    site.write("cert.json", revision(1, "known_affected", id_="CERT-7"))
    seen = []
    for number, status, key in (2, "fixed", stranger), (3, "known_not_affected", vendor), (4, None, vendor):
        site.write(f"a{number}.json", revision(number, status), signed_by=key)
        site.ingest()
        seen += [line["match"]["state"] for line in site.json("find", CVE, "--product", "gateway").lines[:-1]]

    assert seen == ["open", "overruled", "open"]


def test_scan_shows_what_an_advisory_or_its_revision_made_new(site):
    key = site.trust()
    by_name = advisory(flaw(known_affected=["p"]), id_="CERT-7", branches=[release("p", "Acme", "Gateway", "< 3 SP1")])
    safe, taken_back = (
        advisory(flaw(**{status: [named]}), version=version, branches=[release("p", "Acme", "Gateway", "2.1")])
        for status, named, version in [("fixed", "p", "1"), ("fixed", "other", "2")]
    )
    site.write("sbom.json", sbom(), signed_by=key)
    site.ingest()
    seen = []
    for entry, document in enumerate([by_name, advisory(flaw("CVE-2031-20002"), id_="B"), safe, taken_back], 1):
        site.write(f"a{entry}.json", document, signed_by=key)
        site.ingest()
        seen.append([line["match"]["state"] for line in site.json("scan", "--since", entry).lines[:-1]])

    assert seen == [["open"], [], [], ["open"]]


def test_a_run_names_no_advisory_among_its_products(site):
    site.write("sbom.json", sbom())
    site.write("a.json", affecting(purl=LIB))
    site.ingest()

    [line] = site.json("history", 1).lines

    assert [change["product"] for change in line["changes"]["products"]] == ["gateway"]


def test_the_check_covers_the_keys_and_removal_ends_the_findings(site):
    site.write("sbom.json", sbom())
    site.write("a.json", affecting(purl=LIB))
    site.ingest()
    assert site.run("store", "check").status == 0
    site.rows("UPDATE product_keys SET name = 'other'")
    assert site.run("store", "check").status != 0

    assert site.run("store", "remove", "a.json", "--reason", "Not ours").status == 0

    assert site.rows("SELECT * FROM product_keys") == []
    assert site.json("find", CVE).lines[-1]["summary"]["matches"] == 0


@pytest.mark.parametrize("zipped", [False, True])
def test_a_providers_folder_as_downloaded_leaves_no_gap(site, zipped):
    files = {
        "white/2026/a.json": affecting(purl=LIB),
        "provider-metadata.json": {"canonical_url": "https://acme.example/p.json", "metadata_version": "2.0"},
        "white/feed-tlp-white.json": {"feed": {"id": "white", "title": "Advisories", "entry": []}},
        "service.json": {"service": {"workspace": []}},
        "white/category.json": {"categories": {"category": []}},
    }
    for name, content in list(files.items()):
        for digest in sha256(as_bytes(content)), sha512(as_bytes(content)):
            files[f"{name}.{digest.name}"] = f"{digest.hexdigest()}  {name.rpartition('/')[2]}\n"
    files |= {"white/index.txt": "2026/a.json\n", "white/changes.csv": '"2026/a.json","2026-03-02T00:00:00Z"\n'}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    for name, content in ({"provider.zip": packed.getvalue()} if zipped else files).items():
        site.write(name, content)

    outcomes = list(site.ingest().outcomes.values())

    assert (outcomes.count("unsigned"), set(outcomes)) == (1, {"unsigned", "skipped"})
    assert site.run("find", "absent", "--exit-code").status == 0


@needs_shared
def test_red_hats_advisory_reaches_guava_in_its_quarkus_sbom(site):
    with zipfile.ZipFile(SHARED / "advisories/csaf/documents.zip") as archive:
        site.write("advisory.json", archive.read("redhat/cve-2023-2976.json"))
    for path in (SHARED / "corpus/real").glob("*/*quarkus*"):
        site.write(path.name, path.read_bytes())
    site.ingest()

    found = [line["match"] for line in site.json("find", "CVE-2023-2976").lines[:-1]]

    assert [
        (one["subject"]["name"], one["component"]["name"], one["finding"]["advisories"])
        for one in found
        if one["state"] == "open"
    ] == [("quarkus-bom", "guava", ["CVE-2023-2976"])]
