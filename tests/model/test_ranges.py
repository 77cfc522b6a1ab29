import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.ranges import Range

LOG4J = ["1.2.17", "2.0-beta9", "2.0", "2.9.1", "2.14.1", "2.16.0", "2.17.0", "2.17.1", "3.0.0"]


@pytest.mark.parametrize(
    ("spellings", "inside"),
    [
        (["<2.17", "< 2.17.0", "<v2.17", "(,2.17)", "vers:maven/<2.17", "<=2.16.*", "<2.17.x"], LOG4J[:6]),
        (
            [">=2.0,<2.17", ">= 2.0, < 2.17", ">=2.0 <2.17", ">=2.0<2.17", ">=2.0 && <2.17", ">=2.0 and <2.17"],
            LOG4J[2:6],
        ),
        (["[2.0,2.17)", "vers:maven/>=2.0|<2.17", "vers:maven/<2.17|>=2.0", "2.0 - 2.16.0", "2.0..2.16"], LOG4J[2:6]),
        (
            ["2.14.1", "=2.14.1", "==2.14.1", "[2.14.1]", "2.14.*", "2.14.x", "~2.14.0", "~>2.14.0", "~=2.14.0"],
            ["2.14.1"],
        ),
        (["2.17", "vers:maven/2.17"], ["2.17.0"]),
        (["^2.9", "~>2.9", "≥2.9 ≤2.17.1"], LOG4J[3:8]),
        (["<2.0-beta9 || >=3", "(,2.0-beta9),[3,)", "vers:maven/<2.0-beta9|>=3", "!=2.*"], ["1.2.17", "3.0.0"]),
        (["1.2.17 || 3.0.0", "1.2.17, 3.0.0", "1.2.17 or 3.0.0", "vers:maven/1.2.17|3.0.0"], ["1.2.17", "3.0.0"]),
        ([">2.16.*, !=2.17.1", "vers:maven/>=2.17|!=2.17.1"], ["2.17.0", "3.0.0"]),
        (["*", "vers:all/*"], LOG4J),
    ],
)
def test_a_range_is_read_as_people_write_it(spellings, inside):
    for text in spellings:
        assert [version for version in LOG4J if Range(text).place("maven", version) == "inside"] == inside, text


@pytest.mark.parametrize(
    ("text", "ecosystem", "version", "expected"),
    [
        *(("<2", "maven", odd, "unknown") for odd in (None, "${log4j}", "[2.0,3.0)", "latest", "3f2a9c1", "1.x")),
        ("<2", "npm", "^1.2.3", "unknown"),
        ("latest", "oci", "latest", "inside"),
        ("1.0", "oci", "latest", "unknown"),
        ("^0.2.3", "npm", "0.3.0", "outside"),
        ("^1.2", "npm", "2.0.0-beta", "outside"),
        ("<=2.0.0", "golang", "v2.0.0+incompatible", "inside"),
        ("<=1.0.8", "rpm", "1.0.8-8.el9", "inside"),
        ("1.2.11", "apk", "1.2.11-r3", "inside"),
        ("<1.2.12", "deb", "1:1.2.11-2", "inside"),
        (">=2", "deb", "1:1.2.11-2", "outside"),
        ("<1:1.2.12", "deb", "2:1.2.11-2", "outside_by_epoch"),
        ("<1:1.2.12", "deb", "1.3-1", "inside"),
        ("<1:1.2.12", "rpm", "1.3-1", "unknown"),
        ("<1:1.2.12", "rpm", "1.2.11-1", "inside"),
        ("<=5.6.1-1", "deb", "5.6.1-2", "outside"),
        ("<=5.6.1-r1", "apk", "5.6.1-r2", "outside"),
        ("5.6.1+cpu", "pypi", "5.6.1+cu118", "outside"),
        ("<5.6.1", "npm", "5.6.1-2", "inside"),
        ("5.6.0 - 5.6.1", "deb", "5.6.1+really5.4.5-1", "outside"),
        ("<1:1.2.12", "deb", "1:1.2.11-2", "inside"),
        ("<1.2.11", "deb", "1:1.2.12-2", "outside"),
        ("vers:pypi/<1.0", None, "1.0.dev1", "inside"),
    ],
)
def test_awkward_versions(text, ecosystem, version, expected):
    assert Range(text).place(ecosystem, version) == expected


@pytest.mark.parametrize(
    ("ecosystem", "version"),
    [
        *(("deb", v) for v in ("5.6.1-1", "2:5.6.1+dfsg-1", "5.6.1~dfsg1-3", "5.6.1ubuntu2", "5.8+really5.6.1-1")),
        *(("maven", v) for v in ("5.6.1.RELEASE", "5.6.1.Final", "5.6.1.Final-redhat-00001", "5.6.1-jre")),
        *((None, v) for v in ("5.6.1-r2", "1:5.6.1-1.el9", "5.6.1+cpu")),
        ("apk", "5.6.1-r2"),
        ("rpm", "3:5.6.1-1.fc40"),
        ("alpm", "5.6.1-1"),
        ("pypi", "5.6.1+cpu"),
        ("pub", "5.6.1+3"),
        ("bitnami", "5.6.1-2"),
        ("npm", "5.6.1+build7"),
    ],
)
def test_a_bound_ignores_what_a_packager_adds(ecosystem, version):
    for text in "5.6.1", "<=5.6.1", ">=5.6.1", "5.6.0 - 5.6.1", "5.6.*":
        assert Range(text).place(ecosystem, version) == "inside", text
    for text in "<5.6.1", ">5.6.1", "!=5.6.1":
        assert Range(text).place(ecosystem, version) == "outside", text


def test_an_epoch_in_the_purl_counts_when_the_range_has_one():
    assert Range("<1:1.0").place("rpm", "3.0-1", "1") == "outside"
    assert Range("<1:1.0").place("rpm", "3.0-1", "0") == "inside"
    assert Range("<3.1").place("rpm", "3.0-1", "1") == "inside"


@pytest.mark.parametrize(
    "text", ["", "<", "<new", "below 2.17", "<>2", "[1,2", "vers:maven", "<2 ||", "2.17 <", "<2 1"]
)
def test_what_is_no_range_is_refused(text):
    with pytest.raises(KitError) as raised:
        Range(text)
    assert raised.value.code == Code.USAGE_INVALID


@given(
    st.text("0129.-+~:<>=^*|,[]() xv!a_", max_size=12),
    st.sampled_from([None, "maven", "npm", "pypi", "deb", "rpm", "apk", "gem", "nuget", "conan", "alpm", "ebuild"]),
    st.text("0129.-+~:^_!ar", max_size=10),
)
def test_any_text_is_placed_or_refused(text, ecosystem, version):
    try:
        ranges = [Range(text), Range("<1.2")]
    except KitError:
        ranges = [Range("<1.2")]
    assert {each.place(ecosystem, version) for each in ranges} <= {"inside", "outside", "outside_by_epoch", "unknown"}
