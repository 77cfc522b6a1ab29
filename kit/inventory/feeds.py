"""What one question sees of the store's feeds. It is the matchers' provider."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

from kit.advisories.exploitation import KEV, Exploited
from kit.advisories.firmware import CpeEntry
from kit.advisories.values import Advisory, Entry, Key, Scope
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.inventory.view import View
from kit.model.feeds import Feed, FeedKind
from kit.store.feeds import StoredEntries
from kit.store.groundwork import Groundwork, stamp_of
from kit.store.table import decoded
from kit.store.tables import Tables

T = TypeVar("T")
_KEYS_PER_READ = 2000


class LoadedFeeds:
    def __init__(self, view: View) -> None:
        self._view = view
        self.feeds = view.read(lambda db: db.feeds.all())
        """In the order of their names, each with its date."""
        self.covered = {Scope(*scope.partition(":")[::2]) for feed in self.feeds for scope in feed.covers}
        self.osv = Advisories(self, Entry, "osv")
        self.cpe = Advisories(self, CpeEntry, "nvd", "cve")

    @cached_property
    def stamp(self) -> str:
        return stamp_of(self._view.kit_hash, self._view.generation, self.feeds)

    @cached_property
    def groundwork(self) -> Groundwork:
        """As far as it is laid for these feeds."""
        return self._view.read(lambda db: db.settings.groundwork(self.stamp))

    def exploited(self, cves: Iterable[str]) -> dict[str, Exploited]:
        """Those that are in KEV."""
        return {cve: decoded(body, Exploited) for _, cve, body in self.records(self.of_kind("kev"), cves)}

    def exploited_since(self, cves: Iterable[str]) -> int:
        """The entry of the history at which the last of them came into KEV."""
        keys = [Key(KEV, cve) for cve in cves]
        rows = (row for feed in self.of_kind("kev") for row in self.read(partial(_entries, feed.entry, keys)))
        return max((row.since for row in rows), default=0)

    def epss(self, cves: Iterable[str]) -> dict[str, float]:
        return {cve: decoded(body, float) for _, cve, body in self.records(self.of_kind("epss"), cves)}

    def of_kind(self, *kinds: FeedKind) -> list[Feed]:
        return [feed for feed in self.feeds if feed.kind in kinds]

    def records(self, feeds: list[Feed], ids: Iterable[str]) -> list[tuple[Feed, str, bytes]]:
        """Of several with one id, that of the verified or else the newest feed comes last."""
        by_entry = {feed.entry: feed for feed in feeds}
        found = [
            (by_entry[entry], id_, body)
            for some in (_batches(ids) if feeds else ())
            for entry, id_, body in self.read(lambda db: db.feeds.records(by_entry, some))  # noqa: B023
        ]
        return sorted(found, key=lambda each: (each[0].provenance.verified, each[0].date or "", each[0].name))

    def read(self, work: Callable[[Tables], T]) -> T:
        snapshots, result = self._view.read(lambda db: (db.feeds.snapshots(), work(db)))
        if not snapshots.issuperset(feed.entry for feed in self.feeds):
            message, remedy = "A feed was replaced or removed during the question.", "Ask it again."
            raise KitError(Code.LOCK_CONTENTION, message, remedy=remedy, stage=Stage.STORE)
        return result


class Advisories:
    """The advisories of some kinds of feed. `load` many keys at once, then match them one by one."""

    def __init__(self, loaded: LoadedFeeds, entry_type: Any, *kinds: FeedKind) -> None:
        self._loaded, self._feeds = loaded, loaded.of_kind(*kinds)
        self._by_entry = {feed.entry: feed for feed in self._feeds}
        self._entry_list: Any = list[entry_type]
        self._rows: dict[Key, Sequence[StoredEntries]] = {}
        self._entries: dict[Key, list[Any]] = {}
        self._is_named: dict[tuple[str, ...], bool] = {}
        self._editions: dict[str, dict[int, Advisory]] = {}
        self._latest: dict[str, Advisory] = {}
        self._since: dict[Key, dict[str, int]] = {}

    def load(self, keys: Iterable[Key]) -> None:
        """Read what these keys lead to in few transactions."""
        wanted = [key for key in dict.fromkeys(keys) if key not in self._rows]
        found: dict[Key, list[StoredEntries]] = {}
        for feed in self._feeds:
            for some in _batches(key for key in wanted if key.ecosystem in feed.ecosystems):
                for row in self._loaded.read(partial(_entries, feed.entry, some)):
                    found.setdefault(some[row.asked], []).append(row)
        self._load_editions({row.id for rows in found.values() for row in rows})
        self._rows |= dict.fromkeys(wanted, ()) | found

    def entries(self, key: Key) -> Sequence[Any]:
        if not (rows := self._rows_of(key)):
            return ()
        if key not in self._entries:
            bodies = dict.fromkeys(row.body for row in self._current(rows))
            self._entries[key] = [entry for body in bodies for entry in decoded(body, self._entry_list)]
        return self._entries[key]

    def advisories(self, ids: Collection[str]) -> dict[str, Advisory]:
        """The latest readable edition of each. An unverified feed's never outranks a verified one's."""
        self._load_editions(ids)
        return {id_: self._latest[id_] for id_ in ids if id_ in self._latest}

    def since(self, keys: Iterable[Key], ids: Collection[str]) -> int:
        """The entry of the history at which what these advisories say under these keys was last new. 0 for nothing."""
        return max((self._since_by_id(key).get(id_, 0) for key in keys for id_ in ids), default=0)

    def _since_by_id(self, key: Key) -> dict[str, int]:
        if key not in self._since:
            first: dict[tuple[str, str, bytes], int] = {}
            for row in self._current(self._rows_of(key)):
                said = row.id, row.release, row.body
                first[said] = min(row.since, first.get(said, row.since))
            self._since[key] = {said[0]: since for said, since in sorted(first.items(), key=itemgetter(1))}
        return self._since[key]

    def named(self, name: str) -> list[Advisory]:
        """Those with this id, alias or CVE, in any letter case. Withdrawn ones too."""
        return list(self.advisories(self._loaded.read(lambda db: db.feeds.ids_named(self._by_entry, name))).values())

    def load_names(self, keys: Iterable[Key]) -> None:
        """Ask at once what `names_package` will be asked."""
        wanted: dict[str, set[str]] = {}
        for ecosystem, name, _ in keys:
            if (ecosystem, name) not in self._is_named:
                wanted.setdefault(ecosystem, set()).add(name)
        for ecosystem, names in wanted.items():
            feeds = (feed.entry for feed in self._feeds if ecosystem in feed.ecosystems)
            reads = (partial(_named, feed, ecosystem, some) for feed in feeds for some in _batches(sorted(names)))
            named = {name for read in reads for name in self._loaded.read(read)}
            self._is_named |= {(ecosystem, name): name in named for name in names}

    def names_package(self, key: Key) -> bool:
        """Whether any advisory does, in any release."""
        if key[:2] not in self._is_named:
            self.load_names([key])
        return self._is_named[key[:2]]

    def maven_groups(self, artifact: str) -> Collection[str]:
        return self._maven_groups.get(artifact, ())

    @cached_property
    def _maven_groups(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self._loaded.read(lambda db: db.feeds.package_names(self._by_entry, "Maven")):
            group, _, artifact = name.rpartition(":")
            groups.setdefault(artifact, []).append(group)
        return groups

    def keys_of(self, ids: Collection[str]) -> set[tuple[str, Key]]:
        """Each of these advisories with each package that it names, in any release."""
        self._load_editions(ids)
        feeds = {feed for id_ in ids for feed in self._editions[id_]}
        found = (self._loaded.read(lambda db: db.feeds.packages_of(feed, ids)) for feed in feeds)  # noqa: B023
        return {(id_, Key(ecosystem, name, None)) for some in found for id_, ecosystem, name in some}

    def names_like(self, glob: str) -> list[str]:
        return self._loaded.read(lambda db: db.feeds.names_like(self._by_entry, glob))

    def _rows_of(self, key: Key) -> Sequence[StoredEntries]:
        if key not in self._rows:
            self.load([key])
        return self._rows[key]

    def _current(self, rows: Sequence[StoredEntries]) -> Sequence[StoredEntries]:
        """One id can be in several of osv.dev's zips. Of its editions that name the package, the latest counts."""
        if not rows or rows[0].feed == rows[-1].feed:
            return rows
        ranked = [(row, (self._by_entry[row.feed].kind, row.id), self._rank(row.id, row.feed)[:3]) for row in rows]
        best = {record: rank for _, record, rank in sorted(ranked, key=lambda each: each[2])}
        return [row for row, record, rank in ranked if rank == best[record]]

    def _rank(self, id_: str, feed: int) -> tuple[bool, bool, str, bool, str]:
        edition, source = self._editions[id_][feed], self._by_entry[feed]
        is_read, is_verified = not edition.unreadable, source.provenance.verified
        return is_read, is_verified, edition.modified or "", not edition.withdrawn, source.name

    def _load_editions(self, ids: Collection[str]) -> None:
        wanted: dict[str, dict[int, Advisory]] = {id_: {} for id_ in ids if id_ not in self._editions}
        if wanted:
            for feed, id_, body in self._loaded.records(self._feeds, wanted):
                wanted[id_][feed.entry] = decoded(body, Advisory)
            self._editions |= wanted
            for id_, editions in wanted.items():
                if editions:
                    self._latest[id_] = editions[max(editions, key=partial(self._rank, id_))]


def _entries(feed: int, keys: list[Key], db: Tables) -> list[StoredEntries]:
    return db.feeds.entries(feed, keys)


def _named(feed: int, ecosystem: str, names: list[str], db: Tables) -> list[str]:
    return db.feeds.among_named(feed, ecosystem, names)


def _batches(values: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(values)
    while some := list(islice(rest, _KEYS_PER_READ)):
        yield some
