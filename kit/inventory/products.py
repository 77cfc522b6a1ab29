"""Which product and release each accepted file belongs to, and whether it is retired, superseded or not the newest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cmp_to_key, partial
from itertools import islice
from typing import Literal, TypeVar

from kit.inventory.arrivals import best_by_name
from kit.inventory.decisions import NOW, Decisions, Moment
from kit.inventory.signers import Signers
from kit.inventory.view import AcceptedFile, View
from kit.model import purl, tracking
from kit.model.decisions import NamedDocument, Release, RetiredRelease
from kit.model.names import plain_serial
from kit.model.summary import RecordSummary
from kit.model.verdict import Party
from kit.model.versions import compare, is_version, plain
from kit.store.arrivals import StoredArrival
from kit.store.tables import Tables

T = TypeVar("T")
Standing = Literal["retired", "superseded"]
UNSIGNED: Party = ()
_FILES_PER_READ = 256
_SCANNERS = ("trivy", "grype", "clair", "osv", "in-toto")


@dataclass(slots=True, eq=False)
class ProductFile:
    """An accepted document under one of its names, as a part of its product."""

    arrival: StoredArrival
    summary: RecordSummary
    release: Release
    signers: frozenset[Party]
    first_seen: int
    """The run in which its bytes first arrived."""
    retired: bool = False
    superseded_by: "ProductFile | None" = None
    newer_release: str | None = None

    @property
    def is_current(self) -> bool:
        """Whether answers show it without `--all`."""
        return not (self.retired or self.superseded_by)

    @property
    def standing(self) -> Standing | None:
        return "retired" if self.retired else "superseded" if self.superseded_by else None

    @property
    def is_advisory(self) -> bool:
        return self.summary.format == tracking.FORMAT

    @property
    def kind(self) -> str:
        return kind_of(self.summary)

    @property
    def ecosystem(self) -> str | None:
        subject = self.summary.subject
        stated = purl.parse(subject.purl) if subject and subject.purl else None
        return stated.type if stated else None


def kind_of(summary: RecordSummary) -> str:
    """Only documents of one kind say the same thing: an SBOM, or one scanner's report."""
    if summary.format.startswith(_SCANNERS):
        return summary.format
    if summary.is_vex:
        return "vex"
    return "sbom" if summary.inventory else f"report by {summary.tool.name.lower() if summary.tool else None}"


def is_real(version: str | None) -> bool:
    """Whether it tells one release from the next, as `latest` and a branch's name do not."""
    return bool(version) and any(letter.isdigit() for letter in version or "") and "${" not in (version or "")


