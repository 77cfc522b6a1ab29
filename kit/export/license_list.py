"""The SPDX licence list. Reading accepts any id, but the official formats allow only those on the list."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

import msgspec

from kit.model import licenses

_OWN_ID = re.compile(r"LicenseRef-[A-Za-z0-9.-]+")


@cache
def listed_ids() -> frozenset[str]:
    schema = files("cyclonedx.schema._res").joinpath("spdx.SNAPSHOT.schema.json").read_bytes()
    return frozenset(msgspec.json.decode(schema)["enum"])


def all_of(terms: Sequence[str]) -> str:
    return " AND ".join(f"({term})" if " OR " in term and len(terms) > 1 else term for term in terms)


def is_own_id(name: str) -> bool:
    return _OWN_ID.fullmatch(name) is not None


@lru_cache(maxsize=4096)
def is_official_expression(text: str) -> bool:
    """Whether other tools can parse it: listed or `LicenseRef-` ids, and operators in upper case."""
    if not licenses.is_expression(text):
        return False
    words = set(re.split(r"[\s()]+", text)) - {"", "AND", "OR", "WITH"}
    return all(word.removesuffix("+") in listed_ids() or is_own_id(word) for word in words)
