"""Reads a stated licence, be it an SPDX expression, a distribution's own notation or a name, into what it may mean."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kit.caching import text_cache
from kit.model.license_names import Ids, Key, ids_of, key, mentioned_in, with_later_editions
from kit.model.licenses import is_expression

_LONGEST_TEXT, _DEEPEST = 1 << 16, 40
_LONGEST_PLAIN_NAME = 4
"""In words. Beside a longer unknown one, "or" is prose and offers no choice."""
_NOT_STATED = {("n", "a"), *((word,) for word in ("", "noassertion", "none", "unknown", "tbd", "unbekannt"))}
_PART_OF_A_NAME = r"or[ _-](?:\(at your option\) )?(?:any[ -])?(?:later|newer|higher|greater|above|lesser)\b"
_DEBIAN_AND, _OR, _AND = (
    re.compile(rf"[()]|{joint}", re.IGNORECASE)
    for joint in (
        r",\s*+and\s|;",
        rf"(?<=[\s_)])(?!{_PART_OF_A_NAME})or(?=[\s_(])|\|+",
        r"(?<=[\s_)])and(?=[\s_(])(?!\s(?:distribution|conditions|later|disclaimer)\b)|&+",
    )
)
_WITH = re.compile(r"[\s_-](?:with[\s_-]|w/)", re.IGNORECASE)
_LIST_JOINTS = re.compile(r"[,/]|\s\+\s"), re.compile(r"[,/\s]+")
_VERSION = re.compile(r"[0-9.]+\+?")


class License(NamedTuple):
    """One licence in a stated text."""

    name: Key
    ids: Ids
    """Those that it may be."""
    is_variant: bool = False
    """The name only mentions `ids`, so its terms may be others."""
    addition: Key = ()
    """What follows WITH."""

    @property
    def is_stated(self) -> bool:
        return self.name not in _NOT_STATED


class Joined(NamedTuple):
    is_choice: bool
    parts: "tuple[Meaning, ...]"


Meaning = License | Joined
UNREADABLE = License(("",) * 2, frozenset(), is_variant=True)
"""Stands for text that is too long or nested too deeply. It may be any licence."""


@text_cache(4096)
def read(stated: str) -> Meaning:
    return UNREADABLE if len(stated) > _LONGEST_TEXT else _read(" ".join(stated.split()), 0)


def licenses_in(meaning: Meaning) -> Iterator[License]:
    if isinstance(meaning, License):
        yield meaning
    else:
        for part in meaning.parts:
            yield from licenses_in(part)


def is_known(stated: str) -> bool:
    return any(one.ids for one in licenses_in(read(stated)))


def ids_named(name: str, named: License) -> Ids:
    """What someone means who asks for a licence: `GPL-3.0` is `-only` and `-or-later` alike."""
    if named.is_variant:
        return frozenset()
    return named.ids if "only" in name.casefold() else with_later_editions(named.ids)


def _read(text: str, depth: int) -> Meaning:
    if depth > _DEEPEST:
        return UNREADABLE
    text = text.strip(" _,")
    if "::" in text:  # A PyPI classifier.
        text = text.rpartition("::")[2].strip()
    if text.startswith("LicenseRef-") and " " not in text:
        text = _unescaped(text)
    if ids := ids_of(text):
        return License(key(text), ids)
    for joint in _DEBIAN_AND, _OR, _AND:
        if len(texts := _split(text, joint)) > 1:
            parts = tuple(_read(part, depth + 1) for part in _completed(texts))
            return Joined(joint is _OR and _offers_choice(text, parts), parts)
    if text.startswith("(") and text.endswith(")"):
        return _read(text[1:-1], depth + 1)
    base, *additions = _WITH.split(text, maxsplit=1)
    if additions:
        return _with(_read(base, depth + 1), key(additions[0]))
    for joint in _LIST_JOINTS:  # A list does not say whether one may choose, so all of it counts.
        names = [name for name in joint.split(text) if name.strip()]
        if len(names) > 1 and all(map(ids_of, names)):
            return Joined(False, tuple(License(key(name), ids_of(name)) for name in names))
    mentioned = mentioned_in(text)
    return License(key(text), mentioned, is_variant=bool(mentioned))


def _unescaped(ref: str) -> str:
    """Syft writes `(GPLv2+ or AFL) and MIT` as `LicenseRef--GPLv2--or-AFL--and-MIT`."""
    text = re.sub(r"(GPL(?:v[0-9.]+)?)-(?=-|\Z)", r"\1+", ref)
    lost_brackets = "-and-" in text
    text = re.sub(r"-+or-(?!later|lesser)-*", " and " if lost_brackets else " or ", text, flags=re.IGNORECASE)
    return re.sub(r"-+and-(?!distribution)-*", " and ", text, flags=re.IGNORECASE)


def _split(text: str, joint: re.Pattern[str]) -> list[str]:
    """At each joint outside brackets."""
    parts, start, depth = [], 0, 0
    for found in joint.finditer(text):
        if found[0] in "()":
            depth = max(0, depth + (1 if found[0] == "(" else -1))
        elif not depth:
            parts.append(text[start : found.start()])
            start = found.end()
    return [part for part in (*parts, text[start:]) if part.strip()]


def _completed(texts: list[str]) -> Iterator[str]:
    """The `3` of `GPL 2 or 3` is a GPL too."""
    family = ""
    for text in texts:
        if _VERSION.fullmatch("".join(key(text))) and "Ref-" not in text:
            yield f"{family} {text}"
        else:
            family = key(text)[0]
            yield text


def _offers_choice(text: str, parts: tuple[Meaning, ...]) -> bool:
    found = [one for part in parts for one in licenses_in(part)]
    words = (len(one.addition) + (0 if one.ids and not one.is_variant else len(one.name)) for one in found)
    return all(one.is_stated for one in found) and (is_expression(text) or max(words) <= _LONGEST_PLAIN_NAME)


def _with(meaning: Meaning, addition: Key) -> Meaning:
    if isinstance(meaning, License):
        return meaning._replace(addition=addition)
    return meaning._replace(parts=tuple(_with(part, addition) for part in meaning.parts))
