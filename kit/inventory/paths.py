"""The chain of dependencies that brings a package into a product."""

from functools import lru_cache
from itertools import chain

import msgspec

from kit.inventory.excerpts import Excerpts
from kit.model.record import Component, Dependency

LONGEST_PATH = 50
ELIDED = "..."
"""Stands for the start of a longer path."""
_CACHED_BYTES = 1 << 20
_decode = msgspec.json.Decoder(list[Dependency]).decode


def label(name: str | None, version: str | None) -> str:
    return f"{name or ''}@{version}" if version else name or ""


class Paths:
    def __init__(self, document: Excerpts) -> None:
        subject, graph = document.heading.subject, document.dependencies()
        self._document = document
        walked = _recent_parents if len(graph) < _CACHED_BYTES else _parents
        self._parents = walked(graph, subject.ref if subject else None)
        self._labels: dict[str, str] = {}

    def to(self, package: Component) -> list[str]:
        """A shortest path, from the subject if there is one, with both ends. Empty if nothing depends on it."""
        path, ref = [label(package.name, package.version)], package.ref
        while ref := self._parents.get(ref):
            if len(path) == LONGEST_PATH:
                path.append(ELIDED)
                break
            path.append(self._label(ref))
        return path[::-1] if len(path) > 1 else []

    def _label(self, ref: str) -> str:
        if ref not in self._labels:
            package = self._document.package(ref)
            self._labels[ref] = label(package.name, package.version) if package else ref
        return self._labels[ref]


def _parents(graph: bytes, subject: str | None) -> dict[str | None, str | None]:
    """Walk breadth first: from the subject, then from what nothing depends on, then into cycles."""
    edges = {entry.ref: entry.depends_on for entry in _decode(graph) if entry.depends_on}
    parents: dict[str | None, str | None] = {}

    def walk(queue: list[str]) -> None:
        parents.update(dict.fromkeys(queue))
        for ref in queue:
            for child in edges.pop(ref, ()):
                if child not in parents:
                    parents[child] = ref
                    queue.append(child)

    walk([subject] if subject else [])
    walk(sorted(set(edges).difference(chain.from_iterable(edges.values()))))
    for ref in list(edges):
        if ref in edges:
            walk([ref])
    return parents


_recent_parents = lru_cache(maxsize=32)(_parents)
"""Builds of one product often have the same graph."""
