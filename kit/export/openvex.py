"""The site's triage decisions as OpenVEX: what each decides now, release by release."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

import msgspec

from kit import __version__
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.export.fields import Json, stated
from kit.hashing import PREFIX, b3
from kit.inventory.answer import Match, Package, Query
from kit.inventory.find import Search
from kit.inventory.products import ProductFile, Products
from kit.inventory.state import States, cves
from kit.inventory.triage import date_of, decided_matches
from kit.inventory.triaged import package_key
from kit.inventory.view import View
from kit.model import purl
from kit.model.decisions import PackageKey, Triage
from kit.model.record import CLEARING, Component
from kit.parsing import jsonio

_UNDATED = "1970-01-01T00:00:00Z"


def render(view: View, as_of: str | None, author: str, ref: str | None, notify: Callable[[str], None]) -> bytes:
    """`ref` narrows it to a product or a release."""
    products, states, within = Products(view), States(view), () if ref is None else (ref,)
    if not (decided := decided_matches(view, products.decisions, within, everything=True)):
        message = "No triage decision decides a finding, and OpenVEX has no empty document."
        raise KitError(Code.NOT_FOUND, message, remedy="`ingest-kit triage list` shows the decisions.")
    releases, statements, held_back = _Releases(view, products, within), [], []
    for entry, matches in sorted(decided.items()):
        triage, aliases = products.decisions.triaged[entry], set[str]()
        about = defaultdict[str, set[str | None]](set)
        for match in matches:
            if not (file := releases.file_of(match)):
                continue
            assert match.finding
            aliases.update(states.aliases_decided(triage.vulnerability, match.finding) or ())
            about[_purl(file.summary.subject, file.release.product, file.release.version)].add(_part(match))
        entries = [_product(product, parts) for product, parts in sorted(about.items())]
        inside = {part: product for product, parts in sorted(about.items()) for part in parts if part}
        for part in sorted(inside) if triage.status in CLEARING else ():
            if releases.is_cleared_everywhere(triage.vulnerability, part):
                # Trivy forgets an SBOM's own product, and goes by `@id`. `identifiers` still names it.
                entries.append(_product(part, {part}) | {"identifiers": {"purl": inside[part]}})
            else:
                held_back.append(entry)
        statements.append(_statement(triage, date_of(view, entry), aliases, entries))
    if held_back:
        numbers = ", ".join(map(str, dict.fromkeys(held_back)))
        notify(f"Trivy will not apply these entries, since it would also clear other releases: {numbers}.")
        notify("`--product NAME@VERSION` writes a file that it applies, for scans of that release alone.")
    dates = (str(statement.get("timestamp", _UNDATED)) for statement in statements)
    body = {"author": author, "timestamp": as_of or max(dates), "version": 1, "tooling": f"ingest-kit {__version__}"}
    identifier = "urn:ingest-kit:triage:" + b3(jsonio.encode([body, statements])).removeprefix(PREFIX)
    document = {"@context": "https://openvex.dev/ns/v0.2.0", "@id": identifier, **body, "statements": statements}
    return msgspec.json.format(jsonio.encode(document), indent=2) + b"\n"


class _Releases:
    """Many decisions share a product, a package or a vulnerability, so each is searched for once."""

    def __init__(self, view: View, products: Products, within: tuple[str, ...]) -> None:
        self._view, self._products, self._within = view, products, within
        self._earlier: Search | None = None
        self._files, self._holding, self._states = (
            cache(self._files_of),
            cache(self._holders_of),
            cache(self._states_of),
        )
        self.is_cleared_everywhere = cache(self._is_cleared_everywhere)

    def file_of(self, match: Match) -> ProductFile | None:
        return self._files(match.release.product).get((match.input, match.input_hash)) if match.release else None

    def _is_cleared_everywhere(self, vulnerability: str, part: str) -> bool:
        """Whether it is overruled in each release that holds the package, scanned or not."""
        holding, by_package = self._holding(part), self._states(vulnerability)
        packages = {package_key(match.component) for match in holding}
        states = {(match.release, match.state) for package in packages for match in by_package.get(package, ())}
        return all((one.release, "overruled") in states and (one.release, "open") not in states for one in holding)

    def _files_of(self, product: str) -> dict[tuple[str, str], ProductFile]:
        return {(file.arrival.input, file.arrival.input_hash): file for file in self._products.files(product)}

    def _holders_of(self, part: str) -> list[Match]:
        return list(self._search(Query((part,), kind="purl", products=self._within)))

    def _states_of(self, vulnerability: str) -> dict[PackageKey, list[Match]]:
        found = defaultdict(list)
        for match in self._search(Query((vulnerability,), kind="vulnerability", products=self._within)):
            found[package_key(match.component)].append(match)
        return found

    def _search(self, query: Query) -> Iterator[Match]:
        self._earlier = Search(self._view, query, self._earlier)
        return self._earlier.matches()


def _product(identifier: str, parts: set[str | None]) -> Json:
    return stated({"@id": identifier, "subcomponents": [{"@id": part} for part in sorted(filter(None, parts))]})


def _statement(triage: Triage, date: str | None, aliases: set[str], products: list[Json]) -> Json:
    if len(cves([triage.vulnerability, *aliases])) > 1:  # An advisory's CVEs are no aliases of it.
        aliases = set()
    reason = {"not_affected": "impact_statement", "affected": "action_statement"}.get(triage.status, "status_notes")
    return stated(
        {
            "vulnerability": stated({"name": triage.vulnerability, "aliases": sorted(aliases)}),
            "timestamp": date,
            "products": products,
            "status": triage.status,
            "justification": triage.justification,
            reason: triage.reason,
        }
    )


def _part(match: Match) -> str | None:
    package = match.component
    name = "/".join(filter(None, [package.group, package.name]))
    return _purl(package, name, package.version) if name or package.purl else None


def _purl(package: Component | Package | None, name: str, version: str | None) -> str:
    """With its version, since one without stands for all."""
    if package and package.purl and (parsed := purl.parse(package.purl)):
        return str(parsed._replace(version=parsed.version or version))
    namespace, _, name = name.rpartition("/")
    return str(purl.Purl("generic", namespace or None, name, version))
