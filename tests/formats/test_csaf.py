"""What a CSAF document's record holds."""

import zipfile

import pytest

from kit.formats.csaf_versions import as_range
from kit.model.policy import Policy
from kit.parsing.limits import Limits
from tests.csaf import ADVISORY, CVE, advisory, branch, file_hash, flaw, inside, product, release
from tests.formats.reading import accepted, faults, rejected, unmapped
from tests.judging import judge
from tests.site import SHARED, needs_shared
from tests.support.damage import GONE, changed, places

LIB = "pkg:npm/lib@1.0.0"
GATEWAY = release("g", "Acme", "Gateway", "1.0")


def said(*flaws, **tree):
    return accepted(advisory(*flaws, **tree))["findings"]


def test_the_record_names_publisher_id_and_revision():
    record = accepted(advisory(flaw(known_affected=["g"]), version="1.2.3", branches=[GATEWAY]))

    assert (record["format"], record["specVersion"], record["inventory"]) == ("csaf", "2.0", False)
    assert (record["serial"], record["revision"]) == (f"https://acme.example {ADVISORY}", 1002003)
    assert (record["author"], record["created"], record["subject"]) == ("Acme PSIRT", "2026-03-02T00:00:00Z", None)
    assert record["findings"][0]["component"] == {"name": "Gateway", "supplier": "Acme", "version": "1.0"}


@pytest.mark.parametrize(
    ("group", "status", "edge"),
    [
        ("first_affected", "affected", "first"),
        ("known_affected", "affected", None),
        ("last_affected", "affected", "last"),
        ("first_fixed", "fixed", "first"),
        ("fixed", "fixed", None),
        ("recommended", "fixed", None),
        ("known_not_affected", "not_affected", None),
        ("under_investigation", "under_investigation", None),
        ("made_up", "under_investigation", None),
    ],
)
def test_every_status(group, status, edge):
    [one] = said(flaw(**{group: ["g"]}), branches=[GATEWAY])
    assert (one["status"], one.get("edge"), one.get("unreadable")) == (status, edge, None)


def test_a_recommended_product_keeps_its_own_status():
    assert [one["status"] for one in said(flaw(known_affected=["g"], recommended=["g"]), branches=[GATEWAY])] == [
        "affected"
    ]


def test_flags_threats_remedies_and_scores_reach_their_products_and_groups():
    more = {
        "flags": [{"label": "component_not_present", "group_ids": ["safe"]}],
        "threats": [
            {"category": "impact", "details": "The parser is left out.", "product_ids": ["b"]},
            {"category": "impact", "details": "Low", "product_ids": ["c"]},
        ],
        "remediations": [
            {"category": "workaround", "details": "Close the port.", "product_ids": ["a", "c"]},
            {"category": "vendor_fix", "details": "Update.", "url": "https://acme.example/u", "product_ids": ["a"]},
        ],
        "scores": [
            {"products": ["a", "c"], "cvss_v2": {"baseScore": 10}, "cvss_v3": {"baseScore": 7.5}},
            {"products": ["b"], "cvss_v3": {"baseScore": 0}},
        ],
    }
    found = said(
        flaw(more=more, known_affected=["a", "c"], known_not_affected=["b"]),
        full_product_names=[product(name) for name in "abc"],
        product_groups=[{"group_id": "safe", "product_ids": ["b", "d"]}],
    )

    fields = "severity", "score", "action", "justification", "detail"
    assert {one["component"]["name"]: tuple(map(one.get, fields)) for one in found} == {
        "a": ("high", 7.5, "Update. https://acme.example/u", None, None),
        "b": ("none", 0, None, "component_not_present", "The parser is left out."),
        "c": ("low", 7.5, "Close the port.", None, None),
    }


