"""The sections about the transfer: verdicts, their causes, signers, and what they were judged by."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from kit.errors.catalogue import WARNINGS, Code
from kit.model.facts import facts_of
from kit.model.verdict import Failure, Verdict
from kit.report import charts
from kit.report.markup import Child, Html, table, tag
from kit.report.survey import Survey
from kit.text import counted

STATUSES = {
    "accepted": ("Accepted cleanly", "good"),
    "accepted_with_warnings": ("Accepted with warnings", "warn"),
    "rejected": ("Rejected", "bad"),
    "skipped": ("Skipped", "muted"),
}
_FILES_SHOWN = 10
_NAMES_SHOWN = 3
_FAULTS_SHOWN = 3
_LONGEST_FACT = 300


def headline(survey: Survey) -> str:
    summary = survey.summary
    judged = summary.accepted + summary.accepted_with_warnings + summary.rejected
    if summary.rejected:
        return f"{summary.rejected:,} of {counted(judged, 'file')} rejected"
    return f"{counted(judged, 'file')} accepted, none rejected" if judged else "No documents have been judged"


def glance(survey: Survey) -> Iterator[Child]:
    results = [verdict.result for verdict in survey.verdicts if verdict.result]
    verified = sum(result.output.provenance.verified for result in results)
    components = sum(document.components for document in survey.documents.values())
    open_ones = sum(bool(entry.open_in) for entry in survey.vulnerabilities)
    yield tag(
        "p",
        f"Trusted signatures cover {verified:,} of {counted(len(results), 'accepted file')}. ",
        f"The store holds {counted(len(survey.documents), 'document')} with {counted(components, 'component')}",
        f" and {counted(open_ones, 'open vulnerability', 'open vulnerabilities')}."
        if survey.vulnerabilities
        else ", and no findings to go by.",
    )
    if survey.blind_spots.unfinished_run:
        text = "The latest ingest is still running or was stopped, so files may be missing from this report."
        yield tag("p", tag("strong", "Incomplete. "), text, class_="card cause bad")
    bars = {name: charts.Bar(label, getattr(survey.summary, name), tone) for name, (label, tone) in STATUSES.items()}
    tiles = (
        tag(
            "a",
            tag("b", f"{bar.number:,}"),
            bar.label,
            href="#files",
            data_choice=name,
            class_=f"card {bar.tone if bar.number else 'muted'}",
        )
        for name, bar in bars.items()
    )
    yield tag("div", tiles, class_="tiles")
    yield charts.shares(list(bars.values())) if survey.verdicts else None


def transfer_record(verdicts: Sequence[Verdict]) -> Iterator[Child]:
    bases = Counter(
        (
            facts.as_of or "",
            facts.kit_version,
            facts.kit_hash or "",
            facts.trust_root_hash or "",
            facts.policy_hash or "",
        )
        for verdict in verdicts
        if (facts := verdict.diagnostics)
    )
    yield tag("p", "What the verdicts rest on. Compare the hashes with those that you were sent by another channel.")
    for (as_of, version, kit, root, policy), files in sorted(bases.items(), reverse=True):
        facts_shown: dict[str, Child] = {
            "Judged": f"{counted(files, 'file')}, as of {as_of}, by ingest-kit {version}",
            "Kit hash": tag("code", kit),
            "Trust root hash": tag("code", root),
            "Policy hash": tag("code", policy),
        }
        yield tag(
            "dl", ((tag("dt", name), tag("dd", fact)) for name, fact in facts_shown.items()), class_="card record"
        )


def failures(survey: Survey) -> Iterator[Child]:
    causes: defaultdict[tuple[Code, str, str], list[tuple[str, Failure]]] = defaultdict(list)
    for verdict in survey.verdicts:
        if error := verdict.error:
            causes[error.code, error.message, error.remedy].append((verdict.input, error))
    unreplaced = {rejected.input for rejected in survey.blind_spots.rejected}
    yield tag("p", "Nothing in these files is counted or searched." if causes else "No file was rejected.")
    for (code, message, remedy), files in sorted(causes.items()):
        files.sort(key=lambda file: file[0] not in unreplaced)
        listed = (_failed_file(name, error, name not in unreplaced) for name, error in files[:_FILES_SHOWN])
        more = tag("li", _more(len(files) - _FILES_SHOWN, code)) if len(files) > _FILES_SHOWN else None
        yield _cause(code, message, remedy, len(files), tag("ul", listed, more))


def _failed_file(name: str, error: Failure, replaced: bool) -> Html:
    badge = (" ", tag("span", "accepted copy stored", class_="badge good")) if replaced else None
    facts = (tag("p", _shortened(fact), class_="note") for fact in facts_of(error, _FAULTS_SHOWN, ""))
    return tag("li", name, " ", tag("code", error.diagnostics.trace_id), badge, facts)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_FACT else text[:_LONGEST_FACT] + "…"


def warnings(verdicts: Sequence[Verdict]) -> Iterator[Child]:
    causes: defaultdict[tuple[Code, str], list[str]] = defaultdict(list)
    for verdict in verdicts:
        for warning in verdict.result.warnings if verdict.result else ():
            causes[warning.code, warning.message].append(verdict.input)
    yield tag("p", "These files were accepted." if causes else "No accepted file has a warning.")
    for (code, message), names in sorted(causes.items()):
        more = (" ", _more(len(names) - _NAMES_SHOWN, code)) if len(names) > _NAMES_SHOWN else None
        examples = tag("p", ", ".join(names[:_NAMES_SHOWN]), more, class_="note")
        yield _cause(code, message, WARNINGS[code].remedy, len(names), examples)


def _more(number: int, code: Code) -> Child:
    return f"and {number:,} more ", tag("a", f"List all with {code}", href="#files", data_search=code)


def _cause(code: Code, message: str, remedy: str, files: int, examples: Html) -> Html:
    size = tag("span", counted(files, "file"), class_="note")
    title = tag("h3", tag("span", f"{code} {code.category}", class_="badge"), f" {message} ", size)
    steps = [tag("code", part) if position % 2 else part for position, part in enumerate(remedy.split("`"))]
    tone = "warn" if code in WARNINGS else "bad"
    return tag("article", title, tag("p", tag("strong", "Next: "), steps), examples, class_=f"card cause {tone}")


def signers(verdicts: Sequence[Verdict]) -> Iterator[Child]:
    provenances = [verdict.result.output.provenance for verdict in verdicts if verdict.result]
    signed = Counter(
        key
        for provenance in provenances
        for key in {(s.name, s.identity or "", s.key_id, s.scheme, s.scope or "") for s in provenance.signers}
    )
    unsigned = sum(not provenance.verified for provenance in provenances)
    yield tag("p", f"Accepted without a trusted signature: {counted(unsigned, 'file')}.")
    if signed:
        rows: list[list[Child | int]] = [
            [(name, tag("span", identity, class_="note")), tag("code", key_id), scheme, scope or "any file", files]
            for (name, identity, key_id, scheme, scope), files in sorted(signed.items())
        ]
        yield tag("div", table("Signers", ["Signer", "Key", "Scheme", "Scope", "Files"], rows), class_="card")
