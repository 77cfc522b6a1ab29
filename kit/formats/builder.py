"""Collects what an adapter maps, cleans it in one way for all formats, and puts it in order."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

from msgspec import Raw

from kit.formats import hashes
from kit.formats.document import Document
from kit.formats.hashes import Stated
from kit.model import distributions, licenses, purl
from kit.model.policy import ListColumns
from kit.model.record import NOT_LISTED, Component, Dependency, Finding, Link, Record, Relation, Tool, Unmapped
from kit.parsing import jsonio, wire
from kit.parsing.dates import parse_instant, rfc3339
from kit.parsing.limits import OBJECT_WEIGHT, Limits

T = TypeVar("T")
Pointer = Callable[[int], str]
"""Gives that of an entry by its index in a piece. Few are needed, and writing each one out would be felt."""
_PIECE = 256
"""Entries. So few stay in the CPU's cache."""
_LONGEST_UNMAPPED_PATH, _LONGEST_UNMAPPED_VALUE = 1024, 4096
_VERSION_ENDINGS = "version", "Version", "versionInfo", "Release"
"""Of the members that `number_at` is asked for."""


class RecordBuilder:
    """Methods take `at`, the JSON Pointer of the value, to say where one could not be used."""

    def __init__(self, format_name: str, document: Document, limits: Limits) -> None:
        self.format = format_name
        self.document = document
        self.limits = limits
        self.list_columns = ListColumns()
        self.spec_version: str | None = None
        self.superseded = False
        self.inventory = True
        self.partial = False
        self.tool: Tool | None = None
        self.author: str | None = None
        self.created: str | None = None
        self.serial: str | None = None
        self.revision: int | None = None
        self.lifecycles: list[str] = []
        self.subject: Component | None = None
        self.components: list[Component] = []
        self.extra_components: list[Component] = []
        self.edges: defaultdict[str, list[str]] = defaultdict(list)
        """By ref, what it depends on. An empty list states that it needs nothing."""
        self.may_hold_secrets = False
        """Set for a report that quotes its environment: a malformed object or array of it is not kept."""
        self._findings: dict[tuple[str, bytes], Finding] = {}
        self._findings_added = 0
        self._repeated = 0
        self._most_repeated = limits.most_repeated(len(document.data))
        self._most_values = limits.most_values(len(document.data))
        self._numbers: dict[str, str] = {}
        self._relations: dict[str, dict[Relation, list[str]]] = {}
        self._links: set[Link] = set()
        self._unmapped: list[Unmapped] = []
        self._not_listed = 0
        if document.replaced:
            self._keep_unmapped("", "not_unicode", "line {}, column {}".format(*document.replaced))

    def decode(self, shape: type[T], source: jsonio.Members | Raw | None = None, at: str = "") -> T:
        """Validate the document, or a part of it, against a wire shape."""
        return wire.decode(
            self.document.members if source is None else source,
            shape,
            at=self.document.at + at,
            max_faults=self.limits.max_faults,
            on_dropped=self._dropped,
        )

    def _dropped(self, path: str, raw: Raw) -> None:
        value = bytes(raw).decode(errors="replace").replace("\r\n", "\n")
        if value[0] in "-0123456789" and path.endswith(_VERSION_ENDINGS):
            self._numbers[path] = value
        elif value[0] in "{[" and self.may_hold_secrets:
            value = f"{value[0]}…{value[-1]}"
        self._keep_unmapped(path, "malformed", value)

    def _keep_unmapped(self, path: str, reason: str, value: str) -> None:
        self.count_repeated(len(path) + len(value))
        if len(self._unmapped) < self.limits.max_unmapped:
            path, value = jsonio.clipped(path, _LONGEST_UNMAPPED_PATH), jsonio.clipped(value, _LONGEST_UNMAPPED_VALUE)
            self._unmapped.append(Unmapped(path=path, reason=reason, value=value))
        else:
            self._not_listed += 1

    def number_at(self, at: str, field: str) -> str | None:
        """The digits of a version that was written as a number. It has been reported as malformed."""
        return self._numbers.get(self.document.at + at + field) if self._numbers else None

    def unmapped(self, at: str, reason: str, value: str) -> None:
        self._keep_unmapped(self.document.at + at, reason, value)

    def name_missing(self, canonical_purl: str | None, at: str) -> str:
        """A nameless package is reported, and goes by the name in its purl."""
        self.unmapped(at, "name_missing", "")
        named = purl.parse(canonical_purl) if canonical_purl else None
        return named.name if named else ""

    def purl(self, stated: str | None, at: str, field: str = "") -> str | None:
        if not stated:
            return None
        canonical = purl.canonical(stated)
        if canonical is None:
            self.unmapped(at + field, "purl_invalid", stated)
        return canonical

    def instant(self, stated: str | None, at: str) -> str | None:
        instant = parse_instant(stated) if stated else None
        if stated and not instant:
            self.unmapped(at, "date_invalid", stated)
        return rfc3339(instant) if instant else None

    def licenses(self, expressions: tuple[str | None, ...], at: str, field: str = "") -> tuple[str, ...]:
        """The terms of SPDX expressions. A text that breaks the grammar is kept as written, and reported."""
        kept, invalid = licenses.checked(expressions)
        for text in invalid:
            self.unmapped(at + field, "license_invalid", text)
        return kept

    def hashes(self, stated: Iterable[tuple[str, str]], at: str, field: str = "") -> tuple[str, ...]:
        """Take pairs of an algorithm, however it is spelled, and a digest in hex."""
        kept = []
        for algorithm, digest in stated:
            if spelled := hashes.spelled(algorithm, digest):
                kept.append(spelled)
            elif digest:
                self.unmapped(at + field, "hash_invalid", digest)
        return hashes.distinct(kept) if len(kept) > 1 else tuple(kept)

    def hashes_of_each(self, lists: Sequence[Sequence[Stated]], at: Pointer, field: str) -> Iterable[tuple[str, ...]]:
        """A fault is reported when its list's turn comes, so that a document's faults stay in their order."""
        return hashes.of_each(lists) or (
            self.hashes(map(hashes.pair, stated), at(index), field) if stated else ()
            for index, stated in enumerate(lists)
        )

    def packages(self) -> Iterator[Component]:
        """Those mapped so far."""
        return chain(self.extra_components, self.components, filter(None, [self.subject]))

    def by_ref(self) -> dict[str, Component]:
        return {package.ref: package for package in self.packages() if package.ref}

    def relates(self, ref: str, relation: Relation, to: Sequence[str]) -> None:
        self._relations.setdefault(ref, {}).setdefault(relation, []).extend(to)

    def link(self, link: Link) -> None:
        """Keep a relationship with another document. Its `serial` is spelled as that document's own would be."""
        self.count_repeated(len(link.serial) + len(link.checksum or "") + len(link.ref or ""))
        self._links.add(link)

    def _dependencies(self) -> list[Dependency]:
        edges, relations = self.edges, self._relations
        entries = [
            Dependency(depends_on=sorted({*on}) if len(on := edges[ref]) > 1 else on, ref=ref)
            for ref in sorted(edges.keys() | relations.keys() if relations else edges)
        ]
        for entry in entries if relations else ():
            for relation, refs in relations.get(entry.ref, {}).items():
                setattr(entry, relation, tuple(sorted({*refs})))
        return entries

    def add_finding(self, finding: Finding) -> None:
        self._findings_added += 1  # Two short lists can multiply into very many.
        if OBJECT_WEIGHT * self._findings_added > self._most_values:
            raise self.limits.exceeded("max_values", self._most_values)
        encoded = jsonio.encode(finding)
        self.count_repeated(len(encoded))
        self._findings[finding.id, encoded] = finding

    def count_repeated(self, size: int) -> None:
        """Count bytes of the record that the document states once and refers to. They could fill the memory."""
        self._repeated += size
        if self._repeated > self._most_repeated:
            raise self.limits.exceeded("max_repeated_bytes", self._most_repeated)

    def lists_unaffected_packages(self) -> bool:
        """VEX, and a report of vulnerable packages, list only those that their findings are about."""
        targets = (target for finding in self._findings.values() for target in (finding.component, finding.product))
        affected = {target.ref for target in targets if target and target.ref}
        return any(package.ref not in affected for package in self.components)

    def build(self) -> Record:
        distributions.add_context([*self.components, *self.extra_components, *filter(None, [self.subject])])
        self.components.sort(key=_component_order)
        # Our exports add a blank operating system for Trivy's sake. It is no package, so a round trip gains none.
        if [(c.name, c.version, c.purl, c.type) for c in self.components[:1]] == [("", None, None, "operating-system")]:
            self.extra_components.append(self.components.pop(0))
        rest = [Unmapped(path="", reason=NOT_LISTED, value=str(self._not_listed))] if self._not_listed else []
        return Record(
            author=self.author,
            components=self.components,
            created=self.created,
            dependencies=self._dependencies(),
            extra_components=sorted(self.extra_components, key=_component_order),
            findings=[self._findings[key] for key in sorted(self._findings)],
            format=self.format,
            inventory=self.inventory,
            lifecycles=tuple(sorted({phase.strip() for phase in self.lifecycles} - {""})),
            links=tuple(sorted(self._links, key=jsonio.encode)),
            partial=self.partial,
            revision=self.revision,
            serial=self.serial,
            spec_version=self.spec_version,
            subject=self.subject,
            tool=self.tool,
            unmapped=self._unmapped + rest,
        )


def pieces(entries: list[T] | None, path: str) -> Iterator[tuple[list[T], Pointer]]:
    """Empties the list on the way, so that a large document is never held twice."""
    entries, start = entries or [], 0
    entries.reverse()
    while entries:
        piece = entries[: -_PIECE - 1 : -1]
        del entries[-_PIECE:]
        yield piece, partial(_pointer, path, start)
        start += _PIECE


def _pointer(path: str, start: int, index: int) -> str:
    return f"{path}/{start + index}"


def _component_order(component: Component) -> str:
    return f"{component.name}\0{component.version}\0{component.purl}\0{component.ref}"
