"""One spelling for the hashes that a document states: `algorithm:hex`, in lower case."""

import re
from binascii import unhexlify
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from operator import add, attrgetter
from typing import Protocol

from kit.caching import text_cache

_HEX_DIGITS = "0123456789abcdef"
_SHORTEST_DIGEST = 8


class Stated(Protocol):
    algorithm: str
    digest: str


pair = attrgetter("algorithm", "digest")


def spelled(algorithm: str, digest: str) -> str | None:
    """None if the digest is none."""
    try:
        clean = unhexlify(digest).hex()  # Several times as fast as any test of the digits.
    except ValueError:
        clean = "" if (stripped := digest.strip().lower()).strip(_HEX_DIGITS) else stripped
    return _prefix(algorithm) + clean if len(clean) >= _SHORTEST_DIGEST else None


def distinct(hashes: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(hashes)))


def of_each(lists: Sequence[Sequence[Stated]]) -> list[tuple[str, ...]] | None:
    """The distinct hashes of each list, in half the time of one by one. None unless every digest is plainly sound."""
    stated = list(chain.from_iterable(lists))
    digests = [one.digest for one in stated]
    if min(map(len, digests), default=_SHORTEST_DIGEST) < _SHORTEST_DIGEST or _not_hex("".join(digests)):
        return None
    whole = map(add, map(_prefix, [one.algorithm for one in stated]), digests)
    return [(next(whole),) if size == 1 else distinct(islice(whole, size)) if size else () for size in map(len, lists)]


def _not_hex(text: str) -> bytes:
    return text.encode().translate(None, _HEX_DIGITS.encode())


@text_cache(256)
def _prefix(algorithm: str) -> str:
    """SHA-256, SHA256 and sha_256 are sha256; SHA3-256 and BLAKE2b-256 keep their hyphen."""
    return re.sub(r"^(sha|md)-", r"\1", algorithm.strip().lower().replace("_", "-")) + ":"
