"""An answer of `find`, for people."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kit.cli import gap_text
from kit.cli.console import Console, Styled
from kit.cli.tables import signed_by
from kit.cli.vex_text import statement_lines
from kit.inventory.answer import Coverage, FeedDate, Match, MatchedAs, Query, Summary, TermKind
from kit.model.names import How
from kit.text import counted, titled

_NAMES_SHOWN = 10
_CLEARING_SHOWN = 50
"""Of one file. A distribution's advisory lists tens of thousands of fixed packages."""
_KINDS: dict[TermKind, str] = {
    "name": "a package name",
    "purl": "a purl",
    "cpe": "a CPE",
    "hash": "a hash",
    "license": "a licence",
    "vulnerability": "a vulnerability id",
}
_HOW: dict[How, str] = {
    "other_name": "its other name",
    "other_purl": "its other purl",
    "module_path": "its module path",
    "file_name": "its file name",
    "name_with_version": "its name without the version",
    "source": "its source package",
    "ancestor": "its ancestor",
}


def show_matches(console: Console, matches: Sequence[Match]) -> None:
    """A heading for each file, and under it a line or a few for each match."""
    heading, clearing = None, Counter[str]()
    for match in matches:
        if match.state == "statement" and not match.needs_attention:
            clearing[match.input] += 1
            if clearing[match.input] > _CLEARING_SHOWN:
                continue
        if heading != (heading := (match.input, match.input_hash, match.subject)):
            show_heading(console, match)
        for line in _lines(match):
            console.say(line)
    for name, count in clearing.items():
        if count > _CLEARING_SHOWN:
            console.say(
                f"{name} has {counted(count - _CLEARING_SHOWN, 'more clearing statement')} (--json lists them)."
            )
    if matches:
        console.say()


def show_heading(console: Console, match: Match) -> None:
    origin = Styled(signed_by(match.provenance), "green" if match.provenance.verified else "yellow")
    marks = [match.newer_release and f"a newer release is {match.newer_release}", (match.standing or "").upper()]
    product = Styled(product_of(match), bold=True)
    console.say(product, f"  {match.input}  ", origin, *(f"  {mark}" for mark in marks if mark))


def product_of(match: Match) -> str:
    if match.release and match.state != "statement" and match.release.product != match.input:
        return titled(match.release.product, match.release.version)
    return (titled(match.subject.name, match.subject.version) if match.subject else "") or "(no product named)"


def _lines(match: Match) -> Iterator[str]:
    package = match.component
    facts = [titled(package.name, package.version) or "(no package named)"]
    if match.finding:
        facts = finding_facts(match, *facts)
    else:
        facts.append("; ".join(package.licenses) if match.matched_by == "license" else package.purl or "(no purl)")
    facts.append("VERSION NOT COMPARED" if match.version_uncompared else "")
    yield "  " + "  ".join(filter(None, facts))
    if match.matched_as:
        yield "    matched by " + how_matched(match.matched_as)
    yield from place_lines(match)
    yield from reason_lines(match)


def finding_facts(match: Match, package: str = "") -> list[str]:
    finding = match.finding
    assert finding
    facts = [
        *(finding.id, finding.severity != "unknown" and finding.severity, finding.exploited and "EXPLOITED"),
        *(finding.epss is not None and f"EPSS {finding.epss:.1%}", package),
        finding.fixed_version and f"fixed in {finding.fixed_version}",
        finding.suppressed and "suppressed in the scan",
        finding.found_by == ("cpe",) and "matched by its CPE",
        {"overruled": "OVERRULED", "statement": "(a VEX statement)"}.get(match.state or ""),
    ]
    return [fact for fact in facts if fact and isinstance(fact, str)]


def place_lines(match: Match) -> Iterator[str]:
    if match.dependency_path:
        yield "    path: " + " > ".join(match.dependency_path)
    if found := match.found_in:
        yield f"    listed in the linked {found.input}  {signed_by(found.provenance)}"


def reason_lines(match: Match) -> Iterator[str]:
    if match.uncertain and not (match.version_uncompared and not (match.finding and match.finding.uncertain)):
        evidence = match.finding and match.finding.uncertain and match.finding.evidence
        yield f"    uncertain: {match.uncertain}" + (f" (the advisory says {evidence})" if evidence else "")
    yield from statement_lines(match)


def how_matched(matched: MatchedAs) -> str:
    return f"{_HOW[matched.how]}: {titled(matched.name, matched.version)}"