def test_ids_with_and_without_a_cve():
    def ids(*texts):
        return {"ids": [{"system_name": "Tracker", "text": text} for text in texts]}

    found = said(
        flaw(more=ids("GHSA-aaaa-bbbb-cccc", "BUG-7", "4711", "SHARED-1")),
        flaw(None, ids("ACME-31-7", "SHARED-1")),
        flaw(None, ids("https://acme.example/7")),
    )

    assert [(one["id"], one.get("aliases"), one["related"], one["status"]) for one in found] == [
        ("ACME-31-7", None, [ADVISORY, "SHARED-1"], "under_investigation"),
        (f"{ADVISORY}#3", None, [ADVISORY], "under_investigation"),
        (CVE, ["GHSA-aaaa-bbbb-cccc"], [ADVISORY, "BUG-7", "SHARED-1"], "under_investigation"),
    ]


@pytest.mark.parametrize(
    ("stated", "constraints"),
    [
        ("All versions", "*"),
        ("< V7.23.19", "<7.23.19"),
        ("All versions >= V2.0 < V2.5", ">=2.0|<2.5"),
        ("all versions prior to 4.0.11", "<4.0.11"),
        ("2.3.6 and  below", "<=2.3.6"),
        ("3.0 or later", ">=3.0"),
        ("1.2 through 1.9", ">=1.2|<=1.9"),
        ("0 < 9.8.12", ">=0|<9.8.12"),
        (">=1.0|<1.4|>=2.0|<2.1", ">=1.0|<1.4|>=2.0|<2.1"),
        ("4.2.x", "4.2.x"),
        *[(text, None) for text in ("<= 2020 R2 SP1", "< 1.0 (with < 4.2)", "2131 and 2141", "firmware", "", "1.0")],
        ("vers:all/<V17 Update 4", None),
    ],
)
def test_ranges_in_prose(stated, constraints):
    assert as_range(stated) == (constraints and f"vers:generic/{constraints}")


@pytest.mark.parametrize(
    ("tree", "name", "version"),
    [
        (branch("product_version", "tls-libs-1:3.0-2.el9.x86_64", product("p")), "tls-libs", "1:3.0-2.el9"),
        (branch("product_version", "org.acme/lib", product("p")), "org.acme/lib", None),
        (branch("product_version", "2.1", product("p", "Gateway 2.1")), "Gateway", "2.1"),
        (branch("product_name", "OS", branch("service_pack", "12.2.1", product("p"))), "OS", "12.2.1"),
        (branch("product_name", "Bus 7.1.2", product("p", cpe="cpe:/a:acme:bus:7")), "Bus 7.1.2", "7.1.2"),
        (release("p", "Acme", "Library", "<2", purl="pkg:npm/lib"), "lib", "vers:generic/<2"),
    ],
)
def test_names_and_versions_in_branches(tree, name, version):
    [one] = said(flaw(known_affected=["p"]), branches=[tree])
    assert (one["component"]["name"], one["component"].get("version")) == (name, version)


def test_relationships_give_the_product_around_a_component():
    products = [product("lib", purl=LIB, hashes=file_hash("AB" * 32)), product("app"), product("os")]
    relationships = [inside("lib", "app"), inside("app:lib", "os", "installed_on")]
    found = said(
        flaw(known_affected=["os:app:lib"], fixed=["app:lib"]), full_product_names=products, relationships=relationships
    )

    assert {(one["status"], one["product"]["name"], one.get("installed")) for one in found} == {
        ("fixed", "app", None),
        ("affected", "app", True),
        ("affected", "os", True),
    }
    assert {(one["component"]["purl"], *one["component"]["hashes"]) for one in found} == {(LIB, "sha256:" + "ab" * 32)}


