"""An upgrade clears what it claims: the matcher no longer reports that at the new version."""

import random

import pytest

from kit.advisories.lookups import plan
from kit.advisories.matching import best_upgrade, matches_of
from kit.advisories.spans import Ladder, holds
from kit.advisories.values import Span
from kit.model.record import Component
from kit.model.versions import sort_key
from tests.advisories.feeds import Memory, affected, component, matched, record

VERSIONS = [f"{major}.{minor}" for major in range(1, 5) for minor in ("0", "0+local", "5")]


def matches(feed, version):
    return matched(component(f"pkg:pypi/a@{version.replace('+', '%2B')}"), feed)


def any_entry(draw):
    bounds = sorted(draw.sample(VERSIONS, 4), key=VERSIONS.index)
    kinds = ["introduced", draw.choice(["fixed", "fixed", "last_affected"]), "introduced", "fixed"]
    events = [f"{kind}={bound}" for kind, bound in zip(kinds, bounds, strict=True)][: draw.choice([0, 1, 2, 2, 2, 4])]
    return affected("PyPI", "a", " ".join(events), versions=draw.sample(VERSIONS, draw.choice([0, 0, 1])))


@pytest.mark.parametrize("seed", range(4))
def test_what_an_upgrade_clears_is_gone_at_its_version(seed):
    draw, advised = random.Random(seed), 0
    for _ in range(100):
        feed = Memory(
            record(f"T-{n}", *(any_entry(draw) for _ in range(draw.choice([1, 1, 2]))), aliases=[f"CVE-2099-{n // 2}"])
            for n in range(6)
        )
        if upgrade := best_upgrade(matches(feed, draw.choice(VERSIONS))):
            advised += 1
            assert set(upgrade.clears).isdisjoint(each.id for each in matches(feed, upgrade.version))
    assert advised > 20


def test_a_fix_that_another_record_takes_back_is_passed_over():
    feed = Memory(
        record(id_, affected("PyPI", "a", events), aliases=["CVE-2099-1"])
        for id_, events in [("T-1", "introduced=0 fixed=2.0"), ("T-2", "introduced=2.0 fixed=2.5")]
    )
    [found] = matches(feed, "1.0")
    assert (found.fixed, best_upgrade([found]).version) == ("2.5", "2.5")


def test_the_ladder_agrees_with_trying_each_pair():
    draw, plain = random.Random(1), [f"1.{minor}" for minor in range(20)]
    for _ in range(300):
        ends = [None, *plain]
        spans = [Span(*draw.choices(ends, k=2), draw.choice(["fixed", "last_affected"])) for _ in range(3)]
        ladder = Ladder("npm", draw.sample(plain, 10))
        outside = [ladder.versions[at] for run in ladder.outside(spans) for at in run]
        assert outside == [one for one in ladder.versions if not holds("npm", spans, sort_key("npm", one))]


def test_many_spans_keep_only_the_listed_versions_beyond_them():
    events = " ".join(f"introduced={major}.0 fixed={major}.5" for major in range(1, 20))
    feed = Memory([record("T-1", affected("PyPI", "a", events, versions=["3.1", "3.7", "tip"]))])
    assert [entry.versions for _, entry in feed.by_name["PyPI", "a"]] == [("3.7", "tip")]


@pytest.mark.parametrize("seed", range(2))
def test_versions_that_share_what_is_known_match_as_they_do_alone(seed):
    draw, shared = random.Random(seed), 0
    for _ in range(20):
        feed, known = Memory(record(f"T-{n}", any_entry(draw), aliases=[f"CVE-2099-{n // 2}"]) for n in range(4)), {}
        for in_purl, own in ((version, draw.choice([version, *VERSIONS])) for version in VERSIONS * 2):
            lookups = plan(Component(name="a", version=own, purl=f"pkg:pypi/a@{in_purl.replace('+', '%2B')}")).lookups
            assert matches_of(lookups, feed, known) == matches_of(lookups, feed)
        shared += 2 * len(VERSIONS) - len(known)
    assert shared > 40
