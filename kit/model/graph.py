"""The chain of dependencies that brings each package into a product."""

from itertools import chain

from kit.model.record import Record


def parents(record: Record) -> dict[str, str | None]:
    """By ref, the step before it on a shortest path.

    The walk is breadth first: from the subject, then from what nothing depends on, then into cycles.
    """
    edges = {entry.ref: children for entry in record.dependencies if (children := entry.children())}
    found: dict[str, str | None] = {}

    def walk(queue: list[str]) -> None:
        found.update(dict.fromkeys(queue))
        for ref in queue:
            for child in edges.pop(ref, ()):
                if child not in found:
                    found[child] = ref
                    queue.append(child)

    walk([record.subject.ref] if record.subject and record.subject.ref else [])
    walk(sorted(set(edges).difference(chain.from_iterable(edges.values()))))
    for ref in list(edges):
        if ref in edges:
            walk([ref])
    return found
