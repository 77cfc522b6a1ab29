"""What the page's script reads. It is not compressed, since compressors differ between hosts and the page must not."""

from kit.parsing import jsonio
from kit.report.overview import Overview
from kit.report.survey import Survey


def encoded(survey: Survey, overview: Overview) -> bytes:
    findings = survey.findings
    data = {
        "documents": survey.documents,
        "packages": survey.packages,
        "claims": list(findings.claims),
        "ranks": overview.ranks,
        "affected": list(findings.affected),
        "paths": list(findings.paths),
        "sentences": list(survey.sentences),
        "hasKev": overview.has_kev,
        "hasQuality": overview.has_quality,
        "gaps": len(survey.blind_spots.gaps),
        "leftOut": len(overview.left_out),
        "partialLists": len(overview.only_reported) + len(survey.blind_spots.missing_links),
    }
    return jsonio.encode(data).replace(b"<", rb"\u003c")  # So that no value can end the element.
