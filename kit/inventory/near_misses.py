"""Packages that did not match but may be meant: whoever asks for log4j must hear of log4j-core and "Apache Log4j"."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable

from kit.inventory.view import View
from kit.model.names import index_form

MOST = 50
"""For each name that was asked for."""
_WORD = re.compile(r"[^\W_]+")
_TELLING_LENGTH = 4
"""A shorter word stands inside too many others."""
_MOST_WORDS = 4


def near_misses(view: View, names: Iterable[str], matched: Container[int]) -> list[str]:
    wanted = filter(None, dict.fromkeys(map(index_form, names)))
    return list(dict.fromkeys(near for name in wanted for near in _near(view, name, matched)))


def _near(view: View, wanted: str, matched: Container[int]) -> list[str]:
    words = _telling_words(wanted)
    packages: defaultdict[str, list[int]] = defaultdict(list)
    searched = words or [wanted]
    for name, number in view.read(lambda db: db.packages.names_with(searched)):
        if number not in matched:
            packages[name].append(number)
    ranked = [(far, len(name), name) for name in packages if (far := _distance(wanted, words, name)) is not None]
    found: dict[str, None] = {}
    for *_, name in sorted(ranked):
        if len(found) == MOST:
            break
        if (used := view.one_in_use(packages[name])) is not None:
            package = view.packages([used])[used]
            # A namesake from another ecosystem shows what sets it apart.
            apart = package.purl.partition("?")[0].rsplit("@", 1)[0] if package.purl and name == wanted else None
            found[apart or package.name] = None
    return list(found)


def _telling_words(wanted: str) -> list[str]:
    """A package's name starts with its project. In prose, the project may stand anywhere."""
    words = _WORD.findall(wanted)[: _MOST_WORDS if " " in wanted else 1]
    return [word for word in words if len(word) >= _TELLING_LENGTH and not word.isdigit()]


def _distance(wanted: str, words: list[str], name: str) -> int | None:
    if wanted in name:
        before, _, after = name.partition(wanted)
        starts_a_word = not before.removesuffix("lib")[-1:].isalnum()
        if starts_a_word and not after[:1].isalpha():
            return 0 if " " in name else 1  # No search for a package's name would turn up the one in prose.
        return 2 if not before or len(wanted) >= _TELLING_LENGTH else None
    shared = len(set(words).intersection(_WORD.findall(name)))
    return 3 + _MOST_WORDS - shared if shared and (" " in wanted or " " in name or name in words) else None
