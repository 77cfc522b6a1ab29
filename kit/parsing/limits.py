"""Every limit on input. The policy file can change each."""

from typing import Annotated

from msgspec import Meta, Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError

MIB = 1 << 20
Count = Annotated[int, Meta(ge=1)]
Size = Annotated[int, Meta(ge=1, le=900 * MIB)]  # SQLite holds a value of at most 10^9 bytes.
OBJECT_WEIGHT = 4
"""An object, or a finding, takes the memory of this many plain values."""
_BYTES_PER_VALUE = 8
"""The densest real documents take 16 bytes for each value, and 72 for each object."""
_ANY_EXPANSION_BYTES = 32 * MIB
_REPEATED_GROWTH = 10


class Limits(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    max_document_bytes: Size = 768 * MIB
    max_decompressed_bytes: Size = 768 * MIB
    max_side_file_bytes: Size = 64 * MIB
    max_archive_bytes: Count = 16 * 1024 * MIB
    max_archive_members: Count = 200_000
    max_depth: Annotated[int, Meta(ge=8, le=250)] = 200  # Deeper would reach Python's own recursion limit.
    max_signatures: Count = 64
    max_faults: Count = 100
    max_expansion: Count = 500
    max_values: Count = 2_000_000
    max_repeated_bytes: Count = 64 * MIB
    max_unmapped: Count = 10_000

    def check(self, limit: str, value: int) -> None:
        """Raise E4004 if `value` is past the limit with this attribute name."""
        if value > (maximum := getattr(self, limit)):
            raise self.exceeded(limit, maximum)

    def exceeded(self, limit: str, maximum: int) -> KitError:
        name = self.__struct_encode_fields__[self.__struct_fields__.index(limit)]
        remedy = _REMEDIES.get(limit)
        return KitError(Code.LIMIT_EXCEEDED, _EXCEEDED[limit], remedy=remedy, limit=name, maximum=maximum)

    def check_expansion(self, size: int, packed_size: int) -> None:
        """Padding compresses to nothing, and would buy a tiny file all that a large one is allowed."""
        if size > _ANY_EXPANSION_BYTES and size > self.max_expansion * packed_size:
            raise self.exceeded("max_expansion", self.max_expansion)

    def most_values(self, size: int) -> int:
        """How many values a text of this size may hold. Each takes far more memory than its shortest spelling."""
        return max(self.max_values, size // _BYTES_PER_VALUE)

    def check_values(self, values: int, size: int) -> None:
        if values > (most := self.most_values(size)):
            raise self.exceeded("max_values", most)

    def most_repeated(self, size: int) -> int:
        return max(self.max_repeated_bytes, _REPEATED_GROWTH * size)


def line_count(text: bytes) -> int:
    feeds = text.count(b"\n")
    return feeds + text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else feeds


def past_fixed_limit(message: str, remedy: str, limit: str, maximum: int) -> KitError:
    """For a limit that the policy cannot change."""
    return KitError(Code.LIMIT_EXCEEDED, message, remedy=remedy, limit=limit, maximum=maximum)


_EXCEEDED = {
    "max_document_bytes": "The file is larger than the limit.",
    "max_decompressed_bytes": "The file is larger than the limit once decompressed.",
    "max_side_file_bytes": "A side file is larger than the limit.",
    "max_archive_bytes": "The archive's content is larger than the limit.",
    "max_archive_members": "The archive has more members than the limit.",
    "max_depth": "The document is nested too deeply.",
    "max_signatures": "The document has more signatures than the limit.",
    "max_expansion": "The file expands far more than a real document does.",
    "max_values": "The file holds far more items than a real one of its size.",
    "max_repeated_bytes": "The document's references stand for far more text than it holds.",
}
_REMEDIES = {
    "max_expansion": "If it is genuine, unpack it first, or raise `maxExpansion` under `limits` in the policy file.",
}
