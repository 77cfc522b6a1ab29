"""A record as CSV: a row for each package, with the findings about it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import zip_longest

from kit.export.csv_text import csv_bytes
from kit.export.identity import Refs
from kit.inventory.answer import State
from kit.model.findings import KnownFinding
from kit.model.record import Component, Finding, Record, Target

HEADER = (
    *("name", "version", "purl", "group", "type", "licenses", "supplier", "cpes", "hashes", "findings"),
    *("role", "product", "productVersion", "inputHash"),
)
_Value = str | bool | tuple[str, ...] | None
_FURTHER: dict[str, Callable[[Component], _Value]] = {
    "versionUncertain": lambda package: package.version_uncertain,
    "otherNames": lambda package: package.other_names,
    "otherPurls": lambda package: package.other_purls,
    "ancestors": lambda package: package.ancestors,
    "sourceName": lambda package: package.source.name if package.source else None,
    "sourceVersion": lambda package: package.source.version if package.source else None,
    "distro": lambda package: package.distro,
    "rpmModule": lambda package: package.module,
}
"""What else searches and advisories go by. Each is a column only if some package has it."""


def render(record: Record, input_hash: str, states: Sequence[State] = ()) -> bytes:
    refs = Refs(record, lambda package: package.name)
    subject = record.subject
    rows = {refs.add(package): (package, "component") for package in record.components}
    rows |= {refs.add(package): (package, "extra") for package in record.extra_components}
    findings: defaultdict[str, dict[str, None]] = defaultdict(dict)
    unlisted: dict[Target, str] = {}
    for finding, state in zip_longest(record.findings, states):
        target = finding.component or finding.product or Target()
        ref = refs.of(target) or unlisted.get(target)
        if not ref:  # A VEX statement, or a finding about the product, has no package to stand beside.
            package = Component(name=target.name or target.ref or "", purl=target.purl, version=target.version)
            ref = unlisted[target] = refs.reserve(package.name)
            rows[ref] = package, "mentioned"
        findings[ref][_described(finding, state)] = None
    product = (subject.name, subject.version) if subject else (None, None)
    further = {name: cell for name, cell in _FURTHER.items() if any(cell(package) for package, _ in rows.values())}
    if record.partial:
        further["partial"] = lambda package: True
    return csv_bytes(
        (*HEADER, *further),
        (
            (
                *(*_cells(package), _joined(*findings.get(ref, ())), role, *product, input_hash),
                *(_text(cell(package)) for cell in further.values()),
            )
            for ref, (package, role) in rows.items()
        ),
    )


def _joined(*values: str) -> str:
    return "; ".join(values)


def _text(value: _Value) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return _joined(*value) if isinstance(value, tuple) else value


def _cells(package: Component) -> tuple[str | None, ...]:
    return (
        *(package.name, package.version, package.purl, package.group, package.type),
        *(_joined(*package.licenses), package.supplier, _joined(*package.cpes), _joined(*package.hashes)),
    )


def _described(finding: Finding, state: State | None) -> str:
    facts = [
        finding.severity if finding.severity != "unknown" else None,
        finding.status,
        finding.fixed_version and f"fixed in {finding.fixed_version}",
        finding.suppressed and "suppressed",
        isinstance(finding, KnownFinding) and finding.exploited and "exploited",
        isinstance(finding, KnownFinding) and finding.uncertain and "uncertain",
        state,
    ]
    stated = ", ".join(fact for fact in facts if isinstance(fact, str))
    return finding.id + (f" ({stated})" if stated else "") + (f": {finding.detail}" if finding.detail else "")