@pytest.mark.parametrize(
    ("statuses", "tree", "reason"),
    [
        ({}, {"branches": [release("p", "Acme", "Gateway", "before the spring")]}, "range_unreadable"),
        ({}, {"full_product_names": [product("p", "a 1.0", purl="pkg:")]}, "purl_invalid"),
        ({}, {"full_product_names": [product("p", "a 1.0", cpe="cpe:/a")]}, "cpe_invalid"),
        ({}, {"full_product_names": [product("p", "a 1.0", hashes=file_hash("zz"))]}, "hash_invalid"),
        ({}, {"full_product_names": [product("p", "a 1.0", purl=7)]}, "malformed"),
        ({}, {"full_product_names": [product("p", "a 1.0"), product("p", "b 1.0")]}, "product_ambiguous"),
        ({}, {"full_product_names": [product("q")]}, "product_unknown"),
        ({}, {"relationships": [inside("p", "p") | {"full_product_name": product("p")}]}, "product_unknown"),
        ({"known_affected": ["p"]}, {"full_product_names": [product("p", purl=LIB)]}, "status_contradicted"),
        ({}, {"full_product_names": [product("p", purl=LIB, serial_numbers=["7"])]}, None),
        ({}, {"full_product_names": [product("p", purl="pkg:npm/lib")]}, None),
    ],
)
def test_what_cannot_be_read_clears_nothing(statuses, tree, reason):
    record = accepted(advisory(flaw(fixed=["p"], **statuses), **tree))

    assert {one.get("unreadable") for one in record["findings"] if one["status"] == "fixed"} == {True}
    assert [entry[1] for entry in unmapped(record)] == ([reason] if reason else [])


def test_a_lost_product_or_status_is_a_rejection():
    broken = advisory(flaw(known_affected="g"), full_product_names=[{"name": "a"}])
    assert faults(rejected(broken)) == [
        ("/product_tree/full_product_names/0/product_id", "required_missing"),
        ("/vulnerabilities/0/product_status/known_affected", "type_mismatch"),
    ]


def test_versions_of_the_format():
    def of(version):
        document = advisory(flaw())
        document["document"]["csaf_version"] = version
        return document

    assert unmapped(accepted(of("2.1"))) == [("/document/csaf_version", "newer_version", "2.1")]
    assert rejected(of("3.0"))["code"] == "E2009"


def test_strict_holds_it_to_the_schema_and_those_of_cvss():
    def judged(more):
        return judge(advisory(flaw(more=more, fixed=["g"]), branches=[GATEWAY]), policy=Policy(strict=True))

    assert judged({})[1]
    error, _ = judged({"scores": [{"products": ["g"], "cvss_v2": {"version": "2.0", "baseScore": 5}}]})
    assert faults(error) == [("/vulnerabilities/0/scores/0/cvss_v2/vectorString", "required_missing")]


def test_groups_cannot_multiply_without_bound():
    group = {"group_id": "all", "product_ids": [f"p{number}" for number in range(2000)]}
    flags = {"flags": [{"label": "component_not_present", "group_ids": ["all"] * 2000}]}
    policy = Policy(limits=Limits(max_repeated_bytes=1))

    assert judge(advisory(flaw(more=flags), product_groups=[group]), policy=policy)[0]["code"] == "E4004"


@needs_shared
def test_all_real_documents_are_read():
    with zipfile.ZipFile(SHARED / "advisories/csaf/documents.zip") as archive:
        records = [accepted(archive.read(name)) for name in archive.namelist() if name.endswith(".json")]

    assert [record["format"] for record in records] == ["csaf"] * 50
    assert {entry[1] for record in records for entry in unmapped(record)} == {"range_unreadable"}


def test_no_damage_in_one_place_is_an_internal_error():
    more = {
        "ids": [{"system_name": "Tracker", "text": "BUG-7"}],
        "flags": [{"label": "component_not_present", "group_ids": ["all"]}],
        "remediations": [{"category": "vendor_fix", "details": "Update.", "product_ids": ["g:lib"]}],
        "scores": [{"products": ["g"], "cvss_v3": {"baseScore": 7.5}}],
    }
    whole = advisory(
        flaw(more=more, known_affected=["g:lib"], fixed=["g"]),
        branches=[GATEWAY],
        full_product_names=[product("lib", purl=LIB, cpe="cpe:/a:acme:lib:1", hashes=file_hash("ab" * 32))],
        relationships=[inside("lib", "g")],
        product_groups=[{"group_id": "all", "product_ids": ["g"]}],
    )
    damaged = (changed(whole, path, value) for path in places(whole) for value in (GONE, None, "", -1e300, [], {}))

    assert {judge(document)[0].get("code") for document in damaged} == {None, "E2008", "E4003"}
