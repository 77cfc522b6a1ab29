"""Whether a stated licence may be used under the policy's `deny` and `allow`."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import NamedTuple

from kit.model import license_names
from kit.model.license_names import Ids, Key, choices
from kit.model.license_reading import UNREADABLE, Joined, License, Meaning, ids_named, read
from kit.model.summary import BreachReason

_GRANTS = {"exception", "exceptions", "note"}
"""An addition called so gives further rights. Any other, such as the Commons Clause, may take some away."""


class Breach(NamedTuple):
    reason: BreachReason
    uncertain: bool = False
    """The text has a reading that passes."""


class _Entry(NamedTuple):
    name: Key
    ids: Ids
    addition: Key = ()
    glob: str = ""

    def names(self, name: Key) -> bool:
        return name == self.name or (bool(self.glob) and fnmatchcase("-".join(name), self.glob))

    def is_in(self, name: Key) -> bool:
        """As `Proprietary` is in `Acme proprietary licence`."""
        return not self.ids and f" {' '.join(self.name)} " in f" {' '.join(name)} "


def mistake_in(entry: str) -> str | None:
    """Why a list's entry would not do what its author meant."""
    if _is_glob(entry):
        return None
    named = read(entry)
    if isinstance(named, Joined):
        return "Give one licence in each entry."
    if (named.ids and not named.is_variant) or not named.is_stated or entry.casefold().startswith("licenseref-"):
        return None
    by_folded = {one.casefold().removesuffix("-only"): one.removesuffix("-only") for one in license_names.all_ids()}
    close = get_close_matches(entry.casefold(), by_folded, n=1, cutoff=0.85)
    advice = "To mean the name as it is, put `LicenseRef-` in front."
    return f"The SPDX list has no such licence. Did you mean `{by_folded[close[0]]}`? {advice}" if close else None


class LicenseRules:
    def __init__(self, deny: Sequence[str], allow: Sequence[str]) -> None:
        self._allow = [_entry(text) for text in allow]
        # Whoever refuses "version 3 or later" refuses version 3.
        self._deny = [entry._replace(ids=_with_choices(text, entry.ids)) for text in deny for entry in [_entry(text)]]
        self._allows_missing = any(not License(entry.name, entry.ids).is_stated for entry in self._allow)
        self._denies_missing = any(not License(entry.name, entry.ids).is_stated for entry in self._deny)

    def breach(self, stated: str) -> Breach | None:
        """Of one of a package's licences. The empty text stands for a package that states none."""
        return self._of(read(stated))

    def _of(self, meaning: Meaning) -> Breach | None:
        if isinstance(meaning, License):
            return self._of_one(meaning)
        return _mildest(map(self._of, meaning.parts)) if meaning.is_choice else _worst(map(self._of, meaning.parts))

    def _of_one(self, stated: License) -> Breach | None:
        if stated.name == UNREADABLE.name:
            return Breach("unreadable", uncertain=True)
        if not stated.is_stated:
            return Breach("missing") if self._denies_missing or (self._allow and not self._allows_missing) else None
        if any(entry.names(stated.addition) or entry.is_in(stated.addition) for entry in self._deny if stated.addition):
            return Breach("denied")
        deny = [entry for entry in self._deny if _same_addition(entry.addition, stated.addition) or not entry.addition]
        allow = [entry for entry in self._allow if _same_addition(entry.addition, stated.addition)]
        if stated.addition and any(stated.ids and stated.ids <= entry.ids for entry in allow):
            deny = [entry for entry in deny if entry.addition]  # The entry with the exception is the more precise.
        if not _GRANTS.isdisjoint(stated.addition):
            allow += [entry for entry in self._allow if not entry.addition]
        if any(entry.names(stated.name) for entry in deny if not stated.ids or stated.is_variant):
            return Breach("denied")
        denied = frozenset().union(*(entry.ids for entry in deny))
        if stated.ids and not stated.is_variant:
            allowed = frozenset().union(*(entry.ids for entry in allow)) if self._allow else None
            readings = [_of_id(one, denied, allowed) for one in stated.ids]
            worst = _worst(readings)
            return worst and worst._replace(uncertain=None in readings)
        if any(entry.names(stated.name) for entry in allow):
            return None
        if any(_of_id(one, denied, None) for one in stated.ids) or any(entry.is_in(stated.name) for entry in deny):
            return Breach("denied", uncertain=True)
        return Breach("not_allowed", uncertain=True) if self._allow else None


def _of_id(listed: str, denied: Ids, allowed: Ids | None) -> Breach | None:
    open_to_us = [one for one in choices(listed) if one not in denied]
    if listed in denied or not open_to_us:
        return Breach("denied")
    return Breach("not_allowed") if allowed is not None and allowed.isdisjoint([listed, *open_to_us]) else None


def _worst(breaches: Iterable[Breach | None]) -> Breach | None:
    return min(filter(None, breaches), key=lambda breach: (breach.uncertain, breach.reason), default=None)


def _mildest(breaches: Iterable[Breach | None]) -> Breach | None:
    found = list(breaches)
    return None if None in found else max(filter(None, found), key=lambda breach: (breach.uncertain, breach.reason))


def _same_addition(entry: Key, stated: Key) -> bool:
    """Names leave an exception's version out."""
    return [word for word in entry if not word[0].isdigit()] == [word for word in stated if not word[0].isdigit()]


def _with_choices(entry: str, ids: Ids) -> Ids:
    is_range = "+" in license_names.key(entry)
    return license_names.with_later_editions(frozenset(c for one in ids for c in choices(one))) if is_range else ids


def _is_glob(entry: str) -> bool:
    return "*" in entry


def _entry(text: str) -> _Entry:
    if _is_glob(text):
        glob = text.casefold().strip()
        ids = frozenset(one for one in license_names.all_ids() if fnmatchcase(one.casefold(), glob))
        return _Entry(("*",), ids, glob=glob.removeprefix("licenseref-") if glob != "licenseref-*" else "*")
    named = read(text)
    if isinstance(named, Joined):
        return _Entry(license_names.key(text), frozenset())
    return _Entry(named.name, ids_named(text, named), named.addition)
