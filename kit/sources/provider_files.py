"""The lists that a CSAF provider publishes beside its advisories. They hold none themselves."""

import re

from kit.parsing.jsonio import lenient_text

_START_BYTES = 512
_METADATA_BYTES = 1 << 20
_METADATA = re.compile(r"(?:^|/)(?:provider-metadata|aggregator)\.json\Z", re.IGNORECASE)
_METADATA_MARK = re.compile(r'"(?:metadata|aggregator)_version"\s*:')
_CHANGES = re.compile(r"(?:^|/)(?:changes|deletions|releases)\.csv\Z", re.IGNORECASE)
_CHANGE = re.compile(r'\s*+(?:"?[^",\r\n]+\.json"?,"?\d{4}-\d\d-\d\d|\Z)')
_ROLIE = re.compile(
    r'\s*\{\s*"(?:feed"\s*:\s*\{\s*"(?:id|title|link|category|updated|entry)'
    r'|service"\s*:\s*\{\s*"workspace|categories"\s*:\s*\{\s*"category)"'
)


def is_provider_file(name: str, data: bytes) -> bool:
    """Its metadata, a list of changes, or a ROLIE feed, service or category document."""
    if _METADATA.search(name):
        return bool(_METADATA_MARK.search(lenient_text(data[:_METADATA_BYTES])))
    return bool((_CHANGE if _CHANGES.search(name) else _ROLIE).match(lenient_text(data[:_START_BYTES])))
