"""What the formats' findings share: severities, scores, VEX statuses and targets."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from kit.caching import text_cache
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.formats.builder import RecordBuilder
from kit.model import purl
from kit.model.record import Component, Finding, Severity, Target, VexStatus
from kit.parsing import jsonio

Score = float | str | None
"""As stated: some formats, and some tools, write it as text."""
_WORST_FIRST: tuple[Severity, ...] = get_args(Severity)
SEVERITIES: dict[str, Severity] = {name: name for name in _WORST_FIRST} | {
    "defcon1": "critical",
    "important": "high",
    "moderate": "medium",
    "info": "negligible",
    "informational": "negligible",
    "unimportant": "negligible",
}
_CVSS_BANDS: list[tuple[float, Severity]] = [(9, "critical"), (7, "high"), (4, "medium"), (0.1, "low"), (0, "none")]
_ADVISORY = re.compile(r"(D[SL]A|[UL]SN|(RH|AL|R[LX]|EL|CE)[SBE]A|ALAS\w*|(open)?SUSE|FEDORA|(PH|MGA|GL|A|OE)SA)-")
"""A distribution's notice of an update, which fixes any number of flaws."""
VEX_STATUSES: dict[str, VexStatus] = {name: name for name in get_args(VexStatus)}


def severity(stated: str | None, at: str, out: RecordBuilder) -> Severity:
    known = SEVERITIES.get((stated or "unknown").strip().lower())
    if known is None:
        out.unmapped(at, "severity_unknown", stated or "")
    return known or "unknown"


def status(
    stated: str | None, at: str, out: RecordBuilder, known: Mapping[str, VexStatus] = VEX_STATUSES
) -> VexStatus | None:
    found = known.get((stated or "").strip().lower())
    if stated and not found:
        out.unmapped(at, "status_unknown", stated)
    return found


def number(stated: Score, at: str, out: RecordBuilder) -> float | None:
    if not isinstance(stated, str):
        return stated
    whole, _, fraction = stated.strip().partition(".")
    if (whole + fraction).isdecimal() and len(whole) < 10:
        return float(stated)
    if stated:
        out.unmapped(at, "score_invalid", stated)
    return None


def newest_highest(scores: Iterable[tuple[bool, float | None]]) -> float | None:
    """Each score comes after whether it is by CVSS 2, which counts only where nothing newer is stated."""
    return max(((not is_v2, score) for is_v2, score in scores if score is not None), default=(False, None))[1]


def rated(ids: Sequence[str], severities: Iterable[Severity] = (), score: float | None = None) -> Finding:
    """A finding under the first id, at the worst severity. If none is stated, the score's CVSS band gives it."""
    worst: Severity = min(severities, key=_WORST_FIRST.index, default="unknown")
    if worst == "unknown" and score is not None and score <= 10:
        worst = next((name for floor, name in _CVSS_BANDS if score >= floor), worst)
    return Finding(
        aliases=tuple(sorted(set(ids) - {ids[0], ""})) if len(ids) > 1 else (),
        id=ids[0],
        score=int(score) if score is not None and abs(score) < 1e15 and score == int(score) else score,  # 9, not 9.0.
        severity=worst,
    )


def with_true_aliases(finding: Finding, shared: Container[str] = ()) -> Finding:
    """What a scanner lists beside an id is not all the same flaw. `shared` are the ids that it gives to several."""
    if not finding.aliases or _ADVISORY.match(finding.id):
        return finding
    is_cve = finding.id.startswith("CVE-")
    related = tuple(
        name
        for name in finding.aliases
        if name in shared or _ADVISORY.match(name) or (is_cve and name.startswith("CVE-"))
    )
    aliases = tuple(sorted(set(finding.aliases).difference(related)))
    return replace(finding, aliases=aliases, related=related) if related else finding


def joined(versions: Iterable[str | None]) -> str | None:
    """Fixed versions, one for each release line, as one text."""
    return ", ".join(dict.fromkeys(filter(None, versions))) or None


def target(component: Component) -> Target:
    group = None if component.purl else component.group
    return Target(group=group, name=component.name, purl=component.purl, ref=component.ref, version=component.version)


def revision(stated: int | str | None) -> int | None:
    digits = str(stated).strip()
    return int(digits) if digits.isdecimal() and len(digits) < 16 else None


@text_cache(4096)
def purl_target(text: str, ref: str | None = None) -> Target | None:
    """What a purl names, or None if `text` is not one."""
    named = purl.parse(text)
    return Target(name=named.name, purl=str(named), ref=ref, version=named.version) if named else None


def scan_failed() -> KitError:
    """The scanner's own words are left out: they may quote credentials."""
    return KitError(
        Code.NO_EVIDENCE,
        "The report says that the scan failed, so it tells nothing about what was scanned.",
        remedy="Ask the producer to run the scan again and send the new report.",
        reason="scan_failed",
        fallbackOptions=["Get the report of a scan that finished.", "Leave the file out with `--exclude`."],
    )


def best_digest(digests: Sequence[str]) -> str | None:
    """The digest that stands for the version of something that has none, as it does for an image."""
    return min(digests, key=lambda digest: (not digest.startswith("sha256:"), digest), default=None)


class _Subject(Struct):
    name: str | None = None
    uri: str | None = None
    digest: dict[str, str] = {}


def attested(out: RecordBuilder) -> list[Target]:
    """What the attestation around the document is about, if there is one."""
    targets = []
    for subject in jsonio.peek(out.document.attested, list[_Subject]) or ():
        named = purl_target(subject.name or "") or purl_target(subject.uri or "")
        digest = best_digest([f"{algorithm}:{value}".lower() for algorithm, value in subject.digest.items()])
        whole = named or Target(name=subject.name or subject.uri)
        targets.append(replace(whole, version=whole.version or digest))
    return targets


def stated_by_scanner(finding: Finding, stated: VexStatus | None, out: RecordBuilder) -> Finding:
    """A VEX status in a scan report holds for the scanned product only."""
    product = target(out.subject) if out.subject else None
    return replace(finding, product=product, status=stated, timestamp=out.created) if stated else finding
