import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.advisories.lookups import plan
from kit.advisories.matching import best_upgrade
from kit.advisories.values import Doubt, Scope, Unchecked
from kit.model.record import SourcePackage
from tests.advisories.feeds import Memory, affected, component, fixed_in, found, matched, record

SURE, NONE = {"TEST-1": None}, {}
RHEL8, RHEL9 = "Red Hat:enterprise_linux:8::appstream", "Red Hat:enterprise_linux:9::baseos"


def doubt(reason):
    return {"TEST-1": reason}


def matches(purl, *records, **more):
    return matched(component(purl, **more), Memory(records))


@pytest.mark.parametrize(
    ("purl", "ecosystem", "name"),
    [
        ("pypi/jw.quill", "PyPI", "JW_quill"),
        ("nuget/quill.core", "NuGet", "Quill.Core"),
        ("golang/example.org/quillon/pen", "Go", "example.org/Quillon/pen"),
        ("maven/example.quillon/pen", "Maven", "example.quillon:pen"),
        ("npm/%40quillon/pen", "npm", "@quillon/pen"),
        ("cargo/quill_pen", "crates.io", "quill-pen"),
        ("composer/quillon/pen", "Packagist", "quillon/pen"),
        ("swift/example.org/quillon/pen", "SwiftURL", "https://example.org/quillon/pen.git"),
        ("githubactions/quillon/pen", "GitHub Actions", "quillon/pen"),
        ("vscode-extension/quillon/pen", "VSCode", "quillon.pen"),
        *(
            (f"{type_}/pen", name, "pen")
            for type_, name in {"gem": "RubyGems", "conan": "ConanCenter", "opam": "opam", "cran": "CRAN"}.items()
        ),
        *(
            (f"{name.lower()}/pen", name, "pen")
            for name in ["Hex", "Pub", "Hackage", "Julia", "Bitnami", "Bioconductor"]
        ),
    ],
)
def test_each_language_is_matched_by_its_own_names(purl, ecosystem, name):
    advisory = fixed_in("TEST-1", ecosystem, name, "1.10.0")
    assert (found(f"pkg:{purl}@1.9.0", advisory), found(f"pkg:{purl}@1.10.0", advisory)) == (SURE, NONE)
    assert plan(component(f"pkg:{purl}@1")).needs == Scope(ecosystem)


def test_namesakes_do_not_match():
    records = fixed_in("TEST-1", "npm", "pen", "2"), fixed_in("TEST-2", "Maven", "a:pen", "2")
    assert [found(f"pkg:{purl}@1", *records) for purl in ("npm/%40quillon/pen", "maven/b/pen", "gem/pen")] == [NONE] * 3


def test_further_purls_ancestors_and_a_go_path_in_the_subpath():
    advisory = fixed_in("TEST-1", "Go", "example.org/a/b/c", "2.0.0")
    purl = "pkg:golang/example.org/a/b/c@v1.0.0"
    assert found("pkg:golang/example.org/a/b@v1.0.0#c", advisory, name="example.org/a/b/c") == SURE
    assert found("pkg:generic/c@1", advisory, other_purls=(purl,)) == SURE
    assert found("pkg:golang/example.org/fork@v3.0.0", advisory, ancestors=(purl, "c@1")) == doubt(Doubt.ANCESTOR)


