"""Questions that use the groundwork give the answers of those that look at every package and place every file."""

import random
import sqlite3
from contextlib import closing, suppress
from itertools import count

import pytest
from msgspec.structs import replace

import kit
from kit.inventory.feeds import LoadedFeeds
from kit.inventory.links import Links
from kit.inventory.selection import Selection
from kit.store.groundwork import Groundwork, sealed
from tests.contract.playing import seeds
from tests.feeds.making import cpe_match, nvd, nvd_file
from tests.inventory.advised import CVE, Advised, flaw, npm, product
from tests.inventory.stores import openvex, package, says

NAMES = "lib", "pad", "zip"
PURLS = (
    *("pkg:npm/{}@{}", "pkg:npm/{}@{}", "pkg:pypi/{}@{}", "pkg:maven/org.example/{}@{}", "pkg:maven/{0}/{0}@{1}"),
    *("pkg:deb/debian/{}@{}?distro=debian-12", "pkg:deb/debian/{}-dev@{}?distro=debian-12&upstream=lib"),
    *("pkg:deb/debian/{}@{}?distro=debian-11", "pkg:generic/{}@{}", ""),
)
ADVISED = ("npm", ""), ("PyPI", ""), ("Maven", "org.example:"), ("Debian:12", ""), ("Debian:11", "")
CVES = CVE, "CVE-2031-1002", "CVE-2099-1"


@pytest.fixture(autouse=True)
def _laid_for_any_store(monkeypatch):
    monkeypatch.setattr("kit.store.tables._LEFT_TO_QUESTIONS", 0)
    monkeypatch.setattr("kit.store.tables._PLACED_BY_QUESTIONS", 0)


def laid(site):
    with site.view() as view:
        return LoadedFeeds(view).groundwork


def stored_value(site):
    with site.opened() as store:
        return store.read(lambda db: db.settings.get("groundwork"))


def plainly(ask):
    def everything(self, *_):
        return {file.arrival.document for file in self._view.files()}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LoadedFeeds, "groundwork", Groundwork())
        patch.setattr(Selection, "left_out_under", everything)
        patch.setattr(Links, "linked", everything)
        return ask()


class Play(Advised):
    def __init__(self, folder, seed):
        super().__init__(folder)
        self.random, self.revisions = random.Random(seed), count(1)

    def move(self):
        moves = {self.delivery: 10, self.osv: 4, self.nvd: 1, self.unfeed: 1, self.remove: 1, self.retire: 2}
        moves |= {self.rename: 1, self.dismiss: 1, lambda: self.kev(CVE): 1, lambda: self.revoke("birch"): 0.4}
        with suppress(kit.KitError):  # Many decisions fit nothing.
            self.random.choices(list(moves), list(moves.values()))[0]()

    def delivery(self):
        choice, files = self.random.choice, {}
        for _ in range(self.random.randint(1, 3)):
            files |= dict.fromkeys(self.random.sample("abcd", choice([1, 1, 2])), (self._document(), self._signer()))
        self.deliver({f"vendor/{name}.json": file for name, file in files.items()})

    def osv(self):
        choice = self.random.choice
        records = [
            flaw(f"TEST-{number}", group + choice(NAMES), aliases=[choice(CVES)], ecosystem=ecosystem)
            for number, (ecosystem, group) in enumerate(self.random.sample(ADVISED, 3))
        ]
        signer = self._signer()
        self.add({f"{record['id']}.json": (record, signer) for record in records}, name=choice(["ours", "theirs"]))

    def nvd(self):
        self.add({"nvd.json": nvd_file(nvd(1, [cpe_match(self.random.choice(NAMES))]))})

    def unfeed(self):
        for feed in self._some(self.site.feed_list()):
            self.site.feed_remove(feed.name)

    def remove(self):
        for file in self._some(self.site.list()):
            self.site.store_remove(file.input_hash, reason="It holds a secret")

    def retire(self):
        for file in self._some(self.site.list()):
            self.random.choice([self.site.product_retire] * 2 + [self.site.product_restore])(file.input_hash)

    def rename(self):
        for file in self._some(self.site.list()):
            self.site.product_rename(self.random.choice([file.input_hash, "gateway"]), "billing")

    def dismiss(self):
        for gap in self._some(self.site.list_gaps()):
            self.site.store_dismiss(gap.trace_id, reason="It is not needed")

    def question(self):
        options = {name: True for name in ("latest", "all") if self.random.random() < 0.2}
        refs = [file.input_hash for file in self._some(self.site.list()) if self.random.random() < 0.2]
        if cve := self.random.choice([None, *CVES]):
            return lambda: self.site.find(cve, products=refs, **options)
        return lambda: self.site.scan(*refs, **options)

    def _some(self, values):
        return self.random.sample(values, min(1, len(values)))

    def _signer(self):
        return self.random.choice([None, "acme", "birch"])

    def _document(self):
        choice, serial = self.random.choice, "0000000{}-0000-4000-8000-000000000000".format
        if self.random.random() < 0.1:
            return openvex(says("not_affected", "pkg:generic/gateway", name=CVE))
        parts = [self._package(choice(NAMES), choice(["1.0.0", "1.5.0", "3.0.0"])) for _ in range(choice([0, 1, 2, 4]))]
        link = {"type": "bom", "url": f"urn:cdx:{serial(choice('123'))}/1"}
        parts += [package("inner", "1", externalReferences=[link])] if self.random.random() < 0.25 else []
        parts = [part | {"bom-ref": str(number)} for number, part in enumerate(parts)]
        name, version = choice(["gateway", "billing", "."]), choice(["1.0", "1.0", "2.0", "latest"])
        document = product(name, *parts, version=version, serialNumber=f"urn:uuid:{serial(choice('123456'))}")
        return document | {"properties": [{"name": "build", "value": str(next(self.revisions))}]}

    def _package(self, name, version):
        cpe = {"cpe": f"cpe:2.3:a:example:{name}:{version}:*:*:*:*:*:*:*"} if self.random.random() < 0.4 else {}
        return package(name, version, self.random.choice(PURLS).format(name, version), **cpe)


