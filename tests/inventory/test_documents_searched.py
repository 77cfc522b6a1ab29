"""An answer counts the documents in which it would show a match, and no others."""

import sqlite3
from contextlib import closing, suppress
from itertools import product as combinations

import pytest

import kit
from kit.inventory.products import Products
from kit.store.census import Census
from kit.store.groundwork import sealed
from tests.contract.playing import seeds
from tests.csaf import advisory
from tests.inventory.advised import CVE, Advised, flaw, npm, product
from tests.inventory.deliveries import release
from tests.inventory.stores import openvex, says
from tests.inventory.test_groundwork import Play
from tests.inventory.test_links import document


@pytest.fixture(params=[0, 1 << 30], ids=["with a census", "without"])
def _either_way(request, monkeypatch):
    monkeypatch.setattr("kit.store.tables._PLACED_BY_QUESTIONS", request.param)


@pytest.fixture
def counted(vendors, monkeypatch):
    monkeypatch.setattr("kit.store.tables._PLACED_BY_QUESTIONS", 0)
    vendors.deliver({f"{name}{v}.json": release(name, f"{v}.0") for name in ("gateway", "billing") for v in (1, 2)})
    vendors.site.product_retire("gateway@1.0")
    return vendors


@pytest.mark.usefixtures("_either_way")
def test_what_is_left_out_is_not_counted(vendors):
    site = vendors.deliver(
        {f"{version}.json": (release(version=f"{version}.0"), "acme") for version in (1, 2, 3)},
        {"billing.json": release("billing"), "vex.json": openvex(says("affected", "pkg:generic/gateway"))},
        {"billing.json": release("billing", date="2026-04-01")},
    )
    site.product_retire("gateway@1.0")
    choices = {}, {"all": True}, {"latest": True}, {"all": True, "latest": True}

    assert [site.find("absent", **choice).summary.documents_searched for choice in choices] == [4, 6, 3, 4]
    assert [site.scan(**choice).summary.documents_searched for choice in choices] == [3, 5, 2, 3]
    assert site.find("absent", verified=True).summary.documents_searched == 2
    for ref, number in {"billing": 1, "gateway": 2, "gateway@1.0": 0}.items():
        assert site.find("absent", products=[ref]).summary.documents_searched == number
        assert site.scan(ref).summary.documents_searched == number
        assert site.scan(ref).summary.blind_spots.without_findings == number
    summary = site.find(CVE).summary
    assert (summary.blind_spots.without_findings, summary.coverage.unchecked[0].documents) == (3, 3)


@pytest.mark.usefixtures("_either_way")
def test_a_retired_document_counts_while_a_current_one_links_to_it(vendors):
    inner = document("inner", "zlib")
    site = vendors.deliver({"inner.json": inner, "image.json": document("image", links={"inner": inner})})
    site.product_retire("inner.json")
    assert site.find("absent").summary.documents_searched == 2
    assert site.find("absent", products=["image.json"]).summary.documents_searched == 2

    site.product_retire("image.json")
    assert site.find("absent").summary.documents_searched == 0


@pytest.mark.parametrize("seed", seeds(4))
def test_the_count_is_that_of_a_term_which_every_document_matches(tmp_path, monkeypatch, seed):
    play = Play(tmp_path, seed)
    play.delivery()
    for _ in range(20):
        monkeypatch.setattr("kit.store.tables._PLACED_BY_QUESTIONS", play.random.choice([0, 0, 1 << 30]))
        with suppress(kit.KitError):
            play.random.choice([play.delivery] * 4 + [play.retire, play.rename, play.remove, play.move])()
        vex = {file.input_hash for file in play.site.list() if file.input_hash and not is_searchable(play.site, file)}
        for latest, everything, verified in combinations([False, True], repeat=3):
            options = {"latest": latest, "all": everything, "verified": verified}
            shown = {(one.found_in or one).input_hash for one in play.site.find("*", **options).matches}
            assert 0 <= play.site.find("absent", **options).summary.documents_searched - len(shown - vex) <= len(vex)


@pytest.mark.parametrize("seed", seeds(2))
def test_placing_all_products_at_once_gives_what_placing_each_does(tmp_path, monkeypatch, seed):
    def shown(files):
        return [(one.arrival, one.release, one.first_seen, one.standing, one.newer_release) for one in files]

    monkeypatch.setattr("kit.inventory.products._FILES_PER_READ", 2)
    play = Play(tmp_path, seed)
    for revision in "1", "2":
        play.deliver({f"advisory{revision}.json": advisory(version=revision)})
    for _ in range(25):
        play.move()
    with play.site.view() as view:
        together = Products(view).all()
        assert sum(map(len, together.values())) == len(list(view.files()))
        for name, files in together.items():
            assert shown(files) == shown(Products(view).files(name))


def is_searchable(site, file):
    return bool(site.find("*", products=[file.input_hash], all=True).matches)


def test_a_question_places_only_the_products_that_changed_since_the_census(counted, monkeypatch):
    monkeypatch.setattr("kit.store.tables._PLACED_BY_QUESTIONS", 1 << 30)
    site, placed, read = counted.deliver({"billing3.json": release("billing", "3.0")}), set(), Products._read
    monkeypatch.setattr(Products, "_read", lambda self, names, db: placed.update(names) or read(self, names, db))

    assert site.find("absent", latest=True).summary.documents_searched == 2
    assert placed == {"billing"}


def test_no_file_is_placed_to_leave_it_out_of_the_coverage(tmp_path, monkeypatch):
    monkeypatch.setattr("kit.store.tables._PLACED_BY_QUESTIONS", 0)
    here = Advised(tmp_path)
    here.deliver({f"{v}.json": product("gateway", npm("pad"), version=v) for v in ("1.0", "2.0", "3.0")})
    here.feed(flaw()).product_retire("gateway@1.0")
    monkeypatch.delattr(Products, "_read")

    assert [here.site.find(CVE, latest=latest).summary.coverage.packages for latest in (False, True)] == [2, 1]


def test_a_check_finds_and_repairs_a_wrong_census(counted):
    site = counted.site
    with site.opened() as store:
        value = store.read(lambda db: sealed(Census(db.arrivals.last_verdict()), db.census_stamp(store.kit_hash)))
    with closing(sqlite3.connect(site.store_path)) as db, db:
        db.execute("UPDATE settings SET value = ? WHERE name = 'census'", (value,))

    with pytest.raises(kit.KitError) as found:
        site.store_check()

    assert [(one.part, one.repaired) for one in found.value.damage] == [("index", True)]
    assert site.find("absent").summary.documents_searched == 3