@pytest.mark.parametrize(
    ("purl", "ecosystem", "other"),
    [
        ("apk/alpine/pen@1.0-r1?distro=alpine-3.17.3", "Alpine:v3.17", "Alpine:v3.18"),
        ("alpine/pen@1.0-r1?distro=3.19.2", "Alpine:v3.19", "Alpine:v3.1"),
        ("apk/wolfi/pen@1.0-r1?distro=wolfi-20230201", "Wolfi", "Alpine:v3.19"),
        ("deb/debian/pen@1.0-1?distro=debian-10.2", "Debian:10", "Debian:11"),
        ("deb/debian/pen@1.0-1?distro=bookworm", "Debian:12", "Debian:11"),
        ("deb/debian/pen@1.0-1%2Bdeb12u1", "Debian:12", "Debian:11"),
        ("deb/ubuntu/pen@1.0-1?distro=jammy", "Ubuntu:Pro:22.04:LTS", "Ubuntu:Pro:FIPS:22.04:LTS"),
        ("deb/debian/pen@1.0-1ubuntu0.22.04.1", "Ubuntu:22.04:LTS", "Ubuntu:20.04:LTS"),
        ("rpm/redhat/pen@1.0-1.el8", RHEL8, RHEL9),
        ("rpm/rhel/pen@1.0-1?distro=rhel-9.4", RHEL9, "AlmaLinux:9"),
        ("rpm/alma/pen@1.0-1.el9", "AlmaLinux:9", RHEL9),
        ("rpm/rocky/pen@1.0-1.el9?distro=rocky-9.3", "Rocky Linux:9", "Rocky Linux:8"),
        (
            "rpm/sles/pen@1.0-1?distro=sles-15.5",
            "SUSE:Linux Enterprise Server 15 SP5",
            "SUSE:Linux Enterprise Server 15",
        ),
        ("rpm/opensuse/pen@1.0-1?distro=opensuse-leap-15.6", "openSUSE:Leap 15.6", "openSUSE:Tumbleweed"),
    ],
)
def test_only_the_packages_own_release_is_matched(purl, ecosystem, other):
    assert (
        found(f"pkg:{purl}", fixed_in("TEST-1", ecosystem, "pen", "2"), fixed_in("TEST-2", other, "pen", "2")) == SURE
    )


def test_an_unknown_release_is_a_doubt_and_names_no_fix():
    advisory = fixed_in("TEST-1", "Debian:12", "pen", "2-1")
    [only] = matches("pkg:deb/debian/pen@1-1", advisory)
    assert (only.uncertain, only.fixed, best_upgrade([only])) == (Doubt.RELEASE, None, None)
    assert found("pkg:deb/debian/pen@1-1", advisory, distro="debian-12") == SURE
    assert found("pkg:deb/ubuntu/pen@1-1%2Bdeb12u1", advisory) == NONE
    assert found("pkg:deb/debian/pen@1-1?distro=12", fixed_in("TEST-1", "Debian", "pen", "2")) == doubt(Doubt.RELEASE)


def test_the_source_package_is_matched_where_records_name_it():
    def finds(purl, ecosystem, **more):
        return found(f"pkg:{purl}", fixed_in("TEST-1", ecosystem, "pen", "2.0"), **more)

    assert finds("deb/debian/libpen3@1.0-1?distro=12&upstream=pen", "Debian:12") == SURE
    assert finds("deb/debian/libpen3@1:5.0-1?distro=12&upstream=pen%401.0-1", "Debian:12") == SURE
    assert finds("deb/debian/libpen3@1:1.0-1?distro=12&upstream=pen%401.0-1", "Debian:12") == SURE
    assert finds("deb/debian/pen@1.0-1?distro=12&upstream=ink", "Debian:12") == NONE
    assert finds("apk/alpine/libpen@1.0-r0?distro=3.20", "Alpine:v3.20", source=SourcePackage("pen")) == SURE
    source = "upstream=pen-1.0-1.el9.src.rpm"
    assert finds(f"rpm/rocky/pen-libs@1.0-1.el9?{source}", "Rocky Linux:9") == SURE
    assert finds(f"rpm/redhat/pen-libs@1.0-1.el9?{source}", RHEL9) == NONE
    assert finds(f"rpm/almalinux/pen-libs@1.0-1.el9?{source}", "AlmaLinux:9") == NONE


