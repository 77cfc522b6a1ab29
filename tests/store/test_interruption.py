import itertools
import json
import os
import random
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from kit.ingest.workers import Pool
from tests.site import finish
from tests.store.conftest import DOCUMENTS, start_and_stall

pytestmark = pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="these tests watch processes in /proc")
MOMENTS = int(os.environ.get("KILL_MOMENTS", "12"))


def living(group):
    """The processes of a group that have not ended."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, their_group = stat.read_text().rpartition(") ")[2].split()[:3]
            if int(their_group) == group and state != "Z":
                found.append(int(stat.parent.name))
    return found


def until(condition):
    for _ in range(6000):
        if result := condition():
            return result
        time.sleep(0.005)
    pytest.fail("it never happened")


def test_a_kill_at_any_moment_loses_nothing_that_was_reported(site, delivery):
    folder, expected = delivery
    arguments = "ingest", folder, "--json", "--jobs", "2"
    began = time.monotonic()
    finish(site.start(*arguments))
    length, moments = time.monotonic() - began, random.Random(9)

    for moment in range(MOMENTS):
        site.store.unlink()
        with open(site.folder / "out", "wb") as out:
            process = site.start(*arguments, stdout=out)
        time.sleep(length * (moment + moments.random()) / MOMENTS)
        process.kill()
        finish(process)

        until(lambda group=process.pid: not living(group))
        lines = (site.folder / "out").read_bytes().split(b"\n")[:-1]
        reported = {line["result"]["diagnostics"]["inputHash"] for line in map(json.loads, lines) if "result" in line}
        if site.store.exists():
            assert site.run("store", "check").status == 0
        if reported:
            assert reported <= {row[0] for row in site.rows("SELECT hash FROM documents")}
        assert finish(site.start(*arguments)) == expected
        assert site.rows("SELECT count(*) FROM documents") == [(DOCUMENTS,)]


def test_a_killed_worker_changes_nothing(site, delivery):
    folder, expected = delivery
    process = start_and_stall(site, folder)

    os.kill(max(set(living(process.pid)) - {process.pid}), signal.SIGKILL)

    assert finish(process) == expected


def double_or_die(number):
    if number == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return 2 * number


def test_a_task_that_kills_its_workers_costs_only_itself():
    pool = Pool(double_or_die, lambda number: "lost", size=2, budget=100)

    assert list(pool.map((number, 1) for number in range(6))) == [0, 2, 4, "lost", 8, 10]


def span(_):
    began = time.monotonic()
    time.sleep(0.05)
    return began, time.monotonic()


def test_tasks_too_heavy_to_run_together_take_turns():
    spans = sorted(Pool(span, span, size=3, budget=100).map((number, 60) for number in range(5)))

    assert all(earlier[1] <= later[0] for earlier, later in itertools.pairwise(spans))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_is_e4011_and_leaves_no_process(site, delivery, number):
    folder, expected = delivery
    process = start_and_stall(site, folder)

    os.killpg(process.pid, number)

    run = finish(process)
    assert (run.status, run.error["code"], run.stderr) == (12, "E4011", b"")
    assert living(process.pid) == []
    assert site.ingest(path=folder) == expected


def test_four_runs_on_one_store_all_finish(site, delivery):
    folder, expected = delivery

    processes = [site.start("ingest", folder, "--json") for _ in range(4)]

    assert [finish(process) for process in processes] == [expected] * 4
    assert site.rows("SELECT count(*) FROM documents") == site.rows("SELECT count(*) FROM arrivals") == [(DOCUMENTS,)]
