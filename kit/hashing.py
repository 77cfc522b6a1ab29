"""BLAKE3 hashes and trace IDs, as the kit writes them."""

import re
from typing import IO, Annotated

from blake3 import blake3
from msgspec import Meta

PREFIX = "b3:"
Hash = Annotated[str, Meta(pattern="^b3:[0-9a-f]{64}$")]
TraceId = Annotated[str, Meta(pattern="^b3:[0-9a-f]{32}$")]


def b3(data: bytes) -> str:
    return PREFIX + blake3(data).hexdigest()


def b3_of_stream(stream: IO[bytes]) -> str:
    hasher = blake3()
    while chunk := stream.read(1 << 20):
        hasher.update(chunk)
    return PREFIX + hasher.hexdigest()


def trace_id(input_hash: str | None, fallback: str = "") -> str:
    """The start of the input's hash or, where no bytes were read, of the hash of `fallback`."""
    return (input_hash or b3(fallback.encode()))[: len(PREFIX) + 32]


def digits_of(text: str) -> str | None:
    """The hex digits of a hash or of its start, as people type it: with or without `b3:`, in any letter case."""
    digits = text.strip().lower().removeprefix(PREFIX)
    return digits if re.fullmatch("[0-9a-f]{1,64}", digits) else None


def whole_hash(text: str) -> str | None:
    digits = digits_of(text)
    return PREFIX + digits if digits and len(digits) == 64 else None
