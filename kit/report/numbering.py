"""The page holds each repeated value once, and refers to it by its number."""

from collections.abc import Hashable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


class Numbering(dict[T, int]):
    """Numbers values in the order in which they are first asked for. `list` gives them in that order."""

    def __missing__(self, value: T) -> int:
        number = self[value] = len(self)
        return number
