import pytest

import kit
from tests.documents import syft
from tests.inventory.deliveries import release


def old(**changes):
    return release(library="1", **changes)


def new(**changes):
    return release(library="2", **{"date": "2026-04-01"} | changes)


def refusal(call, *arguments, **options):
    with pytest.raises(kit.KitError) as raised:
        call(*arguments, **options)
    return raised.value.code


CORRECTIONS = {
    "under the same name": ([{"a.json": old()}, {"a.json": new()}], "2"),
    "by the same signer": ([{"a.json": (old(), "acme")}, {"a.json": (new(), "acme")}], "2"),
    "a signed one for an unsigned one": ([{"a.json": old()}, {"a.json": (new(), "acme")}], "2"),
    "by signer and serial": ([{"a.json": (old(serial=1), "acme"), "b.json": (new(serial=1), "acme")}], "2"),
    "the newer came first": ([{"a.json": new()}, {"a.json": old()}], "2"),
    "the same date, seen later": ([{"a.json": old()}, {"a.json": new(date="2026-03-01")}], "2"),
    "no date, seen later": ([{"a.json": old()}, {"a.json": new(date=None)}], "2"),
    "old bytes again": ([{"a.json": old(date=None)}, {"a.json": new(date=None)}, {"a.json": old(date=None)}], "2"),
    "a later revision": ([{"a.json": new(date=None) | {"version": 2}}, {"a.json": old(date=None)}], "2"),
    "date and revision disagree": ([{"a.json": old() | {"version": 2}}, {"a.json": new()}], "12"),
    "another name": ([{"a.json": old()}, {"b.json": new()}], "12"),
    "a serial without a signer": ([{"a.json": old(serial=1), "b.json": new(serial=1)}], "12"),
    "an unsigned one for a signed one": ([{"a.json": (old(), "acme")}, {"a.json": new()}], "12"),
    "another signer": ([{"a.json": (old(), "acme")}, {"a.json": (new(), "birch")}], "12"),
    "a signature added later": (
        [{"a.json": (old(), "acme")}, {"a.json": (old(), "birch")}, {"a.json": (new(), "birch")}],
        "12",
    ),
    "another release": ([{"a.json": old()}, {"a.json": new(version="2.0")}], "12"),
    "no real version": ([{"a.json": old(version="latest")}, {"a.json": new(version="latest")}], "12"),
    "a folder is no product": ([{"a.json": old(product=".")}, {"a.json": new(product=".")}], "12"),
    "from the future": ([{"a.json": old()}, {"a.json": new(date="2999-01-01")}], "12"),
    "it lists nothing": ([{"a.json": old()}, {"a.json": new(components=[])}], "1"),
}


@pytest.mark.parametrize(("deliveries", "shown"), CORRECTIONS.values(), ids=CORRECTIONS)
def test_what_supersedes_a_document(vendors, deliveries, shown):
    site = vendors.deliver(*deliveries)

    assert vendors.libraries() == list(shown)
    assert site.find("lib").summary.superseded == len(vendors.libraries(all=True)) - len(shown)


def test_a_scanners_report_supersedes_no_sbom(vendors):
    report = {"SchemaVersion": 2, "ArtifactName": "gateway", "Results": []}
    vendors.deliver({"a.json": old(version="1.0.0")}, {"a.json": report}, {"a.json": syft("other")})

    assert vendors.libraries() == ["1"]


def test_dates_in_a_circle_hide_nothing_for_good(vendors):
    dates = "2026-05-01", None, "2026-04-01"
    vendors.deliver(*({"a.json": release(library=str(n), date=date)} for n, date in enumerate(dates)))

    assert vendors.libraries() != []


def test_the_older_returns_when_its_correction_is_rejected(vendors):
    vendors.deliver({"a.json": old()}, {"a.json": (new(), "acme")})

    vendors.revoke("acme")

    assert vendors.libraries() == ["1"]


