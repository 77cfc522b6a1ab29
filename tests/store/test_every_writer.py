"""Each command that writes is killed, meets a full and a read-only disk, and runs beside itself."""

import os
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from random import Random

import pytest

import kit
from kit.export.new_folder import UNFINISHED, create, new_folder
from kit.hashing import b3
from tests.inventory.advised import CVE, flaw, npm, product
from tests.site import Site, as_bytes, finish, needs
from tests.store.test_disks import mounted, system
from tests.store.test_interruption import until
from tests.store.test_migration import STORE as FORMAT_1

MOMENTS = int(os.environ.get("KILL_MOMENTS", "3"))
WRITING = "pwrite64,write,fsync,fdatasync,unlink,unlinkat,rename,renameat,mkdir,mkdirat"
REMOVED = product("gone", npm("lib"))
MIGRATION = "list"
CHANGES = [
    MIGRATION,
    "feed add drop/feed --name theirs",
    "feed remove ours",
    f"triage set {CVE} --product gateway --status not_affected --reason unused",
    "triage undo 3",
    "product retire gateway --older",
    "product restore relay",
    "product rename gateway door",
    "store dismiss cedar/broken.json --reason unused",
    "store remove gateway@1.0 --reason unused",
    f"store restore {b3(as_bytes(REMOVED))}",
    "store merge other.db",
]
FILES = [
    "export gateway@1.0 --format cyclonedx-json",
    "export gateway@1.0 --format original",
    "triage export",
    "report",
]
FOLDERS = ["export --accepted", "feedback"]
EXPORTS = [*((command, True) for command in FILES), *((one, there) for one in FOLDERS for there in (False, True))]
each_change = pytest.mark.parametrize("command", CHANGES, ids=lambda command: " ".join(command.split()[:2]))
each_export = pytest.mark.parametrize(("command", "exists"), EXPORTS)
pytestmark = pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="these tests watch processes in /proc")


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("stocked"))
    for name, version in ("gateway", "1.0"), ("gateway", "1.1"), ("relay", "1.0"), ("portal", "1.0"):
        site.write(f"in/{name}/{version}.json", product(name, npm("lib"), version=version))
    site.write("in/gone/1.0.json", REMOVED)
    site.write("in/cedar/broken.json", '{"bomFormat": "CycloneDX",')
    site.write("other/pump.json", product("pump", npm("lib")))
    site.write("feed/a.json", flaw("GHSA-dddd", aliases=["CVE-2031-1002"]))
    kit.open(site.folder / "other.db", jobs=1).ingest(site.drop / "other")
    opened = kit.open(site.store, jobs=1)
    opened.ingest(site.drop / "in")
    opened.feed_add(site.write("ours.json", flaw()), name="ours")
    opened.triage_set(CVE, product="portal", status="not_affected", reason="unused")
    opened.product_retire("relay")
    opened.store_remove("gone", reason="unused")
    return site.folder


@pytest.fixture
def site(site, stocked):
    shutil.copytree(stocked, site.folder, dirs_exist_ok=True)
    return site


@pytest.fixture
def before(site, command):
    """The store's bytes."""
    if command == MIGRATION:
        site.store.write_bytes(FORMAT_1)
    return site.store.read_bytes()


@pytest.fixture
def disk(site):
    with mounted(site.folder / "disk", "mount", "-t", "tmpfs", "tmpfs") as folder:
        yield folder


def start(site, command, *prefix):
    return site.start(*command.split(), "--store", site.store, "--json", prefix=prefix)


def run(site, command):
    return finish(start(site, command))


def code_of(done):
    return next((line["error"]["code"] for line in done.lines if "error" in line), None)


def answers(site):
    """From a store that must be sound."""
    opened = kit.open(site.store, jobs=1)
    found = opened.scan(all=True)
    opened.store_check()
    matches = [(one.input, one.finding.id, one.state, one.newer_release) for one in found.matches]
    feeds, decisions = [feed.name for feed in opened.feed_list()], len(opened.triage_list())
    return matches, feeds, decisions, opened.product_list().products, [gap.input for gap in opened.list_gaps()]


def kinds(site):
    return [entry.kind for entry in kit.open(site.store).history()]


