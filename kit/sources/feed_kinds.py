"""Tells an advisory feed from its first bytes."""

import re
from typing import IO, TYPE_CHECKING

from msgspec.structs import replace

from kit.errors.exception import KitError
from kit.errors.retries import is_retryable
from kit.model.feeds import FeedKind
from kit.parsing import compress
from kit.parsing.jsonio import lenient_text
from kit.parsing.limits import Limits
from kit.sources.budget import Budget
from kit.sources.leave_out import left_out_part
from kit.sources.sniff import HEAD_BYTES, holds_json_document

if TYPE_CHECKING:
    from kit.sources.containers import Member

MAX_MEMBERS = 1_000_000
_FIRST_MEMBER = re.compile(r'\s*(?:\[\s*)?\{\s*"([\w$]+)"')
_OSV_MEMBERS = "affected aliases credits database_specific details id modified published references related"
_JSON: list[tuple[FeedKind, str, tuple[str, ...]]] = [
    ("kev", "title catalogVersion count dateReleased vulnerabilities cveID", (r'"cveID"\s*:', r'"dateAdded"\s*:')),
    (
        "nvd",
        "resultsPerPage startIndex totalResults format version timestamp vulnerabilities cve id",
        (r'"NVD_CVE"|"vulnStatus"\s*:|"cve"\s*:\s*\{\s*"(?:id"\s*:\s*"CVE-|configurations")',),
    ),
    ("cve", "dataType dataVersion cveMetadata containers", (r'"CVE_RECORD"|"cveMetadata"\s*:|"(?:cna|adp)"\s*:',)),
    (
        "osv",
        f"{_OSV_MEMBERS} schema_version severity summary upstream withdrawn vulns",
        (
            r'"modified"\s*:\s*"\d{4}-|"(?:ecosystem|introduced)"\s*:',
            r'"(?:affected|aliases|schema_version|withdrawn|details|published)"\s*:',
        ),
    ),
]
"""Each kind, the members that it may begin with, and what must follow. They are compiled only if one is met."""
_BY_FIRST_MEMBER = {
    member: [(kind, signs) for kind, own, signs in _JSON if member in own.split()]
    for _, members, _ in _JSON
    for member in members.split()
}
_TABLE = re.compile(
    r'\s*(?:(?P<kev>"?cveID"?[,;\t][^\r\n]*\bdateAdded\b)|(?:"?#[^\r\n]*[\r\n]+)?(?P<epss>"?cve"?[,;\t]"?epss\b))',
    re.IGNORECASE,
)
_LEAD_BYTES = 512
_YAML_NAME = re.compile(rf"\.ya?ml({compress.SUFFIX_PATTERN})?$", re.IGNORECASE)
_OSV_IN_YAML = r"""(?m)^[- ]*["']?(?:modified["']?:\s+["']?\d{4}-|(?:ecosystem|introduced)["']?:\s)"""


def feed_kind(head: bytes) -> FeedKind | None:
    """`head` is the decompressed start of a file. Quick for a document, since each one is asked about."""
    lead = lenient_text(head[:_LEAD_BYTES])
    if table := _TABLE.match(lead):
        return "kev" if table["kev"] else "epss"
    first = _FIRST_MEMBER.match(lead)
    if not (first and (candidates := _BY_FIRST_MEMBER.get(first[1]))):
        return None
    text = lenient_text(head[:HEAD_BYTES])
    kinds = (kind for kind, signs in candidates if all(re.search(sign, text) for sign in signs))
    kind = next(kinds, None)
    return None if kind and holds_json_document(head) else kind


def is_yaml(name: str) -> bool:
    return bool(_YAML_NAME.search(name))


def given_kind(name: str, head: bytes) -> FeedKind | None:
    """Of a file that was given as a feed. Some databases publish OSV records in YAML."""
    if is_yaml(name) and re.search(_OSV_IN_YAML, lenient_text(head)):
        return "osv"
    return feed_kind(head)


def is_feed(start: bytes) -> bool:
    """`start` is as the file has it, compressed or not."""
    return bool(feed_kind(compress.content_head(start, HEAD_BYTES) or b""))


def is_zip_of_feeds(stream: IO[bytes], size: int, limits: Limits) -> bool:
    """Whether it holds nothing else. The first other member ends the look."""
    from kit.sources.containers import damage_as_error

    try:
        with damage_as_error():
            members = feed_members(stream, size, limits)
            return bool(members) and all(each.open and is_feed(each.open().read(HEAD_BYTES)) for each in members)
    except KitError as error:  # Reading it as an archive names the cause.
        if is_retryable(error.code):
            raise
        return False


def feed_members(stream: IO[bytes], size: int, limits: Limits) -> "list[Member]":
    """A feed's zip has a member for each record, so far more than a delivery."""
    from kit.sources.containers import zip_members

    limits = replace(limits, max_archive_members=max(limits.max_archive_members, MAX_MEMBERS))
    return [each for each in zip_members(stream, Budget(limits, size)) if not left_out_part("", each.path, ())]
