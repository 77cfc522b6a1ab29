"""How long work tells its caller how far it has come."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[int], None]
Progress = Callable[[str, int], AbstractContextManager[Advance]]
"""Takes a label and the number of steps, and gives the function to call with the steps done since."""


def silent(label: str, total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda steps: None)