@pytest.mark.parametrize(
    ("older", "newer", "marked"),
    [
        pytest.param((old(version="1.9"), "acme"), (new(version="1.10"), "acme"), "1.10", id="by version order"),
        pytest.param(old(), (new(version="2.0"), "acme"), "2.0", id="the older is unsigned"),
        pytest.param((old(), "acme"), new(version="99"), None, id="the newer is unsigned"),
        pytest.param((old(), "acme"), (new(version="99"), "birch"), None, id="another signer"),
        pytest.param(old(), new(version="nightly"), None, id="no order"),
    ],
)
def test_a_newer_release_hides_no_older_one(vendors, older, newer, marked):
    site = vendors.deliver({"a.json": older, "b.json": newer})

    assert [match.newer_release for match in site.find("lib").matches] == [marked, None]
    assert vendors.libraries(latest=True) == (["2"] if marked else ["1", "2"])


def test_retiring_covers_no_later_release_and_no_unknown_signer(vendors):
    site = vendors.deliver({"a.json": (old(), "acme")})
    site.product_retire("gateway")
    answer = site.find("lib")
    assert (answer.matches, answer.summary.retired, answer.summary.exit_status) == ([], 1, 0)

    vendors.deliver(
        {
            "again.json": (release(library="3"), "acme"),
            "later.json": (new(version="2.0"), "acme"),
            "other.json": (release(library="4"), "birch"),
            "unsigned.json": release(library="5"),
        }
    )

    assert vendors.libraries() == ["2", "4", "5"]
    site.product_restore("gateway@1.0")
    assert vendors.libraries() == ["1", "2", "3", "4", "5"]


def test_retiring_a_release_without_a_version_covers_only_its_documents(vendors):
    vendors.deliver({"a.json": old(version="latest")}).product_retire("gateway@latest")
    vendors.deliver({"a.json": new(version="latest")})

    assert vendors.libraries() == ["2"]


def test_retiring_the_older_leaves_the_newest(vendors):
    site = vendors.deliver({f"{n}.json": release(version=f"1.{n}", library=str(n)) for n in (8, 9, 10)})

    site.product_retire("gateway", older=True)

    assert vendors.libraries() == ["10"]
    assert refusal(site.product_retire, "gateway", older=True) == "E4002"
    [product], totals = site.product_list(all=True)
    assert [(one.version, one.state) for one in product.releases] == [
        ("1.10", "newest"),
        ("1.9", "retired"),
        ("1.8", "retired"),
    ]
    assert (totals.retired, len(site.product_list().products[0].releases)) == (2, 1)
    assert [side.input for side in (site.diff("gateway").summary.before, site.diff("gateway").summary.after)] == [
        "9.json",
        "10.json",
    ]


def test_a_new_name_holds_for_later_releases_and_keeps_what_was_retired(vendors):
    site = vendors.deliver({"a.json": old(product="gw-server"), "scan.json": release(".", None, "7")})
    site.product_retire("gw-server@1.0")

    site.product_rename("gw-server", "gateway")
    site.product_rename("scan.json", "gateway@1.5")
    vendors.deliver({"b.json": new(product="gw-server", version="2.0")})

    assert [(str(m.release), m.newer_release) for m in site.find("lib").matches] == [
        ("gateway@2.0", None),
        ("gateway@1.5", "2.0"),
    ]
    assert [product.name for product in site.product_list().products] == ["gateway"]


def test_a_ref_is_an_id_a_file_or_a_product(vendors):
    grouped = release("core", "2.0", "3")
    grouped["metadata"]["component"]["group"] = "@acme"
    site = vendors.deliver({"acme/a.json": old(), "b.json": new(version="2.0"), "c.json": grouped, "bad.json": "{"})
    first = site.list()[0].input_hash

    for ref in "acme/a.json", "acme\\a.json", "gateway@1.0", "Gateway 1.0", first, first[3:12].upper():
        assert site.show(ref).input_hash == first
    for ref in "core", "@acme/core", "@acme/core@2.0":
        assert vendors.libraries(products=[ref]) == ["3"]
    assert [refusal(site.show, ref) for ref in ("gateway", "gateway@3", "ore", "bad.json")] == ["E4001", *["E4002"] * 3]
    assert refusal(site.find, "lib", products=["absent"]) == "E4002"


