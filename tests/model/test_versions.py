import re
import zipfile
from itertools import zip_longest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.model.versions import compare, is_version, key_of_any_text, plain, sort_key
from tests.site import ROOT, SHARED, needs_shared

TYPES = [
    None,
    "maven",
    "npm",
    "nuget",
    "pub",
    "bitnami",
    "pypi",
    "gem",
    "composer",
    "cran",
    "deb",
    "rpm",
    "apk",
    "alpm",
]


@pytest.mark.parametrize(
    ("ecosystem", "ascending"),
    [
        ("maven", ["2.0-alpha1", "2.0-beta9", "2.0-rc1", "2.0", "2.0-sp1", "2.9.1", "2.17"]),
        ("npm", ["1.0.0-alpha", "1.0.0-alpha.2", "1.0.0-alpha.10", "1.0.0", "1.0.0.5", "1.0.0.12", "1.10.0"]),
        ("pypi", ["1.0.dev1", "1.0a1", "1.0rc1", "1.0", "1.0.post1", "1.10", "1!0.1"]),
        ("deb", ["1.0~rc1-1", "1.0-1", "1.0-1+deb11u2", "1.0-1+deb11u10", "1.0a-1", "1:0.9-1"]),
        ("rpm", ["1.0~rc1-1.el9", "1.0-2.el9", "1.0-10.el9", "1.0.1-1.el9", "1:0.9-1.el9"]),
        ("apk", ["1.1.1_rc1-r0", "1.1.1-r2", "1.1.1-r10", "1.1.1_p1-r0", "1.1.1k-r0", "3.0.0-r0"]),
        ("golang", ["v0.0.0-20200101000000-abcdef123456", "v0.1.0", "go1.9.2", "go1.21.3", "v2.0.0+incompatible"]),
        ("gem", ["1.0.0.beta", "1.0.0", "1.0.0.1", "1.10"]),
        ("nuget", ["1.0.0-preview", "1.0.0", "1.0.0.1", "1.10.0"]),
        ("golang", ["go1.21beta1", "1.21.0-rc.1", "go1.21rc2", "1.21.0-rc.3", "go1.21.0"]),
        ("apk", ["1.02", "1.1", "1.2.4-r9", "1.2.4_git20230717-r4", "1.2.4p1-r0", "10.3.11-r0", "10.11.8-r0"]),
        ("composer", ["1.0-dev", "1.0-ALPHA2", "1.0b1", "1.0.0-RC1", "1.0", "1.0-p1", "1.0.0.1", "1.0.0.2"]),
        ("pypi", ["0.9", "2.0.1rc2-git", "2.0.1", "2.0.1+cpu"]),
        ("maven", ["2.9.0.RC1", "2.9.0-RC2", "2.9.0.Final", "2.9.0.redhat-1", "2.9.0-1", "2.9.0.1"]),
        ("pub", ["1.0.0-pre", "1.0.0", "1.0.0+2", "1.0.0+10"]),
        ("bitnami", ["1.0.0-rc.1", "1.0.0", "1.0.0-2", "1.0.0-10", "1.0.1-0"]),
        ("cran", ["0.9", "0.75", "1.0", "1.0-0", "1.0.1"]),
        ("alpm", ["1.0rc1-1", "1.0-1", "1.0-2", "1.0.a-1", "1.0.1-1", "1:0.1-1"]),
        ("opam", ["1.0~beta", "1.0", "1.0-1", "1.0.1"]),
        ("generic", ["1.0-dev", "1.0~rc1", "1.0", "1.0a", "1.0k", "1_0_1"]),
        (None, ["1.0.2", "1.0.2k", "1.1.1", "2.0-beta9", "2.9.1", "2.17", "1:1.0"]),
    ],
)
def test_versions_are_ordered_as_their_ecosystem_does(ecosystem, ascending):
    for index, older in enumerate(ascending):
        for newer in ascending[index + 1 :]:
            assert (compare(ecosystem, older, newer), compare(ecosystem, newer, older)) == (-1, 1), (older, newer)


@pytest.mark.parametrize("ecosystem", TYPES)
@pytest.mark.parametrize("text", ["", "(devel)", "UNKNOWN", "latest", "${v}", "1.x", "2.x-dev", "3f2a9c1", "1" * 5000])
def test_what_is_no_version_has_no_place(ecosystem, text):
    assert (sort_key(ecosystem, text), compare(ecosystem, text, "1.0")) == (None, None)


