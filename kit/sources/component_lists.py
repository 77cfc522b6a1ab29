"""Tells a table that may list components from one that is skipped."""

from typing import IO

from kit.errors.exception import KitError
from kit.errors.retries import is_retryable
from kit.model.columns import Headings
from kit.model.policy import Policy
from kit.parsing import compress, tables
from kit.sources import sniff
from kit.sources.input_file import FileStart


def may_be_list(stream: IO[bytes], seen: FileStart, policy: Policy) -> bool:
    """For a file whose start was just read. A workbook that cannot be read may be one, and gets its verdict."""
    headings, limits = Headings(policy.list_columns), policy.limits
    head = compress.content_head(seen.start, sniff.HEAD_BYTES) or b""
    if not head.startswith(sniff.WORKBOOK_STARTS):
        return headings.delimiter(head) is not None
    try:
        data = seen.start + stream.read(limits.max_document_bytes)
        limits.check("max_document_bytes", len(data))
        return headings.first(tables.workbook_rows(compress.decompress(data, limits), limits)) is not None
    except KitError as error:
        if is_retryable(error.code):
            raise
        return True
