"""The one JSON reader and the one canonical writer."""

import codecs
import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import astuple

from kit.errors.exception import KitError, syntax_error
from kit.parsing.limits import MIB, OBJECT_WEIGHT, Limits

Members = dict[str, Raw]
"""A JSON object whose syntax is checked and whose values are not yet decoded."""

encode = msgspec.json.Encoder(order="deterministic").encode
encode_lines = msgspec.json.Encoder(order="deterministic").encode_lines
_ITEMS_PER_PIECE = 2000
_LONGEST_TOKEN = 256
_SHORTEST_MEMBER = len('"":0,')


def encode_in_pieces(value: Struct) -> Iterator[bytes]:
    """The bytes of `encode`, without holding them all at once. `value` must have no fields that it omits."""
    members = astuple(value)
    if sum(len(member) for member in members if isinstance(member, list)) <= 4 * _ITEMS_PER_PIECE:
        yield encode(value)
        return
    for position, (name, member) in enumerate(zip(value.__struct_encode_fields__, members, strict=True)):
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
    """A very long name is cut, since the pointer of everything below it repeats it."""
    return clipped(str(key), _LONGEST_TOKEN).replace("~", "~0").replace("/", "~1")


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def to_utf8(data: bytes) -> bytes:
    """Text in any Unicode encoding, as UTF-8 without a byte order mark. What is not Unicode stays invalid."""
    encoding = json.detect_encoding(data)
    try:
        if encoding.startswith("utf-8"):
            return data.removeprefix(codecs.BOM_UTF8)
        return data.decode(encoding, "surrogatepass").encode(errors="surrogatepass")
    except UnicodeDecodeError as error:
        raise _encoding_error(data, encoding) from error


