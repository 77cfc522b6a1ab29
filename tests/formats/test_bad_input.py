"""Files that are broken, hostile, unknown, or known and not read."""

import pytest

from kit.errors.exception import KitError
from kit.parsing import yamlio
from tests import documents
from tests.formats.reading import accepted, faults, named, position, rejected, sample, sample_json

BOM = '<bom xmlns="http://cyclonedx.org/schema/bom/1.6">'
RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'


@pytest.mark.parametrize(
    ("name", "content", "place", "cause"),
    [
        ("a.json", b"", (1, 1), "empty"),
        ("a.xml", " \r\n".encode("utf-16"), (1, 1), "empty"),
        ("a.spdx", bytes(4096), (1, 1), "zero bytes"),
        ("a.json", b"\x7fELF\x02\x01\x01\0\0", (1, 8), "binary"),
        ("a.json", b'{"bomFormat": "CycloneDX",\n "comp', (2, 7), "cut short"),
        ("a.out", b'scanning...\n{"bomFormat": "CycloneDX"}', (1, 1), "before the document"),
        ("a.xml", f"{BOM}\n<components><component>", (2, 24), "cut short"),
        ("a.xml", f"\n\n{BOM}\n<components></bom>", (4, 15), "end tag"),
        ("a.out", f"scanning now\n{BOM}</bom>", (1, 1), "not valid"),
        ("a.xml", f"{BOM}</bom>\n{BOM}</bom>", (2, 1), "follows"),
        ("a.xml", f"{BOM}&nbsp;</bom>", (1, 50), "entity"),
        ("a.xml", f'<?xml version="1.0" encoding="nonesuch"?>{BOM}</bom>', (1, 1), "encoding"),
        ("a.yaml", "spdxVersion: SPDX-2.3\nname: 'gate", (2, 12), "cut short"),
        ("a.yaml", "a: 1\n\tb: 2\n", (2, 1), "not valid"),
        ("a.yaml", "spdxVersion: SPDX-2.3\npackages: []\npackages: []\n", (3, 1), "twice"),
        ("a.yaml", "spdxVersion: SPDX-2.3\n---\nspdxVersion: SPDX-2.3\n", (3, 1), "second document"),
        ("a.yaml", "spdxVersion: !!python/object/apply:os.getcwd []\n", (1, 14), "plain data"),
        ("a.yaml", "spdxVersion: SPDX-2.3\nname: &a [*a]\n", (2, 11), "alias"),
        ("a.spdx", "SPDXVersion: SPDX-2.3\nDocumentComment: <text>one\nPackageName: a\n", (2, 1), "never closed"),
        ("a.spdx", "SPDXVersion: SPDX-2.3\nA: <text>\nPackageName: a\nB: <text></text>\n", (2, 1), "never closed"),
        ("a.spdx", "SPDXVersion: SPDX-2.3\nPackageNa", (2, 10), "cut short"),
        ("a.spdx", "SPDXVersion: SPDX-2.3\nPackageName: log", (2, 17), "cut short"),
    ],
)
def test_broken_text_gets_a_position_and_a_cause(name, content, place, cause):
    error = rejected(content, name)

    assert position(error) == place
    assert cause in error["errors"][0]["message"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("package.json", {"name": "app", "version": "1.0.0"}),
        ("list.json", []),
        ("pom.xml", '<?xml version="1.0"?><project/>'),
        ("plain.xml", "<project><bom/></project>"),
        ("feed.rdf", f"<rdf:RDF {RDF}/>"),
        ("compose.yaml", "services:\n  web: {image: nginx}\n"),
        ("words.yaml", "just words\n"),
        ("notes", "just words\n"),
        ("blob", b"\x7fELF\0\0\x01"),
        ("both.json", documents.cyclonedx() | {"spdxVersion": "SPDX-2.3"}),
    ],
)
def test_unknown_formats(name, content):
    assert rejected(content, name)["code"] == "E4003"


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (f'<rdf:RDF {RDF} xmlns:core="https://spdx.org/rdf/3.0.1/terms/Core/"/>', "SPDX RDF"),
        ("@prefix spdx: <http://spdx.org/rdf/terms#> .\n", "SPDX RDF"),
        (b"\n\x031.6\x10\x01\x1a\x03urn", "CycloneDX protobuf"),
        ({"version": "2.1.0", "runs": []}, "SARIF"),
    ],
)
def test_known_but_unread_formats_are_named(content, name):
    error = rejected(content)

    assert (error["code"], error["details"]) == ("E4009", {"format": name})
    assert name in error["message"]


def test_xml_resolves_no_entity(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    url = (tmp_path / "secret").as_uri()
    for doctype in f'[<!ENTITY e SYSTEM "{url}">]', '[<!ENTITY e "hunter2">]', f'SYSTEM "{url}"':
        body = f"{BOM}<components><component><name>&e;</name></component></components></bom>"
        error = rejected(f'<?xml version="1.0"?>\n<!DOCTYPE bom {doctype}>{body}')

        assert position(error)[0] == 2
        assert "hunter2" not in str(error)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(BOM + "<a>" * 300 + "</a>" * 300 + "</bom>", id="XML"),
        pytest.param(BOM + "<a>" * 500_000, id="XML that never closes"),
        pytest.param("spdxVersion: " + "[" * 100_000, id="YAML"),
        pytest.param(
            "spdxVersion: SPDX-2.3\na0: &a0 [lol]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            id="YAML aliases",
        ),
    ],
)
def test_nesting_and_aliases_are_bounded(content):
    assert rejected(content)["code"] == "E4004"


def test_findings_cannot_multiply_without_bound():
    vex = sample_json("openvex", 1)
    vex["statements"][0] |= {"justification": "x" * 400_000, "products": [f"pkg:npm/p{n}" for n in range(200)]}

    assert rejected(vex)["code"] == "E4004"


def test_yaml_values():
    text = b"a: &d {n: 3, v: 1.10, on: yes, day: 2026-01-02, id: 010, s: '7', none: ~}\nb: {<<: *d, n: 4}\n"
    plain = {"n": 3, "v": "1.10", "on": True, "day": "2026-01-02", "id": "010", "s": "7", "none": None}

    assert yamlio.load(text) == {"a": plain, "b": plain | {"n": 4}}
    assert yamlio.load(text, as_text=True)["a"] == plain | {"n": "3", "on": "yes"}
    assert yamlio.load(b"# nothing\n") is None
    with pytest.raises(KitError):
        yamlio.load(b"? [a]\n: b\n")


def test_yaml_is_found_by_its_name_when_the_marker_comes_late():
    text = f"comment: {'x' * 70_000}\n{sample('spdx-yaml')}".replace("name: part-1", "name: no")

    assert named(accepted(text, "late.yml"), "no")["version"] == "1.1.1"


@pytest.mark.parametrize(
    ("name", "marker", "path"),
    [
        ("cyclonedx-xml", ' xmlns="http://cyclonedx.org/schema/bom/1.6"', "/specVersion"),
        ("spdx-yaml", "spdxVersion: SPDX-2.3\n", "/spdxVersion"),
        ("spdx-tag-value", "SPDXVersion: SPDX-2.3\n", "/spdxVersion"),
    ],
)
def test_a_missing_version_is_named(name, marker, path):
    assert faults(rejected(sample(name).replace(marker, ""))) == [(path, "required_missing")]
