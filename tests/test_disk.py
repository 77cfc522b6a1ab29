import errno
import os
import sys

import pytest

from kit import disk


@pytest.mark.parametrize("refused", [False, True])
def test_macos_is_asked_to_flush_the_drive(monkeypatch, refused):
    fcntl, calls = pytest.importorskip("fcntl"), []

    def control(descriptor, command):
        calls.append((descriptor, command))
        if refused:
            raise OSError(errno.ENOTSUP, "not supported")

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        patch.setattr(fcntl, "fcntl", control)
        patch.setattr(os, "fsync", calls.append)
        disk.sync(7)

    assert calls == ([(7, 51), 7] if refused else [(7, 51)])
