"""The one rule for which arrival speaks for a document: the first verified one, or else the first."""

from collections.abc import Iterable

from kit.store.arrivals import StoredArrival
from kit.store.table import damaged
from kit.store.tables import Tables


def _rank(arrival: StoredArrival) -> tuple[bool, str, int]:
    """Among several names the order of the names decides, so that the order of ingests does not."""
    return not arrival.provenance.verified, arrival.input, arrival.id


def best(arrivals: Iterable[StoredArrival]) -> StoredArrival:
    return min(arrivals, key=_rank)


def best_by_name(accepted: Iterable[StoredArrival]) -> list[StoredArrival]:
    """One for each name of each document. A signature that is added later gives no rights over the document."""
    chosen: dict[tuple[str, str], StoredArrival] = {}
    for arrival in accepted:
        key = arrival.input, arrival.input_hash
        chosen[key] = best([chosen[key], arrival]) if key in chosen else arrival
    return list(chosen.values())


def accepted_as(db: Tables, identifier: str) -> list[StoredArrival]:
    """One arrival for each name of the accepted document with this ID."""
    input_hash = db.arrivals.resolve(identifier)
    if accepted := best_by_name(one for one in db.arrivals.with_hash(input_hash) if one.status == "accepted"):
        return accepted
    db.documents.record_bytes(input_hash)  # Raises the error that names the rejection.
    raise damaged()
