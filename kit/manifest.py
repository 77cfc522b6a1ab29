"""Lists of files with their hashes.

The wheel's build hook loads this, and a kit does before its libraries are checked, so it imports almost nothing.
"""

import os

from blake3 import blake3

DATA = "_data"
MANIFEST = f"{DATA}/MANIFEST"
SHIPPED = ("schemas", "trust-roots/default", "requirements.lock")
"""What a checkout keeps at its top level and an installed package under `DATA`."""
UNREADABLE = "unreadable"
"""Stands in for the hash of a file that gave no bytes."""


def files_under(folder: str | os.PathLike[str], prefix: str = "", *, everything: bool = False) -> dict[str, str]:
    """Map names relative to `folder` to paths. By default, byte-code caches and hidden files are the host's."""
    found = {}
    for entry in os.scandir(folder):
        if not everything and (entry.name == "__pycache__" or entry.name.startswith(".")):
            continue
        if entry.is_dir(follow_symlinks=False):
            found.update(files_under(entry.path, f"{prefix}{entry.name}/", everything=everything))
        else:
            found[prefix + entry.name] = entry.path
    return found


def checkout_files(root: str | os.PathLike[str]) -> dict[str, str]:
    """A checkout's files under the names that they have once installed, so that both have one kit hash."""
    found = files_under(os.path.join(root, "kit"))
    for name in SHIPPED:
        path = os.path.join(root, name)
        found.update(files_under(path, f"{DATA}/{name}/") if os.path.isdir(path) else {f"{DATA}/{name}": path})
    return found


def hash_files(files: dict[str, str]) -> dict[str, str]:
    return {name: _hash_file(path) for name, path in files.items()}


def _hash_file(path: str) -> str:
    if not os.path.isfile(path):  # Opening a named pipe would wait for ever.
        return UNREADABLE
    hasher = blake3()
    try:
        with open(path, "rb", buffering=0) as file:
            while chunk := file.read(1 << 17):
                hasher.update(chunk)
    except OSError:
        return UNREADABLE
    return hasher.hexdigest()


def render(hashes: dict[str, str], facts: dict[str, str] | None = None) -> bytes:
    """The format of `b3sum`, sorted by name, below comments: the facts, and a checksum of the list itself."""
    lines = [f"# {key}: {value}\n" for key, value in (facts or {}).items()]
    lines += [f"{hashes[name]}  {name}\n" for name in sorted(hashes)]
    body = "".join(lines).encode(errors="surrogateescape")
    return _checksum_line(body) + body


def parse(listing: bytes) -> tuple[dict[str, str], dict[str, str]] | None:
    """The hashes and the facts, or None if the list is itself damaged."""
    body = listing.partition(b"\n")[2]
    if listing != _checksum_line(body) + body:
        return None
    lines = body.decode(errors="surrogateescape").splitlines()
    hashes = (line.partition("  ") for line in lines if not line.startswith("#"))
    facts = (line[2:].partition(": ") for line in lines if line.startswith("#"))
    return {name: digest for digest, _, name in hashes}, {key: value for key, _, value in facts}


def _checksum_line(body: bytes) -> bytes:
    return f"# checksum: {blake3(body).hexdigest()}\n".encode()
