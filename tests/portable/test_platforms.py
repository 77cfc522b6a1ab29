"""Kits for other hosts, under emulators, and this host's kit from disk images."""

import os
import re
import shutil
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from kit import manifest
from tests.portable.kits import DEMO_ROOT, SAMPLES, assert_refused, damage, needs, needs_root, run, succeed, verdicts
from tests.site import validator

pytestmark = pytest.mark.platforms
_ARM_GLIBC = Path("/usr/aarch64-linux-gnu")
_DEBIAN_WINE = Path("/usr/lib/wine/wine64")
# In a user namespace binfmt_misc is private, so the host's own table stays as it was. The launcher asks `uname`.
_AS_ARM = r"""
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
printf %s ':arm64:M:18:\xb7\x00::'"$(command -v qemu-aarch64):" >/proc/sys/fs/binfmt_misc/register
mount --bind uname "$(command -v uname)"
exec sh "$@"
"""
_FROM_EXFAT = """
truncate -s 128M image; mkfs.exfat image >&2; mkdir stick
device=$(losetup --find --show image); trap 'umount stick; losetup -d "$device"' EXIT
mount.exfat-fuse "$device" stick >&2; cp -r "$1" "stick/clé USB"; cp -r "$2" stick/drop; umount stick
mount.exfat-fuse -o ro,noexec "$device" stick >&2
sh "stick/clé USB/ingest-kit" ingest stick/drop --json
"""


@pytest.fixture(scope="module")
def foreign(build):
    kits = {}

    def foreign(platform):
        if platform not in kits:
            kits[platform] = build("--trust-root", DEMO_ROOT, "--platform", platform)
        return kits[platform]

    return foreign


@pytest.mark.parametrize("platform", ["linux-aarch64", "win-64", "osx-arm64"])
def test_each_kit_is_small_enough_and_has_no_clashing_names(foreign, platform):
    home = foreign(platform).home
    with tarfile.open(home / "payload.tar.gz") as payload:
        names = payload.getnames()

    assert sum(map(os.path.getsize, manifest.files_under(home).values())) <= 70_000_000
    assert len({name.lower() for name in names}) == len(names)


@pytest.mark.parametrize("platform", ["linux-aarch64", "osx-arm64"])
def test_the_wrong_host_is_told_so(foreign, platform):
    done = foreign(platform)("verify", "--json")

    validator("error").validate(done.lines[0])
    assert (done.status, done.error["code"], done.error["details"]["host"]) == (14, "E2009", "Linux x86_64")


def test_the_macos_kit_holds_every_library_that_its_python_names(foreign):
    with tarfile.open(foreign("osx-arm64").home / "payload.tar.gz") as payload:
        runtime = {m.name: payload.extractfile(m).read() for m in payload if m.name.startswith(("bin/", "lib/"))}
    wanted = {name.decode() for data in runtime.values() for name in re.findall(rb"@rpath/([\w.+-]+)", data)}

    assert len(wanted) > 5
    assert {f"lib/{name}" for name in wanted} <= runtime.keys()


@needs("qemu-aarch64", "unshare")
@pytest.mark.skipif(not _ARM_GLIBC.exists(), reason="not installed: libc6-arm64-cross")
def test_the_arm_kit_runs_under_qemu(foreign, expected, tmp_path):
    kit = foreign("linux-aarch64")
    (tmp_path / "uname").write_text("#!/bin/sh\necho Linux aarch64\n")
    (tmp_path / "uname").chmod(0o755)

    def start(*arguments):
        command = ["unshare", "-Urmn", "sh", "-ec", _AS_ARM, "sh", kit.home / "ingest-kit", *arguments]
        return run(command, tmp_path, QEMU_LD_PREFIX=_ARM_GLIBC, INGEST_KIT_CACHE=kit.cache)

    assert verdicts(start("ingest", SAMPLES, "--json")) == expected
    assert start("ingest", kit.home / "sbom.cdx.json", "--strict").status == 0
    with damage(kit.unpacked / "lib" / "libsqlite3.so.0", "changed"):
        assert_refused(start, "lib/libsqlite3.so.0", "changed")