@pytest.mark.parametrize(
    ("purl", "needs", "cause"),
    [
        (None, None, Unchecked.NO_PURL),
        ("pkg:generic/pen@1", None, Unchecked.NO_ECOSYSTEM),
        ("pkg:github/quillon/pen@1", None, Unchecked.NO_ECOSYSTEM),
        ("pkg:maven/pen@1", None, Unchecked.NO_GROUP),
        ("pkg:rpm/pen@1-1.el9", None, Unchecked.NO_DISTRIBUTION),
        ("pkg:rpm/centos/pen@1-1.el9", None, Unchecked.OTHER_DISTRIBUTION),
        ("pkg:deb/debian/pen@1?distro=raspbian-bookworm", None, Unchecked.OTHER_DISTRIBUTION),
        ("pkg:deb/debian/libpen3@1?distro=12", Scope("Debian", "12"), None),
        ("pkg:apk/alpine/pen@1-r0?distro=3.22.1", Scope("Alpine", "3.22"), None),
        ("pkg:apk/alpine/pen@1-r0", Scope("Alpine", None), None),
    ],
)
def test_no_record_is_not_safe(purl, needs, cause):
    assert plan(component(purl))[1:] == (needs, cause)


@pytest.mark.parametrize(
    ("version", "ecosystem", "fix", "expected"),
    [
        ("1.2-3?epoch=1", "Debian:12", "1:1.2-2", NONE),
        ("1:1.2-1?a=b", "Debian:12", "1:1.2-2", SURE),
        ("1:1.0-1?a=b", "Debian:12", "1.2-2", NONE),
        ("1.2-3?a=b", "Debian:12", "1:1.2-2", doubt(Doubt.EPOCH)),
        ("1.2-3.el9?a=b", RHEL9, "1:1.2-2.el9", NONE),
        ("1.2-1.el9?a=b", RHEL9, "1:1.2-2.el9", doubt(Doubt.EPOCH)),
        ("1.2-1.el9?a=b", RHEL9, "0:1.2-2.el9", SURE),
        ("1.2-3.el9?epoch=0", RHEL9, "1:1.2-2.el9", SURE),
        ("1.2?a=b", RHEL9, "0:1.2-2.el9", doubt(Doubt.IMPRECISE)),
        ("1.1?a=b", RHEL9, "0:1.2-2.el9", SURE),
    ],
)
def test_epochs_and_revisions(version, ecosystem, fix, expected):
    purl = f"pkg:rpm/redhat/pen@{version}&distro=9" if ecosystem == RHEL9 else f"pkg:deb/debian/pen@{version}&distro=12"
    assert found(purl, fixed_in("TEST-1", ecosystem, "pen", fix)) == expected


@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [
        ("pen", "18.1-1.module%2Bel8.6.0%2B1%2Ba", SURE),
        ("pen", "14.1-1.module%2Bel8.6.0%2B1%2Ba", NONE),
        ("pen", "18.1-1.el8", NONE),
        ("nib", "6.0-1.module%2Bel8.6.0%2B1%2Ba", doubt(Doubt.STREAM)),
        ("nib", "6.0-1.module%2Bel8.6.0%2B1%2Ba?rpmmod=pen:18:806:abc", SURE),
        ("nib", "6.0-1.module%2Bel8.6.0%2B1%2Ba?rpmmod=pen:14:806:abc", NONE),
    ],
)
def test_a_fix_is_for_one_module_stream(name, version, expected):
    fixes = {"pen": "18.2", "nib": "9.0"}
    entries = [affected(RHEL8, each, f"introduced=0 fixed=0:{fix}-1.module+el8.9.0+2+b") for each, fix in fixes.items()]
    advisory = record("TEST-1", *entries, summary="Security Advisory: pen:18 security update")
    assert found(f"pkg:rpm/redhat/{name}@{version}", advisory) == expected


