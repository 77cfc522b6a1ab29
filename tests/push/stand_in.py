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

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonValidator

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
        elif self.path not in ("/api/v1/bom", "/api/v1/vex"):
            self.answer(404, b"")
        elif self.headers["X-Api-Key"] != KEY:
            self.answer(401, b"")
        elif self.path.endswith("vex") and "VULNERABILITY_ANALYSIS" in target.denied:
            self.answer(403, b"")
        elif errors := target.faults_in(_fields(self)):
            problem = {"status": 400, "title": "The uploaded BOM is invalid", "detail": "Schema validation failed"}
            self.answer(400, problem | {"errors": errors}, {"Content-Type": "application/problem+json"})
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
        elif url.path.startswith("/api/v1/finding/") and "VIEW_VULNERABILITY" in target.denied:
            self.answer(403, b"")
        elif url.path.startswith("/api/v1/finding/project/"):
            [place] = (place for place, project in target.projects.items() if url.path.endswith(project["uuid"]))
            found = [
                one for one in target.findings(place) if "suppressed" in query or not one["analysis"]["isSuppressed"]
            ]
            size, number = int(query.get("pageSize", 100)), int(query.get("pageNumber", 1))
            self.answer(200, found[size * (number - 1) : size * number], {"X-Total-Count": len(found)})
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
        self.paused, self.denied, self.newer_licenses = False, set(), set()
        self.advisories = {}
        """By source and id: the names of the packages that it affects, and its aliases."""
        self.analyses = {}
        self.hanging, self.finished = threading.Event(), threading.Event()

    def take(self, exchange):
        """The project exists at once. The import is queued."""
        fields = _fields(exchange)
        place = fields["projectName"].strip(), fields.get("projectVersion", "").strip() or None
        token = str(uuid.uuid4())
        if "vex" in fields:
            self.import_vex(place, json.loads(fields["vex"]))
            return token
        assert fields["autoCreate"] == "true"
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

    def faults_in(self, fields):
        content = fields.get("bom") or fields["vex"]
        entries = (entry for one in json.loads(content)["components"] for entry in one.get("licenses", ()))
        ids = {entry.get("license", {}).get("id") for entry in entries}
        invalid = len(content) < 100_000 and JsonValidator(SchemaVersion.V1_6).validate_str(content)
        return [
            *(f"license.id: {name} is not in the enumeration" for name in ids & self.newer_licenses),
            *([str(invalid)] if invalid else []),
        ]

    def licenses(self, place):
        """By package. Of several entries, an import keeps the first."""
        first = {
            one["name"]: one["licenses"][0] for one in self.projects[place]["bom"]["components"] if "licenses" in one
        }
        return {name: one.get("expression") or next(iter(one["license"].values())) for name, one in first.items()}

    def findings(self, place):
        """Its own. Those that a BOM states are ignored."""
        return [
            {
                "component": {key: one[key] for key in ("group", "name", "version", "purl") if key in one},
                "vulnerability": {"source": source, "vulnId": name, "aliases": aliases},
                "analysis": self.analyses.get((place, one["bom-ref"], name), {"isSuppressed": False}),
            }
            for one in self.projects[place].get("bom", {}).get("components", ())
            for (source, name), (packages, aliases) in self.advisories.items()
            if one["name"] in packages
        ]

    def import_vex(self, place, vex):
        """What it cannot place is passed over without a word."""
        listed = {one["bom-ref"]: one for one in vex["components"]}
        for entry in vex["vulnerabilities"] if self.findings(place) else ():
            if (entry.get("source", {}).get("name"), entry["id"]) not in self.advisories:
                continue
            state = entry["analysis"]["state"].upper()
            analysis = {"state": state, "detail": entry["analysis"].get("detail")}
            analysis["isSuppressed"] = state in ("NOT_AFFECTED", "RESOLVED", "FALSE_POSITIVE")
            for meant in filter(None, (listed.get(affected["ref"]) for affected in entry["affects"])):
                for one in self.projects[place]["bom"]["components"]:
                    if all(one.get(key) == meant.get(key) for key in ("group", "name", "version")):
                        self.analyses[place, one["bom-ref"], entry["id"]] = analysis


def _fields(exchange):
    form = message_from_bytes(f"Content-Type: {exchange.headers['Content-Type']}\r\n\r\n".encode() + exchange.body)
    return {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True).decode()
        for part in form.get_payload()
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
