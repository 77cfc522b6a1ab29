"""Real documents, against their answer keys."""

import json

import pytest

from kit.model.policy import Policy, Signatures
from tests.judging import judge
from tests.site import SHARED, needs_shared, warning_codes

pytestmark = needs_shared
ALIASES_MERGED = {"osv-scanner-json", "clair-json"}


def cases(folder):
    key = SHARED / folder / "expected.jsonl"
    lines = [json.loads(line) for line in key.read_text().splitlines()] if key.exists() else []
    return [pytest.param(line, id=line["path"]) for line in lines]


@pytest.mark.parametrize("key", cases("corpus"))
def test_counts_are_those_of_the_answer_key(key):
    policy = Policy(signatures=Signatures(allow_untrusted=True))
    result, record = judge((SHARED / "corpus" / key["path"]).read_bytes(), key["path"], policy)

    assert record, result
    output = result["output"]
    assert (output["format"], output["specVersion"]) == (key.get("payloadFormat", key["format"]), key["specVersion"])
    if key["components"] is not None:
        stated = sum(bool(entry["purl"]) and not entry.get("purlDerived") for entry in record["components"])
        invalid = sum(entry["reason"] == "purl_invalid" for entry in record["unmapped"])
        assert output["componentCount"] == key["components"]
        assert stated <= key["purls"] <= stated + invalid
    if output["format"] in ALIASES_MERGED and key["vulnerabilities"]:
        assert 0 < output["vulnerabilityCount"] <= key["vulnerabilities"]
    else:
        assert output["vulnerabilityCount"] == key["vulnerabilities"]
    assert not [entry for entry in record["unmapped"] if entry["reason"] in ("malformed", "line_unread")]


@pytest.mark.parametrize("key", cases("reported"))
def test_inputs_that_broke_other_readers(key):
    result, record = judge((SHARED / "reported" / key["path"]).read_bytes(), key["path"])

    if key["outcome"] == "rejected":
        assert (result["code"], result["errors"][0]["line"], result["errors"][0]["column"]) == ("E2008", 1, 1)
        return
    assert len(record["components"]) == key["components"]
    assert set(key["purls_include"]) <= {entry["purl"] for entry in record["components"]}
    assert "warn" not in key["note"] or {"W3002", "W3004"} & set(warning_codes(result))
