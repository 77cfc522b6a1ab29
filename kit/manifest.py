"""The list of the package's files with their hashes. The wheel's build hook loads this too, so it imports no `kit`."""

import os
from collections.abc import Mapping
from pathlib import Path

from blake3 import blake3

DATA = "_data"
MANIFEST = f"{DATA}/MANIFEST"
SHIPPED = ("schemas", "trust-roots/default", "requirements.lock")
"""What a checkout keeps at its top level and an installed package under `DATA`."""


def files_under(folder: Path, prefix: str = "") -> dict[str, str]:
    """Map names relative to `folder` to paths. Byte-code caches and hidden files are the host's, and left out."""
    found = {}
    for entry in os.scandir(folder):
        if entry.name == "__pycache__" or entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            found.update(files_under(Path(entry.path), f"{prefix}{entry.name}/"))
        else:
            found[prefix + entry.name] = entry.path
    return found


def checkout_files(root: Path) -> dict[str, str]:
    """A checkout's files under the names that they have once installed, so that both have one kit hash."""
    found = files_under(root / "kit")
    for name in SHIPPED:
        path = root / name
        found.update(files_under(path, f"{DATA}/{name}/") if path.is_dir() else {f"{DATA}/{name}": str(path)})
    return found


def hash_files(files: Mapping[str, str]) -> dict[str, str]:
    return {name: blake3().update_mmap(path).hexdigest() for name, path in files.items()}


def render(hashes: Mapping[str, str]) -> bytes:
    """The format of `b3sum`, sorted by name."""
    return "".join(f"{hashes[name]}  {name}\n" for name in sorted(hashes)).encode(errors="surrogateescape")


def parse(manifest: bytes) -> dict[str, str]:
    lines = (line.partition("  ") for line in manifest.decode(errors="replace").splitlines())
    return {name: digest for digest, _, name in lines}
