"""`product list`: each product with its releases, signers, documents and open findings."""

from collections import defaultdict
from typing import Literal, NamedTuple

from kit.hashing import Hash
from kit.inventory.findings import Findings
from kit.inventory.links import Links
from kit.inventory.products import ProductFile, Products, newest_first
from kit.inventory.state import cves_of
from kit.inventory.triaged import package_key
from kit.inventory.view import View
from kit.model.verdict import Output


class ListedDocument(Output):
    input: str
    input_hash: Hash
    format: str
    superseded_by: Hash | None = None


class ListedRelease(Output):
    version: str | None
    state: Literal["newest", "older", "retired"]
    newer_release: str | None
    signers: list[str]
    """Their names in the trust root. Empty if no document of the release is verified."""
    documents: list[ListedDocument]
    open_findings: int
    """Distinct pairs of a vulnerability and a package, over the documents that are not superseded."""


class ListedProduct(Output):
    name: str
    releases: list[ListedRelease]
    """The newest first."""


class ProductLine(Output):
    product: ListedProduct


class ProductTotals(Output):
    products: int
    releases: int
    retired: int
    superseded: int


class ProductTotalsLine(Output):
    summary: ProductTotals


class ProductList(NamedTuple):
    products: list[ListedProduct]
    summary: ProductTotals


SCHEMAS = {"product-list-output": (ProductLine, ProductTotalsLine)}
OpenFindings = dict[int, set[tuple[object, ...]]]
"""By the id of a file's arrival."""


def list_products(view: View, *, everything: bool) -> ProductList:
    products = Products(view)
    still_open = _open_findings(view, products)
    listed, totals = [], ProductTotals(0, 0, 0, 0)
    for name, files in products.all().items():
        by_release: defaultdict[tuple[str | None, bool], list[ProductFile]] = defaultdict(list)
        for file in newest_first(files):
            if file.summary.release or file.kind != "vex" or file.release.product != file.arrival.input:
                by_release[file.release.version, file.retired].append(file)
        totals.retired += sum(retired for _, retired in by_release)
        totals.superseded += sum(file.superseded_by is not None for file in files)
        shown = [some for (_, retired), some in by_release.items() if everything or not retired]
        if releases := [_release(some, still_open, everything) for some in shown]:
            listed.append(ListedProduct(name, releases))
            totals.releases += len(releases)
    totals.products = len(listed)
    return ProductList(listed, totals)


def _open_findings(view: View, products: Products) -> OpenFindings:
    """With those of the documents that it links to, as `find` shows them."""
    findings = Findings(view, products=products)
    still_open: OpenFindings = defaultdict(set)
    for file, found, route in Links(view).spread(findings.of_files(findings.files())):
        outer = route.product if route else None
        still_open[(outer or file).arrival.id] |= {
            (frozenset(cves_of(one.finding) or [one.finding.id]), package_key(one.package))
            for one in findings.still_open(file, found, outer)
        }
    return still_open


def _release(files: list[ProductFile], still_open: OpenFindings, everything: bool) -> ListedRelease:
    standing = [file for file in files if not file.superseded_by]
    # A release is older only if that holds for each of its signers.
    newer = files[0].newer_release if all(file.newer_release for file in standing or files) else None
    return ListedRelease(
        files[0].release.version,
        "retired" if files[0].retired else "older" if newer else "newest",
        newer,
        sorted({signer.name for file in files for signer in file.arrival.provenance.signers}),
        [
            ListedDocument(
                file.arrival.input,
                file.arrival.input_hash,
                file.summary.format,
                file.superseded_by.arrival.input_hash if file.superseded_by else None,
            )
            for file in (files if everything else standing)
        ],
        len(set().union(*(still_open.get(file.arrival.id, ()) for file in standing))),
    )
