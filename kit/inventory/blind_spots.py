"""What the store cannot tell, so that "not found" is never taken for "not there"."""

from kit.inventory.answer import Named, Rejected, SearchBlindSpots
from kit.inventory.arrivals import best_by_name
from kit.inventory.decisions import Decisions
from kit.inventory.gaps import open_gaps
from kit.inventory.link_ends import missing_links
from kit.model.decisions import GapKind
from kit.store.tables import Tables


def blind_spots(db: Tables) -> SearchBlindSpots:
    """Those of the store. The question adds its own."""
    gaps = open_gaps(db, Decisions(db))
    reports = best_by_name(db.arrivals.accepted_of(db.documents.reports()))

    def named(kind: GapKind) -> list[Named]:
        return [Named(gap.input, gap.input_hash or "") for gap in gaps if gap.kind == kind]

    return SearchBlindSpots(
        rejected=[Rejected(gap.input, gap.trace_id, gap.code) for gap in gaps if gap.code],
        empty=named("empty"),
        partial=named("partial"),
        missing_links=missing_links(db),
        not_inventory=[Named(arrival.input, arrival.input_hash) for arrival in reports],
        unfinished_run=any(gap.kind == "unfinished" for gap in gaps),
        gaps=gaps,
        without_findings=0,
        uncompared_versions=0,
        outside_by_epoch=[],
        unverified=0,
        unrated=0,
    )
