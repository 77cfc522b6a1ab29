"""A target on loopback that misbehaves on cue, and otherwise acts as Dependency-Track's source says it does."""

import json
import socket
import struct
import threading
import uuid
from contextlib import contextmanager, suppress
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

KEY = "odt_7c1e55d0a9b34f62"


def status(code, **headers):
    return lambda exchange: exchange.answer(code, b"words of the server's own", headers)


def login_page(exchange):
    exchange.answer(200, b"<html><form>words of the server's own</form></html>")


def cut_short(code):
    return lambda exchange: exchange.answer(code, b'{"tok', {"Content-Length": 500})


def drop(exchange):
    exchange.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    exchange.connection.close()


def drop_unread(exchange):
    drop(exchange)


def hang(exchange):
    exchange.server.hanging.set()
    exchange.server.finished.wait(120)


def after_import(fault):
    def act(exchange):
        exchange.server.take(exchange)
        fault(exchange)

    return act


class _Exchange(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, code, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(OSError):
            self.send_response(code)
            for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(body)

    def do_POST(self):
        target = self.server
        target.uploads.append(self)
        fault = target.script.pop(0) if target.script else target.always
        if fault is not drop_unread:
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
        if fault:
            fault(self)
        elif self.headers["X-Api-Key"] != KEY or self.path != "/api/v1/bom":
            self.answer(401 if self.path == "/api/v1/bom" else 404, b"")
        else:
            self.answer(200, {"token": target.take(self)})

    def do_PUT(self):
        self.do_POST()

    def do_GET(self):
        target, url = self.server, urlsplit(self.path)
        target.questions += 1
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if self.headers["X-Api-Key"] != KEY:
            self.answer(401, b"")
        elif url.path.startswith("/api/v1/event/token/"):
            self.answer(200, {"processing": url.path.rpartition("/")[2] in target.queue})
        elif target.on_lookup:
            target.on_lookup(self)
        elif project := target.projects.get((query.get("name"), query.get("version"))):
            self.answer(200, {name: value for name, value in project.items() if name != "bom"})
        else:
            self.answer(404, b"The project could not be found.")


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.always, self.on_lookup = [], None, None
        self.uploads, self.questions = [], 0
        self.projects, self.queue, self.imports = {}, {}, 0
        self.paused = False
        self.hanging, self.finished = threading.Event(), threading.Event()

    def take(self, exchange):
        """The project exists at once. The import is queued."""
        form = message_from_bytes(f"Content-Type: {exchange.headers['Content-Type']}\r\n\r\n".encode() + exchange.body)
        fields = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True).decode()
            for part in form.get_payload()
        }
        assert fields["autoCreate"] == "true"
        place = fields["projectName"].strip(), fields.get("projectVersion", "").strip() or None
        token = str(uuid.uuid4())
        self.projects.setdefault(place, {"uuid": str(uuid.uuid4())})
        self.queue[token] = place, json.loads(fields["bom"])
        if not self.paused:
            self.work_off()
        return token

    def work_off(self):
        for token, (place, bom) in list(self.queue.items()):
            self.import_bom(place, bom)
            del self.queue[token]

    def import_bom(self, place, bom):
        self.imports += 1
        self.projects[place] = {
            "uuid": str(uuid.uuid4()),
            "lastBomImport": 1_780_000_000_000 + self.imports,
            "externalReferences": bom["metadata"].get("component", {}).get("externalReferences"),
            "bom": bom,
        }


@contextmanager
def standing_in():
    with StandIn() as target:
        threading.Thread(target=target.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield target
        finally:
            target.finished.set()
            target.shutdown()


@contextmanager
def refusing():
    """The address of a port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"
