"""Which of the site's triage decisions are about a finding's product and package."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kit.inventory.answer import Package
from kit.inventory.decisions import Decisions
from kit.inventory.identity import Identities, full_version
from kit.inventory.products import UNSIGNED, ProductFile, is_newer, is_real
from kit.model import purl
from kit.model.decisions import NamedDocument, PackageKey, Triage, TriagedFinding
from kit.model.record import Component, Finding


class Ruling(NamedTuple):
    """A decision, as far as it is about one of the findings that it was made on."""

    entry: int
    triage: Triage
    made_on: TriagedFinding

    @property
    def said(self) -> Finding:
        """As a statement, so that one rule says which vulnerabilities either is about."""
        triage = self.triage
        return Finding(id=triage.vulnerability, aliases=self.made_on.aliases, severity="unknown", status=triage.status)


class Rulings:
    def __init__(self, decisions: Decisions) -> None:
        self._decisions = decisions
        self._by_name: defaultdict[str, dict[PackageKey, list[Ruling]]] = defaultdict(dict)
        for entry, triage in decisions.triaged.items():
            for made_on in triage.findings:
                for name in {name.upper() for name in (triage.vulnerability, *made_on.aliases)}:
                    self._by_name[name].setdefault(made_on.package, []).append(Ruling(entry, triage, made_on))

    def mention(self, names: Iterable[str]) -> bool:
        """Whether any is about one of these ids, in upper case."""
        return not self._by_name.keys().isdisjoint(names)

    def about(self, names: Iterable[str], package: Component, products: Iterable[ProductFile]) -> Iterator[Ruling]:
        """Product by product, the latest first."""
        key = package_key(package)
        named = [ruling for name in sorted(names) for ruling in self._by_name.get(name, {}).get(key, ())]
        named.sort(key=lambda ruling: -ruling.entry)
        return (ruling for file in products for ruling in named if self._covers(ruling, file))

    def _covers(self, ruling: Ruling, file: ProductFile) -> bool:
        entry, triage, made_on = ruling
        if NamedDocument(file.arrival.input, file.arrival.input_hash) == made_on.document:
            return True
        if file.release.product != self._decisions.current_name(triage.product, since=entry):
            return False
        if file.arrival.input_hash == made_on.document.input_hash:
            return True
        if (file.signers or {UNSIGNED}).isdisjoint(made_on.signers):
            return False
        if is_real(made_on.version) and file.release.version == made_on.version:
            return True
        # Nothing says that a package without a version is unchanged.
        is_older = is_newer(file.ecosystem, made_on.version, file.release.version)
        return triage.carries_over and bool(made_on.package.version) and not is_older


def package_key(package: Component | Package) -> PackageKey:
    version = None if package.version_uncertain else package.version
    listed = Component(name=package.name or "", group=package.group, purl=package.purl, version=version)
    ecosystem, name = Identities(()).of(listed)
    artifact = []
    if stated := purl.parse(package.purl) if package.purl else None:
        selecting = (pair for pair in stated.qualifiers if pair[0] in ("classifier", "type", "tag"))
        artifact = [f"{key}={value}" for key, value in selecting if (key, value) != ("type", "jar")]
        artifact += [stated.subpath] if stated.subpath else []
    return PackageKey(ecosystem, name, full_version(listed), " ".join(artifact))