def test_a_name_means_the_correction_and_an_id_the_superseded_document(vendors):
    site = vendors.deliver({"a.json": old()}, {"a.json": new()})
    [superseded] = [file.input_hash for file in site.list() if file.standing == "superseded"]

    assert [site.show(ref).record.components[0].version for ref in ("a.json", "gateway", superseded)] == ["2", "2", "1"]


def test_the_commands(site):
    site.write("a.json", old())
    site.write("b.json", new(version="2.0"))
    site.ingest()

    [decided] = site.json(
        "product", "retire", "gateway", "--older", "--as-of", "2026-08-01", schema="history-output"
    ).lines
    listed = site.json("product", "list", "--all", schema="product-list-output").lines

    assert (decided["entry"]["kind"], decided["entry"]["asOf"]) == ("retire", "2026-08-01T00:00:00Z")
    assert [one["state"] for one in listed[0]["product"]["releases"]] == ["newest", "retired"]
    assert "Left out: 1 in retired releases" in site.run("find", "lib").text
    assert "RETIRED" in site.run("find", "lib", "--all", "--product", "gateway@1.0").text
    assert site.run("export", "gateway@1.0", "--format", "original").stdout == (site.drop / "a.json").read_bytes()


@pytest.mark.parametrize(("ref", "name"), [("gateway", "billing"), ("billing", "gateway"), ("b.json", "gateway@1.0")])
def test_no_renaming_retires_a_release(vendors, ref, name):
    site = vendors.deliver({"a.json": release(), "b.json": release("billing", library="2")})
    site.product_retire("gateway")

    with pytest.raises(kit.KitError, match="retired"):
        site.product_rename(ref, name)

    assert vendors.libraries() == ["2"]


@pytest.mark.parametrize(
    ("signers", "compared"),
    [
        (["acme", "acme", None], "12"),
        (["acme", "acme", "birch"], "12"),
        (["acme", None, "acme"], "13"),
        (["acme", "acme", None, None], "12"),
        ([None, None, "acme"], "23"),
        (["acme", None], "12"),
    ],
)
def test_no_other_file_under_the_name_takes_the_place_of_a_signers_releases_in_a_diff(vendors, signers, compared):
    site = vendors.deliver({f"{n}.json": (release(version=f"{n}.0"), who) for n, who in enumerate(signers, 1)})

    summary = site.diff("gateway").summary

    assert summary.before.input[0] + summary.after.input[0] == compared


@pytest.mark.parametrize("spelling", ["com.acme/Gateway@1.0", "Gateway", "com.acme/gateway", "ID"])
def test_no_unsigned_file_takes_over_a_ref_by_its_name(vendors, spelling):
    signed = release("Gateway")
    signed["metadata"]["component"]["group"] = "com.acme"
    site = vendors.deliver({"a.json": (signed, "acme")})
    ref = site.list()[0].input_hash[3:15] if spelling == "ID" else spelling

    vendors.deliver({"b.json": release(ref, library="2")})

    assert vendors.libraries(products=[ref]) == ["1", "2"]
    with pytest.raises(kit.KitError, match="Several"):
        site.product_retire(ref)


def test_a_name_may_look_like_an_id(vendors):
    vendors.deliver({"a.json": release("ab" * 8), "cd" * 8: release(library="2")})

    assert [vendors.libraries(products=[ref]) for ref in ("ab" * 8, "cd" * 8)] == [["1"], ["2"]]


def test_a_name_that_was_given_up_means_the_product_that_has_it_now(vendors):
    site = vendors.deliver({"a.json": (release(), "acme"), "b.json": release("billing", library="2")})
    site.product_rename("gateway", "edge")
    site.product_rename("billing", "gateway")

    assert vendors.libraries(products=["gateway"]) == ["2"]
