"""32 clients upload the fleet to `serve`, beside `ingest` on the same files"""

import http.client
import json
import secrets
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from bench.harness import KIT, PROCESSES, Bench, Fleet, Row, Timing, median
from kit.hashing import b3
from kit.push.endpoint import Body, form

CLIENTS = 32


class Request(NamedTuple):
    input_hash: str
    body: Body


def rows(bench: Bench) -> Iterator[Row]:
    fleet = bench.fleet()
    requests = [_request(fleet.folder, file) for file in fleet.documents()]
    megabytes = sum(len(request.body.data) for request in requests) / 1e6
    options = "--trust-root", fleet.trust_root, "--jobs", PROCESSES
    command = median(lambda: bench.ingest(fleet.folder, *options)).seconds
    yield Row(f"ingest, {len(requests):,} files, {megabytes:.0f} MB", f"{command:.2f} s")
    served = median(lambda: _upload(bench, fleet, requests)).seconds
    measured = f"{served:.2f} s, {len(requests) / served:.0f} a second"
    yield Row(f"serve, {CLIENTS} clients, every acknowledged one stored", measured, command / served, "must 0.5")


def _request(folder: Path, file: Path) -> Request:
    paths = [path for path in (file, Path(f"{file}.sig")) if path.exists()]
    files = [("file", path.relative_to(folder).as_posix(), path.read_bytes()) for path in paths]
    return Request(b3(files[0][2]), form([], files))


def _upload(bench: Bench, fleet: Fleet, requests: list[Request]) -> Timing:
    """The service is killed after the last answer, so only what was durable by then is found."""
    store, token_file, token = bench.new_store(), bench.scratch / "tokens", secrets.token_hex()
    token_file.write_text(token)
    command = [*KIT, "serve", "--port", 0, "--token-file", token_file, "--store", store, "--json"]
    command += ["--trust-root", fleet.trust_root, "--jobs", PROCESSES, "--rate-limit", max(6000, len(requests))]
    pending = iter(requests)

    def client(port: int) -> list[str]:
        accepted = []
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
            for input_hash, body in pending:
                headers = {"Authorization": f"Bearer {token}", "Content-Type": body.content_type}
                connection.request("PUT", f"/v1/documents/{input_hash}", body.data, headers)
                response = connection.getresponse()
                response.read()
                if response.status in (200, 201):
                    accepted.append(input_hash)
                elif not bench.input:
                    sys.exit(f"status {response.status} for {input_hash}")
        return accepted

    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as server:
        try:
            port = json.loads(server.stdout.readline())["listening"]["port"]
            start = time.perf_counter()
            with ThreadPoolExecutor(CLIENTS) as clients:
                acknowledged = set().union(*clients.map(client, [port] * CLIENTS))
            seconds = time.perf_counter() - start
        finally:
            server.kill()
    with closing(sqlite3.connect(store)) as db:
        lost = acknowledged - {row[0] for row in db.execute("SELECT hash FROM documents")}
    store.unlink()
    if lost:
        sys.exit(f"{len(lost)} acknowledged documents are not in the store")
    return Timing(seconds)
