"""`feed fetch`, against a mirror on the loopback interface."""

import hashlib
import os
import signal
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from kit.errors.exception import KitError
from kit.fetch.client import Client, check_mirror
from kit.fetch.publishers import chosen
from tests.feeds.making import add, affected, export, kev, osv, outcomes
from tests.server.certificates import write_certificates
from tests.site import NO_WAIT, as_bytes, finish

MAVEN, RED_HAT, KEV = "osv/Maven/all.zip", "osv/Red Hat/all.zip", "kev/known_exploited_vulnerabilities.json"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path[1:])
        body, faults = self.server.files.get(path), self.server.faults.get(path)
        fault, etag = faults.pop(0) if faults else None, f'"{hashlib.sha256(body or b"").hexdigest()}"'
        status = 404 if body is None else 304 if self.headers["If-None-Match"] == etag else 200
        status = fault if isinstance(fault, int) else status
        self.server.answered.append((path, status))
        self.send_response(status)
        self.send_header("ETag", etag)
        self.send_header("Location", self.server.url.replace("http", "ftp"))
        if status == 200 and fault != "cut without a length":
            self.send_header("Content-Length", len(body))
        self.end_headers()
        if status == 200:
            self.wfile.write(body[:-20] if fault else body)
        if fault == "stall":
            self.server.stalled.set()
            self.rfile.read(1)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        red_hat = export(osv(2, affected("zlib", ecosystem="Red Hat:enterprise_linux:9::baseos")))
        server.files = {MAVEN: export(osv(1)), RED_HAT: red_hat, KEV: as_bytes(kev(1, 2))}
        server.faults, server.answered, server.stalled = {}, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def fetch(site, mirror, *options):
    arguments = "feed", "fetch", "drop", "--mirror", mirror.url, *site.policy(NO_WAIT), *options
    return site.json(*arguments, schema="feed-fetch-output")


def statuses(run):
    lines = (line for line in run.lines if line.get("status", "absent") != "absent")
    return {line["file"]: line["error"]["code"] if "error" in line else line["status"] for line in lines}


def test_from_the_mirror_to_a_verified_feed(site, mirror):
    run = fetch(site, mirror)

    assert (run.status, statuses(run)) == (0, dict.fromkeys(mirror.files, "downloaded"))
    site.write("SHA256SUMS", (site.drop / "SHA256SUMS").read_bytes(), signed_by=site.trust(None, "--scope", "feeds/*"))
    assert outcomes(add(site)) == ["added"] * 3
    (site.drop / MAVEN).unlink()
    assert outcomes(add(site)) == ["unchanged", "E4002", "unchanged"]


def test_only_what_changed_or_was_damaged_is_downloaded(site, mirror):
    fetch(site, mirror)
    mirror.files[MAVEN] = export(osv(1), osv(3))
    site.write(KEV, "damaged")

    assert statuses(fetch(site, mirror)) == {MAVEN: "downloaded", KEV: "downloaded", RED_HAT: "unchanged"}
    assert (RED_HAT, 304) in mirror.answered
    sums = [f"{hashlib.sha256(body).hexdigest()}  {path}" for path, body in sorted(mirror.files.items())]
    assert (site.drop / "SHA256SUMS").read_text().splitlines() == sums


@pytest.mark.parametrize(
    ("faults", "outcome", "requests"),
    [
        ([503, "cut", 429], "downloaded", 4),
        ([503] * 9, "E1004", 4),
        ([429] * 9, "E1003", 6),
        (["cut"] * 9, "E1001", 4),
        (["cut without a length"], "E2008", 1),
        ([403], "E4008", 1),
        ([404], "E4002", 1),
        ([302], "E4013", 1),
    ],
)
def test_a_failed_download_leaves_the_old_file(site, mirror, faults, outcome, requests):
    fetch(site, mirror, "--feed", "kev")
    old, mirror.files[KEV] = mirror.files[KEV], as_bytes(kev(1, 2, 3))
    mirror.faults[KEV], mirror.answered = list(faults), []

    run = fetch(site, mirror, "--feed", "kev", "--feed", "osv/maven")

    assert (statuses(run), len(mirror.answered)) == ({KEV: outcome, MAVEN: "downloaded"}, requests + 1)
    assert (site.drop / KEV).read_bytes() == (mirror.files[KEV] if outcome == "downloaded" else old)
    assert (run.status == 0) == (outcome == "downloaded")


def test_a_login_page_is_no_feed(site, mirror):
    mirror.files[KEV] = b"<html>Log in</html>"
    assert statuses(fetch(site, mirror, "--feed", "kev")) == {KEV: "E4003"}
    assert list(site.drop.iterdir()) == []


def test_a_killed_run_leaves_no_part(site, mirror):
    mirror.faults[KEV] = ["stall"]
    process = site.start("feed", "fetch", "drop", "--mirror", mirror.url)
    assert mirror.stalled.wait(120)
    os.kill(process.pid, signal.SIGKILL)
    finish(process)
    assert list(site.drop.iterdir()) == []


def test_a_mirror_with_nothing_is_an_error(site, mirror):
    mirror.files.clear()
    assert fetch(site, mirror).error["code"] == "E4002"


def test_another_host_is_reached_through_the_proxy(mirror, monkeypatch, tmp_path):
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", mirror.url)
    monkeypatch.setattr("kit.fetch.client.is_loopback", lambda host: False)
    mirror.files[f"{mirror.url}/{KEV}"[1:]] = b"A proxy is asked for the whole address."
    with open(tmp_path / "body", "wb") as body:
        Client(10, None).download(f"{mirror.url}/{KEV}", None, body)
    assert (tmp_path / "body").read_bytes().startswith(b"A proxy")


def test_a_certificate_must_be_trusted(site, mirror):
    write_certificates(site.folder)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(site.folder / "server.pem", site.folder / "server.key")
    mirror.socket, mirror.url = tls.wrap_socket(mirror.socket, server_side=True), mirror.url.replace("http", "https")
    assert statuses(fetch(site, mirror, "--feed", "kev")) == {KEV: "E4007"}
    assert statuses(fetch(site, mirror, "--feed", "kev", "--ca-file", "ca.pem")) == {KEV: "downloaded"}


@pytest.mark.parametrize("url", ["", "file:///feeds", "http://mirror.example", "https://me:word@mirror.example"])
def test_an_unfit_mirror_is_refused_before_any_connection(url):
    with pytest.raises(KitError, match="E4001"):
        check_mirror(url, allow_plain_http=False)


def test_the_publishers_addresses_have_tls():
    files = chosen([], None, 2026)
    assert {file.url.partition(":")[0] for file in files} == {"https"}
    assert {file.kind for file in files} == {"osv", "kev", "epss", "nvd"}
