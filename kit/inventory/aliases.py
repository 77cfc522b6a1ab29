"""What else documents and feeds call a vulnerability."""

from collections.abc import Iterable

from kit.inventory.findings import Findings
from kit.inventory.selectors import is_glob
from kit.inventory.view import View


class Aliases:
    def __init__(self, view: View, findings: Findings) -> None:
        self._view, self._findings = view, findings
        self._stated: dict[str, list[tuple[str, ...]]] = {}

    def of(self, term: str) -> list[str]:
        """In upper case. A name that is tied to several CVEs is an advisory, and no alias."""
        if is_glob(term) or not self._is_one_flaw(name := term.upper()):
            return []
        return sorted(other for other in self._beside(name) if not is_glob(other) and self._is_one_flaw(other))

    def leading_to(self, names: Iterable[str]) -> dict[str, list[str]]:
        """For each name that has aliases among these, those."""
        wanted = {name.upper() for name in names}
        asked = sorted({other for name in wanted for other in self._beside(name)})
        return {name: found for name in asked if (found := [one for one in self.of(name) if one in wanted])}

    def _beside(self, name: str) -> set[str]:
        return {other for names in self._stated_with(name) if _cves(names) < 2 for other in names if other != name}

    def _is_one_flaw(self, name: str) -> bool:
        return name.startswith("CVE-") or _cves({one for names in self._stated_with(name) for one in names}) < 2

    def _stated_with(self, name: str) -> list[tuple[str, ...]]:
        if name not in self._stated:
            self._stated[name] = self._read(name)
        return self._stated[name]

    def _read(self, name: str) -> list[tuple[str, ...]]:
        """The names of each finding and advisory that has this one."""
        found, is_advised = self._view.read(lambda db: (db.findings.names_beside(name), db.feeds.ids_like(name)))
        if is_advised and (feeds := self._findings.feeds):
            found |= {(one.id, *one.aliases) for one in feeds.loaded.osv.named(name) if not one.withdrawn}
        return [tuple(upper) for names in found if name in (upper := {other.upper() for other in names})]


def _cves(names: Iterable[str]) -> int:
    return sum(name.startswith("CVE-") for name in names)
