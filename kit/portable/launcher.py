"""Fills in the launcher: what it must check before CPython starts, and the words for each way that it can fail."""

import hashlib
import re
from pathlib import Path, PureWindowsPath

from kit import selfcheck
from kit.errors.catalogue import ERRORS, Code, exit_status
from kit.portable import media
from kit.portable.payload import Payload, first_loaded
from kit.portable.platforms import Platform
from kit.portable.runtime import PACKAGES

_TEMPLATES = Path(__file__).with_name("templates")
# By name: the code, the message, the remedy, and the details that the launcher passes, in alphabetical order.
_FAILURES = {
    "damaged": (Code.HASH_MISMATCH, selfcheck.DAMAGED, selfcheck.COPY_AGAIN, ("file", "problem")),
    "damaged_copy": (Code.HASH_MISMATCH, selfcheck.DAMAGED, selfcheck.UNPACK_AGAIN, ("file", "problem")),
    "wrong_host": (
        Code.VERSION_UNSUPPORTED,
        "This kit was built for another kind of host.",
        "Get a kit for this host: `ingest-kit build --platform` makes one.",
        ("host", "kitNeeds"),
    ),
    "no_tool": (
        Code.NOT_FOUND,
        "A standard program that the launcher needs is missing or did not run.",
        "Install it, add its folder to PATH or allow it to run. Then run the command again.",
        ("program",),
    ),
    "no_place": (
        Code.STORAGE_FAILED,
        "The kit could not be unpacked: no folder is private, has room and allows programs to run.",
        "Set INGEST_KIT_CACHE to such a folder, outside the kit and with 250 MB free.",
        (),
    ),
    "cancelled": (Code.CANCELLED, ERRORS[Code.CANCELLED].message, ERRORS[Code.CANCELLED].remedy, ()),
}


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fill(template: str, **values: str) -> str:
    """Replace each @name@ in a file of `templates/`."""
    text = (_TEMPLATES / template).read_text("utf-8")
    return re.sub(r"@([a-z][a-z_0-9]*)@", lambda found: values[found[1]], text)


def render_launcher(platform: Platform, payload: Payload) -> bytes:
    early = {name: sha256(Path(path).read_bytes()) for name, path in first_loaded(payload.files).items()}
    values = {
        "payload": media.PAYLOAD,
        "payload_sha256": sha256(payload.archive),
        "copy_name": sha256(payload.archive)[:16],
        "host": platform.host,
        "needs": platform.needs,
        "start": f"{PACKAGES}/kit/__main__.py",
        "contents": selfcheck.CONTENTS,
    }
    return (_batch_file if platform.is_windows else _shell_script)(values, early, sorted(payload.files))


def _refusal(name: str, placeholders: tuple[str, str]) -> tuple[str, str, int]:
    code, message, remedy, keys = _FAILURES[name]
    details = dict(zip(keys, placeholders, strict=False))
    return *selfcheck.refusal(code, code.category, ERRORS[code].kind, message, remedy, **details), exit_status([code])


def _shell_script(values: dict[str, str], early: dict[str, str], names: list[str]) -> bytes:
    failures = {}
    for name in _FAILURES:
        text, json, status = _refusal(name, ("%s", "%s"))
        formats = " \\\n        ".join("'" + form.replace("\n", r"\n") + "'" for form in (text, json))
        failures[name] = f'{name}() {{\n    refuse {status} {formats} "$@"\n}}'
    body = fill(
        "launcher.sh",
        # As little as possible comes before the script's check of itself.
        first_failures="\n".join([failures.pop("damaged"), failures.pop("no_tool")]),
        other_failures="\n".join(failures.values()),
        early_names=" ".join(early),
        early_sums="\n".join(f"{digest}  {name}" for name, digest in early.items()),
        names_sha256=sha256("".join(f"./{name}\n" for name in names).encode()),
        **values,
    ).encode()
    return f"#!/bin/sh\nown_sha256={sha256(body)} # Of the lines below this one.\n".encode() + body


def _batch_file(values: dict[str, str], early: dict[str, str], names: list[str]) -> bytes:
    failures = []
    for name in _FAILURES.keys() - {"cancelled"}:  # cmd.exe answers Ctrl-C itself.
        text, json, status = _refusal(name, ("%first%", "%second%"))
        lines = [f":{name}", f"if defined json goto {name}_json", *(f">&2 echo {line}" for line in text.splitlines())]
        failures.append("\n".join([*lines, f"exit /b {status}", f":{name}_json", f"echo {json}exit /b {status}"]))
    checks = (
        f"call :check {name} {PureWindowsPath(name)} {digest}\nif defined second goto failed_check"
        for name, digest in early.items()
    )
    known = (f'set "known_{name.removeprefix("bin/")}=1"' for name in names if name.startswith("bin/"))
    text = fill(
        "launcher.cmd", failures="\n".join(sorted(failures)), checks="\n".join(checks), known="\n".join(known), **values
    )
    return text.replace("\n", "\r\n").encode()
