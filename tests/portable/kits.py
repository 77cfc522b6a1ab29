"""Running a built kit, and damaging it for the length of one test."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.site import ROOT, Run, environment, validator

DEMO_ROOT = ROOT / "trust-roots" / "demo"
SAMPLES = ROOT / "samples"
KINDS = ["changed", "missing", "added"]


def needs(*programs):
    absent = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(absent), reason=f"not installed: {', '.join(absent)}")


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount and change its root folder")


def run(command, folder, **variables):
    """Run outside the checkout, with nothing that leads back to it."""
    inherited = {name: value for name, value in environment().items() if name != "PYTHONPATH"}
    variables = inherited | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=900
    )
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return Run(done.returncode, done.stdout, done.stderr)


def succeed(command, folder, **variables):
    done = run(command, folder, **variables)
    assert done.status == 0, done
    return done


@dataclass
class BuiltKit:
    home: Path
    cache: Path
    work: Path

    def __call__(self, *arguments, folder=None, **variables):
        command = ["sh", self.home / "ingest-kit", *arguments]
        return run(command, folder or self.work, **{"INGEST_KIT_CACHE": self.cache} | variables)

    @property
    def unpacked(self):
        if not any(self.cache.glob("*/*")):
            assert self("--version").status == 0
        [copy] = self.cache.glob("*/*")
        return copy


@contextmanager
def damage(path, kind):
    """A changed file has one bit flipped near its end."""
    original = None if kind == "added" else (path.read_bytes(), path.stat())
    if kind == "changed":
        path.write_bytes(original[0][:-9] + bytes([original[0][-9] ^ 1]) + original[0][-8:])
    elif kind == "missing":
        path.unlink()
    else:
        path.write_text("raise SystemExit('this ran')\n")
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        if original:
            path.write_bytes(original[0])
            path.chmod(original[1].st_mode)
            os.chown(path, original[1].st_uid, original[1].st_gid)


def assert_refused(start, name, problem):
    """`start` runs the program with some arguments. Text and JSON must both name the file, before any input is read."""
    as_json, as_text = start("ingest", "absent", "--json"), start("ingest", "absent")

    assert (as_json.status, as_text.status) == (3, 3), (as_json, as_text)
    [line] = as_json.lines
    validator("error").validate(line)
    assert (as_json.error["code"], as_json.error["diagnostics"]["stage"]) == ("E2007", "kit_verification")
    assert as_json.error["details"] == {"file": name, "problem": problem}
    assert as_text.stdout == b""
    assert as_text.stderr.startswith(b"E2007") and f"file: {name}".encode() in as_text.stderr, as_text


def verdicts(done):
    """What must be the same from every form of the program: all but its own hash."""
    assert done.lines and "summary" in done.lines[-1], done
    kit_hash = next(line["result"]["diagnostics"]["kitHash"] for line in done.lines if "result" in line)
    return done.status, done.text.replace(kit_hash, "").splitlines()
