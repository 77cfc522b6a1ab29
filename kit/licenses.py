"""The grammar of SPDX licence expressions. Ids are not looked up: that list ages, and an old kit must agree."""

import re
from functools import lru_cache

_TOKEN = re.compile(r"[()]|[^\s()]+")
_ID = re.compile(r"(DocumentRef-[A-Za-z0-9.-]+:)?[A-Za-z0-9.-]+\+?")
_OPERATORS = ("AND", "OR", "WITH")


@lru_cache(maxsize=4096)
def is_expression(text: str) -> bool:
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


def ids_in(text: str) -> list[str]:
    """The licences that an expression mentions. Any other text is one licence's name."""
    if not is_expression(text):
        return [text]
    return [token for token in _TOKEN.findall(text) if token.upper() not in (*_OPERATORS, "(", ")")]
