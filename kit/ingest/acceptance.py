"""What the policy and the evidence make of a valid document: its level and its warnings."""

import re
from datetime import datetime, timedelta

from msgspec import json

from kit.errors.catalogue import WARNINGS, Code
from kit.errors.exception import KitError, Stage
from kit.model.policy import AcceptedTool, Policy
from kit.model.record import Tool
from kit.model.summary import RecordSummary, Unmet
from kit.model.verdict import Notice, Provenance, notice
from kit.trust.authority import Authority
from kit.trust.validity import in_the_future
from kit.trust.verify import Verification


def assess(summary: RecordSummary, verification: Verification, authority: Authority) -> tuple[Provenance, list[Notice]]:
    """Raises if the policy refuses the tool, or one of the warnings."""
    policy, as_of = authority.policy, authority.as_of
    _require_accepted_tool(summary.tool, policy.accepted_tools)
    if summary.latest_clearing and summary.latest_clearing > authority.latest_start:  # No retraction could outrank it.
        raise in_the_future("A statement that clears a finding", summary.latest_clearing, authority)
    provenance = Provenance(
        bool(verification.signers), 1 if verification.signers else 3 if summary.weakness else 2, verification.signers
    )
    level, warnings = provenance.fallback_level, []
    if level > 1:
        warnings.append(notice(Code.PROVENANCE_UNKNOWN, reason=verification.reason, fallbackLevel=level))
    if summary.partial:
        is_list = summary.format in ("csv", "spreadsheet")
        message = (
            "Rows that may list components fit no header, stand between stray quotes, or hold unsaved formulas."
            if is_list
            else "The scan says that it failed in part."
        )
        warnings.append(notice(Code.DEGRADED_CONFIDENCE, message, reason="partial_scan", fallbackLevel=level))
    elif level == 3:
        warnings.append(notice(Code.DEGRADED_CONFIDENCE, reason=summary.weakness, fallbackLevel=level))
    max_age = policy.freshness.max_age_days
    if max_age is not None and summary.created:
        age = as_of - datetime.fromisoformat(summary.created)
        if age / timedelta(days=1) > max_age:
            warnings.append(notice(Code.STALE_DATA, created=summary.created, ageDays=age.days, maxAgeDays=max_age))
    if summary.unmapped:
        places = [{"path": path, "reason": reason} for path, reason in summary.unmapped]
        warnings.append(notice(Code.PARTIAL_MAPPING, count=summary.unmapped_count, places=places))
    if summary.deprecated:
        warnings.append(notice(Code.DEPRECATED_FORMAT, format=summary.format, version=summary.spec_version))
    if summary.unmet:
        warnings.append(_requirement_unmet(summary.unmet))
    refuse_warnings(warnings, policy)
    return provenance, warnings


def refuse_warnings(warnings: list[Notice], policy: Policy) -> None:
    for warning in warnings:
        if warning.code in policy.warnings_as_errors:
            raise _as_error(warning)


def _requirement_unmet(unmet: Unmet) -> Notice:
    """The message names no package or licence, since it goes into logs and support bundles."""
    details = {"licenseCount": unmet.license_count, "licenses": unmet.licenses} if unmet.licenses else {}
    details |= {"missingElements": unmet.elements} if unmet.elements else {}
    message = None
    if not unmet.elements:
        message = "A package's licence is not one that the policy accepts."
    elif not unmet.licenses:
        message = "The document lacks a minimum element that the policy asks for."
    return notice(Code.REQUIREMENT_UNMET, message, **json.decode(json.encode(details)))


def _as_error(warning: Notice) -> KitError:
    entry = WARNINGS[warning.code]
    return KitError(
        entry.as_error,
        f"{warning.message} The policy treats this as an error.",
        remedy=entry.remedy
        if warning.code is not Code.PARTIAL_MAPPING
        else "Report the listed places to the producer.",
        stage=Stage.SIGNATURE if warning.code is Code.PROVENANCE_UNKNOWN else Stage.NORMALIZATION,
        warning=warning.code,
        fallbackOptions=[f"Take {warning.code} out of `warningsAsErrors` in the policy."],
        **warning.details,
    )


def _require_accepted_tool(tool: Tool | None, accepted: tuple[AcceptedTool, ...]) -> None:
    if not accepted or (tool and any(_allows(rule, tool) for rule in accepted)):
        return
    supported = [f"{rule.name} {rule.min_version or '*'} to {rule.max_version or '*'}" for rule in accepted]
    raise KitError(
        Code.VERSION_UNSUPPORTED,
        "The policy does not accept the tool that made the document, or this version of it.",
        remedy="Ask for a document from an accepted tool, or add this one under `acceptedTools` in the policy.",
        supportedVersions=supported,
    )


def _allows(rule: AcceptedTool, tool: Tool) -> bool:
    if rule.name.casefold() != tool.name.casefold():
        return False
    version, lowest, highest = _numbers(tool.version), _numbers(rule.min_version), _numbers(rule.max_version)
    if not version:
        return not lowest and not highest
    # A maximum of 1.4 takes in 1.4.9.
    return (*version, 0, 0, 0) >= lowest and version[: len(highest)] <= highest


def _numbers(version: str | int | None) -> tuple[int, ...]:
    found = re.match(r"v?(\d{1,18}(\.\d{1,18})*)", "" if version is None else str(version))
    return tuple(map(int, found[1].split("."))) if found else ()
