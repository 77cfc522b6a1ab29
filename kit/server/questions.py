"""The read-only questions. Each is a row of `QUESTIONS`, from which its route and its description are made."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Self

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import asdict
from starlette.requests import Request

from kit.api.site import Site
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.inventory.answer import MatchLine, Query, SummaryLine, TermKind
from kit.inventory.deliveries import EntryLine
from kit.inventory.documents import ChangeLine, DiffSummaryLine
from kit.inventory.listing import Accepted, GapLine, Refused
from kit.inventory.product_list import ProductLine, ProductTotalsLine
from kit.model.record import Record, Severity

_Ref = Annotated[str, Meta(min_length=1, description="A product as NAME or NAME@VERSION, a file's name, or an ID.")]
_All = Annotated[bool, Meta(description="Retired releases and superseded documents too.")]
_TrustUnsignedVex = Annotated[bool, Meta(description="Let unsigned VEX overrule a finding.")]
_Severity = Annotated[Severity, Meta(description="Only findings that are at least this severe.")]
_Products = Annotated[tuple[str, ...], Meta(description="Only this product, file or ID. Repeat it for more.")]
_Latest = Annotated[bool, Meta(description="Only each product's newest releases.")]


class Question(Struct, rename="camel", forbid_unknown_fields=True):
    """Its fields are the request's parameters, and its docstring is its summary in the description."""

    path: ClassVar[str]
    command: ClassVar[str]
    """Whose `--json` lines it answers with."""
    shapes: ClassVar[Sequence[Any]]

    def lines(self, site: Site) -> Iterable[object]:
        raise NotImplementedError

    @classmethod
    def of(cls, request: Request) -> Self:
        fields = msgspec.inspect.type_info(cls).fields  # type: ignore[attr-defined]
        lists = [field.encode_name for field in fields if _is_list(field.type)]
        given = {**request.query_params, **{name: request.query_params.getlist(name) for name in lists}}
        try:
            return msgspec.convert(given | request.path_params, cls, strict=False)
        except msgspec.ValidationError as error:
            remedy = f"It takes {', '.join(field.encode_name for field in fields) or 'none'}. See GET /openapi.json."
            raise KitError(
                Code.USAGE_INVALID, "A parameter is missing, unknown or not valid.", remedy=remedy
            ) from error


def _is_list(shape: msgspec.inspect.Type) -> bool:
    return isinstance(
        shape.type if isinstance(shape, msgspec.inspect.Metadata) else shape, msgspec.inspect.VarTupleType
    )


class Find(Question):
    """Find the products that contain a package or a vulnerability."""

    path, command, shapes = "/v1/find", "find", (MatchLine, SummaryLine)

    terms: Annotated[
        tuple[str, ...],
        Meta(
            min_length=1, description="A name, glob, purl, CPE, hash, licence or vulnerability id. Repeat it for more."
        ),
    ] = msgspec.field(name="term")
    version: Annotated[str, Meta(description="A range, such as `<2.17`.")] | None = None
    severity: _Severity | None = None
    verified: Annotated[bool, Meta(description="Only documents with a trusted signature.")] = False
    trust_unsigned_vex: _TrustUnsignedVex = False
    kind: Annotated[TermKind, Meta(description="Read the term as this.")] | None = None
    products: _Products = msgspec.field(name="product", default=())
    latest: _Latest = False
    all: _All = False

    def lines(self, site: Site) -> Iterator[object]:
        with site.search(Query(**asdict(self))) as search:
            yield from map(MatchLine, search.matches())
            yield SummaryLine(search.summary())


class Scan(Question):
    """The products' findings, the most urgent first."""

    path, command, shapes = "/v1/scan", "scan", (MatchLine, SummaryLine)

    products: _Products = msgspec.field(name="product", default=())
    severity: _Severity | None = None
    exploited: Annotated[bool, Meta(description="Only vulnerabilities that are in KEV.")] = False
    since: Annotated[int, Meta(ge=0, description="Only what is new after this entry of the history.")] | None = None
    trust_unsigned_vex: _TrustUnsignedVex = False
    latest: _Latest = False
    all: _All = False

    def lines(self, site: Site) -> Iterable[object]:
        options = asdict(self)
        answer = site.scan(*options.pop("products"), **options)
        return *map(MatchLine, answer.matches), SummaryLine(answer.summary)


class ListProducts(Question):
    """The products, with their releases."""

    path, command, shapes = "/v1/products", "product list", (ProductLine, ProductTotalsLine)

    all: _All = False

    def lines(self, site: Site) -> Iterable[object]:
        products, totals = site.product_list(all=self.all)
        return *map(ProductLine, products), ProductTotalsLine(totals)


class ListFiles(Question):
    """The accepted files, the rejected ones, or the open gaps."""

    path, command, shapes = "/v1/list", "list", (Accepted, Refused, GapLine)

    rejected: Annotated[bool, Meta(description="The rejected files, and why.")] = False
    gaps: Annotated[bool, Meta(description="What answers cannot see into.")] = False

    def lines(self, site: Site) -> Iterable[object]:
        if self.gaps:
            return map(GapLine, site.list_gaps())
        return site.list_rejected() if self.rejected else site.list()


class Show(Question):
    """A document's normalized record."""

    path, command, shapes = "/v1/show", "show", (Record,)

    ref: _Ref

    def lines(self, site: Site) -> Iterable[object]:
        return [Raw(site.show(self.ref).canonical)]


class Diff(Question):
    """What changed between two documents or, without `after`, between a product's two newest releases."""

    path, command, shapes = "/v1/diff", "diff", (ChangeLine, DiffSummaryLine)

    before: _Ref
    after: _Ref | None = None
    trust_unsigned_vex: _TrustUnsignedVex = False

    def lines(self, site: Site) -> Iterable[object]:
        changes, summary = site.diff(self.before, self.after, trust_unsigned_vex=self.trust_unsigned_vex)
        return *map(ChangeLine, changes), DiffSummaryLine(summary)


class ListHistory(Question):
    """The history, oldest first."""

    path, command, shapes = "/v1/history", "history", (EntryLine,)

    def lines(self, site: Site) -> Iterable[object]:
        return map(EntryLine, site.history())


class ShowEntry(Question):
    """An entry of the history, and what it changed."""

    path, command, shapes = "/v1/history/{number}", "history N", (EntryLine,)

    number: Annotated[int, Meta(ge=1)]

    def lines(self, site: Site) -> Iterable[object]:
        return [EntryLine(*site.history_entry(self.number))]


QUESTIONS: Sequence[type[Question]] = Find, Scan, ListProducts, ListFiles, Show, Diff, ListHistory, ShowEntry
