"""What a merge carries besides documents: their order, gaps and, if asked, decisions."""

import sqlite3
from contextlib import closing

import pytest

import kit
from kit.store.database import Store
from tests.documents import cyclonedx
from tests.feeds.making import export, osv
from tests.site import Site, new_key

CORRECTED = cyclonedx(components=cyclonedx()["components"][1:], dependencies=[])


@pytest.fixture
def other(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("other"))


def merge(site, other, *options):
    return site.json("store", "merge", other.store, *options, schema="store-merge-output").lines[-1]["summary"]


def deliver(site, *documents, name="gateway.json"):
    for document in documents:
        site.write(name, document)
        kit.open(site.store).ingest(site.drop)


def standings(site):
    return {(one.input, one.input_hash): one.standing for one in kit.open(site.store).list()}


def gaps(site):
    return [(gap.kind, gap.input, gap.files) for gap in kit.open(site.store).list_gaps()]


@pytest.mark.parametrize("order", [(cyclonedx(), CORRECTED), (CORRECTED, cyclonedx())])
@pytest.mark.parametrize("here_before", [None, 0, 1])
def test_what_was_superseded_there_is_superseded_here(site, other, order, here_before):
    deliver(other, *order)
    deliver(site, *([] if here_before is None else [order[here_before]]))
    for _ in range(2):
        kit.open(site.store).store_merge(other.store)
        assert standings(site) == standings(other)
    assert "superseded" in standings(site).values()
    kit.open(site.store).store_check()


@pytest.mark.parametrize("first", [0, 1])
def test_the_first_verified_arrival_stays_the_first(site, other, first):
    keys = [other.trust(new_key(), name=name) for name in ("one", "two")]
    for key in keys[first], keys[1 - first]:
        other.write("gateway.json", cyclonedx(), signed_by=key)
        other.ingest()
    merge(site, other, "--trust-root", other.root)
    [here], [there] = (kit.open(one.store).list() for one in (site, other))
    assert here.result.output.provenance.signers == there.result.output.provenance.signers


def test_gaps_come_along_open_or_closed(site, other):
    deliver(other, "{", cyclonedx(), name="acme/closed.json")
    deliver(other, cyclonedx("b"), "[", name="acme/open.json")
    other.write("big.json", cyclonedx("big", padding="x" * 9000))
    other.ingest(*other.policy("limits: {maxDocumentBytes: 5000}"))
    deliver(other, cyclonedx("another"), name="big.json")
    with Store(other.store) as store:
        store.write(lambda db: db.unfinished.begin(1, [("late.json", 7), ("later.json", 9)]))

    for _ in range(2):
        assert merge(site, other)["unfinishedIngests"] == 1
        assert gaps(site) == gaps(other)
    assert [name for _, name, _ in gaps(site)] == ["acme/open.json", "big.json", "late.json"]

    kit.open(other.store).store_dismiss(kit.open(other.store).list_gaps()[-1].trace_id, reason="Sent again")
    merge(site, other, "--decisions")
    assert gaps(site) == gaps(other)


def test_decisions_come_only_when_asked_and_only_once(site, other):
    for name in "a", "b", "c":
        deliver(other, cyclonedx(name), name=f"{name}.json")
    deliver(site, cyclonedx("c"), name="c.json")
    there = kit.open(other.store)
    there.product_retire("a")
    there.product_rename("b", "bee")
    there.store_remove("c", reason="r")

    assert "Left behind: 3 decisions" in site.run("store", "merge", other.store).text
    assert set(standings(site).values()) == {None}

    summary, here = merge(site, other, "--decisions"), kit.open(site.store)
    assert (summary["decisionsCarried"], summary["decisionsLeft"], summary["removalsLeft"]) == (2, 1, 1)
    assert [product.name for product in here.product_list().products] == ["bee", "c"]

    here.product_restore("a")
    history = here.history()
    assert "decisionsCarried" not in merge(site, other, "--decisions")
    assert here.history() == history
    assert merge(other, site, "--decisions")["decisionsCarried"] == 1
    here.store_check()


def test_a_decision_that_names_an_entry_names_the_right_one_here(site, other):
    findings = [{"id": f"CVE-2021-000{number}", "affects": [{"ref": "log4j"}]} for number in "12"]
    deliver(other, cyclonedx(vulnerabilities=findings))
    deliver(site, cyclonedx("own"), name="own.json")
    here, there = kit.open(site.store), kit.open(other.store)
    made = [there.triage_set(one["id"], product="gateway", status="not_affected", reason="r") for one in findings]
    here.store_merge(other.store, decisions=True)
    there.triage_undo(made[1].number)
    here.store_merge(other.store, decisions=True)
    assert [match.state for one in findings for match in here.find(one["id"]).matches] == ["overruled", "open"]


def test_feeds_that_stay_behind_are_told(site, other):
    deliver(other, cyclonedx())
    for one, modified in (other, "2026-05-01T00:00:00Z"), (site, "2026-04-01T00:00:00Z"):
        (one.folder / "all.zip").write_bytes(export(osv(1, modified=modified)))
    kit.open(other.store).feed_add(other.folder / "all.zip")

    assert "Left behind: 1 feed." in site.run("store", "merge", other.store).text
    kit.open(site.store).feed_add(site.folder / "all.zip")
    assert merge(site, other)["feedsLeft"] == 1
    kit.open(site.store).feed_add(other.folder / "all.zip")
    assert "feedsLeft" not in merge(site, other)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE history SET content = x'00' WHERE kind = 'retire'",
        "DELETE FROM history WHERE kind = 'retire'",
        "DELETE FROM history WHERE kind = 'restore'",
    ],
)
def test_no_decision_is_taken_from_a_damaged_history(site, other, damage):
    deliver(other, cyclonedx())
    kit.open(other.store).product_retire("gateway")
    kit.open(other.store).product_restore("gateway")
    with closing(sqlite3.connect(other.store)) as db, db:
        db.execute(damage)

    assert site.json("store", "merge", other.store, "--decisions").error["code"] == "E4005"
    assert "history is damaged" in site.run("store", "merge", other.store).text
    assert merge(site, other)["decisionsUnreadable"] is True
    assert set(standings(site).values()) == {None}
