"""`store remove` and `store restore`: what a removal takes, and carrying it out."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, printable_name
from kit.hashing import PREFIX, Hash, digits_of
from kit.ingest.withholding import Carriers, carriers_of
from kit.inventory import refs
from kit.inventory.products import Products
from kit.inventory.view import View
from kit.model import skipping
from kit.model.decisions import NamedDocument, Readmit, Remove, RemovedDocument
from kit.model.history import HistoryEntry
from kit.model.verdict import Output, Skipped, Summary, Verdict
from kit.store.arrivals import StoredArrival
from kit.store.database import Store
from kit.store.pending import ArrivalHashes, PendingVerdict
from kit.store.tables import Tables

_FEWEST_DIGITS = 4
"""Fewer are more likely a version or an entry's number that happens to start a hash."""


class Erased(Output):
    """The history keeps none of these names."""

    documents: list[NamedDocument]
    """Under each of their names."""
    taken_along: list[NamedDocument]
    """Their signature needs an archive or a side file that holds a removed document."""
    shared_side_files: list[str]
    """These stay, since other documents need them."""
    similar: list[NamedDocument]
    """These stay too, and may hold the same text: they have the same record, as an attestation does, or release."""


class Removed(Output):
    entry: HistoryEntry
    erased: Erased


SCHEMAS = {"store-remove-output": Removed}


class _Plan(NamedTuple):
    erased: Erased
    documents: tuple[RemovedDocument, ...]
    arrivals: list[StoredArrival]


def remove(
    store: Store, named: Sequence[str], reason: str, as_of: str | None, confirm: Callable[[Erased], bool]
) -> Removed:
    """`Store.scrub` must follow. Asking again for what is removed gives the earlier entry."""
    view, removed = View(store), store.read(lambda db: db.history.removals().in_force())
    products = Products(view)
    meant = dict.fromkeys(_document(view, products, removed, ref) for ref in named)
    if not (hashes := [input_hash for input_hash in meant if input_hash not in removed]):
        return Removed(
            view.read(lambda db: db.history.entry(max(map(removed.__getitem__, meant)))), Erased([], [], [], [])
        )
    carriers = Carriers(view.read(lambda db: db.runs.get(db.runs.latest() or 0).policy))
    for arrival in view.read(lambda db: db.erasure.dependent()).values():  # Now, while no writer waits for it.
        for carrier in carriers_of(arrival):
            carriers.held_by(carrier, lambda blob_hash: view.read(lambda db: db.blobs.data(blob_hash)))
    shown = view.read(partial(_plan, hashes, carriers)).erased
    if not confirm(shown):
        raise KitError(Code.CANCELLED, "Nothing was removed.")

    def write(db: Tables) -> Removed:
        plan = _plan(hashes, carriers, db)
        if not (plan.arrivals and set(plan.erased.taken_along) <= set(shown.taken_along)):
            message, remedy = "Another run changed what this would remove.", "Run the command again."
            raise KitError(Code.STATE_CONFLICT, message, remedy=remedy, stage=Stage.STORE)
        verdicts = db.erasure.verdicts_of(plan.arrivals)
        db.history.chain_unfinished()
        db.erase(plan.arrivals, verdicts)
        _leave_gaps(db, plan, as_of)
        along = dict.fromkeys(document.input_hash for document in plan.erased.taken_along)
        decision = Remove(plan.documents, reason, tuple(verdicts), tuple(along))
        return Removed(db.history.decide(decision, as_of), plan.erased)

    return store.write(write, landed=lambda db, done: db.history.holds(done.entry))


def readmit(view: View, identifier: str) -> Readmit:
    if not (found := _removed_as(view.read(lambda db: db.history.removals().in_force()), identifier)):
        message, remedy = "No removed document has this ID.", "`ingest-kit history` shows each removal with its IDs."
        raise KitError(Code.NOT_FOUND, message, remedy=remedy, stage=Stage.STORE, id=printable_name(identifier)[:500])
    return Readmit(_only(found))


def _removed_as(removed: Iterable[str], identifier: str) -> list[str]:
    return [input_hash for input_hash in removed if input_hash.startswith(PREFIX + (digits_of(identifier) or "-"))]


def _only(hashes: list[str]) -> str:
    if hashes[1:]:
        raise refs.several(hashes)
    return hashes[0]


