"""Files that cannot be read, or that vanish or change between being listed and being read."""

import errno
import io
import os
import shutil
import tracemalloc
from contextlib import closing

import pytest

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.model.policy import Policy
from kit.sources import files
from kit.sources.reader import Reader
from kit.sources.walk import discover
from tests.sources.packing import SBOM, on_disk, policy, tgz, told, zipped
from tests.sources.test_archives import NOISE

POLICY = policy()


def listed(site):
    return discover([str(site.drop)], (), (), POLICY)


def read(sources):
    with closing(Reader(POLICY)) as reader:
        return [found for source in sources for found in source.read(reader)]


@pytest.fixture
def on_read(monkeypatch):
    """Calls a function with the path and position before each read from the disk, as a failing medium would act."""

    def install(act):
        class Medium(io.FileIO):
            def read(self, size):
                act(self.name, self.tell())
                return super().read(min(size, 1000))

            def readinto(self, buffer):
                act(self.name, self.tell())
                return super().readinto(buffer)

        monkeypatch.setattr(files.io, "FileIO", Medium)

    return install


def test_a_vanished_file_or_signature_is_not_found(site):
    for name in "a.json", "b.json", "b.json.sig", "c.json":
        site.write(name, SBOM)
    sources = listed(site)
    (site.drop / "a.json").unlink()
    (site.drop / "b.json.sig").unlink()

    assert told(read(sources)) == {"a.json": "E4002", "b.json": "E4002", "c.json": SBOM}


def test_a_file_that_became_a_pipe_does_not_hang(site):
    path = site.write("a.json", SBOM)
    sources = listed(site)
    path.unlink()
    os.mkfifo(path)

    assert told(read(sources)) == {"a.json": "E1005"}


@pytest.mark.parametrize(("failures", "expected"), [(2, SBOM), (3, "E1005")])
def test_an_io_error_part_way_is_retried_twice(site, on_read, failures, expected):
    site.write("a.json", SBOM)
    left = [failures]

    def fail(path, position):
        if position and left[0]:
            left[0] -= 1
            raise OSError(errno.EIO, "I/O error")

    on_read(fail)

    assert told(on_disk(site.drop)) == {"a.json": expected}


@pytest.mark.parametrize("pack", [zipped, tgz])
def test_an_io_error_in_an_archive_is_not_taken_for_damage(site, on_read, pack):
    site.write("d", pack({"a.json": SBOM, "noise": NOISE * 5}))

    def fail(path, position):
        if position > 1_200_000:
            raise OSError(errno.EIO, "I/O error")

    on_read(fail)
    [failed] = on_disk(site.drop)

    assert (failed.error.code, failed.error.attempt, failed.error.details["errno"]) == ("E1005", 2, "EIO")


def test_a_file_that_changes_while_it_is_read_is_read_again(site, on_read):
    path, final = site.write("a.json", SBOM[:1100]), [SBOM]
    on_read(lambda _, position: position and final and path.write_bytes(final.pop()))

    assert told(on_disk(site.drop)) == {"a.json": SBOM}


def test_a_zip_that_is_replaced_after_it_was_listed_is_not_mixed_up(site):
    site.write("d.zip", zipped({"a.json": SBOM, "noise": NOISE}))
    sources = listed(site)
    site.write("d.zip", zipped({"b.json": SBOM + b" ", "noise": NOISE}))

    assert told(read(sources))["d.zip!/a.json"] == "E1005"
    shutil.rmtree(site.drop)
    assert told(read(sources))["d.zip!/a.json"] == "E4002"


def test_what_may_not_be_read_gets_a_line_and_the_rest_goes_on(site, monkeypatch):
    for name in "a.json", "locked.json", "locked/b.json":
        site.write(name, SBOM)

    def guarded(call):  # File modes would not stop a test that runs as root.
        def deny(path, *arguments, **options):
            if os.path.basename(path).startswith("locked"):
                raise PermissionError(errno.EACCES, "denied")
            return call(path, *arguments, **options)

        return deny

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", guarded(os.open))
        patch.setattr(os, "scandir", guarded(os.scandir))
        found = told(on_disk(site.drop))

    assert found == {"a.json": SBOM, "locked.json": "E4008", "locked": "E4008"}


def test_a_dead_mount_is_waited_for_once():
    waits, attempts = [], []
    reader = Reader(Policy(), waits.append)

    def dead():
        raise KitError(Code.TRANSIENT_IO)

    for number in range(1000):
        with pytest.raises(KitError) as raised:
            reader.attempt(f"{number}.json", dead)
        attempts.append(raised.value.attempt)

    assert waits == [5, 5]
    assert set(attempts) == {2}


def test_a_listed_file_takes_little_memory(site):
    for number in range(3000):
        site.write(f"{number:06}.cdx.json", b"")

    tracemalloc.start()
    sources = listed(site)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()

    assert held / len(sources) < 300
