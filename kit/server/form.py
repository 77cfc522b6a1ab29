"""Splits a multipart body that is already in memory."""

import logging
import re
from typing import NamedTuple

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing.limits import Limits

_ESCAPED = re.compile(rb"%(22|0A|0D)")
"""How browsers, curl and urllib3 write a quote or a line break in a file name."""
logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It would print what is wrong with a body.


class Part(NamedTuple):
    field: str
    file_name: str | None
    data: bytes


def is_form(content_type: str) -> bool:
    return parse_options_header(content_type)[0].strip() == b"multipart/form-data"


def text_of(data: bytes) -> str:
    """The same spelling as for a name on the disk that is not UTF-8."""
    return data.decode(errors="backslashreplace")


def parts_of(content_type: str, body: bytes, limits: Limits) -> list[Part]:
    boundary = parse_options_header(content_type)[1].get(b"boundary")
    if not (is_form(content_type) and boundary):
        raise _malformed("The body is not multipart/form-data with a boundary.")
    parts: list[Part] = []
    header: list[list[bytes]] = [[], []]
    headers: dict[bytes, bytes] = {}
    content: list[bytes] = []
    ended: list[bool] = []

    def end_header() -> None:
        headers[b"".join(header[0]).lower()] = b"".join(header[1])
        header[:] = [], []

    def end_part() -> None:
        options = parse_options_header(headers.get(b"content-disposition"))[1]
        name = _ESCAPED.sub(lambda found: bytes.fromhex(found[1].decode()), options.get(b"filename", b""))
        parts.append(Part(text_of(options.get(b"name", b"")), text_of(name) or None, b"".join(content)))
        limits.check("max_archive_members", len(parts))
        headers.clear()
        content.clear()

    try:
        MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: header[0].append(data[start:end]),
                "on_header_value": lambda data, start, end: header[1].append(data[start:end]),
                "on_header_end": end_header,
                "on_part_data": lambda data, start, end: content.append(data[start:end]),
                "on_part_end": end_part,
                "on_end": lambda: ended.append(True),
            },
        ).write(body)
    except FormParserError as error:
        raise _malformed("The multipart body is malformed.") from error
    if not ended:  # What is missing may be a signature.
        raise _malformed("The multipart body was cut short.")
    return parts


def _malformed(message: str) -> KitError:
    return KitError(Code.USAGE_INVALID, message, remedy="Send each file as a part, as `curl -F file=@NAME` does.")
