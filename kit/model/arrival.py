"""A document as it arrived: all that the pipeline needs to judge it, with no file system behind it."""

from msgspec import Raw, Struct


class SideFile(Struct, frozen=True):
    """A signature, certificate or checksum list. `name` is an input path, like the document's."""

    name: str
    data: bytes


class Arrival(Struct, frozen=True):
    input: str
    data: bytes
    """The bytes as received, before decompression."""
    side_files: tuple[SideFile, ...] = ()
    carrier: "Arrival | None" = None
    """The archive or JSON Lines file that this came out of, where side files of its own vouch for it."""
    digests: tuple[tuple[str, str], ...] = ()
    """Algorithms and digests. They stand in for `data` where only checksum lists cover a file too large to hold."""
    members: dict[str, Raw] | None = None
    """The top level of `data`, if the look for a second document has shown it to be one JSON object."""

    def side_file_names(self) -> list[str]:
        inherited = self.carrier.side_file_names() if self.carrier else []
        return sorted({*inherited, *(side.name for side in self.side_files)})