def is_utf8(data: bytes) -> bool:
    try:
        if not data.isascii():  # In pieces, since the whole as text takes up to four times the memory.
            deque(codecs.iterdecode((data[at : at + MIB] for at in range(0, len(data), MIB)), "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


def lenient_text(data: bytes) -> str:
    """Text in any Unicode encoding, with a replacement for each bad byte. For a look at it, never for a record."""
    return data.decode(json.detect_encoding(data), errors="replace")


def _encoding_error(data: bytes, encoding: str = "utf-8") -> KitError:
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
_NOT_STRUCTURE = bytes(set(range(256)) - set(b"[{]},"))
_PIECE_BYTES = 1 << 16
_OFFSET = re.compile(r"\(byte (\d+)\)$")
_GAP = re.compile(rb"(?:\s++|\xef\xbb\xbf)*+")
"""Between two documents. Each of several files that were joined may have brought its byte order mark."""
_CAUSES = [  # By the last mark before the fault, a bar, and what stands at the fault.
    (rb".?\|(//|/\*|#)", "JSON has no comments."),
    (rb"\|", "Other text comes before the document."),
    (rb",\|[\]}]", "A comma follows the last item."),
    (rb".\|-?(NaN|Infinity)", "JSON has no NaN or Infinity."),
    (rb".\|('|\xe2\x80[\x9c\x9d])", "JSON takes only straight double quotes."),
    (rb".\|[\x00-\x1f]", "A line break, tab or other control character stands here unescaped."),
]


def parse(text: bytes, limits: Limits, known: Members | None = None) -> Members | list[Raw]:
    """Check the syntax, nesting and number of values of a JSON object or array in UTF-8, and split its top level.

    `known` is what `lone_object` gave for this text, which spares a second pass over it.
    """
    marks = text.translate(None, _NOT_STRUCTURE)
    _check_values(text, marks, limits)
    if not is_utf8(text):
        raise _encoding_error(text)
    if known:
        _check_depth(text, marks, limits)
        return known
    try:
        top = _top_level(text)
    except msgspec.ValidationError as error:
        raise syntax_error("JSON", "A document must be an object or an array.", 1, 1) from error
    except msgspec.DecodeError as error:
        raise _syntax_error(text, error) from error
    except RecursionError:
        limits.check("max_depth", limits.max_depth + 1)
    _check_depth(text, marks, limits)
    if isinstance(top, list):
        return top
    members = {key.name: value for key, value in top.items()}
    if len(members) < len(top):  # Readers disagree on which one counts, and either choice would lose the other.
        raise syntax_error("JSON", "A top-level member occurs twice.", 1, 1)
    return members


def lone_object(text: bytes, limits: Limits) -> Members | None:
    """The members of a text that is one object with no repeated name. None too if it may hold too many to split."""
    if len(text) > _SHORTEST_MEMBER * limits.max_values or not text.startswith(b"{"):
        return None
    found = pairs(text)
    return members if found and len(members := dict(found)) == len(found) else None


def pairs(text: bytes) -> list[tuple[str, Raw]]:
    """The members of an object in their order, repeated ones too. Nothing if it is no object."""
    try:
        top = _top_level(text)
    except (ValueError, RecursionError):
        return []
    return [(key.name, value) for key, value in top.items()] if isinstance(top, dict) else []


def one_after_another(text: bytes) -> Iterator[bytes]:
    """Each object of a text that holds several, however they are laid out. What is no object comes last, whole."""
    start, masked = _skip_gap(text, 0), text
    while start < len(text):
        end = _end_of_object(masked, start)
        if end is None and masked is text:  # Half of a surrogate pair does not move the end.
            masked = text.replace(b"\\ud", b"\\u0").replace(b"\\uD", b"\\u0")
            end = _end_of_object(masked, start)
        if end is None or not (start or end < len(text)):  # A lone document is not copied.
            yield text[start:]
            return
        yield text[start:end].rstrip()
        start = _skip_gap(text, end)


def _skip_gap(text: bytes, start: int) -> int:
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def _end_of_object(text: bytes, start: int) -> int | None:
    if not text.startswith(b"{", start):
        return None
    try:
        msgspec.json.decode(memoryview(text)[start:], type=Raw)
    except (ValueError, RecursionError) as error:
        found = _OFFSET.search(str(error))
        return start + int(found[1]) - 1 if found and "trailing characters" in str(error) else None
    return len(text)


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


def check_values(text: bytes, limits: Limits) -> None:
    """Refuse a text, well-formed or not, that would decode to too many values."""
    _check_values(text, text.translate(None, _NOT_STRUCTURE), limits)


def _check_values(text: bytes, marks: bytes, limits: Limits) -> None:
    # Leaving strings in is many times faster, and can only count too many.
    if OBJECT_WEIGHT * len(marks) > (most := limits.most_values(len(text))) and _weight([marks]) > most:
        limits.check_values(_weight(_marks_outside_strings(text)), len(text))


def _weight(pieces: Iterable[bytes]) -> int:
    values = objects = 0
    for marks in pieces:  # A comma or a closing bracket follows each value.
        ends = marks.count(b"}")
        values, objects = values + marks.count(b",") + marks.count(b"]") + ends, objects + ends
    return max(values, OBJECT_WEIGHT * objects)


def _marks_outside_strings(text: bytes) -> Iterator[bytes]:
    """In pieces, since a list of all the strings is what must not be made."""
    inside, escape = 0, b""
    for start in range(0, len(text), _PIECE_BYTES):
        piece = (escape + text[start : start + _PIECE_BYTES]).replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if piece.endswith(b"\\") else b""
        parts = piece.translate(None, _NOT_STRUCTURE.replace(b'"', b"")).split(b'"')
        yield b"".join(parts[inside::2])
        inside = (inside + len(parts) - 1) % 2


def check_depth(text: bytes, limits: Limits) -> None:
    if text.count(b"[") + text.count(b"{") > limits.max_depth:
        _check_depth(text, text.translate(None, _NOT_STRUCTURE), limits)


def _check_depth(text: bytes, marks: bytes, limits: Limits) -> None:
    # Leaving strings in is right unless they hold unbalanced brackets.
    if _depth(marks, limits.max_depth) > limits.max_depth:
        limits.check("max_depth", _depth(b"".join(_marks_outside_strings(text)), limits.max_depth))


def _depth(marks: bytes, stop_after: int) -> int:
    brackets, depth = marks.translate(_AS_PARENTHESES, b","), 0
    while depth <= stop_after and b"()" in brackets:
        brackets, depth = brackets.replace(b"()", b""), depth + 1
    return depth


@cache
def decoder(shape: Any) -> Callable[[Raw], Any]:
    """Making one takes ten times as long as decoding a short value."""
    return msgspec.json.Decoder(shape).decode


def peek(value: Raw | None, kind: Any = str) -> Any:
    """A member's value if it has this type, else None. For telling formats apart, before validation."""
    try:
        return None if value is None else decoder(kind)(value)
    except msgspec.DecodeError:
        return None


def peek_at(members: Members, *path: str) -> str:
    """The string at a path of member names, or the empty string."""
    for name in path[:-1]:
        members = peek(members.get(name), Members) or {}
    return peek(members.get(path[-1])) or ""
