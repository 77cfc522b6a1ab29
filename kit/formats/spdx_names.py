"""A package's further names, from the fields that SPDX 2 and 3 share."""

import re

from kit.model.licenses import NO_ASSERTION
from kit.model.record import SourcePackage

VERSION_UNCERTAIN = "The version comes from a spreadsheet, and may not be what was typed."
"""The `sourceInfo` of such a package in our export."""
_BUILT_FROM = re.compile(r"built package from: *(\S+)(?: +(\S+))?")
_ARCHIVES = (
    *(".jar", ".war", ".ear", ".aar", ".hpi", ".jpi", ".whl", ".egg", ".gem", ".nupkg", ".crate", ".conda"),
    *(".rpm", ".deb", ".dsc", ".apk", ".ipk", ".zip", ".tar", ".tgz", ".gz", ".xz", ".bz2", ".zst"),
    *(".dll", ".exe", ".so", ".a", ".msi"),
)


def source_in(source_info: str) -> SourcePackage | None:
    """As Trivy and others write it."""
    stated = _BUILT_FROM.match(source_info)
    return SourcePackage(stated[1], stated[2]) if stated else None


def is_archive(name: str) -> bool:
    return name.lower().endswith(_ARCHIVES)


def file_names(stated: str, name: str) -> tuple[str, ...]:
    """The package's own file. The end of any other path is where it was found, such as a database or a folder."""
    last = stated.rpartition("/")[2].rpartition("\\")[2]
    if last == name or last in NO_ASSERTION or not last.strip("."):
        return ()
    return (last,) if last == stated or is_archive(last) else ()