def test_red_hats_extended_support_and_products():
    cve = {"related": ["CVE-2031-1"]}
    main = fixed_in("TEST-1", RHEL9, "pen", "0:1.0-25.el9_3", **cve)
    extended = fixed_in("TEST-2", "Red Hat:rhel_eus:9.2::baseos", "pen", "0:1.0-18.el9_2", **cve)
    product = fixed_in("TEST-3", "Red Hat:satellite:6.15::el9", "pen", "0:3.0-1.el9sat")

    def finds(release, *records):
        return found(f"pkg:rpm/redhat/pen@1.0-{release}", *records)

    assert finds("17.el9_2", main, extended, product) == SURE
    assert finds("18.el9_2", main, extended, product) == NONE
    assert finds("24.el9?distro=rhel-9.2", main, extended) == SURE
    assert finds("17.el9_2", extended) == {"TEST-2": None}
    assert finds("1.el9_0", extended) == NONE
    assert finds("1.el9sat", product) == {"TEST-3": Doubt.PRODUCT}


def test_a_distributors_build_may_hold_the_fix():
    maven, pypi = fixed_in("TEST-1", "Maven", "a:pen", "2"), fixed_in("TEST-1", "PyPI", "pen", "2")
    assert found("pkg:maven/a/pen@1.0.redhat-00001", maven) == doubt(Doubt.BACKPORT)
    assert found("pkg:pypi/pen@1.0", pypi, packaged_as="python3-pen") == doubt(Doubt.BACKPORT)


def test_malware_shows_its_evidence():
    [by_name] = matches("pkg:npm/pen@1.0.4", record("MAL-2031-1", affected("npm", "pen")))
    assert (by_name.uncertain, by_name.evidence) == (Doubt.NAME_ONLY, "npm pen *")
    listed = record("MAL-2031-1", affected("npm", "pen", "", versions=["1.0.4"]))
    assert [(each.uncertain, each.evidence) for each in matches("pkg:npm/pen@1.0.4", listed)] == [
        (None, "npm pen 1.0.4")
    ]
    assert found("pkg:npm/pen@1.0.5", listed) == NONE


@pytest.mark.parametrize(
    ("purl", "events", "expected"),
    [
        ("pypi/pen@1.2", "fixed=1.2 introduced=1.0", NONE),
        ("pypi/pen@1.2", "introduced=1.0 last_affected=1.2", SURE),
        ("pypi/pen@1.2%2Bcpu", "introduced=1.2 last_affected=1.2", SURE),
        ("pypi/pen@2.5", "introduced=2 fixed=3 introduced=1 fixed=2", SURE),
        ("pypi/pen@2.5", "introduced=2 fixed=2", NONE),
        ("pypi/pen@2.5", "introduced=0 limit=2", NONE),
        ("pypi/pen@2.5", "introduced=0 limit=*", SURE),
        ("pypi/pen@2.5", "introduced=2 fixed=trunk", doubt(Doubt.RANGE)),
        ("pypi/pen@1.5", "introduced=2 fixed=trunk", NONE),
        ("pypi/pen@1.5", "", doubt(Doubt.RANGE)),
        ("pypi/pen", "introduced=0 fixed=2", doubt(Doubt.VERSION)),
        ("pypi/pen", "introduced=0", SURE),
        ("maven/a/pen@UNKNOWN", "introduced=0 fixed=2", doubt(Doubt.VERSION)),
        ("golang/pen@%28devel%29", "introduced=1.0.0 fixed=2.0.0", doubt(Doubt.VERSION)),
        ("golang/pen@v2.0.0%2Bincompatible", "introduced=0 fixed=2.0.0", NONE),
        ("golang/pen@v0.0.0-20190101000000-abcdef123456", "introduced=0 fixed=0.0.0-20200101000000-abcdef123456", SURE),
        ("golang/pen@v0.0.0-20190101000000-abcdef123456", "introduced=0 fixed=1.9.0", doubt(Doubt.PLACEHOLDER)),
        ("golang/pen@0.0.0", "introduced=0 fixed=1.9.0", doubt(Doubt.PLACEHOLDER)),
        ("golang/stdlib@go1.22.4", "introduced=0 fixed=1.21.9 introduced=1.22.0-0 fixed=1.22.2", NONE),
        ("golang/stdlib@go1.22.4", "introduced=1.22.0-0 fixed=1.22.5", SURE),
        ("golang/stdlib@1.22", "introduced=1.22.1 fixed=1.22.5", doubt(Doubt.IMPRECISE)),
        ("golang/stdlib@1.22", "introduced=0 fixed=1.23.1", SURE),
        ("apk/alpine/pen@1.0-r0?distro=3.20", "introduced=0 fixed=0", NONE),
        ("apk/alpine/pen@10.11.8-r0?distro=3.20", "introduced=0 fixed=10.3.11-r0", NONE),
        ("apk/alpine/pen@1.2.4_git20230717-r4?distro=3.20", "introduced=0 fixed=1.2.4_git20230717-r5", SURE),
    ],
)
def test_whether_a_version_is_in_a_range(purl, events, expected):
    names = [("PyPI", "pen"), ("Maven", "a:pen"), ("Go", "pen"), ("Go", "stdlib"), ("Alpine:v3.20", "pen")]
    assert found(f"pkg:{purl}", record("TEST-1", *(affected(*name, events) for name in names))) == expected


