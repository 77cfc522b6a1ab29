"""The files of one run, or of all, each with the verdict that it has now."""

from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.inventory.decisions import Decisions
from kit.inventory.gaps import is_replaced, open_gaps
from kit.store.arrivals import StoredArrival
from kit.store.tables import Tables


class Received(NamedTuple):
    accepted: list[StoredArrival]
    refused: list[StoredArrival]
    """Rejected or unread. Of all runs, only those that no later file has made good."""
    removed: int
    """How many of the run's files `store remove` has erased since."""
    unfinished: bool
    """Whether an ingest stopped before it had seen all of them."""


def received(db: Tables, entry: int | None) -> Received:
    if entry is None:
        arrivals, removed = db.arrivals.all(), 0
        unfinished = bool(db.unfinished.all()) and any(gap.kind == "unfinished" for gap in open_gaps(db, Decisions(db)))
    else:
        link = db.history.entry(entry)
        if not (run := db.history.recorded_run(link)):
            message, remedy = "This entry of the history is no run.", "`ingest-kit history` shows each entry's kind."
            raise KitError(Code.USAGE_INVALID, message, remedy=remedy, entry=entry, kind=link.kind)
        verdicts = {*run.repeated, *(number for number, _, _ in run.verdicts)}
        arrivals, unfinished = db.arrivals.with_verdicts(verdicts), not link.finished
        removed = len(verdicts & db.history.removals().erased_verdicts)
    refused = [one for one in arrivals if one.status in ("rejected", "unread")]
    if entry is None:
        refused = [one for one in refused if not is_replaced(db, one)]
    return Received([one for one in arrivals if one.status == "accepted"], refused, removed, unfinished)
