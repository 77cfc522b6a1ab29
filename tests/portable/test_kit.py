"""A kit built for this host, and run through its launcher."""

import json
import os
import random
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest

from kit import manifest
from kit.hashing import b3
from tests.formats.test_component_lists import xlsx
from tests.portable.kits import DEMO_ROOT, SAMPLES, assert_refused, damage, needs, succeed, verdicts
from tests.site import ROOT, SHARED, Site, needs_shared, warning_codes
from tests.test_guide import follow

pytestmark = pytest.mark.builds
ON_THE_MEDIA = [
    "payload.tar.gz",
    "MANIFEST",
    "SHA256SUMS",
    "policy.yaml",
    "README.txt",
    "LICENSES.txt",
    "sbom.cdx.json",
]


@pytest.fixture
def cold(kit, tmp_path):
    """The kit on a host where it has not run."""
    return replace(kit, cache=tmp_path / "cache", work=tmp_path)


def test_it_gives_the_checkouts_verdicts_and_leaves_its_folder_alone(kit, expected, tmp_path):
    before = manifest.hash_files(manifest.files_under(kit.home, everything=True))

    done = kit("ingest", SAMPLES, "--json", folder=kit.home, XDG_DATA_HOME=tmp_path, HOME=tmp_path)

    assert verdicts(done) == expected
    assert list(tmp_path.rglob("ingest-kit.db"))
    for option in "--store", "--log", "--bundle":
        assert kit("ingest", SAMPLES, "--json", option, "here", folder=kit.home).error["code"] == "E4001"
    assert manifest.hash_files(manifest.files_under(kit.home, everything=True)) == before
    assert kit("verify", "--json").lines[0]["kitHash"] == b3((kit.home / "MANIFEST").read_bytes())


@needs_shared
def test_it_reads_every_format_and_signature_scheme_as_the_checkout_does(kit, site):
    options = SHARED / "corpus" / "real", SHARED / "signed", "--strict", "--dry-run", "--jobs", 2, "--json"

    assert verdicts(kit("ingest", *options)) == verdicts(site.run("ingest", *options, "--trust-root", DEMO_ROOT))


def test_the_guide_and_a_workbook_work_from_it(kit, tmp_path):
    run = partial(kit, folder=tmp_path, INGEST_KIT_STORE="ingest-kit.db")
    (tmp_path / "list.xlsx").write_bytes(xlsx([["Component", "Version"], ["lwIP", "2.1.3"]]))

    follow("docs/guide.md", tmp_path, run)

    assert run("ingest", "list.xlsx", "--trust-root", "site-root").status == 0
    assert run("find", "lwip", "--exit-code").status == 20


def test_every_module_of_ours_imports_in_it(kit):
    program = "import kit, pkgutil; [__import__(found.name) for found in pkgutil.walk_packages(kit.__path__, 'kit.')]"
    libraries = (
        "import sigstore.verify, pysequoia, openpgp, jsonschema_rs, lxml.etree, uvicorn, packaging.version"
        ", ssl, bz2, lzma"
    )

    succeed([kit.unpacked / "bin" / "python", "-B", "-c", f"{program}; {libraries}"], kit.work)


