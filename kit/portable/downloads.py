"""Fetches what a kit bundles, each file pinned by hash: CPython from conda-forge, and wheels from the package index."""

import asyncio
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec
import platformdirs
from msgspec import Struct

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.portable.platforms import PYTHON, Platform

CHANNEL = "conda-forge"
RUNTIME_LOCK = Path(__file__).with_name("runtime.lock")
_BUILD_TOOLS = re.compile(r"^(py-rattler|uv)==.*\n( .*\n)*", re.MULTILINE)
"""Their entries in the lock file. They fetch for `build`, and a kit does not hold them."""


class Pin(Struct, frozen=True):
    """One package of conda-forge."""

    name: str
    version: str
    build: str
    license: str
    sha256: str

    @property
    def file(self) -> str:
        return f"{self.name}-{self.version}-{self.build}.conda"


def runtime_packages(platform: Platform, scratch: Path) -> dict[Pin, Path]:
    """Unpack each package as published. Installing it would patch this machine's paths into it."""
    from rattler.package_streaming import extract

    pins = msgspec.json.decode(RUNTIME_LOCK.read_bytes(), type=dict[str, list[Pin]])[platform.name]
    folders = {pin: scratch / pin.sha256[:16] for pin in pins}
    for pin, folder in folders.items():
        extract(_cached(pin, platform), folder)
    return folders


def _cached(pin: Pin, platform: Platform) -> Path:
    from rattler import Channel, Client
    from rattler.package_streaming import download_to_path

    cache = platformdirs.user_cache_path("ingest-kit-build", appauthor=False, ensure_exists=True)
    archive = cache / f"{pin.sha256}.conda"
    if archive.exists() and _matches(archive, pin):
        return archive
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        partial = Path(scratch, pin.file)
        url = f"{Channel(CHANNEL).base_url}{platform.name}/{pin.file}"
        try:
            asyncio.run(download_to_path(Client.default_client(), url, partial))
        except Exception as error:  # The client has no common class for its failures.
            raise _not_fetched(pin.file) from error
        if not _matches(partial, pin):
            raise KitError(Code.HASH_MISMATCH, "A downloaded package does not have its pinned hash.", file=pin.file)
        os.replace(partial, archive)
    return archive


def _matches(archive: Path, pin: Pin) -> bool:
    return hashlib.sha256(archive.read_bytes()).hexdigest() == pin.sha256


def install_wheels(lock: str, platform: Platform, target: Path) -> None:
    from uv import find_uv_bin

    command = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", str(target)]
    command += ["--python-platform", platform.wheels, "--python-version", PYTHON, "--link-mode", "copy"]
    command += ["--only-binary", ":all:", "--no-deps", "--require-hashes", "--requirements", "-"]
    wanted = _BUILD_TOOLS.sub("", lock).encode()
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"}  # The building host's would select other wheels.
    for attempt in [*command, "--offline"], command:  # Once the cache is filled, a build needs no network.
        if not subprocess.run(attempt, input=wanted, capture_output=True, cwd=target.parent, env=variables).returncode:
            return
    raise _not_fetched("requirements.lock")


def _not_fetched(name: str) -> KitError:
    remedy = "`build` needs to reach conda-forge and the Python package index. Check the network, then run it again."
    return KitError(Code.NETWORK_ERROR, "A pinned package could not be downloaded.", remedy=remedy, file=name)
