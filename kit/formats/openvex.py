"""OpenVEX: statements about products, and no inventory. 0.0.1 has plain strings where 0.2.0 has objects."""

from collections.abc import Sequence

from msgspec import Struct, field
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


class _Wire(Struct, gc=False):
    pass


class Vulnerability(_Wire):
    name: str
    aliases: tuple[str, ...] = ()


class Component(_Wire):
    id: str | None = field(default=None, name="@id")
    identifiers: dict[str, str] = {}
    hashes: dict[str, str] = {}
    subcomponents: Essential["tuple[str | Component, ...]"] = ()


class Statement(_Wire):
    """Products and subcomponents are essential: without one, a statement would cover more than it says."""

    vulnerability: str | Vulnerability
    status: str
    products: Essential[tuple[str | Component, ...]] = ()
    subcomponents: Essential[tuple[str | Component, ...]] = ()
    justification: str | None = None
    impact_statement: str | None = None
    timestamp: str | None = None
    last_updated: str | None = None


class Vex(_Wire):
    """The parts of an OpenVEX document that we read."""

    context: str = field(name="@context")
    statements: list[Statement] | None
    author: str | None = None
    timestamp: str | None = None
    last_updated: str | None = None
    tooling: str | None = None


SCHEMAS = {"input-openvex": Vex}


def validate(out: RecordBuilder) -> Vex:
    version = jsonio.peek_at(out.document.members, "@context").partition("/ns")[2].strip("/ ")
    if version:
        VERSIONS.check(version.removeprefix("v"), "/@context", out)
    else:
        out.superseded = True  # 0.0.1 had no suffix.
    return out.decode(Vex)


def normalize(vex: Vex, out: RecordBuilder) -> None:
    out.inventory = False
    out.author, out.tool = vex.author or None, tool(vex.tooling)
    issued = out.instant(vex.timestamp, "/timestamp")
    out.created = out.instant(vex.last_updated, "/last_updated") or issued
    attested = findings.attested(out)
    for index, entry in enumerate(vex.statements or ()):
        _statement(entry, f"/statements/{index}", issued or out.created, attested, out)


def _statement(
    entry: Statement, at: str, issued: str | None, attested: Sequence[model.Target], out: RecordBuilder
) -> None:
    named = entry.vulnerability
    updated, stated = (
        out.instant(entry.last_updated, f"{at}/last_updated"),
        out.instant(entry.timestamp, f"{at}/timestamp"),
    )
    finding = replace(
        findings.rated([named] if isinstance(named, str) else [named.name, *named.aliases]),
        justification=entry.justification or entry.impact_statement or None,
        status=findings.status(entry.status, f"{at}/status", out),
        timestamp=updated or stated or issued,
    )
    shared = _targets(entry.subcomponents, f"{at}/subcomponents", out)
    products: list[tuple[model.Target | None, list[model.Target]]] = []
    for index, product in enumerate(entry.products):
        path, own = f"{at}/products/{index}", () if isinstance(product, str) else product.subcomponents
        products.append((_target(product, path, out), _targets(own, f"{path}/subcomponents", out) or shared))
    for whole, parts in products or [(subject, shared) for subject in attested] or [(None, shared)]:
        for part in parts:
            out.add_finding(replace(finding, component=part, product=whole))
        if not parts:
            out.add_finding(replace(finding, component=whole))


def _targets(entries: Sequence[str | Component], at: str, out: RecordBuilder) -> list[model.Target]:
    return [_target(entry, f"{at}/{index}", out) for index, entry in enumerate(entries)]


def _target(entry: str | Component, at: str, out: RecordBuilder) -> model.Target:
    entry = Component(entry) if isinstance(entry, str) else entry
    digest = findings.best_digest(out.hashes(entry.hashes.items(), at, "/hashes")) if entry.hashes else None
    for text in filter(None, (entry.identifiers.get("purl"), entry.id)):
        if named := findings.purl_target(text, None if text == entry.id else entry.id):
            return replace(named, version=digest) if digest and not named.version else named
        if text.startswith("pkg:"):
            out.unmapped(at, "purl_invalid", text)
    return model.Target(ref=entry.id or min(entry.identifiers.values(), default=None), version=digest)
