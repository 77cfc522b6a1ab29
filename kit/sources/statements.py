"""What a file's in-toto statements are for, as far as can be told before their signatures are verified."""

import re

from kit.errors.exception import KitError
from kit.parsing.envelope import InTotoStatement, envelopes_in, statement_in
from kit.parsing.limits import Limits

_DOCUMENT_PREDICATE = re.compile("cyclonedx|spdx|syft|vex|vuln|csaf|sarif|bom", re.IGNORECASE)
_PROVENANCE = re.compile(r"https://(slsa\.dev|in-toto\.io|sigstore\.dev/cosign/sign|github\.com/npm/attestation)/")


def statements_in(text: bytes, limits: Limits | None = None) -> list[InTotoStatement | None] | None:
    """One for each envelope, None where the payload is something else. None as a whole if the file is broken."""
    try:
        return [statement_in(envelope) for envelope in envelopes_in(text, limits or Limits())]
    except KitError:
        return None


def holds_document(statement: InTotoStatement) -> bool:
    return bool(_DOCUMENT_PREDICATE.search(statement.predicate_type))


def is_provenance(statement: InTotoStatement) -> bool:
    return bool(_PROVENANCE.match(statement.predicate_type)) and not holds_document(statement)
