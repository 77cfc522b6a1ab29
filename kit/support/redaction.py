"""The allowlists: which details, tools, policy settings and endings of file names may leave a site."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from kit.model.policy import AcceptedTool, Bundle, Policy, Signatures
from kit.model.verdict import Context
from kit.parsing.compress import SUFFIX_PATTERN
from kit.support import masks, vocabulary
from kit.support.masks import MASK
from kit.support.vocabulary import Vocabulary

WITHHELD = "withheld"
PUBLIC_TOOLS = frozenset(
    {
        *("apko", "bom", "cdxgen", "clair", "cosign", "dependency-track", "grype", "ingest-kit", "melange", "ort"),
        *("osv-scanner", "sbom-tool", "sbom4python", "scancode-toolkit", "syft", "tern", "trivy", "vexctl"),
        *("cyclonedx-gomod", "cyclonedx-gradle-plugin", "cyclonedx-maven-plugin", "cyclonedx-npm", "cyclonedx-py"),
    }
)
_TOOL_VERSION = re.compile(r"v?[0-9]{1,3}(\.[0-9]{1,3}){0,2}")
_FORMAT_VERSION = re.compile(r"v?[0-9]{1,2}(\.([0-9]{1,2}|x)){0,2}")
_INSTANT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}Z")
_ENDING = re.compile(
    rf"\.(json|jsonl|ndjson|jsonld|xml|ya?ml|spdx|rdf|csv|tsv|xls[xmb]?|ods)({SUFFIX_PATTERN})?(#[0-9]+)?$"
)
_ALGORITHM = re.compile(
    r"(none|md|ripemd|sha|blake2[bs]?|rsa|dsa|ecdsa|eddsa|ed|[ehpr]s)([-_]?(p|secp)?[0-9]{1,5}([kr]1?)?){0,2}",
    re.IGNORECASE,
)
_ROOT_FILE = re.compile(r"root-[0-9]{4,9}\.json")

Check = Callable[[Any], object]


def _text(form: re.Pattern[str]) -> Check:
    return lambda value: isinstance(value, str | int) and form.fullmatch(str(value))


def _our_sentence(value: Any) -> bool:
    return isinstance(value, str) and masks.sentence(value, vocabulary.of_messages()) == value


def _number(value: Any) -> bool:
    return isinstance(value, int)


DETAILS: dict[str, Check] = {
    **dict.fromkeys(("fallbackOptions", "format", "formats", "limit", "officialSchema"), _our_sentence),
    **dict.fromkeys(("problem", "reason", "scheme", "warning"), _our_sentence),
    **dict.fromkeys(("count", "fallbackLevel", "faultsTruncated", "maxAgeDays", "maximum", "signers"), _number),
    **dict.fromkeys(("skipped", "storeVersion", "supportedVersion", "threshold"), _number),
    **dict.fromkeys(("notAfter", "notBefore"), _text(_INSTANT)),
    **dict.fromkeys(("version", "supportedVersions"), _text(_FORMAT_VERSION)),
    **dict.fromkeys(("actual", "expected", "storeTrustRootHash"), _text(re.compile(r"b3:[0-9a-f]{64}"))),
    "algorithm": _text(_ALGORITHM),
    "errno": _text(re.compile(r"E[A-Z0-9]{2,15}")),
    "exception": _text(re.compile(r"[A-Za-z_]\w*")),
    "frames": _text(re.compile(r"kit(\.\w+)+:[\w<>]+:[0-9]+")),
    "file": _text(_ROOT_FILE),
}
"""A detail leaves only under one of these keys, and only if it, or each of its items, passes the key's check."""


def redacted_details(details: dict[str, Any], words: Vocabulary) -> dict[str, Any]:
    return {masks.sentence(key, words): _redacted(key, value) for key, value in details.items()}


def _redacted(key: str, value: Any) -> Any:
    check = DETAILS.get(key)
    items = value if isinstance(value, list | tuple) else [value]
    return value if value is None or (check and all(map(check, items))) else WITHHELD


def redacted_context(context: Context) -> Context:
    tool = context.tool and _tool_name(context.tool)
    version = context.tool_version and _tool_version(tool, context.tool_version)
    return Context(tool, version, context.adapter_version, context.input_size, context.component_count)


def _tool_name(name: str) -> str:
    return name.lower() if name.lower() in PUBLIC_TOOLS else WITHHELD


def _tool_version(tool: str | None, version: str | int) -> str | None:
    return str(version) if tool in PUBLIC_TOOLS and _TOOL_VERSION.fullmatch(str(version)) else None


def redacted_policy(policy: Policy) -> Policy:
    """Built up setting by setting, so that one added later stays out until it is named here."""
    signatures = policy.signatures
    return Policy(
        signatures=Signatures(
            signatures.required,
            signatures.threshold,
            signatures.allow_untrusted,
            (WITHHELD,) * len(signatures.allow_unsigned),
        ),
        freshness=policy.freshness,
        accepted_tools=tuple(map(_redacted_rule, policy.accepted_tools)),
        warnings_as_errors=policy.warnings_as_errors,
        strict=policy.strict,
        retries=policy.retries,
        limits=policy.limits,
        bundle=Bundle(),
    )


def _redacted_rule(rule: AcceptedTool) -> AcceptedTool:
    name = _tool_name(rule.name)
    lowest, highest = (None if v is None else _tool_version(name, v) for v in (rule.min_version, rule.max_version))
    return AcceptedTool(name, lowest, highest)


def anonymous_name(name: str) -> str:
    """A name that the pipeline treats as it treats this one."""
    ending = _ENDING.search(name.lower())
    return f"document.{ending[1]}" if ending else "document"


def side_file_kinds(names: Iterable[str]) -> list[str]:
    """The ending of each side file, which tells a signature from a certificate or a checksum list."""
    endings = (re.split("[./]", name)[-1].lower() for name in names)
    return [ending if vocabulary.of_messages().has_word(ending) else MASK for ending in endings]
