"""What the fuzzer and the tests' seeded trials run. A target raises for anything but an answer or a coded refusal."""

import io
import json
import random
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import combinations
from pathlib import Path
from typing import Any

import msgspec

from kit.advisories import ecosystems, firmware, matching
from kit.advisories.lookups import Lookup
from kit.advisories.values import Advisory, Entry, Key
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.formats.csaf_versions import as_range
from kit.ingest import pipeline
from kit.ingest.batch import judge_found
from kit.ingest.feed_rows import Batch, rows_of
from kit.ingest.rules import Rules
from kit.inventory.csaf_fit import Candidate
from kit.inventory.csaf_judging import Said, judge
from kit.model.arrival import Arrival
from kit.model.policy import Policy
from kit.model.ranges import Range
from kit.model.record import Component, Record
from kit.model.stated_versions import is_readable
from kit.model.verdict import Basis
from kit.model.versions import as_precise_as, compare
from kit.parsing import compress
from kit.sources.feed_records import Splitter
from kit.sources.memory import found_in
from kit.store.feed_staging import RecordRow
from kit.store.pending import Blob
from kit.trust.authority import Authority
from kit.trust.root import load_root

Files = Mapping[str, bytes]
_ORDERS = [None, "alpm", *sorted(set(ecosystems.ORDERS.values()))]
_VERSIONS = "", "0.0.0", "1.5", "2.0rc1", "1:2.0-1.el9", "latest"
_ODD_TEXTS = "", " ", "\0", "%", "*", "0", "pkg:", "\ud800", "\u00b2", "9" * 5000, "0001-01-01T00:00:00+23:00"
_ODD_VALUES = None, True, -1, 2**70, 10**400, 1e308, [], {}, [[]], [None], *_ODD_TEXTS


def with_one_value_changed(data: bytes, draw: random.Random, mutated: Callable[[bytes], bytes]) -> bytes:
    """Changed bytes rarely stay JSON, so many trials change the tree instead."""
    document = json.loads(data)
    places, pending = [], [document]
    while pending:
        node = pending.pop()
        keys = list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
        places += [(node, key) for key in keys]
        pending += [node[key] for key in keys]
    (node, key), (other, other_key) = draw.choice(places), draw.choice(places)
    match draw.randrange(4):
        case 0:
            del node[key]
        case 1:
            node[key] = json.loads(json.dumps(other[other_key]))
        case 2 if isinstance(node[key], str):
            node[key] = mutated(node[key].encode(errors="ignore")).decode(errors="ignore")
        case _:
            node[key] = draw.choice(_ODD_VALUES)
    return json.dumps(document).encode()


def rules_of(trust_root: Path, policy: Policy) -> Rules:
    root = load_root(trust_root)
    return Rules(Basis(), Authority(root, policy, datetime.fromisoformat(root.date), None))


def documents(name: str, files: Files, rules: Rules) -> None:
    for item in found_in(dict(files), rules.authority.policy):
        error = judge_found(item, rules, Blob.of).verdict.error
        if error and error.code is Code.INTERNAL_UNEXPECTED:
            raise AssertionError(name, error.details)


def csaf(name: str, files: Files, rules: Rules) -> None:
    documents(name, files, rules)
    if not (stored := pipeline.judge(Arrival(name, files[name]), rules).record):
        return
    statements = msgspec.json.decode(compress.unpack(stored.packed), type=Record).findings
    for named in {one.component for one in statements[:20] if one.component}:
        for version in *_VERSIONS, named.version:
            purl = named.purl and named.purl.partition("@")[0]
            package = Candidate(Component(name=named.name or "", version=version, purl=purl, cpes=named.cpes))
            judge([Said(one, fit) for one in statements if one.component and (fit := package.fit(one.component))])


class _OneRecord:
    """A provider, from the rows that the store would keep."""

    def __init__(self, row: RecordRow, entries: list[Any]) -> None:
        self._advisory, self._entries = msgspec.json.decode(row.body, type=Advisory), entries

    def entries(self, key: Key) -> Iterable[Any]:
        return self._entries

    def advisories(self, ids: Collection[str]) -> Mapping[str, Advisory]:
        return dict.fromkeys(ids, self._advisory)

    def maven_groups(self, artifact: str) -> Collection[str]:
        return ()


def feeds(name: str, files: Files, rules: Rules) -> None:
    data, limits = files[name], rules.authority.policy.limits
    splitter = Splitter(len(data), limits)
    try:
        if not (kind := splitter.content(name, io.BytesIO(data)).kind):
            return
        records = list(splitter.records(name, io.BytesIO(data), kind))
    except KitError:
        return
    if isinstance(rows := rows_of(Batch(kind, "2099", records, limits)), KitError):
        raise rows  # One bad record may cost only itself.
    for row in rows.records:
        for stored in (stored for stored in row.entries if stored.body):
            _match(row, Key(stored.ecosystem, stored.name, stored.release), stored.body)


def _match(row: RecordRow, key: Key, body: bytes) -> None:
    is_cpe = key.ecosystem == firmware.ECOSYSTEM
    provider = _OneRecord(row, msgspec.json.decode(body, type=list[firmware.CpeEntry] if is_cpe else list[Entry]))
    for version in _VERSIONS:
        if is_cpe:
            package = Component(name="any", version=version, purl=None, cpes=("cpe:2.3:a:any:any",))
            matches = firmware.match(package, provider).matches
        else:
            matches = matching.matches_of([Lookup(key, ecosystems.ORDERS[key.ecosystem], version)], provider)
        matching.best_upgrade(matches)


def versions(name: str, files: Files, rules: Rules) -> None:
    lines = files[name].decode(errors="ignore").split("\n")[:4]
    for order in _ORDERS:
        for left, right in combinations(lines, 2):
            as_precise_as(order, left, right)
            forth, back = compare(order, left, right), compare(order, right, left)
            if forth != (back and -back):
                raise AssertionError(order, left, right)


def ranges(name: str, files: Files, rules: Rules) -> None:
    text = files[name].decode(errors="ignore")
    if (in_notation := as_range(text)) and not is_readable(in_notation):
        raise AssertionError(text, in_notation)
    with suppress(KitError):
        stated = Range(text)
        list(stated.intervals())
        for order in None, "maven", "pypi", "rpm":
            for version in _VERSIONS:
                stated.place(order, version)


TARGETS = {target.__name__: target for target in (documents, csaf, feeds, versions, ranges)}
