"""Which files an answer is about: by default all that are neither retired nor superseded."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Literal

from kit.inventory import census, refs
from kit.inventory.products import ProductFile, Products
from kit.inventory.view import View
from kit.store.census import Census, Mark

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
        self._named = set(self.named or ())
        is_unwanted: dict[Mark, bool] = {"not_current": not everything, "older": latest}
        self._unwanted = {mark for mark, holds in is_unwanted.items() if holds}

    def concerns(self, file: ProductFile) -> bool:
        return self.named is None or file in self._named

    def shows(self, file: ProductFile, *unwanted: Mark) -> bool:
        return not self._barring(file, *unwanted)

    def left_out_under(self, names: Callable[[Iterable[bool]], bool], *unwanted: Mark) -> set[int]:
        """The site's documents that are left out under `any` or under `all` of their names, by the census."""
        if not (barred := self._unwanted.union(unwanted)):
            return set()
        marked = (some for marks, some in self._census.marked if names(not barred.isdisjoint(own) for own in marks))
        return set[int]().union(*marked)

    @cached_property
    def _census(self) -> Census:
        return census.current(self._view, self.products)

    def left_out(self, file: ProductFile) -> LeftOut | None:
        """Why the answer only counts a file that it concerns."""
        marks = self._barring(file)
        return file.standing if "not_current" in marks else "older" if marks else None

    def _barring(self, file: ProductFile, *unwanted: Mark) -> set[Mark]:
        return self._unwanted.union(unwanted).intersection(census.marks_of(file))