class Products:
    """Reads a product's files when a question first comes to it."""

    def __init__(self, view: View, moment: Moment = NOW) -> None:
        self._view, self._moment, self._signers = view, moment, Signers(view)
        self.decisions = view.read(partial(Decisions, moment=moment))
        self._files: dict[str, list[ProductFile]] = {}
        self._by_name: dict[tuple[str, str], ProductFile] = {}

    def release_of(self, arrival: StoredArrival, summary: RecordSummary) -> Release:
        """A document that names no product stands as one of its own, under its file's name."""
        stated = summary.release
        version = stated.version if stated else None
        if self.decisions.named and (
            named := self.decisions.named.get(NamedDocument(arrival.input, arrival.input_hash))
        ):
            return Release(named.product, named.version or version)
        return Release(self.decisions.current_name(stated.product) if stated else arrival.input, version)

    def placed(self, files: Iterable[AcceptedFile]) -> Iterator[tuple[AcceptedFile, ProductFile]]:
        return ((file, placed) for (file, _), placed in self.placed_with((file, None) for file in files))

    def placed_with(
        self, pairs: Iterable[tuple[AcceptedFile, T]]
    ) -> Iterator[tuple[tuple[AcceptedFile, T], ProductFile]]:
        """Reads ahead, so that one read serves many files."""
        stream = iter(pairs)
        while some := list(islice(stream, _FILES_PER_READ)):
            self.load({self.release_of(file.arrival, file.summary).product for file, _ in some})
            yield from ((pair, self.of(pair[0].arrival, pair[0].summary)) for pair in some)

    def of(self, arrival: StoredArrival, summary: RecordSummary) -> ProductFile:
        release = self.release_of(arrival, summary)
        self.load([release.product])
        # It may have been accepted only after its product was read.
        return self._by_name.get((arrival.input, arrival.input_hash)) or self._new(arrival, summary, arrival.first_run)

    def of_arrivals(self, arrivals: Iterable[StoredArrival]) -> list[ProductFile]:
        """Of those that are accepted."""
        files = []
        for summarized in self.summarized(best_by_name(one for one in arrivals if one.status == "accepted")):
            self.load({self.release_of(*pair).product for pair in summarized})
            files += [self.of(*pair) for pair in summarized]
        return files

    def summarized(self, arrivals: list[StoredArrival]) -> Iterator[list[tuple[StoredArrival, RecordSummary]]]:
        """Those that have a document, a few at a time."""
        for start in range(0, len(arrivals), _FILES_PER_READ):
            yield self._view.read(partial(_summarized, arrivals[start : start + _FILES_PER_READ]))

    def files(self, product: str) -> list[ProductFile]:
        self.load([product])
        return self._files[product]

    def all(self) -> dict[str, list[ProductFile]]:
        """By name, in order."""
        documents, summarized = self._view.read(lambda db: db.documents.ever_accepted()), []
        first_seen: dict[str, int] = {}
        for start in range(0, len(documents), _FILES_PER_READ):
            some, seen = self._view.read(partial(self._read_documents, documents[start : start + _FILES_PER_READ]))
            summarized += some
            first_seen |= seen
        summarized.sort(key=lambda pair: (pair[0].input, pair[0].input_hash))
        read = [self._new(arrival, summary, first_seen[arrival.input_hash]) for arrival, summary in summarized]
        self._place({file.release.product for file in read} - self._files.keys(), read)
        return {name: files for name, files in sorted(self._files.items()) if files}

    def load(self, products: Iterable[str]) -> None:
        if not (wanted := {name for name in products if name not in self._files}):
            return
        summarized, first_seen = self._view.read(partial(self._read, wanted))
        self._place(wanted, [self._new(one, summary, first_seen[one.input_hash]) for one, summary in summarized])

    def _place(self, wanted: set[str], read: list[ProductFile]) -> None:
        """`read` has all files of these products and all revisions of their advisories, in the order of names."""
        self._files |= {name: [] for name in wanted}
        _mark_superseded([file for file in read if file.is_advisory])
        for file in read:
            if file.release.product in wanted:
                self._files[file.release.product].append(file)
                self._by_name[file.arrival.input, file.arrival.input_hash] = file
        for name in wanted:
            if len(files := self._files[name]) > 1:
                _mark_superseded([file for file in files if not file.is_advisory])
                _mark_older(files)

    def _read(self, products: set[str], db: Tables) -> tuple[list[tuple[StoredArrival, RecordSummary]], dict[str, int]]:
        stated = {name for product in products for name in self.decisions.stated_names(product)}
        renamed = [document.input for document, at in self.decisions.named.items() if at.product in products]
        by_file_name = (arrival.document for arrival in db.arrivals.under_names([*products, *renamed]))
        summarized, first_seen = self._read_documents({*db.documents.of_products(stated), *by_file_name}, db)
        # An advisory's other revisions may have come under other names.
        serials = {plain_serial(one.serial or "") for _, one in summarized if one.format == tracking.FORMAT}
        if revisions := {document for _, document in db.links.claiming(serials)} if serials else None:
            return self._read_documents(revisions | {arrival.document for arrival, _ in summarized}, db)
        return summarized, first_seen

    def _read_documents(
        self, documents: Iterable[int], db: Tables
    ) -> tuple[list[tuple[StoredArrival, RecordSummary]], dict[str, int]]:
        arrivals = db.arrivals.of_documents(documents)
        first_seen = {one.input_hash: one.first_run for one in sorted(arrivals, key=lambda one: -one.first_run)}
        then = db.arrivals.as_it_was(arrivals, self._moment.verdict)
        return _summarized(best_by_name(one for one in then if one.status == "accepted"), db), first_seen

    def _new(self, arrival: StoredArrival, summary: RecordSummary, first_seen: int) -> ProductFile:
        release, signers = self.release_of(arrival, summary), self._signers.parties(arrival.provenance)
        file = ProductFile(arrival, summary, release, signers, first_seen)
        file.retired = any(_covers(retired, file) for retired in self.decisions.retired.get(release, ()))
        return file


