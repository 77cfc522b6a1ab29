"""The kind of host, and the versions of the libraries that verdicts depend on."""

import platform
import re
import sys
from importlib import metadata

from kit.store.database import SQLITE_VERSION
from kit.support.contents import Environment

_LIBRARIES = (
    *("blake3", "click", "cryptography", "cyclonedx-python-lib", "jsonschema", "jsonschema-rs", "lib4sbom", "lxml"),
    *("msgspec", "pyjwt", "pysequoia", "pyyaml", "rfc8785", "rpgp-py", "sigstore"),
)


def environment() -> Environment:
    return Environment(
        platform=f"{sys.platform}-{platform.machine().lower()}",
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
        libraries={"sqlite": SQLITE_VERSION} | {name: _version(name) for name in _LIBRARIES},
    )


def _version(library: str) -> str:
    """Only the numbers: a site that rebuilds a library may put its own name after them."""
    try:
        return re.split(r"[^0-9.]", metadata.version(library))[0].rstrip(".")
    except metadata.PackageNotFoundError:
        return "unknown"
