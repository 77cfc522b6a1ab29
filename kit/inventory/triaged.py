"""Which of the site's triage decisions are about a finding's product and package."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kit.inventory.answer import Package
from kit.inventory.decisions import Decisions
from kit.inventory.identity import Identities, full_version
from kit.inventory.products import UNSIGNED, ProductFile, is_newer, is_real
from kit.model import purl
from kit.model.decisions import PackageKey, Triage, TriagedFinding
from kit.model.record import Component, Finding


class Ruling:
    """A decision, as far as it is about one package under the same aliases, in however many releases."""

    def __init__(self, entry: int, triage: Triage, aliases: tuple[str, ...]) -> None:
        self.entry, self.triage = entry, triage
        self.said = Finding(id=triage.vulnerability, aliases=aliases, severity="unknown", status=triage.status)
        """As a statement, so that one rule says which vulnerabilities either is about."""
        self.names_by_hash = defaultdict[str, set[str]](set)
        self.versions_by_signer = defaultdict[tuple[str, ...], set[str | None]](set)

    def add(self, made_on: TriagedFinding) -> None:
        self.names_by_hash[made_on.document.input_hash].add(made_on.document.input)
        for signer in made_on.signers:
            self.versions_by_signer[signer].add(made_on.version)


class Rulings:
    def __init__(self, decisions: Decisions) -> None:
        self._decisions = decisions
        self._by_name: defaultdict[str, dict[PackageKey, list[Ruling]]] = defaultdict(dict)
        for entry, triage in decisions.triaged.items():
            rulings = {(one.package, one.aliases): Ruling(entry, triage, one.aliases) for one in triage.findings}
            for made_on in triage.findings:
                rulings[made_on.package, made_on.aliases].add(made_on)
            for (package, aliases), ruling in rulings.items():
                for name in {name.upper() for name in (triage.vulnerability, *aliases)}:
                    self._by_name[name].setdefault(package, []).append(ruling)

    def mention(self, names: Iterable[str]) -> bool:
        """Whether any is about one of these ids, in upper case."""
        return not self._by_name.keys().isdisjoint(names)

    def about(self, names: Iterable[str], package: Component, products: Iterable[ProductFile]) -> Iterator[Ruling]:
        """Product by product, the latest first."""
        key = package_key(package)
        named = [ruling for name in sorted(names) for ruling in self._by_name.get(name, {}).get(key, ())]
        named.sort(key=lambda ruling: -ruling.entry)
        return (ruling for file in products for ruling in named if self._covers(ruling, key, file))

    def _covers(self, ruling: Ruling, package: PackageKey, file: ProductFile) -> bool:
        names, version = ruling.names_by_hash.get(file.arrival.input_hash, ()), file.release.version
        if file.arrival.input in names:
            return True
        if file.release.product != self._decisions.current_name(ruling.triage.product, since=ruling.entry):
            return False
        decided = [ruling.versions_by_signer.get(signer, set()) for signer in file.signers or [UNSIGNED]]
        if names or (is_real(version) and any(version in versions for versions in decided)):
            return True
        # Nothing says that a package without a version is unchanged.
        if not (ruling.triage.carries_over and package.version):
            return False
        ecosystem = file.ecosystem
        return any(not is_newer(ecosystem, one, version) for versions in decided for one in versions)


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
