"""Pins the kit's CPython and its libraries, for every platform, by file name and hash."""

import asyncio
import os
from fnmatch import fnmatchcase

from rattler import BuildString, GenericVirtualPackage, PackageName, Version, solve

from kit.parsing import jsonio
from kit.portable.downloads import CHANNEL, RUNTIME_LOCK, Pin
from kit.portable.platforms import PLATFORMS, PYTHON

_OLDEST_HOST = {
    "linux": {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"},
    "osx": {"__unix": "0", "__osx": "13.0"},
    "win": {"__win": "10"},
}
# Build tools, terminal and window libraries, and what every supported host has of its own.
_UNUSED = (
    *("pip", "python_abi", "libpython", "ld_impl_*", "libgomp", "_openmp_mutex", "vc", "vcomp14"),
    *("tk", "ncurses", "readline", "ca-certificates", "tzdata", "ucrt"),
)


async def pins(platform: str) -> list[Pin]:
    host = _OLDEST_HOST[platform.partition("-")[0]]
    records = await solve(
        [CHANNEL],
        [f"python {PYTHON}.* *_cp{PYTHON.replace('.', '')}"],
        platforms=[platform, "noarch"],
        virtual_packages=[
            GenericVirtualPackage(PackageName(name), Version(at), BuildString("0")) for name, at in host.items()
        ],
    )
    return [
        Pin(record.name.normalized, str(record.version), str(record.build), record.license, record.sha256.hex())
        for record in sorted(records, key=lambda record: record.name.normalized)
        if not any(fnmatchcase(record.name.normalized, pattern) for pattern in _UNUSED)
    ]


async def main() -> None:
    RUNTIME_LOCK.write_bytes(jsonio.pretty({platform: await pins(platform) for platform in PLATFORMS}))
    os._exit(0)  # rattler's threads cannot be stopped, and crash if they call into Python while it shuts down.


if __name__ == "__main__":
    asyncio.run(main())
