"""What a file looks like from its name and its first bytes."""

import io
import json
import re
from typing import Literal

from kit import compress

HEAD_BYTES = 1 << 16
Syntax = Literal["json", "xml", "yaml", "tag-value"]

_DOCUMENT_NAME = re.compile(
    r"\.(json|jsonl|ndjson|jsonld|xml|ya?ml|spdx|cdx|sbom|bom|tag|rdf|sarif|vex)(\.(gz|bz2|xz|zstd?))?$", re.IGNORECASE
)
_STARTS: list[tuple[Syntax, re.Pattern[str]]] = [
    ("json", re.compile(r'\A\s*(\{\s*("|\}|\Z)|\[\s*[{\]])')),
    ("xml", re.compile(r"\A\s*<(\?xml|bom\b|\w+:(bom|RDF)\b)")),
    ("tag-value", re.compile(r"^[ \t]*SPDXVersion[ \t]*:", re.MULTILINE)),
    ("yaml", re.compile(r"^[\"']?(spdxVersion|SPDXID)[\"']?[ \t]*:", re.MULTILINE)),
]
_MARKER_MEMBER = re.compile(r'"(bomFormat|spdxVersion|SchemaVersion|artifacts|matches|payloadType)"\s*:')
_PROSE_NAME = re.compile(r"\.(md|rst|adoc|html?|svg|pdf)$", re.IGNORECASE)


def is_document_name(name: str) -> bool:
    return bool(_DOCUMENT_NAME.search(name))


def _text(head: bytes) -> str:
    return head[:HEAD_BYTES].decode(json.detect_encoding(head), errors="replace")


def syntax_of(head: bytes) -> Syntax | None:
    text = _text(head)
    return next((syntax for syntax, start in _STARTS if start.search(text)), None)


def holds_json_document(head: bytes) -> bool:
    """Whether a JSON document's members appear, even though other text comes first."""
    return bool(_MARKER_MEMBER.search(_text(head)))


def plainly_no_document(name: str, head: bytes) -> bool:
    """Whether neither the name nor the first bytes could be those of an SBOM or a report."""
    if is_document_name(name):
        return False
    try:
        head = compress.open_decompressed(io.BytesIO(head), head).read(4096) if compress.is_compressed(head) else head
    except compress.damage_errors():
        return False  # bzip2 gives nothing before a whole block, so let the pipeline look.
    if _PROSE_NAME.search(name):  # A manual may quote an SBOM.
        return syntax_of(head) != "json"
    return syntax_of(head) is None and not holds_json_document(head)
