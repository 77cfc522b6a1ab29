"""One package, many names."""

import pytest

import kit
from kit.errors.exception import KitError
from kit.inventory import fit
from tests.inventory.stores import ask, bom, licensed, package, store_of, vulnerability

PACKAGES = [
    package("libssl3", "3.0.11-1", "pkg:deb/debian/libssl3@3.0.11-1?upstream=openssl"),
    package("openssl-libs", "1.1.1k-7", "pkg:rpm/ol/openssl-libs@1.1.1k-7?upstream=openssl-1.1.1k-7.src.rpm"),
    package("openssl-sys", "0.9.1", "pkg:cargo/openssl-sys@0.9.1"),
    package("libdevmapper", "1.02.185-2", "pkg:deb/debian/libdevmapper@1.02.185-2?upstream=lvm2%402.03.16-2"),
    package("v5", "v5.0.1", "pkg:golang/go.example/web/chi/v5@v5.0.1", group="go.example/web/chi"),
    package("go.example/web/chi", "v4.1.2+incompatible", "pkg:golang/go.example/web/chi@v4.1.2%2Bincompatible"),
    package("gopkg.in/yaml.v2", "v2.4.0"),
    package("lib/log4j-core-2.13.3.jar"),
    package("log4j-1.2-api", "2.17.1"),
    package("Apache Log4j", "2.14.1"),
    package("zlib-1.2.11"),
    package("curl-7.1.0", "8.0.0"),
    package("nginx", "latest"),
    package("twice", "1.0.0", "pkg:npm/%2540scope/twice@1.0.0"),
    package("django", "4.2", "pkg:pypi/django@4.2"),
    package("flask", purl="pkg:pypi/flask"),
    package("ms", "2.1.3"),
    package("ms@2.1.3", "2.1.3"),
    package("a=1=b", "1"),
    package("musl", "1.2.2-r7", "pkg:alpine/musl@1.2.2-r7"),
    package("registry.example/web:1.25", "sha256:" + "ab" * 32),
    package("gpl-check", "1"),
    licensed("bash", "GPL-3.0-only"),
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    findings = [
        vulnerability("CVE-2099-1", "django@4.2", aliases=["DSA-100-1", "GHSA-aaaa"]),
        vulnerability("CVE-2099-2", "nginx@latest", aliases=["DSA-100-1"]),
        vulnerability("GHSA-aaaa", "ms@2.1.3"),
        vulnerability("UBUNTU-CVE-2099-3", "flask@None"),
    ]
    with store_of(tmp_path_factory.mktemp("names"), {"a.json": bom(*PACKAGES, vulnerabilities=findings)}) as opened:
        yield opened


def how(answer):
    found = {match.component.name: match.matched_as and match.matched_as.how for match in answer.matches}
    assert len(found) == len(answer.matches)
    return found


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (["openssl"], {"libssl3": "source", "openssl-libs": "source"}),
        (["pkg:deb/debian/openssl", "openssl >= 3", "pkg:deb/openssl@3.0.11"], {"libssl3": "source"}),
        (["lvm2@2.03.16", "lvm2 > 2"], {"libdevmapper": "source"}),
        (["lvm2 < 2", "libdevmapper > 2", "log4j", "log4j-core > 2.14", "zlib@1.3"], {}),
        (
            ["chi", "go.example/web/chi", "pkg:golang/go.example/web/chi"],
            {"v5": "module_path", "go.example/web/chi": None},
        ),
        (["go.example/web/chi/v5", "pkg:golang/go.example/web/chi/v5"], {"v5": None}),
        (["go.example/web/chi/v4", "pkg:golang/go.example/web/chi/v4"], {"go.example/web/chi": None}),
        (["yaml", "gopkg.in/yaml"], {"gopkg.in/yaml.v2": "module_path"}),
        (
            ["log4j-core", "log4j-core < 2.17", "pkg:maven/a/log4j-core@2.13.3"],
            {"lib/log4j-core-2.13.3.jar": "file_name"},
        ),
        (["zlib", "zlib@1.2.11"], {"zlib-1.2.11": "name_with_version"}),
        (
            ["Apache Log4j@2.14.1", "Apache Log4j<2.17", "apache log4j 2.14.1", "Apache Log4j >=2, <3"],
            {"Apache Log4j": None},
        ),
        (["nginx@latest", "nginx:latest"], {"nginx": None}),
        (["@scope/twice", "pkg:npm/%40scope/twice"], {"twice": "other_purl"}),
        (["pkg:pypi/django@4.2.0", "django@4.2.0", "django-4.2.tar.gz", "pkg:pypi/django@4*"], {"django": None}),
        (["ms@2.1.3"], {"ms": None, "ms@2.1.3": None}),
        (["pkg:apk/alpine/musl@1.2.2"], {"musl": "other_purl"}),
        (["web < 2", "web@sha256:" + "ab" * 32], {"registry.example/web:1.25": "name_with_version"}),
        (["web < 1", "web@sha256:" + "cd" * 32], {}),
        (["a=1=b"], {"a=1=b": None}),
        (["GPL-*", "gpl*"], {"gpl-check": None, "bash": None}),
        (["django,nginx", "django; nginx", "django@4.2, nginx"], {"django": None, "nginx": None}),
        (["pkg:pypi/django,pkg:pypi/flask", "pkg:pypi/django pkg:pypi/flask"], {"django": None, "flask": None}),
        (["CVE-2099-1", "GHSA-aaaa", "CVE-2099-1,", "CVE-2099-1 (Something)"], {"django": None, "ms": None}),
        (["CVE\u20112099\u20112", "CVE-2099-[2-4]", "CVE-209?-2", "*CVE-2099-2"], {"nginx": None}),
        (["UBUNTU-CVE-2099-3"], {"flask": None}),
        (["pkg:pypi/django,nginx", "django|nginx", "CVE-2099-2 django"], {"django": None, "nginx": None}),
        (["django@vers:pypi/>=4|<5", "django@4.1 || 4.2"], {"django": None}),
        (["DSA-100-1"], {"django": None, "nginx": None}),
        (
            ["CVE-2099-1,CVE-2099-2", "cve-2099-1 and cve-2099-2", "CVE-2099-1/CVE-2099-2", "GHSA-aaaa\nCVE-2099-2"],
            {"django": None, "ms": None, "nginx": None},
        ),
    ],
)
def test_a_package_is_found_under_each_name_and_says_which(store, terms, expected):
    for term in terms:
        assert how(ask(store, term)) == expected, term


