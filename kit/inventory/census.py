"""Takes the census of the documents that answers may leave out, by placing only the products that have changed."""

from collections import defaultdict
from itertools import chain

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.inventory.products import ProductFile, Products
from kit.inventory.view import View
from kit.model import tracking
from kit.model.names import plain_serial
from kit.store.census import Census, Mark, Marks
from kit.store.database import Store
from kit.store.groundwork import sealed
from kit.store.tables import Tables


def current(view: View, products: Products) -> Census:
    stored = view.read(lambda db: db.settings.census(db.census_stamp(view.kit_hash)))
    return _brought_up_to_date(view, products, stored)


def save(store: Store) -> None:
    view = View(store)
    stamp = view.read(lambda db: db.census_stamp(view.kit_hash))  # First, since another run may decide meanwhile.
    view.keep("census", sealed(current(view, Products(view)), stamp))


def is_sound(store: Store) -> bool:
    """Whether it says what placing every file would. A change meanwhile is left to the next check."""
    view = View(store)

    def state(db: Tables) -> tuple[str, int]:
        return db.census_stamp(view.kit_hash), db.arrivals.last_verdict()

    try:
        before, products = view.read(state), Products(view)
        agrees = current(view, products) == _brought_up_to_date(view, products, Census())
        return agrees or view.read(state) != before
    except KitError as error:
        if error.code is Code.LOCK_CONTENTION:
            return True
        raise


def marks_of(file: ProductFile) -> tuple[Mark, ...]:
    has: dict[Mark, object] = {
        "not_current": file.standing,
        "older": file.newer_release,
        "unverified": not file.arrival.provenance.verified,
        "vex": file.kind == "vex",
    }
    return tuple(mark for mark, holds in has.items() if holds)


def _brought_up_to_date(view: View, products: Products, census: Census) -> Census:
    last_verdict = view.read(lambda db: db.arrivals.last_verdict())
    if last_verdict == census.last_verdict:
        return census
    if census.last_verdict:
        documents = _affected(view, products, census.last_verdict)
        files = products.of_arrivals(view.read(lambda db: db.arrivals.accepted_of(documents)))
    else:
        documents, files = set(), [file for some in products.all().values() for file in some]
    by_document: defaultdict[int, set[tuple[Mark, ...]]] = defaultdict(set)
    for file in files:
        by_document[file.arrival.document].add(marks_of(file))
    marked: defaultdict[Marks, list[int]] = defaultdict(list)
    for marks, earlier in census.marked:
        marked[marks] = [document for document in earlier if document not in documents]
    for document, own in by_document.items():
        marked[tuple(sorted(own))].append(document)
    return Census(last_verdict, sorted((marks, sorted(some)) for marks, some in marked.items() if some and any(marks)))


def _affected(view: View, products: Products, verdict: int) -> set[int]:
    """The documents that got a verdict after this one, the others of their products, and an advisory's revisions."""
    changed = view.read(lambda db: {one.document for one in db.arrivals.changed_since(verdict) if one.document})
    arrivals = view.read(lambda db: db.arrivals.of_documents(changed))
    names, serials = set(), set()
    for arrival, summary in chain.from_iterable(products.summarized(arrivals)):
        names.add(products.release_of(arrival, summary).product)
        if summary.format == tracking.FORMAT:
            serials.add(plain_serial(summary.serial or ""))
    products.load(names)
    revisions = (document for _, document in view.read(lambda db: db.links.claiming(serials)))
    return {*changed, *revisions, *(file.arrival.document for name in names for file in products.files(name))}
