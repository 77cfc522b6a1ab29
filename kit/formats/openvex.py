"""OpenVEX: statements about products, and no inventory. 0.0.1 has plain strings where 0.2.0 has objects."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from kit.formats import findings
from kit.formats.builder import RecordBuilder
from kit.formats.parties import tool
from kit.formats.versions import Versions
from kit.model import record as model
from kit.parsing import jsonio
from kit.parsing.wire import Essential

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(0, 0), current=(0, 2), newest=(0, 2))
_VULNERABILITY_ID = re.compile(r"(?:^|[/=#])([A-Za-z]+-\w+(?:[-:]\w+)*)")
"""In an address such as `https://nvd.nist.gov/vuln/detail/CVE-2021-44228`."""


class _Wire(Struct, gc=False):
    pass


class Vulnerability(_Wire):
    name: str | None = None
    id: str | None = field(default=None, name="@id")
    aliases: tuple[str, ...] = ()


class Component(_Wire):
    id: str | None = field(default=None, name="@id")
    identifiers: Raw = field(default_factory=Raw)
    hashes: Raw = field(default_factory=Raw)
    """Both are objects of strings. They are read apart, since a statement that lost one clears nothing."""
    subcomponents: Essential["tuple[str | Component, ...]"] = ()


class Statement(_Wire):
    """Products and subcomponents are essential: without one, a statement would cover more than it says."""

    vulnerability: str | Vulnerability
    status: str
    products: Essential[tuple[str | Component, ...]] = ()
    subcomponents: Essential[tuple[str | Component, ...]] = ()
    justification: str | None = None
    impact_statement: str | None = None
    action_statement: str | None = None
    status_notes: str | None = None
    timestamp: str | float | None = None
    last_updated: str | None = None


class Vex(_Wire):
    """The parts of an OpenVEX document that we read."""

    context: str = field(name="@context")
    statements: list[Statement] | None
    id: str | None = field(default=None, name="@id")
    version: int | str | None = None
    author: str | None = None
    timestamp: str | None = None
    last_updated: str | None = None
    tooling: str | None = None


class _Named(NamedTuple):
    target: model.Target | None
    is_whole: bool = True
    """All that the statement says of it could be read."""


SCHEMAS = {"input-openvex": Vex}


def validate(out: RecordBuilder) -> Vex:
    members = out.document.members
    if "@context" not in members:  # Canonical puts the header under `metadata`.
        members = (jsonio.peek(members.get("metadata"), jsonio.Members) or {}) | members
    version = jsonio.peek_at(members, "@context").partition("/ns")[2].strip("/ ")
    if version:
        VERSIONS.check(version.removeprefix("v"), "/@context", out)
    else:
        out.superseded = True  # 0.0.1 had no suffix.
    return out.decode(Vex, members)


def normalize(vex: Vex, out: RecordBuilder) -> None:
    out.inventory = False
    out.author, out.tool = vex.author or None, tool(vex.tooling)
    out.serial, out.revision = vex.id or None, findings.revision(vex.version)
    issued = out.instant(vex.timestamp, "/timestamp")
    out.created = out.instant(vex.last_updated, "/last_updated") or issued
    attested = findings.attested(out)
    for index, entry in enumerate(vex.statements or ()):
        _statement(entry, f"/statements/{index}", issued or out.created, attested, out)


def _statement(
    entry: Statement, at: str, issued: str | None, attested: Sequence[model.Target], out: RecordBuilder
) -> None:
    if not (ids := _ids(entry.vulnerability)):
        out.unmapped(f"{at}/vulnerability", "id_missing", jsonio.encode(entry.vulnerability).decode())
        return
    updated = out.instant(entry.last_updated, f"{at}/last_updated")
    stated = out.instant(str(entry.timestamp), f"{at}/timestamp") if entry.timestamp else issued or updated
    status = findings.status(entry.status, f"{at}/status", out)
    finding = replace(
        findings.rated(ids),
        action=entry.action_statement or None,
        detail=entry.impact_statement or entry.status_notes or None,
        justification=entry.justification or entry.impact_statement or None,
        status=status,
        timestamp=stated,
    )
    shared = _targets(entry.subcomponents, f"{at}/subcomponents", out)
    products: list[tuple[_Named, list[_Named]]] = []
    for index, product in enumerate(entry.products):
        path, own = f"{at}/products/{index}", () if isinstance(product, str) else product.subcomponents
        products.append((_target(product, path, out), _targets(own, f"{path}/subcomponents", out) or shared))
    for whole, parts in products or [(_Named(subject), shared) for subject in attested] or [(_Named(None), shared)]:
        for component, inside in [(part, whole) for part in parts] or [(whole, _Named(None))]:
            is_whole = component.is_whole and inside.is_whole and (stated or not entry.timestamp)
            unreadable = status in model.CLEARING and not is_whole
            out.add_finding(replace(finding, component=component.target, product=inside.target, unreadable=unreadable))


def _ids(named: str | Vulnerability) -> list[str]:
    named = Vulnerability(named) if isinstance(named, str) else named
    found = _VULNERABILITY_ID.findall((named.id or "")[-512:])
    name = named.name or (found[-1] if found else named.id)
    return [name, *named.aliases] if name else []


def _targets(entries: Sequence[str | Component], at: str, out: RecordBuilder) -> list[_Named]:
    return [_target(entry, f"{at}/{index}", out) for index, entry in enumerate(entries)]


def _target(entry: str | Component, at: str, out: RecordBuilder) -> _Named:
    entry = Component(entry) if isinstance(entry, str) else entry
    identifiers, stated = (
        _strings(entry.identifiers, f"{at}/identifiers", out),
        _strings(entry.hashes, f"{at}/hashes", out),
    )
    is_whole = identifiers is not None and stated is not None
    identifiers, stated = identifiers or {}, stated or {}
    hashes = out.hashes(stated.items(), at, "/hashes")
    is_whole &= len(hashes) == len(stated)
    cpes = tuple(sorted({text for text in (*identifiers.values(), entry.id or "") if text.startswith("cpe:")}))
    target = model.Target(ref=entry.id or min(identifiers.values(), default=None))
    for text in filter(None, (identifiers.get("purl"), entry.id)):
        if named := findings.purl_target(text, None if text == entry.id else entry.id):
            target = named
            break
        if text.startswith("pkg:") or text != entry.id:
            out.unmapped(at, "purl_invalid", text)
            is_whole = False
    version = target.version or findings.best_digest(hashes)
    return _Named(replace(target, cpes=cpes, hashes=hashes, version=version), is_whole)


def _strings(raw: Raw, at: str, out: RecordBuilder) -> dict[str, str] | None:
    """None if it is malformed."""
    found: dict[str, str] | None = {} if bytes(raw) in (b"", b"null") else jsonio.peek(raw, dict[str, str])
    if found is None:
        out.unmapped(at, "malformed", bytes(raw).decode(errors="replace"))
    return found
