"""The `trust` commands, and what a store remembers, through the real command."""

import io
import json
import shutil
import stat
import zipfile

import pytest

from kit.errors.exception import KitError
from kit.portable import media
from kit.trust.root import root_files
from kit.trust.scopes import normalized
from tests.documents import cyclonedx
from tests.site import ROOT, new_key, public_pem, validator
from tests.trust.desk import TODAY, Desk

KEY = "--root-key", "root.key"


def test_the_life_of_a_key(site):
    key = new_key()
    (site.folder / "keys" / "untrusted").mkdir(parents=True)
    (site.folder / "keys" / "acme.pub").write_bytes(public_pem(key))
    site.write("acme/app.json", cyclonedx(), signed_by=key)

    [made] = site.json("trust", "init", "root", *KEY).lines
    site.json("trust", "add", "root", "keys/acme.pub", "keys/untrusted", *KEY, "--scope", "acme/")
    [entry] = site.json("trust", "list", "root").lines[0]["entries"]

    assert made["date"] == TODAY
    assert stat.S_IMODE((site.folder / "root.key").stat().st_mode) == 0o600
    assert (entry["name"], entry["status"], entry["scopes"]) == ("acme.pub", "trusted", ["acme/*"])
    assert site.ingest().outcomes == {"acme/app.json": "verified"}
    assert site.json("trust", "revoke", "root", "0" * 16, *KEY).error["code"] == "E4002"
    assert "revoked" in site.run("trust", "revoke", "root", entry["id"][:16].upper(), *KEY).text
    assert site.ingest("--as-of", "2020-01-01").outcomes == {"acme/app.json": "E2005"}
    for path in root_files(site.root):
        validator("trust-root").validate(json.loads(path.read_bytes()))


def test_rotation_with_a_threshold_and_a_passphrase(site):
    new = "--new-root-key", "a.key", "--new-root-key", "b.key", "--new-root-key", "absent-officer.pub"
    both, secret = ("--root-key", "a.key", "--root-key", "b.key"), {"INGEST_KIT_PASSPHRASE": "correct horse"}
    (site.folder / "absent-officer.pub").write_bytes(public_pem(new_key()))
    Desk(site.folder)

    [rotated] = site.json("trust", "rotate", "root", *KEY, *new, "--threshold", "2", **secret).lines

    assert (rotated["threshold"], len(rotated["rootKeys"])) == (2, 3)
    assert b"ENCRYPTED" in (site.folder / "a.key").read_bytes()
    for options, variables in (KEY, {}), (both[:2] * 2, secret), (both, {}), (both, {"INGEST_KIT_PASSPHRASE": "no"}):
        assert site.json("trust", "renew", "root", *options, **variables).error["code"] == "E4007"
    assert site.json("trust", "renew", "root", *both, **secret).lines[0]["version"] == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_root_key_may_be_saved_as_windows_does(site, encoding):
    Desk(site.folder)
    key = site.folder / "root.key"
    key.write_text(key.read_text(), encoding, newline="\r\n")

    assert site.json("trust", "renew", "root", *KEY).lines[0]["version"] == 2


def test_a_rotation_must_change_the_keys_or_the_threshold(site):
    Desk(site.folder)
    (site.folder / "copy.key").write_bytes((site.folder / "root.key").read_bytes())
    rotate, both = ("trust", "rotate", "root", *KEY), ("--new-root-key", "b.key", "--new-root-key", "root.key")

    assert site.json(*rotate, "--new-root-key", "copy.key").error["code"] == "E4001"
    assert site.json(*rotate, *both).lines[0]["version"] == 2
    assert site.json(*rotate, *both).error["code"] == "E4001"
    assert site.json(*rotate, *both, "--threshold", "2").lines[0]["version"] == 3


@pytest.mark.parametrize("name", ["officer.pub", "officer.PUB.pem", "officer.public"])
def test_a_missing_public_key_is_not_made_as_a_private_one(site, name):
    Desk(site.folder)

    rotated = site.json("trust", "rotate", "root", *KEY, "--new-root-key", "a.key", "--new-root-key", name)
    made = site.json("trust", "init", "other", "--root-key", name)

    assert (rotated.error["code"], made.error["code"]) == ("E4002", "E4002")
    assert not any((site.folder / file).exists() for file in (name, "a.key"))
    assert site.json("trust", "list", "root").lines[0]["version"] == 1


