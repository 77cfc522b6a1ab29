"""Derives a record's rows. Workers do this, so that the one writer has little left to do.

A document's contents are a list of packages. First come those that are present in it: the listed ones, and those that
only a finding names. Then come those that are only spoken of: by a VEX statement, or as a ref in a dependency path.
"""

from array import array
from collections.abc import Iterable, Mapping
from itertools import chain, repeat

from msgspec import Struct

from kit.model import graph, tracking
from kit.model.names import plain_serial
from kit.model.record import Component, Link, Record, Target
from kit.parsing import compress, jsonio

NO_PARENT = -1
_PACKAGES_PER_SLICE = 5000


class Rows(Struct, frozen=True):
    packages: list[bytes]
    """Slices of the contents. Where there are several they are compressed, since the record is held beside them."""
    present: int
    parents: bytes
    """For each package the position of its parent, or nothing if the document has no graph."""
    findings: list[tuple[int, bytes]]
    """The position of each one's package, and its JSON."""
    finding_names: list[tuple[str, int]]
    statements: list[tuple[str, int]]
    product_keys: list[tuple[str, int]]
    serials: list[str]
    """By which a link may lead here."""
    links: list[tuple[int | None, bytes]]
    """The position of each one's own end, and its JSON."""

    def package_lines(self) -> Iterable[bytes]:
        """Each slice, with a line of JSON for each package."""
        return map(compress.unpack, self.packages) if len(self.packages) > 1 else self.packages


def rows_of(record: Record) -> Rows:
    contents = _Contents(record, with_refs=bool(record.findings or record.dependencies or record.links))
    positions = [contents.position_of(finding.component or Target()) for finding in record.findings]
    present = contents.listed if record.is_vex else len(contents.packages)
    parents = contents.parents(graph.parents(record, contents.by_ref)) if record.dependencies else b""
    names = [
        (name, number)
        for number, finding in enumerate(record.findings)
        for name in set(map(str.upper, (*finding.names, *finding.related)))
    ]
    return Rows(
        _slices(contents.packages),
        present,
        parents,
        list(zip(positions, map(jsonio.encode, record.findings), strict=True)),
        names,
        [(name, number) for name, number in names if record.findings[number].status],
        _product_keys(record) if record.format == tracking.FORMAT else [],
        _serials(record),
        [(contents.by_ref.get(link.ref), jsonio.encode(link)) for link in record.links if _leads_out(link, record)],
    )


def _slices(packages: list[Component]) -> list[bytes]:
    starts = range(0, len(packages), _PACKAGES_PER_SLICE)
    slices = (_lines(packages[start : start + _PACKAGES_PER_SLICE]) for start in starts)
    return list(map(compress.pack, slices) if len(starts) > 1 else slices)


def _lines(packages: list[Component]) -> bytes:
    """Without their refs. Setting those aside takes a fifth of the time of copying each package."""
    refs = [package.ref for package in packages]
    try:
        for package in packages:
            package.ref = None
        return jsonio.encode_lines(packages)
    finally:
        for package, ref in zip(packages, refs, strict=True):
            package.ref = ref


def ref_positions(record: Record) -> dict[str | None, int]:
    """Of the listed packages."""
    return _Contents(record, with_refs=True).by_ref


def _product_keys(record: Record) -> list[tuple[str, int]]:
    from kit.model.product_keys import keys_of_statement

    return [(key, number) for number, one in enumerate(record.findings) for key in sorted(keys_of_statement(one))]


def _serials(record: Record) -> list[str]:
    """SPDX 3 imports a package by its own id, and does not say from which document."""
    refs = [package.ref for package in record.packages()] if record.format == "spdx3-json" else []
    return sorted({plain_serial(name) for name in (record.serial, *refs) if name} - {""})


def _leads_out(link: Link, record: Record) -> bool:
    """A BOM-Link can lead into its own document."""
    is_own = record.serial and link.serial.lower() == record.serial.lower() and not link.checksum
    return not (is_own and link.revision in (None, record.revision or 1))


class _Contents:
    def __init__(self, record: Record, *, with_refs: bool) -> None:
        self.packages = packages = record.packages()
        self.listed = len(packages)
        # Where refs clash, the subject comes first and then the order of the list.
        self._refs = refs = [package.ref for package in packages] if with_refs else []
        self.by_ref = dict(zip(reversed(refs), range(len(refs) - 1, -1, -1), strict=True))
        if refs and record.subject and record.subject.ref and refs.count(record.subject.ref) > 1:
            self.by_ref[record.subject.ref] = packages.index(record.subject)
        self.by_ref.pop(None, None)
        self._by_identity: dict[tuple[str, str | None, str | None], int] = {}

    def position_of(self, target: Target) -> int:
        """Of the package that a finding is about. Its name is empty if the finding does not say."""
        position = self.by_ref.get(target.ref)
        if position is not None:
            listed = self.packages[position]
            same_release = target.name in (None, listed.name) and target.version in (None, listed.version)
            if same_release and target.purl in (None, listed.purl):
                return position
        if not self._by_identity:
            numbered = reversed(list(enumerate(self.packages)))
            self._by_identity = {(p.name, p.version, p.purl): position for position, p in numbered}
        name = target.name or (None if target.purl else target.ref) or ""
        position = self._by_identity.setdefault((name, target.version, target.purl), len(self.packages))
        if position == len(self.packages):
            self.packages.append(Component(name=name, version=target.version, purl=target.purl, ref=target.ref))
        return position

    def parents(self, by_ref: Mapping[str | None, str | None]) -> bytes:
        for ref in sorted({ref for ref in set(by_ref.values()).difference(self.by_ref) if ref}):
            self.by_ref[ref] = len(self.packages)
            self.packages.append(Component(name=ref, version=None, purl=None, ref=ref))
        refs = chain(self._refs, (package.ref for package in self.packages[self.listed :]))
        return array("i", list(map(self.by_ref.get, map(by_ref.get, refs), repeat(NO_PARENT)))).tobytes()
