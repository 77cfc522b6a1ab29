"""Dependency-Track's projects: how they are named, and what shows that one holds a document of ours."""

import posixpath
import re
import unicodedata
from uuid import UUID

import msgspec
from msgspec import Struct

from kit.export.cyclonedx import render
from kit.export.fields import Json
from kit.export.license_list import all_of
from kit.hashing import PREFIX
from kit.model import licenses
from kit.model.record import Record
from kit.parsing import jsonio
from kit.push.run import Project
from kit.store.pending import ArrivalHashes

MAY_HAVE_LANDED = 500, 502, 504
POLL_SECONDS = 0.1, 2.0
_MAX_NAME_UNITS = 255
_HASH_DIGITS = 12


class Receipt(Struct):
    token: UUID


class Queue(Struct):
    processing: bool


class _Reference(Struct):
    url: str | None = None


class ProjectState(Struct, rename="camel"):
    """The answer to `GET /api/v1/project/lookup`."""

    uuid: str | None
    last_bom_import: int | float | str | None = None
    external_references: list[_Reference] | None = None

    @property
    def last_import(self) -> str:
        """Empty if there was none."""
        return str(self.last_bom_import or "")

    def is_marked(self, input_hash: str) -> bool:
        return any(reference.url == _mark(input_hash) for reference in self.external_references or ())


ABSENT = ProjectState(None)


def product_project(record: Record, hashes: ArrivalHashes) -> Project:
    name, version = (record.subject.name, record.subject.version) if record.subject else (None, None)
    return Project(_fit(name) or _fit(posixpath.basename(hashes.input)) or "unnamed", _fit(version))


def own_project(product: Project, input_hash: str) -> Project:
    """A version that nothing else will be uploaded to."""
    suffix = _suffix(input_hash)
    version = _fit(product.version, _MAX_NAME_UNITS - len(suffix) - 1)
    return Project(product.name, f"{version} {suffix}" if version else suffix)


def is_own(project: Project, input_hash: str) -> bool:
    return (project.version or "").endswith(_suffix(input_hash))


def marked_bom(record: Record, input_hash: str, project: Project) -> bytes:
    """An import copies the subject's external references to the project, in one transaction with the components."""
    bom = msgspec.json.decode(render(record, input_hash), type=jsonio.Members)
    metadata = msgspec.json.decode(bom["metadata"])
    subject = metadata.setdefault("component", {"type": "application"})
    subject["name"] = subject.get("name") or project.name
    subject["externalReferences"] = [
        {"type": "other", "url": _mark(input_hash), "comment": "The document that ingest-kit sent."}
    ]
    components = msgspec.json.decode(bom["components"])
    for component in subject, *subject.get("components", ()), *components:
        if entries := component.get("licenses"):
            component["licenses"] = [_one_license(entries)]
    bom.pop("vulnerabilities", None)  # An import ignores them.
    return jsonio.encode({**bom, "metadata": metadata, "components": components})


def _one_license(entries: list[Json]) -> Json:
    """An import keeps one entry. The schema refuses an `id` that is newer than its list, but no expression."""
    texts = [entry.get("expression") or entry["license"].get("id") or entry["license"]["name"] for entry in entries]
    if len(texts) == 1 and not licenses.is_expression(texts[0]):
        return {"license": {"name": texts[0]}}
    terms = (licenses.terms(text) if licenses.is_expression(text) else [_own_id(text)] for text in texts)
    return {"expression": all_of([term for some in terms for term in some])}


def _own_id(name: str) -> str:
    return "LicenseRef-" + (re.sub(r"[^A-Za-z0-9.]+", "-", name).strip("-")[:200] or "unknown")


def _mark(input_hash: str) -> str:
    return f"urn:ingest-kit:{input_hash}"


def _suffix(input_hash: str) -> str:
    return f"({input_hash[: len(PREFIX) + _HASH_DIGITS]})"


def _fit(text: str | None, units: int = _MAX_NAME_UNITS) -> str | None:
    """An upload trims a name and a look-up does not. Both columns hold 255 printable UTF-16 units."""
    printable = "".join(" " if unicodedata.category(letter)[0] == "C" else letter for letter in (text or "")[:1024])
    return printable.strip().encode("utf-16-le")[: 2 * units].decode("utf-16-le", errors="ignore").strip() or None
