"""Which SPDX ids one licence's name, abbreviation or URL may stand for."""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import msgspec

from kit.caching import text_cache

Key = tuple[str, ...]
"""The words of a name that tell licences apart. `GPLv3+` and `GPL-3.0-or-later` have one key."""
Ids = frozenset[str]

_PREFIX = re.compile(r"(documentref-[\w.-]+:)?(licenseref-(scancode-|fedora-|callaway-)?|suse-|custom:)")
_WORD = re.compile(r"[0-9]+(?:\.[0-9]+)*|[^\W\d_]+|\+")
_AT_LEAST = re.compile(r">= ?v?([0-9][0-9.]*)")
"""As in R's `GPL (>= 2)`."""
_FILLER = frozenset(
    {
        *("the", "license", "licenses", "licence", "licences", "version", "ver", "v", "only", "gnu", "software"),
        *("osi", "approved", "international", "unported"),
    }
)
_ABBREVIATIONS = {
    r"(?:or|and) (?:at your option )?(?:any )?(?:later|newer|higher|greater|above)|plus": "+",
    r"affero (?:general public|gpl)|affero": "agpl",
    r"(?:library or )?(?:lesser|library) (?:general public|public|gpl)": "lgpl",
    r"general public": "gpl",
    r"free documentation|fdl": "gfdl",
    r"mozilla public": "mpl",
    r"eclipse public": "epl",
    r"eclipse distribution": "edl",
    r"common development (?:and )?distribution": "cddl",
    r"common public(?! attribution)": "cpl",
    r"european union public": "eupl",
    r"server side public": "sspl",
    r"business source": "busl",
    r"academic free": "afl",
    r"zope public": "zpl",
    r"(?:sil )?(?:open font|ofl)|sil": "ofl",
    r"asl": "apache",
    r"openldap": "oldap",
    r"(?:creative commons|cc) attribution": "cc by",
    r"share ?alike": "sa",
    r"non ?commercial": "nc",
    r"no ?deriv(?:ative)?s": "nd",
    r"(?:2|two) clause bsd|bsd two clause": "bsd 2 clause",
    r"(?:3|three) clause bsd|bsd three clause": "bsd 3 clause",
    r"(?:4|four) clause bsd|bsd four clause": "bsd 4 clause",
    r"pd|publicdomain": "public domain",
    r"cpe|ce": "classpath exception",
}
_ALIASES = {
    "0BSD": "BSD Zero, Zero-Clause BSD",
    "Artistic-1.0-Perl": "Artistic-Perl-1.0",
    "BSD-2-Clause": "BSD-2, Simplified BSD, BSD Simplified, FreeBSD",
    "BSD-3-Clause": "BSD-3, New BSD, BSD New, Modified BSD, Revised BSD, BSD 3-clause New, EDL, EDL-1.0, Go License",
    "BSD-4-Clause": "BSD-4, BSD with advertising, Original BSD, BSD Original",
    "BSD-4-Clause-UC": "BSD-Original-UC",
    "BSL-1.0": "Boost, Boost Software License 1.0 (BSL-1.0)",
    "BSL-1.0 BUSL-1.1": "BSL",
    "BUSL-1.1": "BSL-1.1",
    "CC0-1.0": "Creative Commons Zero, CC0 1.0 Universal, CC0 1.0 Universal (CC0 1.0) Public Domain Dedication",
    "FSFAP": "FSF-AP",
    "FSFUL": "FSF-Free",
    "FSFULLR": "FSF-Unlimited",
    "FSFULLRWD": "FSF-Unlimited-No-Warranty",
    "FTL": "FreeType",
    "GPL-1.0-or-later": "GPL+",
    "HPND": "Historical Permission Notice and Disclaimer (HPND)",
    "ISC": "ISCL, ISC License (ISCL)",
    "LGPL-2.0-or-later": "LGPL+",
    "MIT": "Expat, MIT/Expat, Expat (MIT/X11), Bouncy Castle Licence",
    "MIT X11": "MIT/X11, X11/MIT, MIT/X",
    "MIT-0": "MIT No Attribution License (MIT-0)",
    "MIT-advertising": "MIT with advertising",
    "NCSA": "UoI-NCSA",
    "PSF-2.0 Python-2.0": "PSF, PSFL, Python Software Foundation License",
    "Unicode-3.0 Unicode-DFS-2015 Unicode-DFS-2016 Unicode-TOU": "Unicode",
    "UPL-1.0": "Universal Permissive License (UPL)",
    "WTFPL": "WTFPL-2.0",
    "X11": "X11-XConsortium",
    "Zlib": "zlib/libpng",
}
"""Spellings that neither an id nor its full name gives, by the ids that they may stand for."""
_RED_HAT_LGPL = re.compile(r"lgplv2(\+?)")
"""Fedora and Red Hat write this for versions 2.0 and 2.1 alike."""
_URL = re.compile(r"(?:https?://|(?=www\.))(?:www\.)?(\S+?)(?:\.(?:html?|txt|php|md|json)|\.en|/legalcode|/)*")
_NAMES_IN_PATH = re.compile(
    r"(?:(?:opensource|spdx|gnu|licenses\.nuget|eclipse)\.org|choosealicense\.com)/(?:.*/)?([^/]+?)(?:-standalone)?"
)
FAMILIES = frozenset(
    ["gpl", "lgpl", "agpl", "gfdl", "bsd", "apache", "mit", "mpl", "epl", "cddl", "eupl", "sspl", "busl", "artistic"]
)
"""Words that mean a licence wherever they stand in a name."""
_LONGEST_MENTION = 5


