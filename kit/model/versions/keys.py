"""What the orders share.

A key is a tuple that Python compares as the ecosystem compares versions. Most are a run of tokens, each a rank and a
value, closed by a token for the end: what ranks below the end makes a pre-release.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

Key = tuple[Any, ...]
Order = Callable[[str], Key | None]

RUNS = re.compile(r"[0-9]+|[A-Za-z]+")
_RELEASE = re.compile(r"(?:[0-9]+(?:\.[0-9]+)*)?")


def without_last_zeros(numbers: Iterable[int]) -> tuple[int, ...]:
    kept = list(numbers)
    while kept and not kept[-1]:
        kept.pop()
    return tuple(kept)


def split_release(version: str) -> tuple[tuple[int, ...], str]:
    """The leading numbers, such that 1.0 is 1.0.0, and the rest."""
    rest = _RELEASE.sub("", version, count=1)
    dotted = version.removesuffix(rest)
    return without_last_zeros(map(int, dotted.split(".")) if dotted else ()), rest
