"""The rows of the searchable tables, as the JSON that report.js reads.

A package is written once however many documents hold it, and its name once for all its versions. Nothing is
compressed, since compressors differ between hosts and the report must not.
"""

from collections.abc import Iterable, Sequence
from operator import sub

from kit.model.record import SEVERITIES
from kit.model.verdict import Verdict
from kit.parsing import jsonio
from kit.report.markup import Html, tag
from kit.report.survey import Survey
from kit.report.vulnerabilities import Vulnerability
from kit.text import visible


def embedded(survey: Survey) -> Iterable[Html]:
    tables = {
        "files": [_file(verdict, survey) for verdict in survey.verdicts],
        "vulnerabilities": [_vulnerability(entry) for entry in survey.vulnerabilities],
        "packages": _packages(survey),
    }
    for name, rows in tables.items():
        text = jsonio.encode(rows).replace(b"<", rb"\u003c").decode()  # So that no value can end the element.
        yield tag("script", Html(text), type="application/json", id=f"{name}-data")


def status_of(verdict: Verdict) -> str:
    return verdict.result.status if verdict.result else "rejected" if verdict.error else "skipped"


def _file(verdict: Verdict, survey: Survey) -> dict[str, object]:
    row: dict[str, object] = {"name": visible(verdict.input), "status": status_of(verdict)}
    if facts := verdict.diagnostics:
        row["id"] = facts.input_hash or facts.trace_id
    if error := verdict.error:
        row |= {"codes": [error.code], "reason": error.message}
    elif verdict.skipped:
        row["reason"] = verdict.skipped.reason
    elif result := verdict.result:
        output, document = result.output, survey.documents[result.diagnostics.input_hash or ""]
        row |= {
            "codes": [warning.code for warning in result.warnings],
            "document": document.number,
            "product": visible(document.product),
            "format": visible(" ".join(filter(None, [output.format, output.spec_version]))),
            "signers": _texts(signer.name for signer in output.provenance.signers),
            "components": output.component_count,
            "vulnerabilities": output.vulnerability_count,
        }
    return row


def _vulnerability(entry: Vulnerability) -> dict[str, object]:
    return {
        "id": visible(entry.id),
        "aliases": _texts(entry.aliases),
        "severity": SEVERITIES[entry.rank],
        "rank": entry.rank,
        "state": entry.state,
        "packages": _texts(entry.packages),
        "fixes": _texts(entry.fixes),
        "marks": _texts(entry.marks),
        "documents": _steps(entry.documents),
        "open": len(entry.open_in),
    }


def _packages(survey: Survey) -> dict[str, object]:
    """A family is its name and purl, then three lists: versions, positions in `licenses`, and documents."""
    positions: dict[frozenset[str], int] = {}
    families = [
        (
            visible(family.name),
            family.purl,
            [visible(release.version) for release in releases],
            [positions.setdefault(frozenset(release.licenses), len(positions)) for release in releases],
            [_steps(release.documents) for release in releases],
        )
        for family, releases in survey.families.items()
    ]
    return {"families": families, "licenses": [", ".join(_texts(texts)) for texts in positions]}


def _texts(values: Iterable[str]) -> list[str]:
    return sorted(map(visible, values))


def _steps(documents: list[int] | set[int]) -> Sequence[int]:
    """Each number as its distance from the one before, which takes fewer digits."""
    if len(documents) == 1:
        return list(documents)
    ordered = sorted(set(documents))
    return list(map(sub, ordered, [0, *ordered]))
