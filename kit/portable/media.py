"""A self-contained kit's folder: what it holds, and whether it is intact."""

import re
from pathlib import Path

from msgspec import Struct

from kit import manifest
from kit.hashing import b3
from kit.selfcheck import DamageError, Sealed
from kit.sources.leave_out import is_clutter

MANIFEST = "MANIFEST"
SIGNATURE = "MANIFEST.sig"
PAYLOAD = "payload.tar.gz"
POLICY = "policy.yaml"
CHECKSUMS = "SHA256SUMS"
TRUST_ROOT = "trust-root"
_ROOT_FILE = re.compile(rf"{TRUST_ROOT}/root-\d{{4,9}}\.json")


class Media(Struct, frozen=True):
    """A folder that matches its manifest."""

    home: Path
    listing: bytes
    version: str
    platform: str
    root_pin: str
    """The hash of the trust root that the kit was built with."""
    signature: bytes | None

    @property
    def hash(self) -> str:
        return b3(self.listing)

    @property
    def trust_root(self) -> Path:
        return self.home / TRUST_ROOT


def facts(version: str, platform: str, root_pin: str, signed: bool) -> dict[str, str]:
    """What a manifest states above its files."""
    return {"version": version, "platform": platform, "trust-root": root_pin, "signed": "yes" if signed else "no"}


def is_root_version(name: str) -> bool:
    return bool(_ROOT_FILE.fullmatch(name))


def check_media(home: Path) -> Media:
    """Hold a kit's folder to its manifest. The trust root's own signatures and descent are for its reader to check."""
    files = files_in(home)
    root_versions = {name: files.pop(name) for name in list(files) if is_root_version(name)}
    signature = files.pop(SIGNATURE, None)
    sealed = Sealed(files, MANIFEST)
    stated = sealed.facts
    if not facts("", "", "", False).keys() <= stated.keys():
        raise DamageError("changed", MANIFEST)
    if (stated["signed"] == "yes") != bool(signature):
        raise DamageError("added" if signature else "missing", SIGNATURE)
    if not root_versions:
        raise DamageError("missing", TRUST_ROOT)
    signed = Path(signature).read_bytes() if signature else None
    return Media(home, sealed.listing, stated["version"], stated["platform"], stated["trust-root"], signed)


def files_in(home: Path) -> dict[str, str]:
    """Map names to paths, for all but what operating systems leave on a drive."""
    files: dict[str, str] = {}
    for path in home.iterdir():
        if is_clutter(path.name):  # Some of these folders cannot be entered.
            continue
        is_folder = path.is_dir() and not path.is_symlink()
        files |= manifest.files_under(path, f"{path.name}/", everything=True) if is_folder else {path.name: str(path)}
    return {name: path for name, path in files.items() if not is_clutter(name.rpartition("/")[2])}
