import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from tests.documents import LOG4J, cyclonedx
from tests.inventory.stores import ask, bom, licensed, package, store_of, vulnerability

DIGEST = "0123456789abcdef" * 4
PACKAGES = [
    package(
        "log4j-core",
        "2.14.1",
        LOG4J + "?type=jar",
        cpe="cpe:2.3:a:apache:log4j:2.14.1:*:*:*:*:*:*:*",
        hashes=[{"alg": "SHA-256", "content": DIGEST}],
    ),
    package("org.apache.logging.log4j:log4j-core", "2.9.1"),
    package("log4j-core", "1.0", group="org.other"),
    package("log4j-api", "2.17.1", "pkg:maven/org.apache.logging.log4j/log4j-api@2.17.1", cpe="cpe:/a:apache:log4j"),
    package("core", "17.0.0", "pkg:npm/%40angular/core@17.0.0", group="@angular"),
    package("Zope.Interface", "6.0", "pkg:pypi/zope.interface@6.0"),
    package("GNU C++ library", "12-1", "pkg:deb/debian/libstdc%2B%2B6@12-1", cpe=r"cpe:2.3:a:gnu:libstdc\+\+:12:*:*"),
    package("github.com/pkg/errors", "v0.9.1", "pkg:golang/github.com/pkg/errors@v0.9.1"),
    package("Übung[extra]", "1"),
    package("zlib", "1.2.11"),
    licensed("minizip", "Zlib"),
    licensed("bash", "GPL-3.0-or-later"),
    licensed("grep", "(MIT OR GPL-3.0-only)"),
    licensed("glibc", "LGPL-3.0+"),
    licensed("perl", "LicenseRef-Artistic OR ISC"),
    package("base", "9.4", f"pkg:oci/base@sha256%3A{'ef' * 32}?tag=9.4"),
    package("free", "1.0", licenses=[{"license": {"name": "ASL 2.0 and BSD style"}}]),
]
CORE, QUALIFIED, OTHER, API = (
    "log4j-core@2.14.1",
    "org.apache.logging.log4j:log4j-core@2.9.1",
    "log4j-core@1.0",
    "log4j-api@2.17.1",
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    findings = [
        vulnerability("GHSA-jfh8-c2jp-5v3q", CORE, aliases=["CVE-2021-44228"]),
        vulnerability("pyup.io-38100", "zlib@1.2.11", "low"),
        vulnerability("RHSA-2022:0001", API, "unknown", aliases=["CVE-2021-44832", "CVE-2021-45105"]),
    ]
    documents = {
        "a.json": bom(*PACKAGES, vulnerabilities=findings),
        "b.json": bom(
            package("shaded", "1"),
            product="portal",
            vulnerabilities=[
                vulnerability(name, "shaded@1", "high") for name in ("GHSA-jfh8-c2jp-5v3q", "CVE-2021-45105")
            ],
        ),
    }
    with store_of(tmp_path_factory.mktemp("terms"), documents) as opened:
        yield opened


def found(answer):
    return {f"{match.component.name}@{match.component.version}" for match in answer.matches}


@pytest.mark.parametrize(
    ("terms", "kind", "expected"),
    [
        (["log4j-core", " LOG4J-Core ", "*-core", "log4j-c?re", "log4j-[cd]ore"], "name", {CORE, QUALIFIED, OTHER}),
        (["log4j*", "*og4j*"], "name", {CORE, QUALIFIED, OTHER, API}),
        (["org.apache.logging.log4j:log4j-core"], "name", {CORE, QUALIFIED}),
        (["org.apache.*:*"], "name", {CORE, QUALIFIED, API}),
        (["log4j-core@2.14.1", "log4j-core 2.14.1", "log4j-core>2.10", "log4j-core == 2.14.1"], "name", {CORE}),
        (["@angular/core", "@angular/*", "core", "@angular/core@17.0.0"], "name", {"core@17.0.0"}),
        (["zope-interface", "zope_interface", "zope.interface"], "name", {"Zope.Interface@6.0"}),
        (["libstdc++6", "gnu c++ library"], "name", {"GNU C++ library@12-1"}),
        (["github.com/pkg/errors", "errors"], "name", {"github.com/pkg/errors@v0.9.1"}),
        (["übung[extra]", "ÜB*"], "name", {"Übung[extra]@1"}),
        (["gateway"], "name", {"gateway@1.0.0"}),
        (["zlib"], "name", {"zlib@1.2.11"}),
        (["log4j", "log4j_core", "apache"], "name", set()),
        (["pkg:maven/org.apache.logging.log4j/log4j-core"], "purl", {CORE, QUALIFIED}),
        ([LOG4J, LOG4J + "?classifier=sources", "pkg:maven/log4j-core@2.14.*"], "purl", {CORE}),
        (["pkg:maven/org.apache.logging.log4j/*", "pkg:maven/*"], "purl", {CORE, API}),
        (["pkg:npm/@angular/core", "pkg:npm/%40angular/core@17.0.0", "pkg:npm/*"], "purl", {"core@17.0.0"}),
        (["pkg:pypi/Zope_Interface"], "purl", {"Zope.Interface@6.0"}),
        (["pkg:deb/libstdc++6"], "purl", {"GNU C++ library@12-1"}),
        (["pkg:golang/github.com/pkg/errors@0.9.1"], "purl", {"github.com/pkg/errors@v0.9.1"}),
        (["pkg:npm/core", "pkg:gem/log4j-api"], "purl", set()),
        (
            ["cpe:2.3:a:apache:log4j", "cpe:/a:apache:log4j", "CPE:2.3:a:*:log4j:*", "cpe:2.3:a:apache"],
            "cpe",
            {CORE, API},
        ),
        (["cpe:2.3:a:apache:log4j:2.14.1:*:*:*:*:*:*:*", "cpe:/a:apache:log4j:2.14.1"], "cpe", {CORE}),
        ([r"cpe:2.3:a:gnu:libstdc\+\+", "cpe:/a:gnu:libstdc%2b%2b"], "cpe", {"GNU C++ library@12-1"}),
        (["cpe:2.3:o:apache:log4j"], "cpe", set()),
        ([DIGEST, DIGEST.upper(), f"sha256:{DIGEST}", f"SHA-256:{DIGEST}"], "hash", {CORE}),
        ([f"sha256:{'ef' * 32}"], "hash", {"base@9.4"}),
        (["f" + DIGEST[1:], f"md5:{DIGEST}", DIGEST[32:]], "hash", set()),
        (["Zlib"], "license", {"minizip@1.0", "zlib@1.2.11"}),
        (["MIT", "mit", "GPL-3.0-only"], "license", {"grep@1.0"}),
        (["GPL-3.0", "gpl-3.0", "GPL-*"], "license", {"bash@1.0", "grep@1.0"}),
        (["LGPL-3.0-or-later", "LGPL-3.0+"], "license", {"glibc@1.0"}),
        (["Artistic", "LicenseRef-Artistic"], "license", {"perl@1.0"}),
        (["BSD style", "ASL 2.0"], "license", {"free@1.0"}),
        (
            ["CVE-2021-44228", "cve-2021-44228", "CVE 2021-44228", "GHSA-jfh8-c2jp-5v3q"],
            "vulnerability",
            {CORE, "shaded@1"},
        ),
        (["CVE-2021-44832", "RHSA-2022:0001"], "vulnerability", {API}),
        (["CVE-2021-44*"], "vulnerability", {CORE, API}),
        (["pyup.io-38100", "*38100"], "vulnerability", {"zlib@1.2.11"}),
        (["CVE-2021-4422"], "vulnerability", set()),
    ],
)
def test_the_kind_of_a_term_is_recognised(store, terms, kind, expected):
    for term in terms:
        answer = ask(store, term)
        assert (found(answer), answer.summary.read_as[0]) == (expected, kind), term


def test_a_licence_that_was_passed_over_for_a_package_is_named(store):
    assert [ask(store, term).summary.also_licenses for term in ("zlib", "Zlib", "mit")] == [("zlib",), (), ()]


def test_the_kind_can_be_given(store):
    assert found(ask(store, "zlib", kind="license")) == {"minizip@1.0"}
    assert found(ask(store, "MIT", kind="name")) == set()


def test_a_package_without_a_purl_says_that_it_matched_by_name(store):
    answer = ask(store, "pkg:maven/org.apache.logging.log4j/log4j-core", "<2.17")
    assert [(match.component.version, match.matched_by) for match in answer.matches] == [
        ("2.14.1", "purl"),
        ("2.9.1", "name"),
    ]


def test_a_severity_gives_the_findings_that_are_at_least_as_bad(store):
    answer = ask(store, "*", severity="high")
    assert [(match.input, match.finding.severity) for match in answer.matches] == [
        ("a.json", "critical"),
        ("b.json", "high"),
        ("b.json", "high"),
    ]
    assert answer.summary.blind_spots.unrated == 1
    assert found(ask(store, DIGEST, severity="low")) == {CORE}
    assert found(ask(store, "CVE-2021-44228", severity="critical")) == {CORE}


@pytest.mark.parametrize("term", ["", " ", "pkg:npm", "cpe:apache", "sha256:0123456789ab", "a" * 2001])
def test_a_malformed_term_is_refused_rather_than_not_found(store, term):
    with pytest.raises(KitError) as raised:
        ask(store, term)
    assert raised.value.code == Code.USAGE_INVALID


@given(st.sampled_from(["", "pkg:npm/", "cpe:2.3:a:", "CVE-"]), st.text("ab1 \"'*?[]^-+|\\:/@<%\0é(){}!", max_size=8))
def test_no_term_is_taken_for_search_syntax(store, start, rest):
    try:
        assert ask(store, start + rest).summary.documents_searched == 2
    except KitError as error:
        assert error.code == Code.USAGE_INVALID


@pytest.mark.parametrize(
    ("stated", "term"),
    [
        (" log4j-core ", "log4j-core"),
        ("log4j-core\u00a0", "log4j-core"),
        ("gro\u0308sse", "grösse"),
        ("grösse", "gro\u0308sse"),
    ],
)
def test_padding_and_the_spelling_of_accents_hide_nothing(tmp_path, stated, term):
    with store_of(tmp_path, {"a.json": cyclonedx(components=[package(stated, " 2.14.1 ")])}) as store:
        assert [match.component.name for match in ask(store, term, version="<2.17").matches] == [stated]
