"""The one JSON reader and the one canonical writer."""

import codecs
import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import astuple

from kit.errors import KitError, syntax_error
from kit.limits import MIB, Limits

Members = dict[str, Raw]
"""A JSON object whose syntax is checked and whose values are not yet decoded."""

encode = msgspec.json.Encoder(order="deterministic").encode
_ITEMS_PER_PIECE = 2000


def encode_in_pieces(value: Struct) -> Iterator[bytes]:
    """The bytes of `encode`, without holding them all at once. `value` must have no fields that it omits."""
    for position, (name, member) in enumerate(zip(value.__struct_encode_fields__, astuple(value), strict=True)):
        yield b'%b"%b":' % (b"," if position else b"{", name.encode())
        if not isinstance(member, list) or len(member) <= _ITEMS_PER_PIECE:
            yield encode(member)
            continue
        for start in range(0, len(member), _ITEMS_PER_PIECE):
            yield (b"," if start else b"[") + encode(member[start : start + _ITEMS_PER_PIECE])[1:-1]
        yield b"]"
    yield b"}"


def pretty(value: Any) -> bytes:
    return msgspec.json.format(encode(value), indent=2) + b"\n"


def pointer_token(key: str | int) -> str:
    return str(key).replace("~", "~0").replace("/", "~1")


def to_utf8(data: bytes) -> bytes:
    """Text in any Unicode encoding, as UTF-8 without a byte order mark."""
    encoding = json.detect_encoding(data)
    try:
        return data if encoding == "utf-8" else data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        raise encoding_error(data, encoding) from error


def lenient_text(data: bytes) -> str:
    """Text in any Unicode encoding, with a replacement for each bad byte. For a look at it, never for a record."""
    return data.decode(json.detect_encoding(data), errors="replace")


def encoding_error(data: bytes, encoding: str = "utf-8") -> KitError:
    """The error for text that holds bytes outside its encoding, at the first of them."""
    before = data.decode(encoding, errors="replace").partition("\ufffd")[0].encode()
    message = "This byte is not valid Unicode text. Save the file as UTF-8."
    return syntax_error("text", message, *position(before, len(before)))


def position(text: bytes, offset: int) -> tuple[int, int]:
    """Line and column, counted from 1, of a byte offset."""
    start = text.rfind(b"\n", 0, offset) + 1
    return text.count(b"\n", 0, offset) + 1, len(text[start:offset].decode(errors="replace")) + 1


class _Key:
    """Equal only to itself, so that a repeated member name stays visible."""

    __slots__ = ("name",)

    def __init__(self, _type: type, name: str) -> None:
        self.name = name


_top_level = msgspec.json.Decoder(dict[_Key, Raw] | list[Raw], dec_hook=_Key).decode
_AS_PARENTHESES = bytes.maketrans(b"[{]}", b"(())")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b"[{]}"))
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_OFFSET = re.compile(r"\(byte (\d+)\)$")
_CAUSES = [  # By the last mark before the fault, a bar, and what stands at the fault.
    (rb".?\|(//|/\*|#)", "JSON has no comments."),
    (rb"\|", "Other text comes before the document."),
    (rb",\|[\]}]", "A comma follows the last item."),
    (rb".\|-?(NaN|Infinity)", "JSON has no NaN or Infinity."),
    (rb".\|('|\xe2\x80[\x9c\x9d])", "JSON takes only straight double quotes."),
    (rb".\|[\x00-\x1f]", "A line break, tab or other control character stands here unescaped."),
]


def parse(text: bytes, limits: Limits) -> Members | list[Raw]:
    """Check the syntax and nesting of a JSON object or array in UTF-8, and split its top level."""
    try:
        if not text.isascii():  # In pieces, since the whole as text takes up to four times the memory.
            deque(codecs.iterdecode((text[at : at + MIB] for at in range(0, len(text), MIB)), "utf-8"), maxlen=0)
        top = _top_level(text)
    except UnicodeDecodeError as error:
        raise encoding_error(text) from error
    except msgspec.ValidationError as error:
        raise syntax_error("JSON", "A document must be an object or an array.", 1, 1) from error
    except msgspec.DecodeError as error:
        raise _syntax_error(text, error) from error
    except RecursionError:
        limits.check("max_depth", limits.max_depth + 1)
    _check_depth(text, limits)
    if isinstance(top, list):
        return top
    members = {key.name: value for key, value in top.items()}
    if len(members) < len(top):  # Readers disagree on which one counts, and either choice would lose the other.
        raise syntax_error("JSON", "A top-level member occurs twice.", 1, 1)
    return members


def _syntax_error(text: bytes, error: msgspec.DecodeError) -> KitError:
    found = _OFFSET.search(str(error))
    if not found:
        return syntax_error("JSON", "The text ends too early: the file was cut short.", *position(text, len(text)))
    if "trailing characters" in str(error):
        return syntax_error("JSON", "Other text follows the document.", *position(text, int(found[1]) - 1))
    offset = int(found[1])
    around = text[max(offset - 200, 0) : offset].rstrip()[-1:] + b"|" + text[offset : offset + 9]
    cause = next((cause for start, cause in _CAUSES if re.match(start, around)), "This character is not valid here.")
    return syntax_error("JSON", cause, *position(text, offset))


def _check_depth(text: bytes, limits: Limits) -> None:
    # Leaving strings in is many times faster, and right unless they hold unbalanced brackets.
    if _depth(text, limits.max_depth) > limits.max_depth:
        limits.check("max_depth", _depth(_STRING.sub(b"", text), limits.max_depth))


def _depth(text: bytes, stop_after: int) -> int:
    brackets, depth = text.translate(_AS_PARENTHESES, _NOT_STRUCTURE), 0
    while depth <= stop_after and b"()" in brackets:
        brackets, depth = brackets.replace(b"()", b""), depth + 1
    return depth


def peek(value: Raw | None, kind: Any = str) -> Any:
    """A member's value if it has this type, else None. For telling formats apart, before validation."""
    try:
        return None if value is None else msgspec.json.decode(value, type=kind)
    except msgspec.DecodeError:
        return None


def peek_at(members: Members, *path: str) -> str:
    """The string at a path of member names, or the empty string."""
    for name in path[:-1]:
        members = peek(members.get(name), Members) or {}
    return peek(members.get(path[-1])) or ""
