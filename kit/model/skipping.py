"""Why a file is skipped, and which skipped files may have been somebody's list of components."""

import re

NO_DOCUMENT = "Not an SBOM or a scan report."
NO_DOCUMENT_INSIDE = "An archive with no SBOM or scan report in it."
A_FEED = "An advisory feed, which `ingest-kit feed add` takes."
PROVIDER_FILE = "A CSAF provider's list of its advisories."
NOT_A_FILE = "A link, pipe or device, which is not followed."
EXCLUDED = "Left out by --exclude."
CLUTTER = "Left by an operating system."
_REMOVED = "Removed by entry"
_BESIDE_REMOVED = "What vouches for it holds a document that was removed by entry"

_TABLE_OR_CLOSED_ARCHIVE = re.compile(
    r"\.([ct]sv|xls[xmb]?|ods|numbers|7z|rar|cab|zipx|arj|lzh)(\.\w{2,4})?$", re.IGNORECASE
)
_WRAPPED_DOCUMENT = re.compile(
    r"\.(jsonl?|xml|ya?ml|rdf|spdx|cdx|sbom|zip|tar|t?[gx]z|bz2|zst)\.(p7m|enc|age|aes|lz4|lz|lzma|lzo|br|sz|z)$",
    re.IGNORECASE,
)
_NAMED_AS_A_LIST = re.compile(
    r"(?<![a-z])(?:[shx]?boms?|spdx|cyclonedx|cdx|bill.?of.?materials?|components?|soup|third.?party|stueckliste)(?![a-z])"
    r"|sbom",
    re.IGNORECASE,
)
_FOR_READING = re.compile(r"\.(pdf|docx?|odt|rtf|html?|txt|md|[ct]sv|xls[xmb]?|ods|json|xml)$", re.IGNORECASE)


def removed(entry: int) -> str:
    return f"{_REMOVED} {entry} of the history. `ingest-kit store restore` lets it in again."


def beside_removed(entry: int) -> str:
    return f"{_BESIDE_REMOVED} {entry} of the history. Ingest it without that archive or side file."


def is_withheld(reason: str) -> bool:
    """Whether it is a document that a removal keeps out."""
    return reason.startswith((_REMOVED, _BESIDE_REMOVED))


def from_another_store(reason: str) -> str:
    """An entry's number means nothing in the receiving store."""
    return re.sub(r" of the history\..*", " of another store's history.", reason) if is_withheld(reason) else reason


def may_be_a_list(name: str, reason: str) -> bool:
    """A table, archive or wrapped document that was not looked into, or a text for people that is named as an SBOM."""
    file_name = name.rpartition("/")[2]
    if reason in (EXCLUDED, CLUTTER, A_FEED) or reason.startswith(_REMOVED):
        return False
    if reason.startswith(_BESIDE_REMOVED):
        return True
    is_closed = _TABLE_OR_CLOSED_ARCHIVE.search(file_name) or _WRAPPED_DOCUMENT.search(file_name)
    if reason in (NO_DOCUMENT, NO_DOCUMENT_INSIDE, NOT_A_FILE) and is_closed:
        return True
    return bool(_NAMED_AS_A_LIST.search(file_name) and _FOR_READING.search(file_name))
