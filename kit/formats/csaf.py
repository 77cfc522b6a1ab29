"""CSAF 2.0: a publisher's advisory. Each product status of each vulnerability becomes a statement."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TypeVar

from msgspec import field
from msgspec.structs import replace

from kit.formats import findings
from kit.formats.builder import RecordBuilder
from kit.formats.csaf_products import Named, Products, Tree, Wire
from kit.formats.versions import Versions
from kit.model import stated_cpes, tracking
from kit.model.record import CLEARING, Finding, Severity, Target, Tool, VexStatus
from kit.parsing import jsonio
from kit.parsing.wire import Essential

ADAPTER_VERSION = "1"
VERSIONS = Versions(oldest=(2, 0), current=(2, 0), newest=(2, 0))
T = TypeVar("T")
_STATUSES: dict[str, tuple[VexStatus, Literal["first", "last"] | None]] = {
    "first_affected": ("affected", "first"),
    "known_affected": ("affected", None),
    "last_affected": ("affected", "last"),
    "first_fixed": ("fixed", "first"),
    "fixed": ("fixed", None),
    "recommended": ("fixed", None),
    "known_not_affected": ("not_affected", None),
    "under_investigation": ("under_investigation", None),
    "unknown": ("under_investigation", None),
}
_REMEDIES = "vendor_fix", "mitigation", "workaround"
"""The most useful first. The other categories say that there is none."""
_LONGEST_TEXT = 400
"""Each of thousands of products repeats it."""
_CVE = re.compile(r"CVE-\d{4}-\d{4,}", re.IGNORECASE)
_ID = re.compile(r"[A-Za-z][\w.:#-]{2,99}")
_GLOBAL_ID = re.compile(r"(?:GHSA|GO|PYSEC|RUSTSEC|GSD|OSV|EUVD)-")
"""Each of these is one flaw, whoever cites it. A vendor's ticket may be several, or another vendor's too."""
_NO_STATUS = "The advisory gives no product's status."


class Publisher(Wire):
    namespace: str
    name: str | None = None


class Engine(Wire):
    name: str
    version: str | None = None


class Generator(Wire):
    engine: Engine | None = None


class Tracking(Wire):
    id: str
    version: str | int | None = None
    current_release_date: str | None = None
    generator: Generator | None = None


class Text(Wire):
    text: str


class Header(Wire):
    csaf_version: str
    publisher: Publisher
    tracking: Tracking
    title: str | None = None
    aggregate_severity: Text | None = None


class Remark(Wire):
    """A flag, a threat or a remediation."""

    category: str | None = None
    label: str | None = None
    details: str | None = None
    url: str | None = None
    product_ids: tuple[str, ...] = ()
    group_ids: tuple[str, ...] = ()


class Cvss(Wire):
    base_score: findings.Score = field(default=None, name="baseScore")


class Score(Wire):
    products: tuple[str, ...] = ()
    cvss_v2: Cvss | None = None
    cvss_v3: Cvss | None = None


class Vulnerability(Wire):
    cve: Essential[str | None] = None
    ids: tuple[Text, ...] = ()
    title: str | None = None
    product_status: Essential[dict[str, tuple[str, ...]]] = field(default_factory=dict)
    flags: tuple[Remark, ...] = ()
    threats: tuple[Remark, ...] = ()
    remediations: tuple[Remark, ...] = ()
    scores: tuple[Score, ...] = ()


class Csaf(Wire):
    """The parts of a CSAF document that we read."""

    document: Header
    product_tree: Essential[Tree | None] = None
    vulnerabilities: Essential[tuple[Vulnerability, ...]] = ()


SCHEMAS = {"input-csaf": Csaf}


def validate(out: RecordBuilder) -> Csaf:
    header = jsonio.peek(out.document.members.get("document"), jsonio.Members) or {}
    VERSIONS.check_member(header.get("csaf_version"), "/document/csaf_version", out)
    return out.decode(Csaf)


def normalize(csaf: Csaf, out: RecordBuilder) -> None:
    header, tracked = csaf.document, csaf.document.tracking
    engine = tracked.generator.engine if tracked.generator else None
    out.inventory = False
    out.author, out.tool = header.publisher.name or None, Tool(engine.name, engine.version) if engine else None
    out.serial, out.revision = (
        tracking.serial(header.publisher.namespace, tracked.id),
        tracking.revision(tracked.version),
    )
    out.created = out.instant(tracked.current_release_date, "/document/tracking/current_release_date")
    products = Products(csaf.product_tree or Tree(), out)
    # That of several vulnerabilities is only the worst one's.
    overall = _rating(header.aggregate_severity.text) if header.aggregate_severity else None
    overall = overall if len(csaf.vulnerabilities) == 1 else None
    for index, (entry, named) in enumerate(zip(csaf.vulnerabilities, _named(csaf), strict=True)):
        said = _Vulnerability(entry, f"/vulnerabilities/{index}", products, out)
        for finding in said.statements(replace(named, severity=overall or "unknown", timestamp=out.created)):
            out.add_finding(finding)


def _named(csaf: Csaf) -> Iterator[Finding]:
    """Each vulnerability's ids. One that has none goes by the advisory's, with its number if there are several."""
    advisory, entries = csaf.document.tracking.id.strip(), csaf.vulnerabilities
    stated = [[text for one in entry.ids if _ID.fullmatch(text := one.text.strip())] for entry in entries]
    uses = Counter(text for ids in stated for text in set(ids))
    for number, (entry, ids) in enumerate(zip(entries, stated, strict=True), 1):
        own = sorted((text for text in ids if uses[text] == 1), key=lambda text: not _CVE.fullmatch(text))
        name = (entry.cve or "").strip().upper() or next(iter(own), f"{advisory}#{number}" if entries[1:] else advisory)
        aliases = {text for text in own if _GLOBAL_ID.match(text)} - {name}
        related = {text for text in (*ids, advisory) if text and not _CVE.fullmatch(text)} - {name, *aliases}
        yield Finding(id=name, aliases=tuple(sorted(aliases)), related=tuple(sorted(related)), severity="unknown")


def _rating(text: str | None) -> Severity | None:
    return findings.SEVERITIES.get((text or "").strip().lower())


class _Vulnerability:
    """Each of its tables is by product id. None stands for the products that have no entry of their own."""

    def __init__(self, entry: Vulnerability, at: str, products: Products, out: RecordBuilder) -> None:
        self._entry, self._at, self._products, self._out = entry, at, products, out
        impacts = [threat for threat in entry.threats if threat.category == "impact"]
        remedies = sorted(entry.remediations, key=lambda one: (*_REMEDIES, one.category).index(one.category))
        self._flags = self._by_product((flag, flag.label) for flag in entry.flags)
        self._ratings = self._by_product((one, _rating(one.details)) for one in impacts)
        self._reasons = self._by_product((one, _short(one.details)) for one in impacts if not _rating(one.details))
        self._actions = self._by_product((one, _action(one)) for one in remedies)
        self._scores = self._scores_by_product()

    def statements(self, named: Finding) -> Iterator[Finding]:
        listed = self._listed()
        if not listed:
            yield replace(self._rated(named, None), status="under_investigation", detail=_NO_STATUS)
        statuses = Counter(product for product, _ in {(product, _STATUSES[group][0]) for product, group in listed})
        for product, group in listed:
            (status, edge), at = _STATUSES[group], f"{self._at}/product_status/{group}"
            clears, is_contradicted = status in CLEARING, statuses[product] > 1
            if is_contradicted and clears:
                self._out.unmapped(at, "status_contradicted", product)
            said = replace(
                self._rated(named, product),
                action=None if clears else _of(self._actions, product),
                detail=_of(self._reasons, product) or (None if clears else _short(self._entry.title)),
                edge=edge,
                justification=_of(self._flags, product) if status == "not_affected" else None,
                status=status,
            )
            for one in self._products.readings(product, at):
                is_sound = one.is_whole and named.timestamp and not is_contradicted
                unreadable = clears and not (is_sound and (status != "fixed" or _says_which_release(one)))
                yield replace(
                    said, component=one.component, product=one.product, installed=one.installed, unreadable=unreadable
                )

    def _listed(self) -> list[tuple[str, str]]:
        """Each product id with its group. A publisher may recommend a product of any status, even an affected one."""
        listed = []
        for group, ids in self._entry.product_status.items():
            if group not in _STATUSES:
                self._out.unmapped(f"{self._at}/product_status", "status_unknown", group)
            listed += [(product, group if group in _STATUSES else "unknown") for product in ids]
        with_status = {product for product, group in listed if group != "recommended"}
        return [(product, group) for product, group in listed if group != "recommended" or product not in with_status]

    def _rated(self, named: Finding, product: str | None) -> Finding:
        rating, score = _of(self._ratings, product), _of(self._scores, product)
        rated = findings.rated([named.id], [rating or named.severity], score)
        return replace(named, score=rated.score, severity=rated.severity)

    def _by_product(self, remarks: Iterable[tuple[Remark, T | None]]) -> dict[str | None, T]:
        """The first for each."""
        found: dict[str | None, T] = {}
        for remark, value in remarks:
            ids: Sequence[str | None] = [*remark.product_ids, *self._products.of_groups(remark.group_ids)]
            for product in ids if remark.product_ids or remark.group_ids else [None]:
                if value:
                    found.setdefault(product, value)
        return found

    def _scores_by_product(self) -> dict[str | None, float]:
        stated: dict[str | None, list[tuple[bool, float | None]]] = {}
        for index, score in enumerate(self._entry.scores):
            for name, cvss in ("cvss_v2", score.cvss_v2), ("cvss_v3", score.cvss_v3):
                at = f"{self._at}/scores/{index}/{name}/baseScore"
                if cvss and (number := findings.number(cvss.base_score, at, self._out)) is not None:
                    for product in (*score.products, None):
                        stated.setdefault(product, []).append((name == "cvss_v2", number))
        return {product: findings.newest_highest(scores) or 0 for product, scores in stated.items()}


def _of(by_product: dict[str | None, T], product: str | None) -> T | None:
    return by_product.get(product, by_product.get(None))


def _short(text: str | None) -> str | None:
    return jsonio.clipped(" ".join((text or "").split()), _LONGEST_TEXT) or None


def _action(remedy: Remark) -> str | None:
    return " ".join(filter(None, [_short(remedy.details), _short(remedy.url)])) or None


def _says_which_release(named: Named) -> bool:
    """A fix is in some releases only, so "fixed" without any cannot mean them all."""
    return any(map(_is_release, filter(None, [named.component, named.product])))


def _is_release(target: Target) -> bool:
    in_cpe = any(stated_cpes.fields(text)[3] not in stated_cpes.ANY for text in target.cpes)
    return bool(target.version or target.hashes or in_cpe)
