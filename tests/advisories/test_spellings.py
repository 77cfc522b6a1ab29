"""A package is found however its document spells it, or is kept with a doubt."""

import pytest

from kit.advisories.values import Doubt, Unchecked
from tests.advisories.feeds import affected, found, record
from tests.feeds.making import cpe_match, nvd, nvd_file
from tests.inventory.advised import Advised, product
from tests.inventory.stores import package

CORE = "Maven", "org.example.log:log-core"
CASES = [
    (CORE, "pkg:maven/log-core/log-core@2.1", {}, Doubt.GROUP),
    (CORE, "pkg:maven/log-core@2.1", {}, Doubt.GROUP),
    (CORE, "pkg:maven/org.example.log.core/log-core@2.1", {}, Doubt.GROUP),
    (CORE, "pkg:maven/org.other/log-core@2.1", {}, False),
    (CORE, "pkg:maven/log-core/log-core@3.0", {}, False),
    (CORE, "pkg:maven/org.example.log/log-core@3.0", {"version": "2.1"}, Doubt.TWO_VERSIONS),
    (CORE, "pkg:maven/org.example.log/log-core@2.1", {"version": "3.0"}, None),
    (CORE, "pkg:maven/org.example.log/log-core@0.0.0", {}, Doubt.PLACEHOLDER),
    (("Go", "example.org/api"), "pkg:golang/example.org/api@v0.0.0-20300101000000-0123456789ab", {}, Doubt.PLACEHOLDER),
    (("RubyGems", "saw"), "pkg:gem/saw@2.0.0-x86_64-linux", {}, None),
    (("RubyGems", "saw"), "pkg:gem/saw@3.0.0-java", {}, False),
    (("PyPI", "twine"), "pkg:pypi/twine%5Btls%5D@2.1", {}, None),
    (("npm", "@acme/walk"), "pkg:npm/walk@2.1.0", {"group": "@acme"}, Doubt.GROUP),
    (("Packagist", "acme/walk"), "pkg:composer/walk@2.1.0", {"group": "acme"}, Doubt.GROUP),
    (("Packagist", "acme/walk"), "pkg:composer/acme/walk@9999999-dev", {}, Doubt.VERSION),
    (("GitHub Actions", "acme/build"), "pkg:githubactions/acme/build/setup@2.1.0", {}, None),
    (("Red Hat:enterprise_linux:9", "z"), "pkg:rpm/redhat/z@3.1-1.el9", {"version": "2-3.1-1.el9"}, False),
]


def flaw(named):
    return record("TEST-1", affected(*named, "introduced=2.0.0 fixed=3.0.0"), modified="2026-01-01T00:00:00Z")


@pytest.mark.parametrize(("named", "purl", "members", "doubt"), CASES)
def test_the_matcher_scan_and_find_agree(tmp_path, named, purl, members, doubt):
    assert found(purl, flaw(named), **members) == ({} if doubt is False else {"TEST-1": doubt})
    site, version = Advised(tmp_path), purl.rpartition("@")[2]
    site.deliver({"app.json": product("app", package("any", version, purl) | members)})
    site.feed(flaw(named))
    for answer in site.site.scan(), site.site.find("TEST-1"):
        assert [match.uncertain for match in answer.matches] == ([] if doubt is False else [doubt])


def test_a_group_that_advisories_know_is_no_guess():
    own = record("TEST-2", affected("Maven", "log-core:log-core", "introduced=0 fixed=1"))
    assert found("pkg:maven/log-core/log-core@2.1", flaw(CORE), own) == {}


@pytest.mark.parametrize(
    ("events", "doubt"),
    [
        ("introduced=0 limit=1.0.0 limit=2.0.0", None),
        ("introduced=0 limit=1.0.0 limit=*", None),
        ("fixed=unknown introduced=0", Doubt.RANGE),
    ],
)
def test_events_in_any_order(events, doubt):
    assert found("pkg:npm/a@1.5.0", record("TEST-1", affected("npm", "a", events))) == {"TEST-1": doubt}


UP_TO_K = cpe_match(versionStartIncluding="1.0.2", versionEndIncluding="1.0.2k")
BELOW_4 = cpe_match(versionStartIncluding="3.0.0", versionEndExcluding="3.0.4")


@pytest.mark.parametrize(
    ("stated", "version", "in_cpe", "doubt"),
    [
        (cpe_match(version="1.9.5", update="patch1"), "1.9.5p1", "*", None),
        (cpe_match(version="1.9.5", update="patch1"), "1.9.5p2", "*", False),
        (UP_TO_K, "1.0.2k-fips", "*", Doubt.BUILD),
        (UP_TO_K, "1.0.2l-fips", "*", False),
        (cpe_match(version="5.10.120"), "5.10.120-yocto-standard", "*", Doubt.BUILD),
        (cpe_match(versionEndExcluding="2.0-3"), "2.0-5", "*", False),
        (BELOW_4, "1:3.0.1-2", "*", None),
        (BELOW_4, "3.0.1", "4.0", Doubt.TWO_VERSIONS),
        (BELOW_4, "0.0.0", "*", Doubt.PLACEHOLDER),
    ],
)
def test_firmware_versions(tmp_path, stated, version, in_cpe, doubt):
    site, cpe = Advised(tmp_path), f"cpe:2.3:a:example:widget:{in_cpe}:*:*:*:*:*:*:*"
    site.deliver({"app.json": product("app", {"type": "library", "name": "widget", "version": version, "cpe": cpe})})
    site.add({"nvd.json": nvd_file(nvd(1, [stated]))})
    assert [match.uncertain for match in site.site.scan().matches] == ([] if doubt is False else [doubt])


@pytest.mark.parametrize(
    ("ecosystem", "name", "purl"),
    [
        ("Debian:12", "linux", "debian/linux-image@2.1-1?distro=bookworm&upstream=linux-signed-amd64%402.1%2B1"),
        ("Ubuntu:22.04:LTS", "linux-aws", "ubuntu/linux-image@2.1-1?distro=jammy&upstream=linux-signed-aws"),
    ],
)
def test_a_signed_kernel_is_the_kernel(ecosystem, name, purl):
    assert found(f"pkg:deb/{purl}", flaw((ecosystem, name))) == {"TEST-1": None}


def test_a_library_without_its_source_is_unchecked_where_records_may_name_sources(tmp_path):
    site = Advised(tmp_path)
    site.deliver({"app.json": product("app", package("libz", "2.1", "pkg:rpm/rocky/libz@2.1-1.el9"))})
    [unchecked] = site.feed(flaw(("Rocky Linux:9", "z"))).scan().summary.coverage.unchecked
    assert unchecked.cause == Unchecked.NO_SOURCE
