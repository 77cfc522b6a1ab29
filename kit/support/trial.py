"""Asks the pipeline whether a candidate still fails as the original did."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

from kit.ingest import pipeline
from kit.ingest.rules import Rules
from kit.model.arrival import Arrival
from kit.parsing.limits import MIB
from kit.support.symptoms import Observed, RawLocation, observe
from kit.support.vocabulary import Vocabulary

T = TypeVar("T")
_MAX_CHECKS = 5000
_MAX_PASSES = 40
"""Over the original's bytes. Both bound the work by a count, since a time limit would make bundles differ."""


class ExhaustedError(Exception):
    """The search for a reproducer has used up its share of work."""


class Trial:
    def __init__(self, original: Observed, name: str, size: int, rules: Rules, words: Vocabulary) -> None:
        self.original = original
        self.name = name
        self.words = words
        self.tolerant = False
        """Lets a candidate have further faults and other details than the original, where nothing better is found."""
        self._rules = rules
        self._checks_left, self._bytes_left = _MAX_CHECKS, _MAX_PASSES * size + 16 * MIB

    def spot(self, candidate: bytes) -> RawLocation | None:
        """Where the candidate shows the original's symptom, if it does."""
        self._checks_left -= 1
        self._bytes_left -= len(candidate)
        if self._checks_left < 0 or self._bytes_left < 0:
            raise ExhaustedError
        seen = observe(pipeline.verdict_for(Arrival(self.name, candidate), self._rules), self.words)
        return next((observed.spot for observed in seen if self._matches(observed)), None)

    def _matches(self, observed: Observed) -> bool:
        wanted = self.original.symptom
        if self.tolerant:
            return observed.symptom._replace(details=wanted.details) == wanted
        return observed.symptom == wanted and observed.faults <= self.original.faults


def needed(items: Sequence[T], holds: Callable[[list[T]], bool]) -> list[T]:
    """The items without which `holds` fails. Each round halves the parts, so the checks get cheaper as they go."""
    parts, length = [list(items)] if items else [], len(items)
    while True:
        for index in reversed(range(len(parts))):  # Later ones go first, so that the first fault stays.
            if holds(list(chain(*parts[:index], *parts[index + 1 :]))):
                del parts[index]
        if length <= 1 or not parts:
            return list(chain(*parts))
        length = (length + 1) // 2
        parts = [part[start : start + length] for part in parts for start in range(0, len(part), length)]