def _summarized(arrivals: list[StoredArrival], db: Tables) -> list[tuple[StoredArrival, RecordSummary]]:
    return [(arrival, summary) for arrival in arrivals if (summary := db.documents.summary(arrival.document))]


def _covers(retired: RetiredRelease, file: ProductFile) -> bool:
    if retired.documents and file.arrival.input_hash not in retired.documents:
        return False
    return not (file.signers or {UNSIGNED}).isdisjoint(retired.signers)


def _mark_superseded(files: list[ProductFile]) -> None:
    rivals: defaultdict[tuple[object, ...], list[ProductFile]] = defaultdict(list)
    for file in sorted(files, key=lambda file: (file.summary.created or "", file.first_seen), reverse=True):
        stated, summary = file.summary.release, file.summary
        if file.is_advisory or (stated and is_real(stated.version) and file.kind != "vex"):
            same = (summary.serial,) if file.is_advisory else (stated, file.release, file.kind)
            rivals[*same, file.arrival.input].append(file)
            for signer in file.signers if summary.serial else ():
                rivals[*same, summary.serial, signer].append(file)
    for group in rivals.values():
        sound = [
            file for file in group if not (file.summary.weakness or file.summary.partial or file.arrival.is_postdated)
        ]
        for old in group if len(group) > 1 else ():
            old.superseded_by = old.superseded_by or next((new for new in sound if _supersedes(new, old)), None)
    # Dates and the order of arrival can disagree in a circle, which must not hide all of its documents.
    for file in [file for file in files if _is_in_a_circle(file)]:
        file.superseded_by = None


def _supersedes(new: ProductFile, old: ProductFile) -> bool:
    if new.arrival.input_hash == old.arrival.input_hash or (old.signers and old.signers.isdisjoint(new.signers)):
        return False
    was, now, orders = old.summary, new.summary, set()
    if was.created and now.created and was.created != now.created:
        orders.add(now.created > was.created)
    if was.serial == now.serial and was.revision is not None and now.revision not in (None, was.revision):
        orders.add((now.revision or 0) > was.revision)
    # A retired file must not take a current one out of the answers.
    return (orders == {True} if orders else new.first_seen > old.first_seen) and new.retired <= old.retired


def _is_in_a_circle(file: ProductFile) -> bool:
    seen, step = set(), file.superseded_by
    while step and step is not file and step not in seen:
        seen.add(step)
        step = step.superseded_by
    return step is file


def _mark_older(files: list[ProductFile]) -> None:
    """Each signer's newest release counts against that signer's files, and anybody's against unsigned ones."""
    orderable = [file for file in files if file.release.version and is_version(plain(file.release.version))]
    ecosystem = next(filter(None, (file.ecosystem for file in orderable)), None) if len(orderable) > 1 else None
    newest: dict[Party, str] = {}
    for file in orderable:
        for signer in (UNSIGNED, *file.signers) if file.is_current and file.kind != "vex" else ():
            if signer not in newest or is_newer(ecosystem, file.release.version, newest[signer]):
                newest[signer] = file.release.version or ""
    for file in orderable:
        for signer in sorted(file.signers) or [UNSIGNED]:
            if is_newer(ecosystem, newest.get(signer), file.newer_release or file.release.version):
                file.newer_release = newest[signer]


def is_newer(ecosystem: str | None, version: str | None, than: str | None) -> bool:
    return bool(version and than and (compare(ecosystem, version, than) or 0) > 0)


def newest_first(files: list[ProductFile]) -> list[ProductFile]:
    """By version and, where that says nothing, by when they were first seen."""

    def order(one: ProductFile, other: ProductFile) -> int:
        ecosystem, versions = one.ecosystem or other.ecosystem, (one.release.version, other.release.version)
        by_version = is_newer(ecosystem, *reversed(versions)) - is_newer(ecosystem, *versions)
        return by_version or other.first_seen - one.first_seen

    return sorted(files, key=cmp_to_key(order))
