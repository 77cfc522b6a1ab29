"""`export` as people run it: outputs, side files, and stores that cannot be written."""

import base64
import gzip
import io
import json
import os
import sqlite3
import subprocess
from contextlib import closing
from hashlib import sha256
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.errors.exception import KitError
from kit.export import original, output
from kit.hashing import b3
from kit.model.arrival import Arrival, SideFile
from tests import documents
from tests.site import COMMAND, Site, as_bytes, environment

FORMATS = ["cyclonedx-json", "spdx-json", "csv", "original"]
RECEIVED = gzip.compress(b"\xef\xbb\xbf" + as_bytes(documents.cyclonedx()), mtime=0)
ID = b3(RECEIVED)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    """One document that arrived twice, once signed, and one that was rejected."""
    site = Site(tmp_path_factory.mktemp("stocked"))
    site.write("vendor/app.json.gz", RECEIVED, signed_by=site.trust())
    site.write("a-copy.json.gz", RECEIVED)
    site.write("broken.json", b"{")
    site.ingest()
    return site


@pytest.mark.parametrize("format_name", FORMATS)
def test_standard_output_and_a_file_get_the_same_bytes(stocked, tmp_path, format_name):
    printed = stocked.run("export", ID[3:11], "--format", format_name, PYTHONHASHSEED="1", TZ="Asia/Tokyo")
    [line] = stocked.json("export", ID, "--format", format_name, "--output", tmp_path / "out", PYTHONHASHSEED="2").lines

    assert printed.stdout == (tmp_path / "out").read_bytes()
    assert line["export"]["files"][0] == {"name": "out", "size": len(printed.stdout), "hash": b3(printed.stdout)}


def test_json_without_an_output_is_still_json_lines(stocked):
    [document] = stocked.json("export", ID).lines
    [line] = stocked.json("export", ID, "--format", "original").lines

    assert document == json.loads(stocked.run("export", ID).stdout)
    assert base64.b64decode(line["export"]["files"][0]["content"]) == RECEIVED


@pytest.mark.parametrize(("destination", "name"), [("out/renamed.gz", "renamed.gz"), ("out/", "app.json.gz")])
def test_the_original_verifies_again_from_its_signed_arrival(stocked, site, destination, name):
    (site.folder / "out").mkdir()
    site.run("export", ID, "--format", "original", "--output", destination, "--store", stocked.store)

    assert (site.folder / "out" / name).read_bytes() == RECEIVED
    assert site.ingest("--trust-root", stocked.root, path="out").outcomes == {name: "verified"}


def test_a_received_name_never_replaces_another_file(stocked, tmp_path):
    (tmp_path / "app.json.gz.sig").write_text("mine")

    run = stocked.json("export", ID, "--format", "original", "--output", tmp_path)

    assert run.error["code"] == "E4006"
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"app.json.gz.sig": "mine"}


def test_evidence_that_covers_a_list_an_archive_or_json_lines_comes_along(site):
    key, (listed, zipped, first, second) = site.trust(), (json.dumps(documents.cyclonedx(name)) for name in "abcd")
    site.write("vendor/deep/listed.json", listed)
    site.write("vendor/SHA256SUMS", f"{sha256(listed.encode()).hexdigest()}  deep/listed.json\n", signed_by=key)
    with ZipFile(archive := io.BytesIO(), "w") as members:
        members.writestr("a/zipped.json", zipped)
    site.write("pack.zip", archive.getvalue(), signed_by=key)
    site.write("two.jsonl", f"{first}\n{second}\n", signed_by=key)
    received = site.ingest()
    assert list(received.outcomes.values()) == ["verified"] * 4

    for number, name in enumerate(["pack.zip!/a/zipped.json", "two.jsonl", "vendor/deep/listed.json"]):
        input_hash = received.by_input[name]["result"]["diagnostics"]["inputHash"]
        [line] = site.json("export", input_hash, "--format", "original", "--output", f"{number}/").lines
        results = [found["result"] for found in site.ingest("--dry-run", path=str(number)).lines[:-1]]

        assert line["export"]["files"][0]["hash"] == input_hash
        assert input_hash in {r["diagnostics"]["inputHash"] for r in results if r["output"]["provenance"]["verified"]}


