"""The payload: one archive with CPython, the libraries and the `kit` package, the same bytes on every build."""

import io
import os
import platform as host
import re
import shutil
import subprocess
import tarfile
from pathlib import Path
from typing import NamedTuple

from kit import manifest, selfcheck
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.portable import downloads, runtime
from kit.portable.bundled import Bundled, conda_package, wheels_in
from kit.portable.integrity import package_files
from kit.portable.platforms import PLATFORMS, Platform
from kit.portable.runtime import PACKAGES, STDLIB

# What wheels hold for compilers, type checkers, installers and their own developers, and 800 licence texts that only
# lib4sbom's writer reads. Every file is hashed on each start. Scripts and RECORD would also name the builder's Python.
_UNUSED = re.compile(
    r"(bin|Scripts|include|examples|tools)/.*|(.*/)?(tests?|test_data|__pycache__)/.*|lib4sbom/license_data/text/.*"
    r"|lxml/(objectify\..*|html/.*|isoschematron/.*)|pygments/lexers/(?!__init__|_mapping).*"  # Never imported.
    r"|\.lock|.*\.(pyi|pxd|pxi|pyx|h|c)|.*/py\.typed|[^/]+\.dist-info/(?!METADATA|entry_).*"
)
# Both steps run in the pinned CPython, so that the builder's own version and zlib leave no mark.
_COMPILE = """
import os, py_compile, sys
for name in sys.stdin.read().splitlines():
    keep = name.startswith(sys.argv[1])
    mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(name, None if keep else name + "c", name, doraise=True, invalidation_mode=mode)
    keep or os.remove(name)
"""
_COMPRESS = "import sys, zlib; sys.stdout.buffer.write(zlib.compress(sys.stdin.buffer.read(), 6, 31))"


class Payload(NamedTuple):
    archive: bytes
    files: dict[str, str]
    """From its members' names to where they lie unpacked."""
    bundled: list[Bundled]


def host_platform() -> Platform:
    this_host = f"{host.system()} {host.machine()}"
    for platform in PLATFORMS.values():
        if platform.host == this_host:
            return platform
    raise _wrong_host()


def _wrong_host() -> KitError:
    message, remedy = "This host cannot run the CPython that builds a kit.", "Build it on one of the listed platforms."
    supported = [platform.needs for platform in PLATFORMS.values()]
    return KitError(Code.VERSION_UNSUPPORTED, message, remedy=remedy, supportedVersions=supported)


def build_payload(platform: Platform, facts: dict[str, str], scratch: Path) -> Payload:
    top, builder = scratch / "payload", host_platform()
    conda = downloads.runtime_packages(platform, scratch)
    runtime.lay_out(conda.values(), platform, top)
    tools = top
    if builder != platform:
        tools = scratch / "tools"
        runtime.lay_out(downloads.runtime_packages(builder, scratch).values(), builder, tools)

    own = package_files()
    downloads.install_wheels(
        Path(own[f"{manifest.DATA}/requirements.lock"]).read_text("utf-8"), platform, top / PACKAGES
    )
    bundled = [*(conda_package(pin, folder, platform) for pin, folder in conda.items()), *wheels_in(top / PACKAGES)]
    for name, path in manifest.files_under(top / PACKAGES, everything=True).items():
        if _UNUSED.fullmatch(name):
            os.remove(path)
    for name, path in own.items():
        target = top / PACKAGES / "kit" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)

    # Byte code is what runs, so it is made now and hashed. Only our own source is kept beside it, to be read.
    python = tools / builder.interpreter
    sources = sorted(name for name in manifest.files_under(top) if name.endswith(".py"))
    _run(python, top, "\n".join(sources).encode(), _COMPILE, f"{PACKAGES}/kit/")
    listing = manifest.render(manifest.hash_files(manifest.files_under(top, everything=True)), facts)
    (top / selfcheck.CONTENTS).write_bytes(listing)
    files = manifest.files_under(top, everything=True)
    return Payload(_run(python, top, _tar(files, platform), _COMPRESS), files, bundled)


def first_loaded(files: dict[str, str]) -> dict[str, str]:
    """The files that act before `kit.selfcheck` has checked the rest. The launcher must check these."""
    pattern = re.compile(
        rf"{re.escape(selfcheck.CONTENTS)}|bin/(python|vcruntime|zlib).*|lib/libgcc_s.*"
        rf"|{STDLIB}/encodings/(__init__|aliases|utf_8|_win_cp_codecs)\.pyc|{PACKAGES}/blake3/.*"
        rf"|{PACKAGES}/kit/(__pycache__/)?(__init__|__main__|manifest|selfcheck)\..*"
    )
    return {name: files[name] for name in sorted(files) if pattern.fullmatch(name)}


def _run(python: Path, folder: Path, stdin: bytes, program: str, *arguments: str) -> bytes:
    command = [str(python), "-I", "-S", "-B", "-X", "utf8", "-c", program, *arguments]
    try:
        return subprocess.run(command, input=stdin, capture_output=True, check=True, cwd=folder).stdout
    except PermissionError as error:
        message = "Programs cannot be run from the folder for temporary files."
        raise KitError(Code.ACCESS_DENIED, message, remedy="Set TMPDIR to a folder that allows it.") from error
    except FileNotFoundError as error:  # Of its loader, on a host without glibc.
        raise _wrong_host() from error


def _tar(files: dict[str, str], platform: Platform) -> bytes:
    """Plain files only, with no owner and one date."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name in sorted(files):
            data, member = Path(files[name]).read_bytes(), tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o700 if name == platform.interpreter else 0o600
            member.mtime = 946_684_800  # The year 2000: tar warns about 1970.
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()
