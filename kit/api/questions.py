"""Asking about what the store holds. Each question imports its code when asked, since start-up is most of its time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from kit.api.base import SiteBase
from kit.api.calls import check_fields, public
from kit.errors.exception import printable_name
from kit.model.record import Severity
from kit.parsing.limits import past_fixed_limit

if TYPE_CHECKING:
    from kit.inventory.answer import Answer, Query, TermKind
    from kit.inventory.documents import Comparison, Document
    from kit.inventory.find import Search
    from kit.inventory.gaps import Gap
    from kit.inventory.listing import Accepted, Refused
    from kit.inventory.products import ProductFile
    from kit.inventory.view import View

_MOST_TERMS = 20_000


class Questions(SiteBase):
    @contextmanager
    def view(self) -> Iterator["View"]:
        from kit.inventory.view import View

        with self.opened() as store:
            yield View(store)

    @public
    def find(
        self,
        *terms: str,
        version: str | None = None,
        severity: Severity | None = None,
        verified: bool = False,
        trust_unsigned_vex: bool = False,
        kind: "TermKind | None" = None,
        products: Sequence[str] = (),
        latest: bool = False,
        all: bool = False,
    ) -> "Answer":
        """The products that contain any of these packages or vulnerabilities, and what the answer could not see."""
        from kit.inventory.answer import Answer, Query

        terms = tuple(map(printable_name, terms))
        with self.search(
            Query(terms, version, severity, verified, trust_unsigned_vex, kind, tuple(products), latest, all)
        ) as search:
            return Answer(list(search.matches()), search.summary())

    @contextmanager
    def search(self, query: "Query") -> Iterator["Search"]:
        """`find`, giving matches one by one."""
        from kit.inventory.find import Search

        if len(query.terms) > _MOST_TERMS:
            remedy = "Ask in parts, or use `ingest-kit scan` for all vulnerabilities."
            raise past_fixed_limit("There are more terms than the limit.", remedy, "terms", _MOST_TERMS)
        check_fields(query)
        with self.view() as view:
            yield Search(view, query)

    @public
    def scan(
        self,
        *refs: str,
        severity: Severity | None = None,
        exploited: bool = False,
        since: int | None = None,
        trust_unsigned_vex: bool = False,
        latest: bool = False,
        all: bool = False,
    ) -> "Answer":
        """The findings in these products or in all, the most urgent first, and what the feeds could not check."""
        from kit.inventory.answer import Answer, ScanQuery
        from kit.inventory.scan import Scan

        with self.view() as view:
            scan = Scan(view, ScanQuery(refs, severity, exploited, since, trust_unsigned_vex, latest, all))
            return Answer(scan.matches(), scan.summary())

    @public
    def show(self, ref: str) -> "Document":
        """An accepted document: its `record`, and its `arrivals`."""
        from kit.inventory.documents import document

        named = self._one_document(ref)
        with self.opened() as store:
            return store.read(lambda db: document(db, named.arrival.input_hash))

    @public
    def diff(self, before: str, after: str | None = None, *, trust_unsigned_vex: bool = False) -> "Comparison":
        """What changed between two documents, in any formats, or between a product's two newest releases."""
        from kit.inventory import refs
        from kit.inventory.documents import assessed, compare
        from kit.inventory.findings import Findings
        from kit.inventory.products import Products

        with self.view() as view:
            products = Products(view)
            named = [refs.accepted_files(view, products, ref) for ref in (before, after) if ref is not None]
            files = refs.two_newest(*named) if after is None else map(refs.one_document, named)
            findings = Findings(view, trust_unsigned_vex)
            return compare(*(assessed(view, file.arrival, findings) for file in files))

    def _one_document(self, ref: str) -> "ProductFile":
        from kit.inventory import refs
        from kit.inventory.products import Products

        with self.view() as view:
            return refs.one_document(refs.accepted_files(view, Products(view), ref))

    @public
    def list_gaps(self) -> Sequence["Gap"]:
        """What answers cannot see into, each with the command that dismisses it."""
        from kit.inventory.decisions import Decisions
        from kit.inventory.gaps import open_gaps

        with self.view() as view:
            if view.read(lambda db: db.feeds.snapshots()):  # Before the first feed, every SBOM would be listed.
                from kit.inventory.answer import ScanQuery
                from kit.inventory.scan import Scan

                return Scan(view, ScanQuery()).summary().blind_spots.gaps
            return view.read(lambda db: open_gaps(db, Decisions(db)))

    @public
    def list_rejected(self) -> Sequence["Refused"]:
        from kit.inventory import listing

        with self.opened() as store:
            return store.read(listing.rejected)

    @public
    def list(self) -> Sequence["Accepted"]:
        """The accepted files."""
        from kit.inventory import listing

        with self.view() as view:
            return listing.accepted(view)