@pytest.mark.parametrize("seed", seeds(8))
def test_answers_are_those_of_the_plain_way(tmp_path, monkeypatch, seed):
    play, used = Play(tmp_path, seed), 0
    play.delivery()
    for _ in range(40):
        with monkeypatch.context() as patch:
            if play.random.random() < 0.3:  # As after an upload, or a run that was stopped.
                patch.setattr("kit.store.tables._LEFT_TO_QUESTIONS", 1 << 30)
                patch.setattr("kit.store.tables._PLACED_BY_QUESTIONS", 1 << 30)
            play.move()
        used += bool(laid(play.site).tallied)
        for ask in play.question(), play.question():
            assert ask() == plainly(ask)
    play.site.store_check(dry_run=True)
    assert used


@pytest.fixture
def here(tmp_path):
    here = Advised(tmp_path)
    here.deliver({"a.json": product("gateway", npm("lib"), package("pad", "1", "pkg:pypi/pad@1"))})
    return here


def test_a_store_without_feeds_has_none(here):
    assert stored_value(here.site) is None


def test_each_writer_extends_it_and_ratings_leave_it_alone(here):
    site = here.feed(flaw())
    assert len(laid(site).tallies()) == 1
    here.deliver({"b.json": product("billing", npm("lib", "1.1.0"))})
    value = stored_value(site)

    assert (len(laid(site).tallies()), len(laid(site).named["npm:lib"])) == (2, 2)
    assert stored_value(here.kev(CVE)) == value


def test_what_the_census_leaves_out_is_a_gap_again_after_the_next_change(here, monkeypatch):
    site = here.feed(flaw())
    site.product_retire("gateway")
    assert site.find(CVE).summary.exit_status == 0
    monkeypatch.setattr("kit.store.tables._PLACED_BY_QUESTIONS", 1 << 30)

    site.product_restore("gateway")

    assert [gap.input for gap in site.find("CVE-2031-9").summary.blind_spots.gaps] == ["a.json"]


def test_that_of_another_kit_is_not_used_until_a_check_lays_it_anew(here, monkeypatch):
    site, own = here.feed(flaw()), kit.api.base.verify_kit()
    monkeypatch.setattr("kit.api.base.verify_kit", lambda: replace(own, hash="b3:" + "0" * 64))
    value = stored_value(site)

    assert (laid(site), site.find(CVE).summary.matches, stored_value(site)) == (Groundwork(), 1, value)
    site.store_check()
    assert laid(site).tallied


def test_a_store_that_cannot_be_written_answers_whatever_it_lacks(here, monkeypatch):
    site = here.feed(flaw())
    with monkeypatch.context() as patch:
        patch.setattr("kit.store.tables._LEFT_TO_QUESTIONS", 1 << 30)
        here.deliver({"b.json": product("billing", npm("lib", "1.1.0"), npm("zip"))})
    connect = sqlite3.connect
    monkeypatch.setattr(
        "sqlite3.connect", lambda path, *more, **named: connect(f"{path.as_uri()}?mode=ro", *more, uri=True, **named)
    )

    assert site.store_check().documents == 2
    assert len(laid(site).tallies()) == 1
    assert (site.find(CVE).summary.matches, site.find(CVE).summary.coverage.packages) == (2, 4)


def test_a_removal_leaves_no_trace_in_it(here):
    here.deliver({"b.json": product("billing", npm("zip"), package("x", "1", "pkg:apk/alpine/x@1?distro=3.77"))})
    site = here.feed(flaw())
    assert b"3.77" in stored_value(site)

    site.store_remove("billing", reason="It holds a secret")

    assert b"3.77" not in site.store_path.read_bytes()
    assert len(laid(site).tallies()) == 1


@pytest.mark.parametrize("change", ["bit", "names", "tallies"])
def test_a_check_finds_and_repairs_what_is_wrong_in_it(here, change):
    site = here.feed(flaw())
    right, value = site.find(CVE), stored_value(site).replace(b"npm:lib", b"npm:lic")
    with site.view() as view:
        feeds = LoadedFeeds(view)
        [(tally, documents)] = feeds.groundwork.tallied
        forged = {"names": {"named": {}}, "tallies": {"tallied": [(replace(tally, is_gap=False), documents)]}}
        value = sealed(replace(feeds.groundwork, **forged[change]), feeds.stamp) if change in forged else value
    with closing(sqlite3.connect(site.store_path)) as db, db:
        db.execute("UPDATE settings SET value = ? WHERE name = 'groundwork'", (value,))
    if change == "bit":
        with pytest.raises(kit.KitError, match="damaged"):
            site.find(CVE)

    with pytest.raises(kit.KitError) as found:
        site.store_check()

    assert [(one.part, one.repaired) for one in found.value.damage] == [("index", True)]
    assert site.find(CVE) == right
