"""Recognises what kind of term was typed."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.inventory.answer import Query, TermKind
from kit.inventory.selectors import ByCpe, ByHash, ByLicense, ByName, ByPurl, ByVulnerability, PackageSelector, is_glob
from kit.model import purl

_HASH = re.compile(r"([a-z][\w-]*:)?[0-9a-f]{32,}|adler-?32:[0-9a-f]{8}", re.IGNORECASE)
_SHORTENED_HASH = re.compile(r"(sha|md|blake)[\db_-]+:[0-9a-f]{4,31}", re.IGNORECASE)
_CPE = re.compile(r"cpe:(2\.3:|/)[aho*]?(:.*)?", re.IGNORECASE | re.DOTALL)
_ADVISORY = re.compile(r"(?i:CVE|GHSA)-.*|[A-Z]{2,}-\d{3,}[-:][\w*-]+")
_WITH_VERSION = re.compile(r"(?P<name>@?[^@<>=!~^\s]++)\s*+(?:@|(?=[<>=!~^])|(?<=\s))(?P<range>[<>=!~^\s]*+v?\d.*)")
_SELECTORS: dict[TermKind, Callable[[str], PackageSelector]] = {
    "name": ByName,
    "cpe": ByCpe,
    "hash": ByHash,
    "license": ByLicense,
}
_LONGEST_TERM = 2000


class Reading(NamedTuple):
    """One way to take a term. It looks for either packages or a vulnerability."""

    packages: tuple[PackageSelector, ...] = ()
    vulnerability: ByVulnerability | None = None
    version: str | None = None
    """A range that was part of the term."""

    @property
    def kind(self) -> TermKind:
        return (self.vulnerability or self.packages[0]).kind


def readings(query: Query) -> list[Reading]:
    """The likeliest first. A search takes the first that anything in the store answers to."""
    term = query.term.strip()
    if not term or len(term) > _LONGEST_TERM:
        remedy = "Give a package name, glob, purl, CPE, hash, licence or vulnerability id."
        raise KitError(Code.USAGE_INVALID, "The term is empty, or longer than 2,000 characters.", remedy=remedy)
    if query.kind:
        return [_reading(query.kind, term)]
    if term[:4].lower() in ("pkg:", "cpe:"):
        return [_reading("purl" if term[0] in "pP" else "cpe", term)]
    if _HASH.fullmatch(term) or _SHORTENED_HASH.fullmatch(term):
        return [_reading("hash", term), _reading("name", term)]
    if _ADVISORY.fullmatch(term):
        return [_reading("vulnerability", term), _reading("name", term), _reading("license", term)]
    return list(_of_plain_word(term, has_range=query.version is not None))


def _of_plain_word(term: str, has_range: bool) -> Iterator[Reading]:
    # zlib and openssl are packages, and Zlib and OpenSSL licences. A licence has no version to compare.
    is_name_only = has_range or is_glob(term) or term.islower()
    yield Reading((ByName(term),) if is_name_only else (ByName(term), ByLicense(term, exact_case=True)))
    yield _reading("vulnerability", term)
    if not has_range:
        yield _reading("license", term)
        if parts := _WITH_VERSION.fullmatch(term):
            yield Reading((ByName(parts["name"]),), version=parts["range"])


def _reading(kind: TermKind, term: str) -> Reading:
    if kind == "vulnerability":
        return Reading(vulnerability=ByVulnerability(term))
    if kind == "purl":
        if not (wanted := purl.parse(term)):
            raise _malformed("The term is no purl.", "pkg:maven/org.apache.logging.log4j/log4j-core", term)
        return Reading((ByPurl(wanted),))
    if kind == "cpe" and not _CPE.fullmatch(term):
        raise _malformed("The term is no CPE.", "cpe:2.3:a:apache:log4j", term)
    if kind == "hash" and not _HASH.fullmatch(term):
        raise _malformed("The term is not a whole hash.", "sha256: and all 64 hex digits", term)
    return Reading((_SELECTORS[kind](term),))


def _malformed(message: str, example: str, term: str) -> KitError:
    remedy = f"Write it like {example}, or give `--kind name` to look for a package of this name."
    return KitError(Code.USAGE_INVALID, message, remedy=remedy, term=term)
