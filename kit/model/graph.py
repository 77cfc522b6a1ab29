"""The chain of relationships that brings each package into a product."""

from collections.abc import Iterable, Mapping
from itertools import chain

from kit.model.record import Record


def parents(record: Record, positions: Mapping[str | None, int]) -> dict[str | None, str | None]:
    """By ref, the step before it on a shortest path.

    The walk is breadth first: from the subject, then from what nothing brings in, then into cycles.
    Among equal paths the packages' `positions` decide and not their refs, which an export may change.
    """
    edges = {entry.ref: children for entry in record.dependencies if (children := entry.children())}
    found: dict[str | None, str | None] = {}

    def in_order(refs: Iterable[str]) -> list[str]:
        return sorted(refs, key=lambda ref: positions.get(ref, len(positions)))

    def walk(level: list[str]) -> None:
        found.update(dict.fromkeys(level))
        while level:
            wholes, level = in_order(level), []
            for ref in wholes:
                for child in edges.pop(ref, ()):
                    if child not in found:
                        found[child] = ref
                        if child in edges:
                            level.append(child)

    walk([record.subject.ref] if record.subject and record.subject.ref else [])
    walk(sorted(set(edges).difference(chain.from_iterable(edges.values()))))
    for ref in in_order(edges):
        if ref in edges:
            walk([ref])
    return found
