"""What the store cannot tell, so that "not found" is never taken for "not there"."""

from kit.inventory.answer import BlindSpots, Named, Rejected
from kit.inventory.arrivals import best_by_name
from kit.inventory.link_ends import missing_links
from kit.store.arrivals import StoredArrival
from kit.store.documents import Trait
from kit.store.tables import Tables


def blind_spots(db: Tables) -> BlindSpots:
    def having(trait: Trait) -> list[Named]:
        arrivals = best_by_name(db.arrivals.accepted_of(db.documents.having(trait)))
        return [Named(arrival.input, arrival.input_hash) for arrival in arrivals]

    rejected = sorted(db.arrivals.with_status("rejected"), key=lambda arrival: (arrival.input, arrival.run, arrival.id))
    missing = {arrival.input: arrival for arrival in rejected if not is_replaced(db, arrival)}
    latest_run = db.runs.latest()
    return BlindSpots(
        rejected=[Rejected(one.input, one.trace_id, one.code) for one in missing.values() if one.code],
        empty=having("is_empty"),
        partial=having("is_partial"),
        missing_links=missing_links(db),
        not_inventory=having("NOT is_inventory"),
        without_findings=db.documents.accepted_count() - db.documents.accepted_count("has_findings"),
        unfinished_run=latest_run is not None and not db.runs.is_finished(latest_run),
    )


def is_replaced(db: Tables, rejected: StoredArrival) -> bool:
    """By the same bytes under any name, or by a later file of the same name.

    `recheck` gives all arrivals their verdict in one run, so there the order of their first arrival decides.
    """
    accepted = (one for one in db.arrivals.under_name(rejected.input) if one.status == "accepted")
    later = any(one.id > rejected.id or one.run > rejected.run for one in accepted)
    return later or db.arrivals.is_accepted(rejected.input_hash)
