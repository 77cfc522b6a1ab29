"""Stored arrivals as sources, to be judged again."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct

from kit.errors.exception import KitError, Stage, during
from kit.ingest.rules import Rules
from kit.model.policy import Policy
from kit.parsing.limits import MIB
from kit.sources.reader import Reader
from kit.sources.source import Found, Unread
from kit.store.arrivals import StoredArrival
from kit.store.blobs import restored
from kit.store.database import Store
from kit.store.pending import ArrivalHashes
from kit.store.tables import Tables

_SOURCE_BYTES = MIB
_ARRIVAL_COST = 4096
_OWN_OVER_SHARED = 4
"""Each source reads an archive or a checksum list anew, so it takes in enough of what they cover to pay for that."""


class StoredSource(Struct, frozen=True):
    """Neighbouring arrivals in a store, which the worker opens for itself."""

    store: Path
    arrivals: list[ArrivalHashes]
    size: int

    @property
    def input(self) -> str:
        return self.arrivals[0].input

    @property
    def inputs(self) -> list[str]:
        return [arrival.input for arrival in self.arrivals]

    def read(self, reader: Reader) -> Iterator[Found]:
        return (found for _, found in self.restore(reader.policy))

    def restore(self, policy: Policy) -> Iterator[tuple[ArrivalHashes, Found]]:
        with Store(self.store, retries=policy.retries) as store:

            def own(blob_hash: str) -> bytes:
                return store.read(lambda db: db.blobs.data(blob_hash))

            shared = cache(own)
            # Those of one archive come together, so that its signature is verified once.
            # Those of one name keep their order, since the first that is verified names the document's signers.
            leading = {hashes.input: hashes.shared()[:1] for hashes in reversed(self.arrivals)}
            for hashes in sorted(self.arrivals, key=lambda hashes: (leading[hashes.input], hashes.input)):
                try:
                    with during(Stage.STORE):
                        found: Found = restored(hashes, own, shared)
                except KitError as error:
                    found = Unread(hashes.input, error)
                yield hashes, found


def readable(db: Tables, arrivals: Iterable[StoredArrival]) -> dict[ArrivalHashes, StoredArrival]:
    """Those whose bytes were read, and so are kept."""
    return {hashes: arrival for arrival in arrivals if (hashes := db.arrivals.hashes(arrival))}


def by_last_policy(
    db: Tables, rules: Rules, arrivals: Collection[StoredArrival]
) -> list[tuple[Rules, list[StoredArrival]]]:
    """The arrivals in groups, each with `rules` under the policy that they were last judged by."""
    policies = {run: db.runs.get(run).policy for run in {arrival.run for arrival in arrivals}}
    keys = {run: policy.hash() for run, policy in policies.items()}
    groups: dict[str, list[StoredArrival]] = {}
    for arrival in arrivals:
        groups.setdefault(keys[arrival.run], []).append(arrival)
    return [(rules.under(policies[group[0].run]), group) for group in groups.values()]


def sources_of(store: Store, arrivals: Collection[ArrivalHashes]) -> list[StoredSource]:
    """`arrivals` are in the order of their names."""

    def grouped(db: Tables) -> Iterator[StoredSource]:
        group: list[ArrivalHashes] = []
        seen: set[str] = set()
        own = largest_shared = 0
        for hashes in arrivals:
            group.append(hashes)
            own += db.blobs.size(hashes.hash) + _ARRIVAL_COST
            largest_shared = max([largest_shared, *map(db.blobs.size, set(hashes.shared()) - seen)])
            seen.update(hashes.shared())
            if own >= max(_SOURCE_BYTES, _OWN_OVER_SHARED * largest_shared):
                yield StoredSource(store.path, group, own)
                group, seen, own, largest_shared = [], set(), 0, 0
        if group:
            yield StoredSource(store.path, group, own)

    return store.read(lambda db: list(grouped(db)))
