"""Runs, and the rules that each judged by."""

from typing import NamedTuple
from zlib import crc32

from msgspec.structs import replace

from kit.model.history import RunKind
from kit.model.policy import Policy
from kit.model.verdict import Basis, Summary
from kit.parsing import jsonio
from kit.store.table import Table, damaged, decoded


class StoredRun(NamedTuple):
    basis: Basis
    policy: Policy
    root_outline: bytes
    finished: bool


class Runs(Table):
    def begin(
        self,
        basis: Basis,
        policy: bytes,
        root_outline: bytes,
        kind: RunKind,
        label: str | None,
        number: int | None = None,
    ) -> int:
        values = jsonio.encode(replace(basis, as_of=None)), policy, root_outline
        known = self._row("SELECT id FROM rules WHERE (basis, policy, root_outline) = (?, ?, ?)", *values)
        rules = known[0] if known else self._insert("INSERT INTO rules VALUES (NULL, ?, ?, ?)", *values)
        statement = "INSERT INTO runs (id, rules, as_of, rules_crc, kind, label) VALUES (?, ?, ?, ?, ?, ?)"
        return self._insert(statement, number, rules, basis.as_of, crc_of(*values, basis.as_of), kind, label)

    def repeat(self, run: int, kind: RunKind, as_of: str | None = None) -> int:
        """A finished run under the same rules, for what judges nothing."""
        basis, stated, policy, root_outline = self._rules_of(run)
        repeated = self.begin(dated_basis(basis, as_of or stated), policy, root_outline, kind, None)
        self.finish(repeated, Summary())
        return repeated

    def finish(self, run: int, summary: Summary) -> None:
        self._db.execute("UPDATE runs SET summary = ? WHERE id = ?", (jsonio.encode(summary), run))

    def latest(self) -> int | None:
        latest: int | None = self._row("SELECT max(id) FROM runs")[0]
        return latest

    def is_recheck(self, run: int) -> bool:
        return bool(self._row("SELECT 1 FROM runs WHERE id = ? AND kind = 'recheck'", run))

    def is_finished(self, run: int) -> bool:
        return bool(self._row("SELECT 1 FROM runs WHERE id = ? AND summary IS NOT NULL", run))

    def get(self, run: int) -> StoredRun:
        basis, as_of, policy, root_outline = self._rules_of(run)
        return StoredRun(dated_basis(basis, as_of), decoded(policy, Policy), root_outline, self.is_finished(run))

    def _rules_of(self, run: int) -> tuple[bytes, str | None, bytes, bytes]:
        query = "SELECT basis, as_of, policy, root_outline FROM runs JOIN rules ON rules.id = rules WHERE runs.id = ?"
        if not (row := self._row(query, run)):
            raise damaged()
        return row[0], row[1], row[2], row[3]


def crc_of(basis: bytes, policy: bytes, root_outline: bytes, as_of: str | None) -> int:
    return crc32(b"%b%b%b%b" % (basis, policy, root_outline, str(as_of).encode()))


def dated_basis(basis: bytes, as_of: str | None) -> Basis:
    return replace(decoded(basis, Basis), as_of=as_of)
