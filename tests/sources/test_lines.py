import gzip
import json

import pytest

from kit.errors.exception import KitError
from kit.ingest.mapping import open_document
from kit.model.arrival import Arrival
from kit.parsing.limits import Limits
from kit.sources import lines
from tests.documents import cyclonedx, spdx
from tests.site import dsse, new_key, statement
from tests.sources.packing import SBOM, in_memory, told

A, B = json.dumps(cyclonedx()).encode(), json.dumps(spdx()).encode()
BOTH = A + b"\n" + B + b"\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        pytest.param("x.jsonl", BOTH, id="plain"),
        pytest.param("x.json", BOTH.strip(), id="by content"),
        pytest.param("x.jsonl", b"\xef\xbb\xbf" + BOTH.replace(b"\n", b"\r\n\r\n"), id="saved on Windows"),
        pytest.param("x.jsonl", BOTH.decode().encode("utf-16"), id="UTF-16"),
        pytest.param("x.gz", gzip.compress(BOTH), id="compressed"),
    ],
)
def test_each_line_is_a_document(name, content):
    assert told(in_memory({name: content})) == {name: A, f"{name}#2": B}


@pytest.mark.parametrize(
    "content",
    [A + b"\n", SBOM, SBOM.replace(b"\n  ", b"\n"), b'{"level": 1}\n{"level": 2}\n'],
    ids=["one line", "indented", "not indented", "a log"],
)
def test_anything_else_stays_whole(content):
    assert told(in_memory({"x.jsonl": content})) == {"x.jsonl": content}


def test_a_broken_line_costs_only_itself():
    found = told(in_memory({"x.jsonl": b"oops\n" + A + b"\n" + B[:20]}))

    assert found == {"x.jsonl": b"oops", "x.jsonl#2": A, "x.jsonl#3": B[:20]}


def test_lines_carry_their_signed_file():
    found = in_memory({"x.jsonl": BOTH, "x.jsonl.sig": "sig"})

    assert [(one.side_files, one.carrier.data, one.side_file_names()) for one in found] == [
        ((), BOTH, ["x.jsonl.sig"])
    ] * 2


def test_lines_are_limited():
    assert told(in_memory({"x.jsonl": BOTH * 2}, max_archive_members=3)) == {"x.jsonl": "E4004"}


def test_each_envelope_has_its_own_verdict(site):
    key = site.trust()
    lines = [json.dumps(dsse(statement(cyclonedx(f"p{n}")), new_key() if n == 2 else key)) for n in range(1, 12)]
    site.write("x.jsonl", "\n".join(lines))

    outcomes = site.ingest().outcomes

    assert list(outcomes) == sorted(["x.jsonl", *(f"x.jsonl#{n}" for n in range(2, 12))])
    assert {name for name, outcome in outcomes.items() if outcome != "verified"} == {"x.jsonl#2"}


INDENTED = [json.dumps(one, indent=2).encode() for one in (cyclonedx(), spdx(name='}\n{"\ud800'), cyclonedx("last"))]


@pytest.mark.parametrize("gap", [b"", b"\n", b"\r\n\r\n", b"\n\xef\xbb\xbf"])
@pytest.mark.parametrize("documents", [INDENTED, INDENTED[1:], [A, *INDENTED, B]], ids=["indented", "escape", "mixed"])
def test_documents_may_follow_one_another(documents, gap):
    assert list(told(in_memory({"x.json": gap.join(documents) + gap})).values()) == documents


def test_a_last_document_that_was_cut_costs_only_itself():
    assert told(in_memory({"x.json": INDENTED[0] + INDENTED[2][:99]})) == {
        "x.json": INDENTED[0],
        "x.json#2": INDENTED[2][:99],
    }


def test_one_document_with_a_log_line_behind_it_stays_whole():
    assert list(told(in_memory({"x.json": INDENTED[0] + b"\ndone\n"}))) == ["x.json"]


def test_buildx_gives_a_document_for_each_platform_and_stage(site):
    built = {
        "linux/amd64": {"SPDX": spdx(name="a"), "AdditionalSPDXs": [spdx(name="b")]},
        "linux/arm/v7": {"SPDX": spdx(name="c")},
        "linux/s390x": {},
    }
    site.write("x.json", json.dumps(built, indent=2))
    site.write("one.json", json.dumps({"linux/amd64": {"SPDX": spdx()}}))

    assert site.ingest().outcomes == {
        **dict.fromkeys(["one.json", "x.json", "x.json#2", "x.json#3"], "unsigned"),
        "x.json#4": "E4003",
    }


@pytest.mark.parametrize(
    "ending",
    [b"", b', "more": 1', b', "specVersion": "1.5"', b', "x": "\xff"', b', "x": ' + b"[" * 300 + b"]" * 300, b","],
    ids=["plain", "sound", "repeated member", "not Unicode", "too deep", "broken"],
)
def test_the_top_level_that_splitting_kept_changes_no_outcome(ending):
    whole = Arrival("x.json", A[:-1] + b" " * 10_000 + ending + b"}")

    def outcome(arrival):
        try:
            return open_document(arrival, Limits()).outer
        except KitError as error:
            return error.code, error.faults

    [kept] = lines.split(whole, Limits())

    assert outcome(kept) == outcome(whole)
    assert kept.members or ending
