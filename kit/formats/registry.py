"""The list of formats, and how each is recognised. An adapter is imported when its first document arrives."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

from kit.catalogue import Code
from kit.errors import KitError
from kit.formats.builder import RecordBuilder
from kit.formats.document import Document
from kit.jsonio import peek_at


class Adapter(Protocol):
    """A module that reads one format. It does no I/O."""

    ADAPTER_VERSION: str

    def validate(self, out: RecordBuilder) -> Any:
        """Check the version and structure of `out.document`, and return its wire shape."""

    def normalize(self, wire: Any, out: RecordBuilder) -> None:
        """Map the wire shape into `out`."""


class Format(NamedTuple):
    name: str
    module: str
    matches: Callable[[Document], bool]

    def adapter(self) -> Adapter:
        return cast(Adapter, import_module(f"kit.formats.{self.module}"))


def _is_cyclonedx(document: Document) -> bool:
    return peek_at(document.members, "bomFormat").lower() == "cyclonedx"


def _is_syft(document: Document) -> bool:
    members = document.members
    return "anchore/syft" in peek_at(members, "schema", "url") or members.keys() >= {"artifacts", "schema", "source"}


FORMATS = [
    Format("cyclonedx-json", "cyclonedx", _is_cyclonedx),
    Format("spdx-json", "spdx", lambda document: "spdxVersion" in document.members),
    Format("syft-json", "syft", _is_syft),
]


def identify(document: Document) -> Format:
    matches = [candidate for candidate in FORMATS if candidate.matches(document)]
    if len(matches) > 1:
        names = [match.name for match in matches]
        raise KitError(Code.FORMAT_UNKNOWN, "The file has the marks of more than one format.", formats=names)
    if not matches:
        raise KitError(Code.FORMAT_UNKNOWN)
    return matches[0]
