"""What a store remembers besides its documents."""

from typing import Literal

from kit.store.table import Table

Setting = Literal["trust_root", "revocations_applied", "mapping_version"]


class Settings(Table):
    def get(self, name: Setting) -> bytes | None:
        row = self._row("SELECT value FROM settings WHERE name = ?", name)
        return row[0] if row else None

    def set(self, name: Setting, value: bytes) -> None:
        self._db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))
