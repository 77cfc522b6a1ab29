"""BLAKE3 hashes and trace IDs, as the kit writes them."""

from typing import Annotated

from blake3 import blake3
from msgspec import Meta

PREFIX = "b3:"
Hash = Annotated[str, Meta(pattern="^b3:[0-9a-f]{64}$")]
TraceId = Annotated[str, Meta(pattern="^b3:[0-9a-f]{32}$")]


def b3(data: bytes) -> str:
    return PREFIX + blake3(data).hexdigest()


def trace_id(input_hash: str | None, fallback: str = "") -> str:
    """The start of the input's hash or, where no bytes were read, of the hash of `fallback`."""
    return (input_hash or b3(fallback.encode()))[: len(PREFIX) + 32]