def test_serve_and_push_work_from_it(kit, tmp_path):
    (tmp_path / "token").write_text("t" * 40)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    accepted = kit("ingest", SAMPLES, "--json", folder=tmp_path).lines[-1]["summary"]
    serve = ["sh", kit.home / "ingest-kit", "serve", "--port", port, "--token-file", "token", "--store", "central.db"]
    variables = os.environ | {"INGEST_KIT_CACHE": str(kit.cache)}
    with subprocess.Popen(serve, cwd=tmp_path, env=variables, stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with socket.socket() as client:
                    if server.poll() is not None or client.connect_ex(("127.0.0.1", int(port))) == 0:
                        break
                time.sleep(0.1)
            pushed = kit("push", f"http://127.0.0.1:{port}", "--token-file", "token", folder=tmp_path)
        finally:
            server.terminate()

    assert pushed.status == 0, pushed
    assert accepted["accepted"] and "b3:" in kit("list", "--store", "central.db", "--json", folder=tmp_path).text


def test_it_suits_small_fat_media(kit):
    files = manifest.files_under(kit.home, everything=True)

    assert sum(map(os.path.getsize, files.values())) <= 70_000_000
    assert len({name.lower() for name in files}) == len(files)
    assert not any(map(os.path.islink, files.values()))


@needs("sha256sum")
def test_the_hosts_own_check_passes(kit):
    assert "ingest-kit: OK" in succeed(["sha256sum", "-c", "SHA256SUMS"], kit.home, LC_ALL="C").text


def test_its_sbom_and_licences_list_what_it_bundles(kit):
    done = kit("ingest", kit.home / "sbom.cdx.json", "--strict", "--dry-run", "--json")
    components = json.loads((kit.home / "sbom.cdx.json").read_bytes())["components"]
    wheels = [component for component in components if component["purl"].startswith("pkg:pypi/")]

    assert warning_codes(done.only) == ["W3001"]
    assert len(wheels) == len(list(kit.unpacked.glob("packages/*.dist-info")))
    assert {"python", "openssl", "cryptography"} <= {component["name"] for component in components}
    licences = (kit.home / "LICENSES.txt").read_text()
    assert "PYTHON SOFTWARE FOUNDATION LICENSE" in licences and "GCC RUNTIME LIBRARY EXCEPTION" in licences
    assert all(f"{component['name']} {component['version']}: " in licences for component in components)


def test_the_host_cannot_change_what_runs(cold, expected, tmp_path):
    traps = tmp_path / "traps"
    for folder in traps, traps / "lib" / "python3.14" / "site-packages":
        folder.mkdir(parents=True)
        for module in "kit", "click", "os", "sitecustomize", "usercustomize", "blake3":
            (folder / f"{module}.py").write_text("raise SystemExit(99)")
    for program in "find", "tar", "sha256sum", "python":
        (traps / program).write_text("#!/bin/sh\nexit 99\n")
        (traps / program).chmod(0o755)
    names = "PATH", "HOME", "USERBASE", "STARTUP", "EXECUTABLE", "PYCACHEPREFIX", "PLATLIBDIR", "INSPECT", "IOENCODING"
    variables = {f"PYTHON{name}": traps for name in names} | {"TAR_OPTIONS": "--exclude=*", "OPENSSL_CONF": traps}

    done = cold("ingest", SAMPLES, "--json", folder=traps, PATH=f".:{os.environ['PATH']}", **variables)

    assert verdicts(done) == expected


def test_it_starts_through_a_link_and_by_its_bare_name(kit, tmp_path):
    (tmp_path / "link").symlink_to(kit.home / "ingest-kit")

    succeed(["./link", "verify"], tmp_path, INGEST_KIT_CACHE=kit.cache)
    succeed(["sh", "ingest-kit", "verify"], kit.home, INGEST_KIT_CACHE=kit.cache)


def test_runs_that_start_together_share_one_private_copy_that_is_easy_to_remove(cold):
    with ThreadPoolExecutor(3) as pool:
        statuses = [done.status for done in pool.map(cold, ["verify"] * 3)]

    assert statuses == [0, 0, 0]
    assert cold.unpacked.parent.stat().st_mode & 0o777 == 0o700
    assert cold("--remove-unpacked").status == 0
    assert not list(cold.cache.iterdir())


def test_it_unpacks_neither_into_its_own_folder_nor_through_a_link(cold, tmp_path):
    cold.cache.mkdir()
    (cold.cache / f"ingest-kit-{os.getuid()}").symlink_to(tmp_path)

    for done in cold("verify", "--json"), cold("verify", "--json", INGEST_KIT_CACHE=cold.home / "cache"):
        assert (done.status, done.error["code"]) == (1, "E4005")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, kind) for name in ON_THE_MEDIA for kind in ("changed", "missing")),
        ("ingest-kit", "changed"),
        *((name, "added") for name in ("pyvenv.cfg", "MANIFEST.sig", "trust-root/extra.pem")),
    ],
)
def test_damage_on_the_media_is_refused(kit, name, kind):
    assert kit.unpacked
    with damage(kit.home / name, kind):
        assert_refused(kit, name, kind)


