"""The package, installed outside the checkout."""

import shutil
import sys

import pytest
from uv import find_uv_bin

from kit import manifest
from tests.portable.kits import DEMO_ROOT, SAMPLES, assert_refused, damage, needs, run, succeed, verdicts
from tests.site import ROOT

pytestmark = pytest.mark.builds
UV = find_uv_bin()


@pytest.fixture(scope="module", params=["wheel", pytest.param("git", marks=needs("git"))])
def venv(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    source = folder / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist", "*.db"))
    if request.param == "wheel":
        succeed([UV, "build", "--python", sys.executable, "--out-dir", folder], source)  # By way of the source archive.
        [package] = folder.glob("*.whl")
    else:
        settings = "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"
        for command in ["init"], ["add", "."], [*settings, "commit", "--no-verify", "-m", "Import"]:
            succeed(["git", *command], source)
        package = f"git+{source.as_uri()}"
    succeed([UV, "venv", "--python", sys.executable, "venv"], folder)
    succeed(
        [UV, "pip", "install", "-p", "venv", "--link-mode", "copy", package, "-c", ROOT / "requirements.lock"], folder
    )
    shutil.rmtree(source)
    return folder / "venv"


def start(venv):
    return lambda *arguments: run([venv / "bin" / "ingest-kit", *arguments], venv.parent)


def test_it_runs_the_main_job_and_is_sealed(venv, expected, site):
    [identity] = start(venv)("verify", "--json").lines

    assert verdicts(start(venv)("ingest", SAMPLES, "--trust-root", DEMO_ROOT, "--json")) == expected
    assert identity == site.json("verify").lines[0] | {"sealed": True}


def test_it_offers_the_typed_api(venv):
    program = "import kit, pathlib; print(kit.open().verify().sealed, pathlib.Path(*kit.__path__, 'py.typed').exists())"
    assert run([venv / "bin" / "python", "-c", program], venv.parent).text.split() == ["True", "True"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("ingest/pipeline.py", "changed"),
        ("_data/trust-roots/default/root-0001.json", "changed"),
        ("cli/console.py", "missing"),
        (manifest.MANIFEST, "missing"),
        ("extra.py", "added"),
    ],
)
def test_damage_is_refused(venv, name, kind):
    [package] = venv.glob("lib/*/site-packages/kit")
    with damage(package / name, kind):
        assert_refused(start(venv), name, kind)


@pytest.mark.parametrize("venv", ["wheel"], indirect=True)
def test_it_builds_the_same_bytes_as_the_checkout(venv, kit, tmp_path):
    command = [venv / "bin" / "ingest-kit", "build", "again", "--trust-root", DEMO_ROOT]
    succeed(["sh", "-c", 'umask 077; exec "$@"', "sh", *command], tmp_path, TZ="Asia/Tokyo", PYTHONHASHSEED=7)

    def hashes(home):
        return manifest.hash_files(manifest.files_under(home, everything=True))

    assert hashes(tmp_path / "again") == hashes(kit.home)
