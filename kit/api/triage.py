"""The site's own word on findings."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kit.api.calls import AnyPath, public
from kit.api.deciding import Deciding
from kit.errors.exception import printable_name
from kit.model.decisions import Justification, stated_text
from kit.model.history import HistoryEntry
from kit.model.record import VexStatus
from kit.parsing.dates import rfc3339

if TYPE_CHECKING:
    from kit.inventory.triage import ListedDecision


class Triaging(Deciding):
    @public
    def triage_set(
        self,
        vulnerability: str,
        *,
        product: str,
        status: VexStatus,
        reason: str,
        package: str | None = None,
        justification: Justification | None = None,
        by: str | None = None,
    ) -> HistoryEntry:
        """Decide a product's findings of one vulnerability, whatever VEX statements say of them."""
        from kit.inventory.triage import decide

        term = package and printable_name(package)
        return self._decide(lambda view: decide(view, vulnerability, product, term, status, reason, justification, by))

    @public
    def triage_undo(self, entry: int) -> HistoryEntry:
        """Take back the decision of this entry of the history. The one before it counts again."""
        from kit.inventory.triage import undo

        return self._decide(lambda view: undo(view, entry))

    @public
    def triage_list(self, *, all: bool = False) -> Sequence["ListedDecision"]:
        """Oldest first. With `all`, undone ones too."""
        from kit.inventory.triage import listed

        with self.view() as view:
            return list(listed(view, everything=all))

    @public
    def triage_export(
        self, *, output: AnyPath | None = None, product: str | None = None, author: str = "Site triage"
    ) -> bytes:
        """The decisions as OpenVEX, which is also written to `output`. `product` narrows them."""
        from kit.export.openvex import render
        from kit.export.output import write_all

        self.guard_outputs({"--output": output})
        date, author = self._stated_date(), stated_text(author, "--author")
        with self.view() as view:
            content = render(view, rfc3339(date) if date else None, author, product, self._notify)
        if output:
            write_all({Path(output): [content]}, self.store_path)
        return content
