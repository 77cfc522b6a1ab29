"""Reproducers are small, and fail as their originals did."""

import gzip
import json
from contextlib import suppress
from random import Random

import pytest

from kit.model.policy import Freshness, Policy
from tests import documents
from tests.judging import judge
from tests.site import SHARED, as_bytes, dsse, needs_shared, statement
from tests.support.damage import (
    GONE,
    JSON,
    TAG_VALUE,
    TEXTS,
    XML,
    changed,
    collect,
    damaged_structure,
    damaged_text,
    replayed,
)

FAULTY = changed(JSON["cyclonedx"], ("components", 1), 17)
PRETTY = json.dumps(JSON["cyclonedx"], indent=2)
STORIES = {
    "missing field": ("a.json", changed(JSON["cyclonedx"], ("specVersion",), GONE)),
    "wrong type": ("a.json", changed(JSON["spdx"], ("packages", 2), 17)),
    "compressed": ("a.json.gz", gzip.compress(as_bytes(FAULTY))),
    "UTF-16": ("a.json", json.dumps(FAULTY).encode("utf-16")),
    "in an envelope": ("a.json", dsse(statement(FAULTY))),
    "in a string in a statement": ("a.json", statement(json.dumps(FAULTY))),
    "broken envelope": ("a.json", dsse(FAULTY) | {"payload": "?"}),
    "XML element": ("a.xml", XML.replace("<name>ms</name>", "<name>ms</name><name>")),
    "XML tag": ("a.xml", XML.replace("</purl>", "</pearl>")),
    "XML entity": ("a.xml", XML.replace("<bom ", '<!DOCTYPE bom [<!ENTITY e "v">]><bom ')),
    "YAML field": ("a.yaml", TEXTS["sbom.yaml"].replace("packages:\n", "packages:\n- 17\n")),
    "YAML syntax": ("a.yaml", TEXTS["sbom.yaml"].replace("name: ms", "name: ms: 2")),
    "open text block": ("a.spdx", TAG_VALUE.replace("</text>", "")),
    "trailing comma": ("a.json", PRETTY.replace('"1.10.2"', '"1.10.2",')),
    "NaN": ("a.json", PRETTY.replace('"version": 1', '"version": NaN')),
    "cut short": ("a.json", PRETTY[:700]),
    "empty": ("a.json", b""),
    "damaged gzip": ("a.json.gz", gzip.compress(PRETTY.encode())[:-30]),
    "too deep": ("a.json", '{"a":' * 300 + "1" + "}" * 300),
    "unknown format": ("a.json", {"hello": "world"}),
    "a format that is not read": ("a.json", {"version": "2.1.0", "runs": []}),
    "newer version": ("a.json", documents.cyclonedx(specVersion="2.0")),
}


def first_fault(error):
    return error["code"], error["message"], error["errors"][:1]


def reproducer_of(files):
    [cause] = json.loads(files["causes.json"])
    file = cause["reproducer"]["file"]
    return bytes.fromhex(files[file].decode()) if file.endswith(".hex") else files[file], cause["reproducer"][
        "judgedAs"
    ]


@pytest.mark.parametrize("story", STORIES)
def test_a_reproducer_has_the_originals_fault_at_the_very_same_place(story, tmp_path):
    name, content = STORIES[story]

    _, files = collect([(name, content)])

    assert first_fault(judge(*reproducer_of(files))[0]) == first_fault(judge(content, name)[0])
    assert [line["status"] for line in replayed(files, tmp_path)] == ["reproduced"]


def test_a_skeleton_holds_only_what_the_fault_needs():
    _, files = collect([("a.json", FAULTY)])

    assert json.loads(reproducer_of(files)[0]) == {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "components": [{}, 0],
    }


@pytest.mark.parametrize(("story", "text"), [("trailing comma", b'",}'), ("NaN", b":NaN")])
def test_an_excerpt_shows_which_mistake_it_was(story, text):
    _, files = collect([STORIES[story]])

    assert text in b"".join(reproducer_of(files)[0].split())


def test_a_byte_outside_utf8_is_reproduced_in_hex(tmp_path):
    _, files = collect([("a.json", PRETTY.replace('"ms"', "\xe9").encode("latin-1"))])

    assert b"\xff" in reproducer_of(files)[0]
    assert [(line["status"], line["ran"]) for line in replayed(files, tmp_path)] == [
        ("reproduced", "reproducers/1.hex")
    ]


