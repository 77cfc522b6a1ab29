"""Arrivals, each with its latest verdict."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal, NamedTuple
from zlib import crc32

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.hashing import PREFIX, b3, digits_of, trace_id
from kit.model.skipping import may_be_a_list
from kit.model.verdict import Provenance, Verdict
from kit.parsing import jsonio
from kit.store.pending import ArrivalHashes, PendingVerdict
from kit.store.runs import dated_basis
from kit.store.table import Table, as_list, damaged, decoded

Status = Literal["accepted", "rejected", "skipped", "unread"]
"""`unread` is a skipped file that may be a list of components."""
VERDICT_COLUMNS = "input, hash, trace_id, status, error_code, provenance"
UNSIGNED = Provenance(False, 2, [])
_VERIFIED = "json_extract(CAST(provenance AS TEXT), '$.verified')"


class StoredArrival(NamedTuple):
    id: int
    input: str
    input_hash: str
    """Empty if the bytes were not read."""
    trace_id: str
    status: Status
    code: Code | None
    provenance: Provenance
    first_run: int
    run: int
    """The last that judged it."""
    document: int
    """0 if the bytes were never accepted."""
    is_postdated: bool
    verdict: int


class Arrivals(Table):
    """Every list is in the order of names, then of hashes, then of first arrival."""

    def all(self) -> list[StoredArrival]:
        return self._select("1")

    def with_status(self, status: Status) -> list[StoredArrival]:
        return self._select(f"status = '{status}'")  # As a parameter, it would rule out the partial index.

    def verified(self) -> list[StoredArrival]:
        return self._select(_VERIFIED)

    def any_verified(self) -> bool:
        return bool(self._row(f"SELECT 1 FROM arrivals WHERE {_VERIFIED}"))

    def with_hash(self, input_hash: str) -> list[StoredArrival]:
        return self._select("arrivals.hash = ?", input_hash)

    def with_trace_id(self, trace: str) -> list[StoredArrival]:
        return self._select("trace_id = ?", trace)

    def under_name(self, name: str) -> list[StoredArrival]:
        return self._select("input = ?", name)

    def under_names(self, names: Iterable[str]) -> list[StoredArrival]:
        return self._select("input IN (SELECT value FROM json_each(?))", as_list(names))

    def inside(self, archive: str) -> list[StoredArrival]:
        return self._select("input >= ? AND input < ?", f"{archive}!/", f"{archive}!0")

    def of_documents(self, documents: Iterable[int]) -> list[StoredArrival]:
        hashes = "SELECT hash FROM documents WHERE id IN (SELECT value FROM json_each(?))"
        return self._select(f"arrivals.hash IN ({hashes})", as_list(documents))

    def changed_since(self, verdict: int) -> list[StoredArrival]:
        return self._select("arrivals.id IN (SELECT arrival FROM verdicts WHERE id > ?)", verdict)

    def last_verdict(self) -> int:
        return int(self._row("SELECT coalesce(max(id), 0) FROM verdicts")[0])

    def judged_in(self, run: int) -> list[StoredArrival]:
        return self._select("run = ?", run)

    def accepted_of(self, documents: Iterable[int]) -> list[StoredArrival]:
        return [arrival for arrival in self.of_documents(documents) if arrival.status == "accepted"]

    def accepted_names(self, documents: Iterable[int]) -> list[tuple[str, str]]:
        """Each name and hash once. It takes a third of the time of whole arrivals."""
        query = """SELECT DISTINCT input, hash FROM documents CROSS JOIN arrivals USING (hash)
            WHERE documents.id IN (SELECT value FROM json_each(?)) AND status = 'accepted' ORDER BY input, hash"""
        return self._db.execute(query, (as_list(documents),)).fetchall()

    def is_accepted(self, input_hash: str) -> bool:
        return bool(self._row("SELECT 1 FROM arrivals WHERE hash = ? AND status = 'accepted'", input_hash))

    def _select(self, where: str, *parameters: object) -> list[StoredArrival]:
        query = f"""SELECT arrivals.id, input, coalesce(arrivals.hash, ''), coalesce(trace_id, ''), status, error_code,
            provenance, first_run, run, coalesce(documents.id, 0), is_postdated, verdict
            FROM arrivals LEFT JOIN documents USING (hash) WHERE {where}
            ORDER BY input, arrivals.hash, arrivals.id"""
        return [
            StoredArrival(*row[:5], _code(row[5]), _provenance(row[6]), *row[7:])  # type: ignore[call-arg]
            for row in self._db.execute(query, parameters)
        ]

    def verdict(self, arrival: StoredArrival) -> Verdict:
        """As the last run that judged it printed it."""
        query = """SELECT crc, line, basis, as_of FROM arrivals JOIN verdicts ON verdicts.id = verdict
            JOIN runs ON runs.id = arrivals.run JOIN rules ON rules.id = rules WHERE arrivals.id = ?"""
        if not (row := self._row(query, arrival.id)):
            raise damaged()
        return intact_verdict(*row[:2]).under(dated_basis(*row[2:]))

    def hashes(self, arrival: StoredArrival) -> ArrivalHashes | None:
        """None if the bytes were not read."""
        [stated] = self._row("SELECT hashes FROM arrivals WHERE id = ?", arrival.id)
        return decoded(stated, ArrivalHashes) if stated else None

    def resolve(self, identifier: str) -> str:
        """The input hash that an ID stands for."""
        return self._resolve("hash", _start_of(identifier))

    def resolve_trace_id(self, identifier: str) -> str:
        """A file that could not be read has a trace ID and no input hash."""
        start = _start_of(identifier)
        return self._resolve("trace_id" if len(start) <= len(PREFIX) + 32 else "hash", start)[: len(PREFIX) + 32]

    def with_id(self, identifier: str) -> list[StoredArrival]:
        return self.with_trace_id(self.resolve_trace_id(identifier))

    def _resolve(self, column: Literal["hash", "trace_id"], start: str) -> str:
        query = f"SELECT DISTINCT {column} FROM arrivals WHERE {column} >= ? AND {column} < ? ORDER BY 1 LIMIT 5"
        found: list[str] = self._column(query, start, start + "g")
        if len(found) > 1:
            remedy = "Give more digits."
            raise KitError(Code.USAGE_INVALID, "Several documents have this ID.", remedy=remedy, matches=found)
        if not found:
            message, remedy = "No stored document has this ID.", "`ingest-kit list` shows what the store holds."
            raise KitError(Code.NOT_FOUND, message, remedy=remedy, stage=Stage.STORE, id=start)
        return found[0]

    def save(self, run: int, pending: PendingVerdict) -> int:
        """Gives the id of the verdict, which is an earlier one if that says the same."""
        verdict, hashes = pending.verdict, jsonio.encode(pending.hashes) if pending.hashes else None
        line, key = jsonio.encode(verdict), key_of(verdict, hashes)
        query = """SELECT arrivals.id, status, verdict, crc, line FROM arrivals
            LEFT JOIN verdicts ON verdicts.id = verdict WHERE input = ? AND key = ?"""
        arrival, status, number, *stored = self._row(query, verdict.input, key) or (None, None, 0, 0, None)
        if status == "accepted" and verdict.error and verdict.error.is_inconclusive:
            return self.save(run, PendingVerdict(verdict))  # A failure to read: the document stays in answers.
        if _says_the_same(*stored, verdict, line):  # type: ignore[call-arg]
            self._db.execute("UPDATE arrivals SET run = ? WHERE id = ?", (run, arrival))
            return int(number)
        if arrival:
            number = self.replace_verdict(arrival, run, verdict)
        else:
            self.add(key, hashes, run, number := self._add_verdict(run, line, None), verdict)
        if pending.is_postdated:  # For good: bytes that arrive again change no order.
            self._db.execute("UPDATE arrivals SET is_postdated = 1 WHERE input = ? AND key = ?", (verdict.input, key))
        return int(number)

    def replace_verdict(self, arrival: int, run: int, verdict: Verdict) -> int:
        """By the row's id, so that it also reaches an arrival whose hashes are damaged."""
        number = self._add_verdict(run, jsonio.encode(verdict), arrival)
        update = f"UPDATE arrivals SET (run, verdict, {VERDICT_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?"
        self._db.execute(update, (run, number, *verdict_columns(verdict), arrival))
        return number

    def _add_verdict(self, run: int, line: bytes, arrival: int | None) -> int:
        return self._insert("INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?)", run, crc32(line), line, arrival)

    def add(self, key: str, hashes: bytes | None, run: int, number: int, verdict: Verdict) -> None:
        """A new arrival, for the stored verdict with this number."""
        statement = f"""INSERT INTO arrivals (key, hashes, first_run, run, verdict, {VERDICT_COLUMNS})
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        arrival = self._insert(statement, key, hashes, run, run, number, *verdict_columns(verdict))
        self._db.execute("UPDATE verdicts SET arrival = ? WHERE id = ?", (arrival, number))

    def mark_postdated(self, input_hash: str) -> None:
        self._db.execute("UPDATE arrivals SET is_postdated = 1 WHERE hash = ?", (input_hash,))

    def backdate(self, pending: PendingVerdict, run: int, first_run: int, is_postdated: bool = False) -> None:
        """Give an arrival that `run` has just added the place that it had in another store, or before a removal."""
        key = key_of(pending.verdict, jsonio.encode(pending.hashes) if pending.hashes else None)
        update = """UPDATE arrivals SET first_run = ?, is_postdated = max(is_postdated, ?)
            WHERE input = ? AND key = ? AND first_run = ?"""
        self._db.execute(update, (first_run, is_postdated, pending.verdict.input, key, run))

    def as_it_was(self, arrivals: Iterable[StoredArrival], last_verdict: int) -> list[StoredArrival]:
        """When the verdict with this id was the newest. Those that came later are left out."""
        query = "SELECT id, run, crc, line FROM verdicts WHERE arrival = ? AND id <= ? ORDER BY id DESC LIMIT 1"
        found = []
        for arrival in arrivals:
            if arrival.verdict <= last_verdict:
                found.append(arrival)
            elif last_verdict and (row := self._row(query, arrival.id, last_verdict)):
                *_, status, code, provenance = verdict_columns(intact_verdict(*row[2:]))
                then = {"status": status, "code": code, "provenance": _provenance(provenance)}
                found.append(arrival._replace(**then, verdict=row[0], run=row[1]))
        return found

    def with_verdicts(self, verdicts: Iterable[int]) -> list[StoredArrival]:
        """The arrivals that these verdicts are about, as they stand now."""
        chosen = "SELECT arrival FROM verdicts WHERE id IN (SELECT value FROM json_each(?))"
        return self._select(f"arrivals.id IN ({chosen})", as_list(verdicts))

    def verdict_numbered(self, number: int) -> Verdict:
        """As the run that first gave it printed it."""
        return intact_verdict(*(self._row("SELECT crc, line FROM verdicts WHERE id = ?", number) or (0, None)))

    def restate(self) -> None:
        """Derive again what each row repeats of its verdict, where that is intact."""
        latest = "(SELECT max(id) FROM verdicts WHERE arrival = arrivals.id)"
        self._db.execute(f"UPDATE arrivals SET verdict = {latest} WHERE verdict <> {latest}")
        query = f"""SELECT arrivals.id, crc, line, {VERDICT_COLUMNS} FROM arrivals
            JOIN verdicts ON verdicts.id = verdict"""
        changed = []
        for number, crc, line, *columns in self._db.execute(query):
            if isinstance(line, bytes) and crc == crc32(line):
                right = verdict_columns(decoded(line, Verdict))
                changed += [(*right, number)] if right != tuple(columns) else []
        self._db.executemany(f"UPDATE arrivals SET ({VERDICT_COLUMNS}) = (?, ?, ?, ?, ?, ?) WHERE id = ?", changed)


def key_of(verdict: Verdict, hashes: bytes | None) -> str:
    """What tells apart the arrivals under one name."""
    return f"skipped {verdict.skipped.input_hash or ''}" if verdict.skipped else b3(hashes or b"")


def verdict_columns(verdict: Verdict) -> tuple[Any, ...]:
    name, facts, result, error = verdict.input, verdict.diagnostics, verdict.result, verdict.error
    if facts:
        provenance = result and jsonio.encode(result.output.provenance)
        return (
            name,
            facts.input_hash,
            facts.trace_id,
            "accepted" if result else "rejected",
            error and error.code,
            provenance,
        )
    if verdict.skipped and may_be_a_list(name, verdict.skipped.reason):
        return name, verdict.skipped.input_hash, trace_id(verdict.skipped.input_hash, name), "unread", None, None
    return name, None, None, "skipped", None, None


def intact_verdict(crc: int, line: bytes) -> Verdict:
    if not isinstance(line, bytes) or crc != crc32(line):
        raise damaged()
    return decoded(line, Verdict)


def _says_the_same(crc: int, stored: bytes, verdict: Verdict, line: bytes) -> bool:
    if not isinstance(stored, bytes) or crc != crc32(stored):
        return False
    if stored == line or not verdict.diagnostics:
        return stored == line
    return jsonio.encode(decoded(stored, Verdict).under(verdict.diagnostics.basis)) == line


def _start_of(identifier: str) -> str:
    if not (digits := digits_of(identifier)):
        remedy = "Give an input hash or trace ID, or its start. `ingest-kit list` shows them."
        raise KitError(Code.USAGE_INVALID, "This is no document ID.", remedy=remedy)
    return PREFIX + digits


def _code(stated: str | None) -> Code | None:
    try:
        return Code(stated) if stated else None
    except ValueError as error:
        raise damaged() from error


@lru_cache(maxsize=256)
def _provenance(stated: bytes | None) -> Provenance:
    return decoded(stated, Provenance) if stated else UNSIGNED
