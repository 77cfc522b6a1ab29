"""The chain of versions, what may be added, and the root keys' other uses."""

import pytest
from cryptography.hazmat.primitives import serialization
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from kit.errors.exception import KitError
from kit.parsing import jsonio
from kit.trust import edit, root_keys
from kit.trust.root import PAYLOAD_TYPE, load_root, outline, render, root_files, signed_part
from tests.site import ROOT, new_key, public_pem
from tests.trust.desk import TODAY, Desk
from tests.trust.sigstore import Sigstore
from tests.trust.vendors import DER, PEM, Holder, Pgp, public_der


def write_version(folder, content, signers):
    signed = signed_part(content)
    (folder / f"root-{content.version:04}.json").write_bytes(
        render(signed, root_keys.sign(signers, PAYLOAD_TYPE, signed))
    )


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("desk"))
    desk.trust()
    return root_files(desk.folder / "root")


@given(data=st.data())
def test_any_changed_added_or_lost_byte_is_noticed(versions, data):
    path = data.draw(st.sampled_from(versions))
    original = path.read_bytes()
    at = data.draw(st.integers(0, len(original) - 1))
    patch = data.draw(
        (st.binary(max_size=2) | st.just(original[at : at + 1] + b" ")).filter(original[at : at + 1].__ne__)
    )
    path.write_bytes(original[:at] + patch + original[at + 1 :])
    try:
        with pytest.raises(KitError, match="E2007"):
            load_root(path.parent)
    finally:
        path.write_bytes(original)


def test_a_missing_version_and_converted_line_ends_are_named(desk):
    desk.trust()
    first, _ = root_files(desk.folder / "root")
    first.write_bytes(first.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(KitError) as converted:
        load_root(first.parent)
    first.unlink()
    with pytest.raises(KitError) as missing:
        load_root(first.parent)

    assert "line ends" in converted.value.message
    assert (missing.value.code, missing.value.details) == ("E2007", {"file": first.name})


@pytest.mark.parametrize(
    ("signers", "holds"),
    [
        pytest.param("ABxy", True, id="both thresholds"),
        pytest.param("BCxy", True, id="any two of the old"),
        pytest.param("xy", False, id="only the new keys"),
        pytest.param("ABC", False, id="only the old keys"),
        pytest.param("Axy", False, id="one old key short"),
        pytest.param("ABx", False, id="one new key short"),
    ],
)
def test_a_rotation_needs_a_threshold_of_old_and_new_keys(desk, signers, holds):
    held, folder = {name: new_key() for name in "ABCxy"}, desk.folder / "root"
    old, new = (tuple(root_keys.describe(held[name].public_key()) for name in names) for names in ("ABC", "xy"))
    first = replace(desk.root.content, threshold=2, root_keys=old)
    write_version(folder, first, [held["A"], held["B"]])
    write_version(
        folder, replace(first, version=2, previous=load_root(folder).hash, root_keys=new), map(held.get, signers)
    )

    if holds:
        assert load_root(folder).content.root_keys == new
    else:
        with pytest.raises(KitError, match="E2007"):
            load_root(folder)


def test_one_root_key_under_two_ids_counts_once(desk):
    key = new_key()
    member = root_keys.describe(key.public_key())
    content = replace(desk.root.content, threshold=2, root_keys=(member, replace(member, id="twin")))
    signed = signed_part(content)
    [signature] = root_keys.sign([key], PAYLOAD_TYPE, signed).values()
    root_files(desk.folder / "root")[0].write_bytes(render(signed, {member.id: signature, "twin": signature}))

    with pytest.raises(KitError, match="E2007"):
        load_root(desk.folder / "root")


def test_a_huge_version_is_refused_unread(desk):
    with (desk.folder / "root" / "root-0002.json").open("wb") as file:
        file.truncate(129 << 20)

    with pytest.raises(KitError, match="E4004"):
        load_root(desk.folder / "root")


def test_a_newer_format_is_refused(desk):
    signers = root_keys.load_signers(desk.root.content, desk.signing.key_files)
    write_version(desk.folder / "root", replace(desk.root.content, format=2), signers)

    with pytest.raises(KitError, match="E2009"):
        load_root(desk.folder / "root")


def private(encoding, cipher=None):
    return new_key().private_bytes(encoding, serialization.PrivateFormat.PKCS8, cipher or serialization.NoEncryption())


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(lambda: private(PEM), id="PEM"),
        pytest.param(lambda: private(DER), id="DER"),
        pytest.param(lambda: private(DER, serialization.BestAvailableEncryption(b"x")), id="encrypted DER"),
        pytest.param(lambda: Holder("Root", ca=True).pem + private(PEM), id="after a certificate"),
        pytest.param(lambda: b"-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----\n", id="cosign"),
        pytest.param(lambda: str(Pgp().secret).encode(), id="armored OpenPGP"),
        pytest.param(lambda: bytes(Pgp().secret), id="binary OpenPGP"),
    ],
)
def test_a_private_key_is_refused(desk, content):
    with pytest.raises(KitError, match="E4001") as refused:
        desk.add(content())

    assert "private key" in refused.value.message
    assert len(root_files(desk.folder / "root")) == 1


