"""Which of a release's entries are about the line of builds that a package is from."""

import re

from kit.advisories.lookups import Lookup
from kit.advisories.values import Doubt, Entry
from kit.model.versions import without_epoch

_TAG = re.compile(r"[.+_]el([0-9]+)(?:[_.]([0-9]+))?([a-z]*)")


def applies(entry: Entry, lookup: Lookup, release_has_it: bool) -> bool | Doubt:
    """`release_has_it` says whether the release itself has entries for the package."""
    if entry.channel == "fips":
        return "fips" in lookup.version.lower() or "fips" in lookup.key.name
    if lookup.order != "rpm":
        return True
    fix = next((span.end for span in entry.spans if span.end), "")
    if is_extended(entry) and not (is_build_of(entry, lookup) or entry.channel == f"extended:{lookup.release}"):
        return False
    in_module = _applies_to_stream(entry, fix, lookup)
    if in_module and entry.channel == "product":
        product = _product(lookup.version)
        return product == _product(fix) and bool(product or not release_has_it) and Doubt.PRODUCT
    return in_module


def is_extended(entry: Entry) -> bool:
    return entry.channel.startswith("extended:")


def is_build_of(entry: Entry, lookup: Lookup) -> bool:
    """Whether the package was built for the entry's minor release, as `.el9_2` says."""
    tag = _TAG.search(lookup.version)
    return bool(tag and entry.channel == f"extended:{tag[1]}.{tag[2]}")


def is_modular(version: str) -> bool:
    return ".module+" in version or ".module_" in version


def in_stream(version: str, stream: str) -> bool:
    """Whether the version bears the stream's number, as nodejs 18.2 does for `nodejs:18`."""
    return without_epoch(version).replace("-", ".").startswith(stream.partition(":")[2] + ".")


def _product(version: str) -> str:
    """`sat` in `.el8sat`."""
    return tag[3] if (tag := _TAG.search(version)) else ""


def _applies_to_stream(entry: Entry, fix: str, lookup: Lookup) -> bool | Doubt:
    """A fix for a later stream sorts above every version of an earlier one."""
    if not fix:
        return True
    if is_modular(fix) != bool(lookup.stream or is_modular(lookup.version)):
        return "-" not in lookup.version and not lookup.stream and Doubt.STREAM
    if not is_modular(fix):
        return True
    if lookup.stream and entry.streams:
        return lookup.stream in entry.streams
    if numbered := [stream for stream in entry.streams if in_stream(fix, stream)]:
        return any(in_stream(lookup.version, stream) for stream in numbered)
    return Doubt.STREAM
