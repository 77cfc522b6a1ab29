"""Which versions of a format we read, and what to say about the others."""

import re
from typing import NamedTuple

from msgspec import Raw

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, FaultCode, KitError
from kit.formats.builder import RecordBuilder
from kit.parsing import jsonio

_MAJOR_MINOR = re.compile(r"v?(\d{1,9})(?:\.(\d{1,9}))?(?!\d)")


class Versions(NamedTuple):
    oldest: tuple[int, int]
    current: tuple[int, int]
    """Versions before this one are superseded."""
    newest: tuple[int, int]

    def check_member(self, raw: Raw | None, at: str, out: RecordBuilder, prefix: str = "") -> None:
        """Check a version that is still JSON. It comes before decoding: a newer major one has another structure."""
        stated = jsonio.peek(raw, str | float)
        if isinstance(stated, float):
            stated = bytes(raw or b"").decode()
            out.unmapped(at, "malformed", stated)
        if stated is not None:
            stated = stated.strip()
            self.check(stated[len(prefix) :] if stated.upper().startswith(prefix) else stated, at, out)

    def check(self, stated: str, at: str, out: RecordBuilder) -> None:
        """Record the version stated at the pointer `at`. A newer minor version is read, and a newer major one not."""
        found = _MAJOR_MINOR.match(stated.strip())
        if not found:
            fault = Fault(out.document.at + at, FaultCode.FORMAT_INVALID, "Expected a version number.")
            raise KitError(Code.SCHEMA_INVALID, faults=[fault])
        version = int(found[1]), int(found[2] or 0)
        if version < self.oldest or version[0] > self.newest[0]:
            raise KitError(
                Code.VERSION_UNSUPPORTED,
                "This version of the format is not supported.",
                format=out.format,
                version=stated[:40],
                supportedVersions=self._supported(),
            )
        out.spec_version = stated.strip()
        out.superseded = version < self.current
        if version > self.newest:
            out.unmapped(at, "newer_version", stated)

    def _supported(self) -> list[str]:
        if self.oldest[0] == self.newest[0]:
            return [f"{self.oldest[0]}.{minor}" for minor in range(self.oldest[1], self.newest[1] + 1)]
        return [f"{major}.x" for major in range(self.oldest[0], self.newest[0] + 1)]
