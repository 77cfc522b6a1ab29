"""An upgrade is held against the CSAF advisories, as the package would be once it had that version."""

from random import Random

import pytest

from kit.inventory.csaf_judging import FIXES_AHEAD
from tests import csaf
from tests.advisories.feeds import affected
from tests.inventory.advised import Advised, flaw, npm, product
from tests.inventory.stores import package

FIRST, SECOND, THIRD = (f"CVE-2031-1000{number}" for number in (1, 2, 3))


@pytest.fixture
def here(tmp_path):
    return Advised(tmp_path)


def advisory(flaws, id_="ACME-1", within=None, **identifiers):
    """`flaws` gives each one's versions of `lib` by status."""
    versions = sorted({version for statuses in flaws.values() for some in statuses.values() for version in some})
    branches = [csaf.release(one, "Acme", "lib", one, **identifiers or {"purl": "pkg:npm/lib"}) for one in versions]
    tree, prefix = {"branches": branches}, f"{within}:" if within else ""
    if within:
        related = [csaf.inside(one, within) for one in versions]
        tree |= {"full_product_names": [csaf.product(within)], "relationships": related}
    said = (
        csaf.flaw(cve, **{status: [prefix + one for one in some] for status, some in statuses.items()})
        for cve, statuses in flaws.items()
    )
    return csaf.advisory(*said, id_=id_, **tree)


def advice(here, *advisories, lib=None, feed=None):
    """By default, a feed fixes the first flaw in 1.2.0."""
    documents = {f"{number}.json": one for number, one in enumerate(advisories)}
    here.deliver(documents | {"gateway.json": product("gateway", lib or npm("lib"))})
    site = here.feed(*feed or [flaw(fixed="1.2.0", aliases=[FIRST])])
    return [(one.version, one.clears, one.others) for one in site.scan().summary.upgrades]


@pytest.mark.parametrize(
    ("said", "version", "others"),
    [
        ({"known_affected": ["1.2.0"], "fixed": ["1.3.0"]}, "1.3.0", []),
        ({"known_affected": ["vers:npm/>=1.1.0|<1.3.0"], "fixed": ["1.3.0"]}, "1.3.0", []),
        ({"first_affected": ["1.1.0"], "first_fixed": ["1.3.0"]}, "1.3.0", []),
        ({"known_affected": ["1.2.0", "1.3.0"], "fixed": ["1.2.5", "1.4.0"]}, "1.2.5", []),
        ({"known_affected": ["1.2.0"]}, "1.2.0", [SECOND]),
        ({"first_affected": ["1.1.0"]}, "1.2.0", [SECOND]),
        ({"known_affected": ["1.1.0", "1.2.1"], "fixed": ["1.3.0"]}, "1.2.0", []),
    ],
)
def test_a_flaw_that_only_later_versions_have_is_passed_over_or_named(here, said, version, others):
    assert advice(here, advisory({SECOND: said})) == [(version, [FIRST], others)]


@pytest.mark.parametrize("stated", ["1.2.0", "vers:npm/>=1.1.0|<1.4.0", "vers:npm/1.2.*"])
def test_a_flaw_without_a_fix_is_avoided_by_the_fix_of_another(here, stated):
    said = {FIRST: {"known_affected": ["1.0.0"], "fixed": ["1.2.0", "2.1.0"]}, SECOND: {"known_affected": [stated]}}
    assert advice(here, advisory(said), feed=[flaw(name="other")]) == [("2.1.0", [FIRST], [])]


@pytest.mark.parametrize(("fixed", "advised"), [({"fixed": ["1.3.0"]}, [("1.3.0", [FIRST], [])]), ({}, [])])
def test_a_feeds_fix_that_an_advisory_calls_affected_clears_nothing(here, fixed, advised):
    assert advice(here, advisory({FIRST: {"known_affected": ["1.2.0"]} | fixed})) == advised


def test_an_advisorys_fix_that_a_feed_calls_affected_clears_nothing(here):
    later = flaw(aliases=[FIRST]) | {"affected": [affected("npm", "lib", "introduced=1.1.0")]}
    assert advice(here, advisory({FIRST: {"known_affected": ["1.0.0"], "fixed": ["1.2.0"]}}), feed=[later]) == []


def test_a_doubtful_match_takes_back_no_fix_and_is_named(here):
    by_name = advisory({FIRST: {"known_affected": ["1.2.0"]}}, skus=["1"])
    assert advice(here, by_name) == [("1.2.0", [FIRST], [FIRST])]


def test_an_advisory_without_a_fix_does_not_hide_a_feeds(here):
    assert advice(here, advisory({FIRST: {"known_affected": ["1.0.0"]}})) == [("1.2.0", [FIRST], [])]


def test_a_flaw_that_both_know_is_named_once(here):
    later = flaw("GHSA-2", aliases=[SECOND]) | {"affected": [affected("npm", "lib", "introduced=1.1.0")]}
    feed = [flaw(fixed="1.2.0", aliases=[FIRST]), later]
    assert advice(here, advisory({SECOND: {"known_affected": ["1.2.0"]}}), feed=feed) == [("1.2.0", [FIRST], [SECOND])]


@pytest.mark.parametrize(("within", "version"), [("gateway", "1.3.0"), ("router", "1.2.0")])
def test_a_statement_about_a_product_counts_only_in_it(here, within, version):
    said = advisory({SECOND: {"known_affected": ["1.2.0"], "fixed": ["1.3.0"]}}, within=within)
    here.deliver({"app.json": product("app", npm("lib"))})
    assert advice(here, said) == [(version, [FIRST], [])]


