import shutil
import sqlite3
from contextlib import closing

import pytest

import kit
from tests.documents import bulky
from tests.inventory.deliveries import BROKEN, Deliveries, release
from tests.inventory.stores import vulnerability

FIRST = {"acme/gateway.json": (release(), "acme"), "acme/relay.json": BROKEN, "portal.json": release("portal")}
SECOND = {
    "acme/gateway.json": (
        release(version="2.0", library="2", vulnerabilities=[vulnerability("CVE-2099-1", "lib@2")]),
        "acme",
    ),
    "acme/relay.json": (release("relay"), "acme"),
    "portal.json": release("portal", library="3", date="2026-04-01"),
    "bad.json": BROKEN,
}


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    vendors = Deliveries(tmp_path_factory.mktemp("month"))
    vendors.deliver(FIRST, label="first")
    site = vendors.deliver(SECOND, label="second")
    site.store_dismiss("bad.json", reason="not ours")
    site.product_retire("gateway@1.0")
    return site


def test_each_run_and_decision_is_an_entry_that_holds_the_one_before(month):
    entries = month.history()

    assert [(e.number, e.kind, e.label) for e in entries] == [
        (1, "ingest", "first"),
        (2, "ingest", "second"),
        (3, "dismiss", None),
        (4, "retire", None),
    ]
    assert [entry.previous for entry in entries] == [None, *(entry.hash for entry in entries[:-1])]
    assert entries[1].counts == {"accepted": 3, "rejected": 1, "skipped": 0, "changed": 4}


def test_an_entry_says_what_its_delivery_changed_whatever_came_after(month):
    first, second = (month.history_entry(number)[1] for number in (1, 2))

    assert [(c.kind, c.product) for c in first.products] == [("new_product", "gateway"), ("new_product", "portal")]
    assert [(c.kind, c.product, c.counts) for c in second.products] == [
        ("new_release", "gateway", {"upgraded": 1, "finding_added": 1}),
        ("correction", "portal", {"upgraded": 1}),
        ("new_product", "relay", {}),
    ]
    gaps = first.gaps_opened, second.gaps_closed, second.gaps_opened
    assert [[gap.input for gap in some] for some in gaps] == [["acme/relay.json"], ["acme/relay.json"], ["bad.json"]]


def edited(month, tmp_path, *statements):
    with closing(sqlite3.connect(store := shutil.copy(month.store_path, tmp_path))) as db, db:
        for statement in statements:
            assert db.execute(statement).rowcount
    return kit.open(store)


def replaced(table, column, old, new):
    return f"UPDATE {table} SET {column} = CAST(replace({column}, '{old}', '{new}') AS BLOB)"


REJECTION = "(SELECT id FROM arrivals WHERE input = 'bad.json')"
EDITS = {
    "a rejection is deleted": (
        [f"DELETE FROM verdicts WHERE arrival = {REJECTION}", f"DELETE FROM arrivals WHERE id = {REJECTION}"],
        2,
    ),
    "its arrival alone is deleted": ([f"DELETE FROM arrivals WHERE id = {REJECTION}"], 2),
    "a verdict is changed": ([replaced("verdicts", "line", "bad.json", "sad.json")], 2),
    "verdicts change places": (
        [
            "UPDATE verdicts SET id = 99 WHERE id = 1",
            "UPDATE verdicts SET id = 1 WHERE id = 2",
            "UPDATE verdicts SET id = 2 WHERE id = 99",
        ],
        1,
    ),
    "a reason is changed": ([replaced("history", "content", "not ours", "all fine")], 3),
    "a label is changed": ([replaced("history", "link", "second", "third")], 2),
    "a decision is disguised": (["UPDATE history SET kind = 'ingest' WHERE number = 4"], 4),
    "an entry is deleted": (["DELETE FROM history WHERE number = 3"], 3),
    "the last entry is deleted": (["DELETE FROM history WHERE number = 4"], 4),
    "entries change places": (
        [
            "UPDATE history SET number = 9 WHERE number = 3",
            "UPDATE history SET number = 3 WHERE number = 4",
            "UPDATE history SET number = 4 WHERE number = 9",
        ],
        3,
    ),
    "a verdict is slipped in": (
        ["INSERT INTO verdicts SELECT 99, run, crc, line, NULL FROM verdicts WHERE id = 1"],
        None,
    ),
}


@pytest.mark.parametrize(("statements", "entry"), EDITS.values(), ids=EDITS)
def test_an_edit_is_named_and_no_check_mends_it(month, tmp_path, statements, entry):
    site = edited(month, tmp_path, *statements)

    for _ in range(2):
        with pytest.raises(kit.KitError) as raised:
            site.store_check()
        assert ("history", entry, False) in [(one.part, one.entry, one.repaired) for one in raised.value.damage]


def test_only_a_pinned_hash_catches_a_rewritten_chain(month, tmp_path):
    hashes = [entry.hash for entry in month.history()]
    head = f"UPDATE settings SET value = CAST('{hashes[2]}' AS BLOB) WHERE name = 'history_head'"
    site = edited(month, tmp_path, "DELETE FROM history WHERE number = 4", head)

    assert site.store_check(expect_history_hash=hashes[1]).history_hash == hashes[2]
    with pytest.raises(kit.KitError) as raised:
        site.store_check(expect_history_hash=hashes[3])
    assert raised.value.code == "E2007"


def test_a_run_that_changes_nothing_adds_one_short_row_at_any_date(site):
    for number in range(30):
        site.write(f"{number}.json", bulky(number, components=2))
    site.write("broken.json", BROKEN)
    site.write("manual.pdf", "%PDF-1.7")

    def rows():
        tables = site.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
        return sum(site.rows(f"SELECT count(*) FROM {name}")[0][0] for (name,) in tables)

    site.ingest()
    before = rows()
    again = site.ingest("--as-of", "2026-09-09", "--label", "again")

    assert rows() == before + 1
    assert site.json("list", "--rejected").lines[0]["error"] == again.by_input["broken.json"]["error"]


def test_the_commands(site):
    site.write("a.json", release())

    text = site.run("ingest", "drop", "--label", "ticket 7").text
    [listed], [shown] = (site.json("history", *number).lines for number in ([], [1]))

    assert "gateway  1.0      2           unverified  new product" in text
    assert (listed["entry"]["label"], shown["changes"]["products"][0]["kind"]) == ("ticket 7", "new_product")
    assert site.run("store", "check", "--expect-history-hash", listed["entry"]["hash"]).status == 0
    assert site.json("history", 2).error["code"] == "E4002"