def test_an_empty_name_is_not_the_working_directory(site):
    before = set(site.folder.iterdir())

    assert site.json("trust", "init", "", "--root-key", "../root.key").error["code"] == "E4001"
    assert site.json("verify", "--trust-root", "").error["code"] == "E4001"
    assert set(site.folder.iterdir()) == before


@pytest.mark.parametrize("place", ["root", "link", "kit"])
def test_a_root_key_never_lands_in_what_is_handed_out(site, place):
    site.root.mkdir()
    (site.folder / "link").symlink_to("root")
    (site.folder / "kit").mkdir()
    for name in media.MANIFEST, media.PAYLOAD:
        (site.folder / "kit" / name).touch()

    assert site.json("trust", "init", "root", "--root-key", f"{place}/root.key").error["code"] == "E4001"
    assert not (site.folder / place / "root.key").exists()


def test_an_expired_root(site):
    site.write("app.json", cyclonedx())
    site.json("trust", "init", "root", *KEY, "--date", "2024-01-01", "--expires", "2025-01-01")

    assert site.ingest().error["code"] == "E4010"
    assert site.ingest("--as-of", "2025-01-01").error["code"] == "E2004"
    assert site.ingest("--as-of", "2024-12-31").status == 0
    site.json("trust", "renew", "root", *KEY, "--expires", "2090-01-01")
    assert site.ingest().status == 0


def test_a_store_holds_to_the_newest_root_that_it_has_seen(site):
    site.write("app.json", cyclonedx())
    desk = Desk(site.folder)
    shutil.copytree(site.root, site.folder / "older")
    desk.trust()
    (site.folder / "elsewhere").mkdir()
    stranger = Desk(site.folder / "elsewhere").folder / "root"

    def status(*root):
        return site.json("ingest", "drop", *(["--trust-root", *root] if root else [])).status

    assert [status(ROOT / "trust-roots" / "demo"), status("older"), status("root"), status()] == [0, 0, 0, 5]
    assert [status("older"), status(stranger), status(ROOT / "trust-roots" / "demo")] == [5, 5, 5]
    assert site.json("trust", "reset", stranger).status == 0
    assert [status(stranger), status("root")] == [0, 5]


def test_a_signed_archive_vouches_for_its_members(site):
    key, packed = site.trust(), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.json", json.dumps(cyclonedx()))
    site.write("good.zip", packed.getvalue(), signed_by=key)
    site.write("bad.zip", packed.getvalue(), signed_by=new_key())

    assert site.ingest().outcomes == {"good.zip!/a.json": "verified", "bad.zip!/a.json": "E2003"}


def test_the_samples(site):
    run = site.json("ingest", ROOT / "samples", "--trust-root", ROOT / "trust-roots" / "demo")

    assert run.status == 3
    assert run.outcomes == {
        "acme/billing-7.4.2.spdx.json": "verified",
        "acme/gateway-3.1.0.cdx.json": "verified",
        "acme/gateway-3.2.0.cdx.json": "verified",
        "acme/scheduler-5.0.3-tampered.cdx.json": "E2001",
        "birch/historian-1.9.0-unsigned.cdx.json": "unsigned",
        "birch/portal-2.2.0-malformed.cdx.json": "E2008",
    }


@pytest.mark.parametrize(
    "glob", ["C:\\drop\\acme\\*", "~/drop/*", "'acme/*'", ".", "./", "/", "acme//*", "acme/./*", ""]
)
def test_a_scope_that_no_input_name_would_match_is_refused(glob):
    with pytest.raises(KitError) as raised:
        normalized(glob)

    assert raised.value.code == "E4001"


def test_a_file_in_the_place_of_a_new_roots_folder_is_refused_before_a_key_is_made(site):
    (site.folder / "acme.pub").write_bytes(public_pem(new_key()))

    assert site.json("trust", "init", "acme.pub", *KEY).error["code"] == "E4001"
    assert not (site.folder / "root.key").exists()
