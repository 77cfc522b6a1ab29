"""Finds a small, masked document that fails as a real one did."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from kit.errors.exception import FaultCode
from kit.parsing import compress
from kit.sources import sniff
from kit.support import tree
from kit.support.excerpt import excerpt
from kit.support.masks import as_bytes
from kit.support.original import Original
from kit.support.skeleton import skeleton
from kit.support.symptoms import RawLocation
from kit.support.trial import Trial

_PLAIN_TEXT = re.compile(rb"[\t\r\n -~]*")


def find_reproducer(original: Original, trial: Trial) -> tuple[bytes, RawLocation] | None:
    """A document that has been through the pipeline and showed the original's symptom, and where it did."""
    with suppress(Exception):  # If the search runs out or fails, the bundle is written without a reproducer.
        for tolerant in False, True:
            trial.tolerant = tolerant
            for candidate in chain(_candidates(original.layers, trial), _stock(original)):
                if candidate is not None and (spot := trial.spot(candidate)):
                    return candidate, spot
    return None


def _candidates(texts: list[bytes], trial: Trial) -> Iterator[bytes | None]:
    for text in () if sniff.is_table_name(trial.name) else texts:  # No cell may leave the site.
        with suppress(ValueError, RecursionError):  # A tree cannot hold every broken text, nor any depth.
            if trial.original.symptom.problem == FaultCode.SYNTAX_INVALID:
                for broken in *_held_texts(tree.parse(trial.name, text)), text:
                    yield excerpt(broken, trial)
            if root := tree.parse(trial.name, text):
                yield skeleton(root, trial)


def _held_texts(root: tree.Node | None) -> Iterator[bytes]:
    """Strings near the top that are documents with a broken syntax."""
    for outer in root.children if root else ():
        for node in outer, *outer.children:
            if node.text and sniff.syntax_of(text := as_bytes(node.text)):
                yield text


def _stock(original: Original) -> Iterator[bytes]:
    """For failures that owe nothing to the document's words."""
    starts = (original.data[:length] for length in range(8))
    yield from islice(filter(compress.is_compressed, starts), 1)  # Only the magic number: a stream cut short.
    yield from (b"", b"x\n", b"0\n", b"\0" * 8, b"xxxx\0x\n", b'{"x": 0, "x": 0}\n', b'{"\xff": 0}\n')
    depth = original.limits.max_depth + 1
    match sniff.syntax_of(original.text):
        case "xml":
            yield b"<bom>" + b"<x>" * depth + b"</x>" * depth + b"</bom>\n"
            yield b'<?xml version="1.0"?><!DOCTYPE bom [<!ENTITY x "x">]><bom>&x;</bom>\n'
        case "yaml":
            yield b"spdxVersion: " + b"[" * depth + b"]" * depth + b"\n"
        case _:
            yield b'{"x": ' + b"[" * depth + b"]" * depth + b"}\n"


def as_file(name: str, reproducer: bytes) -> tuple[str, bytes]:
    """The ending and content of its file. What is not plain text is written in hex."""
    if not _PLAIN_TEXT.fullmatch(reproducer):
        return "hex", reproducer.hex(" ").encode() + b"\n"
    root = tree.parse(name, reproducer)
    return root.ending if root else "txt", reproducer


def from_file(name: str, content: bytes) -> bytes:
    return bytes.fromhex(content.decode()) if name.endswith(".hex") else content
