"""`--strict`: holds a document to its format's official schema."""

from kit.catalogue import Code
from kit.errors import KitError
from kit.formats.builder import RecordBuilder


def check(out: RecordBuilder) -> None:
    raise KitError(
        Code.NOT_IMPLEMENTED, "This kit does not hold the official schema of this format.", format=out.format
    )