def test_a_launcher_that_was_cut_short_says_so(kit):
    launcher = kit.home / "ingest-kit"
    with damage(launcher, "changed"):
        os.truncate(launcher, launcher.stat().st_size // 2)
        assert_refused(kit, "ingest-kit", "changed")


@pytest.mark.parametrize("kind", ["changed", "missing"])
def test_a_damaged_payload_is_not_unpacked(cold, kind):
    with damage(cold.home / "payload.tar.gz", kind):
        assert_refused(cold, "payload.tar.gz", kind)
    assert not list(cold.cache.glob("*/*"))


@pytest.mark.parametrize(
    "name",
    ["pyvenv.cfg", "bin/pyvenv.cfg", "lib/libc.so.6", "lib/python3.14/encodings.py", "packages/kit/cli/ex tra.py"],
)
def test_a_file_added_to_the_unpacked_copy_is_refused(kit, name):
    with damage(kit.unpacked / name, "added"):
        assert_refused(kit, name, "added")


@pytest.mark.parametrize("kind", ["changed", "missing"])
def test_damage_to_the_unpacked_copy_is_refused(kit, kind):
    names = ["bin/python", "bin/python._pth", "ingest-kit.contents", "lib/libgcc_s.so.1", "packages/kit/selfcheck.py"]
    for name in names + random.Random(1).sample(sorted(manifest.files_under(kit.unpacked, everything=True)), 5):
        with damage(kit.unpacked / name, kind):
            assert_refused(kit, name, kind)


def test_the_launcher_checks_every_module_that_runs_before_the_program_does(kit):
    program = """import sys; from kit import selfcheck; selfcheck.check_program()
for spec in [module.__spec__ for module in sys.modules.values()]:
    if spec and spec.has_location: print(spec.cached or spec.origin)"""
    (kit.work / "probe.py").write_text(program)
    loaded = succeed([kit.unpacked / "bin" / "python", "-I", "-S", "-B", "-X", "utf8", "probe.py"], kit.work)
    names = [os.path.relpath(path, kit.unpacked) for path in loaded.text.splitlines()]

    assert len(names) > 5
    assert [name for name in names if f"  {name}" not in (kit.home / "ingest-kit").read_text()] == []


def test_a_sites_kit_has_its_policy_root_and_signature(build, tmp_path):
    site = Site(tmp_path)
    first = site.trust()
    site.policy("signatures: {required: true}")
    kit = build("--trust-root", site.root, "--policy", tmp_path / "policy.yaml", "--root-key", tmp_path / "root.key")
    [built] = kit("verify", "--json").lines
    second = site.trust(name="second")
    for number, key in enumerate([first, second, None]):
        site.write(f"{number}.json", (kit.home / "sbom.cdx.json").read_bytes() + b" " * number, signed_by=key)

    assert list(kit("ingest", site.drop, "--json").outcomes.values()) == ["verified", "E2003", "E2010"]
    assert site.json("verify", kit.home, "--trust-root", "root").lines == [built]

    shutil.copytree(site.root, kit.home / "trust-root", dirs_exist_ok=True)
    assert list(kit("ingest", site.drop, "--json").outcomes.values()) == ["verified", "verified", "E2010"]
    assert kit("verify", "--json").lines[0]["kitHash"] == built["kitHash"]

    shutil.rmtree(kit.home / "trust-root")
    shutil.copytree(ROOT / "trust-roots" / "demo", kit.home / "trust-root")
    assert kit("ingest", site.drop, "--json").error["code"] == "E2007"
    assert kit("verify", "--trust-root", DEMO_ROOT).status == 0
