"""Verdicts in words for a supplier, who has neither the kit nor a say in the site's trust root and policy.

Of a verdict's details only those named here are used. The others may hold scopes, key names or other suppliers' paths.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kit.errors.catalogue import Code
from kit.export.feedback.markdown import code, text
from kit.model.elements import REMEDIES
from kit.model.policy import Element
from kit.model.verdict import Failure
from kit.text import counted


class Advice(NamedTuple):
    """In Markdown."""

    problem: str
    action: str
    facts: tuple[str, ...] = ()


_SIGN = "Sign the file and send the signature with it."
_SEND_KEY = "If we do not have your public key yet, send it by a separate channel."
_NEW_KEY = "Sign the file with a current key, and send us that public key by a separate channel."
_FORMATS = "Send the SBOM as CycloneDX or SPDX, preferably in JSON."
_OURS = Advice(
    "We could not finish checking this file, for a reason on our side.", "Nothing, unless we ask for it again."
)
UNREAD = Advice("This file may list components, but it is in no form that we can read.", f"If it does: {_FORMATS}")
_ERRORS = {
    Code.SIGNATURE_INVALID: Advice(
        "The signature does not match the file.",
        "Sign the final file, and send both unchanged. Converting line ends or reformatting breaks a signature.",
    ),
    Code.SIGNATURE_EXPIRED: Advice("The signature has expired.", "Sign the file again."),
    Code.KEY_UNKNOWN: Advice(
        "We could not verify the signature: we do not know its key, or the file changed after it was signed.",
        "Send us your public key, or your certificate chain, by a separate channel. "
        "If we have it already, sign the final file again and send both unchanged.",
    ),
    Code.KEY_EXPIRED: Advice("The signing key or its certificate is no longer valid.", _NEW_KEY),
    Code.KEY_REVOKED: Advice("The signing key or its certificate is no longer valid.", _NEW_KEY),
    Code.ALG_UNSUPPORTED: Advice(
        "The key or the signature uses an algorithm that is weak, or that we cannot check.",
        "Sign with ECDSA, Ed25519 or RSA of 2048 bits or more, and SHA-256 or better.",
    ),
    Code.HASH_MISMATCH: Advice(
        "The file does not match its checksum.",
        "Make the checksum or attestation from the final file, and send both unchanged.",
    ),
    Code.SCHEMA_INVALID: Advice("The file's structure is broken.", "Correct it, and send the file again."),
    Code.VERSION_UNSUPPORTED: Advice(
        "We do not accept this version of the format, or the tool that made the file.",
        "Make the file again with one that we accept.",
    ),
    Code.NO_EVIDENCE: Advice("The file has no signature that we can verify, and we need one.", f"{_SIGN} {_SEND_KEY}"),
    Code.NOT_FOUND: Advice(
        "A signature or checksum list names this file, but the file did not arrive.",
        "Send it, or take it off the list.",
    ),
    Code.FORMAT_UNKNOWN: Advice(
        "The file is no SBOM or scan report in a format that we know.",
        f"{_FORMATS} If the file is no SBOM, leave it out of the delivery.",
    ),
    Code.LIMIT_EXCEEDED: Advice(
        "The file is too large, or too deeply nested, for us to read.",
        "Send it in smaller parts and without nested archives, or tell us why it needs its size.",
    ),
    Code.ACCESS_DENIED: Advice(
        "The signature is sound, but we cannot accept it for this file as it was delivered.",
        "Send the file again with your own delivery, signed with the key that you agreed with us.",
    ),
    Code.NOT_IMPLEMENTED: Advice(
        "The file's format, packaging or signature is of a kind that we cannot read.",
        "Send CycloneDX or SPDX as JSON, plain or in a zip or tar archive without a password. "
        "Sign it with cosign, OpenSSL or `gpg --detach-sign`.",
    ),
}
_FUTURE = Advice(
    "The signature, its certificate or a statement in the file is dated after the day of our check.",
    "Check the clock of the system that made it. If the date is right, tell us.",
)
_WRONG_CERTIFICATE = Advice(
    "We cannot accept the signing certificate for this purpose.",
    "Sign with a certificate that allows digital signatures and code signing.",
)
_SCAN_FAILED = Advice("The report says that the scan failed.", "Run the scan again, and send the new report.")
_TOO_FEW = Advice(
    "The file has fewer signatures than we need.", "Have it signed with each key that you agreed with us."
)
_WARNINGS = {
    Code.PROVENANCE_UNKNOWN: Advice("The file has no signature that we can verify.", f"{_SIGN} {_SEND_KEY}"),
    Code.DEGRADED_CONFIDENCE: Advice(
        "The file identifies too few packages to rely on.", "List every package, with its version and a purl or CPE."
    ),
    Code.STALE_DATA: Advice("The file is older than we accept as current.", "Send one that was made recently."),
    Code.PARTIAL_MAPPING: Advice("We could not use some of the file's values.", "Correct the listed values."),
    Code.DEPRECATED_FORMAT: Advice("This version of the format is outdated.", "Use a current version of the format."),
}
_PARTIAL = Advice(
    "The file is incomplete: a scan failed in part, or some rows could not be read.",
    "Run the scan again, or put all rows under headings such as Component and Version, without stray quotation marks.",
)
ELEMENTS: dict[Element, str] = {
    "supplier": "supplier name",
    "name": "package name",
    "version": "package version",
    "identifier": "unique identifier",
    "dependencies": "dependency relationships",
    "author": "author of the SBOM",
    "timestamp": "timestamp",
    "hash": "package hash",
    "license": "licence",
    "tool": "tool name",
    "generationContext": "generation context",
}
_UNUSABLE_VALUES = {
    "purl_invalid": "not a valid purl",
    "license_invalid": "not a valid licence or licence expression",
    "date_invalid": "not a valid date",
    "hash_invalid": "not a valid hash",
    "ref_dangling": "refers to something that the file does not list",
    "ref_ambiguous": "refers to an id that several entries have",
    "name_missing": "the package has no name",
    "id_missing": "the vulnerability has no id",
    "version_uncertain": "the spreadsheet turned the version into a number or a date, so format the cell as text",
    "rows_in_quotes": "a cell holds further rows, so look for a stray quotation mark",
    "malformed": "not in the form that the format asks for",
}
_LICENSE_BREACHES = {
    "denied": "is not a licence that we accept",
    "not_allowed": "is not a licence that we accept",
    "unreadable": "is not a licence that we can identify",
    "missing": "no licence is stated",
}
_FACTS = {
    "format": "Format",
    "formats": "Formats",
    "version": "Version",
    "supportedVersions": "We accept",
    "predicateType": "Predicate type",
    "scheme": "Kind of signature",
    "algorithm": "Algorithm",
    "created": "Made",
    "maxAgeDays": "Greatest age in days",
    "threshold": "Signatures needed",
}
_WITH_CAUSE = (
    *(Code.SIGNATURE_INVALID, Code.ALG_UNSUPPORTED, Code.HASH_MISMATCH, Code.SCHEMA_INVALID),
    *(Code.FORMAT_UNKNOWN, Code.NOT_IMPLEMENTED),
)
"""Their messages are about the file alone, and more exact than one sentence for the code can be."""
_OF_THE_SITE = re.compile(r"\b(kit|policy|root|store|host)\b|--", re.IGNORECASE)


def on_error(error: Failure) -> list[Advice]:
    details = error.details
    if warning := details.get("warning"):
        return on_warning(Code(warning), details)
    is_unreadable = error.code is Code.ACCESS_DENIED and "keyId" not in details
    if "notBefore" in details:
        advice = _FUTURE
    elif error.code is Code.DATE_REQUIRED:
        advice = _ERRORS[Code.KEY_EXPIRED]
    elif error.is_inconclusive or is_unreadable or error.code not in _ERRORS:
        return [_OURS]
    elif error.code is Code.ACCESS_DENIED and "scopes" not in details:
        advice = _WRONG_CERTIFICATE
    elif error.code is Code.NO_EVIDENCE and ("threshold" in details or "reason" in details):
        advice = _TOO_FEW if "threshold" in details else _SCAN_FAILED
    elif error.code is Code.NOT_FOUND and "sideFile" not in details:
        advice = Advice("Nothing that we could read arrived under this name.", "Send it again.")
    else:
        advice = _ERRORS[error.code]
    if error.code in _WITH_CAUSE and not _OF_THE_SITE.search(error.message):
        advice = advice._replace(problem=text(error.message))
    return [advice._replace(facts=(*_facts(details), *_faults(error)))]


def on_warning(warning: Code, details: dict[str, Any]) -> list[Advice]:
    if warning is Code.REQUIREMENT_UNMET:
        return [*_licenses(details), *map(_required_element, details.get("missingElements", []))]
    advice = _PARTIAL if details.get("reason") == "partial_scan" else _WARNINGS[warning]
    places = [
        f"{code(place['path'] or '/')}: {_UNUSABLE_VALUES.get(place['reason']) or place['reason'].replace('_', ' ')}"
        for place in details.get("places", [])
    ]
    return [advice._replace(facts=(*_facts(details), *places, *_more(details.get("count", 0) - len(places))))]


def lacking(packages: list[str], count: int) -> str:
    """Of `count` packages that lack an element, the first are named."""
    return f"{counted(count, 'package')}: " + ", ".join([*map(code, packages), *_more(count - len(packages))])


def _required_element(missing: dict[str, Any]) -> Advice:
    facts = (f"Missing in {lacking(missing['packages'], missing['count'])}",) if missing["count"] else ()
    return Advice(f"We require the {ELEMENTS[missing['element']]}.", REMEDIES[missing["element"]], facts)


def _licenses(details: dict[str, Any]) -> Iterator[Advice]:
    facts = []
    for breach in details.get("licenses", []):
        verdict = _LICENSE_BREACHES[breach["reason"]]
        verdict = "may be a licence that we do not accept" if breach.get("uncertain") and breach["license"] else verdict
        facts.append(
            f"{code(breach['package'])}: {code(breach['license']) + ' ' if breach['license'] else ''}{verdict}"
        )
    if facts:
        yield Advice(
            "Some packages have no licence that we accept.",
            "State each licence as an exact SPDX identifier. If it is right, replace the package or talk to us.",
            (*facts, *_more(details["licenseCount"] - len(facts))),
        )


def _facts(details: dict[str, Any]) -> Iterator[str]:
    for name, label in _FACTS.items():
        if value := details.get(name):
            yield f"{label}: " + ", ".join(code(str(one)) for one in (value if isinstance(value, list) else [value]))


def _faults(error: Failure) -> Iterator[str]:
    for fault in error.errors:
        line = f"line {fault.line}" + (f", column {fault.column}" if fault.column else "") if fault.line else ""
        place = ", ".join(filter(None, (fault.path and code(fault.path), line))) or "the top level"
        yield f"At {place}: {text(fault.message)}"
    if error.details.get("faultsTruncated"):
        yield "There are more faults than these. Validate the file against its format's schema to see all."


def _more(count: int) -> list[str]:
    return [f"and {count:,} more"] if count > 0 else []
