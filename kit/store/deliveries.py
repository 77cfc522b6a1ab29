"""What was sent to which target. Each function runs inside `Store.read` or `Store.write`."""

import sqlite3
from typing import Literal, NamedTuple

TABLES = [
    # `target` is a hash, since the store holds no host name. `item` is what that kind of target takes as one delivery.
    """CREATE TABLE deliveries (
        target TEXT NOT NULL,
        item TEXT NOT NULL,
        hash TEXT NOT NULL,
        state TEXT NOT NULL,
        project TEXT,
        version TEXT,
        earlier_import TEXT,
        receipt TEXT,
        PRIMARY KEY (target, item))""",
    "CREATE INDEX deliveries_by_project ON deliveries (target, project, version) WHERE project IS NOT NULL",
]
State = Literal["intended", "accepted", "delivered"]
"""`intended` is written before the first byte is sent, so it is also what a lost answer or a killed run leaves."""


class Delivery(NamedTuple):
    target: str
    item: str
    hash: str
    state: State
    project: str | None = None
    version: str | None = None
    earlier_import: str | None = None
    """What the target said of the project's last import before we sent. None if it could not be asked."""
    receipt: str | None = None


def get(db: sqlite3.Connection, target: str, item: str) -> Delivery | None:
    row = db.execute("SELECT * FROM deliveries WHERE target = ? AND item = ?", (target, item)).fetchone()
    return Delivery(*row) if row else None


def into_project(db: sqlite3.Connection, target: str, project: str, version: str | None) -> list[Delivery]:
    query = "SELECT * FROM deliveries WHERE target = ? AND project = ? AND version IS ?"
    return [Delivery(*row) for row in db.execute(query, (target, project, version))]


def save(db: sqlite3.Connection, *deliveries: Delivery) -> None:
    db.executemany("INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", deliveries)


def forget(db: sqlite3.Connection, target: str, input_hash: str | None) -> None:
    """Forget that a document was sent to the target or, without a hash, that any was."""
    db.execute("DELETE FROM deliveries WHERE target = ? AND hash = coalesce(?, hash)", (target, input_hash))


def confirm(db: sqlite3.Connection, target: str, input_hash: str) -> bool:
    """Take the operator's word that what was sent has arrived. False if it was never sent."""
    query = "UPDATE deliveries SET state = 'delivered' WHERE target = ? AND hash = ?"
    return db.execute(query, (target, input_hash)).rowcount > 0
