import csv
import io
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from kit.hashing import b3
from tests.documents import LOG4J, cyclonedx, spdx
from tests.inventory.stores import bom, package
from tests.site import COMMAND, ROOT, Site, environment

HOSTILE = "=cmd|\x1b[31m\nx"


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    key = site.trust()
    site.write("acme/gateway.json", cyclonedx(), signed_by=key)
    site.write("copy.json", cyclonedx())
    site.write("portal.json", spdx("portal"))
    site.write("odd.json", bom(package(HOSTILE, "1", "not a purl"), product=HOSTILE))
    site.write("cut.json", "{")
    site.results = {name: line.get("result") for name, line in site.ingest().by_input.items()}
    return site


def id_of(site, name):
    return site.results[name]["diagnostics"]["inputHash"]


def rows(run):
    return list(csv.DictReader(io.StringIO(run.text, newline="")))


def test_find_says_which_products_and_who_says_so(filled):
    run = filled.json("find", "log4j-core", "--version", "<2.17")

    first, *others = (line["match"] for line in run.lines[:-1])
    assert run.status == 0
    assert first == {
        "input": "acme/gateway.json",
        "inputHash": id_of(filled, "acme/gateway.json"),
        "subject": {"name": "gateway", "version": "1.0.0"},
        "component": {"name": "log4j-core", "version": "2.14.1", "purl": LOG4J, "licenses": ["Apache-2.0"]},
        "provenance": filled.results["acme/gateway.json"]["output"]["provenance"],
        "matchedBy": "name",
        "dependencyPath": ["gateway@1.0.0", "ms@2.1.3", "log4j-core@2.14.1"],
        "release": {"product": "gateway", "version": "1.0.0"},
    }
    assert [(m["input"], m["provenance"]["verified"]) for m in others] == [("copy.json", False), ("portal.json", False)]
    assert [run.lines[-1]["summary"][count] for count in ("matches", "documents", "documentsSearched")] == [3, 2, 3]


def test_find_as_text(filled):
    assert filled.run("find", "log4j-core", "--verified").text == (
        "gateway 1.0.0  acme/gateway.json  signed by vendor.pub\n"
        f"  log4j-core 2.14.1  {LOG4J}\n"
        "    path: gateway@1.0.0 > ms@2.1.3 > log4j-core@2.14.1\n"
        "\n"
        "1 match in 1 of 1 document. The term was read as a package name.\n"
        "Blind spots:\n"
        "  Rejected and never replaced: 1 (cut.json)\n"
        '  To accept this gap: ingest-kit store dismiss a9c15fc199fb --reason "..."\n'
        "  Matches left out by --verified: 2\n"
    )


def test_not_found_is_no_failure_and_names_what_was_not_seen(filled):
    run = filled.run("find", "CVE-2021-44228", "--exit-code")
    assert (run.status, filled.run("find", "CVE-2021-44228").status) == (21, 0)
    assert all(text in run.text for text in ("Not found in 3 documents", "cut.json", "may not have been scanned: 3"))
    assert filled.run("find", "ms", "--exit-code").status == 20


def test_not_found_names_packages_that_were_perhaps_meant(filled):
    assert filled.json("find", "log4j").lines[-1]["summary"]["similarNames"] == ["log4j-core"]
    assert "Similar names: log4j-core" in filled.run("find", "log4j").text


@pytest.mark.parametrize(
    "arguments", [["ms", "--version", "below 2"], ["ms", "--csv"], ["ms", "--severity", "bad"], []]
)
def test_misuse_is_a_usage_error(filled, arguments):
    run = filled.json("find", *arguments)
    assert (run.status, run.error["code"]) == (2, "E4001")


def test_csv_holds_only_rows_and_no_formulas(filled):
    found, listed = filled.run("find", "=cmd*", "--csv"), filled.run("list", "--csv")
    assert {(row["product"], row["name"]) for row in rows(found)} == {("'" + HOSTILE, "'" + HOSTILE)}
    assert b"cut.json" in found.stderr
    assert [row["product"] for row in rows(listed)] == ["gateway", "gateway", "'" + HOSTILE, "portal"]
    assert [row["code"] for row in rows(filled.run("list", "--rejected", "--csv"))] == ["E2008"]


