"""Each vulnerability that any document names, with what VEX statements say about it."""

from dataclasses import dataclass, field

from kit.inventory.answer import Statement
from kit.inventory.findings import Findings
from kit.inventory.view import AcceptedFile, View
from kit.model.record import CLEARING, SEVERITIES, Component, Finding, Target


@dataclass
class Vulnerability:
    id: str
    rank: int = len(SEVERITIES) - 1
    """Of the worst severity that any document gives it."""
    aliases: set[str] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)
    fixes: set[str] = field(default_factory=set)
    marks: set[str] = field(default_factory=set)
    """What statements say, by whom, and whether they are signed."""
    documents: set[int] = field(default_factory=set)
    open_in: set[int] = field(default_factory=set)
    overruled: bool = False

    @property
    def state(self) -> str:
        return "open" if self.open_in else "overruled" if self.overruled else "statement"


class Vulnerabilities:
    def __init__(self, view: View) -> None:
        self._findings = Findings(view)
        self._by_id: dict[str, Vulnerability] = {}

    def add(self, document: int, file: AcceptedFile) -> None:
        for found in self._findings.of(file):
            _, package, finding, _ = found
            name = _best_known_name(finding)
            entry = self._by_id.get(name) or self._by_id.setdefault(name, Vulnerability(name))
            entry.rank = min(entry.rank, SEVERITIES.index(finding.severity))
            entry.aliases.update({finding.id, *finding.aliases} - {name})
            entry.packages.update(filter(None, [_label(package) or _label(finding.product)]))
            entry.fixes.update(filter(None, [finding.fixed_version]))
            entry.documents.add(document)
            state, statements, decision = self._findings.assessment(file, found)
            cleared = finding.status in CLEARING if state == "statement" else state == "overruled"
            entry.overruled |= state == "overruled"
            entry.marks.update(map(_mark, statements), ["suppressed in the scanner"] if finding.suppressed else [])
            entry.marks.update([f"triage: {decision}"] if decision else [])
            if not cleared:
                entry.open_in.add(document)

    def ranked(self) -> list[Vulnerability]:
        """Open ones first, then by severity, then by how many documents they are open in."""
        return sorted(self._by_id.values(), key=lambda v: (not v.open_in, v.rank, -len(v.open_in), v.id))


def _best_known_name(finding: Finding) -> str:
    """Its CVE, unless it is an advisory about several."""
    cves = {name.upper() for name in (finding.id, *finding.aliases) if name.upper().startswith("CVE-")}
    return cves.pop() if len(cves) == 1 else finding.id


def _label(package: Component | Target | None) -> str | None:
    if not package:
        return None
    return " ".join(filter(None, [package.name, package.version])) if package.name else package.purl


def _mark(statement: Statement) -> str:
    signers = ", ".join(signer.name for signer in statement.provenance.signers)
    origin = f"signed by {signers}" if signers else "unsigned"
    author = f", says {statement.author}" if statement.author else ""
    return f"{statement.status.replace('_', ' ')}{author} ({origin})"