def test_a_revised_advisory_no_longer_counts(here):
    old, new = (advisory({SECOND: {"known_affected": [one], "fixed": ["1.3.0"]}}) for one in ("1.2.0", "1.2.1"))
    new["document"]["tracking"]["version"] = "2"
    here.deliver({"a.json": (old, "acme")}, {"b.json": (new, "acme")})
    assert advice(here) == [("1.2.0", [FIRST], [])]


def test_the_upgrade_has_neither_the_cpes_version_nor_the_digest(here):
    digest = {"hashes": [{"alg": "SHA-256", "content": "ab" * 32}]}
    lib = package("lib", "1.0.0", "", cpe="cpe:2.3:a:acme:parser:1.0.0:*:*:*:*:*:*:*", **digest)
    said = {
        FIRST: {"known_affected": ["1.0.0"], "fixed": ["1.2.0"]},
        SECOND: {"known_affected": ["1.2.0"], "fixed": ["1.3.0"]},
    }
    build = csaf.advisory(
        csaf.flaw(THIRD, known_affected=["p"]),
        full_product_names=[csaf.product("p", hashes=csaf.file_hash("ab" * 32))],
    )
    assert advice(here, advisory(said, cpe="cpe:/a:acme:parser"), build, lib=lib) == [("1.3.0", [FIRST], [])]


@pytest.mark.parametrize("line", [2, FIXES_AHEAD + 3])
def test_each_fix_is_for_its_own_release_line(here, line):
    said = {FIRST: {"known_affected": ["1.0.0"], "fixed": [f"{major}.5.0" for major in range(1, 20)]}}
    feed = [flaw(fixed=f"{line}.1.0", aliases=[SECOND])]
    assert advice(here, advisory(said), feed=feed) == [(f"{line}.5.0", [FIRST, SECOND], [])]


@pytest.mark.parametrize("seed", range(4))
def test_a_scan_at_the_advised_version_finds_only_what_the_advice_names(here, seed):
    dice, versions = Random(seed), [f"{major}.{minor}.0" for major in (1, 2, 3) for minor in range(5)]

    def statuses():
        low, high, last = sorted(dice.sample(versions, 3))
        listed = dice.choice([[low, high], [f"vers:npm/>={low}|<{high}"], [f"vers:npm/<={high}"]])
        shapes = {"known_affected": listed, "fixed": [last]}, {"first_affected": [low], "first_fixed": [high]}
        return dice.choice([*shapes, *shapes, {"known_affected": listed}])

    def releases(name, some):
        return {f"{name}{one}.json": product(name, npm("lib", one), version=one) for one in some}

    said = {f"{n}.json": advisory({cve: statuses() for cve in (FIRST, SECOND, THIRD)}, f"ACME-{n}") for n in range(2)}
    answer = here.deliver(said | releases("gateway", versions)).scan()
    assert answer.summary.upgrades
    for upgrade in answer.summary.upgrades:
        there = {match.finding.id for match in answer.matches if match.component.version == upgrade.version}
        assert there.isdisjoint(upgrade.clears) and there <= {*upgrade.leaves, *upgrade.others}


@pytest.mark.parametrize("fixes", [("1.2.0", "1.3.0"), ("1.3.0", "1.2.0")])
def test_a_shared_upgrade_has_the_fix_of_each_product(here, fixes):
    said = (
        advisory({FIRST: {"known_affected": ["1.0.0"], "fixed": [fix]}}, f"ACME-{name}", within=name)
        for name, fix in zip(("gateway", "router"), fixes, strict=True)
    )
    here.deliver({"router.json": product("router", npm("lib"))})
    assert advice(here, *said, feed=[flaw(name="other")]) == [("1.3.0", [FIRST], [])]


def test_a_feeds_record_with_the_advisorys_id_still_counts(here):
    later = flaw("ACME-1", aliases=[FIRST]) | {"affected": [affected("npm", "lib", "introduced=1.1.0 fixed=1.3.0")]}
    said = advisory({FIRST: {"known_affected": ["1.0.0"], "fixed": ["1.2.0"]}})
    assert advice(here, said, feed=[later]) == [("1.3.0", [FIRST], [])]


@pytest.mark.parametrize("name", ["lib-1.0.0.jar", "lib-1.0.0-x86_64", "lib@1.0.0", "pkg:npm/lib@1.0.0"])
def test_the_upgrade_keeps_a_name_that_came_with_todays_version(here, name):
    said = {
        FIRST: {"known_affected": ["1.0.0"], "fixed": ["1.2.0"]},
        SECOND: {"known_affected": ["1.2.0"], "fixed": ["1.3.0"]},
    }
    assert advice(here, advisory(said), lib=package(name, "1.0.0", "")) == [("1.3.0", [FIRST], [])]


@pytest.mark.parametrize("part", ["lib", "unlisted"])
def test_a_products_upgrade_has_the_flaws_of_that_releases_parts(here, part):
    said = csaf.advisory(
        csaf.flaw(FIRST, known_affected=["1.0"], fixed=["1.2"]),
        csaf.flaw(SECOND, known_affected=["1.2:part"]),
        branches=[
            csaf.release("part", "Acme", part, "2.0.0"),
            *(csaf.release(one, "Acme", "gateway", one) for one in ("1.0", "1.2")),
        ],
        relationships=[csaf.inside("part", "1.2")],
    )
    assert advice(here, said, feed=[flaw(name="other")]) == [("1.2", [FIRST], [SECOND])]
