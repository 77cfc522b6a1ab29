"""Erasing documents from the store, and letting them in again."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from kit.api.calls import public
from kit.api.deciding import Deciding, some_refs
from kit.model.decisions import stated_text
from kit.model.history import HistoryEntry

if TYPE_CHECKING:
    from kit.inventory.removal import Erased, Removed


class Removing(Deciding):
    @public
    def store_remove(
        self, *refs: str, reason: str, confirm: "Callable[[Erased], bool]" = lambda erased: True
    ) -> "Removed":
        """Erase one document for each REF, under all its names. `confirm` is first shown all that would go."""
        from kit.inventory.removal import remove

        reason = stated_text(reason, "--reason")
        with self.opened("write") as store:
            removed = remove(store, some_refs(refs), reason, self._decision_date(), confirm)
            store.scrub()
        return removed

    @public
    def store_restore(self, id: str) -> HistoryEntry:
        """Let removed bytes be stored when they next arrive. Nothing comes back by itself."""
        from kit.inventory.removal import readmit

        return self._decide(lambda view: readmit(view, id))
