"""`ingest --bundle` and the `bundle` commands, as an operator, an officer and a support desk use them."""

import gzip
import json
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from kit.errors.exception import KitError
from kit.hashing import b3
from kit.support.archive import read_bundle
from tests import documents
from tests.site import ROOT, Site, as_bytes, dsse, new_key, statement, validator
from tests.support.damage import JSON, changed

BROKEN = changed(documents.cyclonedx("falcon"), ("components", 1), 3)
BUNDLE = "--bundle", "support.zip"


def files_of(site, name="support.zip"):
    with zipfile.ZipFile(site.folder / name) as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def cases_of(site, name="support.zip"):
    return [json.loads(line) for line in files_of(site, name)["cases.jsonl"].splitlines()]


def rewrite(site, changes, *, manifest_too=False):
    files = {name: content for name, content in (files_of(site) | changes).items() if content is not None}
    if manifest_too:
        listed = [{"name": n, "size": len(c), "hash": b3(c)} for n, c in files.items() if n != "manifest.json"]
        files["manifest.json"] = as_bytes({"format": 1, "files": listed})
    with zipfile.ZipFile(site.folder / "support.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def replay(site, *options):
    return [line["replay"] for line in site.json("bundle", "replay", "support.zip", *options).lines[:-1]]


@pytest.fixture(scope="module")
def delivered(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("delivered"))
    key = site.trust(name="osprey")
    site.write("heron/good.json", documents.spdx("falcon"), signed_by=key)
    site.write("heron/old.json", documents.cyclonedx("falcon", specVersion="1.2"), signed_by=key)
    site.write("heron/malformed.json", BROKEN)
    site.write("heron/stranger.json", documents.syft("falcon"), signed_by=new_key())
    site.write("heron/lost.json.sig", "AAAA")
    site.write("heron/manual.pdf", "%PDF-1.7")
    return site, site.ingest(*BUNDLE)


@pytest.fixture
def copy(delivered, tmp_path):
    site = Site(tmp_path)
    shutil.copytree(delivered[0].folder, tmp_path, dirs_exist_ok=True)
    return site


def test_a_bundle_is_plain_text_that_fits_its_schemas_and_names_nothing(delivered):
    site, run = delivered
    files = files_of(site)

    assert run.status == 3
    assert run.lines[-1].keys() == {"summary"}
    for name in "manifest", "run", "causes":
        validator(f"bundle-{name}").validate(json.loads(files[f"{name}.json"]))
    for name, schema in ("cases.jsonl", "bundle-case"), ("log.jsonl", "log"):
        for line in files[name].splitlines():
            validator(schema).validate(json.loads(line))
    text = b"".join(files.values()).decode("ascii")
    assert not [word for word in ("heron", "falcon", "osprey", "log4j", "bomwright", str(site.folder)) if word in text]
    assert [case["code"] for case in cases_of(site)] == ["E4002", "E2008", "W3005", "E2003"]
    assert cases_of(site)[-1]["sideFileKinds"] == ["sig"]
    assert [group["count"] for group in json.loads(files["run.json"])["trustRoot"]["entries"]] == [1]
    by_hand = files["summary.md"].decode().partition("## To copy by hand")[2].splitlines()
    assert 7 < len(by_hand) < 14 and max(map(len, by_hand)) < 80


def test_the_bytes_are_the_same_again_elsewhere_in_a_dry_run_and_later(delivered, copy):
    copy.ingest("--bundle", "drop/again.zip", "--jobs", 2, TZ="Asia/Tokyo", LC_ALL="C")
    copy.ingest("--bundle", "drop/again.zip", "--jobs", 1)
    created = copy.json("bundle", "create", "--output", "later.zip")
    (copy.drop / "again.zip").rename(copy.folder / "again.zip")
    copy.ingest("--bundle", "dry.zip", "--dry-run")

    first = (delivered[0].folder / "support.zip").read_bytes()
    assert [(copy.folder / f"{name}.zip").read_bytes() == first for name in ("again", "later", "dry")] == [True] * 3
    assert created.lines == [{"bundle": {"file": "later.zip", "size": len(first), "hash": b3(first)}}]


def test_replay_needs_only_the_bundle(delivered, site):
    shutil.copy(delivered[0].folder / "support.zip", site.folder)
    traces = {case["code"]: case["diagnostics"]["traceId"] for case in cases_of(site)}

    lines, text = replay(site), site.run("bundle", "replay", "support.zip")

    assert {line["code"]: (line["traceId"], line["status"]) for line in lines} == {
        "E4002": (traces["E4002"], "not_replayable"),
        "E2008": (traces["E2008"], "reproduced"),
        "W3005": (traces["W3005"], "reproduced"),
        "E2003": (traces["E2003"], "not_replayable"),
    }
    assert text.status == 0
    assert f"{traces['E2008']}  E2008  reproduced" in text.text
    assert sorted(path.name for path in site.folder.iterdir()) == ["drop", "support.zip"]


@pytest.mark.parametrize(
    ("document", "status"), [(documents.cyclonedx(), "fixed"), (documents.cyclonedx(components=3), "different")]
)
def test_replay_says_what_this_kit_makes_of_a_reproducer(copy, document, status):
    rewrite(copy, {"reproducers/2.json": as_bytes(document)}, manifest_too=True)

    assert [line["status"] for line in replay(copy) if line["code"] == "E2008"] == [status]


def test_show_prints_every_file(delivered):
    site, _ = delivered

    lines, text = site.json("bundle", "show", "support.zip").lines, site.run("bundle", "show", "support.zip").text

    assert {line["file"]["name"]: line["file"]["text"].encode() for line in lines[:-1]} == files_of(site)
    assert all(line.rstrip() in text for content in files_of(site).values() for line in content.decode().splitlines())


def test_chosen_trace_ids(copy):
    traces = {case["code"]: case["diagnostics"]["traceId"] for case in cases_of(copy)}

    copy.json("bundle", "create", "--output", "two.zip", traces["E2008"][3:11], traces["E4002"])

    assert [case["code"] for case in cases_of(copy, "two.zip")] == ["E4002", "E2008"]
    assert copy.json("bundle", "create", "--output", "none.zip", "0" * 20).error["code"] == "E4002"


def test_names_and_inputs_are_separate_choices_stated_at_the_top(copy):
    copy.ingest("--bundle", "names.zip", "--include-names")
    copy.ingest(*BUNDLE, "--include-inputs")

    names, inputs = files_of(copy, "names.zip"), files_of(copy)
    assert b"--include-names" in names["summary.md"].splitlines()[2]
    assert b"heron/malformed.json" in names["cases.jsonl"] and b"falcon" not in b"".join(names.values())
    assert b"--include-inputs" in inputs["summary.md"].splitlines()[2]
    assert as_bytes(BROKEN) in inputs.values() and b"heron" not in b"".join(inputs.values())
    assert as_bytes(documents.spdx("falcon")) not in inputs.values()
    assert [line["status"] for line in replay(copy)[1:]] == ["reproduced", "reproduced", "not_replayable"]
    assert [line["status"] for line in replay(copy, "--trust-root", "root")[1:]] == ["reproduced"] * 3


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(BROKEN, id="plain"),
        pytest.param(gzip.compress(json.dumps(BROKEN).encode("utf-16")), id="compressed UTF-16"),
        pytest.param(dsse(statement(BROKEN)), id="envelope"),
        pytest.param(json.dumps(BROKEN).replace("falcon", "f\\u0061lcon"), id="escaped"),
    ],
)
def test_a_denied_word_stops_the_bundle_and_not_the_run(site, content):
    site.write("a.json", content)

    run = site.ingest(*BUNDLE, "--include-inputs", "--deny-word", "FALCON")

    assert (run.status, run.outcomes, run.error["details"]["word"]) == (2, {"a.json": "E2008"}, "FALCON")
    assert not (site.folder / "support.zip").exists()


