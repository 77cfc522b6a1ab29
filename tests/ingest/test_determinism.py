import gzip
import json
import shutil
import subprocess
import sys

import rfc8785
from blake3 import blake3
from hypothesis import given
from hypothesis import strategies as st

from kit.parsing import jsonio
from tests.documents import bulky, cyclonedx, spdx, syft
from tests.judging import judge
from tests.site import Site, as_bytes, dsse, environment, finish, needs, new_key, statement


def fill(site):
    key = site.trust()
    site.write("ä/signed.json", cyclonedx(), signed_by=key)
    site.write("B/envelope.json", dsse(statement(spdx(), "https://spdx.dev/Document"), key))
    site.write("a/stranger.json", syft(), signed_by=new_key())
    site.write("a-b/packed.json.gz", gzip.compress(as_bytes(syft("packed"))))
    site.write("broken.json", cyclonedx(components=[3, {"name": []}]))
    site.write("README.txt", "Hello")
    for number in range(8):  # Large enough for workers to be used.
        site.write(f"bulk/{number}.json", bulky(number, padding=800_000))


def outputs(site, *options, **variables):
    run = site.ingest("--log", "run.log", *options, **variables)
    text = site.run("ingest", site.drop, "--trust-root", site.root, *options, **variables)
    return run.status, run.stdout, run.stderr, (site.folder / "run.log").read_bytes(), text.stdout, text.stderr


def test_the_same_bytes_in_any_folder_zone_locale_and_order_of_work(site, tmp_path_factory):
    fill(site)
    expected = outputs(site, "--jobs", "1", TZ="UTC", LC_ALL="C.UTF-8", PYTHONHASHSEED="1")
    elsewhere = Site(tmp_path_factory.mktemp("else where"))
    shutil.copytree(site.drop, elsewhere.drop, dirs_exist_ok=True)
    shutil.copytree(site.root, elsewhere.root)

    foreign = {"TZ": "Asia/Kathmandu", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert outputs(elsewhere, "--jobs", "3", PYTHONHASHSEED="2", **foreign) == expected
    assert outputs(site, "--jobs", "2", PYTHONHASHSEED="3") == expected
    assert site.ingest("--dry-run").stdout == expected[1]
    assert str(site.folder).encode() not in b"".join(expected[1:])
    names = [line["input"] for line in map(json.loads, expected[1].splitlines()) if "input" in line]
    assert names == sorted(names)
    assert len(names) == 14


def test_a_store_inside_the_folder_changes_nothing(site):
    site.write("a.json", cyclonedx())

    first, second = (site.ingest("--store", "drop/x.db", "--log", "drop/x.log") for _ in range(2))

    assert first.stdout == second.stdout
    assert first.outcomes == {"a.json": "unsigned"}


def test_hashes_are_of_the_bytes_received_and_of_the_canonical_record(site):
    rated = [{"id": "CVE-2021-44228", "ratings": [{"score": 10.0, "severity": "critical"}], "affects": [{"ref": "ms"}]}]
    received = site.write(
        "a.json.gz", gzip.compress(as_bytes(cyclonedx("naïve\0", vulnerabilities=rated)))
    ).read_bytes()

    result = site.ingest().only

    assert result["diagnostics"]["inputHash"] == "b3:" + blake3(received).hexdigest()
    assert result["diagnostics"]["traceId"] == result["diagnostics"]["inputHash"][:35]
    assert result["output"]["outputHash"] == "b3:" + blake3(rfc8785.dumps(site.record(result))).hexdigest()


def test_a_record_that_is_packed_in_pieces_is_the_same_record():
    result, record = judge(bulky(1, components=70_000))

    assert len(record["components"]) == 70_000
    assert result["output"]["outputHash"] == "b3:" + blake3(jsonio.encode(record)).hexdigest()


@given(st.permutations(bulky(1, components=6)["components"]))
def test_the_order_of_entries_does_not_change_the_record(components):
    shuffled, _ = judge(bulky(1) | {"components": components})
    listed, _ = judge(bulky(1, components=6))

    assert shuffled["output"]["outputHash"] == listed["output"]["outputHash"]


def test_ingest_makes_no_socket_and_loads_no_network_library(site):
    fill(site)
    script = """
import os, sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and os._exit(99))
from kit.cli.main import main
status = main(["ingest", "drop", "--trust-root", "root", "--jobs", "2"])
sys.exit(98 if {"uvicorn", "starlette", "urllib3", "http.client"} & sys.modules.keys() else status)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=site.folder, env=environment(), capture_output=True)

    assert done.returncode == 3
    assert b"11 accepted" in done.stdout


@needs("strace")
def test_the_kernel_sees_no_socket_either(site):
    fill(site)
    tracer = "strace", "-f", "-qq", "-e", "signal=none", "-e", "trace=socket,connect,socketpair", "-o", "calls"

    run = finish(site.start("ingest", "drop", "--trust-root", "root", "--jobs", "2", prefix=tracer))

    assert b"11 accepted" in run.stdout
    assert "AF_INET" not in (site.folder / "calls").read_text()