parts = st.text(max_size=4) | st.sampled_from(["..", ".", "a", "A", "NUL.json", "C:", "..\\x", "-rf", "é" * 200])
paths = st.lists(parts, min_size=1, max_size=3).map("/".join)


@given(paths, st.lists(paths, max_size=4))
def test_any_received_names_become_safe_and_distinct(name, side_names):
    arrival = Arrival(name, b"", tuple(SideFile(side, b"") for side in side_names))

    for names in list(original.in_folder(arrival)), list(original.beside(arrival, "out")):
        assert len({path.casefold() for path in names}) == 1 + len(side_names)
        for part in (part for path in names for part in path.split("/")):
            assert 0 < len(part.encode()) < 256 and part[0] not in ".-" and not part.upper().startswith("NUL.")
            assert not set(part) & set("\\:\0\n\x1b")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        pytest.param(["ffffffffffff"], "E4002", id="no such document"),
        pytest.param([b3(b"{"), "--format", "original"], "E4002", id="rejected"),
        pytest.param([ID, "--format", "pdf"], "E4001", id="no such format"),
        pytest.param([ID, "--output", "absent/out.json"], "E4002", id="no such folder"),
        pytest.param([ID, "--output", "drop"], "E4001", id="a folder"),
        pytest.param([ID, "--output", "new/"], "E4001", id="a new folder"),
        pytest.param([ID, "--output", "drop/../ingest-kit.db"], "E4001", id="the store"),
        pytest.param([ID, "--output", "ingest-kit.db-journal"], "E4001", id="its journal"),
    ],
)
def test_refusals_change_nothing(stocked, arguments, code):
    before = {path: path.is_file() and path.read_bytes() for path in stocked.folder.rglob("*")}

    assert stocked.json("export", *arguments).error["code"] == code
    assert {path: path.is_file() and path.read_bytes() for path in stocked.folder.rglob("*")} == before


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_store_is_recognised_behind_a_link(tmp_path, link):
    (tmp_path / "store").write_text("kept")
    link(tmp_path / "store", tmp_path / "out")

    with pytest.raises(KitError):
        output.write_all({tmp_path / "out": [b"new"]}, tmp_path / "store")
    assert (tmp_path / "out").read_text() == "kept"


def test_a_write_that_fails_half_way_leaves_the_old_file(stocked, tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "out.json").write_text("old")

    done = subprocess.run(
        [*COMMAND, "export", ID, "--store", stocked.store, "--output", tmp_path / "out.json", "--json"],
        env=environment(PYTHONDONTWRITEBYTECODE="1"),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )

    assert json.loads(done.stdout)["error"]["code"] == "E4005"
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.json": "old"}


def test_a_terminal_gets_no_control_characters(site):
    pty = pytest.importorskip("pty")
    site.write("app.json", documents.cyclonedx("gate\x1b[2Jway"))
    identifier = site.ingest().only["diagnostics"]["inputHash"]
    ours, theirs = pty.openpty()

    subprocess.run(
        [*COMMAND, "export", identifier, "--format", "csv"], cwd=site.folder, env=environment(), stdout=theirs
    )

    shown = os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert b"gate\\x1b[2Jway" in shown and b"\x1b" not in shown


@pytest.mark.parametrize("arguments", [["export", ID], ["export", ID, "--format", "original"]])
def test_reading_needs_no_write_to_the_store(stocked, tmp_path, arguments):
    before = stocked.store.read_bytes()
    with closing(sqlite3.connect(stocked.store, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM arrivals")

        assert stocked.run(*arguments, "--output", tmp_path / "during").status == 0

    stocked.run(*arguments, "--output", tmp_path / "after")
    assert (tmp_path / "during").read_bytes() == (tmp_path / "after").read_bytes()
    assert stocked.store.read_bytes() == before