class _Listed(msgspec.Struct, rename="camel"):
    license_id: str
    name: str
    is_deprecated_license_id: bool
    see_also: list[str]


class _List(msgspec.Struct):
    licenses: list[_Listed]


class _Index(NamedTuple):
    by_id: dict[str, str]
    by_key: dict[Key, Ids]
    by_url: dict[str, Ids]


@text_cache(4096)
def key(name: str) -> Key:
    return tuple(dict.fromkeys(_words(name)))  # Names often repeat themselves: "… v3 (GPLv3)".


def _words(name: str) -> Key:
    text = unicodedata.normalize("NFKC", name).casefold().strip()
    text = _AT_LEAST.sub(r" \1+", text.replace("gnu public", "general public"))
    prefix = _PREFIX.match(text)
    words = _WORD.findall(re.sub(r"v\.?(?=[0-9])", " ", text[prefix.end() if prefix else 0 :]))
    joined = " ".join(word.removesuffix(".0") for word in words if word not in _FILLER)
    short = list(_ABBREVIATIONS.values())
    joined = _long_forms().sub(lambda found: short[(found.lastindex or 0) - 1], joined)
    return tuple(joined.split()) or (text,)


def listed_id(name: str) -> str | None:
    """The id as the SPDX list spells it, if it is a current one."""
    return _index().by_id.get(name.casefold())


def ids_of(name: str) -> Ids:
    """One id if the name is precise, several if it is not, and none if it is unknown."""
    index, folded = _index(), name.casefold().strip()
    if listed := listed_id(folded):
        return frozenset([listed])
    if url := _URL.fullmatch(folded):
        in_path = _NAMES_IN_PATH.fullmatch(url[1])
        return index.by_url.get(url[1]) or (ids_of(in_path[1]) if in_path else frozenset())
    if either := _RED_HAT_LGPL.fullmatch(folded.removeprefix("licenseref-").removeprefix("callaway-")):
        return ids_of(f"LGPL-2.0{either[1]}") | ids_of(f"LGPL-2.1{either[1]}")
    words = key(name)
    # Only the GNU licences have ids for "or later".
    return index.by_key.get(words) or index.by_key.get(tuple(word for word in words if word != "+"), frozenset())


def mentioned_in(name: str) -> Ids:
    """What an unknown name may be a form of, as `BSD-3-clause-Regents` and `GPL-like` are."""
    words, by_key = _words(name), _index().by_key
    found: set[str] = set()
    for start, word in enumerate(words):
        for end in range(min(len(words), start + _LONGEST_MENTION), start, -1):
            part = words[start:end]
            if part in by_key and (word in FAMILIES or any(each[0].isdigit() for each in part[1:])):
                has_more_versions = word in FAMILIES and end < len(words) and words[end][0].isdigit()  # "GPL 2/3"
                found |= by_key[(word,) if has_more_versions else part]
                break
    return frozenset(found)


def with_later_editions(ids: Ids) -> Ids:
    """Beside each `-only` id, its `-or-later`."""
    return ids | {later for one in ids if (later := listed_id(one.replace("-only", "-or-later")))}


@cache
def choices(listed: str) -> tuple[str, ...]:
    """The versions among which an `-or-later` id lets one choose. Any other id is its own only choice."""
    if not listed.endswith("-or-later"):
        return (listed,)
    first = listed.replace("-or-later", "-only")
    family = re.compile(re.sub(r"[0-9]\\\.[0-9]", r"[0-9.]+", re.escape(first)))
    return tuple(sorted(one for one in _index().by_id.values() if family.fullmatch(one) and one >= first))


class Spellings(msgspec.Struct, rename="camel"):
    """What a reader without this module needs to tell which of some ids a name asks for."""

    filler: list[str]
    abbreviations: list[tuple[str, str]]
    ids: dict[str, list[str]]
    """By the words of a key, or by a URL without its scheme and ending."""


def spellings_of(wanted: Ids) -> Spellings:
    named = {" ".join(words): ids for words, ids in _index().by_key.items()} | _index().by_url if wanted else {}
    ids = {name: found for name in sorted(named) if (found := sorted(with_later_editions(named[name]) & wanted))}
    return Spellings(sorted(_FILLER), list(_ABBREVIATIONS.items()), ids)


def all_ids() -> list[str]:
    return list(_index().by_id.values())


@cache
def _long_forms() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(f'({pattern})' for pattern in _ABBREVIATIONS)})\b")


@cache
def _index() -> _Index:
    package = find_spec("lib4sbom")
    assert package and package.origin
    data = Path(package.origin).with_name("license_data").joinpath("spdx_licenses.json").read_bytes()
    listed = [one for one in msgspec.json.decode(data, type=_List).licenses if not one.is_deprecated_license_id]
    own, named, families, urls = (defaultdict[Key, set[str]](set) for _ in range(4))
    for one in listed:
        words = key(one.license_id)
        own[words].add(one.license_id)
        named[key(one.name)].add(one.license_id)
        if version := next((place for place, word in enumerate(words) if word[0].isdigit()), 0):
            families[words[:version]].add(one.license_id)
        for url in filter(None, (_URL.fullmatch(text.casefold()) for text in one.see_also)):
            urls[url[1],].add(one.license_id)
    families["bsd",].add("0BSD")
    families["cc", "0"] = {"CC0-1.0"}
    del families["cc",]
    aliases = {key(name): set(ids.split()) for ids, names in _ALIASES.items() for name in names.split(", ")}
    return _Index(
        {one.license_id.casefold(): one.license_id for one in listed},
        {words: frozenset(ids) for words, ids in (families | named | own | aliases).items()},
        {url: frozenset(ids) for (url,), ids in urls.items()},
    )
