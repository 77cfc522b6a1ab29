"""Nothing that a document's author or the site chose reaches a bundle."""

import gzip
import json
import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, FaultCode, KitError
from kit.model.policy import AcceptedTool, Bundle, Policy, Signatures
from kit.support import masks, redaction, vocabulary
from tests import documents
from tests.site import as_bytes, dsse, statement
from tests.support.damage import GONE, JSON, TEXTS, changed, collect, damaged_structure, damaged_text

MARKERS = ("Zq7secret", "zqsecret", "机密", "48213377")
WRAPPERS = {
    "bare": as_bytes,
    "gzip": lambda content: gzip.compress(as_bytes(content)),
    "utf-16": lambda content: as_bytes(content).decode().encode("utf-16"),
    "envelope": lambda content: as_bytes(dsse(statement(content))),
}
_MARKS_A_FORMAT = re.compile(r"(?i)cyclonedx|SPDX-2|^1\.6$|^2\.0$|spdx\.org|openvex|grype|anchore|^16\.|^3\.0\.1$")


def planted(value, random):
    """A marker in every value, and in a new key of every object. Some format marks stay, or nothing would be read."""
    marker = random.choice(MARKERS)
    if isinstance(value, dict):
        renamed = {marker if key.endswith("-key") or random.random() < 0.03 else key: v for key, v in value.items()}
        return {key: planted(inner, random) for key, inner in renamed.items()} | {f"{marker}/~": marker}
    if isinstance(value, list):
        return [planted(inner, random) for inner in value]
    if not isinstance(value, str):
        return random.choice([value, int(MARKERS[-1])])
    if _MARKS_A_FORMAT.search(value) and random.random() < 0.9:
        return value
    return random.choice([marker, f"{value}{marker}", f"{value}-{marker}", f"{marker} {value}"])


def planted_text(text, random):
    def plant(found):
        is_mark = _MARKS_A_FORMAT.search(found[0]) or "UTF-8" in found[0] or found[0] == "1.0"
        return found[0] if is_mark else f"{found[0]} {random.choice(MARKERS)}"

    text = re.sub(r'(?<=: )[^\n<]+|(?<=>)[^<>\n]+(?=<)|(?<==")[^"]+', plant, text)
    marker = random.choice(MARKERS[:2])
    if text.startswith("<"):
        return text.replace("<name>", f'<!-- {marker} --><{marker} {marker}="1" xmlns="urn:{marker}"/><name>')
    return f"# {marker}\n{text}{marker}: {marker}\n"


def assert_clean(files):
    for name, content in files.items():
        text = (bytes.fromhex(content.decode()) if name.endswith(".hex") else content).decode(errors="replace")
        assert not [marker for marker in MARKERS if marker.lower() in (name + text).lower()], text
        assert text.replace("\ufffd", "").isascii()


@pytest.mark.parametrize("kind", [*JSON, *TEXTS])
@settings(max_examples=15)
@given(seed=st.integers(), wrapper=st.sampled_from(list(WRAPPERS)), strict=st.booleans())
def test_no_planted_marker_reaches_a_bundle(kind, seed, wrapper, strict):
    random = Random(seed)
    if kind in JSON:
        whole = planted(JSON[kind], random)
        broken = [damaged_structure(whole, random), damaged_text(json.dumps(whole, ensure_ascii=False), random)]
    else:
        whole = planted_text(TEXTS[kind], random)
        broken = [damaged_text(whole, random), damaged_text(whole, random)]
    name = f"{random.choice(MARKERS)}/{random.choice(MARKERS)}.{kind if kind in TEXTS else 'json'}"
    cut = WRAPPERS[wrapper](whole)[:-9]

    verdicts, files = collect(
        [*((name, WRAPPERS[wrapper](content)) for content in [whole, *broken]), (name, cut)], Policy(strict=strict)
    )

    assert any(verdict.error for verdict in verdicts) or kind in TEXTS
    assert_clean(files)


def test_a_word_that_the_kit_knows_is_masked_where_it_is_a_mere_value():
    document = documents.cyclonedx(
        components=[{"name": "maven", "type": "grype", "version": "1", "purl": "npm/openvex@1.6"}]
    )

    _, files = collect([("a.json", document)])

    assert json.loads(files["reproducers/1.json"])["components"] == [{"purl": "x/x@0.0"}]


@pytest.mark.parametrize("key", ["falcon", "48213377"])
def test_a_key_that_the_author_chose_is_masked_in_a_pointer(key):
    [verdict], files = collect([("a.json", changed(JSON["clair"], ("vulnerabilities", key), {"name": []}))])

    assert verdict.error.errors[0].path == f"/vulnerabilities/{key}/name"
    assert json.loads(files["cases.jsonl"])["errors"][0]["path"] == "/vulnerabilities/x/name"


def test_a_long_position_in_a_list_is_kept():
    document = documents.cyclonedx(components=[{"name": "a"}] * 1500 + [3])

    _, files = collect([("a.json", document)])

    assert json.loads(files["cases.jsonl"])["place"] == {"path": "/components/1500"}


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        ({"name": "Syft", "version": "1.44.0"}, {"tool": "syft", "toolVersion": "1.44.0"}),
        ({"name": "syft", "version": "1.44.0-falcon"}, {"tool": "syft"}),
        ({"name": "falcon", "version": "1.44.0"}, {"tool": "withheld"}),
    ],
)
def test_only_a_public_tool_is_named(tool, expected):
    _, files = collect(
        [("a.json", documents.cyclonedx(specVersion="1.2", metadata={"tools": [tool]}, dependencies=[]))]
    )

    context = json.loads(files["cases.jsonl"])["diagnostics"]["context"]
    assert {key: value for key, value in context.items() if key.startswith("tool")} == expected
    assert b"falcon" not in b"".join(files.values())


def test_the_policy_leaves_without_its_globs_tools_and_words():
    policy = Policy(
        signatures=Signatures(allow_unsigned=("zqsecret/*",)),
        accepted_tools=(AcceptedTool("zqsecret", "48213377"), AcceptedTool("syft", "1.2")),
        bundle=Bundle(("Zq7secret",)),
    )

    [verdict], files = collect([("a.json", documents.cyclonedx())], policy)

    assert verdict.error.code == "E2009"
    assert [rule["name"] for rule in json.loads(files["run.json"])["policy"]["acceptedTools"]] == ["withheld", "syft"]
    assert_clean(files)


def test_a_detail_leaves_only_under_a_listed_key_and_in_its_listed_form():
    details = {"identity": "bom", "count": 3, "algorithm": "zqsecret", "notAfter": "2026-01-01T00:00:00Z"}

    redacted = redaction.redacted_details(details, vocabulary.of_documents(False))

    assert redacted == details | {"identity": "withheld", "algorithm": "withheld"}


def test_a_message_that_quotes_its_input_is_masked(monkeypatch):
    def careless(out):
        fault = Fault("", FaultCode.FORMAT_INVALID, "Found 机密 in 48213377.")
        raise KitError(Code.SCHEMA_INVALID, "The file zqsecret is empty.", faults=[fault])

    monkeypatch.setattr("kit.formats.cyclonedx.validate", careless)

    _, files = collect([("a.json", changed(JSON["cyclonedx"], ("version",), GONE))])

    assert b"The file x is empty." in files["log.jsonl"]
    assert_clean(files)


def test_every_message_in_the_catalogue_leaves_as_it_is():
    for code in Code:
        message = KitError(code).message if code.startswith("E") else code.category
        assert masks.sentence(message, vocabulary.of_documents(False)) == message