@pytest.fixture
def wine(tmp_path, request):
    """Wine, with what Windows 10 has and it lacks. Windows' tar.exe is libarchive's, like the one put in here."""
    prefix, source = tmp_path / "prefix", Path(__file__).with_name("windows_gaps.c")
    variables = {"WINEPREFIX": prefix, "WINEDLLOVERRIDES": "certutil.exe=n", "LC_ALL": "C.UTF-8"}
    variables["WINEDEBUG"] = "-all,err+virtual"  # So that a process that dies at start says why.
    system = prefix / "drive_c" / "windows" / "system32"

    def control(*command):
        host = os.environ | {name: str(value) for name, value in variables.items()}
        subprocess.run(command, env=host, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True, timeout=900)

    # Otherwise each command starts Wine's services anew, and what they print when they crash lands in its output.
    prefix.mkdir()
    control("wineserver", "--persistent")
    request.addfinalizer(lambda: control("wineserver", "--kill"))
    control("wine", "winecfg", "-v", "win10")
    for option, name in ("-municode", "certutil.exe"), ("-shared", "bcryptprimitives.dll"):
        succeed(["x86_64-w64-mingw32-gcc", option, source, "-o", system / name, "-lbcrypt"], tmp_path)
    channel = "--override-channels", "-c", "conda-forge"
    succeed(
        ["micromamba", "create", "-y", "-p", tmp_path / "tar", "--platform", "win-64", *channel, "libarchive"], tmp_path
    )
    programs = tmp_path / "tar" / "Library" / "bin"
    shutil.copy(programs / "bsdtar.exe", system / "tar.exe")
    for library in programs.glob("*.dll"):
        if not (system / library.name).exists():
            shutil.copy(library, system)
    return lambda *command: run(["wine", *command], tmp_path, **variables)


# Without its preloader, a Wine process dies at start whenever Linux puts the heap where Windows has its shared data.
@pytest.mark.skipif(
    _DEBIAN_WINE.exists() and not _DEBIAN_WINE.with_name("wine64-preloader").exists(),
    reason="not installed: wine64-preloader",
)
@needs("wine", "wineserver", "x86_64-w64-mingw32-gcc", "micromamba")
def test_the_windows_kit_runs_under_wine(foreign, wine, expected, tmp_path):
    home = shutil.copytree(foreign("win-64").home, tmp_path / "USB stick")
    shutil.copytree(SAMPLES, tmp_path / "drop")

    def start(*arguments):
        return wine("cmd", "/c", r"USB stick\ingest-kit.cmd", *arguments)

    def assert_no_damage_is_claimed_if_certutil_cannot_start():
        certutil = tmp_path / "prefix/drive_c/windows/system32/certutil.exe"
        program = certutil.read_bytes()
        certutil.write_bytes(program.replace(b"bcrypt.dll", b"absent.dll"))
        done = start("verify", "--json")
        certutil.write_bytes(program)
        validator("error").validate(done.lines[0])
        assert (done.error["category"], done.error["details"]) == ("not_found", {"program": "certutil.exe"})

    assert_no_damage_is_claimed_if_certutil_cannot_start()
    with damage(home / "payload.tar.gz", "changed"):
        assert_refused(start, "payload.tar.gz", "changed")
    assert verdicts(start("ingest", "drop", "--json", "--jobs", 2)) == expected
    [copy] = tmp_path.glob("prefix/drive_c/users/*/AppData/Local/ingest-kit-unpacked/*")
    for name, kind in ("bin/python314.dll", "changed"), ("bin/version.dll", "added"), ("bin/sqlite3.dll", "missing"):
        with damage(copy / name, kind):
            assert_refused(start, name, kind)
    assert_no_damage_is_claimed_if_certutil_cannot_start()
    with damage(copy / "bin/zlib.dll", "missing"):
        (copy / "bin/zlib.dll").mkdir()
        assert_refused(start, "bin/zlib.dll", "unreadable")
        (copy / "bin/zlib.dll").rmdir()
    with damage(home / "policy.yaml", "changed"):
        assert_refused(start, "policy.yaml", "changed")
    assert start("--remove-unpacked").status == 0
    assert not copy.exists()


@needs_root
@needs("mkfs.exfat", "mount.exfat-fuse", "losetup", "unshare")
def test_it_runs_from_a_read_only_exfat_image(kit, expected, tmp_path):
    command = ["unshare", "--mount", "--net", "sh", "-ec", _FROM_EXFAT, "sh", kit.home, SAMPLES]

    assert verdicts(run(command, tmp_path, INGEST_KIT_CACHE=tmp_path / "cache", LC_ALL="C.UTF-8")) == expected


@needs("mkfs.fat", "mcopy")
def test_it_runs_after_a_trip_through_fat32(kit, expected, tmp_path):
    succeed(["mkfs.fat", "-C", "-F", 32, "image", 131072], tmp_path)
    succeed(["mcopy", "-s", "-i", "image", kit.home, "::"], tmp_path)
    succeed(["mcopy", "-s", "-i", "image", "::kit", "."], tmp_path)

    assert verdicts(replace(kit, home=tmp_path / "kit", work=tmp_path)("ingest", SAMPLES, "--json")) == expected
