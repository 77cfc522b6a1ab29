"""Real file systems that fill up, turn read-only and fail."""

import os
import resource
import shutil
import subprocess
import zlib
from contextlib import contextmanager

import pytest

from tests.documents import bulky, cyclonedx
from tests.site import NO_WAIT, as_bytes, finish, needs
from tests.store.conftest import DOCUMENTS, start_and_stall


def system(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout.strip()


@contextmanager
def mounted(folder, *command):
    folder.mkdir()
    try:
        system(*command, folder)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this user cannot mount a file system")
    try:
        yield folder
    finally:
        if folder.is_mount():
            system("umount", "--lazy", folder)


@pytest.fixture
def small_disk(site):
    with mounted(site.folder / "disk", "mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs") as folder:
        site.store = folder / "store.db"
        yield folder


def test_a_full_disk_is_e4005_and_keeps_what_was_stored(site, small_disk):
    site.write("first.json", cyclonedx())
    assert site.ingest("--store", site.store).status == 0
    site.write("second.json", cyclonedx(os.urandom(4 << 20).hex()))

    full = site.ingest("--store", site.store)

    assert (full.status, full.error["code"], full.error["diagnostics"]["stage"]) == (1, "E4005", "store")
    assert "second.json" not in full.outcomes
    assert site.run("store", "check", "--store", site.store).status == 0
    assert site.rows("SELECT count(*) FROM documents") == [(1,)]
    system("mount", "-o", "remount,size=64m", small_disk)
    assert site.ingest("--store", site.store).status == 0


def test_a_read_only_store_can_be_read_and_checked_but_not_written(site, small_disk):
    site.write("a.json", cyclonedx())
    site.ingest("--store", site.store)
    system("mount", "-o", "remount,ro", small_disk)

    assert site.ingest("--store", site.store).error["code"] == "E4005"
    assert site.ingest("--store", small_disk / "new.db").error["code"] == "E4005"
    assert "gateway" in site.run("list", "--store", site.store).text
    assert site.run("store", "check", "--store", site.store).status == 0


@needs("mkfs.exfat")
@needs("mount.exfat-fuse")
def test_four_runs_on_one_store_on_exfat(site, delivery):
    folder, expected = delivery
    image = site.folder / "stick.img"
    system("truncate", "-s", "128M", image)
    system("mkfs.exfat", image)
    with mounted(site.folder / "stick", "mount", "-t", "exfat-fuse", "-o", "loop", image) as stick:
        site.store = stick / "store.db"

        processes = [site.start("ingest", folder, "--json", "--store", site.store) for _ in range(4)]

        assert [finish(process) for process in processes] == [expected] * 4
        assert site.rows("SELECT count(*) FROM documents") == [(DOCUMENTS,)]
        assert site.run("store", "check", "--store", site.store).status == 0


def test_media_that_is_pulled_part_way_costs_only_the_files_not_yet_read(site, delivery):
    folder, expected = delivery
    with mounted(site.folder / "stick", "mount", "-t", "tmpfs", "tmpfs") as stick:
        shutil.copytree(folder, stick, dirs_exist_ok=True)
        process = start_and_stall(site, stick, "--jobs", "1")  # Workers could have read all that is left.

        system("umount", "--lazy", stick)

        run = finish(process)
    assert (run.status, len(run.outcomes), set(run.outcomes.values())) == (4, DOCUMENTS, {"unsigned", "E4002"})
    assert site.rows("SELECT count(*) FROM documents") == [(list(run.outcomes.values()).count("unsigned"),)]
    assert site.ingest(path=folder) == expected


@needs("strace")
@pytest.mark.parametrize(("failing", "status", "outcome"), [("1..2", 0, "unsigned"), ("1+", 10, "E1005")])
def test_a_read_that_the_kernel_fails_is_retried(site, failing, status, outcome):
    site.write("good.json", bulky(1))
    path = site.write("flaky.json", cyclonedx())
    tracer = "strace", "-o", "calls", "-P", path, "-e", f"inject=read:error=EIO:when={failing}"

    run = finish(site.start("ingest", "drop", "--json", *site.policy(NO_WAIT), prefix=tracer))

    assert (run.status, run.outcomes) == (status, {"flaky.json": outcome, "good.json": "unsigned"})


@needs("setpriv")
def test_a_file_or_folder_without_permission_is_e4008(site):
    site.write("good.json", bulky(1))
    site.write("closed.json", cyclonedx()).chmod(0)
    site.write("shut/a.json", cyclonedx()).parent.chmod(0)
    unprivileged = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"] if os.geteuid() == 0 else []

    run = finish(site.start("ingest", "drop", "--json", prefix=unprivileged))

    (site.drop / "shut").chmod(0o700)
    assert (run.status, run.outcomes) == (3, {"closed.json": "E4008", "good.json": "unsigned", "shut": "E4008"})


def traced(site, *rules):
    """Ingest while the kernel fails chosen calls on the store, its journal and its folder."""
    site.store.unlink(missing_ok=True)
    site.store.with_suffix(".db-journal").unlink(missing_ok=True)
    paths = "-P", site.store, "-P", f"{site.store}-journal", "-P", site.folder
    injections = [word for rule in rules for word in ("-e", f"inject={rule}")]
    run = finish(site.start("ingest", "drop", "--json", prefix=["strace", "-o", "calls", *paths, *injections]))
    return run, (site.folder / "calls").read_text().splitlines()


def count(calls, *names):
    return sum(call.startswith(names) for call in calls)


@needs("strace")
def test_a_commit_whose_result_is_hidden_is_read_back(site):
    site.write("a.json", cyclonedx())
    expected, calls = traced(site)
    syncs = count(calls, "fsync(", "fdatasync(")
    last_sync = max(number for number, call in enumerate(calls) if "sync(" in call)
    after_the_commit = f"fsync,fdatasync:error=EIO:when={syncs}"

    landed, seen = traced(site, after_the_commit)
    assert "INJECTED" in "".join(seen)
    assert landed == expected

    lost, _ = traced(site, f"fsync,fdatasync:error=EIO:when={syncs - 1}")
    assert (lost.error["code"], lost.outcomes) == ("E4005", {})
    assert site.rows("SELECT count(*) FROM documents") == [(0,)]

    unknown, _ = traced(site, after_the_commit, f"pread64:error=EIO:when={count(calls[:last_sync], 'pread64(') + 1}+")
    assert (unknown.status, unknown.error["code"], unknown.outcomes) == (13, "E4012", {})


def test_input_past_each_limit_is_refused_under_a_cap_and_the_batch_goes_on(site):
    with open(site.drop / "huge.json", "wb") as sparse:
        sparse.truncate(8 << 30)
    packer = zlib.compressobj(1, wbits=31)
    site.write("bomb.json.gz", (packer.compress(b" " * (64 << 20)) + packer.flush()) * 200)
    site.write("deep.json", b'{"a":' * 1_000_000)
    site.write("signed.json", {"payloadType": "x", "payload": "e30=", "signatures": [{"sig": "AA=="}] * 100_000})
    site.write("z.json", as_bytes(bulky(1)))

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    run = finish(site.start("ingest", "drop", "--json", preexec_fn=cap))

    assert {name: line["error"]["details"]["limit"] for name, line in run.by_input.items() if "error" in line} == {
        "bomb.json.gz": "maxDecompressedBytes",
        "deep.json": "maxDepth",
        "huge.json": "maxDocumentBytes",
        "signed.json": "maxSignatures",
    }
    assert (run.status, run.outcomes["z.json"]) == (2, "unsigned")
