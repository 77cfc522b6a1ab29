"""What was sent to which target."""

from typing import Literal, NamedTuple

from kit.store.table import Table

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


class Deliveries(Table):
    def get(self, target: str, item: str) -> Delivery | None:
        row = self._row("SELECT * FROM deliveries WHERE target = ? AND item = ?", target, item)
        return Delivery(*row) if row else None

    def into_project(self, target: str, project: str, version: str | None) -> list[Delivery]:
        query = "SELECT * FROM deliveries WHERE target = ? AND project = ? AND version IS ?"
        return [Delivery(*row) for row in self._db.execute(query, (target, project, version))]

    def save(self, *deliveries: Delivery) -> None:
        self._db.executemany("INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", deliveries)

    def forget(self, target: str, input_hash: str | None) -> None:
        """Forget that a document was sent to the target or, without a hash, that any was."""
        self._db.execute("DELETE FROM deliveries WHERE target = ? AND hash = coalesce(?, hash)", (target, input_hash))

    def confirm(self, target: str, input_hash: str) -> bool:
        """Take the operator's word that what was sent has arrived. False if it was never sent."""
        query = "UPDATE deliveries SET state = 'delivered' WHERE target = ? AND hash = ?"
        return self._db.execute(query, (target, input_hash)).rowcount > 0