def kills(site, command):
    """Runs it undisturbed, and gives tracers that each kill it at one of the calls by which it writes."""
    tracer = "strace", "-o", site.folder / "calls", "-E", "PYTHONDONTWRITEBYTECODE=1", "-e", f"trace={WRITING}"
    assert finish(start(site, command, *tracer)).status == 0
    calls, seen, moments = re.findall(r"(?m)^\w+(?=\()", (site.folder / "calls").read_text()), Counter(), []
    for name in calls:
        seen[name] += 1
        moments.append(f"inject={name}:signal=KILL:when={seen[name]}")
    dice, step = Random(command), -(-len(moments) // MOMENTS)
    return [(*tracer, "-e", dice.choice(moments[at : at + step])) for at in range(0, len(moments), step)]


def room_for(disk, size):
    system("mount", "-o", f"remount,size={shutil.disk_usage(disk).used + size}", disk)


@needs("strace")
@each_change
def test_a_killed_change_is_whole_or_absent_and_can_be_made_again(site, command, before):
    old, old_kinds = answers(site), kinds(site)
    site.store.write_bytes(before)
    tracers, new, new_kinds = kills(site, command), answers(site), kinds(site)

    for tracer in tracers:
        Path(f"{site.store}-journal").unlink(missing_ok=True)
        site.store.write_bytes(before)
        assert finish(start(site, command, *tracer)).status == -9
        is_unfinished = any(gap.kind == "unfinished" for gap in kit.open(site.store).list_gaps())
        assert is_unfinished or (answers(site), kinds(site)) in [(old, old_kinds), (new, new_kinds)], tracer
        if is_unfinished or kinds(site) == old_kinds:
            assert (run(site, command).status, answers(site)) == (0, new), tracer


@each_change
def test_a_change_to_a_full_or_read_only_store_is_e4005_and_changes_nothing(site, disk, command, before):
    site.store = Path(shutil.copy(site.store, disk))

    for trouble in "ro", f"rw,size={len(before)}", f"size={len(before) + 20_000}":
        system("mount", "-o", f"remount,{trouble}", disk)
        assert code_of(run(site, command)) == (None if command == MIGRATION else "E4005"), trouble
        assert (os.listdir(disk), site.store.read_bytes() == before) == ([site.store.name], True)

    room_for(disk, 64 << 20)
    assert run(site, command).status == 0
    assert site.store.read_bytes() != before


@each_change
def test_a_disk_that_fills_part_way_leaves_a_sound_store(site, disk, command, before):
    assert run(site, command).status == 0
    new, site.store = answers(site), disk / site.store.name

    for room in Random(command).sample(range(30_000, 400_000, 16_384), MOMENTS // 2):
        site.store.write_bytes(before)
        room_for(disk, room)
        done = run(site, command)
        room_for(disk, 64 << 20)
        assert code_of(done) in (None, "E4005")
        if answers(site) != new:
            assert (code_of(done), run(site, command).status, answers(site)) == ("E4005", 0, new), room


def is_waiting_for(process, store):
    with suppress(OSError):
        sleeps = Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2].startswith("S")
        return sleeps and any(file.resolve() == store for file in Path(f"/proc/{process.pid}/fd").iterdir())
    return False


@each_change
def test_two_changes_at_once_do_what_one_after_the_other_does(site, command, before):
    def outcome(done):
        return "too late" if code_of(done) in ("E4002", "E4006") else code_of(done)

    in_turn = Counter(outcome(run(site, command)) for _ in range(2)), answers(site), kinds(site)
    site.store.write_bytes(before)

    with closing(sqlite3.connect(site.store)) as holder:
        holder.execute("BEGIN IMMEDIATE")  # Both read the store before either may write.
        processes = [start(site, command) for _ in range(2)]
        for process in processes:
            until(lambda process=process: process.poll() is not None or is_waiting_for(process, site.store))

    assert (Counter(outcome(finish(process)) for process in processes), answers(site), kinds(site)) == in_turn


def content(path):
    """Without what a killed command had staged."""
    if not path.is_dir():
        return path.read_bytes() if path.exists() else None
    files = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
    return {str(name): (path / name).read_bytes() for name in files if not name.parts[0].endswith(".part")}


def target(folder, command, exists):
    """An earlier file, an empty folder or nothing."""
    path = folder / "out"
    shutil.rmtree(path, ignore_errors=True)
    if command in FILES:
        path.write_text("earlier")
    elif exists:
        path.mkdir()
    return path


@needs("strace")
@each_export
def test_a_killed_export_is_whole_or_absent_or_marked(site, command, exists):
    out = target(site.folder, command, exists)
    old, line = content(out), f"{command} --output out"
    tracers, new = kills(site, line), content(out)

    for tracer in tracers:
        target(site.folder, command, exists)
        assert finish(start(site, line, *tracer)).status == -9
        assert content(out) in (old, new) or (out / UNFINISHED).exists(), tracer
    assert old != new


@each_export
def test_an_export_to_a_full_or_read_only_disk_is_e4005_and_leaves_what_was_there(site, disk, command, exists):
    out = target(disk, command, exists)
    (disk / "other").write_text("taken")
    line, old = f"{command} --output {out}", (content(disk), sorted(disk.rglob("*")))
    room_for(disk, 0 if command in FILES else 8192)

    for trouble in "ro", "rw":
        system("mount", "-o", f"remount,{trouble}", disk)
        assert code_of(run(site, line)) == "E4005", trouble
        assert (content(disk), sorted(disk.rglob("*"))) == old

    room_for(disk, 64 << 20)
    site.store = Path(shutil.copy(site.store, disk))
    system("mount", "-o", "remount,ro", disk)
    assert run(site, f"{command} --output out").status == 0


@each_export
def test_exports_at_once_to_one_name_leave_one_whole(site, command, exists):
    out, line = target(site.folder, command, exists), f"{command} --output out"
    assert run(site, line).status == 0
    whole = content(out)
    target(site.folder, command, exists)
    slowly = ["strace", "-o", os.devnull, "-e", "inject=mkdir,mkdirat:delay_enter=300ms"] * bool(shutil.which("strace"))

    codes = Counter(code_of(finish(process)) for process in [start(site, line, *slowly) for _ in range(3)])

    assert codes == ({None: 3} if command in FILES else {None: 1, "E4006": 2})
    assert (content(out), list(site.folder.rglob("*.part"))) == (whole, [])


@pytest.mark.parametrize("is_done", [False, True])
def test_a_folder_that_another_took_after_it_was_seen_empty_is_left_to_that_one(tmp_path, monkeypatch, is_done):
    theirs = {"acme/a.json": b"theirs"} | ({} if is_done else {UNFINISHED: b"theirs"})

    def overtaken(path):
        for name in theirs.keys() - content(tmp_path).keys():
            with create(tmp_path / name) as file:
                file.write(theirs[name])
        return create(path)

    monkeypatch.setattr("kit.export.new_folder.create", overtaken)
    with pytest.raises(kit.KitError) as raised, new_folder(tmp_path) as folder:
        create(folder / "acme" / "b.json").close()

    assert (raised.value.code, content(tmp_path)) == ("E4006", theirs)
