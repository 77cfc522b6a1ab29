"""The index of names against a plain scan of all packages."""

import random
from urllib.parse import quote

import pytest

from kit.inventory.selectors import ByName, ByPurl
from kit.inventory.view import View
from kit.model import purl
from kit.model.names import index_form, indexed_names, last_segment, namings
from kit.model.record import Component, SourcePackage
from tests.inventory.stores import bom, package, store_of

STARTS = ["", "", "", "", "@s/", "go.example/", "gopkg.in/", "org.x:", "lib\\", "pkg:npm/", " "]
WORDS = ["ab", "Cd", "e_f", "e.f", "v2", "gö", "g3", "a%2Fb", "x y"]
ENDS = [*[""] * 8, "-1.2", " v1.2", "@1", "@latest", ":1.2", ":edge", "/v2", ".v2", ".JAR", "-1.2.jar ", "-12", ".1.2"]
ENDS += [":latest", ":edge "]


def any_name(chance):
    return chance.choice(STARTS) + chance.choice(WORDS) + chance.choice(ENDS)


def any_purl(chance, name):
    start = chance.choice(["npm", "npm/%2540s", "pypi", "golang/go.example", "deb/debian", "git/host/path"])
    last = chance.choice([last_segment(name), last_segment(name), name, any_name(chance)])
    end = chance.choice(["", "@1.2", "@edge", "@1?upstream=ab%402", "@1?origin=Cd", "@1#sub/v3"])
    return purl.canonical(f"pkg:{start}/{quote(last, safe='')}{end}")


def any_package(chance):
    def rarely(value):
        return (value,) if value and chance.random() < 0.1 else ()

    name = any_name(chance)
    return Component(
        name=name,
        version=chance.choice([None, "1.2", "12.1", "edge"]),
        version_uncertain=chance.random() < 0.1,
        purl=chance.choice([None, any_purl(chance, name)]),
        group=chance.choice([None, None, "go.example/ab"]),
        type=chance.choice(["library", "container"]),
        other_names=chance.choice([(), (), (any_name(chance),)]),
        other_purls=rarely(any_purl(chance, any_name(chance))),
        ancestors=rarely(chance.choice([any_name(chance), any_purl(chance, name)])),
        source=SourcePackage(any_name(chance)) if rarely(True) else None,
    )


def test_the_quick_way_leaves_out_no_name():
    chance = random.Random(1)
    for each in (any_package(chance) for _ in range(10_000)):
        names = {name for naming in namings(each) for name in (naming.name, (naming.purl or naming).name)}
        assert {index_form(form) for name in names for form in (name, last_segment(name))} <= {*indexed_names(each)}, (
            each
        )


@pytest.mark.parametrize("seed", range(3))
def test_the_index_finds_what_a_scan_of_all_packages_finds(tmp_path, seed):
    chance = random.Random(seed)
    packages = [any_package(chance) for _ in range(120)]
    stated = [package(p.name, p.version, p.purl, group=p.group, type=p.type) for p in packages]
    names = [naming.name for each in packages for naming in namings(each)]
    names = [*chance.sample(names, 40), *WORDS, *(f"*{word[1:]}*" for word in WORDS), "go.example/*", "?b"]
    purls = [naming.purl for each in packages for naming in namings(each) if naming.purl]
    with store_of(tmp_path, {"a.json": bom(*stated)}) as store:
        view = View(store)
        everything = list(view.packages_mentioning(""))
        for selector in *map(ByName, names), *map(ByPurl, chance.sample(purls, 25)):
            scanned = {number for number, each in everything if any(selector.match(each))}
            assert scanned <= dict(selector.candidates(view)).keys(), selector.name
        assert len(everything) > 100
