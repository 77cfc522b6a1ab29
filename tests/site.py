"""A site in a temporary folder, driven through the real command. Every JSON line is checked against its schema."""

import base64
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jsonschema
import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the corpus at ../shared is absent")
COMMAND = [sys.executable, "-m", "kit"]
NO_WAIT = "retries: {exponential: {initialMs: 1}, linear: {initialMs: 1, stepMs: 1}, fixed: {delayMs: 1}}\n"


@cache
def validator(name):
    return jsonschema.Draft202012Validator(json.loads((ROOT / "schemas" / f"{name}.schema.json").read_bytes()))


def environment(**changes):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("INGEST_KIT_")}
    return inherited | {"PYTHONPATH": str(ROOT)} | changes


@dataclass
class Run:
    status: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self):
        return self.stdout.decode()

    @property
    def lines(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def by_input(self):
        return {line["input"]: line for line in self.lines if "input" in line}

    @property
    def outcomes(self):
        """By input: the error's code, "skipped", "verified" or "unsigned"."""
        return {name: outcome(line) for name, line in self.by_input.items()}

    @property
    def error(self):
        """The failure of the whole command."""
        assert self.lines[-1].keys() == {"error"}, self
        return self.lines[-1]["error"]

    @property
    def only(self):
        """The result or error of the one document."""
        [line] = self.by_input.values()
        return line.get("result") or line["error"]


def outcome(line):
    if "result" in line:
        return "verified" if line["result"]["output"]["provenance"]["verified"] else "unsigned"
    return line["error"]["code"] if "error" in line else "skipped"


def warning_codes(result):
    return [warning["code"] for warning in result["warnings"]]


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content, indent=2)).encode()


def new_key(kind="ecdsa"):
    if kind == "rsa":
        return rsa.generate_private_key(65537, 2048)
    return ed25519.Ed25519PrivateKey.generate() if kind == "ed25519" else ec.generate_private_key(ec.SECP256R1())


def public_pem(key):
    return key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)


def sign(key, data):
    if isinstance(key, rsa.RSAPrivateKey):
        return key.sign(data, padding.PKCS1v15(), hashes.SHA256())
    return key.sign(data, ec.ECDSA(hashes.SHA256())) if isinstance(key, ec.EllipticCurvePrivateKey) else key.sign(data)


def dsse(payload, *keys, payload_type="application/vnd.in-toto+json"):
    body = as_bytes(payload)
    signed = b"DSSEv1 %d %b %d %b" % (len(payload_type.encode()), payload_type.encode(), len(body), body)
    return {
        "payloadType": payload_type,
        "payload": base64.b64encode(body).decode(),
        "signatures": [{"keyid": "", "sig": base64.b64encode(sign(key, signed)).decode()} for key in keys],
    }


def statement(predicate, predicate_type="https://cyclonedx.org/bom"):
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": "gateway.tar.gz", "digest": {"sha256": "cd" * 32}}],
        "predicateType": predicate_type,
        "predicate": predicate,
    }


class Site:
    """Commands run in `folder`. Deliveries go in `drop/`, and the site's trust root is `root/`."""

    def __init__(self, folder):
        self.folder = folder
        self.drop = folder / "drop"
        self.root = folder / "root"
        self.store = folder / "ingest-kit.db"
        self.drop.mkdir(parents=True)

    def write(self, name, content, signed_by=None):
        path = self.drop / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(content))
        if signed_by:
            Path(f"{path}.sig").write_bytes(base64.b64encode(sign(signed_by, as_bytes(content))))
        return path

    def policy(self, text):
        """Write a policy file, and give the options that select it."""
        (self.folder / "policy.yaml").write_bytes(as_bytes(text))
        return "--policy", "policy.yaml"

    def trust(self, key=None, *options, name="vendor"):
        """Add a key to the site's root, which is made on first use and dated 2026-06-01."""
        key, signing = key or new_key(), ["--root-key", "root.key", "--date", "2026-06-01"]
        if not self.root.exists():
            assert self.run("trust", "init", "root", *signing).status == 0
        (self.folder / f"{name}.pub").write_bytes(public_pem(key))
        added = self.run("trust", "add", "root", f"{name}.pub", *signing, *options)
        assert added.status == 0, added
        return key

    def run(self, *arguments, stdin=b"", **variables):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env=environment(**variables),
            input=stdin,
            capture_output=True,
            timeout=300,
        )
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        return Run(done.returncode, done.stdout, done.stderr)

    def json(self, *arguments, schema=None, **settings):
        """Run with --json. The schema is the one named after the command, unless another is given."""
        run = self.run(*arguments, "--json", **settings)
        for line in run.lines:
            validator("error" if line.keys() == {"error"} else schema or f"{arguments[0]}-output").validate(line)
        return run

    def ingest(self, *options, path="drop", **settings):
        root = ["--trust-root", "root"] if self.root.exists() else []
        return self.json("ingest", path, *root, *options, **settings)

    def record(self, result):
        """The stored record of an accepted document."""
        [record] = self.json("show", result["diagnostics"]["inputHash"], schema="record").lines
        return record

    def start(self, *arguments, prefix=(), **settings):
        """A command that is still running, in a process group of its own."""
        settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | settings
        command = [*map(str, prefix), *COMMAND, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=environment(), start_new_session=True, **settings)

    def rows(self, query, *parameters):
        with closing(sqlite3.connect(self.store)) as db, db:
            return db.execute(query, parameters).fetchall()


def finish(process):
    stdout, stderr = process.communicate(timeout=120)
    assert b"Traceback" not in (stderr or b""), stderr.decode()
    return Run(process.returncode, stdout, stderr)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")
