"""Collects what an adapter maps, cleans it in one way for all formats, and puts it in order."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TypeVar

from msgspec import Raw

from kit import jsonio, licenses, purl, wire
from kit.dates import parse_instant, rfc3339
from kit.formats.document import Document
from kit.limits import Limits
from kit.model import Component, Dependency, Finding, Record, Severity, Target, Tool, Unmapped

T = TypeVar("T")
NO_ASSERTION = frozenset({"", "NOASSERTION", "NONE"})
_is_hex = re.compile(r"[0-9a-f]{8,}").fullmatch
_SEVERITIES: dict[str, Severity] = {
    "critical": "critical",
    "high": "high",
    "important": "high",
    "medium": "medium",
    "moderate": "medium",
    "low": "low",
    "negligible": "negligible",
    "info": "negligible",
    "none": "none",
    "unknown": "unknown",
}
SEVERITY_ORDER = list(dict.fromkeys(_SEVERITIES.values()))
"""Worst first."""


class RecordBuilder:
    """Methods take `at`, the JSON Pointer of the value, to say where one could not be used."""

    def __init__(self, format_name: str, document: Document, limits: Limits) -> None:
        self.format = format_name
        self.document = document
        self.limits = limits
        self.spec_version: str | None = None
        self.superseded = False
        self.inventory = True
        self.partial = False
        self.tool: Tool | None = None
        self.author: str | None = None
        self.created: str | None = None
        self.subject: Component | None = None
        self.components: list[Component] = []
        self.extra_components: list[Component] = []
        self.findings: list[Finding] = []
        self._edges: defaultdict[str, list[str]] = defaultdict(list)
        self._unmapped: list[Unmapped] = []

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
        self._unmapped.append(Unmapped(path=path, reason="malformed", value=bytes(raw).decode(errors="replace")))

    def unmapped(self, at: str, reason: str, value: str) -> None:
        self._unmapped.append(Unmapped(path=self.document.at + at, reason=reason, value=value))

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

    def severity(self, stated: str | None, at: str) -> Severity:
        severity = _SEVERITIES.get((stated or "unknown").lower())
        if severity is None:
            self.unmapped(at, "severity_unknown", stated or "")
        return severity or "unknown"

    def licenses(self, expressions: tuple[str | None, ...], at: str, field: str = "") -> tuple[str, ...]:
        """Keep SPDX expressions as written, and report those that do not follow the grammar."""
        kept, invalid = _check_licenses(expressions)
        for text in invalid:
            self.unmapped(at + field, "license_invalid", text)
        return kept

    def hashes(self, stated: Iterable[tuple[str, str]], at: str, field: str = "") -> tuple[str, ...]:
        """Take pairs of an algorithm, however it is spelled, and a digest in hex."""
        kept = []
        for algorithm, digest in stated:
            if _is_hex(digest) or _is_hex(digest := digest.strip().lower()):
                kept.append(_hash_prefix(algorithm) + digest)
            elif digest:
                self.unmapped(at + field, "hash_invalid", digest)
        return tuple(sorted(set(kept)) if len(kept) > 1 else kept)

    def by_ref(self) -> dict[str, Component]:
        """The packages mapped so far."""
        packages = [*self.extra_components, *self.components, *filter(None, [self.subject])]
        return {package.ref: package for package in packages if package.ref}

    def depends(self, ref: str, on: Sequence[str]) -> None:
        self._edges[ref] += on

    def build(self) -> Record:
        return Record(
            author=self.author,
            components=sorted(self.components, key=_component_order),
            created=self.created,
            dependencies=[Dependency(ref=ref, depends_on=sorted(set(self._edges[ref]))) for ref in sorted(self._edges)],
            extra_components=sorted(self.extra_components, key=_component_order),
            findings=sorted(set(self.findings), key=lambda finding: (finding.id, jsonio.encode(finding))),
            format=self.format,
            inventory=self.inventory,
            partial=self.partial,
            spec_version=self.spec_version,
            subject=self.subject,
            tool=self.tool,
            unmapped=self._unmapped,
        )


def target(component: Component) -> Target:
    return Target(name=component.name, purl=component.purl, ref=component.ref, version=component.version)


def score(stated: float | None) -> int | float | None:
    """9.0 is written 9 in canonical JSON."""
    return int(stated) if isinstance(stated, float) and stated.is_integer() and abs(stated) < 1e15 else stated


def _component_order(component: Component) -> str:
    return f"{component.name}\0{component.version}\0{component.purl}\0{component.ref}"


@lru_cache(maxsize=4096)
def _check_licenses(expressions: tuple[str | None, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    kept = tuple(sorted({text.strip() for text in expressions if text} - NO_ASSERTION))
    return kept, tuple(text for text in kept if not licenses.is_expression(text))


@lru_cache(maxsize=256)
def _hash_prefix(algorithm: str) -> str:
    """SHA-256, SHA256 and sha_256 are sha256; SHA3-256 and BLAKE2b-256 keep their hyphen."""
    return re.sub(r"^(sha|md)-", r"\1", algorithm.strip().lower().replace("_", "-")) + ":"
