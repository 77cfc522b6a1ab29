"""A failed document's own bytes, read only if they are needed. Nothing here leaves the site as it is."""

import re
from collections.abc import Callable
from functools import cache, cached_property

import msgspec

from kit.errors.exception import KitError
from kit.formats import document, registry, wrappers
from kit.formats.document import Document
from kit.parsing import compress, jsonio
from kit.parsing.envelope import open_envelope
from kit.parsing.limits import Limits
from kit.sources import sniff
from kit.store.pending import ArrivalHashes
from kit.store.table import unpacked
from kit.support import tree
from kit.support.redaction import anonymous_name

Blobs = Callable[[str], bytes]
"""Gives the bytes that have this hash, packed as the store holds them."""
_FIRST_WORD = re.compile(rb"[A-Za-z_]+")
_OPENING_BYTES = 256


class Original:
    def __init__(self, hashes: ArrivalHashes, blobs: Blobs, limits: Limits) -> None:
        self.hashes = hashes
        self.name = anonymous_name(hashes.input)
        self.blobs = cache(blobs)
        self.limits = limits

    def file(self, blob_hash: str) -> bytes:
        """The document or one of its side files."""
        return unpacked(self.blobs(blob_hash), blob_hash)

    @cached_property
    def data(self) -> bytes:
        """Empty if the store's copy is damaged, so that the bundle is still written."""
        try:
            return self.file(self.hashes.hash)
        except KitError:
            return b""

    def opening(self) -> bytes:
        """The first word, which is far cheaper to get than the format."""
        head = compress.content_head(self.blobs(self.hashes.hash), _OPENING_BYTES) or b""
        found = _FIRST_WORD.search(self.text[:_OPENING_BYTES] if compress.is_compressed(head) else head)
        return found[0] if found else b""

    @cached_property
    def layers(self) -> list[bytes]:
        return layers(self.data, self.limits)

    @property
    def text(self) -> bytes:
        return self.layers[0] if self.layers else b""

    def format(self) -> str | None:
        """For JSON its format, where it has a format's marks. Otherwise its syntax."""
        syntax = sniff.syntax_of(self.text)
        if syntax != "json":
            return syntax
        try:
            return registry.identify(wrappers.unwrap(_top_level(self.text), self.limits)).name
        except (KitError, ValueError, RecursionError):
            return syntax

    def is_position(self, tokens: list[str]) -> bool:
        return tree.is_position(self._tree, tokens)

    @cached_property
    def _tree(self) -> tree.Node | None:
        return tree.parse(self.name, self.text)


def _top_level(text: bytes) -> Document:
    """Faster than `document.parse`, as it skips the checks that the pipeline has made already."""
    text = jsonio.to_utf8(text)
    return Document("json", text, msgspec.json.decode(text, type=jsonio.Members))


def layers(data: bytes, limits: Limits) -> list[bytes]:
    """An envelope's payload, then the decompressed file: each is a document by itself."""
    texts: list[bytes] = []
    try:
        texts.append(compress.decompress(data, limits))
        if b'"payloadType"' in texts[0] or b'"base64Signature"' in texts[0] or b"\0" in texts[0][:4]:
            envelope = open_envelope(document.parse(".json", texts[0], limits).members, limits)
            texts[:0] = [envelope.payload] if envelope else []
    except (KitError, ValueError):
        pass
    return texts