def test_ranges_after_a_git_range_and_listed_versions_count():
    entry = affected("PyPI", "pen", "introduced=2 fixed=3", versions=["1.0", "trunk"])
    entry["ranges"].insert(0, {"type": "GIT", "events": [{"introduced": "0"}, {"fixed": "ab" * 20}]})
    results = [
        found(f"pkg:pypi/pen@{version}", record("TEST-1", entry)) for version in ("2.24", "1.0.0", "trunk", "1.1")
    ]
    assert results == [SURE, SURE, SURE, NONE]


@pytest.mark.parametrize(
    "more",
    [
        {"database_specific": {"last_known_affected_version_range": "< 1.70"}},
        {"database_specific": {"last_known_affected_version_range": "<= 1.69"}},
        {"ecosystem_specific": {"custom_ranges": [{"events": [{"introduced": "0"}, {"fixed": "1.70"}]}]}},
    ],
)
def test_an_open_range_is_doubted_past_what_is_known(more):
    advisory = record("TEST-1", affected("Maven", "a:pen", **more))
    assert [found(f"pkg:maven/a/pen@{v}", advisory) for v in ("1.69", "1.70")] == [SURE, doubt(Doubt.BEYOND_KNOWN)]


def test_only_fixed_names_a_fix():
    lines = record("TEST-1", affected("npm", "pen", "introduced=0 fixed=1.5 introduced=2 last_affected=2.5"))
    assert [matches(f"pkg:npm/pen@{version}", lines)[0].fixed for version in ("1.0", "2.1")] == ["1.5", None]


def test_a_withdrawn_record_is_kept_and_never_matches():
    feed = Memory([record("TEST-1", affected("npm", "pen"), withdrawn="2031-01-01T00:00:00Z")])
    assert feed.by_id["TEST-1"].withdrawn
    feed.by_name = Memory([record("TEST-1", affected("npm", "pen"))]).by_name  # As an older feed has it.
    assert matched(component("pkg:npm/pen@1"), feed) == []


