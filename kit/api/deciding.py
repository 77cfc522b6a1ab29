"""Products, the site's decisions about them, and the history that records both."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from kit.api.calls import invalid, public
from kit.api.questions import Questions
from kit.model.decisions import Decision
from kit.model.history import HistoryEntry
from kit.parsing.dates import rfc3339

if TYPE_CHECKING:
    from kit.inventory.deliveries import RunChanges
    from kit.inventory.product_list import ProductList
    from kit.inventory.view import View
    from kit.store.tables import Tables


class Deciding(Questions):
    @public
    def product_list(self, *, all: bool = False) -> "ProductList":
        """Each product with its releases. With `all`, retired releases and superseded documents too."""
        from kit.inventory.product_list import list_products

        with self.view() as view:
            return list_products(view, everything=all)

    @public
    def product_retire(self, *refs: str, older: bool = False) -> HistoryEntry:
        """Take releases out of the answers. With `older`, only those that have a newer one."""
        from kit.inventory.deciding import retire

        return self._decide(lambda view: retire(view, some_refs(refs), older=older))

    @public
    def product_restore(self, *refs: str) -> HistoryEntry:
        from kit.inventory.deciding import restore

        return self._decide(lambda view: restore(view, some_refs(refs)))

    @public
    def product_rename(self, ref: str, name: str) -> HistoryEntry:
        """Give a product, a release or a document the `NAME` or `NAME@VERSION` that the site knows it by."""
        from kit.inventory.deciding import rename

        return self._decide(lambda view: rename(view, ref, name))

    @public
    def store_dismiss(self, *refs: str, reason: str) -> HistoryEntry:
        """Close gaps. Nothing is erased."""
        from kit.inventory.deciding import dismiss

        return self._decide(lambda view: dismiss(view, some_refs(refs), reason))

    @public
    def history(self) -> Sequence[HistoryEntry]:
        """Oldest first."""
        with self.view() as view:
            return view.read(lambda db: db.history.entries())

    @public
    def history_entry(
        self, number: int, *, most_compared: int | None = None
    ) -> "tuple[HistoryEntry, RunChanges | None]":
        """An entry and, for a run, what it changed. Past `most_compared` pairs, no packages are compared."""
        from kit.inventory.deliveries import changes_of

        with self.view() as view:
            entry = view.read(lambda db: db.history.entry(number))
            return entry, changes_of(view, entry, most_compared)

    def _decide(self, make: "Callable[[View], Decision]") -> HistoryEntry:
        from kit.inventory.view import View

        def record(decision: Decision, seen: int, db: "Tables") -> HistoryEntry | None:
            is_outdated = db.history.last_decision() != seen
            return None if is_outdated else db.history.decide(decision, self._decision_date())

        with self.opened("write") as store:
            while True:  # Writers do not wait for the search. If one decided meanwhile, it is made again.
                seen = store.read(lambda db: db.history.last_decision())
                work = partial(record, make(View(store)), seen)
                if entry := store.write(work, landed=lambda db, entry: not entry or db.history.holds(entry)):
                    return entry

    def _decision_date(self) -> str | None:
        stated = self._stated_date()
        return rfc3339(stated) if stated else None


def some_refs(refs: Sequence[str]) -> Sequence[str]:
    if not refs:
        raise invalid("refs", "at least one ID, file name or product")
    return refs
