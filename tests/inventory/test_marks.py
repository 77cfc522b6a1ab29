"""The marks lead to every package that a look at all of them finds by a hash, a licence or a CPE."""

import hashlib
import random
import sqlite3
from contextlib import closing

import pytest

import kit
from kit.inventory.selectors import ByCpe, ByHash, ByLicense
from kit.store.erasure import Erasure
from kit.store.marks import Marks
from tests.inventory.stores import bom, package

DIGESTS = [hashlib.sha256(bytes([number])).hexdigest() for number in range(12)]
LICENSES = "MIT", "mit", "GPL-2.0-only", "The GNU Affero General Public License v3", 'Ünï "quoted"\nlicence', "X11"
VENDORS = "apache", "Acme", "a\\+b", "*"
SELECTORS = (
    *map(ByHash, [*DIGESTS, *(f"SHA-256:{digest.upper()}" for digest in DIGESTS)]),
    *map(ByLicense, [*LICENSES, "AGPL-3.0", "GPL*", "*quoted*"]),
    *(ByCpe(f"cpe:2.3:a:{vendor}:{name}") for vendor in VENDORS for name in ("*", "LOG4J", "log*", "z")),
)


def any_package(chance, number):
    digest, name = chance.choice(DIGESTS), chance.choice(["log4j", "z"])
    stated = {
        "hashes": [{"alg": "SHA-256", "content": one} for one in chance.sample(DIGESTS, 2)],
        "licenses": [{"license": {"name": text}} for text in chance.sample(LICENSES, 2)],
        "cpe": f"cpe:2.3:a:{chance.choice(VENDORS)}:{name}:1:*:*:*:*:*:*:*",
    }
    version = chance.choice([str(number), str(number), f"sha256:{digest}"])
    return package(f"{name}-x{number}", version, **{key: one for key, one in stated.items() if chance.random() < 0.4})


@pytest.mark.parametrize("seed", range(3))
def test_they_find_what_a_scan_of_all_packages_finds(vendors, monkeypatch, seed):
    monkeypatch.setattr("kit.inventory.view._ROWS_PER_READ", 30)
    monkeypatch.setattr("kit.store.erasure._PACKAGES_PER_READ", 17)
    chance, held, found = random.Random(seed), [], set()
    for step in range(8):
        if step % 3 == 2:
            vendors.site.store_remove(held.pop(chance.choice([0, -1])), reason="It holds a secret")
        else:
            held.append(name := f"product-{step}")
            vendors.deliver({f"{name}.json": bom(*(any_package(chance, n) for n in range(25)), product=name)})
        with vendors.site.view() as view:
            everything = list(view.packages_mentioning(""))
            for selector in SELECTORS:
                scanned = {number for number, each in everything if any(selector.match(each))}
                assert scanned <= dict(selector.candidates(view)).keys()
                found |= {selector} if scanned else set()
    vendors.site.store_check(dry_run=True)
    assert found == set(SELECTORS)


@pytest.mark.parametrize("damage", ["DELETE FROM marks WHERE start = 1", "UPDATE marks SET lines = zeroblob(9)"])
def test_damage_to_them_is_no_empty_answer(site, damage):
    for name in "a", "b":
        site.write(f"{name}.json", bom(package(name, "1", hashes=[{"alg": "SHA-256", "content": DIGESTS[0]}])))
        site.ingest()
    site.rows(damage)

    assert site.json("find", DIGESTS[0]).error["code"] == "E4005"
    assert "It has been repaired" in site.run("store", "check").stderr.decode()
    assert site.json("find", DIGESTS[0]).lines[-1]["summary"]["matches"] == 2


def test_a_kit_without_marks_leaves_none_that_would_hide_the_package_with_a_freed_id(vendors, monkeypatch):
    def stating(name):
        return {f"{name}.json": bom(package(name, "1", cpe=f"cpe:/a:acme:{name}:1"), product=name)}

    site = vendors.deliver(stating("secret"))
    with monkeypatch.context() as patch, closing(sqlite3.connect(site.store_path, isolation_level=None)) as db:
        patch.setattr(Marks, "save", lambda *_: None)
        patch.setattr(Erasure, "erase_unused_packages", lambda _: None)
        site.store_remove("secret", reason="It holds a secret")
        db.executescript("DELETE FROM packages; DELETE FROM package_names")
        vendors.deliver(stating("public"))

    with pytest.raises(kit.KitError, match="damaged"):
        site.find("cpe:/a:acme:public")
    with pytest.raises(kit.KitError, match="repaired"):
        site.store_check()
    assert site.find("cpe:/a:acme:public").summary.matches == 1
