"""What `serve` and `push` share: the token file, and which addresses stay on this host."""

import ipaddress
import re
from pathlib import Path
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, shown_path
from kit.parsing.jsonio import lenient_text

_LINE = re.compile(r"(?P<secret>[!-~]+)(?P<read_only>\s+read[-_]?only)?(\s+#.*)?", re.IGNORECASE)
_REMEDY = "Write one token a line, in ASCII without spaces. `read-only` may follow it."


class Token(NamedTuple):
    secret: str
    read_only: bool


def read_tokens(path: Path) -> list[Token]:
    """At least one. A token that is listed twice is read-only if either line says so."""
    name = shown_path(path)
    with file_errors(name):
        data = path.read_bytes()
    read_only: dict[str, bool] = {}
    for number, line in enumerate(lenient_text(data).splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not (found := _LINE.fullmatch(line.strip())):
            message = "A line of the token file is not valid."
            raise KitError(Code.USAGE_INVALID, message, remedy=_REMEDY, file=name, line=number)
        read_only[found["secret"]] = read_only.get(found["secret"], False) or bool(found["read_only"])
    if not read_only:
        raise KitError(Code.USAGE_INVALID, "The token file holds no token.", remedy=_REMEDY, file=name)
    return [Token(*entry) for entry in read_only.items()]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