def test_aliases_fold_within_a_package_and_keep_every_id():
    records = [
        fixed_in("TEST-1", "PyPI", "pen", "2.0", aliases=["CVE-2031-1"], database_specific={"severity": "LOW"}),
        fixed_in(
            "TEST-2", "PyPI", "pen", "2.1", aliases=["CVE-2031-1", "TEST-9"], database_specific={"severity": "HIGH"}
        ),
        fixed_in("TEST-3", "PyPI", "pen", "trunk", aliases=["TEST-9"]),
        fixed_in("TEST-4", "PyPI", "pen", "3.0", aliases=["CVE-2031-2"], upstream=["CVE-2031-1"], related=["TEST-1"]),
        fixed_in("TEST-5", "PyPI", "ink", "3.0", aliases=["CVE-2031-1", "CVE-2031-2"]),
    ]
    first, second = matches("pkg:pypi/pen@1.0", *records)
    assert (first.id, first.advisories, first.aliases[-1]) == ("CVE-2031-1", ("TEST-1", "TEST-2", "TEST-3"), "TEST-9")
    assert (first.severity, first.fixed, first.uncertain) == ("high", "2.1", None)
    assert (second.id, second.cves) == ("CVE-2031-2", ("CVE-2031-1", "CVE-2031-2"))
    assert matches("pkg:pypi/pen@1.0", *reversed(records)) == [first, second]


def test_a_distributions_own_rating_counts():
    entry = affected("Debian:12", "pen", ecosystem_specific={"urgency": "unimportant"})
    advisory = record("TEST-1", entry, database_specific={"severity": "HIGH"})
    assert matches("pkg:deb/debian/pen@1-1?distro=12", advisory)[0].severity == "negligible"


def test_the_best_upgrade_passes_a_version_that_brings_a_flaw_back():
    lines = record(
        "TEST-1",
        affected("npm", "pen", "introduced=0 fixed=2.3.1"),
        affected("npm", "pen", "introduced=2.4.0 fixed=2.12.2"),
    )
    records = lines, fixed_in("TEST-2", "npm", "pen", "2.5.0"), record("TEST-3", affected("npm", "pen"))
    assert best_upgrade(matches("pkg:npm/pen@2.0.0", *records)) == ("2.12.2", ("TEST-1", "TEST-2"))


@given(st.lists(st.sets(st.integers(1, 12), min_size=1, max_size=5), max_size=5), st.integers(1, 12))
def test_an_upgrade_clears_what_it_says(bounds, version):
    def events(numbers):
        return " ".join(f"{('introduced', 'fixed')[at % 2]}={number}" for at, number in enumerate(sorted(numbers)))

    records = [record(f"TEST-{at}", affected("npm", "pen", events(numbers))) for at, numbers in enumerate(bounds)]
    before = matches(f"pkg:npm/pen@{version}", *records)

    def cleared(by):
        return {each.id for each in before} - found(f"pkg:npm/pen@{by}", *records).keys()

    upgrade = best_upgrade(before)
    assert bool(upgrade) == any(each.fixed for each in before)
    if upgrade:
        assert int(upgrade.version) > version
        assert set(upgrade.clears) == cleared(upgrade.version)
        assert len(upgrade.clears) == max(len(cleared(later)) for later in range(version, 14))


ODD = st.text("0019..-+~:_rvx el", max_size=8)
PLACES = {
    "pypi": "PyPI",
    "golang": "Go",
    "cran": "CRAN",
    "deb/debian": "Debian:9",
    "rpm/redhat": RHEL9,
    "apk/wolfi": "Wolfi",
}


@given(
    st.sampled_from(sorted(PLACES)),
    ODD,
    ODD,
    st.lists(st.tuples(st.sampled_from(["introduced", "fixed", "last_affected"]), ODD)),
)
def test_a_version_that_a_record_lists_is_never_passed_over(type_, version, distro, events):
    entry = affected(PLACES[type_], "pen", "", versions=["1.9-1", version])
    entry["ranges"] = [{"type": "ECOSYSTEM", "events": [dict([event]) for event in events]}]
    advisory = record("TEST-1", entry)
    odd = matches(f"pkg:{type_}/pen", advisory, version=version, distro=distro)
    assert not (upgrade := best_upgrade(odd)) or upgrade.clears == ("TEST-1",)
    assert "TEST-1" in found(f"pkg:{type_}/pen@1.9-1?distro=9", advisory)