def texts(*pieces):
    return st.builds(
        lambda first, rest: first + "".join(rest), st.sampled_from("012"), st.lists(st.sampled_from(pieces), max_size=6)
    )


ANY = texts(*"0019..--+~^_:!ab", "rc", "final", "dev", "-r1", "_p", "post")


@given(st.sampled_from(TYPES), st.lists(ANY, max_size=8))
def test_each_order_is_total(ecosystem, versions):
    ordered = sorted((v for v in versions if sort_key(ecosystem, v)), key=lambda v: sort_key(ecosystem, v))
    for index, older in enumerate(ordered):
        for newer in ordered[index:]:
            assert compare(ecosystem, older, newer) == -compare(ecosystem, newer, older) <= 0


def sign(left, right):
    return (left > right) - (left < right)


def first_difference(orders):
    return next(filter(None, orders), 0)


def plain_dpkg(left, right):
    def weight(character):
        return -1 if character == "~" else 0 if not character else ord(character) + 256 * (not character.isalpha())

    pairs = (re.findall(r"(\D*)(\d*)", text) for text in (left, right))
    for (signs, number), (other_signs, other_number) in zip_longest(*pairs, fillvalue=("", "")):
        by_signs = first_difference(sign(weight(a), weight(b)) for a, b in zip_longest(signs, other_signs))
        if order := by_signs or sign(int(number or 0), int(other_number or 0)):
            return order
    return 0


def plain_rpm(left, right):
    for a, b in zip_longest(*(re.findall(r"\d+|[a-z]+|[~^]", text) for text in (left, right)), fillvalue=""):
        for lowest in "~", "", "^":
            if (a == lowest) != (b == lowest):
                return -1 if a == lowest else 1
        if order := sign(int(a), int(b)) if (a + b).isdigit() else sign(a.isdigit(), b.isdigit()) or sign(a, b):
            return order
    return 0


def plain_rubygems(left, right):
    def segments(text):
        numbers, rest = re.fullmatch(r"([\d.]*)(.*)", text).groups()
        return re.findall(r"\d+|[a-z]+", re.sub(r"(?:(?:^|\.)0*)*$", "", numbers) + "." + rest)

    pairs = zip_longest(segments(left), segments(right), fillvalue="0")
    return first_difference(
        sign(int(a), int(b)) if (a + b).isdigit() else sign(a.isdigit(), b.isdigit()) or sign(a, b) for a, b in pairs
    )


@pytest.mark.parametrize(
    ("ecosystem", "model", "versions"),
    [
        ("deb", plain_dpkg, texts(*"0019..+~az")),
        ("rpm", plain_rpm, texts(*"0019.._~^az")),
        ("gem", plain_rubygems, texts(".0", ".0", ".1", "0", "a", ".a", ".z")),
    ],
)
@given(data=st.data())
def test_keys_agree_with_a_plain_comparison(ecosystem, model, versions, data):
    left, right = data.draw(versions.filter(is_version)), data.draw(versions.filter(is_version))
    assert compare(ecosystem, left, right) == model(left, right)


@needs_shared
def test_the_published_comparisons_hold_or_are_listed_in_the_docs():
    types = {"alpine": "apk", "debian": "deb", "packagist": "composer", "redhat": "rpm", "rubygems": "gem"}
    listed = set(re.findall(r"`(\S+ [<=>] \S+)`", (ROOT / "docs/versions.md").read_text()))
    differing, undecided, count = set(), [], 0
    with zipfile.ZipFile(SHARED / "advisories/version-order/osv-scalibr.zip") as archive:
        for name in archive.namelist():
            ecosystem = name.rpartition("/")[2].partition("-")[0]
            ecosystem = types.get(ecosystem, ecosystem)
            for left, relation, right in re.findall(r"(?m)^(?!#|//)(\S+) ([<=>]) (\S+)", archive.read(name).decode()):
                count += 1
                keys = [key_of_any_text(ecosystem, plain(text)) for text in (left, right)]
                if None in keys or "#" in left:
                    undecided.append((left, right))
                elif sign(*keys) != "<=>".index(relation) - 1:
                    differing.add(f"{left} {relation} {right}")
    assert differing == listed
    assert count > 71_000
    assert len(undecided) < 40
