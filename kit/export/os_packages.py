"""Trivy refuses a whole document with two of apk, deb and rpm, unless an operating system holds all but one kind."""

from collections import Counter
from collections.abc import Sequence

from kit.model import Component

SYSTEM = "operating-system"
STAND_IN = Component(name="unknown", purl=None, ref="operating-system", type=SYSTEM, version=None)
"""Added only to a document that mixes kinds and names no operating system."""
_KINDS = ("pkg:apk/", "pkg:deb/", "pkg:rpm/")


def _strays(packages: Sequence[Component]) -> list[int]:
    """The positions of the OS packages that are not of the commonest kind."""
    kinds = {
        position: package.purl.partition("/")[0]
        for position, package in enumerate(packages)
        if package.purl and package.purl.startswith(_KINDS) and package.type != SYSTEM
    }
    commonest = Counter(kinds.values()).most_common(1)
    return [position for position, kind in kinds.items() if kind != commonest[0][0]]


def with_holder(packages: Sequence[Component]) -> tuple[Sequence[Component], list[int], list[int]]:
    """The packages to write, then the positions of the operating systems and of the packages that they must hold."""
    held = _strays(packages)
    if not held:
        return packages, [], []
    systems = [position for position, package in enumerate(packages) if package.type == SYSTEM]
    return (packages, systems, held) if systems else ([*packages, STAND_IN], [len(packages)], held)
