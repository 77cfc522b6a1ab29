"""Keeps a site's own sensitive words out of a bundle."""

import html
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing.jsonio import lenient_text
from kit.parsing.limits import Limits
from kit.support import contents
from kit.support.original import layers

_HASH = re.compile(r"[0-9a-f]{32,64}")
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["/\\nrt])++')
_BY_CHANCE = 12
"""A shorter run of hex digits, such as `face`, may turn up in any hash."""


def require_absent(words: Iterable[str], files: dict[str, bytes], limits: Limits) -> None:
    """Raise if a file holds one of the words, in any letter case and even inside another word."""
    denied = {word: _folded(word).strip() for word in words if word.strip()}
    for name, content in files.items() if denied else ():
        for text in map(_folded, _readings(name, content, limits)):
            for word, folded in denied.items():
                if folded in text and (len(folded) >= _BY_CHANCE or folded in _HASH.sub("\n", text)):
                    raise KitError(
                        Code.USAGE_INVALID,
                        "The bundle was not written, because it would hold a denied word.",
                        remedy="Leave out `--include-names` and `--include-inputs`, or choose other documents with "
                        "`ingest-kit bundle create ID`. A word that the kit itself uses cannot be kept out.",
                        word=word,
                        foundIn=name,
                    )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _readings(name: str, content: bytes, limits: Limits) -> Iterator[str]:
    """An included input may be compressed, enveloped, in UTF-16 or written with escapes."""
    if not name.startswith(contents.INPUTS):
        yield content.decode()
        return
    for layer in layers(content, limits) or [content]:
        text = lenient_text(layer)
        yield text
        if not text.isascii():
            yield layer.decode("latin-1")
        if "\\" in text or "&" in text:
            yield html.unescape(_JSON_ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text))
