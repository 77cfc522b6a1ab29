"""VEX statements that leave a product exposed to a vulnerability of which it has no finding to show them with."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from msgspec.structs import replace

from kit.inventory.answer import Unanswered
from kit.inventory.covers import thing_of
from kit.inventory.findings import Findings, Found
from kit.inventory.links import Links
from kit.inventory.products import ProductFile, Products
from kit.inventory.state import names_of
from kit.inventory.statements import Index, Place, Stated, Things
from kit.inventory.view import AcceptedFile, View
from kit.model.decisions import Release
from kit.model.names import index_form
from kit.model.record import Finding
from kit.store.findings import StoredFinding

Line = tuple[AcceptedFile, Found]
"""A statement that does not clear, in its file."""
_ANY = Finding(id="", severity="unknown")


class Exposures:
    def __init__(self, view: View, findings: Findings, products: Products, links: Links, lines: list[Line]) -> None:
        self._view, self._findings, self._products, self._links = view, findings, products, links
        self._index, self._things, names = Index(), Things(), set[str]()
        self._found_in = cache(self._names_found_in)
        self._sources = defaultdict[Finding, set[Finding]](set)
        """By each statement in the index, the lines that it stands for."""
        for file, found in lines:
            said = found.finding
            for one in said, *_of_the_whole(said):
                self._index.add(file, StoredFinding(file.arrival.document, 0, found.position, one))
                self._sources[one].add(said)
            things = map(thing_of, filter(None, [said.product, said.component]))
            names.update(index_form(thing.purl.name if thing.purl else thing.name) for thing in things)
        self._named = view.read(lambda db: {number for name in names for number in db.packages.named(name)})

    def of(self, placed: ProductFile, file: AcceptedFile) -> Iterator[Unanswered]:
        """`file` is the one that is `placed`, or one that it links to. A statement may come more than once."""
        about = list(self._about(file))
        on_parts = {said for _, (_, said) in about if said.component}
        for position, (source, said) in about:
            is_of_listed_parts = not said.component and self._sources[said] <= on_parts
            if is_of_listed_parts or not self._found_in(placed.release).isdisjoint(names_of(said)):
                continue
            if said.status and self._findings.would_be_open(file, replace(said, status=None), position):
                yield Unanswered(source.arrival.input, source.arrival.input_hash, said.id, said.status, placed.release)

    def _about(self, file: AcceptedFile) -> Iterator[tuple[int, Stated]]:
        ids, place = file.contents.packages[: file.matchable], Place(self._view, file, self._things)

        def at(positions: Iterable[int]) -> list[tuple[int, Stated]]:
            return [(one, stated) for one in positions for stated in self._index.about(place, _ANY, one)]

        is_linked = self._index.links_to(file)
        yield from at(one for one, number in enumerate(ids) if is_linked or number in self._named)
        # What is said of the product holds at every position, so one tells whether to look for the product's own.
        if ids and file.summary.subject and at([0]):
            subject, packages = replace(file.summary.subject, ref=None), self._view.packages(ids)
            yield from at(one for one, number in enumerate(ids) if packages[number] == subject)

    def _names_found_in(self, release: Release) -> set[str]:
        files = (one for one in self._products.files(release.product) if one.release == release)
        documents = self._links.reached_from({one.arrival.document for one in files if not one.superseded_by})
        found = self._findings.of_files(one for one in self._view.files(documents) if not one.summary.is_vex)
        return {name for _, some in found for one in some for name in names_of(one.finding)}


def _of_the_whole(said: Finding) -> list[Finding]:
    """A release that is affected through a part is so even if its SBOM leaves that part out."""
    is_of_a_release = said.status == "affected" and said.product and thing_of(said.product).is_definite
    return [replace(said, component=None)] if is_of_a_release and said.component else []
