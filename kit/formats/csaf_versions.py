"""The version ranges of CSAF, which are `vers:`, comparisons without a scheme, or prose."""

import re

from kit.caching import text_cache
from kit.model.stated_versions import is_range, is_readable

_LONGEST = 500
_V = r"v?(\d[\w.+~-]*)"
_FILLER = re.compile(r"\b(?:all|any|versions?|releases?|firmware|software)\b", re.IGNORECASE)
_OLDER, _NEWER = "(?:prior|earlier|below|before|older|lower|previous)", "(?:later|newer|above|higher)"
_PHRASES = [
    (re.compile(pattern, re.IGNORECASE), constraints)
    for pattern, constraints in [
        (r"\*?", "*"),
        (rf"(?:{_OLDER}(?: to| than)?|less than) {_V}", r"<\1"),
        (rf"{_V} (?:and|or) {_OLDER}", r"<=\1"),
        (rf"(?:up to and including|through) {_V}", r"<=\1"),
        (rf"{_V} (?:and|or) {_NEWER}", r">=\1"),
        (rf"(?:from )?{_V} (?:through|to|-|up to and including) {_V}", r">=\1|<=\2"),
        (rf"{_V} ?(<=?) ?{_V}", r">=\1|\2\3"),
        (rf"(>=?) ?{_V}(?: and |[ ,|&]*)(<=?) ?{_V}", r"\1\2|\3\4"),
        (rf"([<>]=?) ?{_V}", r"\1\2"),
        (r"v?(\d[\d.]*\.[x*])", r"\1"),
    ]
]
_COMPARISONS = re.compile(rf"(?:[<>!]?=? ?{_V} ?\| ?)+[<>!]?=? ?{_V}", re.IGNORECASE)


@text_cache(4096)
def as_range(stated: str) -> str | None:
    """In `vers:` notation, or None unless every word is understood."""
    if is_range(stated):
        return stated if is_readable(stated) else None
    if len(stated) > _LONGEST or not stated.strip():
        return None
    text = " ".join(_FILLER.sub(" ", stated.replace("≤", "<=").replace("≥", ">=")).split())
    if not text and not re.search(r"(?i)\b(?:all|any)\b", stated):
        return None
    found = (whole.expand(constraints) for phrase, constraints in _PHRASES if (whole := phrase.fullmatch(text)))
    constraints = next(found, text.replace(" ", "") if _COMPARISONS.fullmatch(text) else None)
    return vers if constraints and is_readable(vers := f"vers:generic/{constraints}") else None
