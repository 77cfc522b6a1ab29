"""The findings of all documents. Two documents share a claim only if every word of it is true of both."""

from collections.abc import Iterator

from msgspec import Struct

from kit.inventory import wording
from kit.inventory.answer import Match, State, Statement
from kit.inventory.scan import urgency
from kit.inventory.view import label
from kit.model.record import Severity
from kit.report.numbering import Numbering
from kit.report.packages import full_name
from kit.text import titled


class Claim(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True, gc=False):
    """What `scan` says of a finding, apart from its product and its package."""

    id: str
    aliases: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    advisories: tuple[str, ...] = ()
    severity: Severity
    score: float | None = None
    fix: str | None = None
    exploited: bool = False
    epss: float | None = None
    state: State | None
    uncertain: str | None = None
    notes: tuple[str, ...] = ()
    """The decision and the statements about it, with their reasons."""
    found_in: str | None = None


class FindingTable:
    def __init__(self) -> None:
        self.claims: Numbering[Claim] = Numbering()
        self.affected: Numbering[str] = Numbering()
        self.paths: Numbering[str] = Numbering()
        self._urgencies: list[tuple[object, ...]] = []

    def numbers(self, match: Match) -> tuple[int, int, int]:
        """Of its claim, its package, and the packages between the product and that one."""
        claim, package = self.claims[_claim(match)], match.component
        if claim == len(self._urgencies):
            self._urgencies.append((*urgency(match), match.finding and match.finding.id))
        name = titled(full_name(package.name, package.group) or package.purl, package.version)
        own = label(match.subject.name, match.subject.version) if match.subject else None
        between = match.dependency_path[match.dependency_path[:1] == [own] : -1]
        return claim, self.affected[name], self.paths[" → ".join(between)]

    def ranks(self) -> list[int]:
        """Each claim's place, the most urgent first."""
        ranks = [0] * len(self._urgencies)
        for rank, number in enumerate(sorted(range(len(ranks)), key=self._urgencies.__getitem__)):
            ranks[number] = rank
        return ranks


def _claim(match: Match) -> Claim:
    finding = match.finding
    assert finding
    return Claim(
        id=finding.id,
        aliases=finding.aliases,
        related=finding.related,
        advisories=finding.advisories,
        severity=finding.severity,
        score=finding.score,
        fix=finding.fixed_version,
        exploited=bool(finding.exploited),
        epss=finding.epss,
        state=match.state,
        uncertain=match.uncertain,
        notes=tuple(dict.fromkeys(_notes(match))),
        found_in=match.found_in.input if match.found_in else None,
    )


def _notes(match: Match) -> Iterator[str]:
    if match.finding and match.finding.suppressed:
        yield "The scanner was told to ignore it."
    if match.state == "statement" and match.subject:
        yield f"About {label(match.subject.name, match.subject.version)}."
    if decision := match.decision:
        status, by = _status(decision.status, decision.justification), f" by {decision.by}" if decision.by else ""
        yield f"Decided here{by}, in entry {decision.entry}: {status}. Reason: {decision.reason}"
    yield from (_said(statement, match.state) for statement in match.vex)


def _said(statement: Statement, state: State | None) -> str:
    signers = ", ".join(signer.name for signer in statement.provenance.signers)
    origin = f"{statement.input}, " + (f"signed by {signers}" if signers else "unsigned")
    when = f" on {statement.timestamp[:10]}" if statement.timestamp else ""
    status = _status(statement.status, statement.justification)
    words = [f"{statement.author or 'An unnamed author'} says {status}{when} ({origin})."]
    words += filter(None, [wording.why_ignored(statement, state)])
    return " ".join([*words, *(f"{title.capitalize()}: {text}" for title, text in wording.own_words(statement))])


def _status(status: str, justification: str | None) -> str:
    return (f"{status} ({justification})" if justification else status).replace("_", " ")
