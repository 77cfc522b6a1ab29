"""Joins what is one vulnerability under several ids."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def by_alias(items: Iterable[T], names: Callable[[T], Iterable[str]]) -> list[list[T]]:
    """Groups whose names are linked. Give it one package's findings: across packages, aliases link different flaws."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while (above := leaders.setdefault(name, name)) != name:
            leaders[name] = name = leaders[above]
        return name

    firsts = []
    for item in items:
        first, *others = names(item)
        firsts.append((first, item))
        for other in others:
            leaders[leader(other)] = leader(first)
    groups: dict[str, list[T]] = {}
    for first, item in firsts:
        groups.setdefault(leader(first), []).append(item)
    return list(groups.values())
