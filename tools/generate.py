"""Writes what is made from the code: `schemas/`, the manual's page of errors and the support bundle's allowlist."""

import pkgutil
from importlib import import_module
from pathlib import Path

import msgspec

import kit
from kit.errors.catalogue import ERRORS, EXIT_FOUND, EXIT_INCOMPLETE, EXIT_STATUS, WARNINGS, exit_status
from kit.parsing import jsonio
from kit.support.vocabulary import ALLOWLIST
from tools.allowlist import allowlist

ROOT = Path(__file__).resolve().parent.parent


def schemas() -> dict[str, bytes]:
    """A module declares `SCHEMAS = {name: type}` for what it writes or asks users to write. A tuple means any of."""
    files = {}
    for module in pkgutil.walk_packages(kit.__path__, "kit."):
        for name, shape in getattr(import_module(module.name), "SCHEMAS", {}).items():
            schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **_schema(shape)}
            files[f"schemas/{name}.schema.json"] = jsonio.pretty(schema)
    return files


def _schema(shape: object) -> dict[str, object]:
    if not isinstance(shape, tuple):
        return msgspec.json.schema(shape)
    choices, definitions = msgspec.json.schema_components(shape)
    return {"anyOf": choices, "$defs": definitions}


def errors_page() -> bytes:
    lines = [
        "# Errors and warnings",
        "",
        "<!-- Made from kit/errors/catalogue.py by `make generated`. -->",
        "",
        "`ingest-kit explain CODE` prints an entry. A failure's own message is often more exact.",
        "",
        "## Errors",
        "",
        "| Code | Kind | Exit | HTTP | Retries, back-off | Cause | Remedy |",
        "| --- | --- | --- | --- | --- | --- | --- |",
    ]
    for code, entry in ERRORS.items():
        retries = f"{entry.retries}, {entry.backoff}" if entry.retries else ""
        cells = f"{code} {code.category}", entry.kind, exit_status([code]), entry.http_status or "", retries
        lines.append("| " + " | ".join(map(str, (*cells, entry.message, entry.remedy))) + " |")
    lines += [
        "",
        "## Warnings",
        "",
        "A document with warnings is accepted, and has each code at most once.",
        "",
        "| Code | Cause | Remedy | Under `warningsAsErrors` |",
        "| --- | --- | --- | --- |",
        *(f"| {c} {c.category} | {w.message} | {w.remedy} | {w.as_error} |" for c, w in WARNINGS.items()),
        "",
        "## Exit statuses",
        "",
        "A batch continues past failures, and exits with the status of their topmost kind in this table, or 0.",
        f"With `--exit-code`, {EXIT_FOUND} means that `find` or `scan` found something that needs attention, `diff` a",
        "difference, or `quality` a missing element.",
        f"{EXIT_INCOMPLETE} means that a search found nothing but has gaps.",
        "",
        "| Kind | Exit |",
        "| --- | --- |",
        *(f"| {kind} | {status} |" for kind, status in EXIT_STATUS.items()),
    ]
    return "\n".join(lines).encode() + b"\n"


def generated() -> dict[str, bytes]:
    return {**schemas(), "docs/errors.md": errors_page(), ALLOWLIST.relative_to(ROOT).as_posix(): allowlist(ROOT)}


if __name__ == "__main__":
    files = generated()
    for stale in (ROOT / "schemas").glob("*.schema.json"):
        stale.unlink()
    for name, content in files.items():
        (ROOT / name).write_bytes(content)
