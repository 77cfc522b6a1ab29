"""Documents that link to others make one product: what is found in one is also in each that leads to it."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from kit.inventory.answer import FoundIn, LinkDoubt, Match, Subject
from kit.inventory.link_ends import LinkEnds
from kit.inventory.view import ELIDED, LONGEST_PATH, AcceptedFile, View, label
from kit.model.names import plain_serial
from kit.store.links import StoredLink

T = TypeVar("T")
_DOUBTS: dict[LinkDoubt, str] = {
    "checksum_differs": "A linked document has another checksum than the link states.",
    "other_revision": "A linked document has another revision than the link states.",
    "other_signer": "A linked document lacks the signer of the one that links to it.",
    "target_absent": "A linked document lacks the package that the link names.",
}


class Route(NamedTuple):
    """How a product leads to a linked document."""

    product: AcceptedFile
    steps: list[str]
    """From the product to the link."""
    entry: str | None
    """The step at which it enters the linked document, if the link names one."""
    doubt: LinkDoubt | None

    def is_verified(self, linked: AcceptedFile) -> bool:
        return self.product.arrival.provenance.verified and linked.arrival.provenance.verified

    def applied(self, match: Match) -> Match:
        """A match of the linked document, as the product's."""
        arrival, subject = self.product.arrival, match.subject
        inside = match.dependency_path or [label(match.component.name, match.component.version)]
        return replace(
            match,
            input=arrival.input,
            input_hash=arrival.input_hash,
            subject=Subject.of(self.product.summary.subject),
            provenance=arrival.provenance,
            dependency_path=_joined(self.steps, _entered(inside, self.entry, subject)),
            uncertain=match.uncertain or (self.doubt and _DOUBTS[self.doubt]),
            found_in=FoundIn(match.input, match.input_hash, match.provenance, self.doubt),
        )


class _Edge(NamedTuple):
    whole: int
    position: int | None
    """Of the package in `whole` that the link starts from."""
    entry: str | None
    doubt: LinkDoubt | None


class Links:
    def __init__(self, view: View) -> None:
        self._view, self._ends = view, LinkEnds(view.read)
        self._outward: defaultdict[str, list[StoredLink]] = defaultdict(list)
        self._inward: defaultdict[int, list[StoredLink]] = defaultdict(list)
        self._serials: defaultdict[int, list[str]] = defaultdict(list)
        for stored in self._ends.links:
            if stored.link.inward:
                self._inward[stored.document].append(stored)
            else:
                self._outward[plain_serial(stored.link.serial)].append(stored)
        for serial, documents in self._ends.claimants.items():
            for document in documents:
                self._serials[document].append(serial)
        self._files = cache(lambda document: list(view.files([document])))
        self._linking = cache(self._links_by_end)
        self._above = cache(self._edges_into)
        self._steps = cache(self._steps_to)

    def spread(self, found: Iterable[tuple[AcceptedFile, T]]) -> Iterator[tuple[AcceptedFile, T, Route | None]]:
        """Each file with what was found in it, and then again for each product that leads to it, by that one's name."""
        linked: dict[int, tuple[AcceptedFile, T]] = {}
        for file, hits in found:
            yield file, hits, None
            document = file.arrival.document
            if hits and not file.summary.is_vex and (document in self._serials or document in self._inward):
                first = linked.setdefault(document, (file, hits))[0]
                if file.arrival.provenance.verified > first.arrival.provenance.verified:
                    linked[document] = file, hits
        routed = [(file, hits, route) for document, (file, hits) in linked.items() for route in self.routes(document)]
        yield from sorted(routed, key=lambda one: (one[2].product.arrival.input, one[2].product.arrival.input_hash))

    def linked(self) -> set[int]:
        """The documents that a link may lead to."""
        return {*self._serials, *self._inward}

    def reached_from(self, documents: set[int]) -> set[int]:
        """These, and all that they lead to."""
        linked = self.linked() - documents
        return documents | {
            one for one in linked if any(r.product.arrival.document in documents for r in self.routes(one))
        }

    def routes(self, document: int) -> Iterator[Route]:
        """One for each name of each document that leads here: without doubt if it can, then by the fewest links."""
        seen = {document}
        sure: deque[tuple[_Edge, list[str]]] = deque()
        doubtful: deque[tuple[_Edge, list[str]]] = deque()
        for edge in self._above(document):
            (doubtful if edge.doubt else sure).append((edge, []))
        while sure or doubtful:
            (whole, position, entry, doubt), below = (sure or doubtful).popleft()
            if whole in seen or not (files := self._files(whole)):
                continue
            seen.add(whole)
            own, subject = self._steps(whole, position), Subject.of(files[0].summary.subject)
            steps = _joined(_entered(own, None, subject), below)
            yield from (Route(file, steps, entry, doubt) for file in files)
            for edge in self._above(whole):
                if edge.whole not in seen:
                    further = edge._replace(entry=entry, doubt=doubt or edge.doubt)
                    (doubtful if further.doubt else sure).append(
                        (further, _joined(_entered(own, edge.entry, subject), below))
                    )

    def _links_by_end(self, serial: str) -> dict[int, list[tuple[StoredLink, LinkDoubt | None]]]:
        found = defaultdict(list)
        for stored in self._outward.get(serial, ()):
            for end in self._ends.of(stored):
                found[end.document].append((stored, end.doubt))
        return found

    def _edges_into(self, document: int) -> list[_Edge]:
        """One from each document that brings this one in, from a package if there is one."""
        edges = []
        for serial in self._serials.get(document, ()):
            for stored, doubt in self._linking(serial).get(document, ()):
                entry = self._label(document, self._ends.position(document, stored.link.target))
                edges.append(_Edge(stored.document, stored.position, entry, doubt))
        for stored in self._inward.get(document, ()):
            for whole, doubt in self._ends.of(stored):
                position = self._ends.position(whole, stored.link.target)
                edges.append(_Edge(whole, position, self._label(document, stored.position), doubt))
        chosen: dict[int, _Edge] = {}
        for edge in sorted(edges, key=lambda edge: (bool(edge.doubt), edge.position is None)):
            chosen.setdefault(edge.whole, edge)
        return list(chosen.values())

    def _label(self, document: int, position: int | None) -> str | None:
        return next(reversed(self._steps(document, position)), None)

    def _steps_to(self, document: int, position: int | None) -> list[str]:
        if position is None or not (files := self._files(document)):
            return []
        number = files[0].contents.packages[position]
        package = self._view.packages([number])[number]
        return self._view.path(files[0], position) or [label(package.name, package.version)]


def _entered(path: list[str], entry: str | None, subject: Subject | None) -> list[str]:
    """A document's own path from the entry on or, if it does not pass there, from the document's product."""
    if entry and entry in path:
        return path[path.index(entry) :]
    return _joined([label(subject.name, subject.version)] if subject else [], path)


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """A package that stands for the linked document is one step, not two."""
    steps = upper + (lower[1:] if upper[-1:] == lower[:1] else lower)
    return [ELIDED, *steps[-LONGEST_PATH:]] if len(steps) > LONGEST_PATH else steps
