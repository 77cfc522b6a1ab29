"""Why a file is skipped, and which skipped files may have been somebody's list of components."""

import re

NO_DOCUMENT = "Not an SBOM or a scan report."
NO_DOCUMENT_INSIDE = "An archive with no SBOM or scan report in it."
NOT_A_FILE = "A link, pipe or device, which is not followed."
EXCLUDED = "Left out by --exclude."
CLUTTER = "Left by an operating system."

_TABLE_OR_CLOSED_ARCHIVE = re.compile(
    r"\.([ct]sv|xls[xmb]?|ods|numbers|7z|rar|cab|zipx|arj|lzh)(\.\w{2,4})?$", re.IGNORECASE
)
_NAMED_AS_A_LIST = re.compile(
    r"(?<![a-z])(?:[shx]?boms?|spdx|cyclonedx|cdx|bill.?of.?materials?|components?|soup|third.?party|stueckliste)(?![a-z])"
    r"|sbom",
    re.IGNORECASE,
)
_FOR_READING = re.compile(r"\.(pdf|docx?|odt|rtf|html?|txt|md|[ct]sv|xls[xmb]?|ods|json|xml)$", re.IGNORECASE)


def may_be_a_list(name: str, reason: str) -> bool:
    """A table or an archive that was not looked into, or something for people to read that is named as an SBOM."""
    file_name = name.rpartition("/")[2]
    if reason in (EXCLUDED, CLUTTER):
        return False
    if reason in (NO_DOCUMENT, NO_DOCUMENT_INSIDE, NOT_A_FILE) and _TABLE_OR_CLOSED_ARCHIVE.search(file_name):
        return True
    return bool(_NAMED_AS_A_LIST.search(file_name) and _FOR_READING.search(file_name))
