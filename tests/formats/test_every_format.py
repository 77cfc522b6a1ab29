"""What holds for every format."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.format_inputs import WRITERS, packages
from tests.formats.reading import accepted, edges, faults, named, rejected, sample, sample_json, unmapped
from tests.judging import judge

SBOMS = [name for name in WRITERS if name.startswith(("cyclonedx", "spdx", "syft"))]
REPORTS = [name for name in WRITERS if name not in SBOMS]
JSON_FORMATS = [name for name in WRITERS if sample(name).startswith("{")]
SAVED_AS = {
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16 and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16BE": lambda text: text.encode("utf-16-be"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("name", [*SBOMS, "trivy-json"])
def test_the_same_product_gives_the_same_packages(name):
    record = accepted(sample(name))

    assert (record["format"], record["inventory"], record["unmapped"]) == (name, True, [])
    assert record["subject"]["name"] == "gateway"
    assert [(c["name"], c["version"], c["purl"], c["licenses"]) for c in record["components"]] == [
        (p.name, p.version, p.purl, [p.license]) for p in packages(3)
    ]
    assert edges(record) == {("part-1", "part-0"), ("part-2", "part-1")}
    if name != "syft-json":
        assert [c["hashes"] for c in record["components"]] == [[f"sha256:{p.sha256}"] for p in packages(3)]
        assert record["created"] == "2026-03-01T09:30:00Z"


@pytest.mark.parametrize("name", REPORTS)
def test_the_same_flaws_give_the_same_findings(name):
    record = accepted(sample(name))

    assert (record["format"], record["unmapped"]) == (name, [])
    assert record["inventory"] == (name in ("trivy-json", "clair-json"))
    assert [(f["id"], f["component"]["purl"]) for f in record["findings"]] == [(p.flaw, p.purl) for p in packages(3)]
    if name != "openvex":
        assert {(f["severity"], f["fixedVersion"], f.get("status")) for f in record["findings"]} == {
            ("high", "9.0.0", None)
        }
        assert named(record, "part-1")["purl"] == "pkg:npm/part-1@1.1.1"


@pytest.mark.parametrize("name", WRITERS)
def test_how_a_file_is_saved_changes_nothing(name):
    text = sample(name).replace("part-1", "pärt-1")
    clean = accepted(text)

    for way, save in SAVED_AS.items():
        assert accepted(save(text)) == clean, way


@pytest.mark.parametrize("name", WRITERS)
def test_a_byte_of_another_encoding_costs_only_itself(name):
    text = sample(name).replace("part-1", "pärt-1")

    record, clean = accepted(text.encode("cp1252")), accepted(text.replace("ä", "\ufffd"))

    lines = text[: text.index("ä") + 1].splitlines()
    assert unmapped(record) == [("", "not_unicode", f"line {len(lines)}, column {len(lines[-1])}"), *unmapped(clean)]
    assert record | {"unmapped": []} == clean | {"unmapped": []}


@pytest.mark.parametrize(
    ("name", "escape", "read_as"),
    [
        ("syft-json", r"\ud83d", "\ufffd"),
        ("spdx-json", r"\uDE00\ud83d\ude00\\ud800", "\ufffd😀\\ud800"),
        ("cyclonedx-xml", "&#xD83D;&#55357;&#x110000;&#x1F600;", "\ufffd\ufffd\ufffd😀"),
        ("spdx-yaml", r"\ud83d \UFFFFFFFF\ud83d\ude00", "\ufffd \ufffd😀"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_escape_that_is_not_unicode_costs_only_itself(name, escape, read_as, encoding):
    text = sample(name).replace("name: part-1", 'name: "part-1"')
    text = text.replace('"part-1"', f'"a{escape}"').replace(">part-1<", f">a{escape}<")

    record = accepted(text.encode(encoding))

    assert named(record, f"a{read_as}")["version"] == "1.1.1"
    assert [reason for _, reason, _ in unmapped(record)] == ["not_unicode"]


@pytest.mark.parametrize("name", SBOMS)
def test_half_a_character_in_utf16_costs_only_itself(name):
    text = sample(name).replace("part-1", "p\ud800rt-1")

    assert named(accepted(text.encode("utf-16", "surrogatepass")), "p\ufffdrt-1")


@pytest.mark.parametrize("name", WRITERS)
def test_a_version_written_as_a_number_keeps_its_digits(name):
    text = sample(name).replace('"1.1.1"', "1.10").replace(": 1.1.1", ": 1.10").replace(">1.1.1<", ">1.10<")
    record = accepted(text)

    if name != "openvex":  # It states versions in purls only.
        assert named(record, "part-1")["version"] == "1.10"
        assert {entry[1:] for entry in unmapped(record)} == ({("malformed", "1.10")} if name in JSON_FORMATS else set())


@pytest.mark.parametrize(
    ("name", "member"),
    [
        ("cyclonedx-json", "bomFormat"),
        ("cyclonedx-json", "specVersion"),
        ("spdx-json", "spdxVersion"),
        ("spdx3-json", "@context"),
        ("spdx3-json", "@graph"),
        ("syft-json", "schema"),
        ("syft-json", "artifacts"),
        ("trivy-json", "SchemaVersion"),
        ("grype-json", "matches"),
        ("clair-json", "manifest_hash"),
        ("openvex", "@context"),
        ("openvex", "statements"),
    ],
)
def test_a_missing_marker_is_named(name, member):
    document = sample_json(name)
    del document[member]

    assert faults(rejected(document)) == [(f"/{member}", "required_missing")]


@pytest.mark.parametrize(
    ("name", "stated", "older", "newer_minor", "newer_major"),
    [
        ("cyclonedx-json", '"1.6"', '"1.2"', '"1.12"', '"2.0"'),
        ("cyclonedx-xml", "bom/1.6", "bom/1.0", "bom/1.8", "bom/2.0"),
        ("spdx-json", "SPDX-2.3", "SPDX-2.1", "SPDX-2.4", "SPDX-3.0"),
        ("spdx-yaml", "SPDX-2.3", "SPDX-2.1", "SPDX-2.4", "SPDX-3.0"),
        ("spdx-tag-value", "SPDX-2.3", "SPDX-2.1", "SPDX-2.4", "SPDX-3.0"),
        ("spdx3-json", "3.0.1", None, "3.1.0", "4.0.0"),
        ("syft-json", "16.1.3", "7.1.0", "16.2.0", "17.0.0"),
        ("trivy-json", 'Version": 2', 'Version": 1', None, 'Version": 3'),
        ("openvex", "v0.2.0", "v0.0.1", "v0.3.0", "v1.0.0"),
    ],
)
def test_versions(name, stated, older, newer_minor, newer_major):
    def outcome(version):
        result = judge(sample(name).replace(stated, version))[0]
        return result.get("code") or [warning["code"] for warning in result["warnings"]]

    assert outcome(stated) == ["W3001"]
    assert not older or outcome(older) == ["W3001", "W3005"]
    assert not newer_minor or outcome(newer_minor) == ["W3001", "W3004"]
    assert outcome(newer_major) == "E2009"


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


ODD_VALUES = [
    None,
    True,
    -1,
    1e308,
    10**30,
    "",
    " ",
    "\ud800",
    "a\0",
    "pkg:",
    "²",
    [],
    {},
    [[]],
    [None],
    [{}],
    {"a": 1},
]


@pytest.mark.parametrize("name", JSON_FORMATS)
@settings(max_examples=60)
@given(data=st.data())
def test_no_damaged_value_is_an_internal_error(name, data):
    document = sample_json(name, 2)
    holder, key = data.draw(st.sampled_from(list(places(document))))
    holder[key] = data.draw(st.sampled_from(ODD_VALUES))

    assert judge(json.dumps(document))[0].get("code") != "E4999"


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in JSON_FORMATS])
@settings(max_examples=60)
@given(data=st.data())
def test_no_damaged_text_is_an_internal_error(name, data):
    text = sample(name, 2).encode()
    start = data.draw(st.integers(0, len(text)))
    inserted = data.draw(st.sampled_from([b"", b"\n", b"\xff", b"\0", b":", b"<", b"&", b"*a", b"<text>", b"- ", b'"']))
    damaged = text[:start] + inserted + text[start + data.draw(st.sampled_from([0, 1, 20, len(text)])) :]

    assert judge(damaged, f"x.{WRITERS[name].suffix}")[0].get("code") != "E4999"


@pytest.mark.parametrize("name", ["trivy-json", "grype-json"])
def test_a_score_may_be_text(name):
    assert accepted(sample(name).replace(": 7.5", ': "7.5"')) == accepted(sample(name))
    assert unmapped(accepted(sample(name, 1).replace(": 7.5", ': "n/a"')))[0][1:] == ("score_invalid", "n/a")
