"""Which files an answer is about: by default all that are neither retired nor superseded."""

from collections.abc import Sequence
from typing import Literal

from kit.inventory import refs
from kit.inventory.products import ProductFile, Products
from kit.inventory.view import View

LeftOut = Literal["retired", "superseded", "older"]


class Selection:
    def __init__(
        self, view: View, named: Sequence[str] = (), *, latest: bool = False, everything: bool = False
    ) -> None:
        """`named` are REFs. Without any, the whole site is meant."""
        self._view, self.products = view, Products(view)
        self.named = (
            [file for ref in named for file in refs.accepted_files(view, self.products, ref)] if named else None
        )
        self._named, self._latest, self._everything = set(self.named or ()), latest, everything

    def concerns(self, file: ProductFile) -> bool:
        return self.named is None or file in self._named

    @property
    def is_default(self) -> bool:
        return self.named is None and not (self._latest or self._everything)

    def in_doubt(self) -> set[int]:
        """Unless products are named: the documents whose packages may be left out. The rest need not be placed."""
        if self._latest:
            return set(self._view.read(lambda db: db.documents.accepted()))
        return set() if self._everything else self.products.maybe_not_current()

    def left_out(self, file: ProductFile) -> LeftOut | None:
        """Why the answer only counts a file that it concerns."""
        if file.standing and not self._everything:
            return file.standing
        return "older" if self._latest and file.newer_release else None
