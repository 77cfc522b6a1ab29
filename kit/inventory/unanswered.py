"""VEX statements that leave a product exposed to a vulnerability of which it has no finding to show them with."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Literal

from msgspec.structs import replace

from kit.inventory.answer import Unanswered
from kit.inventory.covers import thing_of
from kit.inventory.findings import Findings, Found
from kit.inventory.links import Links
from kit.inventory.products import ProductFile
from kit.inventory.selection import Selection
from kit.inventory.state import names_of
from kit.inventory.statements import Index, Place, Stated, Things
from kit.inventory.view import AcceptedFile, View
from kit.model import bom_link
from kit.model.decisions import Release
from kit.model.names import index_form
from kit.model.record import CLEARING, Component, Finding
from kit.store.findings import StoredFinding

Line = tuple[AcceptedFile, Found]
"""A statement that does not clear, in its file."""
_ANY = Finding(id="", severity="unknown")
_WITHOUT_A_SAY = "unsigned", "not_authorized"
_Trait = Literal["any", "open", "triaged"] | tuple[str, str | None]
"""Of a finding. The pair is its package's name and version, which is as much as a release's documents agree on."""


class Exposures:
    def __init__(self, view: View, findings: Findings, selection: Selection, links: Links, lines: list[Line]) -> None:
        self._view, self._findings, self._selection, self._links = view, findings, selection, links
        self._on_parts, self._on_wholes, self._things, names = Index(), Index(), Things(), set[str]()
        self._found_in, self._names = cache(self._findings_in), set[str]()
        self._sources = defaultdict[Finding, set[Finding]](set)
        """By each statement in the index, the lines that it stands for."""
        for file, found in lines:
            said = found.finding
            for one in said, *_of_the_whole(said):
                index = self._on_wholes if _names_one_thing(one) else self._on_parts
                index.add(file, StoredFinding(file.arrival.document, 0, found.position, one))
                self._sources[one].add(said)
            self._names |= names_of(said)
            things = map(thing_of, filter(None, [said.product, said.component]))
            names.update(index_form(thing.purl.name if thing.purl else thing.name) for thing in things)
        self._named = view.read(lambda db: {number for name in names for number in db.packages.named(name)})

    def of(self, placed: ProductFile, file: AcceptedFile) -> Iterator[Unanswered]:
        """`file` is the one that is `placed`, or one that it links to. A statement may come more than once."""
        about = list(self._about(file))
        on_parts = {said for _, (_, said) in about if said.component}
        exposing = cache(partial(self._exposing, file))
        for position, (source, said) in about:
            is_of_listed_parts = not said.component and self._sources[said] <= on_parts
            if is_of_listed_parts or self._is_answered(said, placed.release, file, position):
                continue
            flaw = replace(_ANY, id=said.id, aliases=said.aliases, related=said.related)
            if said.status and exposing(flaw, position)(source.arrival.input_hash):
                yield Unanswered(source.arrival.input, source.arrival.input_hash, said.id, said.status, placed.release)

    def _is_answered(self, said: Finding, release: Release, file: AcceptedFile, position: int) -> bool:
        """A finding that is overruled for one part says nothing of another."""
        if not (found := self._found_in(release)):
            return False
        [package] = self._view.packages([file.contents.packages[position]]).values()
        enough: list[_Trait] = ["open", (package.name, package.version)]
        if package == _subject_of(file):  # A part that is not listed has no finding of its own to triage.
            enough.append("any" if said in self._sources[said] else "triaged")
        return any((name, trait) in found for name in names_of(said) for trait in enough)

    def _exposing(self, file: AcceptedFile, flaw: Finding, position: int) -> Callable[[str], bool]:
        """Tells by a VEX document's hash. Even one that may clear no finding can take back its own word."""
        state, lines, _ = self._findings.supposing(file, flaw, position)
        last = {one.input_hash: one for one in reversed(lines)}.values()
        ended = {one.input_hash for one in last if one.status in CLEARING and one.ignored in _WITHOUT_A_SAY}
        return lambda document: state == "open" and document not in ended

    def _about(self, file: AcceptedFile) -> Iterator[tuple[int, Stated]]:
        """What is said of the whole product would hold at every position, and is taken only at the product's own."""
        ids, place = file.contents.packages[: file.matchable], Place(self._view, file, self._things)
        nameless = Place(self._view, file._replace(summary=replace(file.summary, subject=None)), self._things)
        refs = self._on_parts.refs_in(file)
        named = [at for at, number in enumerate(ids) if number in self._named or (refs and place.ref_at(at) in refs)]
        yield from _at(named, place, self._on_parts)
        yield from _at(named, nameless, self._on_wholes)
        if ids and file.summary.subject and any(_at([0], place, self._on_parts, self._on_wholes)):
            subject, packages = _subject_of(file), self._view.packages(ids)
            own = [at for at, number in enumerate(ids) if packages[number] == subject]
            yield from _at(own, place, self._on_parts, self._on_wholes)

    def _findings_in(self, release: Release) -> set[tuple[str, _Trait]]:
        """Each name and trait of those in the documents that are asked about."""
        files = (one for one in self._selection.products.files(release.product) if one.release == release)
        own = {one.arrival.document for one in files if not one.superseded_by and self._selection.concerns(one)}
        inventories = (one for one in self._view.files(self._links.reached_from(own)) if not one.summary.is_vex)
        found = set[tuple[str, _Trait]]()
        for file, some in self._findings.of_files(inventories):
            for one in some:
                if names := names_of(one.finding) & self._names:
                    state, _, decision = self._findings.assessment(file, one)
                    how: _Trait = "open" if state == "open" else "triaged" if decision else "any"
                    traits: list[_Trait] = ["any", how, (one.package.name, one.package.version)]
                    found.update((name, trait) for name in names for trait in traits)
        return found


def _subject_of(file: AcceptedFile) -> Component | None:
    return file.summary.subject and replace(file.summary.subject, ref=None)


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
