"""Which files are side files, and of what. It works on names, so it serves folders, archives and uploads alike."""

from collections.abc import Callable, Collection

from msgspec import Struct

from kit import sniff
from kit.catalogue import Code
from kit.errors import KitError
from kit.sources.source import Passed, Unread

_SUFFIXES = (".sig", ".asc", ".gpg", ".jws", ".bundle", ".sigstore", ".p7s", ".minisig")


class Pairing(Struct, frozen=True):
    documents: dict[str, tuple[str, ...]]
    """Each file that may be a document, with its side files."""
    leftovers: list[Passed | Unread]
    """A line for each side file that covers nothing here, and for each absent file that one names."""


def pair(names: Collection[str], read: Callable[[str], bytes]) -> Pairing:
    """Sort files, named by their input paths. `read` gives a small file's bytes, and raises `KitError`."""
    covers = {name: name[: -len(suffix)] for name in names for suffix in _SUFFIXES if name.lower().endswith(suffix)}
    documents: dict[str, tuple[str, ...]] = {name: () for name in names if name not in covers}
    leftovers: list[Passed | Unread] = []
    for side, covered in sorted(covers.items()):
        if covered in documents:
            documents[covered] += (side,)
        elif sniff.is_document_name(covered):
            message = "A side file names this document, but it is not there: the transfer was incomplete."
            leftovers.append(Unread(covered, KitError(Code.NOT_FOUND, message, sideFile=side)))
        else:
            leftovers.append(Passed(side, "A side file of something that is not here and is no SBOM."))
    return Pairing(documents, leftovers)
