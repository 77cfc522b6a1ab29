"""Lays out the part of CPython and its libraries that a kit runs on."""

import re
import struct
from collections.abc import Iterable
from pathlib import Path

from kit import manifest
from kit.portable.platforms import PYTHON, Platform

STDLIB = f"lib/python{PYTHON}"
PACKAGES = "packages"

_UNUSED_MODULES = (
    r"test|idlelib|tkinter|turtledemo|ensurepip|venv|pydoc_data|curses|_pyrepl|site-packages|config-.*|__phello__"
)
_UNUSED_EXTENSIONS = r"_test|_ctypes_test|_?xx|_tkinter|_curses|readline|_remote_debugging|winsound"
_UNUSED_LIBRARIES = (
    r"libpython|libatomic|libitm|libquadmath|libicu(io|test|tu)|vcamp|vccorlib|concrt|msvcp|libzstd\.dll"
)
# From a package's file to its place in the payload. A shared library is kept under the name that is asked for when it
# is loaded, as a copy where that is a link.
_PLACES = [
    (re.compile(pattern), place)
    for pattern, place in (
        (rf"bin/python{PYTHON}", "bin/python"),
        (r"python\.exe", "bin/python.exe"),
        (rf"lib/((?!{_UNUSED_LIBRARIES})lib[^./]+\.(so\.\d+|[1-9]\d*\.dylib))", r"lib/\1"),
        (r"lib/(libbz2\.so\.1\.0|libbz2\.dylib|libsqlite3\.dylib)", r"lib/\1"),
        (rf"(?:Library/bin/)?((?!{_UNUSED_LIBRARIES})[^/]+\.dll)", r"bin/\1"),
        (rf"(?:{STDLIB}/lib-dynload|DLLs)/((?!{_UNUSED_EXTENSIONS})[^/]+\.(so|pyd))", rf"{STDLIB}/lib-dynload/\1"),
        (rf"(?:{STDLIB}|Lib)/((?!({_UNUSED_MODULES})/).+\.py)", rf"{STDLIB}/\1"),
    )
]


def lay_out(packages: Iterable[Path], platform: Platform, top: Path) -> None:
    """Fill `top` from unpacked conda packages."""
    for package in packages:
        for name, path in sorted(manifest.files_under(package).items()):
            for pattern, place in _PLACES:
                if found := pattern.fullmatch(name):
                    target = top / found.expand(place)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(_loaded_part(Path(path).read_bytes()))
    # This file fixes the module path and shuts out the host's variables and folders, in worker processes too.
    folders = STDLIB, f"{STDLIB}/lib-dynload", PACKAGES
    (top / "bin" / "python._pth").write_bytes("".join(f"../{folder}\n" for folder in folders).encode())
    (top / platform.interpreter).chmod(0o755)


def _loaded_part(data: bytes) -> bytes:
    """An ELF file up to the end of its last segment. The rest, four fifths of CPython, is for debuggers."""
    if not data.startswith(b"\x7fELF\x02\x01"):  # 64 bits, little-endian.
        return data
    table, entry_size, count = struct.unpack_from("<32xQ14xHH", data)
    segments = (struct.unpack_from("<8xQ16xQ", data, table + entry_size * index) for index in range(count))
    loaded = bytearray(data[: max(table + entry_size * count, *(start + size for start, size in segments))])
    loaded[40:48], loaded[60:64] = bytes(8), bytes(4)  # Clears the header's pointer to the section table.
    return bytes(loaded)