def _document(view: View, products: Products, removed: dict[str, int], ref: str) -> Hash:
    """The one that is meant. Retired, superseded and rejected ones count, unlike in a question."""
    try:
        files, arrivals, _ = refs.resolve(view, products, ref)
    except KitError as error:
        if error.code is Code.NOT_FOUND and (found := _removed_as(removed, ref)):
            return _only(found)
        raise
    listed = {one.input_hash: f"{one.trace_id} {one.code or one.status} {one.input}" for one in arrivals}
    listed |= {one.arrival.input_hash: f"{one.arrival.trace_id} {one.release} {one.arrival.input}" for one in files}
    listed.pop("", None)
    if not listed:
        message, remedy = "The store holds none of this file's bytes.", "`ingest-kit store dismiss` closes a gap."
        raise KitError(Code.NOT_FOUND, message, remedy=remedy, stage=Stage.STORE, ref=printable_name(ref)[:500])
    if len(listed) > 1:
        raise refs.several(listed.values(), "Several documents fit, and each REF must name one.")
    names = {one.input for one in arrivals} | {file.release.product for file in files}
    if _removed_as(listed, ref) and len(digits_of(ref) or "") < _FEWEST_DIGITS and ref.strip() not in names:
        raise refs.several(listed.values(), "This ID is too short to erase a document by.")
    return next(iter(listed))


def _plan(hashes: list[str], carriers: Carriers, db: Tables) -> _Plan:
    dependent = db.erasure.dependent()
    side_files = {input_hash: set[tuple[str, str]]() for input_hash in hashes}
    for arrival in dependent.values():
        side_files.get(arrival.hash, set()).update(arrival.side_files)
    sides = {side for named in side_files.values() for _, side in named}
    exclusive = sides.difference(*(one.shared() for one in dependent.values() if one.hash not in side_files))
    # An attestation that holds a copy is stored both as a side file and as a document.
    wanted = {*hashes, *(side for side in exclusive if db.arrivals.with_hash(side))}
    holders = wanted | {around.hash for one in dependent.values() if one.hash in wanted for around in carriers_of(one)}

    def needs_them(arrival: ArrivalHashes) -> bool:
        held = (some for carrier in carriers_of(arrival) for some in carriers.held_by(carrier, db.blobs.data))
        return not all(map(holders.isdisjoint, ([arrival.hash], arrival.shared(), *held)))

    going = {number: arrival for number, arrival in dependent.items() if needs_them(arrival)}
    own = [arrival for input_hash in sorted(wanted) for arrival in db.arrivals.with_hash(input_hash)]
    others = sorted({arrival.hash for arrival in going.values()} - wanted)
    along = [one for other in others for one in _going_of(db, db.arrivals.with_hash(other), going)]
    needed = {blob for number, arrival in dependent.items() if number not in going for blob in arrival.shared()}
    shared = sorted({name for named in side_files.values() for name, side in named if side in needed})
    first_runs = _first_runs(own)
    documents = tuple(
        RemovedDocument(
            input_hash, first_runs.get(input_hash, 0), tuple(sorted({side for _, side in named} & exclusive))
        )
        for input_hash, named in side_files.items()
    )
    gone = {arrival.id for arrival in (*own, *along)}
    similar = (one for one in db.arrivals.of_documents(db.erasure.similar_documents(hashes)) if one.id not in gone)
    return _Plan(Erased(_names(own), _names(along), shared, _names(similar)), documents, [*own, *along])


def _going_of(db: Tables, arrivals: list[StoredArrival], going: dict[int, ArrivalHashes]) -> list[StoredArrival]:
    """One that kept no bytes of its own goes with the last that did."""
    staying = [one for one in arrivals if one.id not in going and db.arrivals.hashes(one)]
    return [one for one in arrivals if one.id in going or not staying]


def _first_runs(arrivals: Iterable[StoredArrival]) -> dict[str, int]:
    return {one.input_hash: one.first_run for one in sorted(arrivals, key=lambda one: -one.first_run)}


def _names(arrivals: Iterable[StoredArrival]) -> list[NamedDocument]:
    return [NamedDocument(*name) for name in sorted({(one.input, one.input_hash) for one in arrivals})]


def _leave_gaps(db: Tables, plan: _Plan, as_of: str | None) -> None:
    """The site still runs what was only taken along, so "not found" is no all-clear until that arrives again."""
    if along := plan.erased.taken_along:
        reason = skipping.beside_removed(db.history.latest() + 2)  # This run's entry comes between.
        run = db.runs.repeat(db.runs.latest() or 0, "removal", as_of)
        first_runs = _first_runs(plan.arrivals)
        verdicts = ((Verdict(one.input, skipped=Skipped(reason, one.input_hash)), one.input_hash) for one in along)
        given = db.save(run, [PendingVerdict(verdict, first_run=first_runs[of]) for verdict, of in verdicts])
        db.finish_run(run, Summary(skipped=len(given)), given)
