"""The grammar of SPDX licence expressions. Ids are not looked up: that list ages, and an old kit must agree."""

import re
from collections.abc import Iterable
from itertools import pairwise

from kit.caching import text_cache

NO_ASSERTION = frozenset({"", "NOASSERTION", "NoAssertion", "Noassertion", "noassertion", "NONE", "None", "none"})
"""How SPDX says that it states no value."""
_TOKEN = re.compile(r"[()]|[^\s()]+")
_ID = re.compile(r"(DocumentRef-[A-Za-z0-9.-]+:)?[A-Za-z0-9.-]+\+?")
_LONGEST_EXPRESSION = 1 << 20
"""Longer text is not split: its tokens would take a hundred times its size."""
_OPERATORS = ("AND", "OR", "WITH")


@text_cache(4096)
def is_expression(text: str) -> bool:
    if len(text) > _LONGEST_EXPRESSION:
        return False
    depth, wants_id = 0, True
    for token in _TOKEN.findall(text):
        if wants_id and token == "(":
            depth += 1
        elif not wants_id and token == ")" and depth:
            depth -= 1
        elif not wants_id and token.upper() in _OPERATORS:
            wants_id = True
        elif wants_id and token.upper() not in _OPERATORS and _ID.fullmatch(token):
            wants_id = False
        else:
            return False
    return not wants_id and not depth


@text_cache(4096)
def terms(text: str) -> tuple[str, ...]:
    """The parts of an expression that all apply: `A AND (B OR C)` gives `A` and `B OR C`. Other text is one term.

    One format lists what another joins with AND, so only terms compare equal across them.
    """
    if not is_expression(text):
        return (text.strip(),)
    tokens = [token.upper() if token.upper() in _OPERATORS else token for token in _TOKEN.findall(text)]
    closing, opened = {}, []
    for index, token in enumerate(tokens):
        if token == "(":
            opened.append(index)
        elif token == ")":
            closing[opened.pop()] = index
    found, spans = [], [(0, len(tokens))]
    while spans:
        start, end = spans.pop()
        while closing.get(start) == end - 1:
            start, end = start + 1, end - 1
        outer, index = [], start
        while index < end:
            outer.append(index)
            index = closing.get(index, index) + 1
        cuts = [index for index in outer if tokens[index] == "AND"]
        if cuts and all(tokens[index] != "OR" for index in outer):  # AND binds tighter than OR.
            spans += [(before + 1, after) for before, after in pairwise([start - 1, *cuts, end])]
        else:
            found.append(" ".join(tokens[start:end]).replace("( ", "(").replace(" )", ")"))
    return tuple(sorted(found))


def all_terms(texts: Iterable[str | None]) -> tuple[str, ...]:
    """The distinct terms of several texts, in order, without those that only say that there is none."""
    return tuple(sorted({term for text in texts if text for term in terms(text)} - NO_ASSERTION))


@text_cache(4096)
def checked(expressions: tuple[str | None, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """All the terms, and those of them that break the grammar."""
    kept = all_terms(expressions)
    return kept, tuple(text for text in kept if not is_expression(text))


def ids_in(text: str) -> list[str]:
    """The licences that an expression mentions. Any other text is one licence's name."""
    if not is_expression(text):
        return [text]
    return [token for token in _TOKEN.findall(text) if token.upper() not in (*_OPERATORS, "(", ")")]
