"""How much one pass over an archive, and the archives inside it, may take."""

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing.limits import MIB, Limits, past_fixed_limit

MAX_NESTING = 4
"""Archives inside one another, the outermost included."""
MAX_RATIO = 100
"""An archive may expand to this many times its size, or to `maxDecompressedBytes` if that is more."""
_NAME_CHARACTERS = 256
"""For each member that an archive may have."""


class Budget:
    def __init__(self, limits: Limits, archive_size: int) -> None:
        self.limits = limits
        self._archive_size = archive_size
        self._bytes = self._members = self._name_characters = 0

    def spend(self, size: int = 0, members: int = 0) -> None:
        """Call before the work. Once past a limit, every call raises."""
        self._bytes += size
        self._members += members
        self.limits.check("max_archive_members", self._members)
        self.limits.check("max_archive_bytes", self._bytes)
        if self._bytes > self._archive_size * MAX_RATIO:
            self.limits.check("max_decompressed_bytes", self._bytes)

    def check_held(self, size: int) -> None:
        """For one thing in the archive that would be in memory whole."""
        self.limits.check("max_decompressed_bytes", size)
        self.limits.check_expansion(size, self._archive_size)

    def spend_name(self, name: str) -> None:
        self._name_characters += len(name)
        if self._name_characters > (most := max(_NAME_CHARACTERS * self.limits.max_archive_members, MIB)):
            message = "The names of the archive's members are too long."
            raise past_fixed_limit(message, "Unpack it, and run the command on its folder.", "archiveNames", most)


def check_nesting(depth: int) -> None:
    """`depth` archives lie around the one that is about to be opened."""
    if depth >= MAX_NESTING:
        raise KitError(
            Code.LIMIT_EXCEEDED,
            "Archives are nested too deeply.",
            remedy="Unpack the outer archive, and run the command on its folder.",
            limit="archiveNesting",
            maximum=MAX_NESTING,
        )
