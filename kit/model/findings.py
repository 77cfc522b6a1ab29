"""A finding as answers show it."""

from collections.abc import Iterable
from typing import Literal

from kit.model.record import Finding

FoundBy = Literal["document", "purl", "cpe", "hash", "name"]


class KnownFinding(Finding, kw_only=True, frozen=True):
    """All that its document and the advisories say about one vulnerability in one package."""

    advisories: tuple[str, ...] = ()
    """The ids of all that matched."""
    epss: float | None = None
    """The highest of its CVEs'."""
    evidence: str | None = None
    """The name and versions that an advisory gives, such as `Debian:12 openssl <3.0.11-1`."""
    exploited: bool | None = None
    """Whether one of its CVEs is in KEV. Absent if no KEV is loaded."""
    found_by: tuple[FoundBy, ...] = ("document",)
    """The document states it, or an advisory names the package's purl, CPE, hash or name. Absent if only it does."""
    uncertain: str | None = None
    """Why the advisories may not apply."""

    def facts(self) -> list[tuple[str, str | None]]:
        """What no SBOM format has a field for, by name."""
        return [
            ("advisories", " ".join(self.advisories) or None),
            ("exploited", "true" if self.exploited else None),
            ("epss", None if self.epss is None else str(self.epss)),
            ("uncertain", self.uncertain),
        ]


def highest(scores: Iterable[float | None]) -> float | None:
    return max((score for score in scores if score is not None), default=None)
