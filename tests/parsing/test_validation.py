import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.model.policy import Policy
from kit.parsing.limits import Limits
from tests.documents import bulky, cyclonedx, spdx, syft
from tests.judging import judge

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=5,
)


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


def nested(depth):
    return json.dumps(cyclonedx())[:-1] + ', "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def test_every_fault_is_listed_in_order_with_its_pointer():
    error, _ = judge(
        cyclonedx(components=[{"name": "fine", "components": ["x"]}, 7, {"components": 1}], dependencies={})
    )

    assert [(fault["path"], fault["code"]) for fault in error["errors"]] == [
        ("/components/0/components/0", "schema_type_mismatch"),
        ("/components/1", "schema_type_mismatch"),
        ("/components/2/components", "schema_type_mismatch"),
        ("/dependencies", "schema_type_mismatch"),
    ]
    assert error["diagnostics"]["errorChain"][-1]["path"] == "/components/0/components/0"


def test_the_list_of_faults_is_capped_and_says_so():
    error, _ = judge(cyclonedx(components=[7] * 5000))

    assert len(error["errors"]) == 100
    assert error["details"]["faultsTruncated"]


@pytest.mark.parametrize(
    ("text", "line", "column"),
    [
        ('{"bomFormat": "CycloneDX",\n "é": ?}', 2, 7),
        ('{"bomFormat": "CycloneDX",\n "a": [1,', 2, 10),
        ('{"bomFormat": "CycloneDX"}\n done', 2, 2),
        ('{"bomFormat": "CycloneDX", "a": NaN}', 1, 33),
        ("", 1, 1),
        ('{"bomFormat": "CycloneDX",\n "name": "Größe"?}'.encode("cp1252"), 2, 17),
    ],
)
def test_broken_json_is_placed(text, line, column):
    [fault] = judge(text)[0]["errors"]

    assert (fault["code"], fault["line"], fault["column"]) == ("syntax_invalid", line, column)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('// made by hand\n{"a": 1}', "comments"),
        ('{"a": 1, /* b */ "b": 2}', "comments"),
        ('```json\n{"a": 1}\n```', "before the document"),
        ('{"a": [1,\n ]}', "comma"),
        ('{"a": 1,}', "comma"),
        ('{"a": Infinity}', "NaN"),
        ('{"a": \u201cb\u201d}', "quotes"),
        ('{"a": "b\nc"}', "line break"),
    ],
)
def test_broken_json_names_a_common_cause(text, cause):
    assert cause in judge(text)[0]["errors"][0]["message"]


def test_a_repeated_top_level_member_is_refused_rather_than_half_read():
    error, _ = judge(json.dumps(cyclonedx())[:-1] + ', "components": []}')

    assert error["code"] == "E2008"


@pytest.mark.parametrize(("depth", "code"), [(200, None), (201, "E4004"), (100_000, "E4004")])
def test_the_limit_on_nesting_is_exact(depth, code):
    assert judge(nested(depth))[0].get("code") == code


def test_brackets_in_a_string_are_not_nesting():
    assert judge(cyclonedx("[" * 500 + "]" * 500))[1]["subject"]["name"].startswith("[[[")


def test_a_size_limit_names_itself():
    error, _ = judge(bulky(1), policy=Policy(limits=Limits(max_document_bytes=100)))

    assert (error["code"], error["details"]) == ("E4004", {"limit": "maxDocumentBytes", "maximum": 100})


def test_cycles_and_long_chains_are_fine():
    size = 20_000
    components = [{"name": f"c{n}", "version": "1", "bom-ref": str(n)} for n in range(size)]
    ring = [{"ref": str(n), "dependsOn": [str((n + 1) % size)]} for n in range(size)]

    _, record = judge(cyclonedx(components=components, dependencies=ring))

    assert len(record["dependencies"]) == size


@given(st.sampled_from([cyclonedx, spdx, syft]), st.integers(0, 1000), VALUES)
def test_any_value_in_any_place_gets_a_verdict(make, choice, value):
    document = make()
    everywhere = list(places(document))
    parent, key = everywhere[choice % len(everywhere)]
    parent[key] = value

    outcome, _ = judge(document)

    assert outcome.get("code") in (None, "E2008", "E2009", "E4003")
