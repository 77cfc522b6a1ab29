"""What the store cannot tell, so that "not found" is never taken for "not there". Runs inside `Store.read`."""

import sqlite3

from kit.errors.catalogue import Code
from kit.inventory.answer import BlindSpots, Named, Rejected
from kit.inventory.holdings import holdings
from kit.store import index
from kit.store.index import Trait

# A rejection is made good by the same bytes under any name, or by a later file of the same name. `recheck` gives all
# arrivals their verdict in one run, so there the order of their first arrival decides.
_NEVER_REPLACED = """SELECT input, trace_id, error_code, max(verdict) FROM arrivals AS bad
    WHERE error_code IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM arrivals WHERE hash = bad.hash AND error_code IS NULL)
    AND NOT EXISTS (
        SELECT 1 FROM arrivals AS good JOIN verdicts ON verdicts.id = good.verdict
        WHERE input = bad.input AND error_code IS NULL
        AND (good.id > bad.id OR run > (SELECT run FROM verdicts WHERE id = bad.verdict)))
    GROUP BY input ORDER BY input"""
_NO_LONGER_ACCEPTED = """SELECT DISTINCT documents.id FROM arrivals AS bad INDEXED BY rejections CROSS JOIN documents
    USING (hash) WHERE error_code IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM arrivals WHERE hash = bad.hash AND error_code IS NULL)"""


def accepted_count(db: sqlite3.Connection) -> int:
    """Counted by the exceptions, which takes no pass over the arrivals."""
    ever: int = db.execute("SELECT count(*) FROM documents").fetchone()[0]
    return ever - len(db.execute(_NO_LONGER_ACCEPTED).fetchall())


def blind_spots(db: sqlite3.Connection) -> BlindSpots:
    def having(trait: Trait) -> list[Named]:
        return [Named(holding.input, holding.input_hash) for holding in holdings(db, index.having(db, trait))]

    with_findings = set(index.having(db, Trait.HAS_FINDINGS)) - {row[0] for row in db.execute(_NO_LONGER_ACCEPTED)}
    latest_run = db.execute("SELECT summary IS NULL FROM runs ORDER BY id DESC LIMIT 1").fetchone()
    return BlindSpots(
        rejected=[Rejected(name, trace, Code(code)) for name, trace, code, _ in db.execute(_NEVER_REPLACED)],
        empty=having(Trait.EMPTY),
        partial=having(Trait.PARTIAL),
        not_inventory=having(Trait.NO_INVENTORY),
        without_findings=accepted_count(db) - len(with_findings),
        unfinished_run=bool(latest_run and latest_run[0]),
    )
