"""The history: a chain of entries, each with the hash of the one before and of what it recorded."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

from msgspec import Struct
from msgspec.structs import asdict

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.hashing import PREFIX, b3
from kit.model.decisions import KINDS, Decision, DecisionKind
from kit.model.feeds import Feed, FeedChange
from kit.model.history import HistoryEntry, Link
from kit.parsing import jsonio
from kit.store.removals import Removals
from kit.store.runs import dated_basis
from kit.store.settings import Settings
from kit.store.table import Table, as_list, damaged, decoded

_DECISION: Any = Decision


class RecordedRun(Struct, frozen=True):
    run: int
    verdicts: list[tuple[int, int | None, str]]
    """Each new verdict's id, its arrival and its `fingerprint`."""
    repeated: list[int]
    """The ids of earlier verdicts that the run gave again."""


class History(Table):
    def entries(self) -> list[HistoryEntry]:
        return [self.entry(number) for number in self._column("SELECT number FROM history ORDER BY number")]

    def entry(self, number: int) -> HistoryEntry:
        if not (row := abs(number) < 1 << 62 and self._row("SELECT hash, link FROM history WHERE number = ?", number)):
            remedy = "`ingest-kit history` lists the entries."
            raise KitError(Code.NOT_FOUND, "The history has no such entry.", remedy=remedy, entry=number)
        if not isinstance(row[1], bytes) or b3(row[1]) != row[0]:
            raise damaged()
        link = decoded(row[1], Link)
        is_decision = link.kind in get_args(DecisionKind)
        decision = decoded(self._content(link), _DECISION) if is_decision else None
        change = decoded(self._content(link), FeedChange) if link.kind == "feed" else None
        return HistoryEntry(**asdict(link), hash=row[0], decision=decision, feed_change=change)

    def latest(self) -> int:
        """0 if there is none."""
        return int(self._row("SELECT coalesce(max(number), 0) FROM history")[0])

    def last_decision(self) -> int:
        """The number of its entry, or 0."""
        query = "SELECT coalesce(max(number), 0) FROM history WHERE kind IN (SELECT value FROM json_each(?))"
        return int(self._row(query, as_list(get_args(DecisionKind)))[0])

    def recorded_run(self, entry: Link) -> RecordedRun | None:
        return decoded(self._content(entry), RecordedRun) if entry.basis else None

    def last_verdict(self, number: int) -> int:
        """The highest id up to which all verdicts were given by the time of this entry."""
        runs = ((entry.number, self.recorded_run(entry)) for entry in self.entries())
        ids = [(entry <= number, verdict) for entry, run in runs if run for verdict, _, _ in run.verdicts]
        last = max((verdict for is_before, verdict in ids if is_before), default=0)
        return min([last, *(verdict - 1 for is_before, verdict in ids if not is_before)])  # Runs can overlap.

    def decisions(self) -> list[tuple[int, Decision]]:
        """Oldest first, each with its entry's number."""
        return [(entry.number, entry.decision) for entry in self.decided() if entry.decision]

    def decided(self, kinds: Sequence[DecisionKind] = get_args(DecisionKind)) -> list[HistoryEntry]:
        """The entries that are decisions, oldest first."""
        query = "SELECT number FROM history WHERE kind IN (SELECT value FROM json_each(?)) ORDER BY number"
        return list(map(self.entry, self._column(query, as_list(kinds))))

    def all_decided(self) -> list[HistoryEntry]:
        """As `decided`, but only if no entry is missing: without its undo, a decision would count again."""
        entries = self.entries()
        head = Settings(self._db).get("history_head")
        stated = [*(entry.previous for entry in entries), head.decode(errors="replace") if head else None]
        if stated != [None, *(entry.hash for entry in entries)]:
            raise damaged()
        return [entry for entry in entries if entry.decision]

    def removals(self) -> Removals:
        return Removals((one.number, one.decision) for one in self.decided(["remove", "restore"]) if one.decision)

    def holds(self, entry: HistoryEntry) -> bool:
        return self.latest() >= entry.number and self.entry(entry.number) == entry

    def decide(self, decision: Decision, as_of: str | None, origin: str | None = None) -> HistoryEntry:
        """Without a date it takes that of the entry before, since nothing written holds a clock reading."""
        self.chain_unfinished()
        as_of = as_of or (self.entry(latest).as_of if (latest := self.latest()) else None)
        stated = {"kind": KINDS[type(decision)], "as_of": as_of, "label": None, "counts": decision.counts()}
        return self.entry(self.append(jsonio.encode(decision), origin=origin, **stated))

    def next_number(self) -> int:
        self.chain_unfinished()
        return self.latest() + 1

    def record_feed(self, change: FeedChange, as_of: str | None, label: str | None = None) -> HistoryEntry:
        """Without a date it takes that of the entry before."""
        as_of = self.entry(number - 1).as_of if (number := self.next_number()) > 1 and not as_of else as_of
        counts = {"records": change.feed.records, "unreadable": change.feed.unreadable}
        return self.entry(self.append(jsonio.encode(change), kind="feed", as_of=as_of, label=label, counts=counts))

    def feeds(self, up_to: int | None = None) -> dict[str, Feed]:
        """By name, as the entries left them."""
        latest = {change.feed.name: change for change in self.feed_changes(up_to=up_to)}
        return {name: change.feed for name, change in latest.items() if change.action != "removed"}

    def feed_changes(self, after: int = 0, up_to: int | None = None) -> list[FeedChange]:
        query = """SELECT number FROM history
            WHERE kind = 'feed' AND number > ? AND number <= coalesce(?, number) ORDER BY number"""
        return [entry.feed_change for entry in map(self.entry, self._column(query, after, up_to)) if entry.feed_change]

    def chain_unfinished(self) -> None:
        """A run that was stopped could not write its entry, so the next writer does."""
        for run in self._column("SELECT id FROM runs WHERE summary IS NULL ORDER BY id"):
            self.chain_run(run)

    def chain_run(self, run: int, given: Sequence[int] = ()) -> int | None:
        """Make an entry of the run's new verdicts, if it has any. `given` are the ids of all that it gave."""
        query = """SELECT verdicts.id, arrival, key, line FROM verdicts LEFT JOIN arrivals ON arrivals.id = arrival
            WHERE verdicts.run = ?1 AND verdicts.id > (SELECT chained FROM runs WHERE id = ?1) ORDER BY verdicts.id"""
        new = [(row[0], row[1], fingerprint(*row[2:])) for row in self._db.execute(query, (run,))]
        if not new:
            return None
        self._db.execute("UPDATE runs SET chained = ? WHERE id = ?", (new[-1][0], run))
        repeated = sorted(set(given).difference(number for number, _, _ in new))
        query = "SELECT basis, as_of, kind, label, summary FROM runs JOIN rules ON rules.id = rules WHERE runs.id = ?"
        basis, as_of, kind, label, summary = self._row(query, run)
        return self.append(
            jsonio.encode(RecordedRun(run, new, repeated)),
            kind=kind,
            as_of=as_of,
            label=label,
            counts={**self._statuses([*repeated, *(number for number, _, _ in new)]), "changed": len(new)},
            basis=dated_basis(basis, as_of),
            finished=summary is not None,
        )

    def append(self, content: bytes, **stated: Any) -> int:
        last = self._row("SELECT number, hash FROM history ORDER BY number DESC LIMIT 1")
        head = Settings(self._db).get("history_head")
        # The head, not the last row, so that an entry which was cut off the end leaves a break for good.
        link = Link(
            number=last[0] + 1 if last else 1, previous=head.decode() if head else None, recorded=b3(content), **stated
        )
        encoded = jsonio.encode(link)
        values = link.number, link.kind, b3(encoded), encoded, content
        self._db.execute("INSERT INTO history VALUES (?, ?, ?, ?, ?)", values)
        Settings(self._db).set("history_head", b3(encoded).encode())
        return link.number

    def _content(self, link: Link) -> bytes:
        [content] = self._row("SELECT content FROM history WHERE number = ?", link.number) or [None]
        if not isinstance(content, bytes) or b3(content) != link.recorded:
            raise damaged()
        return content

    def _statuses(self, verdicts: list[int]) -> dict[str, int]:
        query = """SELECT status, count(*) FROM json_each(?) CROSS JOIN verdicts ON verdicts.id = value
            JOIN arrivals ON arrivals.id = arrival GROUP BY status"""
        counts = Counter(dict(self._db.execute(query, (as_list(verdicts),)).fetchall()))
        return {
            "accepted": counts["accepted"],
            "rejected": counts["rejected"],
            "skipped": counts["skipped"] + counts["unread"],
        }


def fingerprint(key: str | None, line: bytes) -> str:
    """Of a verdict, and of the bytes and side files that it is about."""
    return b3(b"%b %b" % ((key or "").encode(), line)).removeprefix(PREFIX)[:32]