def test_the_policys_denied_words_hold_for_a_later_bundle_and_stay_out_of_it(site):
    site.write("heron.json", BROKEN)
    site.ingest(*site.policy("bundle: {denyWords: [heron]}"), *BUNDLE)

    refused = site.json("bundle", "create", "--output", "later.zip", "--include-names")

    assert b"heron" not in b"".join(files_of(site).values())
    assert refused.error["details"] == {"word": "heron", "foundIn": "cases.jsonl"}


def test_a_short_denied_word_is_not_found_by_chance_in_a_hash(copy):
    digits = cases_of(copy)[1]["diagnostics"]["inputHash"][40:48]

    assert copy.json("bundle", "create", "--output", "b.zip", "--deny-word", digits).status == 0


@pytest.mark.parametrize(
    ("options", "code", "stage"),
    [
        (["--expect-kit-hash", "0" * 64], "E2007", "kit_verification"),
        (["--trust-root", "heron"], "E4002", "trust_root_verification"),
        (["--store", "heron/store.db"], "E4005", "store"),
        (["--policy", "policy.yaml"], "E4001", "read"),
    ],
)
def test_a_run_that_fails_as_a_whole_gets_a_bundle(site, options, code, stage):
    site.write("a.json", BROKEN)
    site.policy("heron: 1")

    run = site.ingest(*BUNDLE, *options)

    [case] = cases_of(site)
    assert (case["code"], case["diagnostics"]["stage"]) == (run.error["code"], stage) == (code, stage)
    assert b"heron" not in b"".join(files_of(site).values())
    assert [line["status"] for line in replay(site)] == ["not_replayable"]


def test_an_internal_error_gets_our_frames_and_no_value(site):
    site.write("a.json", BROKEN)
    (site.folder / "sitecustomize.py").write_text(
        "import kit.store.tables\nkit.store.tables.Tables.save = lambda *_: {}['falcon']\n"
    )

    run = site.ingest(*BUNDLE, "--log", "run.log", PYTHONPATH=f"{ROOT}{os.pathsep}{site.folder}")

    [case] = cases_of(site)
    modules = [frame.partition(":")[0] for frame in case["details"]["frames"]]
    assert (run.status, modules[0], modules[-1]) == (70, "kit.api.calls", "kit.ingest.batch")
    assert b"falcon" not in b"".join(files_of(site).values())
    assert json.loads((site.folder / "run.log").read_bytes())["error"]["code"] == "E4999"


