"""`scan --since N`: whether a finding may be new after an entry of the history. A doubt says yes."""

from functools import partial

from kit.inventory.answer import Match, Statement
from kit.inventory.arrivals import best_by_name
from kit.inventory.decisions import NOW
from kit.inventory.findings import Findings, Found
from kit.inventory.products import Products
from kit.inventory.view import View
from kit.model import tracking
from kit.model.decisions import Remove, Rename, Restore, Retire, Triage, Undo
from kit.model.names import plain_serial
from kit.model.record import CLEARING
from kit.model.summary import RecordSummary
from kit.store.arrivals import StoredArrival
from kit.store.tables import Tables

_Name = tuple[str, str]
"""A file's name and hash."""


class Novelty:
    def __init__(self, view: View, findings: Findings, products: Products, entry: int, latest: bool) -> None:
        self._feeds, self._entry = findings.feeds, entry
        then, now = view.read(self._accepted)
        self._known = {name for name, one in then.items() if name in now and now[name].provenance == one.provenance}
        decisions = dict(products.decisions.all)
        later = [decision for number, decision in decisions.items() if number > entry]
        renames = [decision for decision in later if isinstance(decision, Rename)]
        # A file that left its product left that one's triage, retirement and newer releases too.
        self._known -= {(one.input, one.input_hash) for rename in renames for one in rename.documents}
        self._products: set[str] = set()
        """Those of which more than before may be shown."""
        self._names: set[str] = set()
        """The vulnerabilities that may have been cleared at the time."""
        self._is_all_in_doubt = False
        before = Products(view, NOW._replace(entry=entry))
        for name in then.keys() - self._known:
            self._note_loss(view, before, then[name])
        self._products = {products.decisions.current_name(one, since=entry) for one in self._products}
        self._renamed = {products.decisions.current_name(rename.to.product) for rename in renames}
        """The triage of the product that one joined may keep its findings open."""
        self._advisories: set[str] = set()
        """The tracking ids of the CSAF advisories of which a revision came or went."""
        if findings.csaf:
            changed = (one for files in (then, now) for name, one in files.items() if name not in self._known)
            self._note_advisories(view, {one.document for one in changed})
        changes = view.read(lambda db: db.history.feed_changes(after=entry))
        self._contested = {id_ for change in changes for id_ in change.contested}
        self._is_feed_weakened = bool(self._feeds) and view.read(self._has_weakened_feed)
        self._has_new_files, self._has_new_root = bool(now.keys() - self._known), view.read(self._is_root_new)
        for decision in later:
            made = decisions.get(decision.entry) if isinstance(decision, Undo) else None
            if isinstance(made, Triage):
                self._names.add(made.vulnerability.upper())
            elif isinstance(decision, Remove):  # Nothing is left to tell what it had cleared or superseded.
                self._is_all_in_doubt = True
            elif isinstance(decision, Restore):
                self._products.update(products.decisions.current_name(one.product) for one in decision.releases)
            elif latest and isinstance(decision, Retire):  # An older release may be the newest now.
                self._products.update(products.decisions.current_name(one.release.product) for one in decision.releases)

    def is_new(self, match: Match, found: Found) -> bool:
        files = filter(None, [match, match.found_in, *(match.vex if match.needs_attention else ())])
        product = match.release.product if match.release else None
        return (
            self._is_all_in_doubt
            or any((file.input, file.input_hash) not in self._known for file in files)
            or not self._advisories.isdisjoint(found.finding.advisories)
            or not self._contested.isdisjoint(found.finding.advisories)
            or product in self._products
            or bool(match.needs_attention and match.decision and product in self._renamed)
            or not self._names.isdisjoint(map(str.upper, (*found.finding.names, *found.finding.related)))
            or bool(match.needs_attention and match.decision and match.decision.entry > self._entry)
            or (match.needs_attention and any(map(self._may_have_cleared, match.vex)))
            or bool(self._is_feed_weakened and found.matches)
            or bool(self._feeds and self._feeds.since(found) > self._entry)
        )

    def _may_have_cleared(self, statement: Statement) -> bool:
        """Its own file is as it was, but another may have superseded it, or a root have taken its signer's rights."""
        is_replaced = statement.ignored == "superseded" and self._has_new_files
        return statement.status in CLEARING and (is_replaced or (self._has_new_root and statement.provenance.verified))

    def _is_root_new(self, db: Tables) -> bool:
        entries = map(db.history.entry, range(self._entry, 0, -1))
        then = next((entry.basis.trust_root_hash for entry in entries if entry.basis), None)
        return db.settings.get("grants_root") not in (None, (then or "").encode())

    def _has_weakened_feed(self, db: Tables) -> bool:
        """Its edition of a record may have outranked another feed's, or its coverage kept CPEs from being matched."""
        now = db.history.feeds()
        return any(
            name not in now
            or now[name].provenance.verified < feed.provenance.verified
            or not set(now[name].covers).issuperset(feed.covers)
            for name, feed in db.history.feeds(self._entry).items()
            if feed.kind not in ("kev", "epss")
        )

    def _accepted(self, db: Tables) -> tuple[dict[_Name, StoredArrival], dict[_Name, StoredArrival]]:
        if self._entry:
            db.history.entry(self._entry)  # A number that is no entry's must not give an empty answer.
        arrivals = db.arrivals.all()
        return _by_name(db.arrivals.as_it_was(arrivals, db.history.last_verdict(self._entry))), _by_name(arrivals)

    def _note_advisories(self, view: View, documents: set[int]) -> None:
        """A revision may also have taken back what an earlier one cleared."""
        summaries = (view.read(partial(_summary, document)) for document in documents)
        serials = {one.serial or "" for one in summaries if one and one.format == tracking.FORMAT}
        self._advisories = set(map(tracking.id_in, serials))
        revisions = view.read(lambda db: db.links.claiming(map(plain_serial, serials)))
        self._known -= {
            (file.arrival.input, file.arrival.input_hash) for file in view.files(one for _, one in revisions)
        }

    def _note_loss(self, view: View, products: Products, arrival: StoredArrival) -> None:
        """What it superseded is back, and what it cleared is open."""
        summary, stated = view.read(
            lambda db: (db.documents.summary(arrival.document), db.findings.of_document(arrival.document))
        )
        if summary:
            self._products.add(products.release_of(arrival, summary).product)
            self._names.update(name.upper() for one in stated if one.finding.status for name in one.finding.names)
        else:
            self._is_all_in_doubt = True


def _summary(document: int, db: Tables) -> RecordSummary | None:
    return db.documents.summary(document)


def _by_name(arrivals: list[StoredArrival]) -> dict[_Name, StoredArrival]:
    return {(one.input, one.input_hash): one for one in best_by_name(a for a in arrivals if a.status == "accepted")}
