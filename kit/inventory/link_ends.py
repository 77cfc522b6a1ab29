"""Which stored document a link means. Any document can claim any serial, so a claim alone settles nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple, Protocol, TypeVar

from kit.errors.exception import KitError
from kit.inventory.answer import LinkDoubt, MissingLink
from kit.inventory.arrivals import best, best_by_name
from kit.model.names import plain_serial
from kit.model.record import Link
from kit.model.verdict import Party
from kit.parsing import compress
from kit.parsing.limits import Limits
from kit.store.arrivals import StoredArrival
from kit.store.links import StoredLink
from kit.store.rows import ref_positions
from kit.store.tables import Tables

T = TypeVar("T")
_ALGORITHMS = frozenset({"md5", "sha1", "sha224", "sha256", "sha384", "sha512", "sha3-256", "sha3-384", "sha3-512"})


class Read(Protocol):
    def __call__(self, work: Callable[[Tables], T], /) -> T: ...


class End(NamedTuple):
    document: int
    doubt: LinkDoubt | None


class LinkEnds:
    """The links of accepted documents. An original or a record is read only when a link needs it, and once."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self.arrivals: defaultdict[int, list[StoredArrival]] = defaultdict(list)
        """Of each accepted document that has a link or claims a linked serial: one for each of its names."""
        self.claimants: defaultdict[str, list[int]] = defaultdict(list)
        self.links: list[StoredLink] = []
        self._by_checksum = cache(self._checksums)
        self._ends = cache(self._judged)
        self._positions = cache(self._ref_positions)
        if links := read(lambda db: db.links.all()):
            self._load(links)

    def _load(self, links: list[StoredLink]) -> None:
        claims = self._read(lambda db: db.links.claiming({plain_serial(stored.link.serial) for stored in links}))
        documents = {stored.document for stored in links} | {document for _, document in claims}
        for arrival in best_by_name(self._read(lambda db: db.arrivals.accepted_of(documents))):
            self.arrivals[arrival.document].append(arrival)
        # In the order of names, so that the order of ingests changes no answer.
        rank = {document: number for number, document in enumerate(self.arrivals)}
        self.links = sorted((one for one in links if one.document in rank), key=lambda one: rank[one.document])
        for serial, document in sorted((claim for claim in claims if claim[1] in rank), key=lambda one: rank[one[1]]):
            self.claimants[serial].append(document)
        self._grants = self._read(lambda db: db.settings.grants())

    def of(self, stored: StoredLink) -> list[End]:
        """Every document that the link may mean. It can include the one that states the link."""
        link = stored.link
        target = None if link.checksum else link.target
        stated = Link(serial=plain_serial(link.serial), checksum=link.checksum, revision=link.revision, target=target)
        return self._ends(stated, self._parties(stored.document))

    def position(self, document: int, target: str | None) -> int | None:
        """Of the package that a link names in this document. SPDX 3 names one of SPDX 2 as `namespace#ref`."""
        positions = self._positions(document) if target else {}
        return positions.get(target, positions.get(target and target.rpartition("#")[2]))

    def missing(self) -> Iterator[MissingLink]:
        seen = set()
        for stored in self.links:
            key = stored.document, plain_serial(stored.link.serial)
            if key in seen:
                continue
            ends = self.of(stored)
            if all(end.doubt or end.document == stored.document for end in ends):
                seen.add(key)
                reason = next((end.doubt for end in ends if end.document != stored.document), None)
                for arrival in self.arrivals[stored.document]:
                    yield MissingLink(arrival.input, arrival.input_hash, stored.link.serial, reason or "absent")

    def _judged(self, link: Link, signers: frozenset[Party]) -> list[End]:
        claimants = self.claimants.get(link.serial, [])
        algorithm, _, digest = (link.checksum or "").partition(":")
        if algorithm in _ALGORITHMS:
            if exact := self._by_checksum(link.serial, algorithm).get(digest):
                return [End(document, None) for document in exact]
            return [End(document, "checksum_differs") for document in claimants]
        ends = [End(document, self._doubt(link, signers, document)) for document in claimants]
        is_settled = any(not end.doubt for end in ends)
        return [end for end in ends if not (is_settled and end.doubt == "other_revision")]

    def _doubt(self, link: Link, signers: frozenset[Party], document: int) -> LinkDoubt | None:
        summary = self._read(lambda db: db.documents.summary(document))
        if link.revision is not None and summary and link.revision != (summary.revision or 1):
            return "other_revision"
        if signers and signers.isdisjoint(self._parties(document)):
            return "other_signer"
        means_a_part = link.target and summary and link.target != summary.serial
        if means_a_part and self.position(document, link.target) is None:
            return "target_absent"
        return None

    def _parties(self, document: int) -> frozenset[Party]:
        return frozenset(signer.party(self._grants) for signer in best(self.arrivals[document]).provenance.signers)

    def _ref_positions(self, document: int) -> dict[str | None, int]:
        return ref_positions(self._read(lambda db: db.documents.record(self.arrivals[document][0].input_hash)))

    def _checksums(self, serial: str, algorithm: str) -> dict[str, list[int]]:
        import hashlib  # It loads OpenSSL, which most questions do not need.

        found = defaultdict(list)
        for document in self.claimants.get(serial, ()):
            for data in self._contents(document):
                digest = hashlib.new(algorithm.replace("-", "_"), data, usedforsecurity=False)
                found[digest.hexdigest()].append(document)
        return found

    def _contents(self, document: int) -> Iterator[bytes]:
        """As it arrived, and unpacked. Nothing if it cannot be read, which leaves the link in doubt."""
        try:
            yield (data := self._read(lambda db: db.blobs.data(self.arrivals[document][0].input_hash)))
            if (unpacked := compress.decompress(data, Limits())) != data:
                yield unpacked
        except KitError:
            return


def missing_links(db: Tables) -> list[MissingLink]:
    """The links that lead to no accepted document, or only to doubtful ones."""
    return sorted(LinkEnds(lambda work: work(db)).missing(), key=lambda one: (one.input, one.input_hash, one.serial))
