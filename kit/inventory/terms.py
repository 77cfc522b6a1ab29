"""The ways in which what was typed can be read."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.inventory.answer import Query, TermKind
from kit.inventory.fit import VersionTest, of_range, of_version
from kit.inventory.selectors import ByCpe, ByHash, ByLicense, ByName, ByPurl, ByVulnerability, PackageSelector, is_glob
from kit.model import purl
from kit.model.name_forms import carried, without_major

_HASH = re.compile(r"([a-z][\w-]*:)?[0-9a-f]{32,}|adler-?32:[0-9a-f]{8}", re.IGNORECASE)
_SHORTENED_HASH = re.compile(r"(sha|md|blake)[\db_-]+:[0-9a-f]{4,31}", re.IGNORECASE)
_CPE = re.compile(r"cpe:(2\.3:|/)[aho*]?(:.*)?", re.IGNORECASE | re.DOTALL)
_ADVISORY = re.compile(r"(?i:CVE|GHSA)-.*|[A-Z]{2,}-\d{3,}[-:][\w*-]+")
_WITH_RANGE = re.compile(r"(?P<name>[^<>=!~^≤≥]+?)\s*+(?:@\s*+|\s)?(?P<range>(?:[<>=!~^≤≥]|(?<=[@\s])[\[(]?,?v?\d).*)")
_WITH_TAG = re.compile(r"(?P<name>.+)@(?P<version>[^@/]+|vers:.+)")
_SEPARATOR = re.compile(r"[;\n\r\t]|[,|](?!\s*+(?:[<>=!~^≤≥|)\]]|v?\d++(?:[.,)\]]|\Z)))")
"""Not one inside a range."""
_PASTED_ID = re.compile(
    r"(?<![^\s,;|\"'(\[])(?:"
    r"(?i:pkg|cpe):(?:\\.|[^\s,;|\"?])++(?:\?(?:(?![,;|](?i:pkg:|cpe:|CVE-|GHSA-))[^\s\"])*(?<![,;|]))?"
    r"|(?:[a-z][\w-]*:)?[0-9a-fA-F]{32,}(?![^\s,;|\"')\]])"
    r"|[A-Z]{2,}-\d{3,}[-:][\w*?-]+"
    r")|(?<![\w*?.:\]-])(?i:CVE|GHSA)-(?:[\w*?-]|\[[\w!-]+\])+"
)
_FILLER = re.compile(r"\W*(?i:and|or)?\W*")
_DASHED_ID = re.compile(r"(?i:CVE|GHSA)(?:[\u2010-\u2015\u2212-]\w+)+|\b(?i:CVE)[ \xa0]\d{4}\W\d{4,}")
"""As it is copied from a PDF, with a typesetter's hyphens, or from prose, with a space for the first."""
_SELECTORS: dict[TermKind, Callable[[str], PackageSelector]] = {
    "cpe": ByCpe,
    "hash": ByHash,
    "license": ByLicense,
}
_LONGEST_TERM = 2000


class Reading(NamedTuple):
    """One way to take a term."""

    selector: PackageSelector | ByVulnerability
    version: VersionTest | None = None
    """What the term itself asks of the version."""


class Term(NamedTuple):
    text: str
    readings: list[Reading]
    """All are searched. The likeliest comes first."""
    last_resort: ByLicense | None = None
    """Searched if no package answers to the others."""
    fault: KitError | None = None
    """What is wrong with the range in it, unless a package has that very name."""


def of_query(query: Query) -> list[Term]:
    texts = [text.strip() for text in query.terms] or [""]
    if not all(0 < len(text) <= _LONGEST_TERM for text in texts):
        remedy = "Give a package name, glob, purl, CPE, hash, licence or vulnerability id."
        raise KitError(Code.USAGE_INVALID, "The term is empty, or longer than 2,000 characters.", remedy=remedy)
    terms = (term for text in texts for term in _pasted(text, query))
    return list({term.text: term for term in terms}.values())


