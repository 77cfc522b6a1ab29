"""The relationships of SPDX 2 and 3: those that make a path, that lead to another document, or that name a source."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from kit.formats.builder import RecordBuilder
from kit.model import purl
from kit.model.record import Component, Link, LinkRelation, Relation, SourcePackage

_SOURCE_ARCHITECTURE = re.compile(r"[?&]arch=(src|nosrc|source)\b")


class Meaning(NamedTuple):
    relation: LinkRelation | None
    """None for depending on."""
    backward: bool = False
    """It is stated from the part to the whole."""


OTHER = Meaning("other")
GENERATED_FROM = Meaning("generated_from")


class Relationships:
    """Takes each relationship from the whole to its part. `finish` must follow, once the subject is known."""

    def __init__(
        self, packages: dict[str, Component], out: RecordBuilder, external: Callable[[str], Link | None]
    ) -> None:
        """`external` gives the link to an element that another document defines."""
        self._packages, self._out, self._external = packages, out, external
        self._edges: defaultdict[tuple[str, Relation], list[str]] = defaultdict(list)
        self._to_files: defaultdict[str, list[tuple[str, Relation]]] = defaultdict(list)
        """By the part, what brings it in. Most files lead to no package, and would only swell the record."""
        self._leading_on: list[str] = []
        self._links: set[Link] = set()

    def add(self, whole: str, relation: LinkRelation | None, part: str) -> None:
        packages = self._packages
        if not (whole in packages and part in packages) and self._linked(whole, relation, part):
            return
        if relation == "generated_from":
            if whole in packages and part in packages:
                self._name_source(packages[whole], packages[part])
        elif relation != "other":
            if relation is None:
                self._out.edges[whole].append(part)
            elif part in packages:
                self._edges[whole, relation].append(part)
            else:
                self._to_files[part].append((whole, relation))
                return
            if whole not in packages:
                self._leading_on.append(whole)

    def _linked(self, whole: str, relation: LinkRelation | None, part: str) -> bool:
        above, below = (None if end in self._packages else self._external(end) for end in (whole, part))
        if above and below:  # Yocto states a package's needs in a document of their own.
            self._links.update(replace(link, relation="other") for link in (above, below))
        elif link := above or below:
            ours, inward = part if above else whole, bool(above) and relation != "other"
            if ours in self._packages:
                self._links.add(replace(link, ref=ours, relation=relation, inward=inward))
            else:  # Thousands of files can lead into one document.
                target = link.target if relation not in ("other", "generated_from") else None
                self._links.add(replace(link, relation=relation, inward=inward, target=target))
        return bool(above or below)

    def _name_source(self, package: Component, source: Component) -> None:
        if package.source is None and package is not source and source.name and _is_source(source):
            stated = purl.parse(source.purl) if source.purl else None
            version, epoch = source.version, stated and dict(stated.qualifiers).get("epoch")
            if version and epoch and ":" not in version:
                version = f"{epoch}:{version}"
            self._out.count_repeated(len(source.name) + len(version or ""))
            package.source = SourcePackage(source.name, version)

    def finish(self, declared: list[Link], document_ids: set[str]) -> None:
        """A `declared` link that no relationship uses stands for the whole of the other document."""
        for ref in self._leading_on:
            for whole, relation in self._to_files.pop(ref, ()):
                self._edges[whole, relation].append(ref)
                self._leading_on.append(whole)
        # That a document holds its own packages is no step on a path, unless it stands for the product.
        no_steps = document_ids - {self._out.subject and self._out.subject.ref} - self._packages.keys()
        for (whole, relation), parts in self._edges.items():
            if whole not in no_steps:
                self._out.relates(whole, relation, parts)
        used = {(link.serial, link.checksum) for link in self._links}
        unused = (replace(link, relation="other") for link in declared if (link.serial, link.checksum) not in used)
        for link in (*self._links, *unused):
            self._out.link(link)


def _is_source(package: Component) -> bool:
    return (
        package.type == "source"
        or bool(_SOURCE_ARCHITECTURE.search(package.purl or ""))
        or any(name.endswith((".src.rpm", ".dsc")) for name in (package.name, *package.other_names))
    )