def show_summary(console: Console, query: Query, summary: Summary, err: bool) -> None:
    searched = counted(summary.documents_searched, "document")
    if summary.matches:
        cleared = summary.matches - summary.needing_attention
        total = f"{summary.matches:,} match{'' if summary.matches == 1 else 'es'}"
        result = f"{total} in {summary.documents:,} of {searched}"
        result += f" ({summary.needing_attention:,} left after VEX and triage)" if cleared else ""
    else:
        result = f"Not found in {searched}"
    result += f"; {summary.outside_range:,} outside the version range" if summary.outside_range else ""
    kinds = " and as ".join(_KINDS[kind] for kind in summary.read_as)
    console.say(
        Styled(result + ".", bold=True), f" The term{'s were' if query.terms[1:] else ' was'} read as {kinds}.", err=err
    )
    if summary.matches and summary.terms_not_found:
        console.say(f"No match for: {', '.join(summary.terms_not_found)}", err=err)
    if summary.also_licenses:
        console.say(f"Also a licence, which --kind license finds: {', '.join(summary.also_licenses)}", err=err)
    if similar := summary.similar_names:
        more = ", and more, which --json lists" if similar[_NAMES_SHOWN:] else ""
        console.say(f"Similar names: {', '.join(similar[:_NAMES_SHOWN])}{more}", err=err)
    show_limits(console, summary, err)


def show_limits(console: Console, summary: Summary, err: bool) -> None:
    """What the answer left out, what it was checked against, and what it could not see."""
    left_out = {
        "in retired releases (--all shows them)": summary.retired,
        "in superseded documents (--all shows them)": summary.superseded,
        "in older releases": summary.older,
    }
    if any(left_out.values()):
        console.say(
            "Left out: ", "; ".join(f"{number:,} {where}" for where, number in left_out.items() if number), ".", err=err
        )
    if summary.coverage:
        console.say(_feeds(summary.coverage), err=err)
    lines = list(_blind_spots(summary))
    console.say(Styled("Blind spots:", "yellow", True) if lines else "Blind spots: none.", err=err)
    for line in lines:
        console.say(f"  {line}", err=err)


def _feeds(coverage: Coverage) -> str:
    if not coverage.feeds:
        return "Feeds: none, so only what the documents state is known. `ingest-kit feed add` loads advisories."
    return f"Feeds: {', '.join(map(_feed, coverage.feeds))}."


def _feed(feed: FeedDate) -> str:
    mark = " (its signer is revoked)" if feed.revoked else ""
    return f"{feed.name} {feed.date[:10] if feed.date else 'undated'}{mark}"


def _unchecked(coverage: Coverage) -> Iterator[str]:
    if total := sum(one.packages for one in coverage.unchecked):
        yield f"Packages that went unchecked: {total:,} of {coverage.packages:,}"
        for one in coverage.unchecked:
            yield f"  {one.packages:,} in {counted(one.documents, 'document')}: {one.cause}"


def _blind_spots(summary: Summary) -> Iterator[str]:
    spots, coverage = summary.blind_spots, summary.coverage
    if spots.without_kev:
        yield "No KEV is loaded that can be relied on, so it is not known what is exploited. `feed add` loads it."
    yield from map(str, spots.unanswered[:_NAMES_SHOWN])
    if more := len(spots.unanswered[_NAMES_SHOWN:]):
        yield f"  and {counted(more, 'more such statement')}, which --json lists"
    if coverage:
        yield from _unchecked(coverage)
    if summary.without_advisory:
        yield f"No loaded feed names a package for {', '.join(summary.without_advisory)}: only documents can tell."
    for feed in coverage.feeds if coverage else ():
        if feed.unreadable:
            yield f"{counted(feed.unreadable, 'record')} of the feed {feed.name} could not be read."
    lacks_feeds = coverage is not None and not coverage.feeds
    gaps = [gap for gap in spots.gaps if not (lacks_feeds and gap.kind == "unchecked")]
    if len(gaps) < len(spots.gaps):
        yield 'Until a feed covers it, each SBOM is a gap. `ingest-kit store dismiss REF --reason "..."` accepts that.'
    yield from gap_text.summary_lines(gaps)
    lists = {
        "Links to documents that are absent or in doubt (--json lists them)": [
            link.input for link in spots.missing_links
        ],
        "Reports that are no inventory": [file.input for file in spots.not_inventory],
        "Outside the range only by their epoch (leave it out of the range to see them)": spots.outside_by_epoch,
    }
    yield from (gap_text.one_line(title, names) for title, names in lists.items() if names)
    counts = {
        "Documents that state no vulnerabilities, and may not have been scanned": lacks_feeds * spots.without_findings,
        "Versions that could not be compared, shown as matches": spots.uncompared_versions,
        "VEX statements that do not clear, which `find` shows": spots.statements,
        "Matches left out by --verified": spots.unverified,
        "Findings without a severity, left out by --severity": spots.unrated,
    }
    yield from (f"{title}: {number:,}" for title, number in counts.items() if number)
