"""The checks themselves, on folders made here. Nothing is downloaded."""

import os
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit import manifest, selfcheck
from kit.cli.console import Console
from kit.errors.catalogue import ERRORS, Code
from kit.errors.exception import KitError, Stage
from kit.hashing import b3
from kit.portable import media
from kit.portable.anchor import sign_manifest
from kit.trust.root import load_root
from tests.portable.kits import KINDS, assert_refused, damage, run
from tests.site import ROOT, Site

HASHES = st.dictionaries(st.text("ab /.é#", min_size=1), st.sampled_from(["0" * 64, "f" * 64]))


@given(HASHES, st.data())
def test_a_manifest_reads_back_and_any_changed_bit_shows(hashes, data):
    listing = manifest.render(hashes, {"platform": "linux-64"})
    flipped = bytearray(listing)
    flipped[data.draw(st.integers(0, len(listing) - 1))] ^= 1 << data.draw(st.integers(0, 7))

    assert manifest.parse(listing) == (hashes, {"platform": "linux-64"})
    assert manifest.parse(bytes(flipped)) is None


@pytest.mark.parametrize("code", [Code.HASH_MISMATCH, Code.VERSION_UNSUPPORTED, Code.STORAGE_FAILED, Code.CANCELLED])
def test_an_early_refusal_has_the_consoles_bytes(code, capfd):
    details = {"problem": "added", "file": "lib/a b.so"}
    for json in False, True:
        Console(json).fail(KitError(code, "Cause.", remedy="Step.", stage=Stage.KIT, **details))
    printed = capfd.readouterr()

    early = selfcheck.refusal(code, code.category, ERRORS[code].kind, "Cause.", "Step.", **details)

    assert early == (printed.err, printed.out)


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    """The package as a wheel lays it out."""
    package, files = tmp_path_factory.mktemp("sealed") / "kit", manifest.checkout_files(ROOT)
    for name, path in files.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, package / name)
    (package / manifest.MANIFEST).write_bytes(manifest.render(manifest.hash_files(files)))
    return package


def start(package):
    return lambda *arguments: run([sys.executable, "-m", "kit", *arguments], package.parent)


def test_a_sealed_package_has_its_checkouts_hash(sealed, site):
    [installed], [checkout] = start(sealed)("verify", "--json").lines, site.json("verify").lines

    assert (installed["sealed"], checkout["sealed"]) == (True, False)
    assert installed["kitHash"] == checkout["kitHash"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("cli/main.py", "changed"),
        ("errors/exception.py", "missing"),
        ("formats/extra.py", "added"),
        ("_data/schemas/error.schema.json", "changed"),
        (manifest.MANIFEST, "changed"),
        (manifest.MANIFEST, "missing"),
    ],
)
def test_a_damaged_package_is_named_not_run(sealed, name, kind):
    with damage(sealed / name, kind):
        assert_refused(start(sealed), name, kind)


def small_kit(site, signed=False):
    """A kit's folder around a payload that could not run."""
    home, files = site.folder / "other", {"ingest-kit": b"exit 99 # launcher\n", media.PAYLOAD: b"not an archive"}
    shutil.copytree(site.root, home / media.TRUST_ROOT)
    root = load_root(site.root)
    hashes = {name: b3(data).removeprefix("b3:") for name, data in files.items()}
    files[media.MANIFEST] = manifest.render(hashes, media.facts("9.9", "osx-arm64", root.hash, signed))
    if signed:
        files[media.SIGNATURE] = sign_manifest(files[media.MANIFEST], root, [site.folder / "root.key"])
    for name, data in files.items():
        (home / name).write_bytes(data)
    return home


@pytest.fixture
def other(site):
    site.trust()
    return small_kit(site, signed=True)


def verify_other(site, *options):
    return site.json("verify", "other", "--trust-root", "root", *options)


def test_a_signed_kit_is_verified_without_running_it(site, other):
    for stray in ".DS_Store", "._MANIFEST", "trust-root/Thumbs.db", "System Volume Information/WPSettings.dat":
        (other / stray).parent.mkdir(exist_ok=True)
        (other / stray).write_text("stray")

    [identity] = verify_other(site).lines

    assert identity["kitHash"] == b3((other / media.MANIFEST).read_bytes())
    assert (identity["kitVersion"], identity["platform"], identity["signed"]) == ("9.9", "osx-arm64", True)


def test_another_sites_signature_is_refused(site, other):
    stranger = Site(site.folder / "stranger")
    stranger.trust()

    done = stranger.json("verify", other, "--trust-root", "root")

    assert (done.status, done.error["code"]) == (3, "E2001")


def test_an_unsigned_kit_needs_its_hash(site):
    site.trust()
    kit_hash = b3((small_kit(site) / media.MANIFEST).read_bytes())

    assert verify_other(site).error["code"] == "E2010"
    assert verify_other(site, "--expect-kit-hash", b3(b"another")).error["code"] == "E2007"
    assert verify_other(site, "--expect-kit-hash", kit_hash).status == 0


def test_each_kind_of_damage_to_another_kit_is_named(site, other):
    cases = [(name, kind) for name in (media.PAYLOAD, media.MANIFEST, media.SIGNATURE) for kind in KINDS[:2]]
    for name, kind in [*cases, ("notes.txt", "added"), (".hidden", "added"), ("trust-root/key.pem", "added")]:
        with damage(other / name, kind):
            error = verify_other(site).error
        assert (error["code"], error["details"]) == ("E2007", {"file": name, "problem": kind})


def test_a_named_pipe_is_refused_not_read(site, other):
    (other / media.PAYLOAD).unlink()
    os.mkfifo(other / media.PAYLOAD)

    assert verify_other(site).error["details"] == {"file": media.PAYLOAD, "problem": "unreadable"}


def test_the_root_on_the_media_must_descend_from_the_pinned_one(site, other):
    [before] = verify_other(site).lines
    site.trust(name="second")
    shutil.copytree(site.root, other / media.TRUST_ROOT, dirs_exist_ok=True)
    [newer] = verify_other(site).lines
    for version in "root-0002.json", "root-0003.json":
        (other / media.TRUST_ROOT / version).unlink()
    older = verify_other(site).error

    assert (newer["kitHash"], newer["trustRootVersion"]) == (before["kitHash"], before["trustRootVersion"] + 1)
    assert (older["code"], older["diagnostics"]["stage"]) == ("E2007", "trust_root_verification")


def test_build_checks_its_inputs_before_it_downloads_or_writes(site):
    site.trust()
    site.write("precious.txt", "keep")

    assert site.json("build", "drop").error["details"] == {"file": "precious.txt"}
    assert site.json("build", "out", "--trust-root", "absent").error["code"] == "E4002"
    assert site.json("build", "out", *site.policy("strickt: true")).error["code"] == "E4001"
    assert not (site.folder / "out").exists()
