"""Which packages of two documents are the same package, whatever tools and formats state them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from kit.inventory.selectors import parse_purl
from kit.model.names import pypi_spelling
from kit.model.record import Component, Target
from kit.model.versions import DISTRIBUTIONS, plain, with_epoch


class Identity(NamedTuple):
    ecosystem: str
    """Empty if no purl says."""
    name: str


class Identities:
    def __init__(self, packages: Iterable[Component | Target]) -> None:
        self._by_name: defaultdict[str, set[Identity]] = defaultdict(set)
        self._by_purl = cache(_by_purl)
        for package in packages:
            if identity := self._by_purl(package.purl):
                for name in {identity.name, _full_name(package), (package.name or "").lower()}:
                    self._by_name[name].add(identity)

    def of(self, package: Component | Target) -> Identity:
        """A package without a purl is the one with a purl that has its name, if there is just one."""
        if identity := self._by_purl(package.purl):
            return identity
        name = _full_name(package)
        namesakes = self._by_name.get(name, ())
        return next(iter(namesakes)) if len(namesakes) == 1 else Identity("", name)


def _by_purl(purl: str | None) -> Identity | None:
    if not (stated := parse_purl(purl) if purl else None):
        return None
    name = pypi_spelling(stated.name) if stated.type == "pypi" else stated.name
    # Tools disagree on what a distribution is called.
    is_qualified = stated.namespace and stated.type not in DISTRIBUTIONS
    return Identity(stated.type, (f"{stated.namespace}/{name}" if is_qualified else name).lower())


def _full_name(package: Component | Target) -> str:
    group = package.group if isinstance(package, Component) else None
    name = package.name or package.ref or ""
    return (f"{group}/{name}" if group else name).lower().replace(":", "/")


def full_version(package: Component) -> str:
    """With the epoch wherever it is stated, and without a leading v. Empty if none is sure."""
    stated = parse_purl(package.purl) if package.purl and ("?" in package.purl or not package.sure_version) else None
    version = plain(package.sure_version or (stated and stated.version) or "")
    return with_epoch(version, dict(stated.qualifiers).get("epoch") if stated else None).removeprefix("0:")
