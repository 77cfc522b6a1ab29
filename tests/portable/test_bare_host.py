"""The kit in a root with BusyBox and glibc and no Python, without network, as nobody, from read-only noexec media."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.portable.kits import SAMPLES, assert_refused, damage, needs, needs_root, run, succeed, verdicts

pytestmark = [pytest.mark.builds, needs_root, needs("busybox", "unshare", "chroot", "mount", "ldd")]
_GLIBC = "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1", "libutil.so.1"
# The mounts belong to a namespace that ends with the command. The home folder is noexec too.
_ENTER = """
root=$1 home=$2; shift 2
mount --bind /dev/null "$root/dev/null"
mount --bind "$home" "$root/media/clé USB"
mount -o remount,bind,ro,noexec "$root/media/clé USB"
mount --bind "$root/home" "$root/home"
mount -o remount,bind,noexec "$root/home"
exec chroot --userspec=65534:65534 "$root" /bin/env -i HOME=/home /bin/sh -c 'cd; exec /bin/sh "$@"' sh "$@"
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    if subprocess.run(["unshare", "--mount", "--net", "true"], capture_output=True).returncode:
        pytest.skip("this host allows no namespaces")
    root = tmp_path_factory.mktemp("root")
    for folder in "bin", "dev", "home", "tmp", "media/clé USB":
        (root / folder).mkdir(parents=True)
    linked = run(["ldd", shutil.which("sh"), shutil.which("busybox")], root).text
    libraries = {Path(path) for path in re.findall(r"(/\S+) \(0x", linked)}
    glibc = next(path.parent for path in libraries if path.name == "libc.so.6")
    for path in libraries | {glibc / name for name in _GLIBC}:
        (root / path.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    shutil.copy(shutil.which("busybox"), root / "bin")
    for program in set(succeed(["busybox", "--list"], root).text.split()) - {"busybox"}:
        (root / "bin" / program).symlink_to("busybox")
    (root / "dev" / "null").touch()
    shutil.copytree(SAMPLES, root / "media" / "drop")
    succeed(["chmod", "-R", "a+rX", root], root)
    for folder in "home", "tmp":
        (root / folder).chmod(0o1777)
    return root


@pytest.fixture(scope="module")
def shell(root, kit):
    succeed(["chmod", "-R", "a+rX", kit.home], root)
    enter = ["unshare", "--mount", "--net", "sh", "-ec", _ENTER, "sh", root, kit.home]
    return lambda *arguments: run([*enter, *arguments], root)


@pytest.fixture(scope="module")
def start(shell):
    return lambda *arguments: shell("/media/clé USB/ingest-kit", *arguments)


def test_the_host_is_as_bare_as_claimed(root, shell):
    assert shell("-c", "id -u").text == "65534\n"
    assert shell("-c", "command -v python3 python || ls /dev/shm").status != 0
    assert b"Read-only" in shell("-c", "cd /media/cl* && touch new").stderr
    assert b"Permission denied" in shell("-c", "/media/cl*/ingest-kit").stderr


def test_it_ingests_the_signed_samples(start, expected):
    assert verdicts(start("ingest", "/media/drop", "--json")) == expected
    assert "b3:" in start("list", "--json").text


@pytest.mark.parametrize(
    ("name", "kind"),
    [("payload.tar.gz", "changed"), ("ingest-kit", "changed"), ("policy.yaml", "missing"), ("os.py", "added")],
)
def test_damage_on_the_media_is_refused(start, kit, name, kind):
    with damage(kit.home / name, kind):
        assert_refused(start, name, kind)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("bin/python", "changed"),
        ("packages/kit/ingest/pipeline.py", "changed"),
        ("lib/libsqlite3.so.0", "missing"),
        ("pyvenv.cfg", "added"),
    ],
)
def test_damage_to_the_unpacked_copy_is_refused(start, root, name, kind):
    assert start("verify").status == 0
    [copy] = root.glob("tmp/ingest-kit-65534/*")

    with damage(copy / name, kind):
        assert_refused(start, name, kind)
