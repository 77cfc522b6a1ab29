"""What the store remembers of trust roots."""

import sqlite3

from kit.trust.root import TrustRoot


def admit_root(db: sqlite3.Connection, root: TrustRoot) -> None:
    """Run inside `Store.write` before anything is judged into the store. Raises if the root may not be used with it."""
