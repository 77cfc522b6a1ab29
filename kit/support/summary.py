"""The Markdown page at the front of a bundle, to paste into a ticket."""

from collections import Counter
from collections.abc import Iterator

from kit.errors.catalogue import ERRORS
from kit.hashing import PREFIX
from kit.support import contents
from kit.support.contents import Absence, Cause, Includes, Location, RunFacts

WHY_NONE: dict[Absence, str] = {
    "whole_run": "the run failed as a whole, through no document",
    "unread": "the file could not be read as a document",
    "signature": "a signature cannot be masked, so `cases.jsonl` holds the facts that decide the verdict",
    "policy": "the rules on licences and minimum elements that decide the verdict stay at the site",
    "not_found": "no masked document was found that fails in the same way",
    "too_many": "the bundle holds as many as it may",
}
_CAUSES_SHOWN = 30
_CAUSES_BY_HAND = 5
_QUOTED_BYTES = 600
_EXTENTS = {"whole": "A whole run", "unfinished": "A run that did not finish", "chosen": "Chosen documents"}


def summary(run: RunFacts, causes: list[Cause], reproducers: dict[str, bytes]) -> str:
    ranked = sorted(causes, key=lambda c: (c.no_reproducer != "whole_run", c.code not in ERRORS, -c.count, c.number))
    lines = ["# ingest-kit support bundle", "", *disclosure(run.includes), "", *_overview(run, causes), ""]
    for cause in ranked[:_CAUSES_SHOWN]:
        lines += [*_section(cause, reproducers), ""]
    if len(ranked) > _CAUSES_SHOWN:
        lines += [f"{len(ranked) - _CAUSES_SHOWN:,} rarer causes are in `{contents.CAUSES}`.", ""]
    return "\n".join([*lines, "## To copy by hand", "", "```", *_by_hand(run, ranked), "```", ""])


def disclosure(includes: Includes) -> Iterator[str]:
    if includes.inputs:
        yield "**This bundle holds whole documents and their side files, unmasked (`--include-inputs`).**"
    if includes.names:
        yield "**This bundle holds the names of files and folders (`--include-names`).**"
    if not includes.inputs:
        yield "It holds no document's content: reproducers are masked."
    if not includes.names:
        yield "It gives no file's name: inputs appear by trace ID."


def _overview(run: RunFacts, causes: list[Cause]) -> Iterator[str]:
    totals, basis, host, root = run.totals, run.basis, run.environment, run.trust_root
    yield (
        f"{_EXTENTS[run.extent]}: {totals.accepted:,} accepted, {totals.accepted_with_warnings:,} accepted with "
        f"warnings, {totals.rejected:,} rejected, {totals.skipped:,} skipped."
    )
    yield ""
    yield f"- Kit {basis.kit_version}, {_hash(basis.kit_hash)}, on {host.platform} with Python {host.python}"
    outline = f", version {root.version} of {root.date[:10]}" if root else ""
    yield f"- Trust root {_hash(basis.trust_root_hash)}{outline}"
    yield f"- Policy {_hash(basis.policy_hash)}{', strict' if run.policy and run.policy.strict else ''}"
    if basis.as_of:
        yield f"- Judged as of {basis.as_of}"
    counts: Counter[str] = Counter()
    for cause in causes:
        counts[f"{cause.code} {cause.code.category}"] += cause.count
    if counts:
        yield from ("", "| Code | Cases |", "| --- | --- |")
        yield from (f"| {code} | {count:,} |" for code, count in sorted(counts.items()))


def _hash(value: str | None) -> str:
    return f"`{value}`" if value else "not verified"


def _section(cause: Cause, reproducers: dict[str, bytes]) -> Iterator[str]:
    yield f"## Cause {cause.number}: {cause.code} {cause.code.category}"
    yield from ("", cause.message, "")
    others = f" and {cause.count - 1:,} more" if cause.count > 1 else ""
    yield f"- Trace ID `{cause.example}`{others}"
    yield f"- Stage: {cause.stage}" + (f", reading {cause.format}" if cause.format else "")
    if cause.problem:
        where = f"At `{cause.pattern}`" if cause.pattern else "Fault"
        yield f"- {where}: {cause.problem}" + (f". {cause.explanation}" if cause.explanation else "")
    for key, value in sorted(cause.details.items()):
        yield f"- {key}: `{', '.join(map(str, value)) if isinstance(value, list) else value}`"
    if cause.reproducer is None:
        yield f"- No reproducer: {WHY_NONE[cause.no_reproducer or 'not_found']}."
        return
    where = described(cause.reproducer.place)
    yield f"- Reproducer: `{cause.reproducer.file}`" + (f", which shows it at `{where}`" if where else "")
    text = reproducers[cause.reproducer.file].decode().strip()
    if 0 < len(text) <= _QUOTED_BYTES and "```" not in text and text.count("\n") < 30:
        yield from ("", "```", text, "```")


def described(place: Location) -> str:
    return place.path or (f"line {place.line}, column {place.column}" if place.line else "")


def _by_hand(run: RunFacts, ranked: list[Cause]) -> Iterator[str]:
    def short(value: str | None) -> str:
        return value.removeprefix(PREFIX)[:8] if value else "-"

    basis, totals = run.basis, run.totals
    yield f"kit {basis.kit_version} {short(basis.kit_hash)} {run.environment.platform}"
    yield f"root {short(basis.trust_root_hash)} policy {short(basis.policy_hash)} as of {(basis.as_of or '-')[:10]}"
    yield f"accepted {totals.accepted + totals.accepted_with_warnings} rejected {totals.rejected}"
    for cause in ranked[:_CAUSES_BY_HAND]:
        frame = (cause.details.get("frames") or [None])[-1]
        problem = frame or cause.details.get("limit") or (cause.problem or cause.stage).removeprefix("schema_")
        facts = f"{cause.code} x{cause.count}", short(cause.example), cause.format, problem, cause.pattern
        yield " ".join(filter(None, facts))
    if len(ranked) > _CAUSES_BY_HAND:
        yield f"and {len(ranked) - _CAUSES_BY_HAND} more"