@pytest.mark.parametrize(
    ("term", "reason"),
    [
        ("pkg:pypi/flask@2.0", fit.NO_VERSION),
        ("nginx < 2", fit.UNORDERED),
        ("curl < 8", fit.TWO_VERSIONS),
        ("pkg:generic/zlib", fit.ONLY_A_NAME),
        ("zlib < 2", None),
    ],
)
def test_a_doubt_keeps_the_match_and_marks_it(store, term, reason):
    assert [match.uncertain for match in ask(store, term).matches] == [reason]


def test_a_version_in_the_term_and_the_option_must_both_hold(store):
    assert [len(ask(store, "django@4.2", version).matches) for version in ("<5", "<4")] == [1, 0]


def test_a_range_that_cannot_be_read_is_refused_rather_than_not_found(store):
    with pytest.raises(KitError, match="no version range"):
        ask(store, "django <> 4")


def test_several_terms_give_each_match_once_and_name_those_without_one(store):
    answer = kit.open(store.path).find("openssl", "libssl3", "CVE-2099-2", "absent")
    assert set(how(answer)) == {"libssl3", "openssl-libs", "nginx"}
    assert (answer.summary.terms_not_found, answer.summary.read_as) == (("absent",), ["name", "vulnerability"])


@pytest.mark.parametrize(
    ("term", "near"),
    [
        ("openssl", ["openssl-sys"]),
        ("log4j", ["Apache Log4j", "lib/log4j-core-2.13.3.jar", "log4j-1.2-api"]),
        ("log4j-core", ["Apache Log4j"]),
        ("pkg:npm/django", ["pkg:pypi/django"]),
        ("sl", []),
    ],
)
def test_near_misses_are_named_whether_or_not_something_matched(store, term, near):
    assert ask(store, term).summary.similar_names == near
