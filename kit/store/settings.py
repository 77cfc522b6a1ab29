"""What a store remembers besides its documents."""

from typing import Literal

from kit.hashing import b3
from kit.model.grants import Grants
from kit.store.census import Census
from kit.store.groundwork import Groundwork, unsealed
from kit.store.table import Table, decoded

Setting = Literal[
    "trust_root",
    "grants",
    "grants_root",
    "keys",
    "root_seal",
    "unchecked_dates",
    "revocations_applied",
    "mapping_version",
    "history_head",
    "unscrubbed",
    "groundwork",
    "census",
]
_OF_THE_ROOT: tuple[Setting, ...] = "trust_root", "grants", "grants_root", "keys"


class Settings(Table):
    def get(self, name: Setting) -> bytes | None:
        row = self._row("SELECT value FROM settings WHERE name = ?", name)
        return row[0] if row else None

    def grants(self) -> Grants:
        """Those of the root that the store was last written under."""
        value = self.get("grants")
        return decoded(value, Grants) if value else Grants()

    def unchecked_dates(self) -> tuple[int, str]:
        """The last run of 0.1.0, which took statements of any date, and a time when all its runs were over."""
        value = self.get("unchecked_dates")
        return decoded(value, tuple[int, str]) if value else (0, "")

    def groundwork(self, stamp: str) -> Groundwork:
        """Empty unless it has this stamp."""
        return unsealed(self.get("groundwork"), stamp, Groundwork)

    def census(self, stamp: str) -> Census:
        """Empty unless it has this stamp."""
        return unsealed(self.get("census"), stamp, Census)

    def root_seal(self) -> bytes:
        """A hash of all that is remembered of the trust root. `store check` holds it to the setting of this name."""
        return b3(b"\n".join(self.get(name) or b"" for name in _OF_THE_ROOT)).encode()

    def set(self, name: Setting, value: bytes) -> None:
        self._db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))

    def drop(self, name: Setting) -> None:
        self._db.execute("DELETE FROM settings WHERE name = ?", (name,))

    def clear(self, name: Setting, value: bytes) -> None:
        """Unless another run has set it to something else since."""
        self._db.execute("DELETE FROM settings WHERE name = ? AND value = ?", (name, value))
