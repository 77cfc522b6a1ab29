"""The kit's check of itself."""

from functools import cache
from pathlib import Path

from msgspec import Struct

from kit import manifest
from kit.catalogue import Code
from kit.errors import KitError, Stage, during, file_errors, printable_name
from kit.hashing import b3

_PACKAGE = Path(__file__).parent


class Kit(Struct, frozen=True):
    hash: str
    sealed: bool
    """False in a checkout, which has no manifest to be held to."""
    data: Path
    """The folder that holds `schemas/` and the lock file."""
    trust_root: Path
    """The root to use when none is named."""
    policy: Path | None = None
    """The policy file to use when none is named."""
    home: Path | None = None
    """The folder of a self-contained kit, which is never written to."""


@cache
def verify_kit() -> Kit:
    """Hash the kit's files, and hold an installed package to the manifest made when it was built."""
    with during(Stage.KIT), file_errors():
        data = _PACKAGE / manifest.DATA
        if not data.exists() and (_PACKAGE.parent / "tools" / "seal_wheel.py").exists():
            listing = manifest.render(manifest.hash_files(manifest.checkout_files(_PACKAGE.parent)))
            return Kit(b3(listing), False, _PACKAGE.parent, _PACKAGE.parent / "trust-roots" / "default")
        files = manifest.files_under(_PACKAGE)
        if files.pop(manifest.MANIFEST, None) is None:
            raise _damaged("missing", manifest.MANIFEST)
        listing = (_PACKAGE / manifest.MANIFEST).read_bytes()
        require_same(manifest.parse(listing), manifest.hash_files(files))
        return Kit(b3(listing), True, data, data / "trust-roots" / "default")


def require_same(expected: dict[str, str], found: dict[str, str]) -> None:
    for name in sorted(expected.keys() | found.keys()):
        if expected.get(name) != found.get(name):
            raise _damaged("added" if name not in expected else "missing" if name not in found else "changed", name)


def _damaged(problem: str, name: str) -> KitError:
    return KitError(
        Code.HASH_MISMATCH,
        "A file of the kit was changed, removed or added after it was built.",
        remedy="Do not use this copy. Install or copy the kit again from its source.",
        problem=problem,
        file=printable_name(name),
    )
