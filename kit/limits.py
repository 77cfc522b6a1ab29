"""Every limit on input. The policy file can change each."""

from typing import Annotated

from msgspec import Meta, Struct

from kit.catalogue import Code
from kit.errors import KitError

MIB = 1 << 20
Count = Annotated[int, Meta(ge=1)]
Size = Annotated[int, Meta(ge=1, le=900 * MIB)]  # SQLite holds a value of at most 10^9 bytes.


class Limits(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    max_document_bytes: Size = 768 * MIB
    max_decompressed_bytes: Size = 768 * MIB
    max_side_file_bytes: Size = 64 * MIB
    max_archive_bytes: Count = 16 * 1024 * MIB
    max_archive_members: Count = 200_000
    max_depth: Annotated[int, Meta(ge=8, le=250)] = 200  # Deeper would reach Python's own recursion limit.
    max_signatures: Count = 64
    max_faults: Count = 100

    def check(self, limit: str, value: int) -> None:
        """Raise E4004 if `value` is past the limit with this attribute name."""
        maximum = getattr(self, limit)
        if value > maximum:
            name = self.__struct_encode_fields__[self.__struct_fields__.index(limit)]
            raise KitError(Code.LIMIT_EXCEEDED, _EXCEEDED[limit], limit=name, maximum=maximum)


_EXCEEDED = {
    "max_document_bytes": "The file is larger than the limit.",
    "max_decompressed_bytes": "The file is larger than the limit once decompressed.",
    "max_side_file_bytes": "A side file is larger than the limit.",
    "max_archive_bytes": "The archive's content is larger than the limit.",
    "max_archive_members": "The archive has more members than the limit.",
    "max_depth": "The document is nested too deeply.",
    "max_signatures": "The document has more signatures than the limit.",
}
