"""Makes what was written survive a power cut."""

import os
import sys
from contextlib import suppress


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # There `fsync` stops at the drive's cache.
        import fcntl

        with suppress(OSError):  # Network file systems refuse it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
