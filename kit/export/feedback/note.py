"""One supplier's note."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kit.export.feedback import advice
from kit.export.feedback.advice import Advice
from kit.export.feedback.markdown import code
from kit.hashing import PREFIX
from kit.inventory.quality import Missing
from kit.inventory.view import label
from kit.model.verdict import Verdict
from kit.parsing.jsonio import clipped
from kit.text import counted

_PACKAGES_NAMED = 10
_LONGEST_LABEL = 200
_STANDARDS = {"ntia-2021": "NTIA 2021", "cisa-2025": "CISA 2025"}


class Section(NamedTuple):
    """What a note says about one file."""

    name: str
    reference: str
    is_accepted: bool
    lines: list[str]


def section(name: str, trace_id: str, verdict: Verdict, missing: Sequence[Missing]) -> Section:
    lines: list[str] = []
    if verdict.error:
        lines += _points(advice.on_error(verdict.error), f" ({verdict.error.code})")
    elif not verdict.result:
        lines += _points([advice.UNREAD], "")
    required = set()
    for warning in verdict.result.warnings if verdict.result else ():
        lines += _points(advice.on_warning(warning.code, warning.details), f" ({warning.code})")
        required |= {one["element"] for one in warning.details.get("missingElements", [])}
    if others := [one for one in missing if one.element not in required]:
        lines += ["- **Minimum elements of an SBOM are missing.**", *_missing(others)]
    return Section(name, trace_id.removeprefix(PREFIX)[:12], bool(verdict.result), lines)


def render(sections: Sequence[Section]) -> bytes:
    refused = [one for one in sections if not one.is_accepted]
    flawed = [one for one in sections if one.is_accepted and one.lines]
    sound = [one for one in sections if one.is_accepted and not one.lines]
    counts = (refused, "not accepted"), (flawed, "accepted with remarks"), (sound, "accepted as sent")
    outcome = ", ".join(f"{len(some):,} {words}" for some, words in counts if some)
    lines = ["# Feedback on your SBOM delivery", "", f"We checked {counted(len(sections), 'file')}: {outcome}."]
    lines.append("Please quote a file's reference when you answer." if refused or flawed else "There is nothing to do.")
    if any("#" in one.name or "!/" in one.name for one in sections):
        lines.append("In a name, `!/` leads into an archive, and `#2` is the second document in a file.")
    lines += _part("Not accepted", "We cannot use these files as they are.", refused)
    lines += _part("Accepted with remarks", "Please correct these points in your next delivery.", flawed)
    if sound:
        lines += ["", "## Accepted as sent", "", *(f"- {code(one.name)}" for one in sound)]
    return "\n".join([*lines, ""]).encode()


def _part(heading: str, introduction: str, sections: Sequence[Section]) -> Iterator[str]:
    if sections:
        yield from ("", f"## {heading}", "", introduction)
    for one in sections:
        yield from ("", f"### {code(one.name)}", "", f"Reference {one.reference}", "", *one.lines)


def _points(points: Sequence[Advice], suffix: str) -> Iterator[str]:
    for point in points:
        yield f"- **{point.problem}**{suffix}"
        yield from (f"  - {fact}" for fact in point.facts)
        yield f"  - What to do: {point.action}"


def _missing(elements: Sequence[Missing]) -> Iterator[str]:
    previous = None
    for missing in elements:
        packages, where = missing.packages, ""
        if len(packages) > 1 and packages == previous:
            where = f" Missing in the same {len(packages):,} packages."
        elif packages:
            labels = (label(one.name or one.purl or one.ref, one.version) for one in packages[:_PACKAGES_NAMED])
            where = f" Missing in {advice.lacking([clipped(one, _LONGEST_LABEL) for one in labels], len(packages))}."
            previous = packages
        element, standards = advice.ELEMENTS[missing.element], ", ".join(_STANDARDS[one] for one in missing.standards)
        yield f"  - {element[0].upper()}{element[1:]} ({standards}). {missing.remedy}{where}"
