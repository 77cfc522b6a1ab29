"""CycloneDX's vulnerabilities, and the VEX statements in their analysis and in a pedigree's patches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from kit.formats import findings
from kit.formats.builder import RecordBuilder
from kit.model import bom_link, purl
from kit.model.record import CLEARING, Component, Finding, Target, VexStatus
from kit.parsing import jsonio

_STATUSES: dict[str, VexStatus] = {
    "exploitable": "affected",
    "false_positive": "not_affected",
    "in_triage": "under_investigation",
    "not_affected": "not_affected",
    "resolved": "fixed",
    "resolved_with_pedigree": "fixed",
}
_PATCHED = "A patch in the pedigree resolves it."


class _Wire(Struct, rename="camel", gc=False):
    pass


class Reference(_Wire):
    id: str | None = None


class Rating(_Wire):
    severity: str | None = None
    score: findings.Score = None
    method: str | None = None


class Analysis(_Wire):
    state: str | None = None
    justification: str | None = None
    detail: str | None = None
    response: tuple[str, ...] = ()
    first_issued: str | float | None = None
    last_updated: str | float | None = None


class AffectedVersion(_Wire):
    version: str | None = None
    range: str | None = None
    status: str | None = None

    @property
    def stated(self) -> str:
        return self.version or self.range or ""


class Affected(_Wire):
    ref: str
    versions: tuple[AffectedVersion, ...] | None = None


class Vulnerability(_Wire):
    id: str | None = None
    references: tuple[Reference, ...] = ()
    ratings: tuple[Rating, ...] = ()
    analysis: Analysis | None = None
    affects: Raw = field(default_factory=Raw)
    """A list of `ref` and `versions`. It is read apart, since a statement that lost a part of it clears nothing."""


class _Affects(_Wire):
    affects: tuple[Affected, ...] = ()


Patches = list[tuple[Component, str]]
"""Each with the id of a vulnerability that its pedigree resolves."""


class Mapper:
    def __init__(self, out: RecordBuilder, patches: Patches) -> None:
        self._out = out
        self._product = findings.target(out.subject) if out.subject else None
        self._patches = {(findings.target(package), name.upper()): name for package, name in patches}
        self._used_patches: set[tuple[Target | None, str]] = set()
        self._by_ref: dict[str, Component] = {}
        self._sharing: defaultdict[str, dict[Target, None]] = defaultdict(dict)
        """What a ref stands for if several packages have it. Other targets are made only when a finding asks."""
        for package in out.packages():
            if package.ref and (first := self._by_ref.setdefault(package.ref, package)) is not package:
                self._sharing[package.ref] |= dict.fromkeys(map(findings.target, (first, package)))

    def add(self, entry: Vulnerability, at: str) -> None:
        out, analysis = self._out, entry.analysis or Analysis()
        ids = [name for name in (entry.id, *(reference.id for reference in entry.references)) if name]
        if not ids:
            out.unmapped(at, "id_missing", jsonio.encode(replace(entry, affects=Raw(b"[]"))).decode())
            return
        scores = [(rating.method, findings.number(rating.score, f"{at}/ratings", out)) for rating in entry.ratings]
        finding = findings.rated(
            ids,
            [findings.severity(rating.severity, f"{at}/ratings", out) for rating in entry.ratings],
            findings.newest_highest((method == "CVSSv2", score) for method, score in scores),
        )
        date = analysis.last_updated or analysis.first_issued
        stated_on = out.instant(str(date), f"{at}/analysis") if date else out.created
        status = findings.status(analysis.state, f"{at}/analysis/state", out, _STATUSES)
        affects, is_whole = self._affects(entry.affects, at)
        action = ", ".join(analysis.response) or None
        finding = replace(finding, justification=analysis.justification, detail=analysis.detail or None, action=action)
        for index, affected in enumerate(affects or [Affected("")]):
            versions = affected.versions or ()
            fixed = findings.joined(v.stated for v in versions if v.status == "unaffected" and status != "not_affected")
            components = self._targets(affected.ref, f"{at}/affects/{index}/ref")
            unreadable = not is_whole or len(components) > 1 or bool(date and not stated_on)
            for component in components:
                for target, its_status in self._by_version(component, versions, status, analysis):
                    located = replace(finding, component=target, fixed_version=fixed)
                    if its_status:
                        located = self._stated(located, component, its_status, stated_on)
                        located = replace(located, unreadable=unreadable and its_status in CLEARING)
                    elif self._patches and (key := (target, ids[0].upper())) in self._patches:
                        self._used_patches.add(key)
                        located = self._stated(replace(located, detail=_PATCHED), component, "fixed", out.created)
                    out.add_finding(located)

    def add_patches(self) -> None:
        """Those that no listed vulnerability took up. Another document may state the finding."""
        for key, name in self._patches.items():
            if key not in self._used_patches:
                finding = replace(findings.rated([name]), component=key[0], detail=_PATCHED, statement_only=True)
                self._out.add_finding(self._stated(finding, key[0], "fixed", self._out.created))

    def _stated(self, finding: Finding, component: Target | None, status: VexStatus, date: str | None) -> Finding:
        product = None if component == self._product else self._product
        return replace(finding, product=product, status=status, timestamp=date)

    def _affects(self, raw: Raw, at: str) -> tuple[Sequence[Affected], bool]:
        """With whether all of it could be read."""
        affects: list[Affected] | None = jsonio.peek(raw, list[Affected]) if raw else []
        if affects is None:
            return self._out.decode(_Affects, {"affects": raw}, at).affects, bytes(raw) == b"null"
        for index, affected in enumerate(affects):
            if not (affected.ref and all(entry.stated for entry in affected.versions or ())):
                self._out.unmapped(f"{at}/affects/{index}", "malformed", jsonio.encode(affected).decode())
                return affects, False
        return affects, True

    def _targets(self, ref: str, at: str) -> Sequence[Target | None]:
        if not ref:
            return [None]
        link = bom_link.parse(ref)
        if link and link.serial == self._out.serial and link.ref in self._by_ref:
            ref = link.ref or ""
        if package := self._by_ref.get(ref):
            listed = list(self._sharing.get(ref) or [findings.target(package)])
            if len(listed) > 1:
                self._out.unmapped(at, "ref_ambiguous", ref)
            return listed
        is_link = ref.lower().startswith(bom_link.PREFIX)
        local = ref.partition("#")[2] if is_link else ref
        named = findings.purl_target(local, ref) or findings.purl_target(unquote(local), ref)
        if not (named or link):
            self._out.unmapped(at, "ref_dangling", ref)
        return [named or Target(ref=ref)]

    def _by_version(
        self,
        component: Target | None,
        versions: Sequence[AffectedVersion],
        status: VexStatus | None,
        analysis: Analysis,
    ) -> Iterator[tuple[Target | None, VexStatus | None]]:
        """A statement about some versions of a product must not stand for others."""
        listed = [entry for entry in versions if entry.stated]
        stated = purl.parse(component.purl) if listed and status and component and component.purl else None
        is_vex_subject = component == self._product and status and not self._out.components
        if not component or not listed:
            yield component, status
        elif not (component.version or (stated and stated.version)) or is_vex_subject:
            unversioned = str(stated._replace(version=None)) if stated else component.purl
            for entry in listed:
                yield replace(component, purl=unversioned, version=entry.stated), _status_of(entry, status)
        elif status in CLEARING:
            from kit.model.stated_versions import takes_in

            own = component.version or (stated and stated.version) or ""
            said = {entry.status for entry in listed if takes_in(entry.stated, stated and stated.type, own)}
            # A scanner lists the version as affected, and the analysis is the answer to that. Only an update is none.
            is_behind = "affected" in said and (analysis.state or "").strip().lower() == "resolved"
            yield component, "affected" if is_behind else status if said and "unknown" not in said else None
        else:
            yield component, status


def _status_of(entry: AffectedVersion, status: VexStatus | None) -> VexStatus | None:
    if entry.status == "unaffected":
        return "fixed" if status == "fixed" else "not_affected"
    if entry.status and status in CLEARING:
        return "affected" if entry.status == "affected" else "under_investigation"
    return status
