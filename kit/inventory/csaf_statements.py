"""What the current CSAF advisories say about the store's distinct packages. Each is looked up once."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from kit.inventory.csaf_fit import Candidate, Fit
from kit.inventory.products import Products
from kit.inventory.view import AcceptedFile, View
from kit.model import product_keys, tracking
from kit.model.record import Finding, Target
from kit.store.findings import StoredFinding

_KEYS_PER_READ = 500
_WORD = re.compile("[a-z0-9]+")


class Advised(NamedTuple):
    advisory: str
    """Its tracking id."""
    document: int
    statement: Finding


class About(NamedTuple):
    """The statements that name a package, at any version."""

    candidate: Candidate
    by_product: dict[Target | None, list[tuple[Advised, Fit]]]
    """By the product that it must be in."""
    parts: list[tuple[Advised, Fit]]
    """Those about a part of it."""


class CsafStatements:
    def __init__(self, view: View, products: Products) -> None:
        self._view, self._products = view, products
        self._known_keys = set(view.read(lambda db: db.findings.product_keys()))
        self._keys: dict[int, tuple[str, ...]] = {}
        self._fits: dict[tuple[int, Target], Fit | None] = {}
        self._seen: set[int] = set()
        self._by_key: dict[str, dict[tuple[int, int], Advised]] = {}
        self._current: dict[int, AcceptedFile | None] = {}
        self.about: dict[int, About] = {}
        """By the package's id, after `load`."""

    def load(self, ids: Collection[int]) -> None:
        new = {number for number in ids if number not in self._seen}
        self._seen |= new
        keys = {number: some for number, own in self.keys_of(new) if (some := self._known_keys.intersection(own))}
        self._read(sorted({key for some in keys.values() for key in some if key not in self._by_key}))
        for number, package in self._view.packages(keys).items():
            if advised := {at: one for key in sorted(keys[number]) for at, one in self._by_key[key].items()}:
                self.about[number] = _about(Candidate(package), advised.values())

    def keys_of(self, ids: Collection[int]) -> Iterator[tuple[int, tuple[str, ...]]]:
        for number, package in self._view.packages({one for one in ids if one not in self._keys}).items():
            self._keys[number] = tuple(product_keys.keys_of_package(package))
        return ((number, self._keys[number]) for number in ids)

    def fit(self, number: int, named: Target) -> Fit | None:
        if (number, named) not in self._fits:
            self._fits[number, named] = Candidate(self._view.packages([number])[number]).fit(named)
        return self._fits[number, named]

    def candidates(self, patterns: Collection[str], among: Collection[int] | None) -> list[int]:
        """The packages that may be meant by the statements with such an id, alias or advisory."""
        keys = self._view.read(lambda db: {key for pattern in patterns for key in db.findings.product_keys(pattern)})
        if not keys:
            return []
        words = {max(_WORD.findall(key), key=len, default="") for key in keys}
        ids = self._view.packages_mentioning_any(words) if among is None else among
        return [number for number, own in self.keys_of(ids) if not keys.isdisjoint(own)]

    def _read(self, keys: list[str]) -> None:
        self._by_key |= {key: {} for key in keys}
        for start in range(0, len(keys), _KEYS_PER_READ):
            some = keys[start : start + _KEYS_PER_READ]
            found = self._view.read(lambda db: db.findings.by_product_keys(some))  # noqa: B023
            self._place({stored.document for _, stored in found if stored.document not in self._current})
            for key, stored in found:
                if advised := self._advised(stored):
                    self._by_key[key][stored.document, stored.number] = advised

    def _place(self, documents: set[int]) -> None:
        self._current |= dict.fromkeys(documents)
        for file, placed in self._products.placed(self._view.files(documents)):
            if placed.is_current:
                self._current[file.arrival.document] = file

    def _advised(self, stored: StoredFinding) -> Advised | None:
        file = self._current[stored.document]
        return file and Advised(tracking.id_in(file.summary.serial), stored.document, stored.finding)


def _about(candidate: Candidate, statements: Iterable[Advised]) -> About:
    about = About(candidate, defaultdict(list), [])
    fits: dict[Target, Fit | None] = {}

    def fit_of(target: Target | None) -> Fit | None:
        if target and target not in fits:
            fits[target] = candidate.fit(target)
        return fits[target] if target else None

    for advised in statements:
        statement = advised.statement
        if fit := fit_of(statement.component):
            about.by_product[statement.product].append((advised, fit))
        elif product_keys.speaks_of_its_product(statement) and (fit := fit_of(statement.product)) and fit.place:
            about.parts.append((advised, fit))
    return about
