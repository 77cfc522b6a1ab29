"""Chooses the documents to release, and writes their folder."""

import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, shown_path
from kit.export.new_folder import create, inside, new_folder, require_empty
from kit.export.release.layout import Place, lay_out
from kit.export.release.lines import Caveat, LeftOut, Released, ReleasedDocument, ReleaseSummary
from kit.export.release.parcels import Item, Read, items_of, layers, parcels_of, with_companions
from kit.export.release.reading_back import read_back
from kit.inventory.arrivals import best
from kit.inventory.products import Products
from kit.inventory.received import received
from kit.inventory.signers import Signers
from kit.inventory.view import View
from kit.model.grants import Grants
from kit.model.policy import Policy
from kit.model.progress import Progress
from kit.store.arrivals import StoredArrival
from kit.store.pending import ArrivalHashes
from kit.store.table import damaged
from kit.trust import scopes


def release(view: View, entry: int | None, everything: bool, target: Path, progress: Progress) -> Released:
    """A run that is named is released whole, with what has been retired or superseded since."""
    require_empty(target)
    delivery = view.read(partial(received, entry=entry))
    standing = {_name(file.arrival): file.standing for file in Products(view).of_arrivals(delivery.accepted)}
    behind = {} if everything or entry is not None else {name: why for name, why in standing.items() if why}
    wanted = [one for one in delivery.accepted if _name(one) not in behind]
    if not wanted:
        remedy = "`ingest-kit list --rejected` shows the rejected files. `--all` takes retired releases too."
        raise KitError(Code.NOT_FOUND, "There is no accepted document to release.", remedy=remedy)

    grants = view.read(lambda db: db.settings.grants())

    def read(blob_hash: str) -> bytes:
        return view.read(lambda db: db.blobs.data(blob_hash))

    @cache
    def policy_of(run: int) -> Policy:
        return view.read(lambda db: db.runs.get(run).policy)

    def keeps_scope(item: Item, path: str) -> bool:
        return _keeps_scope(item, path, policy_of(item.arrival.run), grants)

    rejected = view.read(lambda db: db.arrivals.with_status("rejected"))
    items = _items(view, wanted, [*rejected, *(one for one in delivery.accepted if _name(one) in behind)])
    places = lay_out(parcels_of(items, read), keeps_scope, read)
    documents = [
        ReleasedDocument(*_name(item.arrival), place.input_of(item), standing.get(_name(item.arrival)))
        for place in places
        for item in place.parcel.items
    ]
    unplaced = set(map(_name, wanted)) - {(one.input, one.input_hash) for one in documents}
    if not documents:
        message = "No path that every system can create would give these documents the same verdicts."
        remedy = "Ask for them under plainer names, or export each with `--format original`."
        raise KitError(Code.STATE_CONFLICT, message, remedy=remedy, inputs=sorted(name for name, _ in unplaced)[:10])
    with new_folder(target) as folder:
        files = _write(folder, places, read, progress)
        caveats = [*read_back(folder, places, rejected, keeps_scope, policy_of(max(one.run for one in wanted)))]
    caveats += [Caveat("trimmed", place.paths[name]) for place in places for name, _ in place.parcel.trimmed]
    left_out = [
        *(
            LeftOut(one.input, one.input_hash or None, "rejected" if one.code else "unread", one.code)
            for one in delivery.refused
        ),
        *(LeftOut(*name, why) for name, why in behind.items()),
        *(LeftOut(*name, "no_place", Code.STATE_CONFLICT) for name in sorted(unplaced)),
    ]
    counts = Counter[str](one.reason for one in left_out) + Counter(removed=delivery.removed)
    complete = not unplaced and all(caveat.kind != "differs" for caveat in caveats)
    return Released(
        sorted(documents, key=lambda one: (one.input, one.path)),
        sorted(left_out, key=lambda one: one.input),
        sorted(caveats, key=lambda one: (one.file, one.input or "")),
        ReleaseSummary(
            shown_path(target), len(documents), files, dict(counts), len(caveats), complete, delivery.unfinished
        ),
    )


def _name(arrival: StoredArrival) -> tuple[str, str]:
    return arrival.input, arrival.input_hash


def _items(view: View, wanted: Sequence[StoredArrival], staying: Sequence[StoredArrival]) -> list[Item]:
    found = {one.id: view.read(lambda db: db.arrivals.hashes(one)) for one in (*wanted, *staying)}  # noqa: B023
    stored = {number: hashes for number, hashes in found.items() if hashes}
    if any(one.id not in stored for one in wanted):
        raise damaged()
    unwanted = {layer.hash for one in staying if one.id in stored for layer in layers(stored[one.id])[:-1]}
    unwanted.update(_around_unread([one for one in staying if one.id not in stored], wanted, stored))
    items = items_of(stored, wanted, unwanted)
    chosen = set(_latest_of_each(wanted, Signers(view)))
    return with_companions([item for item in items if item.arrival.id in chosen], items)


def _around_unread(
    unread: Sequence[StoredArrival], wanted: Sequence[StoredArrival], stored: dict[int, ArrivalHashes]
) -> Iterator[str]:
    """A member that could not be read has no hashes, so its archive is known only by name."""
    names = {"!/".join(parts[:end]) for one in unread for parts in [one.input.split("!/")] for end in range(len(parts))}
    return (layer.hash for one in wanted for layer in layers(stored[one.id])[:-1] if layer.input in names)


def _latest_of_each(arrivals: Sequence[StoredArrival], signers: Signers) -> Iterator[int]:
    """The latest arrival under each name that has the document's signers."""
    namesakes: defaultdict[tuple[str, str], list[StoredArrival]] = defaultdict(list)
    for arrival in arrivals:
        namesakes[_name(arrival)].append(arrival)
    for group in namesakes.values():
        own = signers.parties(best(group).provenance)
        yield max((one.run, one.id) for one in group if signers.parties(one.provenance) == own)[1]


def _keeps_scope(item: Item, path: str, policy: Policy, grants: Grants) -> bool:
    """A key's scope may match the document or an archive around it. `allowUnsigned` must match the document."""
    arrival, exempt = item.arrival, policy.signatures.allow_unsigned
    inner = arrival.input.removeprefix(item.file.input)
    if path == item.file.input:
        return True
    for grant in grants.by_id.values():  # Whose statements count goes by the document's path.
        globs = *grant.scopes, *grant.vex_for
        if bool(scopes.matching(globs, arrival.input)) != bool(scopes.matching(globs, path + inner)):
            return False
    if not arrival.provenance.verified:
        return bool(scopes.matching(exempt, path + inner)) or not scopes.matching(exempt, arrival.input)
    stated = [signer.scope for signer in arrival.provenance.signers if signer.scope]
    return all(scopes.matching([scope], path + inner) or scopes.matching([scope], path) for scope in stated)


def _write(folder: Path, places: Sequence[Place], read: Read, progress: Progress) -> int:
    files = {path: (place, file) for place in places for path, file in place.on_disk()}
    with progress("Writing", len(files)) as advance:
        for path, (place, file) in files.items():
            with create(inside(folder, path)) as stream:
                if file:
                    stream.write(place.parcel.content(file, read))
                else:
                    with zipfile.ZipFile(stream, "w") as archive:
                        for member in place.parcel.files:
                            info = zipfile.ZipInfo(place.paths[member[0]].removeprefix(f"{path}!/"))
                            info.create_system, info.external_attr = 3, 0o644 << 16  # The same on every host.
                            archive.writestr(info, place.parcel.content(member, read))
            advance(1)
    return len(files)