@pytest.mark.parametrize(
    "content",
    [b"", b"hello", b"{}", b"\x30\x03abc", public_pem(new_key())[:-30], Pgp().public[:300], Sigstore().trusted_root],
    ids=["empty", "text", "JSON", "DER", "cut PEM", "cut OpenPGP", "a Sigstore root without an identity"],
)
def test_what_is_no_key_is_refused_by_name(desk, content):
    with pytest.raises(KitError, match="E4001") as refused:
        desk.add(content)

    assert refused.value.details["file"] == "vendor-0.pub"


def test_a_key_is_the_same_however_it_was_saved(desk):
    key = new_key()
    windows = public_pem(key).decode().replace("\n", "\r\n")

    desk.add(public_pem(key), windows.encode("utf-16"), windows.encode("utf-8-sig"), public_der(key))

    assert len(desk.root.content.entries) == 1


def test_an_outline_names_nobody(desk):
    desk.add(Holder("Secret Vendor", ca=True).pem, Pgp().public, scopes=["secret/*"])
    desk.add(public_pem(new_key()), public_pem(new_key()))

    text = jsonio.encode(outline(desk.root)).decode().lower()

    assert sorted(group.count for group in outline(desk.root).entries) == [1, 1, 2]
    assert not any(word in text for word in ("secret", "acme", "vendor", *(e.id for e in desk.root.content.entries)))


def test_a_root_signature_holds_for_its_type_and_payload_until_a_rotation(desk):
    signature = root_keys.sign_as_root(desk.root, desk.signing.key_files, "manifest", b"files")
    root_keys.require_root_signature(desk.root, "manifest", b"files", signature)
    rotated = edit.rotate(desk.folder / "root", edit.Officers([desk.folder / "new.key"]), desk.signing)

    for arguments in (
        (desk.root, "other", b"files", signature),
        (desk.root, "manifest", b"other", signature),
        (desk.root, "manifest", b"files", b"garbage"),
        (rotated, "manifest", b"files", signature),
    ):
        with pytest.raises(KitError, match="E2001"):
            root_keys.require_root_signature(*arguments)


def test_a_version_that_another_command_is_writing_is_not_overwritten(desk):
    (desk.folder / "root" / "root-0002.new").touch()

    with pytest.raises(KitError, match="E4006"):
        desk.trust()


def test_the_shipped_roots():
    default, demo = (load_root(ROOT / "trust-roots" / name).content for name in ("default", "demo"))

    assert (default.purpose, default.entries, default.expires) == ("default", (), None)
    assert (demo.purpose, len(demo.entries), demo.expires) == ("demo", 1, None)
    assert default.date <= TODAY
    assert not any(b"PRIVATE" in path.read_bytes() for path in (ROOT / "trust-roots").rglob("*") if path.is_file())
