"""A provider in memory, and OSV records with invented ids."""

import json
from collections import Counter, defaultdict

from kit.advisories import osv
from kit.advisories.lookups import plan, with_namesakes
from kit.advisories.matching import matches_of
from kit.model.record import Component


def matched(package, provider):
    return matches_of(with_namesakes(plan(package), provider).lookups, provider)


class Memory:
    def __init__(self, records):
        self.by_id, self.by_name, self.scopes = {}, defaultdict(list), Counter()
        latest, self._groups = {}, None
        for record in records:
            read = osv.read(record if isinstance(record, bytes) else json.dumps(record).encode())
            known = latest.get(read.advisory.id)
            if not known or (read.advisory.modified or "") > (known.advisory.modified or ""):
                latest[read.advisory.id] = read
        for advisory, entries in latest.values():
            self.by_id[advisory.id] = advisory
            for key, entry in entries:
                self.by_name[key.ecosystem, key.name].append((key.release, entry))
                self.scopes[key.scope] += 1

    def entries(self, key):
        return [entry for release, entry in self.by_name.get(key[:2], ()) if key.release in (None, release)]

    def maven_groups(self, artifact):
        if self._groups is None:
            self._groups = defaultdict(list)
            for group, _, own in (name.rpartition(":") for ecosystem, name in self.by_name if ecosystem == "Maven"):
                self._groups[own].append(group)
        return self._groups.get(artifact, ())

    def advisories(self, ids):
        return {id_: self.by_id[id_] for id_ in ids}


def affected(ecosystem, name, events="introduced=0", **more):
    """`events` is like "introduced=0 fixed=1.2"."""
    listed = [dict([event.split("=")]) for event in events.split()]
    ranges = [{"type": "ECOSYSTEM", "events": listed}] if listed else []
    return {"package": {"ecosystem": ecosystem, "name": name}, "ranges": ranges} | more


def record(id_, *entries, **more):
    return {"id": id_, "modified": "2031-01-01T00:00:00Z", "affected": list(entries)} | more


def fixed_in(id_, ecosystem, name, version, **more):
    return record(id_, affected(ecosystem, name, f"introduced=0 fixed={version}"), **more)


def component(purl, **more):
    return Component(**{"name": "any", "purl": purl, "version": None} | more)


def found(purl, *records, **more):
    """Each match's doubt, by its id."""
    return {each.id: each.uncertain for each in matched(component(purl, **more), Memory(records))}
