"""What the page's script reads. It is not compressed, since compressors differ between hosts and the page must not."""

from collections.abc import Iterator

from kit.parsing import jsonio
from kit.report.overview import Overview
from kit.report.survey import Survey


def encoded(survey: Survey, overview: Overview) -> Iterator[bytes]:
    """One JSON object, member by member, so that no second copy of it all is ever held."""
    findings = survey.findings
    data = {
        "documents": survey.documents,
        "packages": survey.packages,
        "claims": list(findings.claims),
        "aliases": list(survey.aliases.items()),
        "advised": [(name, sorted(inputs)) for name, inputs in sorted(survey.advised.items())],
        "only": list(survey.refs),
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
    for number, (name, value) in enumerate(data.items()):
        yield b'%b"%b":' % (b"," if number else b"{", name.encode())
        yield jsonio.encode(value).replace(b"<", rb"\u003c")  # So that no value can end the element.
    yield b"}"