def test_control_characters_do_not_reach_the_terminal(filled):
    odd, other = id_of(filled, "odd.json"), id_of(filled, "copy.json")
    for arguments in ["find", "=cmd*"], ["list"], ["show", odd], ["diff", other, odd]:
        text = filled.run(*arguments).text
        assert "\x1b" not in text
        assert r"=cmd|\x1b[31m\nx" in text


def test_list_gives_each_file_its_verdict(filled):
    assert {name: line["result"] for name, line in filled.json("list").by_input.items()} == {
        name: result for name, result in filled.results.items() if result
    }
    [refused] = filled.json("list", "--rejected").lines
    assert (refused["input"], refused["error"]["code"], refused["replaced"]) == ("cut.json", "E2008", False)
    assert "Next: " in filled.run("list", "--rejected").text
    assert id_of(filled, "portal.json")[3:15] in filled.run("list").text


def test_show(filled):
    canonical = filled.run("show", id_of(filled, "odd.json")[3:11].upper(), "--json").stdout
    assert b3(canonical.removesuffix(b"\n")) == filled.results["odd.json"]["output"]["outputHash"]
    assert "/components/0/purl  purl_invalid  not a purl" in filled.run("show", id_of(filled, "odd.json")).text
    text = filled.run("show", id_of(filled, "copy.json")).text
    assert all(fact in text for fact in ("acme/gateway.json  (signed by vendor.pub)", "copy.json  (unverified)", LOG4J))
    assert filled.json("show", b3(b"{")).error["details"] == {"rejectedAs": ["E2008"]}


def test_the_manual_shows_what_the_samples_answer(site):
    site.run("ingest", ROOT / "samples", "--trust-root", ROOT / "trust-roots" / "demo")
    answer = site.run("find", "log4j-core", "--version", "< 2.17").text
    assert f'"< 2.17"\n{answer}```' in (ROOT / "docs" / "queries.md").read_text(encoding="utf-8")


def readers(site):
    first, second = id_of(site, "copy.json"), id_of(site, "portal.json")
    return [["find", "*og4j*"], ["list"], ["show", first], ["diff", first, second]]


def test_a_store_on_read_only_media_is_read(filled, tmp_path):
    shutil.copy(filled.store, tmp_path)
    mount = [
        "unshare",
        "-m" if os.geteuid() == 0 else "-rm",
        "sh",
        "-c",
        'mount -o bind,ro "$0" "$0" && "$@"',
        tmp_path,
    ]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("a read-only mount cannot be made here")
    assert subprocess.run([*mount, "touch", tmp_path / "x"], capture_output=True).returncode
    for arguments in readers(filled):
        command = [*mount, *COMMAND, *arguments, "--store", tmp_path / filled.store.name]
        done = subprocess.run(command, env=environment(), capture_output=True)
        assert (done.returncode, done.stdout) == (0, filled.run(*arguments).stdout)


def test_readers_neither_wait_for_a_writer_nor_see_what_it_has_not_committed(filled):
    before = [filled.run(*arguments) for arguments in readers(filled)]
    with closing(sqlite3.connect(filled.store)) as db:
        db.execute("DELETE FROM arrivals")
        assert [filled.run(*arguments) for arguments in readers(filled)] == before


def test_find_sees_whole_documents_while_an_ingest_runs(site):
    site.write("first.json", cyclonedx("first"))
    site.ingest()
    for number in range(600):
        site.write(f"{number}.json", cyclonedx(f"product-{number}", padding="x" * 250_000))
    command = [*COMMAND, "ingest", "drop", "--jobs", "1"]
    counts = []
    with subprocess.Popen(command, cwd=site.folder, env=environment(), stdout=subprocess.DEVNULL) as ingest:
        while not counts or counts[-1] < 601:
            finished = ingest.poll() is not None
            *matches, summary = site.run("find", "log4j-core", "--json").lines
            assert all(len(line["match"]["dependencyPath"]) == 3 for line in matches)
            assert len(matches) >= (601 if finished else summary["summary"]["documentsSearched"])
            counts.append(len(matches))
    assert (ingest.returncode, counts) == (0, sorted(counts))


def test_a_damaged_record_is_an_error_and_no_empty_answer(filled, tmp_path):
    with closing(sqlite3.connect(copy := shutil.copy(filled.store, tmp_path), isolation_level=None)) as db:
        db.execute("UPDATE packages SET body = CAST(replace(body, 'log4j', 'log5j') AS BLOB)")
    assert filled.json("find", "log4j-core", "--store", copy).error["code"] == "E4005"
