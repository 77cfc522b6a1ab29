"""The site's triage decisions as OpenVEX: what each decides now, release by release."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from kit import __version__
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.export.fields import Json, stated
from kit.hashing import PREFIX, b3
from kit.inventory import refs
from kit.inventory.answer import Match, Package
from kit.inventory.products import ProductFile, Products
from kit.inventory.state import States, cves
from kit.inventory.triage import date_of, decided_matches
from kit.inventory.view import View
from kit.model import purl
from kit.model.decisions import Triage
from kit.model.record import Component
from kit.parsing import jsonio

_UNDATED = "1970-01-01T00:00:00Z"


class _About(NamedTuple):
    product: str
    part: str | None


def render(view: View, as_of: str | None, author: str, ref: str | None, notify: Callable[[str], None]) -> bytes:
    """With `ref` the file is for that release alone, and may therefore name packages without their product."""
    products, states = Products(view), States(view)
    if ref is not None and len(releases := {str(one.release) for one in refs.accepted_files(view, products, ref)}) > 1:
        raise refs.several(releases, "Several releases fit, and one is needed.")
    decided = decided_matches(view, products.decisions, () if ref is None else (ref,), everything=True)
    if not decided:
        message = "No triage decision decides a finding, and OpenVEX has no empty document."
        raise KitError(Code.NOT_FOUND, message, remedy="`ingest-kit triage list` shows the decisions.")
    statements, unnamed = [], set()
    for entry, matches in sorted(decided.items()):
        triage, about, aliases = products.decisions.triaged[entry], set[_About](), set[str]()
        for match, file in _placed(products, matches):
            assert match.finding
            aliases.update(states.aliases_decided(triage.vulnerability, match.finding) or ())
            product, part = _purl(file.summary.subject, file.release.product, file.release.version), _part(match)
            about.add(_About(product, part))
            if not (file.summary.subject and _is_exact(file.summary.subject.purl)):
                unnamed.add(str(file.release))
                about.update([_About(part, None)] if part and ref is not None else [])
        statements.append(_statement(triage, date_of(view, entry), aliases, about))
    if unnamed and ref is None:
        names = ", ".join(sorted(unnamed)[:5]) + (" and more" if len(unnamed) > 5 else "")
        notify(f"Scanners know a product only by a purl with a version, which these lack: {names}.")
        notify("`--product NAME@VERSION` writes a file that they apply, for scans of that release alone.")
    dates = (str(statement.get("timestamp", _UNDATED)) for statement in statements)
    body = {"author": author, "timestamp": as_of or max(dates), "version": 1, "tooling": f"ingest-kit {__version__}"}
    identifier = "urn:ingest-kit:triage:" + b3(jsonio.encode([body, statements])).removeprefix(PREFIX)
    document = {"@context": "https://openvex.dev/ns/v0.2.0", "@id": identifier, **body, "statements": statements}
    return msgspec.json.format(jsonio.encode(document), indent=2) + b"\n"


def _placed(products: Products, matches: list[Match]) -> Iterator[tuple[Match, ProductFile]]:
    for match in matches:
        assert match.release
        for file in products.files(match.release.product):
            if (file.arrival.input, file.arrival.input_hash) == (match.input, match.input_hash):
                yield match, file


def _statement(triage: Triage, date: str | None, aliases: set[str], about: set[_About]) -> Json:
    parts: defaultdict[str, list[Json]] = defaultdict(list)
    for product, part in sorted(about, key=lambda one: (one.product, one.part or "")):
        parts[product] += [{"@id": part}] if part else []
    if len(cves([triage.vulnerability, *aliases])) > 1:  # An advisory's CVEs are no aliases of it.
        aliases = set()
    reason = {"not_affected": "impact_statement", "affected": "action_statement"}.get(triage.status, "status_notes")
    return stated(
        {
            "vulnerability": stated({"name": triage.vulnerability, "aliases": sorted(aliases)}),
            "timestamp": date,
            "products": [stated({"@id": product, "subcomponents": inside}) for product, inside in parts.items()],
            "status": triage.status,
            "justification": triage.justification,
            reason: triage.reason,
        }
    )


def _part(match: Match) -> str | None:
    package = match.component
    name = "/".join(filter(None, [package.group, package.name]))
    return _purl(package, name, package.version) if name or package.purl else None


def _is_exact(text: str | None) -> bool:
    parsed = purl.parse(text) if text else None
    return bool(parsed and parsed.version)


def _purl(package: Component | Package | None, name: str, version: str | None) -> str:
    """With its version, since one without stands for all."""
    if package and package.purl and (parsed := purl.parse(package.purl)):
        return str(parsed._replace(version=parsed.version or version))
    namespace, _, name = name.rpartition("/")
    return str(purl.Purl("generic", namespace or None, name, version))
