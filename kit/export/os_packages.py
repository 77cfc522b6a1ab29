"""What Trivy needs in order to read every apk, deb and rpm package of a document."""

from collections import Counter
from collections.abc import Sequence

from kit.model.record import Component

SYSTEM = "operating-system"
STAND_IN = Component(name="", purl=None, ref="operating-system", type=SYSTEM, version=None)
"""It has no name, since Trivy drops the packages that are not of a named system."""
_KINDS = ("pkg:apk/", "pkg:deb/", "pkg:rpm/")


class Arrangement:
    """Trivy refuses a document with two kinds of OS package, unless an operating system holds all but one kind."""

    def __init__(self, packages: Sequence[Component]) -> None:
        purls = {
            position: package.purl
            for position, package in enumerate(packages)
            if package.purl and package.purl.startswith(_KINDS) and package.type != SYSTEM
        }
        commonest = Counter(purl.partition("/")[0] for purl in purls.values()).most_common(1)
        self.held = [position for position, purl in purls.items() if not purl.startswith(commonest[0][0])]
        """Positions in `packages`, as are `systems` and `twins`."""
        needs_stand_in = self.held and not any(package.type == SYSTEM for package in packages)
        self.packages = [*packages, STAND_IN] if needs_stand_in else packages
        self.systems = [at for at, package in enumerate(self.packages) if package.type == SYSTEM] if self.held else []
        names = Counter(packages[position].name for position in purls)
        self.twins = {position for position in purls if names[packages[position].name] > 1}
        """Such as one package for two architectures. Trivy keeps only one, unless each has a `PkgID` of its own."""
