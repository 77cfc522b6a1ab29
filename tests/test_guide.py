"""The commands of the guide and the README work in their order, and print what is shown."""

import re
import shlex
import shutil

from tests.site import ROOT

STATUS = re.compile(r"\[exit status (\d+)\]")


def steps(page):
    for block in re.findall(r"(?ms)^```console\n(.*?)^```", page):
        for step in re.split(r"(?m)^\$ ", block)[1:]:
            command, *shown = step.splitlines()
            status = int(STATUS.fullmatch(shown.pop())[1]) if shown and STATUS.fullmatch(shown[-1]) else 0
            yield shlex.split(command)[1:], [line for line in shown if line != "..."], status


def follow(page, folder, run_command):
    for name in "samples", "sample-feeds", "trust-roots", "docs/guide":
        shutil.copytree(ROOT / name, folder / name)
    for arguments, shown, status in steps((ROOT / page).read_text(encoding="utf-8")):
        run = run_command(*arguments)
        assert (run.status, [line for line in shown if line not in run.text.splitlines()]) == (status, []), arguments


def test_the_readmes_weekly_job(site):
    follow("README.md", site.folder, site.run)

    assert site.run("scan", "--exit-code").status == 20


def test_from_the_first_day_to_the_audit(site):
    follow("docs/guide.md", site.folder, site.run)

    released = site.json("ingest", "released-1", "--trust-root", "site-root", "--dry-run").lines[-1]["summary"]
    assert (released["accepted"], released["rejected"]) == (3, 0)
    assert len(list((site.folder / "notes-1").glob("*.md"))) == 2
