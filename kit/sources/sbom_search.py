"""Looks through an archive for an SBOM, without keeping what it reads."""

import re
from collections.abc import Iterable
from typing import IO

from kit.errors.exception import KitError
from kit.errors.retries import is_retryable
from kit.model.policy import Policy
from kit.parsing import compress
from kit.parsing.limits import MIB
from kit.sources import sniff
from kit.sources.budget import Budget, check_nesting
from kit.sources.component_lists import may_be_list
from kit.sources.containers import Member, content_of, damage_as_error, members
from kit.sources.input_file import FileStart, look
from kit.sources.leave_out import left_out_part
from kit.sources.provider_files import is_provider_file

_SBOM_NAME = re.compile(r"(^|[^a-z])(sbom|cdx|cyclonedx|spdx|vex)([^a-z][^/]*)?$|(^|[/._-])bom\.json", re.IGNORECASE)
_JSON_NAME = re.compile(r"\.(nd)?jsonl?(\.\w+)?$", re.IGNORECASE)


class SbomSearch:
    """Tells a delivery from a release archive, whose `package.json` and `pom.xml` are nobody's SBOM."""

    def __init__(self, budget: Budget, depth: int, policy: Policy) -> None:
        check_nesting(depth)
        self._budget, self._depth, self._policy = budget, depth, policy
        self._signs = False
        self._likely = self._others = 0

    @property
    def is_delivery(self) -> bool:
        """It has something like an SBOM, or nothing but JSON files and failed downloads of archives."""
        return self._signs or (self._likely > 0 and not self._others)

    def may_matter(self, member: Member, stream: IO[bytes]) -> bool:
        """Whether the member may be or hold a document. Raises if it cannot be read."""
        seen = look(member.path, stream)
        is_stand_in = seen.kind == "other" and sniff.is_archive_name(member.path)
        if is_stand_in or (seen.kind == "document" and _JSON_NAME.search(member.path)):
            self._likely += 1
        else:
            self._others += 1
        if seen.kind == "other":  # Source code has Git LFS pointers and test files under archives' names.
            self._signs |= is_stand_in and bool(_SBOM_NAME.search(member.path))
            return is_stand_in
        if seen.kind == "table":
            is_list = may_be_list(stream, seen, self._policy)
            self._signs |= is_list
            return is_list or is_provider_file(member.path, seen.start)  # Reading it gives the reason to skip it.
        if seen.kind == "document":
            self._search(member, stream, seen)
            return True
        inner = SbomSearch(self._budget, self._depth + 1, self._policy)
        inner.take(members(stream, seen, self._budget, seekable=False))
        self._signs |= inner.is_delivery
        return inner.is_delivery or sniff.is_document_name(member.path)

    def unreadable(self, error: KitError) -> None:
        """A member that cannot be read may be an SBOM. It gets its own verdict, unless the fault is the archive's."""
        if is_retryable(error.code):
            raise error
        self._budget.spend()
        self._signs = True

    def take(self, listed: Iterable[Member]) -> None:
        for member in listed:
            if member.open and not left_out_part("", member.path, ()):
                try:
                    with damage_as_error():
                        self.may_matter(member, member.open())
                except KitError as error:
                    self.unreadable(error)

    def _search(self, member: Member, stream: IO[bytes], seen: FileStart) -> None:
        limits, compressed = self._budget.limits, compress.is_compressed(seen.start)
        limits.check("max_document_bytes", member.size)
        self._signs |= bool(_SBOM_NAME.search(member.path))
        if self._signs and not compressed:
            return
        # A compressed document is read to its end, so that many small bombs count as one.
        content, size, overlap = content_of(stream, seen), 0, b""
        while (compressed or not self._signs) and (chunk := content.read(MIB)):
            size += len(chunk)
            self._budget.spend(len(chunk) if compressed else 0)
            self._budget.check_held(size)
            self._signs = self._signs or sniff.bears_signs(overlap + chunk)
            overlap = chunk[-4096:]
