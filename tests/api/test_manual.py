"""The examples of docs/python.md, as they stand."""

import inspect
import re
import shutil
import subprocess
import sys

import kit
from tests.site import ROOT, environment


def test_the_examples_run_on_the_samples(tmp_path):
    for folder in "samples", "trust-roots":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(encoding="utf-8"))

    done = subprocess.run([sys.executable, "-c", "".join(blocks)], cwd=tmp_path, env=environment(), capture_output=True)

    assert (done.returncode, done.stderr.decode()) == (0, "")
    assert b"gateway-3.1.0.cdx.json 2.14.1 True" in done.stdout
    assert b"would replace the store" in done.stdout
    assert b"reproduced" in done.stdout


def test_the_page_names_every_call():
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    calls = [name for name, call in inspect.getmembers(kit.Site, inspect.isfunction) if call.__code__.co_name == "call"]

    assert [name for name in calls if name != "__init__" and not re.search(rf"(`|site\.){name}\b", page)] == []