@pytest.mark.parametrize(
    ("document", "policy", "code"),
    [
        (documents.cyclonedx(components=[], dependencies=[]), Policy(), "W3002"),
        (documents.cyclonedx(), Policy(freshness=Freshness(0)), "W3003"),
        (changed(JSON["syft"], ("artifacts", 1, "purl"), "npm/ms"), Policy(), "W3004"),
        (documents.cyclonedx(specVersion="1.2"), Policy(), "W3005"),
        (documents.cyclonedx(specVersion="1.2"), Policy(warnings_as_errors=("W3002", "W3005")), "E2009"),
    ],
)
def test_a_warning_has_a_reproducer_too(document, policy, code, tmp_path):
    document = changed(document, ("metadata", "timestamp"), "2020-03-01") if code == "W3003" else document

    _, files = collect([("a.json", document)], policy)

    assert [(line["code"], line["status"]) for line in replayed(files, tmp_path)] == [(code, "reproduced")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        pytest.param("a.json", changed(JSON["cyclonedx"], ("components", 1, "type"), "gadget"), id="enum"),
        pytest.param("a.json", changed(JSON["spdx"], ("packages", 2, "downloadLocation"), GONE), id="required"),
        pytest.param(
            "a.yaml", TEXTS["sbom.yaml"].replace("  name: ms\n", "  name: ms\n  copyrightText: 1\n"), id="YAML"
        ),
        pytest.param("a.xml", XML.replace('type="library" bom-ref="b"', 'bom-ref="b"'), id="XML attribute"),
        pytest.param("a.xml", XML.replace("<name>ms</name>", ""), id="XML element"),
    ],
)
def test_a_fault_against_an_official_schema_is_reproduced_alone(name, content):
    strict = Policy(strict=True)

    _, files = collect([(name, content)], strict)

    original, again = judge(content, name, strict)[0], judge(*reproducer_of(files), strict)[0]
    assert [(fault["path"], fault["code"]) for fault in again["errors"]] == [
        (fault["path"], fault["code"]) for fault in original["errors"]
    ]


def test_one_pointer_in_two_formats_is_two_causes():
    name, content = STORIES["wrong type"]

    _, files = collect([(name, content), STORIES["YAML field"], ("b.json", content | {"name": "other"})])

    causes = json.loads(files["causes.json"])
    assert [(cause["format"], cause["pattern"], cause["count"]) for cause in causes] == [
        ("spdx-json", "/packages/*", 2),
        ("yaml", "/packages/*", 1),
    ]


def test_a_fault_of_ours_gives_its_frame_and_a_reproducer_but_no_value(monkeypatch, tmp_path):
    monkeypatch.setattr("kit.model.distributions.add_context", lambda packages: {}[packages[0].purl])

    _, files = collect([("a.json", documents.cyclonedx())])

    [cause] = json.loads(files["causes.json"])
    assert (cause["code"], cause["details"]["exception"]) == ("E4999", "KeyError")
    assert cause["details"]["frames"][0].startswith("kit.formats.builder:build:")
    assert b"log4j" not in b"".join(files.values())
    assert [line["status"] for line in replayed(files, tmp_path)] == ["reproduced"]
    monkeypatch.undo()
    assert [line["status"] for line in replayed(files, tmp_path)] == ["fixed"]


def share_reproduced(texts, copies, tmp_path, policy=None):
    random, damaged = Random(1), []
    for name, text in texts:
        damaged += [(name, damaged_text(text, random))]
        with suppress(ValueError):
            damaged += [(name, damaged_structure(json.loads(text), random)) for _ in range(copies)]
    verdicts, files = collect(damaged, policy)
    failed = {v.diagnostics.trace_id for v in verdicts if v.error and v.diagnostics.stage == "schema_validation"}
    statuses = [line["status"] for line in replayed(files, tmp_path) if line["traceId"] in failed]
    assert len(statuses) >= len(failed) > 20
    return statuses.count("reproduced") / len(statuses)


def test_damage_to_any_format_replays(tmp_path):
    texts = [*((f"{kind}.json", json.dumps(document, indent=1)) for kind, document in JSON.items()), *TEXTS.items()]

    assert share_reproduced(texts * 4, 3, tmp_path) == 1


@needs_shared
def test_damage_to_the_corpus_replays(tmp_path):
    paths = sorted(path for path in (SHARED / "corpus" / "real").glob("*/*") if path.stat().st_size < 100_000)

    assert share_reproduced([(path.name, path.read_text(errors="replace")) for path in paths], 3, tmp_path) >= 0.95
