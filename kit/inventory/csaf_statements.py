"""What the current CSAF advisories say about the store's distinct packages. Each is looked up once."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache

from kit.inventory.csaf_fit import Advised, Candidate, Fit
from kit.inventory.csaf_index import Rack
from kit.inventory.products import Products
from kit.inventory.view import AcceptedFile, View
from kit.model import product_keys, tracking
from kit.model.record import Target
from kit.store.findings import StoredFinding

_KEYS_PER_READ = 500
_WORD = re.compile("[a-z0-9]+")


class About:
    """The statements that name a package and can bear on its version."""

    def __init__(self, candidate: Candidate, statements: Iterable[Advised]) -> None:
        self.candidate = candidate
        self.by_product: dict[Target | None, list[tuple[Advised, Fit]]] = defaultdict(list)
        """By the product that it must be in."""
        self.parts: list[tuple[Advised, Fit]] = []
        """Those about a part of it."""
        fit_of = cache(lambda target: target and candidate.fit(target))
        for advised in statements:
            said = advised.statement
            if fit := fit_of(said.component):
                self.by_product[said.product].append((advised, fit))
            elif product_keys.speaks_of_its_product(said) and (fit := fit_of(said.product)) and fit.place:
                self.parts.append((advised, fit))


class CsafStatements:
    def __init__(self, view: View, products: Products) -> None:
        self._view, self._products = view, products
        self._known_keys = set(view.read(lambda db: db.findings.product_keys()))
        self._keys: dict[int, tuple[str, ...]] = {}
        self._fits: dict[tuple[int, Target], Fit | None] = {}
        self._seen: set[int] = set()
        self._by_key: dict[str, Rack] = {}
        self._candidates: dict[int, Candidate] = {}
        self._current: dict[int, AcceptedFile | None] = {}
        self.racks: dict[int, list[Rack]] = {}
        """By the package's id, after `load`."""
        self.named_keys: set[str] = set()
        """Of all that the statements in them name."""

    def load(self, ids: Collection[int]) -> None:
        new = {number for number in ids if number not in self._seen}
        self._seen |= new
        keys = {number: some for number, own in self.keys_of(new) if (some := self._known_keys.intersection(own))}
        self._read(sorted({key for some in keys.values() for key in some if key not in self._by_key}))
        for number, package in self._view.packages(keys).items():
            if racks := [rack for key in keys[number] if (rack := self._by_key[key]).statements]:
                self.racks[number] = racks
                self._candidates[number] = Candidate(package)

    def keys_of(self, ids: Collection[int]) -> Iterator[tuple[int, tuple[str, ...]]]:
        for number, package in self._view.packages({one for one in ids if one not in self._keys}).items():
            self._keys[number] = tuple(product_keys.keys_of_package(package))
        return ((number, self._keys[number]) for number in ids)

    def fit(self, number: int, named: Target) -> Fit | None:
        if (number, named) not in self._fits:
            self._fits[number, named] = self.candidate(number).fit(named)
        return self._fits[number, named]

    def candidate(self, number: int) -> Candidate:
        if number not in self._candidates:
            self._candidates[number] = Candidate(self._view.packages([number])[number])
        return self._candidates[number]

    def candidates(self, patterns: Collection[str], among: Collection[int] | None) -> list[int]:
        """The packages that may be meant by the statements with such an id, alias or advisory."""
        keys = self._view.read(lambda db: {key for pattern in patterns for key in db.findings.product_keys(pattern)})
        if not keys:
            return []
        words = {max(_WORD.findall(key), key=len, default="") for key in keys}
        ids = self._view.packages_mentioning_any(words) if among is None else among
        return [number for number, own in self.keys_of(ids) if not keys.isdisjoint(own)]

    def _read(self, keys: list[str]) -> None:
        by_key: dict[str, list[Advised]] = {key: [] for key in keys}
        for start in range(0, len(keys), _KEYS_PER_READ):
            some = keys[start : start + _KEYS_PER_READ]
            found = self._view.read(lambda db: db.findings.by_product_keys(some))  # noqa: B023
            self._place({stored.document for _, stored in found if stored.document not in self._current})
            for key, stored in found:
                if advised := self._advised(stored):
                    by_key[key].append(advised)
        said = (advised.statement for some in by_key.values() for advised in some)
        named = {target for one in said if one.product for target in (one.product, one.component) if target}
        self.named_keys.update(*map(product_keys.keys_of_target, named))
        self._by_key |= {key: Rack(key, statements) for key, statements in by_key.items()}

    def _place(self, documents: set[int]) -> None:
        self._current |= dict.fromkeys(documents)
        for file, placed in self._products.placed(self._view.files(documents)):
            if placed.is_current:
                self._current[file.arrival.document] = file

    def _advised(self, stored: StoredFinding) -> Advised | None:
        file = self._current[stored.document]
        return file and Advised(tracking.id_in(file.summary.serial), stored.document, stored.number, stored.finding)
