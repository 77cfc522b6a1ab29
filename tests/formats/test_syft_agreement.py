"""One scan that real syft writes in five formats gives the same packages, licences and dependencies."""

import os
import shutil
import subprocess

import pytest

from tests.formats.reading import accepted, edges

FORMATS = "syft-json", "cyclonedx-json", "cyclonedx-xml", "spdx-json", "spdx-tag-value"
OFFLINE = ["unshare", "-n" if os.name == "posix" and os.geteuid() == 0 else "-rn"]  # Syft calls out by default.
INSTALLED = {
    "crane": ("1.10", "License: MIT\nRequires-Dist: Gate_Keeper\nRequires-Dist: tide"),
    "Gate_Keeper": ("2.0+harbor.1", "License-Expression: (MIT OR Apache-2.0) AND BSD-3-Clause\nRequires-Dist: tide"),
    "tide": ("0.3", "License: Harbor Public Licence, version 2"),
}


def test_five_formats_agree(tmp_path):
    if not (shutil.which("syft") and shutil.which("unshare")) or subprocess.run([*OFFLINE, "true"]).returncode:
        pytest.skip("needs syft, and unshare to keep it offline")
    for name, (version, rest) in INSTALLED.items():
        folder = tmp_path / "app" / "site-packages" / f"{name}-{version}.dist-info"
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text(f"Metadata-Version: 2.4\nName: {name}\nVersion: {version}\n{rest}\n")
    outputs = [f"--output={name}={name}" for name in FORMATS]
    subprocess.run([*OFFLINE, "syft", "scan", "dir:app", "--quiet", *outputs], cwd=tmp_path, check=True, timeout=120)

    for name in FORMATS:
        record = accepted((tmp_path / name).read_bytes())
        assert {(c["purl"], c["version"], *c["licenses"]) for c in record["components"] if c["purl"]} == {
            ("pkg:pypi/crane@1.10", "1.10", "MIT"),
            ("pkg:pypi/gate-keeper@2.0%2Bharbor.1", "2.0+harbor.1", "BSD-3-Clause", "MIT OR Apache-2.0"),
            ("pkg:pypi/tide@0.3", "0.3", "Harbor Public Licence, version 2"),
        }, name
        assert edges(record, "version") == {("1.10", "2.0+harbor.1"), ("1.10", "0.3"), ("2.0+harbor.1", "0.3")}, name
        assert record["unmapped"] == [], name
