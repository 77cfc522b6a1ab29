"""The reproducer of a syntax error: the masked text around it, behind as little of the document's start as it needs."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from kit.errors.exception import KitError
from kit.parsing import jsonio
from kit.support import masks
from kit.support.masks import TOKEN, as_bytes, as_text
from kit.support.symptoms import RawLocation
from kit.support.trial import Trial, needed
from kit.support.vocabulary import Vocabulary, is_syntax_word

_START_BYTES = 1024
_NEAR_BYTES = 400
_TOKENS_BEFORE = 24
_TOKENS_AFTER = 16
_CONTEXT = 3
"""This many tokens before the error are always kept: they tell a trailing comma from a missing one."""
_MAX_CUTS = 40
_MAX_LINE = 500
_MAX_COLUMN = 2000
_CUT_AFTER = frozenset('{[:,">\n')


class Surroundings(NamedTuple):
    """Unmasked tokens."""

    start: list[str]
    before: list[str]
    after: list[str]

    def sketch(self) -> str:
        """What tells one kind of syntax error from another."""
        last = [token for token in self.before if not token.isspace()][-1:]
        return "".join(map(masks.masked_token, last + self.after[:1]))


def surroundings(data: bytes, spot: RawLocation, *, whole: bool = True) -> Surroundings:
    """The text at a line and column. Without `whole`, only enough for a sketch."""
    with suppress(KitError):
        data = jsonio.to_utf8(data)
    rest = data.split(b"\n", (spot.line or 1) - 1)[-1]
    column = (spot.column or 1) - 1
    offset = len(data) - len(rest) + len(_bytes([as_text(rest[: 4 * column])[:column]]))
    near = _NEAR_BYTES if whole else 40
    return Surroundings(
        TOKEN.findall(as_text(data[: min(offset, _START_BYTES if whole else 0)])),
        TOKEN.findall(as_text(data[max(offset - near, 0) : offset]))[-_TOKENS_BEFORE:],
        TOKEN.findall(as_text(data[offset : offset + near]))[:_TOKENS_AFTER],
    )


def _bytes(tokens: list[str]) -> bytes:
    return as_bytes("".join(tokens))


def excerpt(data: bytes, trial: Trial) -> bytes | None:
    start, before, after = (_known_only(part, trial.words) for part in surroundings(data, trial.original.spot))

    def holds(left: list[str], right: list[str]) -> bool:
        spot, lead = trial.spot(_bytes(left + right)), _bytes(left)
        return spot is not None and (trial.tolerant or (spot.line, spot.column) == jsonio.position(lead, len(lead)))

    left = next((left for left in _joints(start, before) if holds(left, after)), None)
    if left is None:
        return None
    cut = _context_start(left)
    right = after[:1] + needed(after[1:], lambda kept: holds(left, after[:1] + kept))
    tokens = needed(left[:cut], lambda kept: holds(kept + left[cut:], right)) + left[cut:]
    error_at, tokens = len(tokens), tokens + right
    for index, token in enumerate(tokens):
        masked = [*tokens[:index], masks.masked_token(token), *tokens[index + 1 :]]
        tells_the_cause = index == error_at and is_syntax_word(token)
        if masked != tokens and not tells_the_cause and holds(masked[:error_at], masked[error_at:]):
            tokens = masked
    padded = (_bytes(left + tokens[error_at:]) for left in _paddings(tokens[:error_at], trial.original.spot))
    return next((text for text in padded if trial.spot(text) == trial.original.spot), _bytes(tokens))


def _known_only(tokens: list[str], words: Vocabulary) -> list[str]:
    return [
        token if words.has_word(token) or masks.is_small_number(token) else masks.masked_token(token)
        for token in tokens
    ]


def _context_start(tokens: list[str]) -> int:
    return min([index for index, token in enumerate(tokens) if not token.isspace()][-_CONTEXT:], default=0)


def _joints(start: list[str], before: list[str]) -> Iterator[list[str]]:
    """Ways to join the document's start to the text before the error: the shortest that keep its context first."""
    cuts = [0, *(index + 1 for index, token in enumerate(start) if token[-1] in _CUT_AFTER)][:_MAX_CUTS]
    context = _context_start(before)
    longer = (max(context - more, 0) for more in (0, 1, 2, 3, 5, 8, _TOKENS_BEFORE))
    for first in dict.fromkeys([*longer, *range(context, len(before) + 1)]):
        for cut in cuts:
            yield start[:cut] + before[first:]


def _paddings(left: list[str], wanted: RawLocation) -> Iterator[list[str]]:
    """Ways to add blank space that would put the error at its own line and column."""
    lines, column = (wanted.line or 1) - 1 - "".join(left).count("\n"), wanted.column or 1
    if not 0 <= lines <= _MAX_LINE or column > _MAX_COLUMN:
        return
    for gap in range(len(left) + 1):
        head, tail = "".join(left[:gap]) + "\n" * lines, "".join(left[gap:])
        if "\n" in tail:
            earlier, _, tail = tail.rpartition("\n")
            head += earlier + "\n"
        yield [head, " " * (column - 1 - len(head.rpartition("\n")[2] + tail)), tail]
