"""A cache for functions of a document's text, which must not pile up long values from one file after another."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
_MOST_CHARACTERS = 1 << 25


def text_cache(entries: int) -> Callable[[Function], Function]:
    """`lru_cache`, which starts afresh before it takes more than one entry's share of text. A hit costs no more."""
    share = _MOST_CHARACTERS // entries

    def decorate(function: Function) -> Function:
        @lru_cache(entries)
        @wraps(function)
        def cached(*arguments: Any) -> Any:
            first = arguments[0]
            if len(first if len(arguments) == 1 and type(first) is str else repr(arguments)) > share:
                cached.cache_clear()
            return function(*arguments)

        return cast(Function, cached)

    return decorate
