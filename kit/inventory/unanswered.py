"""VEX statements that leave a product exposed to a vulnerability of which it has no finding to show them with."""

from collections import defaultdict
from collections.abc import Iterator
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
from kit.model import bom_link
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
        self._on_parts, self._on_wholes, self._things, names = Index(), Index(), Things(), set[str]()
        self._found_in = cache(self._names_found_in)
        self._sources = defaultdict[Finding, set[Finding]](set)
        """By each statement in the index, the lines that it stands for."""
        for file, found in lines:
            said = found.finding
            for one in said, *_of_the_whole(said):
                index = self._on_wholes if _names_one_thing(one) else self._on_parts
                index.add(file, StoredFinding(file.arrival.document, 0, found.position, one))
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
        """What is said of the whole product would hold at every position, and is taken only at the product's own."""
        ids, place = file.contents.packages[: file.matchable], Place(self._view, file, self._things)
        nameless = Place(self._view, file._replace(summary=replace(file.summary, subject=None)), self._things)
        refs = self._on_parts.refs_in(file)
        named = [at for at, number in enumerate(ids) if number in self._named or (refs and place.ref_at(at) in refs)]
        yield from _at(named, place, self._on_parts)
        yield from _at(named, nameless, self._on_wholes)
        if ids and file.summary.subject and any(_at([0], place, self._on_parts, self._on_wholes)):
            subject, packages = replace(file.summary.subject, ref=None), self._view.packages(ids)
            own = [at for at, number in enumerate(ids) if packages[number] == subject]
            yield from _at(own, place, self._on_parts, self._on_wholes)

    def _names_found_in(self, release: Release) -> set[str]:
        files = (one for one in self._products.files(release.product) if one.release == release)
        documents = self._links.reached_from({one.arrival.document for one in files if not one.superseded_by})
        found = self._findings.of_files(one for one in self._view.files(documents) if not one.summary.is_vex)
        return {name for _, some in found for one in some for name in names_of(one.finding)}


def _at(positions: list[int], place: Place, *indexes: Index) -> Iterator[tuple[int, Stated]]:
    return ((at, stated) for index in indexes for at in positions for stated in index.about(place, _ANY, at))


def _names_one_thing(said: Finding) -> bool:
    """And not a part in a product or in a linked document."""
    named = said.product or said.component
    return not (said.product and said.component) and not (named and bom_link.parse(named.ref or ""))


def _of_the_whole(said: Finding) -> list[Finding]:
    """A release that is affected through a part is so even if its SBOM leaves that part out."""
    is_of_a_release = said.status == "affected" and said.product and thing_of(said.product).is_definite
    return [replace(said, component=None)] if is_of_a_release and said.component else []
