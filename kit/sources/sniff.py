"""What a file looks like from its name and its first bytes."""

import re
from typing import Literal

from kit.parsing.compress import SUFFIX_PATTERN
from kit.parsing.jsonio import lenient_text

HEAD_BYTES = 1 << 16
WORKBOOK_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
Syntax = Literal["json", "xml", "yaml", "tag-value", "table", "workbook"]
Container = Literal["zip", "tar", "7z", "rar"]

_DOCUMENT_NAME = re.compile(
    rf"\.(json|jsonl|ndjson|jsonld|xml|ya?ml|spdx|cdx|sbom|bom|tag|rdf|sarif|vex)({SUFFIX_PATTERN})?$", re.IGNORECASE
)
_TABLE_NAME = re.compile(rf"\.(csv|tsv|tab|txt|xls[xmb]?|ods)({SUFFIX_PATTERN})?$", re.IGNORECASE)
"""Excel saves "Unicode text" as `.txt`."""
_ARCHIVE_NAME = re.compile(rf"\.(zip|tgz|tbz2?|txz|tzst|tar({SUFFIX_PATTERN})?)$", re.IGNORECASE)
_PROSE_NAME = re.compile(r"\.(md|rst|adoc|html?|svg|pdf)$", re.IGNORECASE)
_PLATFORM = re.compile(r"(linux|windows|darwin|freebsd|wasip?\d?)(\([\w.+]+\))?(/[\w.]+){1,2}")
_XML_ROOT = r"((bom|RDF)\b|(Spdx)?Document\b.*(?i:spdx))"
_STARTS: list[tuple[Syntax, re.Pattern[str]]] = [
    ("json", re.compile(r'\A\s*(\{\s*("|\}|\Z)|\[\s*[{\]])')),
    ("xml", re.compile(rf"\A\s*+(<!--.*?-->\s*+)*+<(\?xml|(!DOCTYPE\s+)?(\w+:)?{_XML_ROOT})", re.DOTALL)),
    ("tag-value", re.compile(r"(^|\r)[ \t]*SPDXVersion[ \t]*:", re.MULTILINE)),
    ("yaml", re.compile(r"^[\"']?(spdxVersion|SPDXID)[\"']?[ \t]*:", re.MULTILINE)),
]
_MARKER_MEMBER = re.compile(r'"(bomFormat|spdxVersion|SchemaVersion|artifacts|matches|payloadType)"\s*:')
_JSON_AFTER_TEXT = re.compile(r'^\{\s*"', re.MULTILINE)
_PROTOBUF_OR_TURTLE = re.compile(rb"\n\x031\.\d[\x10\x1a\x22\x2a]|\s*@?(?i:prefix)\s.*spdx\.org/rdf/", re.DOTALL)
_PROGRAM_STARTS = b"MZ", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"#!"
_SIGNS = (
    '"bomFormat"',
    "cyclonedx.org/schema/",
    "spdxVersion",
    "SPDXVersion",
    "SPDXRef-",
    "spdx.org/rdf/",
    "anchore/syft/main/schema",
    '"artifactRelationships"',
    '"ArtifactName"',
    '"ClusterName"',
    '"VulnerabilityID"',
    '"matchDetails"',
    '"manifest_hash"',
    '"experimental_config"',
    "openvex.dev/ns",
    '"payloadType"',
    '"base64Signature"',
    "in-toto.io/Statement/",
    '"csaf_version"',
)
_SIGN_SETS = (
    ('"matches"', '"descriptor"'),
    ('"matches"', '"vulnerability"'),
    ('"artifacts"', '"descriptor"'),
    ('"SchemaVersion"', '"Results"'),
    ('"Target"', '"Vulnerabilities"'),
    ('"results"', '"source"', '"ecosystem"'),
    ('"runs"', '"driver"'),
)


def is_document_name(name: str) -> bool:
    return bool(_DOCUMENT_NAME.search(name))


def is_table_name(name: str) -> bool:
    return bool(_TABLE_NAME.search(name))


def is_workbook(name: str, head: bytes) -> bool:
    """Other files are zip archives or OLE containers too."""
    return head.startswith(WORKBOOK_STARTS) and is_table_name(name)


def is_archive_name(name: str) -> bool:
    return bool(_ARCHIVE_NAME.search(name))


def is_program(head: bytes) -> bool:
    return head.startswith(_PROGRAM_STARTS)


def is_platform(name: str) -> bool:
    """Whether it is a container's platform, such as `linux/arm/v7`."""
    return bool(_PLATFORM.fullmatch(name))


def syntax_of(head: bytes) -> Syntax | None:
    text = lenient_text(head[:HEAD_BYTES])
    return next((syntax for syntax, start in _STARTS if start.search(text)), None)


def holds_json_document(head: bytes) -> bool:
    """Whether a JSON document's members appear, even though other text comes first."""
    return bool(_MARKER_MEMBER.search(lenient_text(head[:HEAD_BYTES])))


def bears_signs(data: bytes) -> bool:
    """Whether this text has words that only an SBOM, a scan report or an attestation would have."""
    text = lenient_text(data)
    return any(sign in text for sign in _SIGNS) or any(all(sign in text for sign in signs) for signs in _SIGN_SETS)


def container_of(name: str, head: bytes) -> Container | None:
    """The kind of archive whose decompressed bytes start with `head`."""
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    if head.startswith((b"ustar\0", b"ustar  \0"), 257):
        return "tar"
    if head.startswith(b"7z\xbc\xaf\x27\x1c"):
        return "7z"
    if head.startswith(b"Rar!\x1a\x07"):
        return "rar"
    if is_archive_name(name) and not head[:512].strip(b"\0"):  # What a failed copy leaves.
        return "zip" if name.lower().endswith(".zip") else "tar"
    return "tar" if _is_old_tar_header(head) else None


def _is_old_tar_header(head: bytes) -> bool:
    """The oldest tar format has no magic number, only a checksum."""
    stated = head[148:156].strip(b"\0 ")
    return stated.isdigit() and stated.lstrip(b"0") == b"%o" % (sum(head[:148]) + 256 + sum(head[156:512]))


def plainly_no_document(name: str, head: bytes) -> bool:
    """Whether neither the name nor the first decompressed bytes could be those of an SBOM or a report."""
    if is_document_name(name) or _PROTOBUF_OR_TURTLE.match(head):
        return False
    syntax = syntax_of(head)
    if syntax == "json":
        return False
    if _PROSE_NAME.search(name):  # A manual may quote an SBOM.
        return True
    if syntax is None:  # A tool's log line may precede its JSON. A program that only mentions the members has none.
        return not (_JSON_AFTER_TEXT.search(lenient_text(head)) and bears_signs(head))
    return False
