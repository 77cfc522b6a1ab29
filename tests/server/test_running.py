"""The service under load, as things change around it, and at its start and end."""

import codecs
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from shutil import copytree

import pytest
from msgspec.structs import replace

from kit.hashing import b3
from kit.server.uploads import Upload, judge_upload
from kit.trust.tokens import Token, read_tokens
from tests import judging
from tests.documents import cyclonedx
from tests.server.serving import READER, address_of, answer_on, multipart, serving
from tests.site import as_bytes, environment, sign

needs_proc = pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finding the workers takes /proc")


def workers_of(server):
    tasks = Path(f"/proc/{server.process.pid}/task")
    return sorted(int(pid) for children in tasks.glob("*/children") for pid in children.read_text().split())


def test_what_was_acknowledged_survives_a_kill(site):
    documents = [cyclonedx(f"product-{number // 2}") for number in range(96)]
    with serving(site) as server, ThreadPoolExecutor(32) as clients:
        statuses = [answer.status for answer in clients.map(server.put, documents)]
        server.process.kill()

    assert (statuses.count(201), statuses.count(200)) == (48, 48)
    assert site.run("store", "check").status == 0
    with closing(sqlite3.connect(site.store)) as db:
        assert {row[0] for row in db.execute("SELECT hash FROM documents")} == {b3(as_bytes(d)) for d in documents}


def test_each_token_has_a_rate_of_its_own(site):
    with serving(site, "--rate-limit", "2") as server:
        answers = [server.put(cyclonedx()) for _ in range(3)]
        other = server.ask("GET", address_of(cyclonedx()), token=READER)
    assert [answer.status for answer in (*answers, other)] == [201, 200, 429, 200]
    assert (answers[2].refusal, answers[2].json["error"]["maxAttempts"]) == ((429, "E1003"), 5)


def test_overload_and_shutdown_turn_new_requests_away(site):
    with serving(site, "--max-requests", "1") as server:
        slow = server.begin_put(cyclonedx("slow"))
        assert server.put(cyclonedx()).refusal == (503, "E1004")
        assert server.ask("GET", "/health").status == 200

        server.process.terminate()
        assert server.ask("GET", "/health").refusal == (503, "E1004")
        slow.send(as_bytes(cyclonedx("slow")))
        assert answer_on(slow).status == 201
        assert server.process.wait(60) == 0


def test_a_busy_store_is_transient(site):
    with serving(site) as server:
        with closing(sqlite3.connect(site.store)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert server.put(cyclonedx()).refusal == (503, "E1006")
        assert server.put(cyclonedx()).status == 201


def test_a_body_of_unstated_length_is_refused_at_the_limit(site):
    with serving(site, *site.policy("limits: {maxDocumentBytes: 1000}")) as server:
        unending = server.start("PUT", address_of("x"), headers={"Transfer-Encoding": "chunked"})
        unending.send(b"400\r\n" + b"x" * 0x400 + b"\r\n")
        assert answer_on(unending).refusal == (413, "E4004")
        assert server.put_files({"x.json": "x" * 1001}).refusal == (413, "E4004")


@needs_proc
def test_large_documents_do_not_stall_small_ones(site):
    """The process for large uploads is held still, so that they take as long as the test likes."""
    large = [as_bytes(cyclonedx(name)) + b" " * 9_000_000 for name in "abc"]
    with serving(site) as server:
        held = int(Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()[-1])
        os.kill(held, signal.SIGSTOP)
        try:
            waiting = [server.start("PUT", address_of(document), document) for document in large]
            assert server.put(cyclonedx()).status == 201
        finally:
            os.kill(held, signal.SIGCONT)
        assert [answer_on(connection).status for connection in waiting] == [201] * 3


@needs_proc
def test_a_killed_worker_costs_no_request(site):
    with serving(site) as server:
        for worker in workers_of(server):
            os.kill(worker, signal.SIGKILL)
        assert [server.put(cyclonedx(name)).status for name in "abc"] == [201] * 3
        held = [os.readlink(link) for pid in workers_of(server) for link in Path(f"/proc/{pid}/fd").glob("*")]
        assert held and not [target for target in held if target.startswith("socket:")]


def test_a_root_that_is_superseded_meanwhile_judges_nothing_more(site):
    site.trust()
    copytree(site.root, site.folder / "old")
    with serving(site, "--trust-root", "old") as server:
        assert server.put(cyclonedx("before")).status == 201
        site.trust(name="newer")
        site.write("a.json", cyclonedx())
        assert site.ingest().status == 0

        assert server.put(cyclonedx("after")).refusal == (409, "E4006")
        assert server.ask("GET", address_of(cyclonedx("after"))).status == 404
        assert server.ask("GET", "/health").refusal == (409, "E4006")


def test_a_key_that_expires_after_the_start_is_not_trusted(site):
    key, document = site.trust(None, "--not-after", "2026-06-03"), as_bytes(cyclonedx())
    rules = judging.rules(root=site.root)
    at_start = replace(rules, authority=replace(rules.authority, clock=datetime(2026, 6, 2, tzinfo=UTC)))
    form = multipart({"a.json": document, "a.json.sig": sign(key, document)})

    [pending] = judge_upload(
        at_start, Upload("batch", form["headers"]["Content-Type"], form["body"], datetime(2026, 6, 4, tzinfo=UTC))
    )

    assert pending.verdict.error.code == "E4010"


@pytest.mark.parametrize(
    ("tokens", "options"),
    [
        pytest.param("# nobody\n", [], id="no token"),
        pytest.param("sesame write\n", [], id="an unknown word"),
        pytest.param("sesame\n", ["--host", "0.0.0.0"], id="every address, without TLS"),
        pytest.param("sesame\n", ["--tls-cert", "tokens"], id="no certificate"),
    ],
)
def test_it_does_not_start_unprotected(site, tokens, options):
    (site.folder / "tokens").write_text(tokens)
    run = site.json("serve", "--port", "0", "--token-file", "tokens", *options)
    assert (run.status, run.error["code"], b"sesame" in run.stdout, site.store.exists()) == (2, "E4001", False, False)


def test_a_port_that_is_in_use(site):
    (site.folder / "tokens").write_text("sesame")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = site.json("serve", "--port", taken.getsockname()[1], "--token-file", "tokens")
    assert (run.status, run.error["code"]) == (5, "E4006")


@pytest.mark.parametrize("encode", [lambda text: codecs.BOM_UTF8 + text.encode(), lambda text: text.encode("utf-16")])
def test_a_token_file_as_windows_saves_it(tmp_path, encode):
    (tmp_path / "tokens").write_bytes(encode("alpha \r\n\r\nbeta\tRead-Only  # auditors\r\nbeta\r\n"))
    assert read_tokens(tmp_path / "tokens") == [Token("alpha", False), Token("beta", True)]


def test_listing_the_commands_loads_no_network_library():
    program = "import sys, kit.cli.ingest, kit.cli.push, kit.cli.serve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], env=environment(), text=True).split()
    assert not {"uvicorn", "starlette", "urllib3", "python_multipart"} & set(loaded)
