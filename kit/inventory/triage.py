"""Making, undoing and listing triage decisions. Each goes by the search of `find`, so both see the same findings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.inventory import refs
from kit.inventory.answer import Match, Query
from kit.inventory.decisions import Decisions
from kit.inventory.find import Search
from kit.inventory.products import UNSIGNED, Products
from kit.inventory.selectors import is_glob
from kit.inventory.state import States, cves_of
from kit.inventory.triaged import package_key
from kit.inventory.view import View
from kit.model.decisions import Justification, NamedDocument, Triage, TriagedFinding, Undo, stated_text
from kit.model.record import VexStatus
from kit.model.verdict import Output
from kit.parsing.dates import Instant


class ListedDecision(Output):
    entry: int
    as_of: Instant | None
    vulnerability: str
    product: str
    """By its name of today."""
    version: str | None
    carries_over: bool
    packages: list[str]
    status: VexStatus
    justification: Justification | None
    reason: str
    by: str | None
    findings: int
    """How many it decides now, outside retired releases and superseded documents."""
    undone: bool = False


class DecisionLine(Output):
    decision: ListedDecision


SCHEMAS = {"triage-list-output": DecisionLine}


def decide(
    view: View,
    vulnerability: str,
    ref: str,
    package: str | None,
    status: VexStatus,
    reason: str,
    justification: Justification | None,
    by: str | None,
) -> Triage:
    name, reason = stated_text(vulnerability, "VULNERABILITY"), stated_text(reason, "--reason")
    by = None if by is None else stated_text(by, "--by")
    if is_glob(name):
        raise KitError(Code.USAGE_INVALID, "A decision is about one vulnerability.", remedy="Give its id, without `*`.")
    if justification and status != "not_affected":
        message = "A justification says why a product is not affected."
        raise KitError(Code.USAGE_INVALID, message, remedy="Leave it out.", option="--justification")
    products, states = Products(view), States(view)
    files = {(one.arrival.input, one.arrival.input_hash): one for one in refs.accepted_files(view, products, ref)}
    if len(names := {file.release.product for file in files.values()}) > 1:
        raise refs.several(names, "Several products fit.")
    matches, made_on = _fitting(view, name, ref, package), dict[TriagedFinding, None]()
    for match in matches:
        assert match.finding
        name = next((one for one in match.finding.names if one.upper() == name.upper()), name)
        aliases = states.aliases_decided(name, match.finding)
        if aliases is not None and (file := files.get((match.input, match.input_hash))):
            signers, document = tuple(sorted(file.signers or [UNSIGNED])), NamedDocument(match.input, match.input_hash)
            made_on[TriagedFinding(document, file.release.version, signers, package_key(match.component), aliases)] = (
                None
            )
    if not made_on:
        each = sorted({cve for match in matches if match.finding for cve in cves_of(match.finding)})
        message = "The id is that of an advisory, which is no alias of the findings that it leads to."
        raise KitError(Code.USAGE_INVALID, message, remedy="Decide each finding by its own id.", matches=each[:20])
    carries_over = refs.resolve(view, products, ref).is_whole_product
    return Triage(name, names.pop(), carries_over, status, reason, tuple(made_on), justification, by)


def undo(view: View, entry: int) -> Undo:
    decisions = view.read(Decisions)
    if entry not in decisions.triaged:
        was_one = isinstance(dict(decisions.all).get(entry), Triage)
        message = "The decision is undone already." if was_one else "No triage decision has this entry."
        raise KitError(Code.NOT_FOUND, message, remedy="`ingest-kit triage list` shows the decisions.", entry=entry)
    return Undo(entry)


def listed(view: View, *, everything: bool) -> Iterator[ListedDecision]:
    """Oldest first."""
    decisions = view.read(Decisions)
    deciding = decided_matches(view, decisions)
    for entry, triage in decisions.all:
        if isinstance(triage, Triage) and (everything or entry in decisions.triaged):
            yield ListedDecision(
                entry,
                date_of(view, entry),
                triage.vulnerability,
                decisions.current_name(triage.product, since=entry),
                triage.version,
                triage.carries_over,
                sorted({str(one.package) for one in triage.findings}),
                triage.status,
                triage.justification,
                triage.reason,
                triage.by,
                len(deciding.get(entry, ())),
                entry not in decisions.triaged,
            )


def decided_matches(
    view: View, decisions: Decisions, products: Sequence[str] = (), *, everything: bool = False
) -> dict[int, list[Match]]:
    """By the entry that decides them."""
    made = decisions.triaged.values()
    names = {name for triage in made for one in triage.findings for name in (triage.vulnerability, *one.aliases)}
    query = Query(tuple(sorted(names)), kind="vulnerability", products=tuple(products), all=everything)
    found = defaultdict(list)
    for match in Search(view, query).matches() if names else ():
        for entry in (match.decision.entry, *match.decision.further_entries) if match.decision else ():
            found[entry].append(match)
    return dict(found)


def date_of(view: View, entry: int) -> Instant | None:
    return view.read(lambda db: db.history.entry(entry)).as_of


def _fitting(view: View, vulnerability: str, ref: str, package: str | None) -> list[Match]:
    """Never nothing: a slip of the hand must not pass for a decision."""
    search = Search(view, Query((vulnerability,), kind="vulnerability", products=(ref,)))
    matches = [match for match in search.matches() if match.finding and match.state != "statement"]
    if not matches:
        message = "The product has no such finding, outside retired releases and superseded documents."
        raise KitError(Code.NOT_FOUND, message, remedy="`ingest-kit find` with the id shows the products that have it.")
    if package is None:
        return matches
    on_package = Search(view, Query((package,), severity="unknown", products=(ref,)))
    meant = {package_key(match.component) for match in on_package.matches()}
    if fitting := [match for match in matches if package_key(match.component) in meant]:
        return fitting
    others = sorted({str(package_key(match.component)) for match in matches})
    message = "The product has this finding only in other packages."
    raise KitError(Code.NOT_FOUND, message, remedy="Name one of them, or leave `--package` out.", matches=others[:20])