def test_a_damaged_store_costs_the_reproducer_and_not_the_bundle(copy):
    with closing(sqlite3.connect(copy.store)) as db, db:
        db.execute("UPDATE blobs SET packed = substr(packed, 1, 40)")

    copy.json("bundle", "create", "--output", "support.zip")

    assert [line["status"] for line in replay(copy)] == ["not_replayable"] * 4


def test_a_thousand_failures_stay_small_and_readable(site):
    for number in range(1000):
        site.write(f"{number}.json", changed(BROKEN, ("version",), number) if number % 2 else f'{{"a": {number}')

    site.run("ingest", "drop", *BUNDLE)

    files = files_of(site)
    assert (site.folder / "support.zip").stat().st_size < 200_000
    assert [cause["count"] for cause in json.loads(files["causes.json"])] == [500, 500]
    assert len(files["summary.md"].splitlines()) < 80
    assert "1,000 reproduced" in site.run("bundle", "replay", "support.zip").text


@pytest.mark.parametrize(
    ("changes", "manifest_too", "code"),
    [
        pytest.param({"summary.md": b"Nothing to see."}, False, "E2007", id="changed"),
        pytest.param({"log.jsonl": None}, False, "E2007", id="missing"),
        pytest.param({"../notes.txt": b"x"}, False, "E2007", id="added"),
        pytest.param({"../notes.txt": b"x"}, True, "E2008", id="a name that no bundle has"),
        pytest.param({"reproducers/9.txt": b"x"}, True, "E2008", id="a file that nothing names"),
        pytest.param({"cases.jsonl": b'{"note": 1}\n'}, True, "E2008", id="off its schema"),
        pytest.param({"manifest.json": b'{"format": 2}'}, False, "E2009", id="newer"),
        pytest.param({"manifest.json": None}, False, "E4003", id="another zip"),
        pytest.param({"reproducers/9.txt": bytes(33 << 20)}, False, "E4004", id="too large"),
    ],
)
def test_a_bundle_that_is_not_as_it_was_made_is_refused(copy, changes, manifest_too, code):
    rewrite(copy, changes, manifest_too=manifest_too)

    assert copy.json("bundle", "replay", "support.zip").error["code"] == code


def test_a_bundle_damaged_anywhere_is_refused_for_that_or_reads_the_same(delivered, tmp_path):
    whole, path = (delivered[0].folder / "support.zip").read_bytes(), tmp_path / "damaged.zip"
    for at in [*range(0, len(whole), 97), *range(len(whole) - 160, len(whole))]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :])
        try:
            assert read_bundle(path).files == files_of(delivered[0])
        except KitError as error:
            assert error.code in ("E2007", "E4003", "E4004"), at


def test_show_refuses_what_it_could_not_show(copy):
    whole = (copy.folder / "support.zip").read_bytes()
    (copy.folder / "cut.zip").write_bytes(whole[:-50])
    with zipfile.ZipFile(copy.folder / "support.zip", "a") as archive:
        archive.comment = b"falcon"

    assert copy.json("bundle", "show", "support.zip").error["code"] == "E2007"
    assert copy.json("bundle", "show", "cut.zip").error["code"] == "E4003"


@pytest.mark.parametrize(
    "options",
    [
        ("--bundle", "drop/a.json"),
        ("--log", "drop/a.json"),
        ("--log", "ingest-kit.db"),
        ("--log", "support.zip", *BUNDLE),
    ],
)
def test_an_output_never_replaces_an_input_or_the_store(site, options):
    document = site.write("a.json", JSON["syft"])

    assert site.ingest(*options).error["code"] == "E4001"
    assert document.read_bytes() == as_bytes(JSON["syft"])


def test_the_log_has_a_line_for_each_outcome_and_no_name(copy):
    copy.ingest("--log", "drop/run.log")
    again = copy.ingest("--log", "drop/run.log")
    log = (copy.drop / "run.log").read_bytes()
    (copy.drop / "run.log").unlink()

    lines = [json.loads(line) for line in log.splitlines()]
    assert [line["error"] and line["error"]["code"] for line in lines] == [
        None,
        "E4002",
        "E2008",
        "W3005",
        None,
        "E2003",
    ]
    assert b"heron" not in log and b"falcon" not in log and "run.log" not in again.by_input
    assert copy.ingest("--log", "-").stderr == log


def test_ingest_without_a_bundle_loads_none_of_this(site):
    site.write("a.json", BROKEN)

    imports = site.run("ingest", "drop", PYTHONPROFILEIMPORTTIME="1").stderr

    assert b"kit.ingest.batch" in imports and b"kit.support" not in imports