def _pasted(text: str, query: Query) -> list[Term]:
    """The terms in one argument, which may be a list from an advisory or a spreadsheet."""
    if query.kind in ("name", "license"):
        return [_term(text, query)]
    cleaned = _DASHED_ID.sub(lambda found: re.sub(r"\W", "-", found[0]), text)
    ids, rest = _PASTED_ID.findall(cleaned), _PASTED_ID.sub("\n", cleaned)
    is_divided = _SEPARATOR.search(_PASTED_ID.sub("", cleaned))
    if ids == [text] or not (is_divided or ids[1:] or any(map(_ADVISORY.fullmatch, ids))):
        return [_term(text, query)]
    others = [part.strip(" \"'()" if ids else " ") for part in _SEPARATOR.split(rest) if not _FILLER.fullmatch(part)]
    parts = [_term(part, query) for part in (*ids, *others)]
    if not ids:  # A comma may as well be part of one name.
        whole = _term(text, query)
        whole.readings.extend(reading for part in parts for reading in part.readings)
        return [whole]
    if not (query.kind or _states_its_kind(text)):
        parts[0].readings.extend([Reading(ByName(text)), Reading(ByVulnerability(text))])
    return parts


def _states_its_kind(text: str) -> bool:
    return text[:4].lower() in ("pkg:", "cpe:")


def _term(text: str, query: Query) -> Term:
    if kind := query.kind or (_states_its_kind(text) and ("purl" if text[0] in "pP" else "cpe")):
        return _of_name(text) if kind == "name" else Term(text, list(_readings(kind, text)))
    if _HASH.fullmatch(text) or _SHORTENED_HASH.fullmatch(text):
        return Term(text, [*_readings("hash", text), Reading(ByName(text))])
    as_id, as_license = Reading(ByVulnerability(text)), ByLicense(text, is_guess=True)
    if _ADVISORY.fullmatch(text):
        return Term(text, [as_id, Reading(ByName(text)), Reading(as_license)])
    term = _of_name(text)
    if not text.strip("*"):
        return term
    term.readings.append(as_id)
    if query.version is not None:  # A licence has no version to compare.
        return term
    # zlib and ruby are packages, and Zlib and Ruby also licences.
    if text.islower() and not is_glob(text):
        return term._replace(last_resort=as_license)
    term.readings.append(Reading(as_license))
    return term


def _readings(kind: TermKind, text: str) -> Iterator[Reading]:
    if kind == "vulnerability":
        yield Reading(ByVulnerability(text))
    elif kind == "purl":
        yield from _of_purl(text)
    elif kind == "cpe" and not _CPE.fullmatch(text):
        raise _malformed("The term is no CPE.", "cpe:2.3:a:apache:log4j", text)
    elif kind == "hash" and not _HASH.fullmatch(text):
        raise _malformed("The term is not a whole hash.", "sha256: and all 64 hex digits", text)
    else:
        yield Reading(_SELECTORS[kind](text))


def _of_name(text: str) -> Term:
    readings, fault = [Reading(ByName(text))], None
    if ranged := _WITH_RANGE.fullmatch(text):
        try:
            asked = ranged["range"]
            readings.append(
                Reading(ByName(ranged["name"]), of_version(asked) if asked[0].isalnum() else of_range(asked))
            )
        except KitError as error:
            fault = error if re.search(r"\d", asked) else None
    if (tagged := _WITH_TAG.fullmatch(text)) and not (ranged and tagged["version"].strip() == ranged["range"]):
        readings.append(Reading(ByName(tagged["name"]), of_version(tagged["version"])))
    # Beside a version that it cannot agree with, only a plain one counts: log4j-1.2-api is no log4j.
    if not (ranged or tagged or is_glob(text)) and (inner := carried(text, "none")):
        readings.append(Reading(ByName(inner.name), of_version(inner.version) if inner.version else None))
    if module := without_major(text):  # A module that came late to Go's rule has the version and not the path.
        readings.append(Reading(ByName(module[0]), of_range(f"{module[1]}.*")))
    return Term(text, readings, fault=fault)


def _of_purl(text: str) -> Iterator[Reading]:
    if not (wanted := purl.parse(text)):
        raise _malformed("The term is no purl.", "pkg:maven/org.apache.logging.log4j/log4j-core", text)
    version = of_version(wanted.version) if wanted.version else None
    yield Reading(ByPurl(wanted), version)
    if wanted.type == "golang" and (module := without_major(f"{wanted.namespace or ''}/{wanted.name}")):
        space, _, name = module[0].rpartition("/")
        yield Reading(ByPurl(wanted._replace(namespace=space, name=name)), version or of_range(f"{module[1]}.*"))


def _malformed(message: str, example: str, term: str) -> KitError:
    remedy = f"Write it like {example}, or give `--kind name` to look for a package of this name."
    return KitError(Code.USAGE_INVALID, message, remedy=remedy, term=term)
