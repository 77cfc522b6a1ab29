"""What stands in for a document's text, for the keys in a JSON Pointer, and for a stray word in a message."""

import re
from collections.abc import Callable
from functools import lru_cache

from msgspec import Raw

from kit.support import vocabulary
from kit.support.vocabulary import WORD, Vocabulary

MASK = "x"
TOKEN = re.compile(r"[A-Za-z0-9]+|[ \t]+|\r?\n|[^\x00-\x7f\udc80-\udcff]+|.", re.DOTALL)
_SMALL_NUMBER = re.compile(r"v?[0-9]{1,2}")
_POSITION_DIGITS = 3
"""A number up to this long is taken for a position in a list. A longer one could be a key that means something."""


def as_text(data: bytes | Raw) -> str:
    """A byte that is not UTF-8 becomes a lone surrogate, since it may be the very fault."""
    return str(memoryview(data), errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def is_small_number(token: str) -> bool:
    return bool(_SMALL_NUMBER.fullmatch(token))


def masked_token(token: str) -> str:
    """Keeps only what kind of token it is."""
    if token.isascii() and token.isdigit():
        return "0000" if len(token) == 4 else "0"  # So that a date shows where its year stands.
    if "\udc80" <= token[0] <= "\udcff":
        return "\udcff"
    if token[0] in " \t":
        return token[0]
    return MASK if WORD.match(token) or not token.isascii() else token


def tokens_of(pointer: str) -> list[str]:
    return [token.replace("~1", "/").replace("~0", "~") for token in pointer.split("/")[1:]]


def _is_number(token: str) -> bool:
    return token.isascii() and token.isdigit()


def place(pointer: str, words: Vocabulary, is_position: Callable[[list[str]], bool] | None = None) -> str:
    """A pointer with the keys that the kit does not know masked. `is_position` is asked about long numbers."""
    written, tokens = pointer.split("/")[1:], tokens_of(pointer)

    def is_safe(depth: int, token: str) -> bool:
        if _is_number(token):
            return len(token) <= _POSITION_DIGITS or (is_position is not None and is_position(tokens[: depth + 1]))
        return words.has_name(token)

    return "".join(f"/{written[depth] if is_safe(depth, token) else MASK}" for depth, token in enumerate(tokens))


@lru_cache(maxsize=4096)
def pattern(pointer: str, words: Vocabulary) -> str:
    """A place with `*` for each position and each masked key: what failures with one cause have in common."""
    return "".join(f"/{token}" if words.has_name(token) else "/*" for token in pointer.split("/")[1:])


@lru_cache(maxsize=1024)
def sentence(text: str, words: Vocabulary) -> str:
    """Masks each word that is not on the allowlist, in case a message ever quotes its input."""
    ours = vocabulary.of_messages()

    def is_ours(token: str) -> bool:
        return ours.has_word(token) or words.has_word(token) or is_small_number(token)

    return "".join(token if is_ours(token) else masked_token(token) for token in TOKEN.findall(text))
