"""The first view of the inventory: what to act on, and how much is known. It needs no script."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kit.inventory.state import cves
from kit.model.record import SEVERITIES
from kit.report.checking import Checked
from kit.report.findings import Claim
from kit.report.survey import Document, Survey
from kit.text import counted

_ACTIONS = 8
_BARS = 6
_ALWAYS_SHOWN = SEVERITIES[: SEVERITIES.index("low") + 1]


class Bar(NamedTuple):
    label: str
    number: int
    tone: str
    view: str
    filters: dict[str, str]
    """With `view`, the list that it counts."""


class Action(NamedTuple):
    """Open findings that agree in all that the row shows."""

    claim: Claim
    package: str
    documents: list[Document]
    """One for each finding."""

    @property
    def filters(self) -> dict[str, str]:
        claim = self.claim
        marks = {"uncertain": "yes" if claim.uncertain else "no", "exploited": "yes" if claim.exploited else "no"}
        return {"id": claim.id, "severity": claim.severity, "package": self.package, "fix": claim.fix or "", **marks}

    @property
    def aliases(self) -> list[str]:
        return sorted(cves(self.claim.aliases))

    @property
    def releases(self) -> list[Document]:
        return list({(one.product, one.version, *one.signers): one for one in self.documents}.values())


class Overview:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._claims, self.ranks = survey, list(survey.findings.claims), survey.findings.ranks()
        self.has_kev = any(feed.kind == "kev" for feed in survey.feeds)
        self.left_out = [document for document in survey.documents if document.left_out]
        self._products: defaultdict[str, list[Document]] = defaultdict(list)
        stated: Counter[int] = Counter()
        for document in survey.documents:
            stated.update(document.findings[::3])
            if not (document.left_out or document.is_loose):
                self._products[document.product].append(document)
        self._open = {number: count for number, count in stated.items() if self._claims[number].state == "open"}
        self.open_findings = sum(self._open.values())
        self.overruled = sum(count for number, count in stated.items() if self._claims[number].state == "overruled")
        self.statements = stated.total() - self.open_findings - self.overruled
        """Lines of VEX documents that do not clear."""
        self.exploited = sum(count for number, count in self._open.items() if self._claims[number].exploited)

        products = self._products.values()
        self.products = len(products)
        self.affected = sum(any(not self._open.keys().isdisjoint(d.findings[::3]) for d in some) for some in products)
        self.checked = Counter(map(_checked, products))
        self.unchecked = self.products - self.checked["full"]
        self.unsigned = sum(any(not one.signers for one in some) for some in products)
        self.incomplete = sum(any(one.meets and not one.meets["ntia-2021"] for one in some) for some in products)
        self.has_quality = any(document.meets for document in survey.documents)
        self.only_reported = [some[0] for some in products if not any(one.is_sbom for one in some)]
        """Of products without an SBOM."""

    @property
    def headline(self) -> str:
        products, gaps = counted(self.products, "product"), len(self._survey.blind_spots.gaps)
        if self.affected:
            return f"{self.affected:,} of {products} {'needs' if self.affected == 1 else 'need'} attention"
        if statements := self.statements or len(self._survey.blind_spots.unanswered):
            return f"No open finding is known, but see {counted(statements, 'VEX statement')}"
        if not self.products:
            return "No current product is known"
        if self.unchecked:
            return f"No open finding is known, but {self.unchecked:,} of {products} could not be fully checked"
        return f"No open finding in {products}" + (f", but {counted(gaps, 'gap')} to close" if gaps else "")

    def actions(self) -> list[Action]:
        """The most urgent. A row holds only what is true of each of its findings."""
        claims, affected = self._claims, list(self._survey.findings.affected)
        urgent = dict.fromkeys(claims[number].id for number in sorted(self._open, key=self.ranks.__getitem__))
        ids = set(list(urgent)[:_ACTIONS])
        wanted = {number for number in self._open if claims[number].id in ids}
        found = [
            (self.ranks[number], Action(claims[number], affected[package], []), document)
            for document in self._survey.documents
            for number, package in zip(document.findings[::3], document.findings[1::3], strict=True)
            if number in wanted
        ]
        actions: dict[tuple[str, ...], Action] = {}
        for _, action, document in sorted(found, key=lambda one: one[0]):
            actions.setdefault(tuple(action.filters.values()), action).documents.append(document)
        return list(actions.values())[:_ACTIONS]

    def severity_bars(self) -> Iterator[Bar]:
        counts: Counter[str] = Counter()
        for number, count in self._open.items():
            counts[self._claims[number].severity] += count
        for severity in SEVERITIES:
            if counts[severity] or severity in _ALWAYS_SHOWN:
                label = "Unrated" if severity == "unknown" else severity.capitalize()
                yield Bar(label, counts[severity], severity, "findings", {"severity": severity})

    def license_bars(self) -> list[Bar]:
        bars = [
            Bar(name, len(products), "plain", "licence", {"name": name})
            for name, products in self._survey.licenses.items()
        ]
        return sorted(bars, key=lambda bar: (-bar.number, bar.label))[:_BARS]

    def product_bars(self) -> list[Bar]:
        bars = [
            Bar("All products", self.products, "muted", "products", {}),
            Bar("With open findings", self.affected, "bad", "products", {"show": "attention"}),
            Bar("Not fully checked", self.unchecked, "warn", "products", {"show": "unchecked"}),
            Bar("Unsigned", self.unsigned, "warn", "products", {"show": "unsigned"}),
        ]
        lacking = Bar("SBOM incomplete", self.incomplete, "warn", "products", {"show": "incomplete"})
        return [*bars, lacking] if self.has_quality else bars


def _checked(documents: list[Document]) -> Checked:
    states = {document.checked for document in documents if document.checked}
    return "part" if len(states) > 1 else next(iter(states), "none")
