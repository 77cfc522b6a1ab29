"""The hosts that a kit can be built for."""

from typing import NamedTuple

PYTHON = "3.14"


class Platform(NamedTuple):
    name: str
    """As conda-forge spells it."""
    host: str
    """What such a host calls its system and its processor."""
    wheels: str
    """The target, as uv spells it."""
    needs: str

    @property
    def is_windows(self) -> bool:
        return self.name.startswith("win")

    @property
    def launcher(self) -> str:
        return "ingest-kit.cmd" if self.is_windows else "ingest-kit"

    @property
    def invocation(self) -> str:
        return self.launcher if self.is_windows else f"sh {self.launcher}"

    @property
    def interpreter(self) -> str:
        """Its path in the payload."""
        return "bin/python.exe" if self.is_windows else "bin/python"


# An older manylinux tag would silently select old releases.
PLATFORMS = {
    platform.name: platform
    for platform in (
        Platform("linux-64", "Linux x86_64", "x86_64-manylinux_2_28", "Linux on x86-64, with glibc 2.28 or newer"),
        Platform(
            "linux-aarch64", "Linux aarch64", "aarch64-manylinux_2_28", "Linux on ARM64, with glibc 2.28 or newer"
        ),
        Platform("win-64", "Windows AMD64", "x86_64-pc-windows-msvc", "Windows 10 1803 or newer, on x86-64"),
        Platform("osx-arm64", "Darwin arm64", "aarch64-apple-darwin", "macOS 13 or newer, on Apple silicon"),
    )
}
