import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kit.model import purl
from tests.site import SHARED, needs_shared

ACCEPTED_ON_PURPOSE = {
    "pkg:cpan/LWP::UserAgent@6.7.6",
    "pkg:cpan/GDT/URI::PackageURL",
    "pkg:cpan/URI::PackageURL",
    "pkg:julia/Dates",
    "pkg:swift/Alamofire@5.4.3",
    "pkg:gem/jruby-launcher@1.1.2?Platform=java",
    "pkg:Rpm/fedora/curl@7.50.3-1.fc25?Arch=i386&Distro=fedora-25",
}


def slowly(text):
    parsed = purl.parse(text)
    return str(parsed) if parsed else None


@needs_shared
def test_the_specifications_cases():
    files = sorted((SHARED / "corpus/conformance/purl").glob("*/*.json"))
    cases = [case for file in files for case in json.loads(file.read_bytes())["tests"] if case["test_type"] != "build"]
    differing = []
    for case in cases:
        expected, found = case.get("expected_output"), purl.canonical(case["input"])
        if case["test_type"] == "parse":
            found = purl.parse(case["input"])
            if expected:
                expected = purl.Purl(**expected | {"qualifiers": tuple(sorted((expected["qualifiers"] or {}).items()))})
        if found != expected:
            differing.append((case["input"], expected))

    assert len(cases) > 400
    assert set(differing) == {(text, None) for text in ACCEPTED_ON_PURPOSE}


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("PKG://PyPI/Django_Rest.X@1.0", "pkg:pypi/django-rest.x@1.0"),
        ("pkg:npm/@scope/Name", "pkg:npm/%40scope/Name"),
        ("pkg:deb/Debian/g++@1%3A2+b1?distro=d&Arch=x&e=", "pkg:deb/debian/g%2B%2B@1:2%2Bb1?arch=x&distro=d"),
        ("pkg:golang/github.com/Azure/x@v1#/a/./b/", "pkg:golang/github.com/Azure/x@v1#a/b"),
        ("pkg:oci/x@sha256%3Aab?repository_url=a.io/x", "pkg:oci/x@sha256:ab?repository_url=a.io%2Fx"),
        ("pkg:git/Example.org/team/repo@1", "pkg:git/example.org/team/repo@1"),
        ("pkg:swift/Alamofire@5", "pkg:swift/Alamofire@5"),
        ("pkg:golang/", None),
        ("pkg:npm/x?a=1&a=2", None),
        ("pkg:npm/%ff", None),
        ("pkg:vscode-extension/java", None),
        ("npm/x", None),
    ],
)
def test_canonical_spelling(stated, expected):
    assert purl.canonical(stated) == expected


@settings(max_examples=150)
@given(
    st.from_regex(purl.is_plainly_canonical.__self__.pattern.replace("++", "+").replace("*+", "*").replace("?+", "?"))
)
def test_what_the_pattern_passes_the_parser_leaves_alone(text):
    assert purl.canonical(text) == slowly(text)


def pieces(*choices):
    return st.lists(st.sampled_from(choices), max_size=3).map("".join)


WORDS = pieces(*"aaZ_.:+@ é/", "%2B", "%2b", "%2F", "%3A", "%40", "%41", "%", "..", "\n")
TYPES = st.sampled_from(["npm", "maven", "pypi", "deb", "rpm", "oci", "git", "swift", "otp", "huggingface", "NPM"])
QUERIES = st.lists(
    st.tuples(st.sampled_from(["arch", "distro", "distro_name", "upstream", "a", "B"]), WORDS), max_size=3
)


@settings(max_examples=600)
@given(TYPES, WORDS, WORDS, WORDS, QUERIES, pieces("?", "&", "#", "#a"))
def test_both_paths_agree_and_their_result_is_stable(type_, namespace, name, version, query, end):
    text = f"pkg:{type_}/a{namespace}/b{name}@1{version}" + "?" * bool(query) + "&".join(map("=".join, query)) + end

    found = purl.canonical(text)

    assert found == slowly(text)
    assert found is None or slowly(found) == found
