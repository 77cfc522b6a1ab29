"""The sections about what the accepted documents hold, and about what they cannot tell."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from kit.inventory.answer import MissingLink, Named, Rejected
from kit.model.record import SEVERITIES
from kit.report import charts, packages
from kit.report.data import status_of
from kit.report.markup import Child, Html, scrolling, table, tag
from kit.report.survey import Survey
from kit.report.verdicts import STATUSES
from kit.text import counted

_NAMES_SHOWN = 5
_FILES_WITHOUT_SCRIPT = 1000


def all_charts(survey: Survey) -> Iterator[Child]:
    ranks = Counter(entry.rank for entry in survey.vulnerabilities if entry.open_in)
    always_shown = SEVERITIES.index("low")
    severities = [
        charts.Bar(severity.capitalize(), ranks[rank], severity)
        for rank, severity in enumerate(SEVERITIES)
        if ranks[rank] or rank <= always_shown
    ]
    overruled = sum(entry.state == "overruled" for entry in survey.vulnerabilities)
    set_aside = f" Signed VEX overrules {overruled:,} more." if overruled else ""
    licenses = charts.commonest(packages.license_counts(survey.families), "Not stated")
    ecosystems = charts.commonest(packages.ecosystem_counts(survey.families), "No purl")
    nothing = "No document lists a package."
    yield tag(
        "div",
        charts.chart(
            "Severity",
            f"Open vulnerabilities, by worst rating.{set_aside}",
            severities,
            f"No document states an open vulnerability. The kit does not scan for them.{set_aside}",
        ),
        charts.chart("Licences", "Distinct package versions that mention each.", licenses, nothing),
        charts.chart("Ecosystems", "Distinct package versions, by purl type.", ecosystems, nothing),
        class_="charts",
    )


def blind_spots(survey: Survey) -> Iterator[Child]:
    spots = survey.blind_spots
    named: dict[str, Sequence[MissingLink | Named | Rejected]] = {
        "Rejected, and never replaced": spots.rejected,
        "SBOMs that list nothing": spots.empty,
        "Scans that failed in part": spots.partial,
        "Links to documents that are absent or in doubt": spots.missing_links,
        "Reports that are no inventory": spots.not_inventory,
    }
    rows: list[list[Child | int]] = [
        [tag("span", label, class_="whole"), len(files), _names(files)] for label, files in named.items() if files
    ]
    if spots.without_findings:
        rows.append(
            [
                tag("span", "No findings stated", class_="whole"),
                spots.without_findings,
                "They may never have been scanned.",
            ]
        )
    if not rows:
        yield tag("p", "None is known.")
        return
    yield tag("p", "A package or vulnerability that is missing below may still be in these products.")
    yield tag("div", table("Blind spots", ["Reason", "Files", "Which"], rows), class_="card")


def _names(files: Sequence[MissingLink | Named | Rejected]) -> str:
    more = f" and {len(files) - _NAMES_SHOWN:,} more" if len(files) > _NAMES_SHOWN else ""
    return ", ".join(dict.fromkeys(file.input for file in files[:_NAMES_SHOWN])) + more


def files(survey: Survey) -> Iterator[Child]:
    choices = {status: label for status, (label, _) in STATUSES.items()}
    yield _listing("files", "Name, product, signer, code or hash", "All verdicts", choices)
    rows = [
        [
            verdict.input,
            STATUSES[status_of(verdict)][0],
            tag("code", verdict.diagnostics.trace_id if verdict.diagnostics else None),
        ]
        for verdict in survey.verdicts[:_FILES_WITHOUT_SCRIPT]
    ]
    if rows:
        note = tag("p", f"{len(rows):,} of {counted(len(survey.verdicts), 'file')}.")
        yield tag("noscript", note, tag("div", table("Files", ["File", "Verdict", "Trace ID"], rows), class_="card"))


def vulnerabilities(survey: Survey) -> Iterator[Child]:
    if not survey.vulnerabilities:
        yield tag("p", "No accepted document names a vulnerability.")
        return
    yield tag("p", "As the documents state them. Only a signed VEX statement overrules a finding, and it stays listed.")
    choices: dict[str, str] = {severity: severity.capitalize() for severity in SEVERITIES}
    yield _listing("vulnerabilities", "Id, alias, package or VEX status", "All severities", choices)


def all_packages(survey: Survey) -> Iterator[Child]:
    choices = {name: name for name in sorted(packages.ecosystem_counts(survey.families)) if name}
    yield _listing("packages", "Name, version, purl or licence, such as: log4j-core 2.14", "All ecosystems", choices)


def _listing(name: str, hint: str, everything: str, choices: Mapping[str, str]) -> Html:
    """The frame that report.js fills and shows."""
    options = [tag("option", label, value=value) for value, label in {"*": everything, **choices}.items()]
    controls = (
        tag("input", type="search", placeholder=hint, aria_label=f"Search {name}", autocomplete="off"),
        tag("select", options, aria_label=f"Filter {name}", autocomplete="off"),
        tag("button", type="button", class_="scope", hidden=True),
    )
    turns = (tag("button", label, type="button", data_turn=by) for label, by in (("Previous", "-1"), ("Next", "1")))
    frame = tag(
        "div",
        tag("div", controls, class_="controls"),
        scrolling(f"Table of {name}", tag("table", tag("thead"), tag("tbody"))),
        tag("div", tag("p", role="status", class_="note"), turns, class_="pager"),
        class_="card listing",
        hidden=True,
    )
    return Html(frame + tag("noscript", tag("p", f"Searching {name} needs JavaScript.", class_="note")))
