"""An answer of `scan`, for people: all of it if it is short, else the most urgent part and how to see the rest."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from typing import TypeVar

from kit.cli import find_text
from kit.cli.console import Console, Styled
from kit.inventory.answer import Answer, Match, Upgrade
from kit.inventory.scan import upgrade_key
from kit.model.record import SEVERITIES
from kit.text import counted, titled

T = TypeVar("T")
_SHORT = 100
"""So many findings are shown in full."""
_DOCUMENTS, _PACKAGES, _FINDINGS, _FURTHER_DOCUMENTS = 5, 5, 3, 25
_Upgrades = dict[tuple[object, ...], Upgrade]


def show_matches(console: Console, answer: Answer, *, in_full: bool) -> None:
    in_full = in_full or len(answer.matches) <= _SHORT
    documents, upgrades = _by_document(answer.matches), _upgrades(answer)
    for matches in documents if in_full else documents[:_DOCUMENTS]:
        find_text.show_heading(console, matches[0])
        console.say("  ", _counts(matches))
        packages = _by_package(matches)
        shown = packages if in_full else _most_urgent(packages, _PACKAGES, lambda some: some[0])
        for some in shown:
            _show_package(console, some, _upgrade(some, upgrades), in_full)
        if rest := packages[len(shown) :]:
            console.say(f"  and {counted(len(rest), 'more package')}: {_counts(list(chain(*rest)))}")
        console.say()
    if not in_full:
        _show_further(console, documents[_DOCUMENTS:])


def _show_package(console: Console, matches: list[Match], upgrade: Upgrade | None, in_full: bool) -> None:
    first, advice = matches[0], ""
    if upgrade:
        cleared, total = len(upgrade.clears), len(upgrade.clears) + len(upgrade.leaves)
        share = f"{cleared:,} of {total:,}" if upgrade.leaves else f"all {total:,}" if total > 1 else "it"
        advice = f"  upgrade to {upgrade.version}, which clears {share}"
        advice += f" but has {counted(len(upgrade.others), 'other known flaw')}" if upgrade.others else ""
    name = titled(first.component.name, first.component.version) or "(no package named)"
    console.say("  ", Styled(name, bold=True), advice)
    for line in find_text.place_lines(first):
        console.say(line)
    shown = matches if in_full else _most_urgent(matches, _FINDINGS, lambda match: match)
    for match in shown:
        console.say("    ", "  ".join(find_text.finding_facts(match)))
        for line in find_text.reason_lines(match):
            console.say("  ", line)
    if rest := matches[len(shown) :]:
        console.say(f"    and {len(rest):,} more")


def _show_further(console: Console, documents: list[list[Match]]) -> None:
    if documents:
        rows = (
            (find_text.product_of(some[0]), some[0].input, _counts(some)) for some in documents[:_FURTHER_DOCUMENTS]
        )
        console.table(["Next most urgent", "File", "Findings"], rows)
        if rest := documents[_FURTHER_DOCUMENTS:]:
            console.say(f"and {counted(len(rest), 'more file')}: {_counts(list(chain(*rest)))}")
        console.say()
    console.say("This is the most urgent part. `ingest-kit scan PRODUCT` shows one in full, and --csv everything.")


def show_summary(console: Console, answer: Answer, since: int | None, err: bool) -> None:
    summary, new = answer.summary, "" if since is None else f" new after entry {since}"
    searched = counted(summary.documents_searched, "document")
    if summary.matches:
        result = f"{counted(summary.matches, 'finding')}{new} in {summary.documents:,} of {searched}"
        console.say(Styled(f"{result}: {_counts(answer.matches)}.", bold=True), err=err)
    else:
        doubt = ", but not everything could be checked" if summary.exit_status else ""
        console.say(Styled(f"No findings{new} in {searched}{doubt}.", bold=True), err=err)
    if summary.not_new:
        console.say(f"Known before, and left out: {summary.not_new:,}.", err=err)


def upgrades_of(answer: Answer) -> dict[int, str]:
    """By the `id` of each match that its package's upgrade clears."""
    upgrades, versions = _upgrades(answer), dict[int, str]()
    for some in chain(*map(_by_package, _by_document(answer.matches))):
        if upgrade := _upgrade(some, upgrades):
            clears = set(upgrade.clears)
            versions |= {id(one): upgrade.version for one in some if one.finding and one.finding.id in clears}
    return versions


def _upgrades(answer: Answer) -> _Upgrades:
    return {upgrade_key(one.component, {*one.clears, *one.leaves}): one for one in answer.summary.upgrades}


def _upgrade(matches: list[Match], upgrades: _Upgrades) -> Upgrade | None:
    ids = {match.finding.id for match in matches if match.finding and match.state == "open"}
    return upgrades.get(upgrade_key(matches[0].component, ids))


def _most_urgent(items: list[T], number: int, first_of: Callable[[T], Match]) -> list[T]:
    """What is exploited is never cut."""
    return items[: max(number, sum(_is_exploited(first_of(item)) for item in items))]


def _is_exploited(match: Match) -> bool:
    return bool(match.state == "open" and match.finding and match.finding.exploited)


def _counts(matches: Sequence[Match]) -> str:
    still_open = [match.finding for match in matches if match.state == "open" and match.finding]
    severities = Counter(finding.severity for finding in still_open)
    counts = {
        "exploited": sum(bool(finding.exploited) for finding in still_open),
        **{"unrated" if severity == "unknown" else severity: severities[severity] for severity in SEVERITIES},
        "uncertain": sum(match.state == "open" and match.uncertain is not None for match in matches),
    }
    parts = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)
    overruled = len(matches) - len(still_open)
    return (
        f"{len(still_open):,} open"
        + (f" ({parts})" if parts else "")
        + (f", {overruled:,} overruled" * bool(overruled))
    )


def _by_document(matches: Iterable[Match]) -> list[list[Match]]:
    """A release's files stand together, where the most urgent of them does."""
    documents = _grouped(matches, lambda match: (match.input, match.input_hash))
    return list(chain(*_grouped(documents, lambda some: some[0].release)))


def _by_package(matches: Iterable[Match]) -> list[list[Match]]:
    return _grouped(matches, lambda match: id(match.component))  # The matches of one entry in a document share it.


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """In the order of each group's first."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())
