"""The in-toto `vulns` predicate: ids and severities for the attestation's subject, and no packages."""

from msgspec import Struct
from msgspec.structs import replace

from kit.formats import findings
from kit.formats.builder import RecordBuilder
from kit.model import purl
from kit.model import record as model
from kit.model.findings import highest

ADAPTER_VERSION = "1"


class _Wire(Struct, rename="camel", gc=False):
    pass


class Rating(_Wire):
    score: findings.Score = None
    """A word or a number, as the method has it."""


class Result(_Wire):
    id: str
    severity: tuple[Rating, ...] | Rating = ()


class Scanner(_Wire):
    result: list[Result] | None
    uri: str | None = None
    version: str | None = None


class Metadata(_Wire):
    scan_finished_on: str | None = None


class Predicate(_Wire):
    """The parts of an in-toto vulnerability predicate that we read."""

    scanner: Scanner
    metadata: Metadata | None = None


SCHEMAS = {"input-in-toto-vulns": Predicate}


def validate(out: RecordBuilder) -> Predicate:
    return out.decode(Predicate)


def normalize(predicate: Predicate, out: RecordBuilder) -> None:
    out.inventory = False
    out.created = out.instant((predicate.metadata or Metadata()).scan_finished_on, "/metadata/scanFinishedOn")
    scanner = predicate.scanner
    if scanner.uri:
        named = purl.parse(scanner.uri)
        out.tool = model.Tool(named.name if named else scanner.uri, scanner.version or None)
    subjects = findings.attested(out)
    if len(subjects) == 1 and (only := subjects[0]).name:
        out.subject = model.Component(name=only.name, purl=only.purl, ref=only.ref, version=only.version)
    for index, result in enumerate(scanner.result or ()):
        finding = _finding(result, f"/scanner/result/{index}/severity", out)
        for subject in subjects or (None,):
            out.add_finding(replace(finding, component=subject))


def _finding(result: Result, at: str, out: RecordBuilder) -> model.Finding:
    severities, scores = [], []
    for rating in result.severity if isinstance(result.severity, tuple) else [result.severity]:
        if isinstance(rating.score, str) and rating.score[:1].isalpha():
            severities.append(findings.severity(rating.score, at, out))
        else:
            scores.append(findings.number(rating.score, at, out))
    return findings.rated([result.id], severities, highest(scores))
