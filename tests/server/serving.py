"""A real `serve` process on loopback, and a plain client for it."""

import http.client
import json
import signal
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass
from email.message import Message

import urllib3

from kit.hashing import b3
from tests.site import COMMAND, as_bytes, environment, validator

WRITER, READER = "writer-3f9c2a7d41e8", "reader-b05d6e1c77a2"


@dataclass
class Answer:
    status: int
    headers: Message
    body: bytes

    @property
    def lines(self):
        return [json.loads(line) for line in self.body.splitlines()]

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def refusal(self):
        """The status and code of an error, whose body and headers must agree."""
        validator("error").validate(self.json)
        error = self.json["error"]
        assert self.headers["X-Stellaops-Error-Code"] == error["code"]
        assert self.headers["X-Trace-Id"] == error["diagnostics"]["traceId"]
        if self.status in (429, 503):
            assert 1000 * int(self.headers["Retry-After"]) >= error["retryAfter"] > 0
            assert int(self.headers["X-Stellaops-Retry-Attempt"]) == error["attempt"]
        return self.status, error["code"]


def answer_on(connection):
    with closing(connection):
        response = connection.getresponse()
        answer = Answer(response.status, response.headers, response.read())
    assert answer.headers["X-Trace-Id"] == answer.headers["X-Stellaops-Trace-Id"] is not None
    return answer


def multipart(files, fields=()):
    parts = [*fields, *(("file", (name, as_bytes(content))) for name, content in files.items())]
    body, content_type = urllib3.encode_multipart_formdata(parts)
    return {"body": body, "headers": {"Content-Type": content_type}}


def address_of(content):
    return f"/v1/documents/{b3(as_bytes(content))}"


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    port: int

    def start(self, method, path, body=None, headers=None, token=WRITER):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        credentials = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request(method, path, body, credentials | (headers or {}))
        return connection

    def ask(self, *request, **more):
        return answer_on(self.start(*request, **more))

    def put(self, content, query="", **more):
        return self.ask("PUT", address_of(content) + query, as_bytes(content), **more)

    def put_files(self, files):
        return self.ask("PUT", address_of(next(iter(files.values()))), **multipart(files))

    def post(self, files):
        return self.ask("POST", "/v1/ingest", **multipart(files))

    def begin_put(self, content):
        """A request that the service has admitted, and whose body it is waiting for."""
        headers = {"Content-Length": str(len(as_bytes(content))), "Expect": "100-continue"}
        connection = self.start("PUT", address_of(content), headers=headers)
        assert connection.sock.recv(1024).startswith(b"HTTP/1.1 100")
        return connection


@contextmanager
def serving(site, *options, **variables):
    (site.folder / "tokens").write_text(f"# Teams\n{WRITER}\n\n{READER} read-only\n")
    root = ["--trust-root", "root"] if site.root.exists() else []
    command = [*COMMAND, "serve", "--port", "0", "--token-file", "tokens", "--json", "--jobs", "2", *root, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=site.folder, env=environment(**variables), **pipes) as process:
        try:
            line = json.loads(process.stdout.readline())
            validator("serve-output").validate(line)
            yield Server(process, **line["listening"])
            process.terminate()
            output = process.communicate(timeout=60)
            assert output == (b"", b""), output
            assert process.returncode in (0, -signal.SIGKILL)
        finally:
            process.kill()
